"""Windows that taper a signal, and the functions that filters are made of: i0 and sinc."""

from __future__ import annotations

import math

from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._dtypes import FLOAT64, inexact_dtype
from gpuarr._compose._operands import as_result, cast, on_device
from gpuarr._core import ndarray
from gpuarr._creation._filled import zeros
from gpuarr._creation._ranges import arange
from gpuarr._math._polynomials import polyval

# With this many terms each, both series for i0 reach float64's precision where they meet.
_SERIES_MEET = 20
_POWER_SERIES = [1 / math.factorial(k) ** 2 for k in reversed(range(36))]
_ASYMPTOTIC_SERIES = [math.comb(2 * k, k) ** 2 * math.factorial(k) / 32**k for k in range(25)][::-1]


def i0(x: ArrayLike) -> ndarray:
    """Return the modified Bessel function of the first kind and order 0."""
    array = on_device(x)
    if array.dtype.kind == "c":
        raise TypeError(f"i0 takes real values, not {array.dtype}")
    size = abs(cast(array, FLOAT64))
    near = polyval(_POWER_SERIES, size * size / 4)
    far = polyval(_ASYMPTOTIC_SERIES, 1 / size) * _ufuncs.exp(size) / (2 * math.pi * size) ** 0.5
    return cast(_core.where(size <= _SERIES_MEET, near, far), inexact_dtype(array.dtype))


def _across(length: float, end: float = 1.0) -> ndarray:
    """A window's points, from -end to end. A single point lies in the middle.

    Scaling before dividing, as NumPy does, gives its bits. A spectrum's phases depend on those.
    """
    if length <= 1:
        return zeros(int(length == 1))
    last = float(length) - 1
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


def kaiser(M: float, beta: float) -> ndarray:
    """Return the Kaiser window of M points. A larger `beta` narrows it."""
    across = _across(M)
    return i0(float(beta) * _ufuncs.sqrt(1 - across * across)) / i0(float(beta))


def sinc(x: ArrayLike) -> ndarray:
    """Return ``sin(pi * x) / (pi * x)``, which is 1 at 0."""
    angles = math.pi * on_device(x)
    return as_result(_core.where(angles == 0, 1, _ufuncs.sin(angles) / angles), angles.dtype)
