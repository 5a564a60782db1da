"""New arrays of an array, repeated whole."""

from __future__ import annotations

import math
import operator

from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._axes import interleaved, with_ndim
from gpuarr._compose._layout import as_shape
from gpuarr._compose._operands import on_device
from gpuarr._compose._typing import ShapeLike
from gpuarr._core import ndarray
from gpuarr._creation._filled import zeros_like
from gpuarr._joining._concatenating import concatenate

_MOST_JOINED_COPIES = 16  # a join of so few pieces is lazy


def tile(A: ArrayLike, reps: ShapeLike) -> ndarray:
    """Return an array repeated whole, `reps` times along each of the last axes."""
    counts = as_shape(reps)
    array = with_ndim(on_device(A), len(counts))
    if all(count == 1 for count in counts):
        return _core.asarray(array, copy=True)
    counts = (1,) * (array.ndim - len(counts)) + counts
    if min(counts) > 0 and math.prod(counts) <= _MOST_JOINED_COPIES:
        for axis, count in enumerate(counts):
            if count > 1:
                array = concatenate([array] * count, axis)
        return _core.asarray(array, order="C")
    outer, inner = interleaved(counts, array.shape)
    copies = _core.broadcast_to(array.reshape(inner), tuple(map(operator.mul, outer, inner)))
    return copies.reshape(tuple(map(operator.mul, counts, array.shape)), copy=True)


def resize(a: ArrayLike, new_shape: ShapeLike) -> ndarray:
    """Return a new array of any shape, filled with the elements of another, over and over."""
    flat, shape = on_device(a).ravel(), as_shape(new_shape)
    if any(extent < 0 for extent in shape):
        raise ValueError(f"all elements of `new_shape` must be non-negative, not {shape}")
    size = math.prod(shape)
    if flat.size == 0 or size == 0:
        return zeros_like(flat, shape=shape)
    return tile(flat[:size], -(-size // flat.size))[:size].reshape(shape)
