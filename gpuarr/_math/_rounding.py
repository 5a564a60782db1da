"""Rounding. To decimal places it goes by NumPy's steps, so that the bits agree."""

import math
import operator
from typing import SupportsIndex

from numpy.typing import ArrayLike

from gpuarr import _ufuncs
from gpuarr._compose._operands import cast, kept_order, map_parts, on_device
from gpuarr._compose._outputs import check_fits, deliver_as_ufunc, widened_for
from gpuarr._core import ndarray


def _power_of_ten(exponent: int) -> float:
    """By repeated products, like NumPy: beyond 1e22 they round otherwise than 10.0**exponent."""
    return math.prod([10.0] * min(exponent, 309))  # 1e309 is infinite already


def _round_real(array: ndarray, decimals: int, out: ndarray | None = None) -> ndarray:
    scale = _power_of_ten(abs(decimals))
    whole = _ufuncs.rint(array * scale if decimals > 0 else array / scale)
    whole = cast(whole, widened_for(whole.dtype, out))
    return whole / scale if decimals > 0 else whole * scale


def _round(array: ndarray, decimals: int, out: ndarray | None) -> ndarray:
    kind = array.dtype.kind
    if kind in "iu" and decimals >= 0:
        return array.copy("K")
    if decimals == 0:
        return _ufuncs.rint(array)
    if kind == "b":
        raise TypeError(f"cannot round booleans to {decimals} decimals")
    if kind == "c":
        # Complex products would mix the parts where one is infinite, and lose the sign of a zero.
        return map_parts(lambda part: _round_real(part, decimals), array)
    if kind == "f" and out is not None:
        return _round_real(array, decimals, out)
    return _round_real(array, decimals).astype(array.dtype, kept_order(array))


def round(a: ArrayLike, decimals: SupportsIndex = 0, out: ndarray | None = None) -> ndarray:
    """Round to a number of decimal places, halves to even. Negative places round to tens."""
    result = _round(on_device(a, out), operator.index(decimals), out)
    if out is not None:
        check_fits(out, result.shape)
    return deliver_as_ufunc(result, out)


def fix(x: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Return the elements rounded toward zero."""
    return _ufuncs.trunc(x, out=out)
