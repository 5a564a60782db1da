"""Distance transforms, an axis at a time: two scans for the first, then kernels/envelopes.cuh."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import scipy.ndimage

import gpuarr as ga
from gpuarr._compose._dtypes import FLOAT64
from gpuarr._compose._gathering import gather, positions_along
from gpuarr._compose._operands import cast, on_device
from gpuarr._compose._templates import divided_up, launch, packed
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr.scipy._serving import require_supported, require_valid, serves
from gpuarr.scipy.ndimage._arguments import Output, new_like, one_each, read_host_array, read_real

_SQUARED, _TAXICAB, _CHESSBOARD = range(3)  # as in envelopes.cuh
_NAMED = dict.fromkeys(["taxicab", "cityblock", "manhattan"], _TAXICAB) | {
    "chessboard": _CHESSBOARD
}
_INT32 = np.dtype(np.int32)

_THREADS = 128
_ROWS_PER_THREAD = 8
_FAR = 2**30 - 1  # beyond any axis, and yet two of them add up in 32 bits


def _along_first_axis(mask: ndarray, metric: int, spacing: float) -> tuple[ndarray, ndarray]:
    """The cost of the nearest background along that axis, which may be infinite, and its place."""
    along = cast(positions_along(mask, 0), _INT32)
    before = ga.maximum.accumulate(ga.where(mask, -_FAR, along), axis=0)
    after = ga.minimum.accumulate(ga.where(mask, 2 * _FAR, along)[::-1], axis=0)[::-1]
    steps = ga.minimum(along - before, after - along)
    gaps = ga.where(steps < _FAR, cast(steps, FLOAT64) * spacing, math.inf)
    sites = ga.where(along - before == steps, before, after)
    return gaps * gaps if metric == _SQUARED else gaps, sites


def _along_later_axis(
    costs: ndarray, axis: int, metric: int, spacing: float, keeps_sites: bool
) -> tuple[ndarray, ndarray]:
    """The least costs when this axis is free too, and the places along it that have them."""
    # With the axis first, neighbouring threads take neighbouring lines.
    heights = packed(ga.moveaxis(costs, axis, 0))
    rows, columns = len(heights), heights.size // len(heights)
    splits, least = new_like(heights, _INT32), new_like(heights, FLOAT64)
    sites = new_like(heights, _INT32) if keeps_sites else ga.empty(1, _INT32)
    sizes, span = (rows, columns, spacing), 1
    while span < rows:
        nodes = divided_up(rows - span, 2 * span)
        grid = divided_up(nodes * columns, _THREADS), _THREADS
        launch("envelopes::grow", grid, [heights], [splits], [metric], (*sizes, span, nodes))
        span *= 2
    grid = divided_up(divided_up(rows, _ROWS_PER_THREAD) * columns, _THREADS), _THREADS
    numbers = (*sizes, span, _ROWS_PER_THREAD, keeps_sites)
    launch("envelopes::look_up", grid, [heights, splits], [least, sites], [metric], numbers)
    return ga.moveaxis(least, 0, axis), ga.moveaxis(sites, 0, axis) if keeps_sites else sites


def _transform(
    mask: ndarray, metric: int, spacings: list[float], keeps_sites: bool
) -> tuple[ndarray, list[ndarray]]:
    """Each pixel's least cost, and each axis's sites. Axes go in SciPy's order, for its ties."""
    costs, first = _along_first_axis(mask, metric, spacings[0])
    sites = [first] if keeps_sites else []
    del first  # or it would be stored
    for axis in range(1, mask.ndim):
        costs, found = _along_later_axis(costs, axis, metric, spacings[axis], keeps_sites)
        sites.append(found)
    return costs, sites


def _nearest(sites: list[ndarray], is_lost: ndarray) -> ndarray:
    """Follows the sites back from the last axis. With no background, SciPy says (-1, 0, ...)."""
    places = [positions_along(is_lost, axis) for axis in range(len(sites))]
    for axis in reversed(range(len(sites))):
        places[axis] = ga.where(is_lost, -(axis == 0), gather(sites[axis], places))
    return ga.stack(places)


def _squares_from_outside(like: ndarray, spacings: list[float]) -> ndarray:
    """The squared distances from (-1, 0, ...)."""
    gaps = [(positions_along(like, axis) + (axis == 0)) * s for axis, s in enumerate(spacings)]
    return sum((gap * gap for gap in gaps[1:]), gaps[0] * gaps[0])


def _read_mask(input: Any) -> ndarray:
    image = input if isinstance(input, ndarray) else np.asarray(input)
    require_supported(image.dtype.kind in "biufc" and image.ndim)
    require_supported(0 < image.size < 2**31 and max(image.shape) < _FAR)
    return cast(on_device(image), np.dtype(bool))


def _read_output(given: Any, is_wanted: Any, dtype: np.dtype[Any], shape: Shape) -> Output | None:
    if not isinstance(given, ndarray | np.ndarray):
        return Output(dtype) if is_wanted else None
    require_valid(is_wanted and given.shape == shape and given.dtype == dtype)
    require_valid(given.flags.writeable)
    return Output(dtype, given)


def _deliver(results: list[tuple[Output, ndarray]]) -> Any:
    """Those that have no array of the caller's to go to."""
    delivered = [(output, output.deliver(packed(result))) for output, result in results]
    new = tuple(result for output, result in delivered if output.array is None)
    return new[0] if len(new) == 1 else new or None


@serves(scipy.ndimage.distance_transform_edt)
def distance_transform_edt(
    input: Any,
    sampling: Any = None,
    return_distances: Any = True,
    return_indices: Any = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    mask = _read_mask(input)
    spacings = [read_real(x) for x in one_each(1.0 if sampling is None else sampling, mask.ndim)]
    require_supported(all(1e-100 < spacing < 1e100 for spacing in spacings))
    for_distances = _read_output(distances, return_distances, FLOAT64, mask.shape)
    for_indices = _read_output(indices, return_indices, _INT32, (mask.ndim, *mask.shape))
    require_valid(for_distances or for_indices)
    squares, sites = _transform(mask, _SQUARED, spacings, for_indices is not None)
    results = []
    if for_distances:
        outside = _squares_from_outside(mask, spacings)
        results.append((for_distances, ga.sqrt(ga.where(squares == math.inf, outside, squares))))
        del outside
    if for_indices:
        results.append((for_indices, _nearest(sites, squares == math.inf)))
    return _deliver(results)


def _read_metric(metric: Any, ndim: int) -> int:
    if isinstance(metric, str):
        require_valid(metric in _NAMED)
        return _NAMED[metric]
    flags = read_host_array(metric)
    is_full = np.array_equal(flags, np.ones((3,) * ndim))
    cross = scipy.ndimage.generate_binary_structure(ndim, 1)
    require_supported(is_full or np.array_equal(flags, cross))
    return _CHESSBOARD if is_full else _TAXICAB


@serves(scipy.ndimage.distance_transform_cdt)
def distance_transform_cdt(
    input: Any,
    metric: Any = "chessboard",
    return_distances: Any = True,
    return_indices: Any = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    mask = _read_mask(input)
    # SciPy's choice among the many ties follows from its sweeps, a pixel at a time.
    require_supported(not return_indices and indices is None)
    output = _read_output(distances, return_distances, _INT32, mask.shape)
    require_valid(output)
    assert output is not None
    costs, _ = _transform(mask, _read_metric(metric, mask.ndim), [1.0] * mask.ndim, False)
    return _deliver([(output, cast(ga.where(costs == math.inf, -1, costs), _INT32))])
