"""LU and Cholesky factors, Hermitian eigenvalues and singular values."""

from typing import Any

import numpy as np
import scipy.linalg

from gpuarr import _core, linalg
from gpuarr._compose._gathering import diagonal_numbers
from gpuarr._compose._operands import cast
from gpuarr._core import ndarray
from gpuarr.linalg import _cusolver
from gpuarr.scipy._serving import require_supported, require_valid, serves
from gpuarr.scipy.linalg._operands import (
    failing_as_scipy,
    hermitian,
    lapack_dtype,
    matrices,
    require_finite,
    square,
)
from gpuarr.scipy.linalg._triangles import Triangle, divide


@serves(scipy.linalg.lu_factor)
def lu_factor(
    a: Any, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[ndarray, ndarray]:
    given = matrices(a)
    require_finite(given, is_checked=check_finite)
    with failing_as_scipy():
        return _cusolver.lu_factor(given)


@serves(scipy.linalg.cholesky)
def cholesky(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> ndarray:
    given = square(a)
    require_valid(lower in (0, 1))
    require_finite(given if check_finite else hermitian(given, lower), is_checked=check_finite)
    with failing_as_scipy():
        return linalg.cholesky(given, upper=not lower)


@serves(scipy.linalg.cho_factor)
def cho_factor(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[ndarray, Any]:
    given = square(a)
    factor = cholesky.on_device(given, lower, check_finite=check_finite)
    offsets = diagonal_numbers(given.shape[-2:], given.device)
    packed = _core.where(offsets <= 0 if lower else offsets >= 0, factor, given)
    return packed, lower if given.ndim == 2 else _core.asarray(np.full(given.shape[:-2], lower))


@serves(scipy.linalg.svd)
def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> ndarray | tuple[ndarray, ...]:
    require_valid(lapack_driver in ("gesdd", "gesvd"))
    given = matrices(a)
    with failing_as_scipy():  # as it does unless all is finite
        return tuple(linalg.svd(given, full_matrices)) if compute_uv else linalg.svdvals(given)


def _eigenpairs(a: ndarray, b: ndarray | None, wants_vectors: bool) -> list[ndarray]:
    """With b = L L', the values are those of inv(L) a inv(L')."""
    if b is None:
        return list(linalg.eigh(a)) if wants_vectors else [linalg.eigvalsh(a)]
    factor = Triangle(linalg.cholesky(b), is_lower=True)
    reduced = divide([factor], divide([factor], a).conj().mT)
    values, *vectors = _eigenpairs(reduced, None, wants_vectors)
    return [values, *(divide([factor.transposed(is_conjugated=True)], x) for x in vectors)]


@serves(scipy.linalg.eigh)
def eigh(
    a: Any,
    b: Any = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: str | None = None,
) -> ndarray | tuple[ndarray, ...]:
    given = [square(a)] if b is None else [square(a), square(b)]
    require_supported(type == 1 and subset_by_value is None and given[-1].shape == given[0].shape)
    drivers = ["evr", "evx", "ev", "evd"] if b is None else ["gvx", "gvx", "gv", "gvd"]
    require_valid(driver is None or driver in drivers[: 4 if subset_by_index is None else 2])
    side = given[0].shape[-1]
    require_valid(subset_by_index is None or isinstance(subset_by_index, list | tuple))
    first, last = (0, side - 1) if subset_by_index is None else map(int, subset_by_index)
    require_valid(0 <= first <= last < side)
    whole = [hermitian(cast(x, lapack_dtype(*given)), lower) for x in given]
    require_finite(*(given if check_finite else whole), is_checked=check_finite)
    with failing_as_scipy():
        results = _eigenpairs(whole[0], None if b is None else whole[1], not eigvals_only)
    if subset_by_index is not None:
        results = [result[..., first : last + 1].copy() for result in results]
    return results[0] if eigvals_only else tuple(results)
