"""Sizes and layouts around the blocks that the CPU device cuts its work into."""

import itertools
import math

import numpy as np
import pytest
from support import DTYPES, assert_close, assert_same, budgets, sample

import gpuarr as ga

# Blocks hold 1024 float64 elements, or 16384 where a single op streams through memory.
SIZES = [1, 2, 7, 8, 9, 1023, 1024, 1025, 2049, 16383, 16384, 16385, 40000]
SHAPES = [(3000, 3), (3, 3000), (129, 8), (33, 31), (2, 1025), (1025, 2), (3, 16385), (70, 1100)]
LAYOUTS = {
    "c": lambda x: x,
    "transposed": lambda x: x.T,
    "reversed": lambda x: x[::-1, ::-1],
    "gapped": lambda x: x[:, 1:],
}


@pytest.fixture(autouse=True)
def _on_the_cpu():
    with ga.Device("cpu"), np.errstate(all="ignore"):
        yield


def pair(shape, dtype, seed=0):
    host = sample(shape, dtype, seed)
    return host, ga.asarray(host)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("dtype", ["i1", "f2", "f8", "c16"])
def test_maps(size, dtype):
    (a, x), (b, y) = pair(size, dtype), pair(size, dtype, 1)
    assert_same(x + y, a + b)
    assert_same((x - y) + (x + 3) - y[::-1], (a - b) + (a + 3) - b[::-1])
    assert_same(ga.where(x == y, 2, x), np.where(a == b, 2, a))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_strided_loads_and_stores(shape, layout):
    whole_a, whole_x = pair(shape, "f8")
    a, x = LAYOUTS[layout](whole_a), LAYOUTS[layout](whole_x)
    assert_same(x * x[:1] - x[:, :1], a * a[:1] - a[:, :1])
    b, y = pair(a.shape, "f4", 1)
    x += y
    a += b
    assert_same(whole_x, whole_a)
    x[...] = a[...] = 2.5
    assert_same(whole_x, whole_a)


@pytest.mark.parametrize("shape", [(5, 7, 3, 2), (40, 3, 11, 5), (2,) * 12])
def test_many_short_axes(shape):
    a, x = pair(shape, "i4")
    assert_same(x.T.copy() + x.T, a.T + a.T)
    steps = ga._core.positions(shape, -5, [(-3) ** n for n in range(len(shape))], None)
    assert_same(steps, sum((-3) ** n * p for n, p in enumerate(np.indices(shape))) - 5)
    for axes in itertools.combinations(range(4), 2):
        assert_same(x[..., ::-1].sum(axes), a[..., ::-1].sum(axes))


@pytest.mark.parametrize("size", [5, 1025, 16385])
def test_a_write_in_place_leaves_its_readers_the_old_values(size):
    (a, x), (b, y) = pair(size, "f8"), pair(size, "f8", 1)
    shared = x * y
    held = shared + x
    x[...] = ga.exp(shared) - x
    assert_same(held, a * b + a)
    assert_same(x, np.exp(a * b) - a)
    ga.exp(y, out=y)
    assert_same(y, np.exp(b))


@pytest.mark.parametrize("source", DTYPES)
def test_casts(source):
    host = sample(1100, source)
    host.real = abs(host.real)  # a negative float has no defined unsigned value
    host[:3] = 0
    x = ga.asarray(host)
    for target in DTYPES:
        if source.kind == "c" and target.kind in "iuf":
            with pytest.warns(np.exceptions.ComplexWarning):
                assert_same(x.astype(target), host.astype(target))
        else:
            assert_same(x.astype(target), host.astype(target))


def test_casts_of_every_float16_and_of_the_values_between_them():
    halves = np.arange(2**16, dtype="u2").view("f2")
    assert_same(ga.asarray(halves).astype("f4"), halves.astype("f4"))
    exact = halves.astype("f8")
    ties = np.append((exact[1:] + exact[:-1]) / 2, [65520.0, 1e300, 1e-300])
    for host in [exact, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), ties.astype("f4")]:
        assert_same(ga.asarray(host).astype("f2"), host.astype("f2"))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("name", ["modf", "frexp"])
def test_ops_with_two_outputs(dtype, name):
    a, x = pair(70000, dtype)
    for size, output in itertools.product([3, 70000], [0, 1]):
        got = getattr(ga, name)(x[:size])[output]
        assert_same(got, getattr(np, name)(a[:size])[output])


@pytest.mark.parametrize("dtype", ["i1", "i8"])
def test_integer_power_passes_over_masked_negative_exponents(dtype):
    (a, x), (b, y) = pair(3000, dtype), pair(3000, dtype, 1)
    got = ga.power(x, y, out=x.copy(), where=y >= 0)
    assert_same(got, np.power(a, b, out=a.copy(), where=b >= 0))
    assert_same(x**3, a**3)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"])
def test_bits_do_not_depend_on_strides_or_fusion(dtype):
    a, b = sample(1100, dtype), sample(1100, dtype, 1)
    a[::3], b[::3] = 0.0, -0.0
    x, y = ga.asarray(a), ga.asarray(b)
    gapped = ga.asarray(np.repeat(a, 3))[::3]
    backwards = ga.asarray(b[::-1])[::-1]
    for name in ["multiply", "divide", "power", "maximum", "fmax", "fmin"]:
        op = getattr(ga, name)
        want = op(x, y).get()
        assert_same(op(gapped, backwards), want)
        assert_same(op(+x, +y), want)
        for i in range(4):
            assert_same(op(x[i], y[i]), want[i])
        assert_same(op(x, y[1]), op(x, ga.asarray(np.full(1100, b[1]))))
        target = x.copy()
        assert_same(op(target, y, out=target), want)
    for name in ["exp", "log", "tan", "absolute", "square", "arcsinh"]:
        op = getattr(ga, name)
        with budgets(fusion=False):
            want = op(y).get()
        assert_same(op(backwards), want)
        assert_same(op(ga.broadcast_to(y[1], (50,))), np.full(50, want[1]))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_reductions(shape, layout, axis):
    a, x = (LAYOUTS[layout](array) for array in pair(shape, "f8"))
    for name in ["min", "max", "argmin", "argmax"]:
        assert_same(getattr(x, name)(axis), getattr(a, name)(axis))
    # Whole numbers add exactly in any order, and tie often.
    assert_same(ga.rint(x).sum(axis), np.rint(a).sum(axis))
    assert_same(ga.rint(x).argmax(axis), np.rint(a).argmax(axis))
    assert_same((x > -3.99).all(axis), (a > -3.99).all(axis))
    assert_same((x > 3.99).any(axis), (a > 3.99).any(axis))
    assert_same((x.astype("i8") | 1).prod(axis), (a.astype("i8") | 1).prod(axis))


@pytest.mark.parametrize("size", [*SIZES, 1024 * 33 + 1, 16384 * 7 + 1])
def test_sums_count_every_element_once(size):
    host = np.arange(3.0 * size).reshape(size, 3)
    x = ga.asarray(host)
    for axis in [None, 0]:
        assert_same(x.sum(axis), host.sum(axis))
        assert_same((x + 1).sum(axis), (host + 1).sum(axis))


@pytest.mark.parametrize("dtype", DTYPES)
def test_reductions_of_each_dtype(dtype):
    host = sample((40, 300), dtype)
    if dtype.kind in "fc":
        host = np.rint(host)
        host[5, 7] = host[5, 200] = host[30, 7] = np.nan
    if dtype.kind == "c":
        host[3, 250] = complex(0, np.nan)
    x = ga.asarray(host)
    for flip, axis in itertools.product([False, True], [None, 0, 1]):
        a, y = (host.T, x.T) if flip else (host, x)
        assert_same(y.argmin(axis), a.argmin(axis))
        assert_same(y.argmax(axis), a.argmax(axis))
        assert_close(y.sum(axis), a.sum(axis), ulps=0)
        np.testing.assert_array_equal(ga.asnumpy(y.max(axis)), a.max(axis))


@pytest.mark.parametrize("value", [-np.inf, np.inf, np.nan])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_the_first_position_wins_when_all_equal_the_identity(value, axis):
    x = ga.asarray(np.full((1100, 20), value)).T
    assert not x.argmax(axis).get().any()
    assert not x.argmin(axis).get().any()


@pytest.mark.parametrize(("shape", "axis"), [((1, 10**6), 1), ((250000, 4), 0), ((3000, 1100), 0)])
def test_float_sums_do_not_drift(shape, axis):
    host = np.full(shape, 0.1, "f4")
    exact = math.fsum([float(host[0, 0])] * shape[axis])
    x = ga.asarray(host)
    for operand in [x, x * 1]:
        error = abs(operand.sum(axis).get().astype("f8") - exact).max()
        assert error <= 3 * np.finfo("f4").eps * exact


def test_no_floating_point_flag_is_left_for_numpy():
    zeros = ga.asarray(np.zeros(4))
    pending = (zeros / zeros + 1 / zeros)[:1]
    divide = np.frompyfunc(lambda _: pending.item(), 1, 1)
    with np.errstate(all="raise"):
        assert math.isnan(divide(np.zeros(1))[0])
