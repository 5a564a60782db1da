"""Square systems and inverses. `overwrite_a` and `overwrite_b` permit what we have no use for."""

from typing import Any

import numpy as np
import scipy.linalg

from gpuarr import _core, _ufuncs, linalg
from gpuarr._compose._gathering import diagonal_numbers
from gpuarr._compose._operands import cast, on_host
from gpuarr._core import ndarray
from gpuarr._creation._matrices import tril, triu
from gpuarr._runtime._warnings import warn
from gpuarr._views._diagonals import diagonal
from gpuarr.linalg import _cusolver
from gpuarr.linalg._matrices import identities
from gpuarr.scipy._serving import require_supported, require_valid, serves
from gpuarr.scipy.linalg import _triangles
from gpuarr.scipy.linalg._operands import (
    failing_as_scipy,
    hermitian,
    lapack_dtype,
    numbers,
    one_norm,
    require_finite,
    square,
)
from gpuarr.scipy.linalg._triangles import Triangle

_STRUCTURES = (None, "general", "gen", "upper triangular", "lower triangular", "pos", "sym", "her")
_LONG_NAMES = {"positive definite": "pos", "symmetric": "sym", "hermitian": "her"}


def _system(a: Any, b: Any) -> tuple[ndarray, ndarray, bool]:
    """Both as matrices of one dtype, and whether `b` was a vector."""
    matrices, given = square(a), numbers(b)
    sides = given[:, None] if given.ndim == 1 else given
    require_valid(sides.ndim >= 2 and sides.shape[-2] == matrices.shape[-1])
    stacks = zip(matrices.shape[-3::-1], sides.shape[-3::-1], strict=False)
    require_valid(all(one == other or 1 in (one, other) for one, other in stacks))
    dtype = lapack_dtype(matrices, sides)
    return cast(matrices, dtype), cast(sides, dtype), given.ndim == 1


def _require_regular(a: ndarray) -> None:
    require_valid(diagonal(a, 0, -2, -1).all())


@serves(scipy.linalg.solve_triangular)
def solve_triangular(
    a: Any,
    b: Any,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> ndarray:
    require_valid(trans in (0, 1, 2, "N", "T", "C") and lower in (0, 1) and unit_diagonal in (0, 1))
    matrices, sides, is_vector = _system(a, b)
    if check_finite:
        require_finite(matrices, sides)
    if not unit_diagonal:
        _require_regular(matrices)
    triangle = Triangle(matrices, bool(lower), bool(unit_diagonal))
    if trans not in (0, "N"):
        triangle = triangle.transposed(is_conjugated=trans in (2, "C"))
    solution = _triangles.divide([triangle], sides)
    return solution[..., 0] if is_vector else solution


@serves(scipy.linalg.lu_solve)
def lu_solve(
    lu_and_piv: Any, b: Any, trans: int = 0, overwrite_b: bool = False, check_finite: bool = True
) -> ndarray:
    lu, piv = lu_and_piv
    factors, sides, is_vector = _system(lu, b)
    pivots = np.asarray(on_host(piv))
    require_valid(trans in (0, 1, 2) and pivots.shape[-1:] == factors.shape[-1:])
    require_supported(pivots.dtype.kind in "iu" and pivots.shape == factors.shape[:-1])
    if pivots.min() < 0 or pivots.max() >= pivots.shape[-1]:  # LAPACK would leave its arrays
        raise ValueError(f"pivots must be row numbers, from 0 to {pivots.shape[-1] - 1}")
    if check_finite:
        require_finite(sides)
    product, order = _triangles.of_lu(factors), _cusolver.row_order(pivots)
    if trans == 0:
        solution = _triangles.divide(product, _triangles.reordered(sides, order))
    else:
        shuffled = _triangles.divide(_triangles.transposed(product, trans == 2), sides)
        solution = _triangles.reordered(shuffled, order.argsort(-1))
    return solution[..., 0] if is_vector else solution


@serves(scipy.linalg.cho_solve)
def cho_solve(
    c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True
) -> ndarray:
    c, lower = c_and_lower
    factor, sides, is_vector = _system(c, b)
    flags = np.unique(on_host(lower)).tolist()  # cho_factor gives one for each matrix
    require_supported(flags in ([False], [True]))
    if check_finite:
        require_finite(factor, sides)
    solution = _triangles.divide(_triangles.of_cholesky(factor, bool(flags[0])), sides)
    return solution[..., 0] if is_vector else solution


def _assumed(a: ndarray, structure: str | None, is_lower: bool) -> ndarray:
    """The matrices that `assume_a` makes of these."""
    if structure in ("pos", "her"):
        return hermitian(a, is_lower)
    if structure == "sym":
        offsets = diagonal_numbers(a.shape[-2:], a.device)
        return _core.where(offsets <= 0 if is_lower else offsets >= 0, a, a.mT)
    if structure == "upper triangular":
        return triu(a)
    return tril(a) if structure == "lower triangular" else a


def _divided(a: ndarray, b: ndarray, structure: str | None) -> tuple[ndarray, list[Triangle]]:
    """The solution, and the factors of `a`."""
    if structure == "pos":
        product = _triangles.of_cholesky(linalg.cholesky(a), is_lower=True)
    elif structure in ("upper triangular", "lower triangular"):
        _require_regular(a)
        product = [Triangle(a, structure == "lower triangular")]
    else:
        factors, pivots = _cusolver.lu_factor(a)
        product = _triangles.of_lu(factors)
        b = _triangles.reordered(b, _cusolver.row_order(pivots.get()))
    return _triangles.divide(product, b), product


def _check_condition(a: ndarray, inverse_norm: ndarray) -> None:
    reciprocal = float((1 / _ufuncs.multiply(one_norm(a), inverse_norm, dtype=np.float64)).min())
    if not reciprocal >= np.finfo(a.dtype).eps:
        message = f"An ill-conditioned matrix: rcond = {reciprocal:.6g}, so the result may be wrong"
        warn(scipy.linalg.LinAlgWarning(message))


@serves(scipy.linalg.solve)
def solve(
    a: Any,
    b: Any,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> ndarray:
    structure = _LONG_NAMES.get(assume_a or "", assume_a)
    require_supported(structure in _STRUCTURES)
    a, b = numbers(a), numbers(b)
    common = np.result_type(a.dtype, b.dtype)
    dtype = common if common.kind in "fc" else np.dtype(np.float64)
    matrices, sides, is_vector = _system(cast(a, dtype), cast(b, dtype))
    require_valid(not transposed or dtype.kind == "f")
    require_supported(not transposed or structure in (None, "general", "gen"))
    if check_finite:
        require_finite(matrices, sides)
    matrices = _assumed(matrices.mT if transposed else matrices, structure, lower)
    if not check_finite:
        require_finite(matrices, is_checked=False)
    with failing_as_scipy():
        solution, product = _divided(matrices, sides, structure)
    _check_condition(matrices, _triangles.inverse_norm(product))
    return (solution[..., 0] if is_vector else solution).copy()


@serves(scipy.linalg.inv)
def inv(
    a: Any,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    assume_a: str | None = None,
    lower: bool = False,
) -> ndarray:
    require_supported(assume_a in _STRUCTURES)
    given = square(a)
    matrices = _assumed(given, assume_a, lower)
    require_finite(given if check_finite else matrices, is_checked=check_finite)
    with failing_as_scipy():
        if assume_a in ("pos", "upper triangular", "lower triangular"):
            inverse = _divided(matrices, identities(matrices), assume_a)[0]
        else:
            inverse = linalg.inv(matrices)
    _check_condition(matrices, one_norm(inverse))
    return inverse if assume_a in (None, "general", "gen") else _assumed(inverse, assume_a, lower)
