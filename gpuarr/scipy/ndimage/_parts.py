"""Filtering a complex array as two real ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._compose._operands import on_host
from gpuarr._core import ndarray
from gpuarr.scipy.ndimage._arguments import new_like, read_real


def by_parts(
    apply: Callable[[ndarray, np.dtype[Any], float], ndarray],
    array: ndarray,
    dtype: np.dtype[Any],
    cval: Any = 0.0,
) -> ndarray:
    """A real filter of an array, or of each part of a complex one."""
    if array.dtype.kind != "c":
        return apply(array, dtype, read_real(cval))
    part, constant = np.finfo(dtype).dtype, on_host(cval)
    real = apply(array.real, part, read_real(np.real(constant)))
    return joined(real, apply(array.imag, part, read_real(np.imag(constant))), dtype)


def joined(real: ndarray, imaginary: ndarray, dtype: np.dtype[Any]) -> ndarray:
    result = new_like(real, dtype)
    result.real, result.imag = real, imaginary
    return result
