"""Functions of single elements that are not ufuncs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._core import ndarray
from gpuarr._operands import as_result, cast, on_device
from gpuarr._outputs import check_cast, check_output


def sinc(x: ArrayLike) -> ndarray:
    """Return ``sin(pi * x) / (pi * x)``, which is 1 at 0."""
    angles = math.pi * on_device(x)
    return as_result(_core.where(angles == 0, 1, _ufuncs.sin(angles) / angles), angles.dtype)


def angle(z: ArrayLike, deg: bool = False) -> ndarray:
    """Return the angle of each complex number from the real axis, in radians or degrees."""
    array = on_device(z)
    radians = _ufuncs.arctan2(array.imag if array.dtype.kind == "c" else 0, array.real)
    return radians * (180 / math.pi) if deg else radians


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
    if array.dtype.kind != "c":
        return _finite(array, *replacements)
    result = _core.empty(array.shape, array.dtype, array, array.device)
    result.real = _finite(array.real, *replacements)
    result.imag = _finite(array.imag, *replacements)
    return result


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
