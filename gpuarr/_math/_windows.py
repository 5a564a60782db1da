"""Windows that taper a signal, and the functions that filters are made of: i0 and sinc."""

from __future__ import annotations

import functools
import math

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._dtypes import inexact_dtype
from gpuarr._compose._operands import as_result, cast, on_device
from gpuarr._core import ndarray
from gpuarr._creation._filled import zeros
from gpuarr._creation._ranges import arange


def i0(x: ArrayLike) -> ndarray:
    """Return the modified Bessel function of the first kind and order 0."""
    array = on_device(x)
    if array.dtype.kind == "c":
        raise TypeError(f"i0 takes real values, not {array.dtype}")
    dtype = inexact_dtype(array.dtype)
    wide = np.promote_types(dtype, np.float32)
    result = cast(_core.apply("i0", wide, array.device, (cast(_core.strip(array), wide),)), dtype)
    return result if result.ndim else result[...]  # NumPy's is never a scalar


def _across(length: float, end: float = 1.0) -> ndarray:
    """A window's points, from -end to end. A single point lies in the middle.

    Scaling before dividing, as NumPy does, gives its bits. A spectrum's phases depend on those.
    """
    if length <= 1:
        return zeros(int(length == 1))
    last = float(length) - 1
    if last.is_integer():  # a range of integers is far quicker to record
        return end * _core.positions((int(length),), -int(last), (2,), None) / last
    return end * arange(-last, last + 1, 2) / last


def hanning(M: float) -> ndarray:
    """Return the Hann window of M points: a raised cosine that ends at zero."""
    return 0.5 + 0.5 * _ufuncs.cos(_across(M, math.pi))


def hamming(M: float) -> ndarray:
    """Return the Hamming window of M points: a raised cosine that ends at 0.08."""
    return 0.54 + 0.46 * _ufuncs.cos(_across(M, math.pi))


def blackman(M: float) -> ndarray:
    """Return the Blackman window of M points, which has a second cosine."""
    angles = _across(M, math.pi)
    return 0.42 + 0.5 * _ufuncs.cos(angles) + 0.08 * _ufuncs.cos(2 * angles)


def bartlett(M: float) -> ndarray:
    """Return the triangular window of M points that ends at zero."""
    return 1 - abs(_across(M))


@functools.lru_cache(maxsize=64)
def _peak(beta: float) -> float:
    """A number, so that it is a kernel's parameter. NumPy takes longer over it than a launch."""
    with np.errstate(all="ignore"):
        return float(np.i0(beta))


def kaiser(M: float, beta: float) -> ndarray:
    """Return the Kaiser window of M points. A larger `beta` narrows it."""
    across = _across(M)
    beta = 0.0 if M == 1 else float(beta)
    heights = beta * _ufuncs.sqrt(1 - across * across)
    # The device's i0 may round otherwise than the host's, and the middle must be 1.
    return _core.where(heights == beta, _peak(beta), i0(heights)) / _peak(beta)


def sinc(x: ArrayLike) -> ndarray:
    """Return ``sin(pi * x) / (pi * x)``, which is 1 at 0."""
    angles = math.pi * on_device(x)
    return as_result(_core.where(angles == 0, 1, _ufuncs.sin(angles) / angles), angles.dtype)
