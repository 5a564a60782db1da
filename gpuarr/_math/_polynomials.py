"""Polynomials as vectors of coefficients, with the highest power first."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._axes import at_least_vector
from gpuarr._compose._dtypes import FLOAT64, inexact_dtype
from gpuarr._compose._gathering import numbered
from gpuarr._compose._operands import all_on_device, cast, on_device, require_vector
from gpuarr._core import ndarray
from gpuarr._creation._filled import ones, zeros, zeros_like
from gpuarr._creation._matrices import eye
from gpuarr._creation._ranges import arange
from gpuarr._indexing._nonzero import trim_zeros
from gpuarr._joining._concatenating import concatenate
from gpuarr._math._convolution import convolve
from gpuarr._runtime._warnings import warn
from gpuarr._scans._cumulative import cumprod
from gpuarr._sorting._functions import sort


def polyval(p: ArrayLike, x: ArrayLike) -> ndarray:
    """Return a polynomial's values at `x`, by Horner's rule, which fuses."""
    if isinstance(x, np.poly1d):
        raise _core.HostOnlyError("a polynomial of a poly1d is a poly1d")
    points = on_device(x, p)
    if isinstance(p, list | tuple) and any(isinstance(term, ndarray) for term in p):
        p = on_device(p, points)
    # Coefficients on the host become the kernel's parameters, with no upload.
    terms: Iterable[Any] = p if isinstance(p, ndarray) else np.asarray(p)
    if isinstance(p, ndarray) and p.ndim == 1:
        terms = [p[k, ...] for k in range(len(p))]  # unlike its elements, views share one upload
    result = zeros_like(points)
    for term in terms:
        result = result * points + term
    return result


def _aligned(first: ArrayLike, second: ArrayLike) -> list[ndarray]:
    """Two polynomials with as many coefficients each."""
    pair = [at_least_vector(x) for x in all_on_device(first, second)]
    length = max(map(len, pair))
    return [concatenate([zeros_like(x, shape=(length - len(x), *x.shape[1:])), x]) for x in pair]


def polyadd(a1: ArrayLike, a2: ArrayLike) -> ndarray:
    """Return the sum of two polynomials."""
    return _ufuncs.add(*_aligned(a1, a2))


def polysub(a1: ArrayLike, a2: ArrayLike) -> ndarray:
    """Return the first polynomial less the second."""
    return _ufuncs.subtract(*_aligned(a1, a2))


def _vector(p: ndarray) -> ndarray:
    return require_vector(at_least_vector(p), "a polynomial")


def _without_leading_zeros(p: ndarray) -> ndarray:
    trimmed = trim_zeros(_vector(p), "f")
    return trimmed if trimmed.size else zeros_like(p, shape=1)


def polymul(a1: ArrayLike, a2: ArrayLike) -> ndarray:
    """Return the product of two polynomials, without leading zeros."""
    first, second = map(_without_leading_zeros, all_on_device(a1, a2))
    return convolve(first, second)


def polydiv(u: ArrayLike, v: ArrayLike) -> tuple[ndarray, ndarray]:
    """Return the quotient and the remainder of two polynomials."""
    dividend, divisor = (_vector(x) + 0.0 for x in all_on_device(u, v))
    remainder = dividend.astype(np.promote_types(dividend.dtype, divisor.dtype))
    steps = len(dividend) - len(divisor) + 1
    quotient = zeros_like(remainder, shape=max(steps, 1))
    reciprocal = 1.0 / divisor[0]
    for step in range(steps):
        quotient[step] = reciprocal * remainder[step]
        remainder[step : step + len(divisor)] -= quotient[step] * divisor
    # NumPy drops the leading terms that are within its default tolerance of zero.
    length = len(trim_zeros(~(abs(remainder) <= 1e-8), "f"))
    return quotient, remainder[-max(length, 1) :]


def _order(m: SupportsIndex, of: str) -> int:
    order = int(m)
    if order < 0:
        raise ValueError(f"Order of {of} must not be negative, but is {order}")
    return order


def polyder(p: ArrayLike, m: SupportsIndex = 1) -> ndarray:
    """Return a polynomial's derivative of order `m`."""
    result = on_device(p)
    for _ in range(_order(m, "derivative")):
        result = result[:-1] * arange(len(result) - 1, 0, -1, device=result.device)
    return result


def polyint(p: ArrayLike, m: SupportsIndex = 1, k: ArrayLike | None = None) -> ndarray:
    """Return a polynomial integrated `m` times. `k` is the constant of each integration."""
    order = _order(m, "integral")
    result, given = all_on_device(p, 0.0 if k is None else k)
    constants = require_vector(at_least_vector(given), "k")
    if len(constants) == 1:
        constants = _core.broadcast_to(constants, order)
    if len(constants) < order:
        raise ValueError(f"k must be a scalar or hold {order} constants, not {len(constants)}")
    for step in range(order):
        powers = arange(len(result), 0, -1, device=result.device)
        result = concatenate([result / powers, constants[step : step + 1]])
    return result


def vander(x: ArrayLike, N: SupportsIndex | None = None, increasing: bool = False) -> ndarray:
    """Return the matrix whose columns are the powers of `x` from N - 1 down to 0, or up from 0."""
    points = require_vector(on_device(x), "x")
    width = len(points) if N is None else operator.index(N)
    column = cast(points, np.promote_types(points.dtype, np.int64))[:, None]
    is_first = numbered((width,), points.device) == 0
    powers = cumprod(_core.where(is_first, 1, column), 1)
    return powers if increasing else powers[:, ::-1].copy()


def roots(p: ArrayLike) -> ndarray:
    """Return a polynomial's roots: the eigenvalues of its companion matrix, real if all are."""
    from gpuarr.linalg import eigvals

    significant = trim_zeros(_vector(on_device(p)), "f")
    terms = trim_zeros(significant, "b")
    found = zeros(0, device=terms.device)
    if len(terms) > 1:
        companion = eye(len(terms) - 1, k=-1, dtype=inexact_dtype(terms.dtype), device=terms.device)
        companion[0] = -cast(terms[1:], companion.dtype) / terms[0]
        found = eigvals(companion)
        if terms.dtype.kind != "c" and not found.imag.any():
            found = found.real
    return concatenate([found, zeros_like(found, shape=len(significant) - len(terms))])


def poly(seq_of_zeros: ArrayLike) -> ndarray | float:
    """Return the monic polynomial with these roots, or a square matrix's characteristic one."""
    from gpuarr.linalg import eigvals

    given = at_least_vector(on_device(seq_of_zeros))
    if given.ndim == 2 and given.shape[0] == given.shape[1] != 0:
        given = eigvals(given)
    if require_vector(given, "input other than a non-empty square matrix").size == 0:
        return 1.0
    given = cast(given, FLOAT64 if given.dtype.char not in "fFD" else given.dtype)
    result = ones(len(given) + 1, given.dtype, device=given.device)
    result[1:] = 0
    for root in given:
        result[1:] -= root * result[:-1]
    if given.dtype.kind == "c" and (sort(given) == sort(given.conj())).all():
        return result.real.copy()
    return result


def _check_fit(x: ndarray, y: ndarray, weights: ndarray | None) -> None:
    if x.ndim != 1 or x.size == 0:
        raise TypeError(f"expected a non-empty vector for x, not shape {x.shape}")
    if y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(f"expected a vector or matrix of {len(x)} rows for y, not shape {y.shape}")
    if weights is not None and weights.shape != x.shape:
        raise TypeError(f"expected a vector of {len(x)} weights for w, not shape {weights.shape}")


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: SupportsIndex,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | Literal["unscaled"] = False,
) -> Any:
    """Return the polynomial of degree `deg` that fits y, or each of its columns, by least squares.

    `w` multiplies the residuals. With `full` there follow the last three results of `lstsq`, and
    `rcond`; otherwise with `cov`, the coefficients' covariance, scaled by the residual variance
    unless it is "unscaled".
    """
    from gpuarr.linalg import inv, lstsq, vector_norm

    count = _order(deg, "the fit") + 1
    points, targets = (array + 0.0 for array in all_on_device(x, y))
    weights = None if w is None else on_device(w, points)
    _check_fit(points, targets, weights)
    cutoff = len(points) * np.finfo(points.dtype).eps if rcond is None else rcond
    design = vander(points, count)
    if weights is not None:
        design = design * weights[:, None]
        targets = cast((targets.T * weights).T, targets.dtype)
    scales = vector_norm(design, axis=0)  # columns of one length are far better conditioned
    design = design / scales
    solution, residuals, rank, singular_values = lstsq(design, targets, cutoff)
    coefficients = (solution.T / scales).T
    if full:
        return coefficients, residuals, rank, singular_values, cutoff
    if rank != count:
        warn(np.exceptions.RankWarning("Polyfit may be poorly conditioned"))
    if not cov:
        return coefficients
    covariance = inv(design.T @ design) / (scales[:, None] * scales)
    if targets.ndim == 2:
        covariance = covariance[..., None]
    if cov == "unscaled":
        return coefficients, covariance
    if len(points) <= count:
        raise ValueError(f"scaling the covariance takes over {count} points, not {len(points)}")
    return coefficients, covariance * (residuals / (len(points) - count))
