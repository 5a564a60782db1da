"""interpn and RegularGridInterpolator."""

import pickle

import numpy as np
import pytest
import scipy.interpolate
from scipy_oracle import check, check_refusal
from support import FIXTURES, assert_close, assert_same, budgets, counted

import gpuarr as ga
from gpuarr.scipy.interpolate import RegularGridInterpolator

on_device = pytest.mark.usefixtures("composed")

METHODS = ["linear", "nearest", "slinear", "cubic", "quintic"]
GRID = np.array([0, 0.5, 2, 2.25, 3, 4]), np.array([4, 3, 2.5, 2, 1, 0.5, 0])
INSIDE = np.random.default_rng(1).random((30, 2)) * 4
# Nodes, midpoints, the ends and just beyond them.
EDGES = np.array([[0, 4], [4, 0], [0.25, 3.5], [2, 2.25], [-0.1, 1], [1, 4.1], [np.nan, 9]])
POINTS = np.concatenate([INSIDE, EDGES])


def table(*shape, dtype=float):
    return (np.random.default_rng(0).random(shape) * 9).astype(dtype)


def pair(values, *args, **options):
    ours = RegularGridInterpolator(GRID, ga.array(values), *args, **options)
    return ours, scipy.interpolate.RegularGridInterpolator(GRID, values, *args, **options)


@on_device
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("fill", [np.nan, -1, None])
def test_methods_within_and_beyond_the_grid(method, fill):
    check("interpolate.interpn", GRID, table(6, 7), POINTS, method, False, fill, ulps=16)


@on_device
@pytest.mark.standin
def test_linear_is_one_kernel():
    ours, theirs = pair(table(6, 7), bounds_error=False)
    points = ga.array(POINTS)
    with counted() as growth:
        got = ours(points).get()
    assert growth["launches"] == 1
    assert_close(ga.array(got), theirs(POINTS))


@on_device
@pytest.mark.parametrize("method", ["linear", "nearest", "cubic"])
def test_trailing_axes(method):
    values, points = table(6, 7, 2, 3), POINTS[1:].reshape(4, 9, 2)
    check("interpolate.interpn", GRID, values, points, method, False, np.arange(3), ulps=16)


@on_device
@pytest.mark.parametrize("method", ["linear", "nearest"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "c8", "i2", "?"])
def test_dtypes(method, dtype):
    for grid in (GRID, (GRID[0], GRID[1][::-1])):
        values, points = table(6, 7, dtype=dtype), INSIDE.astype("f4")
        check("interpolate.interpn", grid, values, points, method, ulps=2)


@on_device
@pytest.mark.parametrize("method", ["linear", "nearest", "cubic"])
def test_forms_of_points(method):
    across = INSIDE[:, :1], INSIDE[:5, 1]
    for xi in (across, (1, 2.5), (INSIDE,), INSIDE[:3].ravel(), [[1, 2]], INSIDE[:0]):
        check("interpolate.interpn", GRID, table(6, 7), xi, method, ulps=16)


@on_device
@pytest.mark.parametrize("method", ["linear", "nearest"])
@pytest.mark.parametrize("shape", [(5,), (1,), (3, 1, 2), (2, 3, 2, 2, 3)])
def test_numbers_of_axes(method, shape):
    grid = [np.arange(length) ** 1.5 for length in shape]
    points = table(20, len(shape)) / 3 - 0.5
    check("interpolate.interpn", grid, table(*shape), points, method, False, None, ulps=16)


@on_device
@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("shape", "axes"), [((1, 3), 1), ((1, 3), 2), ((1, 3, 2), 2)])
def test_an_infinity_on_an_axis_of_one_node(shape, axes, dtype):
    values = table(*shape, dtype=dtype)
    values[0, 0] = np.inf
    grid, points = ([0], [0, 1, 2])[:axes], np.array([[0, 0.5], [0, 1.5]])[:, :axes]
    check("interpolate.interpn", grid, values, points, ulps=2)


@on_device
def test_derivatives_and_another_method():
    ours, theirs = pair(table(6, 7), "cubic")
    for options in ({"nu": (1, 0)}, {"nu": (2, 3)}, {"nu": (4, 0)}, {"method": "slinear"}):
        assert_close(ours(ga.array(INSIDE), **options), theirs(INSIDE, **options), 64)
    with pytest.raises(ValueError, match="derivatives"):
        ours(INSIDE, "linear", nu=(1, 0))


@on_device
def test_refusals():
    values = table(6, 7)
    for xi in ([[1, 4.1]], [[1, np.nan]], [[1, 2, 3]], [1, 2, 3], (1, 2, 3)):
        check_refusal("interpolate.interpn", GRID, values, xi)
    check_refusal("interpolate.interpn", GRID, values, INSIDE, "bicubic")
    for name, rest in (("interpn", [INSIDE]), ("RegularGridInterpolator", [])):
        check_refusal(f"interpolate.{name}", GRID, values.T, *rest)
        check_refusal(f"interpolate.{name}", (GRID[0] % 2, GRID[1]), values, *rest)
        check_refusal(f"interpolate.{name}", GRID, values, *rest, fill_value=1j)


@on_device
def test_values_stay_the_callers_own():
    values = ga.array(table(6, 7))
    ours = RegularGridInterpolator(GRID, values)
    assert isinstance(ours, scipy.interpolate.RegularGridInterpolator)
    assert_same(ours.values, table(6, 7)[:, ::-1])
    assert ours.grid[1].tolist() == sorted(GRID[1])
    values[...] = 3
    assert ours([1, 2]).tolist() == [3]


@pytest.mark.parametrize("method", [*METHODS, "pchip"])
def test_small_calls_are_scipys(method):
    ours, theirs = pair(table(6, 7), method, False, -1)
    with budgets(small_size=1000):
        assert_same(ours(ga.array(POINTS[:-1])), theirs(POINTS[:-1]))


@on_device
def test_pickles():
    ours, theirs = pair(table(6, 7), "cubic", False, -1)
    stored = (FIXTURES / "grid_interpolator_1.pickle").read_bytes()
    for data in (pickle.dumps(ours), stored):
        assert b"gpuarr.scipy.interpolate._" not in data
        np.testing.assert_allclose(pickle.loads(data)(POINTS).get(), theirs(POINTS), atol=1e-2)
    with pytest.raises(ValueError, match="upgrade"):
        ours.__setstate__(ours.__getstate__() | {"version": 2})
