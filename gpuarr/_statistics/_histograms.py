"""Histograms in one or more dimensions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpuarr._compose._axes import at_least_vector, with_trailing_axes
from gpuarr._compose._dtypes import FLOAT64
from gpuarr._compose._operands import all_on_device, cast, on_device, on_host
from gpuarr._core import HostOnlyError, ndarray
from gpuarr._runtime._warnings import warn
from gpuarr._statistics._bin_edges import edges_for, extremes, given_edges, host_limits
from gpuarr._statistics._counting import bin_numbers, real_weights, tally, tally_between
from gpuarr._views._reshaping import ndim

_SUM_DTYPES = {"b": np.int64, "i": np.int64, "u": np.uint64, "f": np.float64, "c": np.complex128}


def _flat_sample(
    a: ArrayLike, bins: object, weights: ArrayLike | None
) -> tuple[ndarray, ndarray | None]:
    values = on_device(a, bins, weights)
    if values.dtype.kind == "b":
        warn("Converting input from bool to uint8 for compatibility.")
        values = values.astype(np.uint8)
    if weights is None:
        return values.ravel(), None
    given = on_device(weights, values)
    if given.shape != values.shape:
        raise ValueError(f"weights should have the shape of a, {values.shape}, not {given.shape}")
    return values.ravel(), given.ravel()


def _widths(edges: ndarray) -> ndarray:
    return edges[1:] - edges[:-1]


def histogram_bin_edges(
    a: ArrayLike,
    bins: ArrayLike | str = 10,
    range: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> ndarray:
    """Return the edges that `histogram` would use."""
    values, amounts = _flat_sample(a, bins, weights)
    return edges_for(values, bins, range, amounts is not None)


def histogram(
    a: ArrayLike,
    bins: ArrayLike | str = 10,
    range: ArrayLike | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[ndarray, ndarray]:
    """Return how many elements lie in each bin, or their total weight, and the bins' edges.

    `bins` is the edges, or the number of equal bins that span `range` (by default the data), or the
    rule that chooses that number: auto, doane, fd, rice, scott, sqrt, stone or sturges. Only the
    last bin includes its right edge. With `density` the result integrates to 1.
    """
    values, amounts = _flat_sample(a, bins, weights)
    if values.dtype.kind == "c" and ndim(bins) == 0:
        raise HostOnlyError("NumPy finds equal bins of complex numbers by a complex division")
    edges = edges_for(values, bins, range, amounts is not None)
    wide = None if amounts is None else cast(amounts, np.dtype(_SUM_DTYPES[amounts.dtype.kind]))
    totals = tally_between(edges, values, wide)
    if amounts is not None:
        totals = cast(totals, amounts.dtype)
    if density:
        totals = totals / cast(_widths(edges), FLOAT64) / totals.sum()
    return totals, edges


def _coordinates(sample: Any) -> list[ndarray]:
    """A vector for each dimension, all of one dtype."""
    if hasattr(sample, "shape"):
        points = at_least_vector(on_device(sample))
        columns = [points] if points.ndim == 1 else list(points.T)
    else:
        columns = all_on_device(*sample)
        if all(column.ndim == 0 for column in columns):
            columns = [on_device(sample, *columns)]
    shapes = [column.shape for column in columns]
    if len(set(shapes)) != 1 or len(shapes[0]) != 1:
        raise ValueError(f"the coordinates must be vectors of one length, not of shapes {shapes}")
    dtype = np.result_type(*(column.dtype for column in columns))
    return [cast(column, dtype) for column in columns]


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Sequence) or getattr(value, "ndim", 0) > 0


def _one_each(given: Any, name: str, dimensions: int) -> list[Any]:
    entries = list(given) if _is_sequence(given) else [given] * dimensions
    if len(entries) != dimensions:
        raise ValueError(
            f"{name} must have an entry for each of {dimensions} dimensions, not {len(entries)}"
        )
    return entries


def _axis_edges(values: ndarray, bins: Any, limits: Any) -> ndarray:
    if ndim(bins) > 0:
        return given_edges(bins, values)
    limits = host_limits(limits)
    # Here NumPy picks the edges' dtype by other rules than in one dimension.
    _, (edges,) = np.histogramdd(extremes(values, limits)[:, None], [on_host(bins)], [limits])
    return on_device(edges, values)


def histogramdd(
    sample: ArrayLike | Sequence[ArrayLike],
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[ndarray, list[ndarray]]:
    """Return the float64 histogram of points in several dimensions, and the edges along each.

    `sample` is an array with a row for each point, or a sequence of vectors of coordinates. `bins`
    and `range` have an entry for each dimension, as for `histogram`; one number serves them all.
    """
    columns = _coordinates(sample)
    count = len(columns)
    requests = _one_each(bins, "bins", count), _one_each(range, "range", count)
    edges = list(map(_axis_edges, columns, *requests))
    amounts = None if weights is None else real_weights(weights, columns[0])
    numbers = list(map(bin_numbers, edges, columns))
    totals = tally(numbers, tuple(along.size + 1 for along in edges), amounts)
    result = totals[(slice(1, -1),) * count].astype(np.float64)
    return _as_density(result, edges) if density else result, edges


def _as_density(totals: ndarray, edges: list[ndarray]) -> ndarray:
    result = totals
    for axis, along in enumerate(edges):
        result = result / with_trailing_axes(_widths(along), len(edges) - axis - 1)
    return result / totals.sum()


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[ndarray, ndarray, ndarray]:
    """Return the `histogramdd` of the points (x, y), then the edges along x and along y.

    One array of more than two edges serves both dimensions.
    """
    if _is_sequence(bins) and len(bins) > 2:
        bins = [bins, bins]
    totals, edges = histogramdd([x, y], bins, range, density, weights)
    return totals, edges[0], edges[1]
