"""Factorisations: Cholesky, QR, singular values and eigenvalues."""

from typing import Literal, NamedTuple, overload

from numpy.typing import ArrayLike

from gpuarr._core import HostOnlyError, ndarray
from gpuarr._creation._matrices import triu
from gpuarr.linalg._backends import backend
from gpuarr.linalg._matrices import (
    as_matrices,
    as_square,
    from_lower_triangle,
    inexact,
    require_finite,
)


class QRResult(NamedTuple):
    """What `qr` returns."""

    Q: ndarray
    R: ndarray


class SVDResult(NamedTuple):
    """What `svd` returns."""

    U: ndarray
    S: ndarray
    Vh: ndarray


class EighResult(NamedTuple):
    """What `eigh` returns."""

    eigenvalues: ndarray
    eigenvectors: ndarray


class EigResult(NamedTuple):
    """What `eig` returns."""

    eigenvalues: ndarray
    eigenvectors: ndarray


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> ndarray:
    """Return the lower triangular L with ``L @ L.conj().mT == a``, or with `upper` its adjoint.

    Only that triangle of `a` is read. Raises LinAlgError unless `a` is positive definite.
    """
    matrices = inexact(as_square(a))
    lower = matrices.mT if upper else matrices
    # No back end reads the other triangle, but a complex diagonal must be made real.
    factor = backend(lower).cholesky(
        from_lower_triangle(lower) if lower.dtype.kind == "c" else lower
    )
    return factor.mT.copy() if upper else factor


@overload
def qr(a: ArrayLike, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(a: ArrayLike, mode: Literal["r"]) -> ndarray: ...
@overload
def qr(a: ArrayLike, mode: Literal["raw"]) -> tuple[ndarray, ndarray]: ...
def qr(a: ArrayLike, mode: str = "reduced") -> ndarray | tuple[ndarray, ndarray]:
    """Return Q, with orthonormal columns, and the upper triangular R with ``Q @ R == a``.

    Of an m by n matrix, Q has min(m, n) columns, or m in mode "complete". Mode "r" gives R alone,
    and "raw" the transposed Householder reflectors and their factors, as LAPACK packs them.
    """
    if mode in ("economic", "e", "full", "f"):
        raise HostOnlyError(f"only NumPy has the deprecated mode {mode!r}")
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"Unrecognized mode {mode!r}: use 'reduced', 'complete', 'r' or 'raw'")
    matrices = inexact(as_matrices(a))
    if mode in ("reduced", "complete"):
        return QRResult(*backend(matrices).qr(matrices, mode == "complete"))
    packed, tau = backend(matrices).householder(matrices)
    return (packed, tau) if mode == "raw" else triu(packed.mT[..., : tau.shape[-1], :]).copy()


@overload
def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    hermitian: bool = False,
) -> SVDResult: ...
@overload
def svd(
    a: ArrayLike, full_matrices: bool = True, *, compute_uv: Literal[False], hermitian: bool = False
) -> ndarray: ...
@overload
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | ndarray: ...
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | ndarray:
    """Return U, the descending singular values S, and Vh, or S alone without `compute_uv`.

    U and Vh are square with `full_matrices`; otherwise ``U * S[..., None, :] @ Vh == a``. With
    `hermitian`, only the lower triangle is read.
    """
    matrices = from_lower_triangle(inexact(as_square(a))) if hermitian else inexact(as_matrices(a))
    require_finite(matrices, "SVD did not converge: the array contains infs or NaNs")
    if compute_uv:
        return SVDResult(*backend(matrices).svd(matrices, bool(full_matrices)))
    return backend(matrices).svdvals(matrices)


def svdvals(x: ArrayLike, /) -> ndarray:
    """Return the singular values of each matrix, in descending order."""
    return svd(x, compute_uv=False)


def _hermitian(a: ArrayLike, triangle: str) -> ndarray:
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"UPLO argument must be 'L' or 'U', not {triangle!r}")
    given = inexact(as_square(a))
    matrices = from_lower_triangle(given) if triangle in "Ll" else from_lower_triangle(given.mT).mT
    require_finite(matrices, "Eigenvalues did not converge: the array contains infs or NaNs")
    return matrices


def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult:
    """Return the ascending eigenvalues of Hermitian matrices, and orthonormal eigenvectors.

    The vectors are columns. Only the lower triangle is read, or with ``UPLO="U"`` the upper one.
    """
    matrices = _hermitian(a, UPLO)
    return EighResult(*backend(matrices).eigh(matrices))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> ndarray:
    """Return the eigenvalues that `eigh` would, without the vectors."""
    matrices = _hermitian(a, UPLO)
    return backend(matrices).eigvalsh(matrices)


def _general(a: ArrayLike) -> ndarray:
    matrices = inexact(as_square(a))
    require_finite(matrices, "Array must not contain infs or NaNs")
    return matrices


def eig(a: ArrayLike) -> EigResult:
    """Return the eigenvalues, in no set order, and right eigenvectors as columns of length 1.

    Both are always complex. A GPU needs the cuSOLVER of CUDA 12.6.2 or later.
    """
    matrices = _general(a)
    return EigResult(*backend(matrices).eig(matrices))


def eigvals(a: ArrayLike) -> ndarray:
    """Return the eigenvalues that `eig` would, without the vectors."""
    matrices = _general(a)
    return backend(matrices).eigvals(matrices)
