"""NumPy arrays in page-locked memory, whose transfers can go on beside other work."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpuarr import _core
from gpuarr._compose._layout import as_shape, plain_order
from gpuarr._compose._typing import Order, ShapeLike
from gpuarr._core import ndarray


def empty_pinned(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: Order = "C"
) -> NDArray[Any]:
    """Return an unfilled NumPy array in page-locked memory, for transfers with ``blocking=False``.

    It serves every GPU. If the selected device is the CPU, the memory is ordinary.
    """
    extents, item, layout = as_shape(shape), np.empty(0, dtype), plain_order(order)
    if item.dtype.hasobject:
        raise TypeError(f"pinned memory cannot hold {item.dtype}, which refers to Python objects")
    extents += item.shape[1:]  # those of a subarray dtype
    if min(extents, default=0) < 0:
        raise ValueError(f"negative dimensions are not allowed: {extents}")
    memory = _core.pinned_bytes(math.prod(extents) * item.itemsize)
    return np.ndarray(extents, item.dtype, memory, order=layout)


def _cleared(array: NDArray[Any]) -> NDArray[Any]:
    array[...] = np.zeros((), array.dtype)
    return array


def zeros_pinned(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: Order = "C"
) -> NDArray[Any]:
    """Return `empty_pinned`, filled with zeros."""
    return _cleared(empty_pinned(shape, dtype, order))


def empty_like_pinned(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    *,
    shape: ShapeLike | None = None,
) -> NDArray[Any]:
    """Return `empty_pinned` with the shape and dtype of a host or device array.

    The orders "K" and "A" are Fortran's if `a` has that, and else C's.
    """
    prototype = a if isinstance(a, ndarray) else np.asarray(a)
    if order in ("K", "k", "A", "a", None):
        flags = prototype.flags
        order = "F" if flags.f_contiguous and not flags.c_contiguous else "C"
    shape = prototype.shape if shape is None else shape
    return empty_pinned(shape, prototype.dtype if dtype is None else dtype, order)


def zeros_like_pinned(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    *,
    shape: ShapeLike | None = None,
) -> NDArray[Any]:
    """Return `empty_like_pinned`, filled with zeros."""
    return _cleared(empty_like_pinned(a, dtype, order, shape=shape))
