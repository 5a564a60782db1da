"""Determinants and norms."""

from typing import Any

import numpy as np
import scipy.linalg

from gpuarr import _ufuncs, linalg
from gpuarr._compose._dtypes import double_dtype
from gpuarr._compose._operands import as_result
from gpuarr._core import ndarray
from gpuarr.linalg._backends import backend
from gpuarr.linalg._matrices import scaled
from gpuarr.scipy._serving import serves
from gpuarr.scipy.linalg._operands import numbers, require_finite, square


@serves(scipy.linalg.det)
def det(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> ndarray:
    given = square(a)
    require_finite(given, is_checked=check_finite)
    sign, logarithm = backend(given).slogdet(given)
    return as_result(sign * _ufuncs.exp(logarithm), double_dtype(given.dtype))


def _length(vector: ndarray) -> float:
    """As BLAS gives it: a Python float, whatever becomes of the squares."""
    length = float(linalg.norm(vector))
    if np.finfo(vector.dtype).tiny ** 0.25 < length < np.inf:
        return length
    quotients, scales = scaled(vector, None)
    return float(linalg.norm(quotients) * scales[0])


@serves(scipy.linalg.norm)
def norm(
    a: Any, ord: Any = None, axis: Any = None, keepdims: bool = False, check_finite: bool = True
) -> ndarray | float:
    given = numbers(a)
    if check_finite:
        require_finite(given)
    is_plain = given.dtype.kind in "fc" and axis is None and not keepdims
    if is_plain and given.ndim == 1 and ord in (None, 2):
        return _length(given)
    return linalg.norm(given, ord, axis, keepdims)
