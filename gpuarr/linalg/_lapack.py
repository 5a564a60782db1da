"""The factorisations on the CPU device, from NumPy, and those of empty arrays on any device.

_cusolver.py has the same functions. Both take stacks in one of the four inexact dtypes, with shapes
that have been checked, and return new arrays. Input to the iterative routines is finite.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._dtypes import complex_dtype, double_dtype
from gpuarr._core import ndarray

# gpuarr gives no floating-point warnings. NumPy still raises LinAlgError.
_quietly = np.errstate(all="ignore")


def _beside(a: ndarray, result: NDArray[Any]) -> ndarray:
    return _core.asarray(result, device=a.device)


@_quietly
def solve(a: ndarray, b: ndarray) -> ndarray:
    """x with a @ x = b. b holds matrices, and the stacks broadcast."""
    return _beside(a, np.linalg.solve(a.get(), b.get()))


@_quietly
def inv(a: ndarray) -> ndarray:
    """The inverses."""
    return _beside(a, np.linalg.inv(a.get()))


@_quietly
def slogdet(a: ndarray) -> tuple[ndarray, ndarray]:
    """The determinants' signs and logarithms, in double precision."""
    sign, logarithm = np.linalg.slogdet(a.get().astype(double_dtype(a.dtype), copy=False))
    return _beside(a, sign), _beside(a, logarithm)


@_quietly
def cholesky(a: ndarray) -> ndarray:
    """The lower factors of Hermitian matrices, of which only the lower triangles count."""
    return _beside(a, np.linalg.cholesky(a.get()))


@_quietly
def householder(a: ndarray) -> tuple[ndarray, ndarray]:
    """The result of qr's mode "raw"."""
    packed, tau = np.linalg.qr(a.get(), "raw")
    return _beside(a, packed), _beside(a, tau)


@_quietly
def qr(a: ndarray, complete: bool) -> tuple[ndarray, ndarray]:
    """Q and R."""
    q, r = np.linalg.qr(a.get(), "complete" if complete else "reduced")
    return _beside(a, q), _beside(a, r)


@_quietly
def svd(a: ndarray, full: bool) -> tuple[ndarray, ndarray, ndarray]:
    """U, the singular values, and Vh."""
    u, values, vh = np.linalg.svd(a.get(), full)
    return _beside(a, u), _beside(a, values), _beside(a, vh)


@_quietly
def svdvals(a: ndarray) -> ndarray:
    """The singular values, in descending order."""
    return _beside(a, np.linalg.svdvals(a.get()))


@_quietly
def eigh(a: ndarray) -> tuple[ndarray, ndarray]:
    """The eigenvalues and eigenvectors of Hermitian matrices."""
    values, vectors = np.linalg.eigh(a.get())
    return _beside(a, values), _beside(a, vectors)


@_quietly
def eigvalsh(a: ndarray) -> ndarray:
    """The eigenvalues of Hermitian matrices, in ascending order."""
    return _beside(a, np.linalg.eigvalsh(a.get()))


@_quietly
def eig(a: ndarray) -> tuple[ndarray, ndarray]:
    """The eigenvalues and right eigenvectors. They are complex, as they are from NumPy 2.5 on."""
    values, vectors = (part.astype(complex_dtype(a.dtype)) for part in np.linalg.eig(a.get()))
    return _beside(a, values), _beside(a, vectors)


@_quietly
def eigvals(a: ndarray) -> ndarray:
    """The eigenvalues, which are complex."""
    return _beside(a, np.linalg.eigvals(a.get()).astype(complex_dtype(a.dtype)))
