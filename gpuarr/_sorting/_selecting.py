"""Elements of given ranks in long rows, and partitions, by kernels/ranks.cuh and dealing.cuh."""

from __future__ import annotations

import math

import numpy as np

from gpuarr import _core
from gpuarr._compose._templates import divided_up, launch, multiprocessors, packed, share_of
from gpuarr._core import ndarray
from gpuarr._sorting import _rows

MOST_RANKS = 8  # in a row

_PICKING_THREADS = 512
_PICKING_BLOCKS = 2  # for each multiprocessor
_LEAST_SHARE = 8 * _PICKING_THREADS

_DEALING_THREADS = 256
_DEALING_WARPS = 32  # for each multiprocessor
_WARP = 32


def suits_selection(rows: ndarray) -> bool:
    """Whether to select along the last axis. Shorter rows are sorted as soon, in shared memory."""
    is_long = _rows.BLOCK_LENGTH < rows.shape[-1] < 2**32
    return is_long and rows.size > 0 and rows.device.kind == "cuda" and rows.dtype.kind in "iuf"


def _as_bits(rows: ndarray) -> ndarray:
    bits: ndarray = packed(rows).view(f"u{rows.itemsize}")
    return bits


def _order_of(rows: ndarray) -> tuple[bool, bool]:
    return rows.dtype.kind == "f", rows.dtype.kind != "u"


def _search(rows: ndarray, ranks: ndarray) -> tuple[ndarray, ndarray]:
    """The elements of the ranks along a last axis, and the finished searches for them."""
    length, count, wanted = rows.shape[-1], math.prod(rows.shape[:-1]), ranks.shape[-1]
    shape, device = (*rows.shape[:-1], wanted), rows.device
    bits = min(11 if wanted <= MOST_RANKS // 2 else 10, 8 * rows.itemsize)
    share = share_of(length, _PICKING_BLOCKS * multiprocessors(rows) // count, _LEAST_SHARE)
    parts, passes = divided_up(length, share), divided_up(8 * rows.itemsize, bits)
    searches = _core.full((*shape, 2), 0, np.int64, "C", device)
    searches[..., 1] = ranks
    found = _core.empty(shape, rows.dtype, "C", device)
    pooled = _core.full((count * (parts > 1), (wanted << bits) + 1), 0, np.uint32, "C", device)
    inputs, outputs = [_as_bits(rows)], [searches, found, pooled]
    grid, constants = (count * parts, _PICKING_THREADS), (*_order_of(rows), wanted, bits)
    step = 1 if parts > 1 else passes
    for first in range(0, passes, step):
        launch(
            "ranks::pick", grid, inputs, outputs, constants, (length, share, first, first + step)
        )
    return found, searches


def pick(rows: ndarray, ranks: ndarray) -> ndarray:
    """What sorted rows would hold at a few ranks, which lie along a last axis and must exist."""
    return _search(rows, ranks)[0]


def partition_rows(rows: ndarray, rank: int, *, indices: bool) -> ndarray:
    """Contiguous rows that are partitioned at a rank, or the indices that would do so."""
    rows = packed(rows)
    length, count, device = rows.shape[-1], math.prod(rows.shape[:-1]), rows.device
    searches = _search(rows, _core.full((1,), rank, np.int64, "C", device))[1]
    share = share_of(length, _DEALING_WARPS * multiprocessors(rows) // count, 8 * _WARP)
    shares = count * divided_up(length, share)
    result = _core.empty(rows.shape, np.int64 if indices else rows.dtype, "C", device)
    piles = _core.empty((shares, 3), np.uint32, "C", device)
    grid = divided_up(shares * _WARP, _DEALING_THREADS), _DEALING_THREADS
    for is_counting in (True, False) if shares > count else (False,):
        launch(
            "dealing::partition",
            grid,
            [_as_bits(rows), searches],
            [result, piles],
            (*_order_of(rows), indices),
            (length, share, shares, is_counting, rank),
        )
    return result
