"""The frequencies of a transform's terms, and putting the terms in their order."""

import operator
from collections.abc import Iterable
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._compose._gathering import numbered
from gpuarr._compose._operands import device_of, on_device
from gpuarr._core import ndarray
from gpuarr._creation._ranges import arange
from gpuarr._joining._rolling import roll
from gpuarr._runtime._devices import DeviceLike


def _checked_length(n: object) -> int:
    if not isinstance(n, int | np.integer):
        raise ValueError(f"n should be an integer, not {n!r}")
    return int(n)


def _scaled(terms: ndarray, spacing: float | ndarray, dtype: DTypeLike | None) -> ndarray:
    if dtype is None:
        return terms * spacing
    if np.dtype(dtype).kind != "f":
        raise ValueError(f"frequencies need a real floating-point dtype, not {np.dtype(dtype)}")
    return (terms * spacing).astype(dtype, copy=False)


def fftfreq(
    n: int,
    d: float | ndarray = 1.0,
    device: DeviceLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> ndarray:
    """Return the frequency of each term of `fft`, for n samples that lie d apart."""
    length = _checked_length(n)
    spacing = 1.0 / (n * d)
    terms = numbered((length,), device_of(d) if device is None else device)
    return _scaled(_core.where(terms < (length + 1) // 2, terms, terms - length), spacing, dtype)


def rfftfreq(
    n: int,
    d: float | ndarray = 1.0,
    device: DeviceLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> ndarray:
    """Return the frequency of each term of `rfft`, for n samples that lie d apart."""
    length = _checked_length(n)
    spacing = 1.0 / (n * d)
    terms = arange(length // 2 + 1, device=device_of(d) if device is None else device)
    return _scaled(terms, spacing, dtype)


def _roll_by_halves(x: ndarray, axes: int | Iterable[SupportsIndex] | None, sign: int) -> ndarray:
    if axes is None:
        axes = range(x.ndim)
    chosen = tuple(map(operator.index, axes if isinstance(axes, Iterable) else [axes]))
    return roll(x, tuple(sign * (x.shape[axis] // 2) for axis in chosen), chosen)


def fftshift(x: ArrayLike, axes: int | Iterable[SupportsIndex] | None = None) -> ndarray:
    """Move the zero frequency to the centre of these axes, by default all."""
    return _roll_by_halves(on_device(x), axes, 1)


def ifftshift(x: ArrayLike, axes: int | Iterable[SupportsIndex] | None = None) -> ndarray:
    """Undo `fftshift`, from which it differs for odd lengths."""
    return _roll_by_halves(on_device(x), axes, -1)
