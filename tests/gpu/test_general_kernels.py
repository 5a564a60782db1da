"""The general kernels run every kind of plan, and give the very bits of the plan's own kernel."""

import sys

import numpy as np
import pytest
from special_values import cast_operand, judge, judge_cast, operands_for
from support import DTYPES, ON_STANDIN, assert_same, budgets, counted, sample
from ufunc_loops import UFUNC_NAMES, loops

import gpuarr as ga

pytestmark = [pytest.mark.gpu, pytest.mark.on_device]


def on_host(results):
    return [ga.asnumpy(x) for x in (results if isinstance(results, tuple | list) else [results])]


def generally(function, *hosts):
    with budgets(general_launches=sys.maxsize), counted() as used:
        results = on_host(function(*map(ga.asarray, hosts)))
    assert used["general_launches"] == used["launches"] > 0
    return results


def assert_same_bits(function, *hosts):
    got = generally(function, *hosts)
    with budgets(general_launches=0):
        wanted = on_host(function(*map(ga.asarray, hosts)))
    for general, own in zip(got, wanted, strict=True):
        assert_same(general, own)


def valid_operands(name, dtypes):
    operands = operands_for(dtypes)
    if name == "power" and operands[1].dtype.kind == "i":
        operands[1] = operands[1] & np.iinfo(operands[1].dtype).max
    return operands


@pytest.mark.standin
@pytest.mark.parametrize("name", [*UFUNC_NAMES, "modf", "frexp"])
def test_each_loop_of_a_ufunc(name):
    for dtypes, _ in loops(name):
        operands = [x[::7] if ON_STANDIN else x for x in valid_operands(name, dtypes)]
        assert not judge(name, operands, generally(getattr(ga, name), *operands))
        if not ON_STANDIN:
            assert_same_bits(getattr(ga, name), *operands)


@pytest.mark.standin
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_each_cast(source):
    values = cast_operand(source.name)[:: 5 if ON_STANDIN else 1]
    for result in generally(lambda x: [x.astype(target) for target in DTYPES], values):
        assert not judge_cast(values, result)


def spread(shape, dtype):
    """Values of many sizes, so that any other order of summing shows."""
    return (sample(shape, dtype) * 1.1 ** sample(shape, "i1", 1)).astype(dtype)


@pytest.mark.standin
@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [
        ((5,), None, "f8"),
        ((7, 900), 1, "f4"),
        ((70_001,), None, "f4"),
        ((3, 9_003), 1, "f8"),
        ((4_001, 6), 0, "f8"),
        ((40, 515), 0, "f4"),
        ((1_600, 128), 0, "f4"),
        ((2_000, 9), 1, "c8"),
        ((12, 5, 400), (0, 2), "c16"),
        ((20_000,), None, "f2"),
    ],
)
def test_sums_keep_their_order(shape, axis, dtype):
    assert_same_bits(lambda x: x.sum(axis, keepdims=True), spread(shape, dtype))


@pytest.mark.standin
@pytest.mark.parametrize(
    "reduce",
    [
        lambda x: (1 + x / 100).prod(1),
        lambda x: ga.logaddexp.reduce(x, 1),
        lambda x: abs(x).argmax(1) + x.astype("i1").argmin(1),
        lambda x: (x * 1j).astype("c16").argmax(0),
        lambda x: x.astype("i2").max(1) + (x > 9).any(1) + x.astype("u1").sum(1, dtype="u1"),
        lambda x: (x * x).sum(1) / x.sum(1) + x.min(1),
        lambda x: (lambda kept: (kept.sum(1), kept))(ga.exp(x)),
    ],
)
def test_other_reductions_and_siblings(reduce):
    assert_same_bits(reduce, spread((4, 4_501), "f4"))


def softmax_in_place(x):
    e = ga.exp(x - x.max(1, keepdims=True))
    x[...] = e / e.sum(1, keepdims=True)
    return x


@pytest.mark.standin
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((9, 11), "f8"),
        ((2_000, 10), "f8"),
        ((128, 131), "f4"),
        ((128, 2_100), "f8"),
        ((128, 8_300), "f8"),
    ],
)
@pytest.mark.parametrize("passes", [softmax_in_place, lambda x: x.std(1)])
def test_passes_over_rows(passes, shape, dtype):
    assert_same_bits(passes, spread(shape, dtype))


@pytest.mark.standin
def test_a_pass_whose_terms_cancel():
    large, small = sample((4, 256), "f8") * 1e9, spread((4, 256), "f8")
    assert_same_bits(lambda x: x / x.sum(1, keepdims=True), np.hstack([large, small, -large]))


def distances(x, y):
    return ((x[:, None] - y[None]) ** 2).sum(2)


@pytest.mark.standin
@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (distances, [(49, 450), (48, 450)]),
        (lambda x, y: abs(x[:, None] - y).sum(1), [(1_025,), (1_030,)]),
    ],
)
def test_pairwise_reductions(function, shapes):
    assert_same_bits(function, *(spread(shape, "f4") for shape in shapes))


@pytest.mark.standin
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f2", "i4", "f4", "f8", "c16"])
def test_tables_are_read_and_written(dtype):
    def work(xp, x, order):
        x = x.copy()
        x[order[:9]] = xp.where(order[:9] > 20, x[order[-9:]], x[:9])
        counts = xp.zeros(40, "i4")
        xp.add.at(counts, order % 7, 3)
        return x, counts, xp.searchsorted(xp.asarray(np.sort(host)), x)

    host, order = sample(40, dtype), np.random.default_rng(0).permutation(40)
    with budgets(general_launches=sys.maxsize):
        got = work(ga, ga.asarray(host), ga.asarray(order))
        for general, wanted in zip(got, work(np, host, order), strict=True):
            assert_same(general, wanted)


@pytest.mark.standin
def test_draws_special_functions_and_layouts():
    def work(x):
        rng = ga.random.default_rng(3)
        draws = [rng.random(x.shape, "f4"), rng.normal(x), rng.integers(-5, 9, x.shape, "i1")]
        draws += [
            rng.poisson(3.5, x.shape),
            rng.binomial(40, 0.3, x.shape),
            rng.beta(2, 3, x.shape),
        ]
        return [sum(draws), ga.special.erf(x.T[::-1, 1:]) + ga.arange(6)[:, None, None]]

    assert_same_bits(work, sample((3, 4, 6), "f8"))


@pytest.mark.standin
@pytest.mark.parametrize(("shape", "axis"), [((20_000,), 0), ((900, 8), 0), ((30, 64), 0)])
def test_a_scan_keeps_its_order(shape, axis):
    x = ga.asarray(spread(shape, "f4"))
    with budgets(general_launches=sys.maxsize):
        plain = x.cumsum(axis)
    assert_same(plain, x.cumsum(axis))


@pytest.mark.standin
def test_a_plan_past_the_limits_takes_its_own_kernel():
    host = sample((2,) * 9, "i4")
    with budgets(general_launches=sys.maxsize), counted() as used:
        assert_same(ga.asarray(host) + ga.asarray(host).T, host + host.T)
    assert (used["launches"], used["general_launches"]) == (1, 0)
