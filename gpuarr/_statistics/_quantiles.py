"""Medians and quantiles, from the elements beside each rank. Those are selected, or else sorted."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuarr import _core, _ufuncs
from gpuarr._compose._axes import normalize_axes
from gpuarr._compose._dtypes import FLOAT64, INT64, accumulator, inexact_dtype
from gpuarr._compose._gathering import gather, gather_along, numbered, positions_along
from gpuarr._compose._operands import cast, is_python_number, on_device, on_host
from gpuarr._compose._outputs import check_cast, deliver, widened_for
from gpuarr._compose._templates import packed
from gpuarr._compose._typing import Axes
from gpuarr._core import ndarray
from gpuarr._creation._filled import full
from gpuarr._joining._concatenating import concatenate
from gpuarr._scans._cumulative import cumsum, scan
from gpuarr._sorting._functions import argsort, sort
from gpuarr._sorting._selecting import MOST_RANKS, pick, suits_selection
from gpuarr._statistics._moments import mean, weights_along
from gpuarr._statistics._nan import nanmean
from gpuarr._views._transposing import moveaxis

# Hyndman and Fan's alpha and beta: rank k of n, from 1, is (k - alpha) / (n + 1 - alpha - beta).
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_ROUNDINGS = {"lower": _ufuncs.floor, "higher": _ufuncs.ceil, "nearest": _ufuncs.rint}
_PICKING = (*_ROUNDINGS, "inverted_cdf", "closest_observation")
_METHODS = ("linear", "midpoint", "averaged_inverted_cdf", *_PICKING, *_PLOTTING_POSITIONS)


def _as_rows(array: ndarray, axes: tuple[int, ...]) -> ndarray:
    """The array with these axes merged into its last."""
    moved = moveaxis(array, axes, range(-len(axes), 0))
    split = array.ndim - len(axes)
    return moved.reshape(*moved.shape[:split], math.prod(moved.shape[split:]))


class _Ranked:
    """Rows in which NaN ranks last. Each has `count` elements that take part."""

    def __init__(self, rows: ndarray, skips_nan: bool, *, is_sorted: bool = False) -> None:
        self.rows = rows
        self.is_sorted = is_sorted
        is_inexact = rows.dtype.kind in "fc"
        self.spreads_nan = is_inexact and not skips_nan
        if is_inexact and skips_nan:
            self.count = (~_ufuncs.isnan(rows)).sum(-1)
        else:
            self.count = full((), rows.shape[-1], np.int64, device=rows.device)

    def at(self, *ranks: ndarray) -> list[ndarray]:
        """Each row's element of some whole ranks, or of the nearest that it has.

        A rank's last axes number the rows. A row with a NaN that counts gives that NaN.
        """
        indices = [
            _ufuncs.maximum(_ufuncs.minimum(cast(rank, INT64), self.count - 1), 0) for rank in ranks
        ]
        if self.spreads_nan:
            indices.append(self.count - 1)
        found = self._selected(indices) or self._gathered(indices)
        if not self.spreads_nan:
            return found
        last = found.pop()
        return [_core.where(_ufuncs.isnan(last), last, element) for element in found]

    def _gathered(self, indices: list[ndarray]) -> list[ndarray]:
        ordered = self.rows if self.is_sorted else sort(self.rows)
        rows = [positions_along(ordered, k)[..., 0] for k in range(ordered.ndim - 1)]
        return [gather(ordered, [*rows, index]) for index in indices]

    def _selected(self, indices: list[ndarray]) -> list[ndarray] | None:
        if self.is_sorted or not suits_selection(self.rows):
            return None
        rows = self.rows.shape[:-1]
        shapes = [np.broadcast_shapes(index.shape, rows) for index in indices]
        counts = [math.prod(shape) // math.prod(rows) for shape in shapes]
        if not 0 < min(counts) <= sum(counts) <= MOST_RANKS:
            return None
        ranks = [
            _core.broadcast_to(x, shape).reshape(-1, *rows) for x, shape in zip(indices, shapes)
        ]
        found = packed(moveaxis(pick(self.rows, moveaxis(concatenate(ranks), 0, -1)), -1, 0))
        ends = itertools.accumulate(counts)
        return [found[end - n : end].reshape(shape) for end, n, shape in zip(ends, counts, shapes)]


def _with_axes(result: ndarray, array: ndarray, axes: tuple[int, ...]) -> ndarray:
    """The result with a length of 1 for each axis of the array that it has lost."""
    leading = result.shape[: result.ndim - array.ndim + len(axes)]
    return result.reshape(leading + tuple(1 if k in axes else n for k, n in enumerate(array.shape)))


def _median(
    a: ArrayLike, axis: Axes, out: ndarray | None, keepdims: bool, skips_nan: bool
) -> ndarray:
    array = on_device(a, out)
    axes = normalize_axes(axis, array.ndim)
    if array.size == 0:
        return mean(array, axes, out=out, keepdims=keepdims)
    ranked = _Ranked(_as_rows(array, axes), skips_nan)
    dtype = widened_for(inexact_dtype(array.dtype), None if skips_nan else out)
    lower, upper = (ranked.count - 1) >> 1, ranked.count >> 1
    low, high = (cast(element, accumulator(dtype)) for element in ranked.at(lower, upper))
    result = cast(_core.where(lower == upper, low, (low + high) / 2), dtype)
    return deliver(_with_axes(result, array, axes) if keepdims else result, out)


def median(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """Return the middle element along some axes, by default all, or the mean of the middle two."""
    return _median(a, axis, out, keepdims, skips_nan=False)


def nanmedian(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """Return the `median` of the elements that are not NaN, or NaN if there are none."""
    return _median(a, axis, out, keepdims, skips_nan=True)


def _rank(method: str, count: ndarray, q: ndarray) -> ndarray:
    """Where each quantile lies among the sorted elements, from 0. It may lie beyond them."""
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        return count * q + (alpha + q * (1 - alpha - beta)) - 1
    if method in _ROUNDINGS:
        return _ROUNDINGS[method]((count - 1) * q)
    if method == "inverted_cdf":
        return _ufuncs.ceil(count * q - 1)
    if method == "closest_observation":
        return _ufuncs.rint(count * q) - 1
    return count * q - 1 if method == "averaged_inverted_cdf" else (count - 1) * q


def _interpolated(
    ranked: _Ranked, rank: ndarray, method: str, dtype: np.dtype[Any], out: ndarray | None
) -> ndarray:
    below = _ufuncs.floor(rank)
    share = rank - below
    if method == "midpoint":
        share = _core.where(share == 0, share, 0.5)
    elif method == "averaged_inverted_cdf":
        share = _core.where(share == 0, 0.5, _ufuncs.ceil(share))
    index = cast(below, INT64)
    low, high = ranked.at(index, index + 1 if method != "midpoint" else index + (share != 0))
    gap = cast(high, dtype) - cast(low, dtype) if low.dtype.kind in "iu" else high - low
    # Starting from the nearer neighbour keeps the result between the two.
    wide = widened_for(dtype, out)
    upward, downward = (
        low + gap * cast(share, dtype),
        cast(high, wide) - gap * cast(1 - share, dtype),
    )
    return cast(_core.where(share < 0.5, upward, downward), wide)


def _unweighted(
    ranked: _Ranked, q: ndarray, is_weak: bool, method: str, out: ndarray | None
) -> ndarray:
    is_whole = q.dtype.kind != "f"
    q = cast(q, inexact_dtype(q.dtype))
    wide = accumulator(q.dtype)  # float16 cannot count far
    rank = _rank(method, cast(ranked.count, wide), cast(q, wide))
    if method in _PICKING or (is_whole and method == "linear"):
        return ranked.at(rank)[0]
    dtype = np.result_type(ranked.rows.dtype, 0.0 if is_weak else q.dtype)
    if isinstance(out, ndarray):
        check_cast(dtype, out.dtype, "same_kind")
    return _interpolated(ranked, rank, method, dtype, out)


def _count_below(rows: ndarray, values: ndarray) -> ndarray:
    """How many elements of each finite, sorted row lie below the values that broadcast to it."""
    numbers = numbered(rows.shape[:-1], rows.device)
    # Complex numbers sort by their real parts first, so one search serves all the rows.
    keys = (numbers[..., None] + rows * 1j).reshape(-1)
    return _core.search(keys, numbers + values * 1j, False) - numbers * rows.shape[-1]


def _weighted(rows: ndarray, weights: ndarray, q: ndarray, skips_nan: bool) -> ndarray:
    """The first element of each row at which the weight so far reaches a share `q` of the whole."""
    if (weights < 0).any():
        raise ValueError("Weights must be non-negative.")
    order = argsort(rows)
    ranked = _Ranked(gather_along(rows, order, -1), skips_nan, is_sorted=True)
    is_counted = positions_along(rows, -1) < ranked.count[..., None]
    weights = _core.where(is_counted, gather_along(weights, order, -1), 0)
    # A GPU's running sum may rise or dip by rounding even where it adds 0, so only the elements
    # with weight are asked, and the dips are levelled.
    sums = _core.where(weights != 0, cumsum(weights, -1, np.float64), 0)
    running = scan("maximum", sums, -1)
    total = running[..., -1:]
    if not ((_ufuncs.isfinite(total) & (total > 0)) | ~is_counted[..., :1]).all():
        raise ValueError("Weights included NaN, inf or were all zero.")
    shares = cast(_core.where(total > 0, running / total, 1), inexact_dtype(q.dtype))
    goals = _ufuncs.maximum(cast(q, FLOAT64), math.ulp(0))  # a share of 0 reaches nothing
    return ranked.at(_count_below(cast(shares, FLOAT64), goals))[0]


def _fractions(q: ArrayLike, whole: int) -> NDArray[Any]:
    """The quantiles as fractions of 1, checked."""
    given = np.asarray(on_host(q))
    fractions = given if whole == 1 else np.asarray(given / whole)
    if not ((fractions >= 0) & (fractions <= 1)).all():
        name = "Quantiles" if whole == 1 else "Percentiles"
        raise ValueError(f"{name} must be in the range [0, {whole}], not {given}")
    if fractions.ndim > 2:
        raise ValueError(f"q must have at most two axes, but has shape {given.shape}")
    return fractions


def _quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes,
    out: ndarray | None,
    method: str,
    keepdims: bool,
    weights: ArrayLike | None,
    *,
    whole: int,
    skips_nan: bool,
) -> ndarray:
    array = on_device(a, q, out, weights)
    if array.dtype.kind == "c":
        raise TypeError(f"a must be an array of real numbers, not {array.dtype}")
    fractions = _fractions(q, whole)
    if method not in _METHODS:
        raise ValueError(f"{method!r} is not a valid method. Use one of: {', '.join(_METHODS)}")
    if weights is not None and method != "inverted_cdf":
        raise ValueError(f"Only method 'inverted_cdf' supports weights. Got: {method}.")
    axes = normalize_axes(axis, array.ndim)
    if skips_nan and array.size == 0:
        return nanmean(array, axes, out=out, keepdims=keepdims)
    rows = _as_rows(array, axes)
    if rows.shape[-1] == 0:
        raise IndexError(f"an empty slice has no quantiles: axis {axis} of shape {array.shape}")

    wanted = _core.asarray(fractions[(...,) + (None,) * (rows.ndim - 1)], device=array.device)
    if weights is None:
        ranked = _Ranked(rows, skips_nan)
        result = _unweighted(
            ranked, wanted, is_python_number(q), method, None if skips_nan else out
        )
    else:
        spread = _core.broadcast_to(weights_along(array, weights, axis), array.shape)
        result = _weighted(rows, _as_rows(spread, axes), wanted, skips_nan)
    return deliver(_with_axes(result, array, axes) if keepdims else result, out)


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """Return the values below which the fractions `q` of the elements lie, along some axes.

    The axes of `q` come first in the result. `method` is any of NumPy's thirteen, of which only
    "inverted_cdf" takes `weights`. The input is never overwritten.
    """
    return _quantile(a, q, axis, out, method, keepdims, weights, whole=1, skips_nan=False)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """Return the `quantile` for each percentage in `q`."""
    return _quantile(a, q, axis, out, method, keepdims, weights, whole=100, skips_nan=False)


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """Return the `quantile` of the elements that are not NaN, or NaN if there are none."""
    return _quantile(a, q, axis, out, method, keepdims, weights, whole=1, skips_nan=True)


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """Return the `percentile` of the elements that are not NaN, or NaN if there are none."""
    return _quantile(a, q, axis, out, method, keepdims, weights, whole=100, skips_nan=True)
