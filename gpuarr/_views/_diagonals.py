"""The diagonals of matrices, and their sums."""

import operator
from typing import SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._compose._axes import axis_index
from gpuarr._compose._operands import on_device
from gpuarr._core import ndarray
from gpuarr._views._transposing import moveaxis


def diagonal(
    a: ArrayLike, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1
) -> ndarray:
    """Return a read-only view of the diagonal `offset` places above the main one.

    The matrices lie along `axis1` and `axis2`. Their diagonals become the last axis.
    """
    array = on_device(a)
    above = operator.index(offset)
    if array.ndim < 2:
        raise ValueError(f"a diagonal requires at least two dimensions, not shape {array.shape}")
    rows = axis_index(axis1, array.ndim, "axis1")
    columns = axis_index(axis2, array.ndim, "axis2")
    if rows == columns:
        raise ValueError(f"axis1 and axis2 cannot be the same: both are {rows}")
    corner = moveaxis(array, (rows, columns), (-2, -1))[..., max(-above, 0) :, max(above, 0) :]
    shape = (*corner.shape[:-2], min(corner.shape[-2:]))
    strides = (*corner.strides[:-2], sum(corner.strides[-2:]))
    return _core.strided(corner, shape, strides, False)


def trace(
    a: ArrayLike,
    offset: SupportsIndex = 0,
    axis1: SupportsIndex = 0,
    axis2: SupportsIndex = 1,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the sum along a diagonal, which is chosen as for `diagonal`."""
    return diagonal(on_device(a, out), offset, axis1, axis2).sum(-1, dtype, out)
