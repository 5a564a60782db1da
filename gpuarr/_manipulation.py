"""Functions that change an array's shape, order or dtype, or report on them."""

import math
from collections.abc import Sequence
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._asarray import asarray, viewable
from gpuarr._axes import axis_index, normalize_axes
from gpuarr._core import ndarray
from gpuarr._devices import DeviceLike
from gpuarr._operands import on_device, on_host
from gpuarr._typing import Axes, Order, ShapeLike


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


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike | None = None
) -> ndarray:
    """Return an array cast to a dtype. With ``copy=False``, one that needs no change is kept."""
    if not isinstance(x, ndarray):
        return asarray(x, device=device, copy=copy or None).astype(dtype, copy=False)
    result = x.astype(dtype, copy=copy)
    return result if device is None else result.to_device(device)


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


def transpose(a: ArrayLike, axes: Sequence[SupportsIndex] | None = None) -> ndarray:
    """Return a view with the axes reversed, or in the order given."""
    return viewable(a).transpose(axes)


def swapaxes(a: ArrayLike, axis1: SupportsIndex, axis2: SupportsIndex) -> ndarray:
    """Return a view with two axes exchanged."""
    array = viewable(a)
    first = axis_index(axis1, array.ndim, "axis1")
    second = axis_index(axis2, array.ndim, "axis2")
    axes = list(range(array.ndim))
    axes[first], axes[second] = second, first
    return array.transpose(axes)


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


def broadcast_to(array: ArrayLike, shape: ShapeLike, subok: bool = False) -> ndarray:
    """Return a read-only view of an array, repeated to fill a shape."""
    return _core.broadcast_to(on_device(array), shape)


def real(val: ArrayLike) -> ndarray:
    """Return the real part of an array, as a view."""
    return viewable(val).real


def imag(val: ArrayLike) -> ndarray:
    """Return the imaginary part of an array: a view if it is complex, else zeros."""
    return viewable(val).imag
