"""Recognising the inputs of a job of format 1, which has no checksums of its tasks' blocks."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from gpuarr.pairwise._planning import spans
from gpuarr.pairwise._sources import SLAB_BYTES, Source, file_stamp, slabs

_SAMPLES = 64
_SAMPLE_LENGTH = 1024


def upgrade(state: dict[str, Any]) -> None:
    """Describe the job as format 2 does. What identified its inputs moves to `crcs`."""
    job = state["job"]
    if job["metric"] == "function":
        job["kernel"] = None
    inputs = [job[name] for name in "xy" if job[name] is not None]
    state["crcs"] = [(each.pop("checksum"), each.pop("file")) for each in inputs]


def matches(source: Source, crc: int, stamp: list[int] | None) -> bool:
    """The CRC-32 is of the whole input, or of samples of a large one. Only those have a stamp."""
    is_sampled = _crc(source, _samples(*source.shape)) == crc
    if stamp is not None:
        return is_sampled and stamp == file_stamp(source.path)
    return is_sampled or _crc(source, _all_blocks(*source.shape, source.dtype.itemsize)) == crc


def _crc(source: Source, places: Iterable[tuple[slice, slice]]) -> int:
    crc = 0
    for place in places:
        crc = zlib.crc32(np.ascontiguousarray(source.read(*place), source.dtype).data, crc)
    return crc


def _all_blocks(rows: int, length: int, itemsize: int) -> Iterator[tuple[slice, slice]]:
    for slab in slabs(rows, length * itemsize):
        for span in spans(0, length, max(1, SLAB_BYTES // itemsize)):
            yield slab, span


def _samples(rows: int, length: int) -> Iterator[tuple[slice, slice]]:
    run = min(length, _SAMPLE_LENGTH)
    for index in range(_SAMPLES):
        row = index * (rows - 1) // (_SAMPLES - 1)
        start = index * (length - run) // (_SAMPLES - 1)
        yield slice(row, row + 1), slice(start, start + run)
