"""Products of vectors and tensors, as matrix products or as fused multiplies and sums."""

import math
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core, _ufuncs
from gpuarr._axes import axis_index, distinct_axes, moveaxis, with_ndim, with_new_axes
from gpuarr._core import ndarray
from gpuarr._dtypes import accumulator
from gpuarr._operands import as_result, cast, device_of, on_device
from gpuarr._outputs import check_output
from gpuarr._typing import Axes, Casting, Order, ShapeLike


def sum_of_products(left: ndarray, right: ndarray, axis: Axes) -> ndarray:
    """What matmul does for one row and column, along any axes of two broadcasting arrays."""
    dtype = np.promote_types(left.dtype, right.dtype)
    wide = accumulator(dtype)
    return as_result(_ufuncs.multiply(left, right, dtype=wide).sum(axis, wide), dtype)


def folded_product(left: ndarray, right: ndarray, batch: int, summed: int) -> ndarray:
    """The matmul of axes (batch, rows, summed) by (batch, summed, columns), any number of each."""
    stack = left.shape[:batch]
    rows = left.shape[batch : left.ndim - summed]
    columns = right.shape[batch + summed :]
    depth = math.prod(right.shape[batch : batch + summed])
    product = _core.matmul(
        left.reshape((*stack, math.prod(rows), depth)),
        right.reshape((*stack, depth, math.prod(columns))),
    )
    return product.reshape(stack + rows + columns)


def outer(a: ArrayLike, b: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Return the matrix of the products of each element of `a` with each of `b`."""
    column, row = on_device(a, b, out).ravel(), on_device(b, a, out).ravel()
    return _ufuncs.multiply(column[:, None], row, out=out)


def _paired_axes(axes: Any, left: ndarray, right: ndarray) -> tuple[tuple[int, ...], ...]:
    if np.iterable(axes):
        ours, theirs = axes
    else:
        count = operator.index(axes)
        ours, theirs = range(-count, 0), range(count)
    return distinct_axes(ours, left.ndim), distinct_axes(theirs, right.ndim)


def tensordot(a: ArrayLike, b: ArrayLike, axes: SupportsIndex | Sequence[ShapeLike] = 2) -> ndarray:
    """Return the sum of products over pairs of axes. The other axes of `a`, then `b`, remain.

    `axes` lists the axes of `a` and those of `b`. A number pairs the last of `a` with the first
    of `b`.
    """
    left, right = on_device(a, b), on_device(b, a)
    ours, theirs = _paired_axes(axes, left, right)
    if [left.shape[axis] for axis in ours] != [right.shape[axis] for axis in theirs]:
        raise ValueError(
            f"shape-mismatch for sum: axes {ours} of shape {left.shape}"
            f" and axes {theirs} of shape {right.shape}"
        )
    count = len(ours)
    return folded_product(
        moveaxis(left, ours, range(-count, 0)), moveaxis(right, theirs, range(count)), 0, count
    )


def inner(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """Return the sum of products over the last axes, unconjugated. With a scalar it multiplies."""
    left, right = on_device(a, b), on_device(b, a)
    if left.ndim == 0 or right.ndim == 0:
        return left * right
    product = tensordot(left, right, (-1, -1))
    return as_result(product, product.dtype)


def vdot(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """Return the dot product of two flattened arrays, the first conjugated."""
    left, right = on_device(a, b), on_device(b, a)
    if left.size != right.size:
        raise ValueError(f"vdot needs arrays of one size, not {left.size} and {right.size}")
    if left.ndim > 1 and left.shape == right.shape:  # Flattening could force a copy.
        return sum_of_products(left.conj(), right, None)
    return _core.matmul(left.ravel().conj(), right.ravel())


def _vector_axes(axes: Sequence[Any] | None, axis: SupportsIndex | None, keep: bool) -> list[int]:
    """The axis of the vectors in each operand, then the one that `keepdims` leaves."""
    if axes is None:
        return [-1 if axis is None else operator.index(axis)] * 3
    if axis is not None:
        raise TypeError("vecdot cannot take both 'axis' and 'axes'")
    if not isinstance(axes, list):
        raise TypeError(f"axes should be a list, not {type(axes).__name__}")
    entries = [entry if isinstance(entry, tuple) else (entry,) for entry in axes]
    if [len(entry) for entry in entries] not in ([1, 1], [1, 1, int(keep)]):
        raise ValueError(f"axes should name one axis of each operand, not {axes}")
    return [*(operator.index(entry[0]) for entry in entries if entry), -1][:3]


def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: ndarray | None = None,
    *,
    axes: Sequence[ShapeLike] | None = None,
    axis: SupportsIndex | None = None,
    keepdims: bool = False,
    casting: Casting = "same_kind",
    order: Order = "K",
    dtype: DTypeLike | None = None,
) -> ndarray:
    """Return the dot products of vectors along an axis, by default the last, with `x1` conjugated.

    The other axes broadcast.
    """
    left, right = on_device(x1, x2, out), on_device(x2, x1, out)
    if out is not None:
        check_output(out)
        device_of(left, out)
    common = np.vecdot.resolve_dtypes(
        (left.dtype, right.dtype, None if out is None else out.dtype),
        signature=(None, None, None if dtype is None else np.dtype(dtype)),
        casting=casting,
    )[-1]
    if left.ndim == 0 or right.ndim == 0:
        raise ValueError(f"vecdot needs vectors, not shapes {left.shape} and {right.shape}")
    ours, theirs, kept = _vector_axes(axes, axis, keepdims)
    left, right = moveaxis(left, ours, -1), moveaxis(right, theirs, -1)
    if left.shape[-1] != right.shape[-1]:
        raise ValueError(
            f"vecdot needs vectors of one length, not {left.shape[-1]} and {right.shape[-1]}"
        )
    result = sum_of_products(cast(left, common).conj(), cast(right, common), -1)
    if keepdims:
        result = with_new_axes(result, [axis_index(kept, result.ndim + 1)])
    if out is None:
        return _core.asarray(result, order=order) if result.ndim else result
    out[...] = result
    return out


def kron(a: ArrayLike, b: ArrayLike) -> ndarray:
    """Return the Kronecker product: a copy of `b` for each element of `a`, scaled by it."""
    left, right = on_device(a, b), on_device(b, a)
    if left.ndim == 0 or right.ndim == 0:
        return left * right
    ndim = max(left.ndim, right.ndim)
    left, right = with_ndim(left, ndim), with_ndim(right, ndim)
    # Axis 2i of the product counts blocks, and axis 2i + 1 counts within a block.
    scales = with_new_axes(left, range(1, 2 * ndim, 2))
    block = with_new_axes(right, range(0, 2 * ndim, 2))
    return (scales * block).reshape(tuple(map(operator.mul, left.shape, right.shape)))
