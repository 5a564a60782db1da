"""New arrays from an array's own pieces: repeated whole, or rolled around."""

from __future__ import annotations

import itertools
import math
import operator

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._axes import axis_index, interleaved, with_ndim
from gpuarr._compose._layout import as_shape
from gpuarr._compose._operands import on_device
from gpuarr._compose._typing import ShapeLike
from gpuarr._core import ndarray
from gpuarr._creation._filled import empty_like, zeros_like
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


def _moves(extent: int, shift: int) -> list[tuple[slice, slice]]:
    """The (source, destination) stretches that roll one axis."""
    if extent == 0 or shift % extent == 0:
        return [(slice(None), slice(None))]
    wrapped = shift % extent
    kept = extent - wrapped
    return [(slice(kept), slice(wrapped, None)), (slice(kept, None), slice(wrapped))]


def roll(a: ArrayLike, shift: ShapeLike, axis: ShapeLike | None = None) -> ndarray:
    """Return a copy with the elements shifted along some axes, and wrapped around at the end.

    Without `axis` the flattened array is rolled, and then given its shape back.
    """
    array = on_device(a)
    if axis is None:
        return roll(array.ravel(), shift, 0).reshape(array.shape)
    requests = np.broadcast(np.asarray(shift), np.asarray(axis))
    if requests.ndim > 1:
        raise ValueError(f"shift and axis must be scalars or 1D sequences, not {shift} and {axis}")
    totals = [0] * array.ndim
    for places, along in requests:
        totals[axis_index(along, array.ndim)] += int(places)
    result = empty_like(array)
    for block in itertools.product(*map(_moves, array.shape, totals)):
        result[tuple(target for _, target in block)] = array[tuple(source for source, _ in block)]
    return result
