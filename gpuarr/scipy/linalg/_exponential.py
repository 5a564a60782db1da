"""The matrix exponential, by scaling and squaring around a Padé approximant of degree 13.

The scale is that of Al-Mohy and Higham, which goes by the norms of powers: the matrix's own norm
can ask for squarings that only lose digits.
"""

import math
from typing import Any

import numpy as np
import scipy.linalg

from gpuarr import _core, _ufuncs, linalg
from gpuarr._compose._dtypes import double_dtype
from gpuarr._compose._gathering import diagonal_numbers
from gpuarr._compose._operands import cast
from gpuarr._core import ndarray
from gpuarr.linalg._matrices import identities
from gpuarr.scipy._serving import require_supported, serves
from gpuarr.scipy.linalg._operands import failing_as_scipy, one_norm, square

_DEGREE = 13
_ERROR_DEGREE = 2 * _DEGREE + 1
_COEFFICIENTS = [math.comb(_DEGREE, k) / math.perm(2 * _DEGREE, k) for k in range(_DEGREE + 1)]
_ERROR_COEFFICIENT = 1 / (math.comb(2 * _DEGREE, _DEGREE) * math.factorial(_ERROR_DEGREE))
_LARGEST_NORM = 4.25  # for which the approximant is exact in float64, with a margin


def _halvings(a: ndarray, fourth: ndarray, sixth: ndarray) -> ndarray:
    """How often each matrix must be halved, as floats."""
    log_fourth, log_sixth = (_ufuncs.log2(one_norm(x)) for x in (fourth, sixth))
    growth = _ufuncs.maximum(log_fourth / 4, (log_fourth + log_sixth) / 10)
    # Powers that are small by cancellation still round like those of the magnitudes.
    norm = one_norm(a)
    magnitudes = abs(a) / norm[..., None, None]
    sums = magnitudes.sum(-2, keepdims=True)
    for _ in range(_ERROR_DEGREE - 1):
        sums = sums @ magnitudes
    error = _ufuncs.log2(sums.max((-2, -1)) * (_ERROR_COEFFICIENT * 2.0**53))
    for_rounding = _ufuncs.log2(norm) + error / (_ERROR_DEGREE - 1)
    needed = _ufuncs.maximum(growth - math.log2(_LARGEST_NORM), for_rounding)
    return _core.where(norm == 0, 0, _ufuncs.ceil(_ufuncs.maximum(needed, 0)))


def _approximant(a: ndarray, second: ndarray, fourth: ndarray, sixth: ndarray) -> ndarray:
    def polynomial(c: list[float]) -> ndarray:
        high = sixth @ (c[6] * sixth + c[5] * fourth + c[4] * second)
        return high + c[3] * sixth + c[2] * fourth + c[1] * second + c[0] * identities(a)

    even, odd = polynomial(_COEFFICIENTS[::2]), a @ polynomial(_COEFFICIENTS[1::2])
    return linalg.solve(even - odd, even + odd)


def _mended(power: ndarray, exponent: ndarray, zeros: list[ndarray]) -> ndarray:
    """A triangle's exponential is one too, and has the exponentials of its diagonal."""
    offsets = diagonal_numbers(power.shape[-2:], power.device)
    below, above = zeros
    kept = _core.where((below & (offsets < 0)) | (above & (offsets > 0)), 0, power)
    return _core.where((below | above) & (offsets == 0), _ufuncs.exp(exponent), kept)


@serves(scipy.linalg.expm)
def expm(A: Any) -> ndarray:
    given = square(A)
    if given.shape[-1] == 1:
        return _ufuncs.exp(_core.asarray(A))
    a = cast(given, double_dtype(given.dtype))
    second = a @ a
    fourth = second @ second
    sixth = fourth @ second
    halvings = _halvings(a, fourth, sixth)[..., None, None]
    most = float(halvings.max())
    require_supported(most < np.finfo(np.float64).maxexp // 6)  # so also finite
    offsets = diagonal_numbers(a.shape[-2:], a.device)
    zeros = [
        ((a == 0) | side).all((-2, -1), keepdims=True) for side in (offsets >= 0, offsets <= 0)
    ]
    has_triangles = bool((zeros[0] | zeros[1]).any())
    scale = _ufuncs.ldexp(1.0, -halvings.astype(np.int32))
    twice = scale * scale
    with failing_as_scipy():
        power = _approximant(
            a * scale, second * twice, fourth * (twice * twice), sixth * (twice * twice * twice)
        )
    for left in range(int(most), -1, -1):
        if left < most:
            power = (
                power @ power if a.ndim == 2 else _core.where(halvings > left, power @ power, power)
            )
        if has_triangles:
            power = _mended(power, a * _ufuncs.maximum(scale, 2.0**-left), zeros)
    return cast(power, given.dtype)
