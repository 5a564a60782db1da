"""Flipping, turning, repeating and broadcasting whole arrays."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from typing import SupportsIndex

import numpy as np
from numpy.exceptions import AxisError
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._asarray import viewable
from gpuarr._axes import axis_index, interleaved, moveaxis, normalize_axes, with_ndim
from gpuarr._core import ndarray
from gpuarr._creation import zeros_like
from gpuarr._layout import as_shape
from gpuarr._manipulation import swapaxes
from gpuarr._operands import device_of, on_device
from gpuarr._typing import Axes, ShapeLike


def flip(m: ArrayLike, axis: Axes = None) -> ndarray:
    """Return a view with the order of the elements reversed along some axes, by default all."""
    array = viewable(m)
    axes = normalize_axes(axis, array.ndim)
    return array[tuple(slice(None, None, -1 if n in axes else 1) for n in range(array.ndim))]


def flipud(m: ArrayLike) -> ndarray:
    """Return a view with the rows in reverse order."""
    return flip(m, 0)


def fliplr(m: ArrayLike) -> ndarray:
    """Return a view with the columns in reverse order."""
    return flip(m, 1)


def rot90(m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> ndarray:
    """Return a view turned by `k` right angles, from the first of two axes toward the second."""
    array = viewable(m)
    plane = normalize_axes(tuple(axes), array.ndim)
    if len(plane) != 2:
        raise ValueError(f"rot90 needs two axes, not {axes}")
    turns = int(k % 4)
    flipped = flip(array, ((), plane[1], plane, plane[0])[turns])
    return swapaxes(flipped, plane[0], plane[1]) if turns % 2 else flipped


def rollaxis(a: ArrayLike, axis: SupportsIndex, start: int = 0) -> ndarray:
    """Return a view with one axis moved to just before the axis `start`."""
    array = viewable(a)
    moved = axis_index(axis, array.ndim)
    if abs(start) > array.ndim:
        raise AxisError(f"start must be from {-array.ndim} to {array.ndim}, not {start}")
    place = start + array.ndim if start < 0 else start
    return moveaxis(array, moved, place - (moved < place))


def tile(A: ArrayLike, reps: ShapeLike) -> ndarray:
    """Return an array repeated whole, `reps` times along each of the last axes."""
    counts = as_shape(reps)
    array = with_ndim(on_device(A), len(counts))
    if all(count == 1 for count in counts):
        return _core.asarray(array, copy=True)
    counts = (1,) * (array.ndim - len(counts)) + counts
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


class broadcast:
    """The common shape of some arrays. Iterating gives a tuple of their elements at each place."""

    __module__ = "gpuarr"

    def __init__(self, *arrays: ArrayLike) -> None:
        self._arrays = broadcast_arrays(*arrays)
        self.shape = self._arrays[0].shape if arrays else ()
        self.ndim = self.nd = len(self.shape)
        self.size = math.prod(self.shape)
        self.numiter = len(arrays)

    def __iter__(self) -> Iterator[tuple[ndarray, ...]]:
        return (tuple(x[index] for x in self._arrays) for index in np.ndindex(self.shape))


def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[ndarray, ...]:
    """Return views of the arrays in their common shape. Those that grow are read-only."""
    device = device_of(*args)
    arrays = [_core.asarray(viewable(x, device)) for x in args]
    shape = np.broadcast_shapes(*(x.shape for x in arrays))
    return tuple(x if x.shape == shape else _core.broadcast_to(x, shape) for x in arrays)
