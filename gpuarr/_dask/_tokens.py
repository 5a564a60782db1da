"""The fingerprint by which Dask names an array. It is computed where the array is."""

from __future__ import annotations

import math

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import stack

# Each gives 64 bits of the fingerprint. They are the first hexadecimal digits of pi's fraction.
_SEEDS = (0x243F6A8885A308D3, 0x13198A2E03707344)


def scramble(words: ndarray) -> ndarray:
    """SplitMix64's finalizer: one to one, and each bit changes about half of the result's."""
    words = (words ^ (words >> 30)) * 0xBF58476D1CE4E5B9
    words = (words ^ (words >> 27)) * 0x94D049BB133111EB
    return words ^ (words >> 31)


def _fingerprint(array: ndarray) -> bytes:
    """A hash of each element's bits and its place in C order, by sums that store nothing."""
    if array.dtype.kind == "c":
        return _fingerprint(array.real) + _fingerprint(array.imag)
    bits = array.view(f"u{array.itemsize}")
    steps = [math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim)]

    def total(seed: int) -> ndarray:
        keys = scramble(_core.positions(array.shape, seed, steps, array.device).astype(np.uint64))
        return scramble(keys ^ bits).sum()

    return stack([total(seed) for seed in _SEEDS]).tobytes()


def token(self: ndarray) -> tuple[object, ...]:
    """Return what Dask hashes: equal for arrays with the same bits on the same device."""
    native = _core.strip(self.copy() if self._was_swapped else self)
    contents = native.tobytes() if self.size <= 1 else _fingerprint(native)
    return "gpuarr.ndarray", str(self.device), self.dtype.str, self.shape, self._is_scalar, contents
