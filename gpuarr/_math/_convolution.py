"""Convolution and correlation of vectors, as direct sums: fused, or by kernels of their own."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._axes import at_least_vector
from gpuarr._compose._dtypes import accumulator
from gpuarr._compose._gathering import gather
from gpuarr._compose._operands import all_on_device, cast, require_vector
from gpuarr._compose._templates import (
    divided_up,
    launch,
    multiprocessors,
    packed,
    properties,
    share_of,
)
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import concatenate
from gpuarr._products._contractions import sum_of_products

_Mode: TypeAlias = Literal["valid", "same", "full", 0, 1, 2]

# With less, there is too little to share among windows, or to pay for compiling.
_FEWEST_TILED_TAPS = 16
_FEWEST_TILED_WINDOWS = 128
_FEWEST_TILED_TERMS = 2**20

_THREADS = 64
_RUN = 9  # of windows, for a thread
_SLAB = 512  # of taps, in shared memory
_BLOCKS_PER_MULTIPROCESSOR = 16

# For kernels/toeplitz.cuh, which takes the taps 256 at a time.
_FEWEST_TENSOR_TAPS = 150
_TENSOR_THREADS = 128
_TENSOR_BANDS = 2  # of four results for each thread
_TENSOR_SLAB = 1024


def _overhangs(mode: _Mode, taps: int) -> tuple[int, int]:
    """How far the kernel sticks out at the start of the signal, and at its end."""
    if mode in ("valid", 0):
        return 0, 0
    if mode in ("same", 1):
        return taps // 2, (taps - 1) // 2
    if mode in ("full", 2):
        return taps - 1, taps - 1
    kind = ValueError if isinstance(mode, str | int) else TypeError
    raise kind(f"mode must be 'valid', 'same' or 'full', not {mode!r}")


def _partial_sums(signal: ndarray, kernel: ndarray, first: int, count: int) -> ndarray:
    """The sums of windows that stick out. Padding with zeros would turn infinite taps into NaN."""
    places = _core.positions((count, kernel.size), first, (1, 1), signal.device)
    is_inside = (places >= 0) & (places < signal.size)
    wide = accumulator(signal.dtype)
    products = cast(gather(signal, [_core.where(is_inside, places, 0)]), wide) * cast(kernel, wide)
    return cast(_core.where(is_inside, products, wide.type(0)).sum(1, wide), signal.dtype)


def _suits_tensor_cores(sums: ndarray, taps: int) -> bool:
    is_plain = sums.ndim == 1 and sums.dtype == np.float64 and taps >= _FEWEST_TENSOR_TAPS
    return is_plain and properties(sums)["capability"] == (9, 0)


def _sum_on_tensor_cores(signal: ndarray, kernel: ndarray, first: int, sums: ndarray) -> None:
    launch(
        "toeplitz::correlate",
        (divided_up(sums.size, 4 * _TENSOR_BANDS * _TENSOR_THREADS), _TENSOR_THREADS),
        [signal, kernel],
        [sums],
        (_TENSOR_BANDS, _TENSOR_SLAB),
        (signal.size, kernel.size, sums.size, first),
    )


def _tiled_sums(signal: ndarray, kernel: ndarray, first: int, count: int) -> ndarray:
    """Where the windows are too few to fill the GPU, several blocks share the taps of each."""
    # Unsigned integers wrap, with the same low bits.
    wide = np.dtype(f"u{max(signal.itemsize, 4)}") if signal.dtype.kind in "iu" else signal.dtype
    tiles = divided_up(count, _THREADS * _RUN)
    wanted = _BLOCKS_PER_MULTIPROCESSOR * multiprocessors(signal) // tiles
    share = share_of(kernel.size, wanted, _SLAB)
    parts = divided_up(kernel.size, share)
    sums = _core.empty(
        (parts, count) if parts > 1 else count, accumulator(wide), "C", signal.device
    )
    terms = [packed(cast(x, sums.dtype)) for x in (signal, kernel)]
    if only_mends := _suits_tensor_cores(sums, kernel.size):
        _sum_on_tensor_cores(terms[0], terms[1], first, sums)
    launch(
        "windows::correlate",
        (tiles * parts, _THREADS),
        terms,
        [sums],
        (_RUN, _SLAB),
        (signal.size, kernel.size, count, share, first, int(only_mends)),
    )
    return cast(sums.sum(0, sums.dtype) if parts > 1 else sums, signal.dtype)


def _suits_tiles(signal: ndarray, taps: int, count: int) -> bool:
    is_large = taps >= _FEWEST_TILED_TAPS and count >= _FEWEST_TILED_WINDOWS
    is_large = is_large and taps * count >= _FEWEST_TILED_TERMS
    return is_large and signal.device.kind == "cuda" and signal.dtype.kind != "b"


def _slide(signal: ndarray, kernel: ndarray, mode: _Mode) -> ndarray:
    """The dot product of a kernel with each window of a signal that is at least as long."""
    before, after = _overhangs(mode, kernel.size)
    count = signal.size - kernel.size + 1
    if _suits_tiles(signal, kernel.size, before + count + after):
        return _tiled_sums(signal, kernel, -before, before + count + after)
    windows = _core.strided(signal, (count, kernel.size), signal.strides * 2, False)
    whole = sum_of_products(windows, kernel, 1)
    if before == 0:
        return whole
    start = _partial_sums(signal, kernel, -before, before)
    return concatenate([start, whole, _partial_sums(signal, kernel, count, after)])


def _checked(first: ndarray, second: ndarray) -> list[ndarray]:
    for name, array in ("a", first), ("v", second):
        if require_vector(array, name).size == 0:
            raise ValueError(f"{name} cannot be empty")
    dtype = np.promote_types(first.dtype, second.dtype)
    return [cast(first, dtype), cast(second, dtype)]


def convolve(a: ArrayLike, v: ArrayLike, mode: _Mode = "full") -> ndarray:
    """Return the convolution of two vectors, by direct sums.

    Mode "full" has every overlap, "valid" the complete ones, and "same" the longer one's length.
    """
    signal, kernel = _checked(*map(at_least_vector, all_on_device(a, v)))
    if kernel.size > signal.size:
        signal, kernel = kernel, signal
    return _slide(signal, kernel[::-1], mode)


def correlate(a: ArrayLike, v: ArrayLike, mode: _Mode = "valid") -> ndarray:
    """Return the sums of ``a[n + k] * conj(v[n])`` for each shift k. Modes are as in `convolve`."""
    signal, kernel = _checked(*all_on_device(a, v))
    if kernel.size > signal.size:
        return _slide(kernel.conj(), signal, mode)[::-1].copy()
    return _slide(signal, kernel.conj(), mode)
