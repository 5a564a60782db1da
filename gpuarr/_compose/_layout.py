"""Shapes and strides: reading them, making them, and views that have any."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from gpuarr._compose._typing import Order, ShapeLike
from gpuarr._core import ndarray


def as_shape(shape: Any) -> tuple[int, ...]:
    """An integer or a sequence of them, as a tuple."""
    return tuple(map(operator.index, shape)) if np.iterable(shape) else (operator.index(shape),)


def common_shape(*shapes: Sequence[int]) -> tuple[int, ...]:
    """numpy.broadcast_shapes, for more than the 32 axes that it takes."""
    if all(len(shape) <= 32 for shape in shapes):
        return np.broadcast_shapes(*shapes)
    heads, tails = [shape[:-32] for shape in shapes], [shape[-32:] for shape in shapes]
    return np.broadcast_shapes(*heads) + np.broadcast_shapes(*tails)


def plain_order(order: Order) -> Literal["C", "F"]:
    """Check the order of an array that has no prototype."""
    if order in ("C", "c", None):
        return "C"
    if order in ("F", "f"):
        return "F"
    kind = ValueError if isinstance(order, str) else TypeError
    raise kind(f"only 'C' or 'F' order is permitted, not {order!r}")


def dense_strides(shape: Sequence[int], itemsize: int, order: Order = "C") -> tuple[int, ...]:
    """The strides of a contiguous array."""
    if plain_order(order) == "F":
        return tuple(itemsize * math.prod(shape[:axis]) for axis in range(len(shape)))
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def may_overlap_itself(array: ndarray) -> bool:
    """False only if no two elements share a byte. Writing to such twins would be a race."""
    if array.size == 0:
        return False
    span = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < span:
            return True
        span += stride * (extent - 1)
    return False


def restrided(
    array: ndarray, dtype: DTypeLike, shape: ShapeLike, strides: ShapeLike, shift: int = 0
) -> ndarray:
    """Any view of an array's memory. It is read-only if its elements may overlap."""
    result = array._reinterpret(dtype, shape, strides, shift)
    if may_overlap_itself(result):
        result._writeable = False
    return result
