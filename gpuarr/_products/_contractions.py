"""Products of whole arrays, as matrix products or as fused multiplies and sums."""

import math
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._axes import distinct_axes, interleaved, with_ndim
from gpuarr._compose._dtypes import accumulator
from gpuarr._compose._operands import as_result, on_device
from gpuarr._compose._outputs import check_output
from gpuarr._compose._typing import Axes, ShapeLike
from gpuarr._core import ndarray
from gpuarr._runtime._shortcuts import with_shortcut
from gpuarr._views._transposing import moveaxis

_MOST_AXES = 64
_SHORT_SIDE = 8  # as in src/core/matmul.c


def sum_of_products(left: ndarray, right: ndarray, axis: Axes) -> ndarray:
    """What matmul does for one row and column, along any axes of two broadcasting arrays."""
    dtype = np.promote_types(left.dtype, right.dtype)
    wide = accumulator(dtype)
    return as_result(_ufuncs.multiply(left, right, dtype=wide).sum(axis, wide), dtype)


def _is_thin(left: ndarray, right: ndarray, depth: int, side: int) -> bool:
    """Whether the product is short, on a GPU, and folding an operand's axes might copy it."""
    is_scattered = any(x.ndim > 2 and not x._c_contiguous for x in (left, right))
    fits = left.ndim + right.ndim <= _MOST_AXES
    return left.device.kind == "cuda" and max(depth, side) <= _SHORT_SIDE and is_scattered and fits


def _thin_product(left: ndarray, right: ndarray, batch: int, summed: int) -> ndarray:
    """`folded_product`, with the axes as they lie."""
    first_summed = left.ndim - summed
    rows = (slice(None),) * batch + (None,) * (first_summed - batch)
    columns = (None,) * (right.ndim - batch - summed)
    axes = tuple(range(first_summed, left.ndim))
    product = sum_of_products(left[(..., *columns)], right[rows], axes)
    return _core.asarray(product, order="C")


def folded_product(left: ndarray, right: ndarray, batch: int, summed: int) -> ndarray:
    """The matmul of axes (batch, rows, summed) by (batch, summed, columns), any number of each."""
    stack = left.shape[:batch]
    rows = left.shape[batch : left.ndim - summed]
    columns = right.shape[batch + summed :]
    depth = math.prod(right.shape[batch : batch + summed])
    if _is_thin(left, right, depth, min(math.prod(rows), math.prod(columns))):
        return _thin_product(left, right, batch, summed)
    product = _core.matmul(
        left.reshape((*stack, math.prod(rows), depth)),
        right.reshape((*stack, depth, math.prod(columns))),
    )
    return product.reshape(stack + rows + columns)


def _dot(left: ndarray, right: ndarray) -> ndarray:
    if left.ndim == 0 or right.ndim == 0:
        return left * right
    axis = max(right.ndim - 2, 0)
    depth = left.shape[-1]
    if depth != right.shape[axis]:
        raise ValueError(
            f"shapes {left.shape} and {right.shape} not aligned:"
            f" {depth} (dim {left.ndim - 1}) != {right.shape[axis]} (dim {axis})"
        )
    if left.ndim <= 2 and right.ndim <= 2:
        return _core.matmul(left, right)
    # Every row meets every column, so the other axes fold into one matrix on each side.
    right = right.transpose((axis, *range(axis), *range(axis + 1, right.ndim)))
    return folded_product(left, right, 0, 1)


def dot(a: ArrayLike, b: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Return the sum of products over the last axis of `a` and the second last, or only, of `b`.

    With a scalar it multiplies. `out` must have exactly the result's shape and dtype, in C order.
    """
    result = _dot(on_device(a, b, out), on_device(b, a, out))
    if out is None:
        return result
    check_output(out)
    if out.shape != result.shape or out.dtype != result.dtype or not out._c_contiguous:
        raise ValueError(
            f"output array is not acceptable: dot needs a C-contiguous {result.dtype} array of"
            f" shape {result.shape}, not {out.dtype} of shape {out.shape}"
            f" with strides {out.strides}"
        )
    out[...] = result
    return out if out.ndim else result  # NumPy's is a scalar even then


# As a decorator, it would hide the type from mypy in the stub of ndarray.
with_shortcut("dot")(dot)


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


def kron(a: ArrayLike, b: ArrayLike) -> ndarray:
    """Return the Kronecker product: a copy of `b` for each element of `a`, scaled by it."""
    left, right = on_device(a, b), on_device(b, a)
    if left.ndim == 0 or right.ndim == 0:
        return left * right
    ndim = max(left.ndim, right.ndim)
    left, right = with_ndim(left, ndim), with_ndim(right, ndim)
    blocks, within = interleaved(left.shape, right.shape)
    product = left.reshape(blocks) * right.reshape(within)
    return product.reshape(tuple(map(operator.mul, left.shape, right.shape)))
