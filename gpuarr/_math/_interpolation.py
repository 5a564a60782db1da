"""The straight lines between points."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._dtypes import double_dtype
from gpuarr._compose._gathering import gather
from gpuarr._compose._operands import all_on_device, as_result, cast, require_vector
from gpuarr._compose._outputs import as_float64, check_cast
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import concatenate
from gpuarr._searching._sorted import places
from gpuarr._sorting._functions import argsort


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
