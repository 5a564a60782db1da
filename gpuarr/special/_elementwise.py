"""Special functions of real numbers, element by element. They fuse like any ufunc."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._operands import is_python_number, on_device
from gpuarr._compose._outputs import deliver_as_ufunc
from gpuarr._core import ndarray
from gpuarr.special import _formulas


def _real_operand(name: str, value: ArrayLike, *others: object) -> ndarray:
    array = _core.strip(on_device(value, *others))
    if array.dtype.kind == "c":
        raise TypeError(f"gpuarr.special.{name} takes real numbers, not {array.dtype}")
    return array


def _float_dtype(*operands: ndarray) -> np.dtype[Any]:
    """SciPy's choice: float32 if that holds every operand's dtype, else float64."""
    return np.result_type(np.float32, *(operand.dtype for operand in operands))


def _apply(name: str, x: ArrayLike, out: ndarray | None) -> ndarray:
    array = _real_operand(name, x, out)
    return deliver_as_ufunc(getattr(_formulas, name)(array._cast(_float_dtype(array))), out)


def erf(x: ArrayLike, /, out: ndarray | None = None) -> ndarray:
    """Return the error function: the integral of ``2 / sqrt(pi) * exp(-t**2)`` from 0 to x."""
    return _apply("erf", x, out)


def erfc(x: ArrayLike, /, out: ndarray | None = None) -> ndarray:
    """Return ``1 - erf(x)``, accurate also where it is tiny."""
    return _apply("erfc", x, out)


def erfinv(y: ArrayLike, /, out: ndarray | None = None) -> ndarray:
    """Return the x for which ``erf(x) == y``: infinite at -1 and 1, and NaN beyond them."""
    return _apply("erfinv", y, out)


def gammaln(x: ArrayLike, /, out: ndarray | None = None) -> ndarray:
    """Return the logarithm of the gamma function's magnitude, which is infinite at its poles."""
    return _apply("gammaln", x, out)


def expit(x: ArrayLike, /, out: ndarray | None = None) -> ndarray:
    """Return the logistic function, ``1 / (1 + exp(-x))``."""
    return _apply("expit", x, out)


def ndtr(x: ArrayLike, /, out: ndarray | None = None) -> ndarray:
    """Return the probability that a standard normal variable is below x."""
    return _apply("ndtr", x, out)


def logit(x: ArrayLike, /, out: ndarray | None = None) -> ndarray:
    """Return ``log(x / (1 - x))``, the inverse of `expit`. Only float32 is not made float64."""
    p = _real_operand("logit", x, out)
    if p.dtype != np.float32:
        p = p._cast(np.float64)
    return deliver_as_ufunc(_formulas.logit(p), out)


def xlogy(x: ArrayLike, y: ArrayLike, /, out: ndarray | None = None) -> ndarray:
    """Return ``x * log(y)``, but 0 where x is 0 and y is not NaN."""
    factor = _real_operand("xlogy", x, y, out)
    argument = _real_operand("xlogy", y, factor)
    dtype = _float_dtype(factor, argument)
    if is_python_number(x) != is_python_number(y):
        number, array = (x, argument) if is_python_number(x) else (y, factor)
        if array.dtype.kind == "f" or not isinstance(number, float):
            dtype = _float_dtype(array)
    return deliver_as_ufunc(_formulas.xlogy(factor._cast(dtype), argument._cast(dtype)), out)
