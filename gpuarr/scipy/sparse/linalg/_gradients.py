"""Conjugate gradients, and the stabilised biconjugate ones."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse.linalg

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr.scipy.sparse.linalg._calls import serves_operators
from gpuarr.scipy.sparse.linalg._iterating import (
    Steps,
    System,
    dot,
    iteration_limit,
    read_ahead,
    square_system,
    squared_norm,
)

# SciPy's codes for a breakdown.
_RESIDUALS_ORTHOGONAL = -10
_NO_STEP = -11

_UPDATES_A_LAUNCH = 4  # of the iterate, which no later step needs


def _conjugate_steps(system: System) -> Steps[ndarray]:
    """Each iterate, from the first guess on, with its residual's squared norm."""
    x, residual = system.x, system.first_residual()
    yield x, (squared_norm(residual),)
    direction = system.preconditioned(residual).copy()
    weight = dot(residual, direction)
    A, M, is_real = system.A, system.M, x.dtype.kind != "c"  # small systems wait for this loop
    for done in itertools.count(1):
        image = A(direction)
        length = weight / ((direction * image).sum() if is_real else dot(direction, image))
        x, residual = x + length * direction, residual - length * image
        if done % _UPDATES_A_LAUNCH == 0:
            _core.evaluate(x)
        squares = (residual * residual).sum() if is_real else squared_norm(residual)
        former = weight
        if M is None:  # the ratio then shares the norm's kernel, even if a test comes next
            gradient, weight, ratio = residual, squares, squares / former
        yield x, (squares,)
        if M is not None:
            gradient = M(residual)
            weight = dot(residual, gradient)
            ratio = weight / former
        direction = gradient + ratio * direction


@serves_operators(scipy.sparse.linalg.cg)
def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[ndarray], object] | None = None,
) -> tuple[ndarray, int]:
    system = square_system(A, b, x0, M, callback)
    tolerance, limit = system.tolerance(rtol, atol), iteration_limit(maxiter, 10 * system.b.size)
    if system.b_norm == 0:
        return system.b.copy(), 0
    steps = itertools.islice(_conjugate_steps(system), limit + 1)
    for done, (x, (squares,)) in enumerate(read_ahead(steps, system.stride)):
        if callback and done > 0:
            callback(x)
        if squares**0.5 < tolerance and done < limit:
            return x, 0
    return x, limit


def _scalars(residual: ndarray, *divisors: ndarray) -> list[ndarray]:
    """Computed at once, so that the norm's kernel is the one that stores the residual."""
    squares = squared_norm(residual)
    _core.evaluate(squares)
    return [squares, *(abs(x) if x.dtype.kind == "c" else x for x in divisors)]


def _stabilized_steps(system: System) -> Steps[ndarray]:
    """Two iterates an iteration, each with its residual's squared norm and two divisors."""
    x, residual = system.x, system.first_residual()
    shadow, direction = residual.copy(), residual.copy()
    weight = dot(shadow, residual)
    yield x, _scalars(residual, weight, weight)
    while True:
        search = system.preconditioned(direction)
        image = system.A(search)
        projection = dot(shadow, image)
        length = weight / projection
        x, residual = x + length * search, residual - length * image
        yield x, _scalars(residual, projection, projection)
        halfway = residual.copy()  # an operator may write to what it is given
        correction = system.preconditioned(halfway)
        response = system.A(correction)
        damping = dot(response, halfway) / squared_norm(response)
        x, residual = x + damping * correction, residual - damping * response
        _core.evaluate(x)
        weight, former = dot(shadow, residual), weight
        ratio = weight / former * (length / damping)
        yield x, _scalars(residual, weight, damping)
        direction = residual + ratio * (direction - damping * image)


@serves_operators(scipy.sparse.linalg.bicgstab)
def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[ndarray], object] | None = None,
) -> tuple[ndarray, int]:
    system = square_system(A, b, x0, M, callback)
    tolerance, limit = system.tolerance(rtol, atol), iteration_limit(maxiter, 10 * system.b.size)
    if system.b_norm == 0:
        return system.b.copy(), 0
    negligible = float(np.finfo(system.b.dtype).eps) ** 2
    steps = itertools.islice(_stabilized_steps(system), 2 * limit + 1)
    whole = system.x
    for halves, (x, (squares, divisor, damping)) in enumerate(read_ahead(steps, system.stride)):
        is_whole = halves % 2 == 0
        if is_whole:
            whole = x
            if callback and halves > 0:
                callback(x)
        if halves == 2 * limit:
            break
        if not is_whole and divisor == 0:
            return whole, _NO_STEP
        if squares**0.5 < tolerance:
            return x, 0
        if is_whole and abs(divisor) < negligible:
            return x, _RESIDUALS_ORTHOGONAL
        if is_whole and abs(damping) < negligible:
            return x, _NO_STEP
    return whole, limit
