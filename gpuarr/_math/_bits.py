"""Packing truth values into bits, and unpacking them."""

from __future__ import annotations

from typing import Literal, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._axes import axis_index, with_ndim
from gpuarr._compose._operands import on_device
from gpuarr._core import ndarray
from gpuarr._padding._pad import pad
from gpuarr._views._transposing import moveaxis

# Eight bytes are handled as one word, whose lowest byte is the first.
_LOW_BITS = 0x0101010101010101
_ALL_BUT_HIGH_BITS = 0x7F * _LOW_BITS

# Byte k has only bit k, or only bit 7 - k.
_RISING_BITS = 0x8040201008040201
_FALLING_BITS = 0x0102040810204080


def _is_big(bitorder: str) -> bool:
    if bitorder not in ("big", "little"):
        raise ValueError(f"bitorder must be 'big' or 'little', not {bitorder!r}")
    return bitorder == "big"


def _truth_of_bytes(words: ndarray) -> ndarray:
    """1 in place of each byte that is not 0. No sum carries into the next byte."""
    return ((((words & _ALL_BUT_HIGH_BITS) + _ALL_BUT_HIGH_BITS) | words) >> 7) & _LOW_BITS


def _as_words(lanes: ndarray) -> ndarray:
    """Words with a byte for each element, which is 0 if that is false; zeros fill the last."""
    if lanes.itemsize > 1:
        lanes = lanes != 0
    if spare := -lanes.shape[-1] % 8:
        lanes = pad(lanes, {-1: (0, spare)})
    try:
        words: ndarray = lanes.view(np.uint64)
    except ValueError:  # not contiguous, or not aligned
        words = lanes.copy().view(np.uint64)
    return words


def _lanes(array: ndarray, axis: SupportsIndex | None) -> tuple[ndarray, int]:
    """The array with an axis moved to the end, or flattened, and where that axis was."""
    array = array.ravel() if axis is None else with_ndim(array, 1)
    along = 0 if axis is None else axis_index(axis, array.ndim)
    return array if along == array.ndim - 1 else moveaxis(array, along, -1), along


def _from_lanes(lanes: ndarray, along: int) -> ndarray:
    array = lanes if along == lanes.ndim - 1 else moveaxis(lanes, -1, along)
    return _core.asarray(array, order="C")


def packbits(
    a: ArrayLike, /, axis: SupportsIndex | None = None, bitorder: Literal["big", "little"] = "big"
) -> ndarray:
    """Return the truth of the elements as bits, eight to a uint8, with zeros to fill the last."""
    array = on_device(a)
    if array.dtype.kind not in "biu":
        raise TypeError(f"packbits takes integers or booleans, not {array.dtype}")
    lanes, along = _lanes(array, axis)
    # The product brings the low bit of every byte into the highest byte.
    gathering = _RISING_BITS if _is_big(bitorder) else _FALLING_BITS
    packed = (_truth_of_bytes(_as_words(lanes)) * gathering >> 56).astype(np.uint8)
    return _from_lanes(packed, along)


def unpackbits(
    a: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    count: int | None = None,
    bitorder: Literal["big", "little"] = "big",
) -> ndarray:
    """Return the bits of uint8 elements: `count` of them, or if that is negative so many fewer."""
    array = on_device(a)
    if array.dtype != np.uint8:
        raise TypeError(f"unpackbits takes uint8, not {array.dtype}")
    packed, along = _lanes(array, axis)
    length = 8 * packed.shape[-1]
    if count is not None and -count > length:
        raise ValueError(f"cannot drop {-count} of {length} bits")
    if _is_big(bitorder):  # copies that lie nine bits apart put another bit at each byte's top
        tops = packed * np.uint64(_RISING_BITS)
    else:
        tops = (packed * np.uint64(_LOW_BITS) & _RISING_BITS) + _ALL_BUT_HIGH_BITS
    words = (tops >> 7) & _LOW_BITS
    del tops  # or it would be stored
    bits: ndarray = _core.asarray(words, order="C").view(np.uint8)
    if count is not None:
        bits = bits[..., :count]
    if count is not None and count > length:
        bits = pad(bits, {-1: (0, count - length)})
    return _from_lanes(bits, along)
