"""Finding and replacing infinities and NaN."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._operands import as_result, cast, map_parts, on_device
from gpuarr._compose._outputs import check_cast, check_output
from gpuarr._core import ndarray


def _finite(
    part: ndarray, nan: ArrayLike, posinf: ArrayLike | None, neginf: ArrayLike | None
) -> ndarray:
    limits = np.finfo(part.dtype)
    result = part
    for is_replaced, value in (
        (_ufuncs.isnan(part), nan),
        (part == math.inf, limits.max if posinf is None else posinf),
        (part == -math.inf, limits.min if neginf is None else neginf),
    ):
        result = _core.where(is_replaced, value, result)
    check_cast(result.dtype, part.dtype, "same_kind")
    if result.shape != part.shape:
        raise ValueError(f"replacements of shape {result.shape} do not fit shape {part.shape}")
    return cast(result, part.dtype)


def _finite_numbers(array: ndarray, *replacements: Any) -> ndarray:
    return map_parts(lambda part: _finite(part, *replacements), array)


def nan_to_num(
    x: ArrayLike,
    copy: bool | None = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> ndarray:
    """Return an array with NaN replaced by `nan`, and infinities by default by the largest floats.

    Real and imaginary parts are treated apart. With ``copy=False`` the array, ours or NumPy's, is
    changed in place.
    """
    array = on_device(x, nan, posinf, neginf)
    copies = copy or array._is_scalar
    if copies and array.dtype.kind in "fc":
        return as_result(_finite_numbers(array, nan, posinf, neginf), array.dtype)
    if copies:
        array = array[...].copy("K")
    if array.dtype.kind in "fc":
        check_output(array, "x")
        array[...] = _finite_numbers(array, nan, posinf, neginf)
        if isinstance(x, np.ndarray):
            x[...] = array.get()
    return as_result(array, array.dtype)


def _is_infinity(x: ArrayLike, negative: bool, out: ndarray | None) -> ndarray:
    array = on_device(x, out)
    if array.dtype.kind == "c":
        raise TypeError(f"the sign of an infinity is ambiguous for {array.dtype} values")
    return _ufuncs.logical_and(_ufuncs.isinf(array), (array < 0) == negative, out=out)


def isposinf(x: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Return where the elements are positive infinity."""
    return _is_infinity(x, False, out)


def isneginf(x: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Return where the elements are negative infinity."""
    return _is_infinity(x, True, out)
