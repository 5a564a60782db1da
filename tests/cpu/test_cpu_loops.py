"""The CPU device's own loops: passes over blocks of rows, sums of products and batches of draws."""

import numpy as np
import pytest
from support import DTYPES, assert_close, assert_same, budgets, counted, sample

import gpuarr as ga

# Blocks of many short rows, of a few rows with a last one cut short, of one row, and of columns.
ROWS = [((1500, 3), 1), ((7, 43, 45), 2), ((129, 2100), 1), ((70, 90), 0), ((9, 20, 11), (0, 2))]


@pytest.fixture(autouse=True)
def on_the_cpu():
    with ga.Device("cpu"):
        yield


def exact_passes(xp, x, axis):
    """Row results feed ops that take a stride of 0, ops that do not, casts and reductions."""
    largest = x.max(axis=axis, keepdims=True)
    lowered = xp.where(x == largest, x.min(axis=axis, keepdims=True), x)
    runner_up = lowered.max(axis=axis, keepdims=True)
    return xp.minimum(x, runner_up) + largest + (x > runner_up).sum(axis=axis, keepdims=True)


@pytest.mark.parametrize(("shape", "axis"), ROWS, ids=str)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_passes_give_numpys_bits(shape, axis, dtype):
    host = sample(shape, dtype)
    x = ga.asarray(host)
    assert_same(exact_passes(ga, x, axis), exact_passes(np, host, axis))
    assert_same(exact_passes(ga, x[::-1, 1:], axis), exact_passes(np, host[::-1, 1:], axis))


@pytest.mark.parametrize(("shape", "axis"), ROWS, ids=str)
def test_passes_write_in_place_in_one_launch(shape, axis):
    host = sample(shape, "i4")
    x = ga.asarray(host)
    with counted() as used:
        x -= (x * x).max(axis=axis, keepdims=True)
        ga.wait(x)
    assert used["launches"] == 1
    assert_same(x, host - (host * host).max(axis=axis, keepdims=True))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("length", [8, 9, 15, 35, 255, 257, 513, 2049, 40_003])
def test_sums_of_products_count_every_pair_once(length, dtype):
    left, right = (sample((3, length), "i1", seed).astype(dtype) for seed in (1, 2))
    x, y = ga.asarray(left), ga.asarray(right)
    assert_same((x * y).sum(axis=1), (left * right).sum(axis=1))
    assert_same((x[:, ::-1] * y[:, :1]).sum(axis=1), (left * right[:, :1]).sum(axis=1))
    assert_same((2 * x).sum(), (2 * left).sum())
    assert_same(
        (x * y.max(axis=1, keepdims=True)).sum(axis=1), left.sum(axis=1) * right.max(axis=1)
    )


def test_a_summed_product_still_reaches_its_other_readers():
    host = sample((40, 300), "i1").astype("f8")
    x = ga.asarray(host)
    squares = x * x
    spread = ga.wait(squares.sum(axis=1) - squares.max(axis=1))
    assert_same(spread, (host * host).sum(axis=1) - (host * host).max(axis=1))
    assert_same(squares, host * host)


def test_sums_of_products_do_not_drift():
    tenth = np.float32(0.1)
    x = ga.asarray(np.full(2_000_003, tenth))
    assert_close((x * x).sum(), np.float32(float(tenth * tenth) * x.size), ulps=4)


def test_each_poisson_draw_goes_by_its_own_mean():
    choices = np.array([0, 0.5, 7, 300])
    which = np.random.default_rng(0).integers(0, len(choices), 3001)
    alike = [ga.random.default_rng(1).poisson(mean, len(which)).get() for mean in choices]
    assert_same(ga.random.default_rng(1).poisson(choices[which]), np.choose(which, alike))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("name", ["random", "standard_normal"])
def test_batches_of_draws_equal_single_ones(name, dtype):
    def draw():
        return getattr(ga.random.default_rng(2), name)((301, 200), dtype)

    with budgets(fusion=False):
        in_order = draw().get()
    assert_same(draw().T.copy(), in_order.T)
