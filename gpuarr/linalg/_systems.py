"""Square systems, also of tensors: solutions, inverses and determinants."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from gpuarr import _ufuncs
from gpuarr._compose._dtypes import real_dtype
from gpuarr._compose._operands import all_on_device, as_result, cast, device_of, on_device
from gpuarr._core import ndarray
from gpuarr._views._transposing import moveaxis
from gpuarr.linalg._backends import backend
from gpuarr.linalg._matrices import as_square, common_dtype, inexact


class SlogdetResult(NamedTuple):
    """What `slogdet` returns."""

    sign: ndarray
    logabsdet: ndarray


def solve(a: ArrayLike, b: ArrayLike) -> ndarray:
    """Return x such that ``a @ x == b``, or raise LinAlgError if a matrix is singular.

    `b` is one vector if it has one axis. Otherwise it holds matrices, and the stacks broadcast.
    """
    device_of(a, b)
    matrices = as_square(a, b)
    given = on_device(b, matrices)
    dtype = common_dtype(matrices, given)
    sides = given[:, None] if given.ndim == 1 else given
    if sides.ndim == 0 or sides.shape[-2] != matrices.shape[-1]:
        raise ValueError(
            f"solve: a has shape {matrices.shape}, so b must have {matrices.shape[-1]} rows,"
            f" but its shape is {given.shape}"
        )
    solution = backend(matrices).solve(cast(matrices, dtype), cast(sides, dtype))
    return solution[..., 0] if given.ndim == 1 else solution


def inv(a: ArrayLike) -> ndarray:
    """Return the inverse of each matrix, or raise LinAlgError if one is singular."""
    matrices = inexact(as_square(a))
    return backend(matrices).inv(matrices)


def slogdet(a: ArrayLike) -> SlogdetResult:
    """Return each determinant's sign, or its phase if complex, and the logarithm of its size.

    A singular matrix gives 0 and -inf.
    """
    matrices = inexact(as_square(a))
    sign, logarithm = backend(matrices).slogdet(matrices)
    dtype = matrices.dtype
    return SlogdetResult(as_result(sign, dtype), as_result(logarithm, real_dtype(dtype)))


def det(a: ArrayLike) -> ndarray:
    """Return the determinant of each matrix. Where that would overflow, use `slogdet`."""
    matrices = inexact(as_square(a))
    sign, logarithm = backend(matrices).slogdet(matrices)
    return as_result(sign * _ufuncs.exp(logarithm), matrices.dtype)


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> ndarray:
    """Return x such that ``tensordot(a, x, x.ndim) == b``, after `axes` of `a` are moved last."""
    tensor, sides = all_on_device(a, b)
    if axes is not None:
        tensor = moveaxis(tensor, axes, range(-len(axes), 0))
    unknowns = tensor.shape[sides.ndim - tensor.ndim :]
    side = math.prod(unknowns)
    if tensor.size != side * side:
        raise LinAlgError(
            f"a of shape {tensor.shape} and b of shape {sides.shape} do not make as many equations"
            " as unknowns"
        )
    return solve(tensor.reshape(side, side), sides.ravel()).reshape(unknowns)


def tensorinv(a: ArrayLike, ind: int = 2) -> ndarray:
    """Return the inverse of a tensor whose first `ind` axes are its rows, and the rest columns."""
    if ind <= 0:
        raise ValueError(f"ind must be positive, not {ind}")
    tensor = on_device(a)
    rows, columns = tensor.shape[:ind], tensor.shape[ind:]
    return inv(tensor.reshape(math.prod(columns), -1)).reshape(columns + rows)
