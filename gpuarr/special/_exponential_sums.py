"""Sums of exponentials, shifted by the largest exponent so that they cannot overflow."""

from __future__ import annotations

from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._axes import at_least_vector
from gpuarr._compose._dtypes import real_dtype
from gpuarr._compose._operands import as_result, is_python_number, on_device, real_part, result_type
from gpuarr._compose._typing import Axes
from gpuarr._core import ndarray


def _widened(array: ndarray, dtype: np.dtype[Any]) -> ndarray:
    """The array in the dtype that computes a result of this one: a float16 sum would overflow."""
    return array._cast(np.promote_types(dtype, np.float32))


def _finite_or_zero(peak: ndarray) -> ndarray:
    return _core.where(_ufuncs.isfinite(peak), peak, 0)


def _weighted_exponents(
    a: ArrayLike, b: ArrayLike | None
) -> tuple[ndarray, ndarray | None, np.dtype[Any]]:
    """The exponents, of which those without weight are -inf; the weights; the result's dtype."""
    exponents = on_device(a, b)
    weights = None if b is None else on_device(b, exponents)
    given = [(a, exponents)] if weights is None else [(a, exponents), (b, weights)]
    dtype = result_type(1.0, *(x if is_python_number(x) else array for x, array in given))
    exponents = _widened(exponents, dtype)
    if weights is not None:
        weights = _widened(weights, dtype)
        exponents = _core.where(weights == 0, -np.inf, exponents)
    return at_least_vector(exponents), weights, dtype


def _log_magnitude(leading: ndarray, rest: ndarray) -> ndarray:
    """``log(abs(leading + rest))``, keeping the digits of a rest that the sum would round away."""
    refined = _ufuncs.log(abs(leading)) + real_part(_ufuncs.log1p(rest / leading))
    return _core.where(abs(rest) < abs(leading) / 2, refined, _ufuncs.log(abs(leading + rest)))


@overload
def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: Literal[False] = False,
) -> ndarray: ...
@overload
def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    *,
    return_sign: Literal[True],
) -> tuple[ndarray, ndarray]: ...
@overload
def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> ndarray | tuple[ndarray, ndarray]: ...
def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> ndarray | tuple[ndarray, ndarray]:
    """Return ``log(sum(b * exp(a)))`` along some axes, by default all, without overflow.

    An element whose weight in `b` is 0 is left out, even if it is infinite or NaN. A negative sum
    gives NaN, unless `return_sign` asks for the logarithm of its magnitude and its sign.
    """
    exponents, weights, dtype = _weighted_exponents(a, b)
    heights = real_part(exponents)
    peak = heights.max(axis, keepdims=True, initial=-np.inf)
    shift = _finite_or_zero(peak)
    terms = _ufuncs.exp(exponents - shift)
    if weights is not None:
        terms = terms * weights
    at_peak = heights == peak
    leading = _core.where(at_peak, terms, 0).sum(axis, keepdims=True)
    rest = _core.where(at_peak, 0, terms).sum(axis, keepdims=True)
    logarithm = _log_magnitude(leading, rest) + shift
    total = leading + rest
    sign = _ufuncs.sign(total)

    def finish(result: ndarray, dtype: np.dtype[Any]) -> ndarray:
        return as_result(result if keepdims else result.squeeze(axis), dtype)

    if return_sign:
        return finish(logarithm, real_dtype(dtype)), finish(sign, dtype)
    if dtype.kind == "c":
        is_regular = _ufuncs.isfinite(total)  # or else its sign does not tell its angle
        turn = _ufuncs.log(_core.where(is_regular, _core.where(sign == 0, 1, sign), total))
        return finish(_core.where(is_regular, logarithm, 0) + turn, dtype)
    return finish(_core.where(sign < 0, np.nan, logarithm), dtype)


def _scores(x: ArrayLike) -> tuple[ndarray, np.dtype[Any]]:
    """The operand of a softmax, ready to compute with, and the dtype that `exp` gives it."""
    array = on_device(x)
    dtype = np.promote_types(array.dtype, np.float16)
    return _widened(array, dtype), dtype


def softmax(x: ArrayLike, axis: Axes = None) -> ndarray:
    """Return ``exp(x)`` scaled to sum to 1 along some axes, by default all, without overflow."""
    scores, dtype = _scores(x)
    terms = _ufuncs.exp(scores - scores.max(axis, keepdims=True))
    return as_result(terms / terms.sum(axis, keepdims=True), dtype)


def log_softmax(x: ArrayLike, axis: Axes = None) -> ndarray:
    """Return the logarithm of `softmax`, accurate also where that underflows."""
    scores, dtype = _scores(x)
    shifted = scores - _finite_or_zero(scores.max(axis, keepdims=True))
    return as_result(shifted - _ufuncs.log(_ufuncs.exp(shifted).sum(axis, keepdims=True)), dtype)
