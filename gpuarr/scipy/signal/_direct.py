"""Convolution as direct sums."""

from typing import Any

from gpuarr import _core
from gpuarr._compose._templates import packed
from gpuarr._core import ndarray
from gpuarr._math._convolution import convolve
from gpuarr._padding._pad import pad
from gpuarr._products._contractions import sum_of_products
from gpuarr._views._transposing import flip


def _complete_sums(signal: ndarray, taps: ndarray) -> ndarray:
    """For each place at which the taps lie within the signal."""
    counts = [n - m + 1 for n, m in zip(signal.shape, taps.shape, strict=True)]
    windows = _core.strided(signal, (*counts, *taps.shape), signal.strides * 2, False)
    return sum_of_products(windows, flip(taps), tuple(range(signal.ndim, windows.ndim)))


def convolve_directly(
    signal: ndarray, taps: ndarray, wanted: list[range], mode: Any = "constant", value: Any = 0
) -> ndarray:
    """Those elements of the full convolution that are wanted along each axis.

    The operands have one dtype. The signal goes on beyond its edges as `pad` would have it.
    """
    if signal.ndim == 1:
        (span,), overhang = wanted, min(signal.size, taps.size) - 1
        if span == range(overhang, max(signal.size, taps.size)):
            return convolve(signal, taps, "valid")
        return convolve(signal, taps)[span.start : span.stop]
    widths = [
        (count - 1 - span.start, span.stop - extent)
        for extent, count, span in zip(signal.shape, taps.shape, wanted, strict=True)
    ]
    if any(map(any, widths)):
        signal = pad(
            signal, widths, mode, **({"constant_values": value} if mode == "constant" else {})
        )
    return _complete_sums(packed(signal), taps)
