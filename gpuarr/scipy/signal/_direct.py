"""Convolution as direct sums: by ndimage's tiles where they give the same, and otherwise fused."""

from typing import Any

import numpy as np

from gpuarr import _core, _ufuncs
from gpuarr._compose._operands import cast
from gpuarr._compose._templates import packed
from gpuarr._core import ndarray
from gpuarr._math._convolution import convolve
from gpuarr._padding._pad import pad
from gpuarr._products._contractions import sum_of_products
from gpuarr._runtime._recording import state
from gpuarr._views._transposing import flip
from gpuarr.scipy.ndimage._arguments import CONSTANT, REFLECT, WRAP
from gpuarr.scipy.ndimage._correlation import correlate_dense
from gpuarr.scipy.ndimage._tiles import Window

_BORDERS = {"constant": CONSTANT, "symmetric": REFLECT, "wrap": WRAP}
_MOST_TILED_TAPS = 2**14
_LARGEST_SKIPPED_TAP = 2.0**-52
_LARGEST_EXACT_SUM = 2.0**52


def _suits_tiles(signal: ndarray, taps: ndarray, value: Any) -> bool:
    """They sum in float64, and skip NaN taps and tiny ones, even where the signal is not finite."""
    is_real = all(x.dtype.kind in "iu" or x.dtype.char in "fd" for x in (signal, taps))
    can_look = signal.device.kind == "cuda" and state.recorder is None
    if not (is_real and can_look and taps.size <= _MOST_TILED_TAPS):
        return False
    sizes, fill = np.abs(taps.get().astype(np.float64)), abs(float(value))
    if np.result_type(signal.dtype, taps.dtype).kind != "f":
        return bool(max(256.0**signal.itemsize, fill) * sizes.sum() <= _LARGEST_EXACT_SUM)
    if not ((sizes > _LARGEST_SKIPPED_TAP) | (sizes == 0)).all() or not np.isfinite(fill):
        return False
    return bool(sizes.all() or signal.dtype.kind != "f" or _ufuncs.isfinite(signal).all())


def _tiled_sums(
    signal: ndarray, taps: ndarray, before: list[int], mode: str, value: Any
) -> ndarray:
    """One for each element of the signal, whose window has so many places before it."""
    dtype = np.result_type(signal.dtype, taps.dtype)
    wide = dtype if dtype.kind == "f" else np.dtype(np.int64)  # so that a cast wraps them
    window, border = Window(taps.shape, tuple(before)), (_BORDERS[mode], float(value))
    return cast(correlate_dense(signal, taps, wide, window, border, turns=True), dtype)


def _fused_sums(signal: ndarray, taps: ndarray, counts: list[int]) -> ndarray:
    """One for each place at which the taps lie within the signal."""
    windows = _core.strided(signal, (*counts, *taps.shape), signal.strides * 2, False)
    return sum_of_products(windows, flip(taps), tuple(range(signal.ndim, windows.ndim)))


def _vector_sums(signal: ndarray, taps: ndarray, wanted: range) -> ndarray:
    shorter, longer = sorted((signal.size, taps.size))
    if wanted == range(shorter - 1, longer):
        return convolve(signal, taps, "valid")
    return convolve(signal, taps)[wanted.start : wanted.stop]


def convolve_directly(
    signal: ndarray, taps: ndarray, wanted: list[range], mode: Any = "constant", value: Any = 0
) -> ndarray:
    """Those elements of the full convolution that are wanted along each axis.

    With more axes than one, the signal goes on beyond its edges as `pad` would have it.
    """
    if signal.ndim == 1:
        return _vector_sums(signal, taps, wanted[0])
    counts = [len(span) for span in wanted]
    before = [size - 1 - span.start for size, span in zip(taps.shape, wanted, strict=True)]
    after = [span.stop - size for size, span in zip(signal.shape, wanted, strict=True)]
    is_tiled = _suits_tiles(signal, taps, value)
    if is_tiled and tuple(counts) == signal.shape:
        return _tiled_sums(signal, taps, before, mode, value)
    if any(before + after):
        options = {"constant_values": value or 0} if mode == "constant" else {}
        wide = cast(signal, np.result_type(signal.dtype, taps.dtype)) if value else signal
        signal = pad(wide, list(zip(before, after, strict=True)), mode, **options)
    if not is_tiled:
        return _fused_sums(packed(signal), taps, counts)
    sums = _tiled_sums(signal, taps, [0] * signal.ndim, "constant", 0)
    return packed(sums[tuple(map(slice, counts))])
