"""Square systems: solutions, inverses and determinants."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from gpuarr import _ufuncs
from gpuarr._compose._dtypes import real_dtype
from gpuarr._compose._operands import as_result, cast, device_of, on_device
from gpuarr._core import ndarray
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
