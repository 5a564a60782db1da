"""Index arrays: reading them, checking their range, and converting between flat and per-axis.

An *index* is what the user gave, on the host or the device. *Positions* are device integers that
are known to lie from 0 up to their axis's length.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._dtypes import INT64
from gpuarr._compose._outputs import check_cast
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device
from gpuarr._runtime._recording import check_later, state
from gpuarr._ufuncs import maximum, minimum

Index: TypeAlias = ndarray | NDArray[Any]
Mode: TypeAlias = Literal["raise", "wrap", "clip"]


def read_index(indices: Any) -> Index:
    """An argument of `take` or its like as int64, left where it is. Lists may hold floats."""
    if isinstance(indices, ndarray | np.ndarray):
        check_cast(indices.dtype, INT64, "same_kind")
        return indices.astype(INT64, copy=False)
    return np.asarray(indices, INT64)


def uploaded(index: Index, device: Device | None) -> ndarray:
    """A device array as it is, or a host array on this device. One number needs no transfer."""
    if isinstance(index, ndarray):
        return index
    if index.size == 1:
        return _core.full(index.shape, index.flat[0], index.dtype, "C", device)
    return _core.asarray(index, device=device)


def lies_outside(index: Any, low: int, high: int) -> Any:
    """Where an int64 index is not in [low, high). What lies below wraps around to above."""
    return (index - low if low else index).astype(np.uint64) >= high - low


def find_stray(
    indices: Sequence[Index], ranges: Sequence[tuple[int, int]]
) -> tuple[int, int] | None:
    """The number of the first index with a value outside its range, and that value.

    When there is none, all the device's indices together cost one wait.
    """
    on_host = False
    on_device = None
    for index, (low, high) in zip(indices, ranges, strict=True):
        if isinstance(index, ndarray):
            flag = lies_outside(index, low, high).any()
            on_device = flag if on_device is None else on_device | flag
        elif index.size and not on_host:
            on_host = index.min() < low or index.max() >= high
    if on_host or on_device:
        for number, (index, (low, high)) in enumerate(zip(indices, ranges, strict=True)):
            strays = lies_outside(index, low, high)
            if strays.any():
                return number, index.item(int(strays.argmax()))
    return None


def _check_in_replays(index: Index, extent: int, axis: int) -> Index:
    """Leaves a device index to each replay of a graph, and returns what can be checked now."""
    if not isinstance(index, ndarray):
        return index
    message = f"an index is out of bounds for axis {axis} with size {extent}"
    check_later(lies_outside(index, -extent, extent).any(), IndexError, message)
    return np.empty(0, INT64)


def check_bounds(indices: Sequence[Index], extents: Sequence[int], axes: Sequence[int]) -> None:
    """Refuse int64 indices that miss their axes, counting from either end."""
    if state.recorder is not None:
        indices = [*map(_check_in_replays, indices, extents, axes)]
    if stray := find_stray(indices, [(-extent, extent) for extent in extents]):
        number, value = stray
        raise IndexError(
            f"index {value} is out of bounds for axis {axes[number]} with size {extents[number]}"
        )


def from_start(index: Index, extent: int) -> Index:
    """A checked index with its negative values counted from the start instead."""
    if isinstance(index, ndarray):
        return _core.where(index < 0, index + extent, index)
    return np.where(index < 0, index + extent, index)


def checked_positions(
    indices: Sequence[Index], extents: Sequence[int], axes: Sequence[int]
) -> Sequence[Index]:
    """`check_bounds` and `from_start`. A result may be a view of its index."""
    on_device = tuple([index for index in indices if isinstance(index, ndarray)])
    is_usual = len(on_device) == len(indices) > 0 and state.recorder is None
    if is_usual and (positions := _core.find_positions(on_device, tuple(extents))):
        return positions
    check_bounds(indices, extents, axes)
    return [*map(from_start, indices, extents)]


def check_mode(mode: object) -> None:
    if mode not in ("raise", "wrap", "clip"):
        kind = ValueError if isinstance(mode, str) else TypeError
        raise kind(f"mode must be one of 'clip', 'raise', or 'wrap', not {mode!r}")


def confined(index: ndarray, extent: int, mode: Mode) -> ndarray:
    """Positions by wrapping or clipping. With "raise" the caller has checked the index."""
    if mode == "wrap":
        return index % extent
    return minimum(maximum(index, 0), extent - 1) if mode == "clip" else index


def positions_by_mode(index: Index, extent: int, axis: int, mode: Mode, device: Device) -> ndarray:
    """The positions that `take` and `put` mean by an int64 index."""
    if mode == "raise":
        [index] = checked_positions([index], [extent], [axis])
    return confined(uploaded(index, device), extent, mode)


def raveled(positions: Sequence[Any], extents: Sequence[int]) -> Any:
    """Flat positions in C order, from one int64 array an axis."""
    flat = positions[0]
    for along, extent in zip(positions[1:], extents[1:], strict=True):
        flat = flat * extent + along
    return flat


def unraveled(flat: ndarray, extents: Sequence[int]) -> list[ndarray]:
    """One array of positions an axis, from flat ones in C order."""
    positions = []
    for extent in reversed(extents[1:]):
        positions.append(flat % extent)
        flat = flat // extent
    return [flat, *reversed(positions)]
