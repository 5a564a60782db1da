"""Stacks of small matrices on a GPU, a matrix to a thread. _lapack.py describes the functions."""

from collections.abc import Sequence

import numpy as np
from numpy.linalg import LinAlgError

from gpuarr import _core
from gpuarr._compose._dtypes import double_dtype, real_dtype
from gpuarr._compose._templates import divided_up, launch, packed
from gpuarr._core import ndarray
from gpuarr.linalg import _cusolver
from gpuarr.linalg._cusolver import eig, eigvals, householder, qr
from gpuarr.linalg._stacks import Stack

__all__ = ["eig", "eigvals", "householder", "qr"]

LARGEST_SIDE = 8

_MOST_THREADS = 128
_STAGED_BYTES = 32 * 1024  # of the matrices of a block

# Outcomes, as in elimination.cuh.
_FAILED = 1
_NOT_FINITE = 2


def _run(
    name: str,
    inputs: Sequence[ndarray],
    outputs: Sequence[ndarray],
    constants: Sequence[int],
    *numbers: int,
) -> None:
    count = Stack(inputs[0]).count
    threads = _MOST_THREADS
    while threads * max(constants) ** 2 * inputs[0].itemsize > _STAGED_BYTES:
        threads //= 2
    grid = divided_up(count, threads), threads
    launch(name, grid, inputs, outputs, constants, (count, *numbers))


def _new_outcome(a: ndarray) -> ndarray:
    return _core.full((1,), 0, np.int32, "C", a.device)


def _solution(a: ndarray, b: ndarray, *, inverts: bool) -> ndarray | None:
    """None if a matrix is not finite, for which _cusolver has the rules."""
    solution, outcome = Stack(b).empty(b.dtype, *b.shape[-2:]), _new_outcome(a)
    _run("elimination::solve", (a, b), (solution, outcome), b.shape[-2:], inverts)
    found = outcome.item()
    if found == _FAILED:
        raise LinAlgError("Singular matrix")
    return None if found == _NOT_FINITE else solution


def solve(a: ndarray, b: ndarray) -> ndarray:
    stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    solution = None
    if 0 not in stack and 0 < b.shape[-1] <= LARGEST_SIDE:
        a, b = (_core.broadcast_to(x, stack + x.shape[-2:]) for x in (a, b))
        solution = _solution(a, b, inverts=False)
    return _cusolver.solve(a, b) if solution is None else solution


def inv(a: ndarray) -> ndarray:
    a = packed(a)
    inverse = _solution(a, a, inverts=True)
    return _cusolver.inv(a) if inverse is None else inverse


def slogdet(a: ndarray) -> tuple[ndarray, ndarray]:
    results = Stack(a).empty(double_dtype(a.dtype)), Stack(a).empty(np.float64)
    _run("elimination::slogdet", [a], results, a.shape[-1:])
    return results


def cholesky(a: ndarray) -> ndarray:
    factor, outcome = Stack(a).empty(a.dtype, *a.shape[-2:]), _new_outcome(a)
    _run("elimination::cholesky", [a], (factor, outcome), a.shape[-1:])
    if outcome.item() == _FAILED:
        raise LinAlgError("Matrix is not positive definite")
    return factor


def _square(a: ndarray, side: int, is_wanted: bool) -> ndarray:
    return Stack(a).empty(a.dtype, side * is_wanted, side)


def _tall_svd(a: ndarray, wants_vectors: bool) -> tuple[ndarray, ndarray, ndarray]:
    """The values, U and V of `a` or its transpose, whichever is taller."""
    tall = a.mT if a.shape[-2] < a.shape[-1] else a
    m, n = tall.shape[-2:]
    values = Stack(a).empty(real_dtype(a.dtype), n)
    results = values, _square(a, m, wants_vectors), _square(a, n, wants_vectors)
    _run("jacobi::svd", [tall], results, (m, n, wants_vectors))
    return results


def svd(a: ndarray, full: bool) -> tuple[ndarray, ndarray, ndarray]:
    values, u, v = _tall_svd(a, wants_vectors=True)
    u, vh = u if full else u[..., : values.shape[-1]], v.conj().mT
    if a.shape[-2] < a.shape[-1]:
        u, vh = vh.mT, u.mT
    return u.copy(), values, vh.copy()


def svdvals(a: ndarray) -> ndarray:
    return _tall_svd(a, wants_vectors=False)[0]


def _diagonalize(a: ndarray, wants_vectors: bool) -> tuple[ndarray, ndarray]:
    side = a.shape[-1]
    results = Stack(a).empty(real_dtype(a.dtype), side), _square(a, side, wants_vectors)
    _run("jacobi::eigh", [a], results, (side, wants_vectors))
    return results


def eigh(a: ndarray) -> tuple[ndarray, ndarray]:
    return _diagonalize(a, wants_vectors=True)


def eigvalsh(a: ndarray) -> ndarray:
    return _diagonalize(a, wants_vectors=False)[0]
