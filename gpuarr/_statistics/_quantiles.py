"""Medians and quantiles: a sort, then one fused gather of the neighbours of each rank."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuarr import _core, _ufuncs
from gpuarr._compose._axes import normalize_axes
from gpuarr._compose._dtypes import FLOAT64, INT64, accumulator, inexact_dtype
from gpuarr._compose._gathering import gather, gather_along, numbered, positions_along
from gpuarr._compose._operands import cast, is_python_number, on_device, on_host
from gpuarr._compose._outputs import deliver, widened_for
from gpuarr._compose._typing import Axes
from gpuarr._core import ndarray
from gpuarr._creation._filled import full
from gpuarr._scans._cumulative import cumsum, scan
from gpuarr._sorting._functions import argsort, sort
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
    """Sorted rows, with NaN last. Each has `count` elements that take part."""

    def __init__(self, ordered: ndarray, skips_nan: bool) -> None:
        self.ordered = ordered
        is_inexact = ordered.dtype.kind in "fc"
        self.spreads_nan = is_inexact and not skips_nan
        if is_inexact and skips_nan:
            self.count = (~_ufuncs.isnan(ordered)).sum(-1)
        else:
            self.count = full((), ordered.shape[-1], np.int64, device=ordered.device)

    def at(self, rank: ndarray) -> ndarray:
        """Each row's element of a whole rank, or of the nearest that it has."""
        index = _ufuncs.maximum(_ufuncs.minimum(cast(rank, self.count.dtype), self.count - 1), 0)
        rows = [positions_along(self.ordered, k)[..., 0] for k in range(self.ordered.ndim - 1)]
        return gather(self.ordered, [*rows, index])

    def with_nan(self, result: ndarray) -> ndarray:
        """The result, spoilt in each row that has a NaN which counts."""
        if not self.spreads_nan:
            return result
        last = self.ordered[..., -1]
        return _core.where(_ufuncs.isnan(last), last, result)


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
    ranked = _Ranked(sort(_as_rows(array, axes)), skips_nan)
    dtype = widened_for(inexact_dtype(array.dtype), None if skips_nan else out)
    lower, upper = (ranked.count - 1) >> 1, ranked.count >> 1
    low, high = (cast(ranked.at(rank), accumulator(dtype)) for rank in (lower, upper))
    result = ranked.with_nan(cast(_core.where(lower == upper, low, (low + high) / 2), dtype))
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
    low = ranked.at(index)
    high = ranked.at(index + 1 if method != "midpoint" else index + (share != 0))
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
        return ranked.with_nan(ranked.at(rank))
    dtype = np.result_type(ranked.ordered.dtype, 0.0 if is_weak else q.dtype)
    return ranked.with_nan(_interpolated(ranked, rank, method, dtype, out))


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
    ranked = _Ranked(gather_along(rows, order, -1), skips_nan)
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
    return ranked.with_nan(ranked.at(_count_below(cast(shares, FLOAT64), goals)))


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
        ranked = _Ranked(sort(rows), skips_nan)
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
