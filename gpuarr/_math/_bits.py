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


def _bit_places(bitorder: str, like: ndarray) -> ndarray:
    if bitorder not in ("big", "little"):
        raise ValueError(f"bitorder must be 'big' or 'little', not {bitorder!r}")
    start, step = (7, -1) if bitorder == "big" else (0, 1)
    return _core.positions(8, start, (step,), like.device).astype(np.uint8)


def _lanes(array: ndarray, axis: SupportsIndex | None) -> tuple[ndarray, int]:
    """The array with an axis moved to the end, or flattened, and where that axis was."""
    array = array.ravel() if axis is None else with_ndim(array, 1)
    along = 0 if axis is None else axis_index(axis, array.ndim)
    return moveaxis(array, along, -1), along


def packbits(
    a: ArrayLike, /, axis: SupportsIndex | None = None, bitorder: Literal["big", "little"] = "big"
) -> ndarray:
    """Return the truth of the elements as bits, eight to a uint8, with zeros to fill the last."""
    array = on_device(a)
    if array.dtype.kind not in "biu":
        raise TypeError(f"packbits takes integers or booleans, not {array.dtype}")
    bits, along = _lanes(array != 0, axis)
    if spare := -bits.shape[-1] % 8:
        bits = pad(bits, {-1: (0, spare)})
    groups = bits.reshape(*bits.shape[:-1], bits.shape[-1] // 8, 8)
    packed = (groups << _bit_places(bitorder, array)).sum(-1, np.uint8)
    return _core.asarray(moveaxis(packed, -1, along), order="C")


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
    bits = (packed[..., None] >> _bit_places(bitorder, array)) & 1
    bits = bits.reshape(*packed.shape[:-1], length)[..., :count]
    if count is not None and count > length:
        bits = pad(bits, {-1: (0, count - length)})
    return _core.asarray(moveaxis(bits, -1, along), order="C")
