"""Functions that decide on a rank from the singular values.

They work in double precision for every dtype, as NumPy does: their default cut-offs lie below the
rounding errors of single precision.
"""

import enum

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._dtypes import double_dtype, real_dtype
from gpuarr._compose._operands import as_result, cast, device_of, on_device, squared_magnitudes
from gpuarr._core import ndarray
from gpuarr.linalg._factors import svd
from gpuarr.linalg._matrices import as_matrices, common_dtype


class _Default(enum.Enum):
    """Stands for an argument that was left out, where None has a meaning."""

    UNSET = enum.auto()


def _in_double(a: ndarray) -> ndarray:
    return cast(a, double_dtype(common_dtype(a)))


def _rounding_error(a: ndarray) -> float:
    return max(a.shape[-2:]) * float(np.finfo(common_dtype(a)).eps)


def _above(values: ndarray, fraction: ArrayLike) -> ndarray:
    """Which singular values exceed a fraction, one for each matrix, of the largest."""
    return values > on_device(fraction, values)[..., None] * values.max(
        -1, keepdims=True, initial=0
    )


def matrix_rank(
    A: ArrayLike,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> ndarray:
    """Return how many singular values exceed `tol`, or `rtol` times the largest.

    The default `rtol` is the longer side times the dtype's epsilon.
    """
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    array = on_device(A, tol, rtol)
    if array.ndim < 2:
        return as_result(array.any(), np.dtype(np.intp))
    values = svd(_in_double(array), compute_uv=False, hermitian=hermitian)
    if tol is not None:
        return (values > on_device(tol, array)[..., None]).sum(-1)
    return _above(values, _rounding_error(array) if rtol is None else rtol).sum(-1)


def pinv(
    a: ArrayLike,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | _Default | None = _Default.UNSET,
) -> ndarray:
    """Return the Moore-Penrose pseudo-inverse of each matrix.

    Singular values up to `rcond`, by default 1e-15, times the largest count as zero. `rtol` is
    another name for it, and ``rtol=None`` means the longer side times the dtype's epsilon.
    """
    matrices = as_matrices(a, rcond, rtol)
    if isinstance(rtol, _Default):
        fraction = 1e-15 if rcond is None else rcond
    elif rcond is None:
        fraction = _rounding_error(matrices) if rtol is None else rtol
    else:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    u, values, vh = svd(_in_double(matrices), full_matrices=False, hermitian=hermitian)
    reciprocals = _core.where(_above(values, fraction), 1 / values, 0)
    inverse = vh.mT.conj() @ (reciprocals[..., None] * u.mT.conj())
    return cast(inverse, common_dtype(matrices))


def _check_problem(matrix: ndarray, sides: ndarray) -> None:
    for array in matrix, sides:
        if array.ndim != 2:
            raise LinAlgError(
                f"{array.ndim}-dimensional array given. Array must be two-dimensional"
            )
    if matrix.shape[0] != sides.shape[0]:
        raise LinAlgError(
            f"Incompatible dimensions: a has {matrix.shape[0]} rows and b has {sides.shape[0]}"
        )


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """Return the shortest x that minimises ``|b - a @ x|``, residuals, rank and singular values.

    The residuals are sums of squares, and empty unless `a` is tall and of full rank. Singular
    values up to `rcond` times the largest count as zero; the default is the longer side times
    float64's epsilon.
    """
    device_of(a, b)
    matrix, given = on_device(a, b), on_device(b, a)
    sides = given[:, None] if given.ndim == 1 else given
    _check_problem(matrix, sides)
    dtype = common_dtype(matrix, sides)
    matrix, sides = _in_double(matrix), _in_double(sides)
    fraction = _rounding_error(matrix) if rcond is None else float(rcond)
    if not 0 < fraction < 1:
        fraction = float(np.finfo(np.float64).epsneg)  # LAPACK's rule, and so NumPy's

    u, values, vh = svd(matrix, full_matrices=False)
    is_kept = _above(values, fraction)[:, None]
    solution = vh.T.conj() @ _core.where(is_kept, u.T.conj() @ sides / values[:, None], 0)
    rank = is_kept.sum()
    m, n = matrix.shape
    if m > n and int(rank) == n:
        residuals = squared_magnitudes(sides - matrix @ solution).sum(0)
    else:
        residuals = _core.empty(0, np.float64, "C", matrix.device)
    return (
        cast(solution[:, 0] if given.ndim == 1 else solution, dtype),
        cast(residuals, real_dtype(dtype)),
        as_result(rank, np.dtype(np.int32)),
        cast(values, real_dtype(dtype)),
    )
