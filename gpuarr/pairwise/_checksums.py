"""Checksums of the blocks that tasks read, computed on the device that holds them anyway.

A checksum is a sum of a term for each element, so it does not depend on how a block is cut, or on
the order in which devices finish. The terms are part of the format in docs/features/pairwise.md.
"""

from __future__ import annotations

import itertools
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._dask._tokens import scramble
from gpuarr._runtime._devices import Device
from gpuarr.pairwise._planning import Plan, spans
from gpuarr.pairwise._sources import Source

Checksums = tuple[int, int]  # of the panels of x, and of the blocks that went by them

_MODULUS = 2**64
_SPREAD = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio


def added(first: Checksums, second: Checksums) -> Checksums:
    return (first[0] + second[0]) % _MODULUS, (first[1] + second[1]) % _MODULUS


def terms(block: ndarray, rows: slice, columns: slice, length: int) -> ndarray:
    """A hash of each element's bits and its place in the input. A sum of them stores nothing."""
    first = rows.start * length + columns.start + 1
    places = _core.positions(block.shape, first, [length, 1], block.device).astype(np.uint64)
    return scramble(places * _SPREAD + block.view(f"u{block.itemsize}"))


def of_tasks(plan: Plan, done: int, x: Source, y: Source, device: Device) -> Checksums:
    """What the first tasks would record if they ran now. It reads their data once."""
    reads = defaultdict(list)
    for _, tile, span in itertools.islice(plan.tasks(), done):
        reads[x, span.start, span.stop].append((0, tile.rows))
        if not plan.is_on_diagonal(tile):
            reads[y, span.start, span.stop].append((1, tile.columns))
    totals = [0, 0]
    for (source, start, stop), blocks in reads.items():
        height = plan.rows if source is x else plan.columns
        stretches = list(spans(start, stop, plan.stretch))
        parts = spans(0, max(rows.stop for _, rows in blocks), height)
        by_row = np.concatenate([_of_rows(source, part, stretches, device) for part in parts])
        for side, rows in blocks:
            totals[side] += int(by_row[rows].sum())
    return totals[0] % _MODULUS, totals[1] % _MODULUS


def _of_rows(
    source: Source, rows: slice, stretches: list[slice], device: Device
) -> NDArray[np.uint64]:
    totals = np.zeros(rows.stop - rows.start, np.uint64)
    for stretch in stretches:
        block = source.fetch(rows, stretch, device)
        totals += terms(block, rows, stretch, source.shape[1]).sum(axis=1).get()
        del block
    return totals
