"""Restarted GMRES, preconditioned on the left. The small least-squares problem is the host's."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse.linalg
from numpy.typing import NDArray

from gpuarr._core import ndarray
from gpuarr._runtime._warnings import warn
from gpuarr.scipy._serving import require_valid
from gpuarr.scipy.sparse.linalg._arnoldi import Basis
from gpuarr.scipy.sparse.linalg._calls import serves_operators
from gpuarr.scipy.sparse.linalg._iterating import (
    System,
    iteration_limit,
    square_system,
    squared_norm,
)

_RESTART = 20
_LONGEST_STRIDE = 10  # later steps cost more, so fewer may be wasted


def _norm(vector: ndarray) -> float:
    return math.sqrt(float(squared_norm(vector)))


class _Projection:
    """The problem within the basis, which rotations keep triangular as it gains columns."""

    def __init__(self, norm: float, dtype: np.dtype[Any]) -> None:
        self.eps = float(np.finfo(dtype).eps)
        self.columns: list[list[Any]] = []
        self.rotations: list[tuple[Any, Any]] = []
        self.target: list[Any] = [norm]
        self.is_exhausted = False

    def add(self, components: NDArray[Any]) -> float:
        """Returns the norm of the residual."""
        *column, below = components.tolist()
        self.is_exhausted = abs(below) <= self.eps * math.hypot(*map(abs, column), abs(below))
        below = 0.0 if self.is_exhausted else below.real
        for row, (cosine, sine) in enumerate(self.rotations):
            upper, lower = column[row : row + 2]
            column[row] = cosine.conjugate() * upper + sine * lower
            column[row + 1] = cosine * lower - sine * upper
        length = math.hypot(abs(column[-1]), below)
        cosine, sine = (column[-1] / length, below / length) if length else (1.0, 0.0)
        self.rotations.append((cosine, sine))
        self.columns.append([*column[:-1], length])
        self.target[-1:] = cosine.conjugate() * self.target[-1], -sine * self.target[-1]
        return float(abs(self.target[-1]))

    def solution(self) -> NDArray[Any]:
        size = len(self.columns)
        triangle = np.array([column + [0.0] * (size - len(column)) for column in self.columns]).T
        target = np.array(self.target[:size])
        if triangle[-1, -1] == 0:  # the operator is singular, and the last vector is of no use
            triangle[-1, -1], target[-1] = 1, 0
        return np.asarray(scipy.linalg.solve_triangular(triangle, target, check_finite=False))


def _cycles(
    system: System, tolerance: float, size: int, limit: int, kind: str | None, callback: Any
) -> tuple[ndarray, int]:
    """A cycle sees only the preconditioned residual, so its goal is adapted to the true one."""
    x, eps = system.x, float(np.finfo(system.b.dtype).eps)
    goal = _norm(system.preconditioned(system.b)) * min(1.0, tolerance / system.b_norm)
    residual = system.first_residual()
    if _norm(residual) < tolerance:
        return x, 0
    basis = Basis(lambda vector: system.preconditioned(system.A(vector)), size, x.size, x.dtype)
    caution, steps_left = 1.0, limit if kind == "legacy" else math.inf
    for _ in range(limit):
        projection = _Projection(float(basis.place(0, system.preconditioned(residual))[1]), x.dtype)
        for components in basis.grow(0, min(system.stride, _LONGEST_STRIDE)):
            estimate = projection.add(components)
            steps_left -= 1
            if kind in ("legacy", "pr_norm"):
                callback(np.finfo(x.dtype).dtype.type(estimate / system.b_norm))
            if estimate <= goal or projection.is_exhausted or steps_left == 0:
                break
        x = x + basis.combined(projection.solution())
        residual = system.b - system.A(x)
        norm = _norm(residual)
        if kind == "x":
            callback(x)
        if norm <= tolerance:
            return x, 0
        if projection.is_exhausted or steps_left == 0:
            break
        caution = max(eps, caution / 4) if estimate <= goal else min(1.0, 1.5 * caution)
        goal = estimate * min(caution, tolerance / norm)
    return x, limit


@serves_operators(scipy.sparse.linalg.gmres)
def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Any], object] | None = None,
    callback_type: str | None = None,
) -> tuple[ndarray, int]:
    require_valid(callback_type in (None, "x", "pr_norm", "legacy"))
    system = square_system(A, b, x0, M, callback)
    tolerance, limit = system.tolerance(rtol, atol), iteration_limit(maxiter, 10 * system.b.size)
    size = min(iteration_limit(restart, _RESTART), system.b.size)
    if callback is not None and callback_type is None:
        warn(
            DeprecationWarning(
                "gmres called without specifying `callback_type`, whose default will change"
            )
        )
    if system.b_norm == 0:
        return system.b.copy(), 0
    kind = None if callback is None else callback_type or "legacy"
    return _cycles(system, tolerance, size, limit, kind, callback)
