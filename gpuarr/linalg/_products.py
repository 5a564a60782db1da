"""Powers and cross products, and the array API's forms of functions in the main namespace."""

import operator
from collections.abc import Sequence
from typing import SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._compose._operands import on_device
from gpuarr._core import ndarray
from gpuarr._products import _contractions, _vectors
from gpuarr._views import _diagonals
from gpuarr.linalg._matrices import as_square, identities
from gpuarr.linalg._systems import inv


def matrix_power(a: ArrayLike, n: SupportsIndex) -> ndarray:
    """Return each square matrix to an integer power. A negative one raises the inverse."""
    base = as_square(a)
    try:
        exponent = operator.index(n)
    except TypeError as error:
        raise TypeError(f"exponent must be an integer, not {type(n).__name__}") from error
    if exponent == 0:
        return identities(base).copy()
    if exponent < 0:
        base = inv(base)
    power = base
    for bit in f"{abs(exponent):b}"[1:]:
        power = power @ power
        if bit == "1":
            power = power @ base
    return power


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """Return the cross products of vectors of three elements. The other axes broadcast."""
    return _vectors.cross(x1, x2, axis=axis)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> ndarray:
    """Return a read-only view of each matrix's diagonal, `offset` places above the main one."""
    return _diagonals.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> ndarray:
    """Return the sum of each matrix's diagonal, `offset` places above the main one."""
    return diagonal(x, offset=offset).sum(-1, dtype)


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """Return ``x1 @ x2``."""
    return _core.matmul(x1, x2)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """Return the matrix of all products of the elements of two vectors."""
    left, right = on_device(x1, x2), on_device(x2, x1)
    if left.ndim != 1 or right.ndim != 1:
        raise ValueError(
            f"Input arrays must be one-dimensional, but have shapes {left.shape} and {right.shape}"
        )
    return _contractions.outer(left, right)


def tensordot(
    x1: ArrayLike, x2: ArrayLike, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> ndarray:
    """Return the sums of products over the last and first `axes` axes, or two lists of them."""
    return _contractions.tensordot(x1, x2, axes)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """Return the dot products of vectors along an axis, with `x1` conjugated."""
    return _vectors.vecdot(x1, x2, axis=axis)
