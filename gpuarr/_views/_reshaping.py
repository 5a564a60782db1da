"""An array's shape: asking for it, and changing it."""

import math
from collections.abc import Sequence
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from gpuarr._compose._asarray import viewable
from gpuarr._compose._axes import distinct_axes, normalize_axes, with_new_axes
from gpuarr._compose._operands import on_host
from gpuarr._compose._typing import Axes, Order, ShapeLike
from gpuarr._core import ndarray


def shape(a: ArrayLike) -> tuple[int, ...]:
    """Return the shape of an array. Host input is not uploaded."""
    return a.shape if isinstance(a, ndarray) else np.shape(a)


def ndim(a: ArrayLike) -> int:
    """Return the number of axes of an array. Host input is not uploaded."""
    return len(shape(a))


def size(a: ArrayLike, axis: Axes = None) -> int:
    """Return the number of elements, in all or along some axes. Host input is not uploaded."""
    extents = shape(a)
    if axis is None:
        return math.prod(extents)
    return math.prod(extents[index] for index in normalize_axes(axis, len(extents)))


def reshape(
    a: ArrayLike, /, shape: ShapeLike, order: Order = "C", *, copy: bool | None = None
) -> ndarray:
    """Return an array's elements in a new shape, as a view where the strides allow."""
    if not isinstance(a, ndarray) and copy is not None and not copy:
        raise ValueError("reshape cannot avoid a copy of host data: upload it first, with asarray")
    if isinstance(a, np.ndarray) and not copy:  # its strides decide whether this is a view
        return viewable(a.reshape(on_host(shape), order=order))  # type: ignore[arg-type]
    return viewable(a).reshape(shape, order=order, copy=copy)


def ravel(a: ArrayLike, order: Order = "C") -> ndarray:
    """Return an array's elements along one axis, as a view if they are contiguous."""
    return viewable(np.ravel(a, order)) if isinstance(a, np.ndarray) else viewable(a).ravel(order)


def squeeze(a: ArrayLike, axis: Axes = None) -> ndarray:
    """Return a view without the axes of length 1, or without those of them that are named."""
    array = viewable(a)
    extents = array.shape
    if not extents and axis in (0, -1):  # NumPy lets these pass
        return array
    named = normalize_axes(axis, array.ndim)
    if axis is not None and any(extents[index] != 1 for index in named):
        raise ValueError(
            "cannot select an axis to squeeze out which has size not equal to one:"
            f" axis {axis} of shape {extents}"
        )
    kept = tuple(n for index, n in enumerate(extents) if n != 1 or index not in named)
    return array if kept == extents else array.reshape(kept)


def expand_dims(a: ArrayLike, axis: SupportsIndex | Sequence[SupportsIndex]) -> ndarray:
    """Return a view with new axes of length 1, at these places of the result."""
    array = viewable(a)
    count = len(axis) if isinstance(axis, Sequence) else 1
    return with_new_axes(array, distinct_axes(axis, array.ndim + count))[...]
