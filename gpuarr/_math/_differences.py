"""Differences between neighbours, and the derivatives and integrals made from them."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._asarray import viewable
from gpuarr._compose._axes import (
    axis_index,
    inverse_order,
    normalize_axes,
    stretch,
    with_trailing_axes,
)
from gpuarr._compose._dtypes import inexact_dtype
from gpuarr._compose._operands import cast, is_python_number, on_device, result_type
from gpuarr._compose._typing import Axes
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import concatenate
from gpuarr._scans._cumulative import cumsum
from gpuarr._views._reshaping import ndim

# Slicing a pending difference would store it, so this many orders are taken from shifted views.
_FUSED_ORDERS = 4


def _border(value: ArrayLike, array: ndarray, axis: int) -> ndarray:
    """What is joined to an array along an axis. A scalar becomes one layer."""
    border = on_device(value, array)
    if border.ndim:
        return border
    return _core.broadcast_to(border, (*array.shape[:axis], 1, *array.shape[axis + 1 :]))


def _differences(array: ndarray, order: int, axis: int) -> ndarray:
    subtract = _ufuncs.not_equal if array.dtype.kind == "b" else _ufuncs.subtract
    terms = [stretch(array, axis, shift, shift - order or None) for shift in range(order + 1)]
    for _ in range(order):
        terms = [subtract(later, earlier) for earlier, later in itertools.pairwise(terms)]
    return terms[0]


def _joined_like(model: ndarray, pieces: Sequence[ndarray], axis: int, dtype: DTypeLike) -> ndarray:
    """Pieces joined into the shape and the memory order of another array."""
    joined = concatenate(pieces, axis, dtype=dtype, casting="unsafe")
    if model._c_contiguous and joined._c_contiguous:
        return joined
    strides = _core.full(model.shape, 0, dtype, model, model.device).strides
    order = sorted(range(model.ndim), key=lambda other: -strides[other])
    return _core.asarray(joined.transpose(order), order="C").transpose(inverse_order(order))


def diff(
    a: ArrayLike,
    n: SupportsIndex = 1,
    axis: SupportsIndex = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> ndarray:
    """Return each element less the one before it along an axis, `n` times over.

    `prepend` and `append` are joined to the array first. Bools give whether they differ.
    """
    order = operator.index(n)
    if order == 0:
        return viewable(a)
    array = on_device(a, prepend, append)
    if order < 0:
        raise ValueError(f"order must be non-negative but got {order}")
    if array.ndim == 0:
        raise ValueError("diff requires input that is at least one dimensional")
    along = axis_index(axis, array.ndim)
    if prepend is not None or append is not None:
        array = concatenate(
            [_border(x, array, along) for x in (prepend, array, append) if x is not None], along
        )
    while order > _FUSED_ORDERS:
        array, order = _differences(array, _FUSED_ORDERS, along), order - _FUSED_ORDERS
    return _differences(array, order, along)


def ediff1d(
    ary: ArrayLike, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None
) -> ndarray:
    """Return the differences of the flattened array, between `to_begin` and `to_end`."""
    flat = on_device(ary, to_end, to_begin).ravel()
    steps = flat[1:] - flat[:-1]
    pieces = [on_device(x, flat).ravel() for x in (to_begin, steps, to_end) if x is not None]
    return concatenate(pieces, dtype=flat.dtype) if len(pieces) > 1 else steps


def unwrap(
    p: ArrayLike,
    discont: float | None = None,
    axis: SupportsIndex = -1,
    *,
    period: float = 2 * math.pi,
) -> ndarray:
    """Return a signal with whole periods added, so that no step exceeds half a period.

    Steps smaller than `discont` are left as they are.
    """
    signal = on_device(p)
    steps = diff(signal, axis=axis)
    along = operator.index(axis) % signal.ndim
    dtype = result_type(steps, period)
    half = period // 2 if dtype.kind in "iu" else period / 2
    shortest = (steps + half) % period - half
    if dtype.kind not in "iu" or period % 2 == 0:
        # A step of exactly half a period keeps its direction.
        shortest = _core.where((shortest == -half) & (steps > 0), half, shortest)
    is_small = abs(steps) < (period / 2 if discont is None else discont)
    later = stretch(signal, along, 1, None) + cumsum(
        _core.where(is_small, 0, shortest - steps), along
    )
    return _joined_like(signal, [stretch(signal, along, None, 1), later], along, dtype)


def trapezoid(
    y: ArrayLike, x: ArrayLike | None = None, dx: Any = 1.0, axis: SupportsIndex = -1
) -> ndarray:
    """Return the integral along an axis by the trapezoid rule, at the points `x` or `dx` apart."""
    heights = on_device(y, x, dx)
    along = axis_index(axis, heights.ndim)
    widths = dx
    if x is not None:
        points = on_device(x, heights)
        if points.ndim == 1:
            widths = with_trailing_axes(diff(points), heights.ndim - along - 1)
        else:
            widths = diff(points, axis=axis)
    sides = stretch(heights, along, 1, None) + stretch(heights, along, None, -1)
    return (_ufuncs.multiply(widths, sides) / 2.0).sum(axis)


def _is_scalar(spacing: Any) -> bool:
    return is_python_number(spacing) or ndim(spacing) == 0


def _spacing(given: Any, array: ndarray, axis: int) -> Any:
    """The step along an axis: a scalar if it is even, else a vector."""
    if _is_scalar(given):
        return given
    points = on_device(given, array)
    if points.shape != (array.shape[axis],):
        raise ValueError(
            f"the distances for axis {axis} must be a scalar or {array.shape[axis]} coordinates,"
            f" not of shape {points.shape}"
        )
    steps = diff(cast(points, inexact_dtype(points.dtype)))
    return steps[0] if (steps == steps[:1]).all() else steps


def _inexact_stretch(array: ndarray, axis: int, start: int, stop: int | None) -> ndarray:
    """Integers are cast after the slice, which would store a cast array."""
    part = stretch(array, axis, start, stop)
    return part.astype(np.float64) if part.dtype.kind in "iu" else part


def _even_slopes(array: ndarray, axis: int, step: Any, edge_order: int) -> Sequence[ndarray]:
    """The derivative along an axis: at the start, inside, and at the end."""
    f = functools.partial(_inexact_stretch, array, axis)
    inside = (f(2, None) - f(0, -2)) / (2.0 * step)
    if edge_order == 1:
        return (f(1, 2) - f(0, 1)) / step, inside, (f(-1, None) - f(-2, -1)) / step
    start = (-1.5 / step) * f(0, 1) + (2.0 / step) * f(1, 2) + (-0.5 / step) * f(2, 3)
    end = (0.5 / step) * f(-3, -2) + (-2.0 / step) * f(-2, -1) + (1.5 / step) * f(-1, None)
    return start, inside, end


def _uneven_slopes(array: ndarray, axis: int, steps: ndarray, edge_order: int) -> Sequence[ndarray]:
    """The same, from the parabola through each three neighbours."""
    steps = with_trailing_axes(steps, array.ndim - axis - 1)

    def f(start: int, stop: int | None) -> ndarray:
        part = _inexact_stretch(array, axis, start, stop)
        # The differences of float16 could overflow where the slopes do not.
        return part.astype(np.float32) if part.dtype == np.float16 else part

    def slope(start: int, stop: int) -> tuple[ndarray, ndarray]:
        """The steps from some points to the next, and the slopes over them."""
        step = steps[start:stop]
        return step, (f(start + 1, stop + 1) - f(start, stop)) / step

    last = len(steps)
    (before, behind), (after, ahead) = slope(0, last - 1), slope(1, last)
    inside = (behind * after + ahead * before) / (before + after)
    if edge_order == 1:
        return slope(0, 1)[1], inside, slope(last - 1, last)[1]
    (before, behind), (after, ahead) = slope(0, 1), slope(1, 2)
    start = behind - (ahead - behind) * before / (before + after)
    (before, behind), (after, ahead) = slope(last - 2, last - 1), slope(last - 1, last)
    return start, inside, ahead + (ahead - behind) * after / (before + after)


def _derivative(array: ndarray, axis: int, given: Any, edge_order: int) -> ndarray:
    if array.shape[axis] <= edge_order:
        raise ValueError(
            f"a gradient of edge order {edge_order} needs at least {edge_order + 1} elements"
            f" along axis {axis}, but the shape is {array.shape}"
        )
    spacing = _spacing(given, array, axis)
    slopes = _even_slopes if _is_scalar(spacing) else _uneven_slopes
    dtype = np.float64 if array.dtype.kind in "iu" else array.dtype
    return _joined_like(array, slopes(array, axis, spacing, edge_order), axis, dtype)


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: int = 1) -> Any:
    """Return the derivative along each axis, by central differences: a tuple, unless there is one.

    `varargs` is one step for all axes, or for each a step or its coordinates. At the ends the
    differences are one-sided, and of order `edge_order`, 1 or 2.
    """
    array = on_device(f, *varargs)
    axes = normalize_axes(axis, array.ndim)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and _is_scalar(spacings[0]):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient got {len(spacings)} spacings for {len(axes)} axes")
    if edge_order not in (1, 2):
        raise ValueError(f"edge_order must be 1 or 2, not {edge_order}")
    results = tuple(_derivative(array, k, step, edge_order) for k, step in zip(axes, spacings))
    return results[0] if len(results) == 1 else results
