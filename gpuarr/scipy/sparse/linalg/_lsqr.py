"""LSQR, after Paige and Saunders: the bidiagonalisation on the device, rotations on the host."""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse.linalg

from gpuarr import _core
from gpuarr._compose._dtypes import double_dtype
from gpuarr._compose._operands import cast, on_device
from gpuarr._core import ndarray
from gpuarr.scipy._serving import require_supported
from gpuarr.scipy.sparse.linalg._calls import serves_operators
from gpuarr.scipy.sparse.linalg._iterating import (
    Product,
    Steps,
    as_operator,
    iteration_limit,
    normalized,
    product_in,
    read_ahead,
    squared_norm,
    stride_for,
    working_dtype,
)

_EPS = float(np.finfo(np.float64).eps)


class _Progress(NamedTuple):
    """An iterate, and estimates of norms. The damped problem's residual has the damping's rows."""

    x: ndarray
    variances: ndarray
    plain_residual: float
    residual: float
    matrix: float
    gradient: float
    solution: float


def _bidiagonalization(
    forward: Product, backward: Product, left: ndarray, right: ndarray, diagonal: ndarray
) -> Steps[ndarray]:
    """Each right vector after the first, with the two elements that it adds to the matrix."""
    while True:
        left, below = normalized(forward(right) - diagonal * left)
        right, diagonal = normalized(backward(left) - below * right)
        yield right, (below, diagonal)


def _rotation(a: float, b: float) -> tuple[float, float, float]:
    """The cosine, the sine and the length. Beyond an exact solution all three are NaN."""
    length = math.hypot(a, b) or math.nan
    return a / length, b / length, length


def _iterates(
    steps: Any, start: _Progress, direction: ndarray, damp: float, wants_variances: bool
) -> Steps[_Progress]:
    """Each _Progress, with the squared norm that its step adds to the inverse's."""
    x, variances, unexplained = start.x, start.variances, start.residual
    diagonal = pending = start.gradient / start.residual
    matrix = damped = settled = 0.0
    # A second factorisation estimates the solution's norm: its last rotation and component.
    turn_cosine, turn_sine, component = -1.0, 0.0, 0.0
    for right, (below, next_diagonal) in steps:
        if below > 0:
            matrix, diagonal = math.hypot(matrix, diagonal, below, damp), next_diagonal
        if damp > 0:
            cosine, sine, pending = _rotation(pending, damp)
            damped, unexplained = math.hypot(damped, sine * unexplained), cosine * unexplained
        cosine, sine, pivot = _rotation(pending, below)
        beside, pending = sine * diagonal, -cosine * diagonal
        explained, unexplained = cosine * unexplained, sine * unexplained
        step = direction * (1 / pivot)
        x, direction = x + explained * step, right - beside * step
        if wants_variances:
            variances = variances + step * step
        squares = squared_norm(step)
        del step
        _core.evaluate(squares, x, direction, variances)
        remainder, corner = explained - turn_sine * pivot * component, -turn_cosine * pivot
        solution = math.hypot(settled, remainder / (corner or math.nan))
        turn_cosine, turn_sine, length = _rotation(corner, beside)
        component = remainder / length
        settled = math.hypot(settled, component)
        plain = residual = math.hypot(unexplained, damped)
        if damp > 0:
            difference = (residual - damp * settled) * (residual + damp * settled)
            plain = math.copysign(math.sqrt(abs(difference)), difference)
        gradient = diagonal * abs(sine * explained)
        yield _Progress(x, variances, plain, residual, matrix, gradient, solution), (squares,)


def _reason_to_stop(
    now: _Progress, condition: float, b_norm: float, atol: float, btol: float, conlim: float
) -> int:
    """SciPy's `istop`, from 1 to 6, or 0."""
    reach = now.matrix * now.solution
    optimality = now.gradient / (now.matrix * now.residual + _EPS)
    regularity = 1 / (condition + _EPS)
    reasons = [
        b_norm > 0 and now.residual <= btol * b_norm + atol * reach,
        optimality <= atol,
        conlim > 0 and regularity <= 1 / conlim,
        b_norm > 0 and now.residual <= _EPS / 2 * (b_norm + reach),
        optimality <= _EPS / 2,
        regularity <= _EPS / 2,
    ]
    return reasons.index(True) + 1 if any(reasons) else 0


@serves_operators(scipy.sparse.linalg.lsqr)
def lsqr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: Any = None,
) -> tuple[Any, ...]:
    operator, b = as_operator(A), on_device(np.asarray(b) if isinstance(b, np.matrix) else b)
    rows, columns = operator.shape
    variances = _core.full(columns, 0, np.float64, "C", b.device)
    x = variances.copy() if x0 is None else on_device(x0, b).copy()
    require_supported(not show and b.size == rows == max(b.shape, default=1))
    require_supported(x.shape == (columns,))
    limit = iteration_limit(iter_lim, 2 * columns)
    dtype = working_dtype(np.dtype(operator.dtype), b.dtype, *([] if x0 is None else [x.dtype]))
    operator, b = operator._for_solver(dtype), cast(b.reshape(rows), dtype)
    forward, backward = product_in(dtype, operator), product_in(dtype, operator.H)
    b_norm = math.sqrt(float(squared_norm(b)))
    left, below = normalized(b if x0 is None else b - forward(cast(x, dtype)))
    residual = float(below)
    right, diagonal = normalized(backward(left)) if residual != 0 else (x, below)
    now = _Progress(x, variances, residual, residual, 0.0, residual * float(diagonal), 0.0)
    reason, done, condition, inverse_squares = 0, 0, 0.0, 0.0
    if now.gradient != 0:
        now = now._replace(x=cast(x, double_dtype(dtype) if x0 is None else dtype))
        stride = stride_for(operator, operator)
        steps = itertools.islice(
            _bidiagonalization(forward, backward, left, right, diagonal), limit
        )
        iterates = _iterates(read_ahead(steps, stride), now, right, float(damp), calc_var)
        for now, (squares,) in read_ahead(iterates, stride):
            done, inverse_squares = done + 1, inverse_squares + float(squares)
            condition = now.matrix * math.sqrt(inverse_squares)
            if reason := _reason_to_stop(now, condition, b_norm, atol, btol, conlim):
                break
        reason = reason or 7
    norms = now.plain_residual, now.residual, now.matrix, condition, now.gradient, now.solution
    return now.x, reason, done, *norms, now.variances
