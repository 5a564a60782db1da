"""A few eigenvalues of a Hermitian operator: Lanczos's method with Wu and Simon's thick restarts.

The basis stays orthogonal, on the device. The small projected matrix is the host's.
"""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
import scipy.sparse.linalg
from numpy.typing import NDArray

from gpuarr._compose._dtypes import real_dtype
from gpuarr._compose._operands import on_device
from gpuarr._core import ndarray
from gpuarr.scipy._serving import require_supported, require_valid
from gpuarr.scipy.sparse.linalg._arnoldi import Basis
from gpuarr.scipy.sparse.linalg._calls import serves_operators
from gpuarr.scipy.sparse.linalg._iterating import (
    Product,
    as_operator,
    iteration_limit,
    product_in,
    stride_for,
)
from gpuarr.scipy.sparse.linalg._operators import LinearOperator

_SMALLEST_BASIS = 20
_NOISE = 4  # in eps: a smaller share of a product is no new direction


def _by_preference(ascending: NDArray[Any], which: str) -> NDArray[np.intp]:
    """The positions of eigenvalues, the most wanted first."""
    places = np.arange(len(ascending))
    from_ends = np.minimum(2 * places + 1, 2 * places[::-1])
    ranks = {"LM": -abs(ascending), "SM": abs(ascending), "LA": -places, "SA": places}
    return np.argsort(ranks.get(which, from_ends), kind="stable")


class _Lanczos:
    """`matrix` is the operator within the basis, and its extra column the next vector's share."""

    def __init__(self, basis: Basis, stride: int, generator: np.random.Generator) -> None:
        self.basis, self.stride, self.generator = basis, stride, generator
        self.matrix = np.zeros((basis.size, basis.size + 1))
        self.eps = float(np.finfo(basis.vectors.dtype).eps)
        self.filled = 0

    def draw(self, row: int) -> None:
        vectors = self.basis.vectors
        drawn = self.generator.uniform(-1, 1, vectors.shape[1]).astype(vectors.dtype)
        self.basis.place(row, on_device(drawn, vectors))

    def fill(self) -> None:
        """Where the space is exhausted, it goes on in a random direction."""
        while self.filled < self.basis.size:
            for components in self.basis.grow(self.filled, self.stride):
                require_valid(np.isfinite(components).all())
                row, self.filled = self.filled, self.filled + 1
                self.matrix[row, row : row + 2] = components[-2:].real
                if abs(components[-1]) <= _NOISE * self.eps * abs(components).sum():
                    self.matrix[row, row + 1], self.stride = 0, 1
                    self.draw(row + 1)
                    break

    def ritz_pairs(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Ascending values, their vectors' weights as rows, and their residuals' signed norms."""
        # From this triangle LAPACK leaves the last row in place, and so finds even tiny residuals.
        values, columns = np.linalg.eigh(self.matrix[:, :-1], "U")
        return values, columns.T, self.matrix[-1, -1] * columns[-1]

    def restart(self, values: NDArray[Any], weights: NDArray[Any], residuals: NDArray[Any]) -> None:
        kept = self.filled = len(values)
        self.basis.vectors[:kept] = self.basis.combined(weights)
        self.basis.vectors[kept] = self.basis.vectors[-1]
        self.matrix[...] = 0
        self.matrix[:kept, : kept + 1] = np.column_stack([np.diag(values), residuals])


def _search(
    lanczos: _Lanczos, k: int, which: str, limit: int, tolerance: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The values that have converged, the most wanted first, and their vectors' weights."""
    size = lanczos.basis.size
    for restarts in range(limit + 1):
        lanczos.fill()
        values, weights, residuals = lanczos.ritz_pairs()
        order = _by_preference(values, which)
        is_close = abs(residuals) <= tolerance * np.maximum(abs(values), lanczos.eps ** (2 / 3))
        found = order[:k][is_close[order[:k]]]
        if len(found) == k or restarts == limit:
            break
        kept = order[: k + max((size - k) // 3, min(len(found), (size - k) // 2))]
        lanczos.restart(values[kept], weights[kept], residuals[kept])
    return values[found], weights[found]


def _product_for_rows(operator: LinearOperator, dtype: np.dtype[Any]) -> Product:
    """A user's function may work in place, as ARPACK allows, so it gets a copy of the row."""
    multiply = product_in(dtype, operator)
    return multiply if operator._cost() < np.inf else lambda row: multiply(row.copy())


@serves_operators(scipy.sparse.linalg.eigsh)
def eigsh(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: Any = None,
    which: str = "LM",
    v0: Any = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    rng: Any = None,
) -> ndarray | tuple[ndarray, ndarray]:
    require_supported(all(x is None for x in (M, sigma, Minv, OPinv)) and mode == "normal")
    operator = as_operator(A)
    side, dtype = operator.shape[0], np.dtype(operator.dtype)
    dtype = dtype if dtype.char in "fdFD" else np.dtype(np.float64)
    is_complex = dtype.kind == "c"
    require_valid(which in ("LM", "SM", "LA", "SA") or (which == "BE" and not is_complex))
    require_valid(isinstance(k, numbers.Integral) and operator.shape[1] == side)
    size = min(iteration_limit(ncv, max(2 * k + 1, _SMALLEST_BASIS)), side)
    require_valid(0 < k < size - is_complex)
    limit = iteration_limit(maxiter, 10 * side)
    start = None if v0 is None else on_device(v0).astype(dtype)
    require_valid(start is None or (start.size == side and start.any()))
    operator = operator._for_solver(dtype)
    basis = Basis(_product_for_rows(operator, dtype), size, side, dtype)
    lanczos = _Lanczos(basis, stride_for(operator), np.random.default_rng(rng))
    if start is None:
        lanczos.draw(0)
    else:
        basis.place(0, start.reshape(side) / abs(start).max())
    values, weights = _search(lanczos, k, which, limit, tol if tol > 0 else lanczos.eps / 2)
    # ARPACK's orders.
    order = np.arange(len(values)) if return_eigenvectors else np.arange(len(values))[::-1]
    if not is_complex and (return_eigenvectors or which == "BE"):
        order = np.argsort(values, kind="stable")
    results = on_device(values[order].astype(real_dtype(dtype)))
    if len(values) == k and not return_eigenvectors:
        return results
    vectors = basis.combined(weights[order]).T.copy()
    if len(values) < k:
        message = f"No convergence ({limit} iterations, {len(values)}/{k} eigenvectors converged)"
        raise scipy.sparse.linalg.ArpackNoConvergence(message, results, vectors)
    return results, vectors
