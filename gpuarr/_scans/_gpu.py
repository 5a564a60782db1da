"""Scans on a GPU: the choice of a kernel, and the shape of its tiles.

The kernels see dense memory as a matrix, and scan down its columns. The axes that lie inside the
scanned one make the columns, and the others the rows, so a fold begins anew every `length` rows.
"""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._creation import empty_like

_BLOCK_SHIFT = 8  # GA_BLOCK_SHIFT
_WARP_THREADS = 32
_PACKET_BYTES = 16

_THREAD_BYTES = 128  # of a tile, at most; one of complex128 must fit in 48 KiB
_RESIDENT_BLOCKS = 5  # on a multiprocessor, which caps a thread's registers
_STRIP_BYTES = 128
_RADIX_SHIFT = 5
_PAUSE_NANOSECONDS = 100

# A thread a column suffices for folds this short, or for this many packets in each step.
_SHORT_LENGTH = 64
_MANY_PACKETS = 1 << 15


class _Tiling(NamedTuple):
    """The numbers of the routine scan_tiles. Those from `rows` on are ga::Tiling's."""

    width: int
    items: int
    resident_blocks: int
    blocks: int
    rows: int
    columns: int
    length: int
    tile_rows: int
    column_shift: int
    strips: int
    levels: int
    radix_shift: int
    entries: int
    pause: int


def _divide_up(number: int, divisor: int) -> int:
    return -(-number // divisor)


def _rows_of_a_tile(capacity: int, rows: int, length: int, multiple: int) -> int:
    """Whole folds if they nearly fill a tile, since then no tile waits for another."""
    if rows <= capacity:
        return capacity
    whole = capacity - capacity % math.lcm(length, multiple)
    return whole if 4 * whole >= 3 * capacity else capacity


@functools.lru_cache(maxsize=256)
def _tiling(rows: int, columns: int, length: int, itemsize: int) -> _Tiling:
    # With an odd number, threads that read their runs in step use different banks.
    items = min(_THREAD_BYTES // itemsize - 1, 31) | 1
    widest = min(_STRIP_BYTES // itemsize, _WARP_THREADS)
    column_shift = (min(columns, widest) - 1).bit_length()
    strips = _divide_up(columns, 1 << column_shift)
    slot_shift = _BLOCK_SHIFT - column_shift
    width = _PACKET_BYTES // itemsize
    aligned_rows = width // math.gcd(width, columns)
    tile_rows = _rows_of_a_tile(items << slot_shift, rows, length, aligned_rows)
    if (tile_rows if strips == 1 else 1) % aligned_rows:
        width = 1

    tiles = _divide_up(rows, tile_rows)
    radix_shift = min(slot_shift, _RADIX_SHIFT)
    levels = _divide_up((tiles - 1).bit_length(), radix_shift) if tile_rows % length else 0
    level_sizes = (_divide_up(tiles, 1 << level * radix_shift) for level in range(levels))
    return _Tiling(
        width=width,
        items=items,
        resident_blocks=_RESIDENT_BLOCKS,
        blocks=tiles * strips,
        rows=rows,
        columns=columns,
        length=length,
        tile_rows=tile_rows,
        column_shift=column_shift,
        strips=strips,
        levels=levels,
        radix_shift=radix_shift,
        entries=sum(level_sizes) * columns,
        pause=_PAUSE_NANOSECONDS,
    )


def _plan(size: int, columns: int, length: int, itemsize: int) -> tuple[str, tuple[int, ...]]:
    """A routine and its numbers."""
    width = 1 if columns * itemsize % _PACKET_BYTES else _PACKET_BYTES // itemsize
    is_wide = columns * itemsize >= _STRIP_BYTES or columns > _WARP_THREADS
    if is_wide and (length <= _SHORT_LENGTH or size // length >= _MANY_PACKETS * width):
        return "scan_columns", (width, size // length, columns, length)
    return "scan_tiles", _tiling(size // columns, columns, length, itemsize)


def _dense(array: ndarray, order: list[int]) -> ndarray:
    """The elements with no gaps, and with the axes in this order in memory."""
    array = array.transpose(order)
    return array if array._c_contiguous else array.copy()


def scan(
    ufunc_number: int, x: ndarray, axis: int, starts: ndarray | None, dtype: np.dtype[Any]
) -> ndarray:
    """The scan of an array that is not empty, and casts safely to `dtype`."""
    result = empty_like(x, dtype)
    strides = result.strides
    order = sorted(range(x.ndim), key=strides.__getitem__, reverse=True)
    source = _dense(x, order)
    routine, numbers = _plan(x.size, strides[axis] // dtype.itemsize, x.shape[axis], dtype.itemsize)
    inputs = (source, source if starts is None else _dense(starts, order))
    _core.run_routine(
        routine, x.device, inputs, (result,), (ufunc_number, int(starts is not None), *numbers)
    )
    return result
