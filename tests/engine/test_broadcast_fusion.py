"""Reductions over operands that are broadcast against each other store no broadcast array."""

import numpy as np
import pytest
from support import assert_close, counted, sample

import gpuarr as ga


def check(formula, *hosts, launches=1, ulps=16):
    """Holds a formula against NumPy, and its memory against the size of its result."""
    arrays = [ga.asarray(host) for host in hosts]
    with counted() as used:
        got = ga.wait(formula(ga, *arrays))
    assert_close(got, formula(np, *hosts), ulps=ulps)
    assert used["launches"] == launches
    assert used["peak_bytes"] <= got.nbytes * launches


def differences(x, y):
    return x[..., :, None, :] - y[..., None, :, :]


def gaussian(xp, x, y):
    return xp.exp(-(differences(x, y) ** 2).sum(axis=-1) / (20 * x.shape[-1]))


def chebyshev(xp, x, y):
    return abs(differences(x, y)).max(axis=-1)


def nearest(xp, x, y):
    return (differences(x, y) ** 2).sum(axis=-1).argmin(axis=-1)


def forces(xp, p):
    d = p[None, :, :] - p[:, None, :]
    r2 = (d * d).sum(axis=2) + 0.01
    return (d / (r2 * xp.sqrt(r2))[:, :, None]).sum(axis=1)


@pytest.mark.standin
@pytest.mark.parametrize(
    ("rows", "columns", "depth"), [(130, 70, 131), (64, 64, 259), (700, 513, 3)]
)
def test_tiles_cover_every_edge(rows, columns, depth):
    check(gaussian, sample((rows, depth), "f4"), sample((columns, depth), "f4", 1))


@pytest.mark.standin
def test_a_tiled_maximum_keeps_nan():
    x, y = sample((100, 120), "f8"), sample((90, 120), "f8", 1)
    x[3, 119] = y[89, 0] = np.nan
    check(chebyshev, x, y)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "f2", "c8", "c16"])
def test_tiles_take_every_width_of_element(dtype):
    x, y = sample((100, 120), dtype), sample((90, 120), dtype, 1)
    check(lambda xp, x, y: (x[:, None] * y).max(axis=2), x, y)


@pytest.mark.standin
def test_tiles_take_batches_and_any_order_of_memory():
    x = np.asfortranarray(sample((3, 70, 90), "i4"))
    check(lambda xp, x, y: abs(differences(x, y[:, ::-1])).sum(-1), x, sample((3, 66, 90), "i4", 1))


def test_tiles_take_weights_positions_and_sibling_reductions():
    def formula(xp, x, y, w):
        d = differences(x, y) * w
        return d.argmax(axis=2)

    hosts = sample((100, 120), "f4"), sample((90, 120), "f4", 1), sample(120, "f4", 2)
    check(formula, *hosts)
    check(lambda xp, x, y: differences(x, y).max(2) - differences(x, y).min(2), *hosts[:2])


def test_tiled_distances_are_symmetric_with_zeros_on_the_diagonal():
    x = ga.asarray(sample((150, 200), "f4") + np.float32(1e4))
    distances = ga.asnumpy((differences(x, x) ** 2).sum(axis=2))
    assert np.array_equal(distances, distances.T)
    assert not distances.diagonal().any()


@pytest.mark.parametrize("count", [1, 19])
def test_few_long_vectors(count):
    check(gaussian, sample((17, 40_099), "f4"), sample((count, 40_099), "f4", 1))


def test_a_long_tiled_sum_stays_accurate():
    x, y = np.full((16, 200_001), 0.7, "f4"), np.zeros((16, 200_001), "f4")
    got = ga.asnumpy(differences(ga.asarray(x), ga.asarray(y)).sum(axis=2))
    assert abs(got / (200_001 * float(x[0, 0])) - 1).max() < 5e-7


@pytest.mark.standin
@pytest.mark.parametrize(("points", "centres", "depth"), [(8, 9, 2), (1031, 1030, 3)])
def test_the_nearest_point_stores_no_distances(points, centres, depth):
    generator = np.random.default_rng(0)
    x, y = (generator.integers(-99, 99, (n, depth)).astype("f4") for n in (points, centres))
    check(nearest, x, y)


def test_the_nearest_of_a_few_centres_in_sixteen_dimensions():
    generator = np.random.default_rng(0)
    check(nearest, *(generator.integers(-99, 99, (n, 16)).astype("f4") for n in (16_385, 64)))


@pytest.mark.standin
@pytest.mark.parametrize("count", [7, 611])
def test_forces_store_no_distances(count):
    check(forces, np.random.default_rng(0).random((count, 3)))


def test_short_reductions_unroll_over_several_axes_and_inside_each_other():
    def formula(xp, x, y):
        d = x[:, None] - y[None]
        return (d.max(axis=(2, 3)) * abs(d).sum(axis=3).prod(axis=2)).sum()

    check(formula, sample((40, 2, 3), "f8"), sample((50, 2, 3), "f8", 1))


def test_a_short_reduction_with_too_many_loads_is_stored_instead():
    def formula(xp, x, y, u, v):
        return (differences(x, y) + differences(u, v)).sum(axis=2).max(axis=1)

    hosts = [sample((50, 20), "i8", seed) for seed in range(4)]
    with counted() as used:
        got = ga.wait(formula(ga, *map(ga.asarray, hosts)))
    assert_close(got, formula(np, *hosts))
    assert used["peak_bytes"] < 2 * (4 * hosts[0].nbytes + 50 * 50 * 8)
