"""Cosine and sine transforms along the last axis, each as one FFT between two fused steps."""

import math
from typing import NamedTuple

import numpy as np

from gpuarr import _core, _ufuncs
from gpuarr._compose._gathering import numbered
from gpuarr._compose._operands import cast, real_part
from gpuarr._core import ndarray
from gpuarr.fft._transforms import fft, irfft, rfft

_ROOT_2 = math.sqrt(2)


class Variant(NamedTuple):
    type: int
    is_sine: bool
    is_orthogonal: bool

    def period(self, length: int) -> int:
        """That of the symmetric signal for which so many points stand."""
        if self.type != 1:
            return 2 * length
        return 2 * (length + 1 if self.is_sine else length - 1)


def _joined(*pieces: ndarray) -> ndarray:
    """Along the last axis, and in C order whatever theirs is, so that cuFFT needs no copy."""
    first = pieces[0]
    length = sum(piece.shape[-1] for piece in pieces)
    whole = _core.empty((*first.shape[:-1], length), first.dtype, "C", first.device)
    return _core.join(whole, list(pieces), first.ndim - 1)


def _turns(x: ndarray, count: int, step: float, start: float = 0, size: float = 1) -> ndarray:
    """size * exp(i * pi * (start + step * k)) for each k below the count, in the precision of x."""
    angles = numbered((count,), x.device) * (math.pi * step) + math.pi * start
    return cast(_ufuncs.exp(angles * 1j) * size, np.result_type(x.dtype, 1j))


def _ends_scaled(x: ndarray, factor: float, last_too: bool = False) -> ndarray:
    length = x.shape[-1]
    places = numbered((length,), x.device)
    is_end = places % (length - 1) == 0 if last_too else places == 0
    return _core.where(is_end, x * factor, x)


def _folded(x: ndarray, negates: bool) -> ndarray:
    """The even elements and then the odd ones backwards, which turns cosines into a DFT's terms."""
    odd = x[..., 1::2][..., ::-1]
    return _joined(x[..., ::2], -odd if negates else odd)


def _first(x: ndarray, variant: Variant, scale: float) -> ndarray:
    if variant.is_sine:
        zero = _core.full((*x.shape[:-1], 1), 0, x.dtype, "C", x.device)
        return rfft(_joined(zero, x, zero, -x[..., ::-1])).imag[..., 1:-1] * -scale
    if variant.is_orthogonal:
        x = _ends_scaled(x, _ROOT_2, last_too=True)
    y = rfft(_joined(x, x[..., -2:0:-1])).real * scale
    return _ends_scaled(y, 1 / _ROOT_2, last_too=True) if variant.is_orthogonal else y


def _second(x: ndarray, variant: Variant, scale: float) -> ndarray:
    """Each term of the half spectrum gives two results, one from either end."""
    length = x.shape[-1]
    spectrum = rfft(_folded(x, variant.is_sine))
    turns = _turns(x, length // 2 + 1, 0.5 / length, size=2 * scale)
    if variant.is_orthogonal:
        turns = _ends_scaled(turns, 1 / _ROOT_2)
    back = slice((length - 1) // 2, 0, -1)
    low = spectrum.real * turns.real + spectrum.imag * turns.imag
    terms, turns = spectrum[..., back], turns[back]
    high = terms.real * turns.imag - terms.imag * turns.real
    return _joined(high[..., ::-1], low[..., ::-1]) if variant.is_sine else _joined(low, high)


def _third(x: ndarray, variant: Variant, scale: float) -> ndarray:
    """The steps of the second type, backwards."""
    length = x.shape[-1]
    count, evens = length // 2 + 1, (length + 1) // 2
    if variant.is_sine:
        x = x[..., ::-1]
    turns = _turns(x, count, 0.5 / length, size=scale)
    if variant.is_orthogonal:
        turns = _ends_scaled(turns, _ROOT_2)
    pairs = x[..., 1:count] - x[..., :-count:-1] * 1j
    spectrum = _joined(x[..., :1] * turns[:1], pairs * turns[1:])
    folded = irfft(spectrum, length, norm="forward")
    y = _core.empty(x.shape, x.dtype, "C", x.device)
    odd = folded[..., evens:][..., ::-1]
    y[..., ::2] = folded[..., :evens]
    y[..., 1::2] = -odd if variant.is_sine else odd
    return y


def _fourth(x: ndarray, variant: Variant, scale: float) -> ndarray:
    length = x.shape[-1]
    spectrum = fft(_folded(x, not variant.is_sine) * _turns(x, length, -1 / length))
    y = real_part(spectrum * _turns(x, length, -0.5 / length, -0.25 / length, 2 * scale))
    return y[..., ::-1] if variant.is_sine else y


def transform_rows(x: ndarray, variant: Variant, scale: float) -> ndarray:
    """The transform of a real array, times the scale."""
    return (_first, _second, _third, _fourth)[variant.type - 1](x, variant, scale)
