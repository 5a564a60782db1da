"""Special functions as ops, or expressions of them, for `gpuarr.special` and `gpuarr.scipy`.

All operands have the result's dtype. At least one is an array, and the others may be NumPy's
scalars.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr import _core, _ufuncs
from gpuarr._compose._dtypes import FLOAT64
from gpuarr._core import ndarray

Formula = Callable[..., ndarray]


def op(name: str) -> Formula:
    def apply(*operands: Any) -> ndarray:
        for operand in operands:
            if isinstance(operand, ndarray):
                break
        return _core.apply(name, operand.dtype, operand.device, operands)

    return apply


def in_float64(formula: Formula) -> Formula:
    def widened(*operands: Any) -> ndarray:
        dtype = operands[0].dtype
        if dtype == FLOAT64:
            return formula(*operands)
        wide = [x._cast(FLOAT64) if isinstance(x, ndarray) else np.float64(x) for x in operands]
        return formula(*wide)._cast(dtype)

    return widened


erf, erfc, erfinv, expit, gammaln, ndtr = map(op, "erf erfc erfinv expit gammaln ndtr".split())
_erfcinv = op("erfcinv")


def loggamma(x: ndarray) -> ndarray:
    return _core.where(x < 0, math.nan, gammaln(x))


@in_float64
def ndtri(p: ndarray) -> ndarray:
    return 0.0 - math.sqrt(2) * _erfcinv(p + p)  # which gives zero no sign


def logit(p: ndarray) -> ndarray:
    # Near one half the odds round to 1 and lose the result's digits, while 2p - 1 is exact.
    centered = 2 * p - 1
    middle = 2 * _ufuncs.arctanh(centered)
    return _core.where(abs(centered) < 0.5, middle, _ufuncs.log(p / (1 - p)))


def log_expit(x: ndarray) -> ndarray:
    return _core.where(x < 0, x, -0.0) - _ufuncs.log1p(_ufuncs.exp(-abs(x)))


def _times_logarithm(name: str, pole: float) -> Formula:
    """x times a logarithm of y, but 0 where x is 0 and y is not NaN."""
    on_host, on_device = getattr(math, name), getattr(_ufuncs, name)

    def formula(x: Any, y: Any) -> ndarray:
        if not isinstance(y, ndarray) and y > pole:
            return _core.where(x == 0, 0, x * on_host(y))
        if not isinstance(x, ndarray) and x != 0:
            return _ufuncs.multiply(x, on_device(y))
        if not isinstance(y, ndarray):
            y = _core.asarray(y, device=x.device)
        vanishes = _ufuncs.logical_and(x == 0, y == y)
        return _core.where(vanishes, 0, _ufuncs.multiply(x, on_device(y)))

    return formula


xlogy = _times_logarithm("log", 0)
xlog1py = _times_logarithm("log1p", -1)


def entr(x: ndarray) -> ndarray:
    return _core.where(x < 0, -math.inf, _core.where(x == 0, 0, -x * _ufuncs.log(x)))


def huber(delta: Any, r: Any) -> ndarray:
    size = abs(r)
    reach = _ufuncs.minimum(delta, size)
    rest = _core.where(size <= delta, 0.5 * size, size - 0.5 * reach)
    return _core.where(delta < 0, math.inf, reach * rest)


@in_float64
def exprel(x: ndarray) -> ndarray:
    # The minimum keeps infinity from being divided by itself.
    return _core.where(x == 0, 1, _ufuncs.expm1(x) / _ufuncs.minimum(x, 1000))


def exp10(x: ndarray) -> ndarray:
    return _ufuncs.power(10, x)
