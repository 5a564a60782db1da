"""MINRES, after Paige and Saunders: Lanczos's recurrence on the device, rotations on the host."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse.linalg

from gpuarr import _core, _ufuncs
from gpuarr._compose._operands import real_part
from gpuarr._core import ndarray
from gpuarr.scipy._serving import require_supported, require_valid
from gpuarr.scipy.sparse.linalg._calls import serves_operators
from gpuarr.scipy.sparse.linalg._iterating import (
    Product,
    Steps,
    System,
    dot,
    iteration_limit,
    read_ahead,
    square_system,
    squared_norm,
)


class _Progress(NamedTuple):
    """An iterate, and the estimates that the stopping rules need."""

    x: ndarray
    residual_norm: float
    gradient_ratio: float  # |A r| / |r|, a step earlier
    matrix_norm: float
    condition: float
    coupling: float  # to the next Lanczos vector


def _lanczos(
    system: System, shift: float, residual: ndarray, gradient: ndarray, squares: ndarray
) -> Steps[ndarray]:
    """Each vector, with the tridiagonal matrix's diagonal element and the square of that below."""
    norm, former = _ufuncs.sqrt(squares), None
    while True:
        vector = gradient * (1 / norm)
        image = system.A(vector)
        if shift:
            image = image - shift * vector
        if former is not None:
            image = image - norm / former[1] * former[0]
        diagonal = real_part(dot(vector, image))
        former, residual = (residual, norm), image - diagonal / norm * residual
        gradient = system.preconditioned(residual)
        squares = real_part(dot(residual, gradient))
        norm = _ufuncs.sqrt(squares)
        yield vector, (diagonal, squares)


def _iterates(system: System, lanczos: Steps[ndarray], first_norm: float) -> Steps[Any]:
    """Each _Progress, with its iterate's squared norm. None stands for an indefinite product."""
    x, eps = system.x, float(np.finfo(system.b.dtype).eps)
    direction = older = _core.full(x.shape, 0, x.dtype, "C", x.device)
    cosine, sine, near, far = -1.0, 0.0, 0.0, 0.0  # the last rotation, and the next column's top
    residual_norm = coupling = first_norm
    matrix_norm, largest, smallest = 0.0, 0.0, math.inf
    for vector, (diagonal, squares) in read_ahead(lanczos, system.stride):
        if squares < 0:
            yield None, (squared_norm(x),)
            return
        above, coupling = coupling, math.sqrt(squares)
        matrix_norm = math.hypot(matrix_norm, diagonal, above, coupling)
        beside, rest = cosine * near + sine * diagonal, sine * near - cosine * diagonal
        pivot = max(math.hypot(rest, coupling), eps)
        direction, older = (vector - far * older - beside * direction) * (1 / pivot), direction
        near, far = -cosine * coupling, sine * coupling
        cosine, sine = rest / pivot, coupling / pivot
        x = x + cosine * residual_norm * direction
        residual_norm *= sine
        largest, smallest = max(largest, pivot), min(smallest, pivot)
        estimates = residual_norm, math.hypot(rest, near), matrix_norm, largest / smallest, coupling
        squares_of_x = squared_norm(x)
        _core.evaluate(squares_of_x)
        yield _Progress(x, *estimates), (squares_of_x,)


def _require_symmetric(product: Product, vector: ndarray, name: str) -> None:
    eps = float(np.finfo(vector.dtype).eps)
    image = product(vector).copy()
    squares = float(squared_norm(image))
    if abs(squares - complex(dot(vector, product(image)))) > (squares + eps) * eps ** (1 / 3):
        raise ValueError(f"non-symmetric {name}")


@serves_operators(scipy.sparse.linalg.minres)
def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[ndarray], object] | None = None,
    show: bool = False,
    check: bool = False,
) -> tuple[ndarray, int]:
    require_supported(not show and np.isrealobj(shift))
    system = square_system(A, b, x0, M, callback)
    limit, eps = iteration_limit(maxiter, 5 * system.b.size), float(np.finfo(system.b.dtype).eps)
    residual = system.first_residual()
    gradient = system.preconditioned(residual)
    squares = real_part(dot(residual, gradient))
    require_valid(not squares < 0)
    first_norm = math.sqrt(float(squares))
    if first_norm == 0 or system.b_norm == 0:
        return system.x if first_norm == 0 else system.b.copy(), 0
    if check:
        gradient = gradient.copy()
        _require_symmetric(system.A, gradient, "matrix")
        _require_symmetric(system.preconditioned, residual, "preconditioner")
    lanczos = itertools.islice(_lanczos(system, float(shift), residual, gradient, squares), limit)
    iterates = read_ahead(_iterates(system, lanczos, first_norm), system.stride)
    for done, (now, (squares_of_x,)) in enumerate(iterates, 1):
        if now is None:
            raise ValueError("non-symmetric matrix")
        if callback is not None:
            callback(now.x)
        scale = now.matrix_norm * math.sqrt(squares_of_x)
        error = min(
            now.residual_norm / scale if scale else math.inf,
            now.gradient_ratio / now.matrix_norm if now.matrix_norm else math.inf,
        )
        is_eigenvector = done == 1 and now.coupling <= 10 * eps * first_norm
        is_singular = now.condition >= 0.1 / eps or scale * eps >= first_norm
        if error <= rtol or is_eigenvector or is_singular or (error <= eps / 2 and done < limit):
            return now.x, 0
    return now.x, limit
