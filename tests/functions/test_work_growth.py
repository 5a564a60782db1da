"""Composed functions do no more work than their job needs, at any size that NumPy takes."""

import sys

import numpy as np
import pytest
from analysis_checks import matches
from oracle import agree
from support import assert_close, assert_same, sample

import gpuarr as ga


def python_steps(work):
    """How many calls, lines and returns of Python the work takes."""
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(previous)
    return count


def launches(work):
    with ga.profile() as profile:
        _result = work()
    return profile.launches


def bytes_moved(work):
    return sum(launch.bytes for launch in launches(work))


def one_crowded_index(count):
    return np.r_[np.arange(count), np.zeros(count, int)]


def test_lexsort_looks_at_each_key_a_few_times():
    def steps(count):
        keys = sample((count, 3), "i8")
        return python_steps(lambda: ga.lexsort(keys))

    steps(2)
    assert steps(400) < 5 * steps(100)


@pytest.mark.standin
def test_weighted_quantiles_are_searched_for():
    values, q = sample((3, 50), "f8"), np.linspace(0, 1, 40)
    weights = np.floor(abs(values))
    code = "xp.quantile(a, q, 1, weights=w, method='inverted_cdf')"
    matches(code, a=values, q=q, w=weights)
    pending = ga.quantile(values, q, 1, weights=weights, method="inverted_cdf")
    assert "search" in ga.explain(pending)
    assert "argmax" not in ga.explain(pending)


@pytest.mark.parametrize(
    "fold",
    [
        lambda count: ga.add.at(ga.zeros(count, int), one_crowded_index(count), 1.5),
        lambda count: ga.negative.at(ga.ones(count), one_crowded_index(count)),
        lambda count: ga.subtract.reduceat(ga.ones(2 * count), np.arange(count)),
    ],
    ids=["add.at", "negative.at", "subtract.reduceat"],
)
def test_short_runs_do_not_wait_for_a_long_one(fold):
    assert bytes_moved(lambda: fold(400)) < 6 * bytes_moved(lambda: fold(100))


@pytest.mark.standin
def test_uneven_runs_are_folded_in_order():
    index = np.random.default_rng(0).permutation(np.repeat(np.arange(6), [1, 8, 9, 24, 25, 70]))
    values = sample((index.size, 2), "f8")
    agree("xp.add.at(a, i, v)", a=sample((7, 2), "i8"), i=index, v=values)
    agree("xp.subtract.reduceat(v, [0, 9, 19, 20, 45])", v=values)


@pytest.mark.on_device
def test_whole_floats_are_counted_like_integers():
    index = one_crowded_index(500)
    assert len(launches(lambda: ga.add.at(ga.zeros(500, int), index, 1.0))) < 20
    for start in 5, 2**53 - 2, -(2**62) - 1:  # floats cannot count on from the last two
        agree("xp.add.at(a, [0, 0, 0, 1], 1.0)", a=np.full(3, start))
    agree("xp.subtract.at(a, [0, 0, 1], [2.0, -7.0, 1.0])", a=np.full(3, 9, "u1"))


@pytest.mark.parametrize("count", [1, 2, 7, 12])
def test_the_optimal_path_is_found_quickly(count):
    hosts = [sample((2, 2), "i8", seed) for seed in range(count)]
    arguments = [x for k, host in enumerate(hosts) for x in (host, [k, k + 1])] + [[0]]
    assert python_steps(lambda: ga.einsum(*arguments, optimize="optimal")) < 200_000
    assert_same(ga.einsum(*arguments, optimize="optimal"), np.einsum(*arguments, optimize=True))


def test_the_optimal_path_makes_no_large_product():
    tall, wide = ga.asarray(sample((300, 2), "f8")), ga.asarray(sample((2, 300), "f8"))
    arguments = "ab,cd,bc,de->ae", tall, tall, wide, wide[:, :2]
    assert bytes_moved(lambda: ga.einsum(*arguments, optimize="optimal")) < 300 * 300
    want = np.einsum(arguments[0], *map(ga.asnumpy, arguments[1:]))
    assert_close(ga.einsum(*arguments, optimize="optimal"), want, 200)


@pytest.mark.parametrize("ndim", [33, 64])
def test_many_dimensions(ndim):
    square = np.arange(4).reshape(2, 2)

    def spread(matrix):
        return matrix.reshape(len(matrix), *[1] * (ndim - 2), -1)

    a = ga.asarray(spread(square))
    assert_same(ga.tile(a, 3), spread(np.tile(square, 3)))
    assert_same(ga.kron(a, a), spread(np.kron(square, square)))
    assert_same(ga.einsum("...,...,...", a, a, a), spread(square**3))
    assert_same(ga.take_along_axis(a, a % 2, -1), a)
    assert_same(ga.arange(4)[a], a)
    ga.add.at(a, [0, 0], 1)
    assert_same(a, spread(square + np.array([[2], [0]])))


@pytest.mark.parametrize("place", [np.asarray, ga.asarray])
@pytest.mark.parametrize("counts", [[2**62] * 4 + [3], [2**62] * 2 + [0] * 3, [2**62]])
def test_repeat_refuses_a_total_that_overflows(place, counts):
    with pytest.raises(ValueError, match="more elements than an array can hold"):
        ga.repeat(ga.ones(5), place(counts))


@pytest.mark.on_device
def test_readers_do_not_pile_up_on_an_array_that_a_graph_has_pinned():
    """Each write asks every pending reader, so a crowd of them is left a copy."""
    x = ga.asarray(np.ones(2000))
    graph = ga.capture(lambda: x * 2)
    kept = []
    with ga.profile() as profile:
        for index in range(1000):
            x[index] = index
            kept.append(x[index : index + 1] + 0)
        x[:1000] = 0
    saved = [each for each in profile.launches if "about to change" in each.reason]
    assert 2 <= len(saved) <= 5
    assert [element.item() for element in kept] == list(range(1000))
    assert graph().sum() == 2000
