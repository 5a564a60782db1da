"""Where values fall in a sorted array, and the straight lines between its points."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._analysis._common import as_float64, require_vector
from gpuarr._core import ndarray
from gpuarr._dtypes import double_dtype
from gpuarr._gathering import gather
from gpuarr._joining import concatenate
from gpuarr._operands import all_on_device, as_result, cast, on_device
from gpuarr._outputs import check_cast
from gpuarr._sorting import argsort


def places(ordered: ndarray, values: ndarray, right: bool) -> ndarray:
    """How many elements lie below each value, or with `right` not above it. Dtypes may differ."""
    dtype = np.promote_types(ordered.dtype, values.dtype)
    return _core.search(cast(ordered, dtype), cast(values, dtype), right)


def _in_order(array: ndarray, sorter: ndarray) -> ndarray:
    if sorter.ndim != 1 or sorter.dtype.kind not in "iu":
        raise TypeError(
            "sorter must only contain integers, along one axis,"
            f" but is {sorter.dtype} of shape {sorter.shape}"
        )
    if sorter.size != array.size:
        raise ValueError(f"sorter.size must equal a.size, {array.size}, but is {sorter.size}")
    if ((sorter < 0) | (sorter >= array.size)).any():
        raise ValueError(f"Sorter index out of range for {array.size} elements")
    return gather(array, [sorter])


def searchsorted(
    a: ArrayLike,
    v: ArrayLike,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
) -> ndarray:
    """Return where to insert each of `v` so that `a` stays sorted: left or right of its equals.

    `sorter` holds the indices that sort `a`, if it is not sorted itself.
    """
    if side not in ("left", "right"):
        kind = ValueError if isinstance(side, str) else TypeError
        raise kind(f"search side must be one of 'left' or 'right', not {side!r}")
    ordered = require_vector(on_device(a, v, sorter), "the sorted array")
    if sorter is not None:
        ordered = _in_order(ordered, on_device(sorter, ordered))
    found = places(ordered, on_device(v, ordered), side == "right")
    return as_result(found, found.dtype)


def _is_ascending(edges: ndarray) -> bool:
    """Whether monotonic edges rise. NaN counts as the largest value."""
    before, after = edges[:-1], edges[1:]
    if ((before <= after) | _ufuncs.isnan(after)).all():
        return True
    if ((before >= after) | _ufuncs.isnan(before)).all():
        return False
    raise ValueError("bins must be monotonically increasing or decreasing")


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> ndarray:
    """Return the number of the bin in which each value lies. The edges `bins` rise or fall.

    A bin includes its smaller edge, or with `right` its larger one.
    """
    values, edges = all_on_device(x, bins)
    if "c" in (values.dtype.kind, edges.dtype.kind):
        raise TypeError(f"digitize takes no complex numbers: {values.dtype} and {edges.dtype}")
    side: Literal["left", "right"] = "left" if right else "right"
    if _is_ascending(require_vector(edges, "bins")):
        return searchsorted(edges, values, side)
    return edges.size - searchsorted(edges[::-1], values, side)


def _on_lines(x: ndarray, knots: ndarray, heights: ndarray) -> ndarray:
    """The real line through the two knots around each x. Beyond the knots it is level."""
    last = knots.size - 1
    # A NaN among the knots would stop the search short of the end.
    low = _core.where(x > knots[last, ...], last, _ufuncs.maximum(places(knots, x, True) - 1, 0))
    high = _ufuncs.minimum(low + 1, last)
    x0, x1, y0, y1 = (gather(array, [end]) for array in (knots, heights) for end in (low, high))
    slope = (y1 - y0) / (x1 - x0)
    forward, backward = slope * (x - x0) + y0, slope * (x - x1) + y1
    # An infinite knot or height spoils the line from its own end only.
    line = _core.where(_ufuncs.isnan(forward), _core.where(y0 == y1, y0, backward), forward)
    line = _core.where((low == high) | (x <= x0), y0, line)
    return line if knots.size == 1 else _core.where(_ufuncs.isnan(x), x, line)


def _one_period(knots: ndarray, heights: ndarray, period: Any) -> tuple[ndarray, ndarray]:
    """The points within one period, in order, with one more on either side."""
    phases = knots % period
    order = argsort(phases)
    phases, heights = gather(phases, [order]), gather(heights, [order])
    return (
        concatenate([phases[-1:] - period, phases, phases[:1] + period]),
        concatenate([heights[-1:], heights, heights[:1]]),
    )


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: float | None = None,
) -> ndarray:
    """Return the values at `x` of the straight lines through the points (`xp`, `fp`).

    `xp` must rise. Beyond it the values are `left` and `right`, by default the end values. With a
    `period`, `x` and `xp` wrap around and may be in any order.
    """
    values, knots, heights = all_on_device(x, xp, fp)
    values, knots = as_float64(values), as_float64(require_vector(knots, "xp"))
    heights = cast(require_vector(heights, "fp"), double_dtype(heights.dtype))
    if knots.size != heights.size:
        raise ValueError(f"fp and xp are not of the same length: {heights.size} and {knots.size}")
    if knots.size == 0:
        if values.size:
            raise ValueError("array of sample points is empty")
        return values.astype(heights.dtype)
    if period is not None:
        if period == 0:
            raise ValueError("period must be a non-zero value")
        values, left, right = values % abs(period), None, None
        knots, heights = _one_period(knots, heights, abs(period))

    if heights.dtype.kind == "c":
        result = _core.empty(values.shape, heights.dtype, "C", values.device)
        result.real = _on_lines(values, knots, heights.real)
        result.imag = _on_lines(values, knots, heights.imag)
    else:
        result = _on_lines(values, knots, heights)
    if left is not None:
        result = _core.where(values < knots[0, ...], left, result)
    if right is not None:
        result = _core.where(values > knots[-1, ...], right, result)
    check_cast(result.dtype, heights.dtype, "same_kind")
    return as_result(result, heights.dtype)
