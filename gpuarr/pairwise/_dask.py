"""Pairwise matrices of Dask arrays: a task for each pair of blocks of whole rows."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.utils import parse_bytes
from numpy.typing import NDArray

import gpuarr as ga
from gpuarr._compose._operands import device_of
from gpuarr.pairwise._planning import length_of, spans
from gpuarr.pairwise._sources import FileSource, Source, open_pair, open_source

_INSTEAD = {
    "out": "the result is lazy; write it with its store or to_zarr method",
    "devices": "each worker uses its selected device; start one worker for each GPU",
    "progress": "the result is lazy; use distributed.progress or dask.diagnostics.ProgressBar",
}


def blockwise(function: Callable[..., Any], x: Any, y: Any, **parameters: Any) -> Any:
    """Return `distances` or `gram` as a lazy Dask array. x or y is one."""
    for option, cure in _INSTEAD.items():
        value = parameters.pop(option, None)
        if value is not None and not (option == "progress" and value is False):
            raise ValueError(f"{option}= cannot be used with Dask arrays: {cure}")
    of_blocks: Callable[..., Any] = partial(function, progress=False, **parameters)
    for name, value in ("x", x), ("y", y):
        if isinstance(value, da.Array) and any(map(math.isnan, value.shape)):
            raise ValueError(
                f"the shape of {name} is unknown: call {name}.compute_chunk_sizes() first"
            )
    with ExitStack() as files:
        sources = open_pair(x, y, files)
    # With no rows this computes nothing, but checks the parameters and tells the dtype.
    samples = [np.empty((0, source.shape[1]), source.dtype) for source in sources]
    meta = of_blocks(*samples, devices="cpu")
    operands = list(map(_whole_rows, sources, _row_chunks(sources, meta.itemsize)))
    if (device := device_of(*(operand._meta for operand in operands))) is not None:
        meta = ga.asarray(meta, device=device)
    if callable(parameters.get("kernel")):
        # Dask would name it by its code, and serve old blocks after a change to what it reads.
        of_blocks = _Unique(of_blocks)
    elif y is None:
        return _symmetric(of_blocks, operands[0], meta)
    return _all_pairs(of_blocks, operands[0], operands[-1], meta, "pairwise")


@dataclass(frozen=True)
class _Unique:
    """A function that Dask takes for no other, and does not look into."""

    function: Callable[..., Any]
    token: str = field(default_factory=lambda: os.urandom(16).hex())

    def __call__(self, *blocks: Any) -> Any:
        return self.function(*blocks)

    def __dask_tokenize__(self) -> str:
        return self.token


def _all_pairs(of_blocks: Callable[..., Any], x: Any, y: Any, meta: Any, name: str) -> Any:
    options = {"dtype": meta.dtype, "meta": meta, "align_arrays": False, "token": name}
    return da.blockwise(partial(_unwrapped, of_blocks), "ij", x, "ik", y, "jk", **options)


def _unwrapped(of_blocks: Callable[..., Any], x: list[Any], y: list[Any]) -> Any:
    """Dask passes a list of the blocks along the vectors, which has one."""
    return of_blocks(*x, *y)


def _symmetric(of_blocks: Callable[..., Any], x: Any, meta: Any) -> Any:
    """One triangle and its mirror image, in one layer: Dask goes through all tasks for each."""
    # It lends its names and chunks. The arrays of query planning take a graph in no other way.
    model = _all_pairs(of_blocks, x, x, meta, "symmetric-pairwise")
    keys, blocks = model.__dask_keys__(), [key for (key,) in x.__dask_keys__()]
    tasks: dict[Any, Any] = {}
    for i, j in itertools.combinations(range(len(blocks)), 2):
        tasks[keys[i][j]] = of_blocks, blocks[i], blocks[j]
        tasks[keys[j][i]] = np.transpose, keys[i][j]
    tasks |= {keys[i][i]: (of_blocks, block) for i, block in enumerate(blocks)}
    rebuild, arguments = model.__dask_postpersist__()
    return rebuild(HighLevelGraph.from_collections(keys[0][0][0], tasks, [x]), *arguments)


def _row_chunks(sources: list[Source], itemsize: int) -> list[tuple[int, ...]]:
    """The inputs' own, cut further where a block of the result would outgrow Dask's chunk size."""
    budget = parse_bytes(dask.config.get("array.chunk-size"))
    chunks = [_fitting_rows(source, budget) for source in sources]
    entries = max(1, budget // itemsize)
    # Against a few rows, such as the centres of k-means, a block can be tall.
    across = [min(max(1, *other), math.isqrt(entries)) for other in reversed(chunks)]
    return [_cut(own, entries // other) for own, other in zip(chunks, across)]


def _fitting_rows(source: Source, budget: int) -> tuple[int, ...]:
    """Chunks of whole rows that are no larger than the budget, or than the source's chunks are."""
    itemsize = source.dtype.itemsize
    rows: tuple[int, ...] = source.shape[:1]
    if isinstance(source.array, da.Array):
        rows = source.array.chunks[0]
        budget = max(budget, math.prod(map(max, source.array.chunks)) * itemsize)
    return _cut(rows, max(1, budget // (source.shape[1] * itemsize)))


def _cut(chunks: tuple[int, ...], longest: int) -> tuple[int, ...]:
    parts = [length_of(part) for chunk in chunks for part in spans(0, chunk, longest)]
    return tuple(parts) or (0,)


def _whole_rows(source: Source, rows: tuple[int, ...]) -> Any:
    """The source as a Dask array, with these chunks of rows."""
    chunks = (rows, source.shape[1:])
    if isinstance(source.array, da.Array):
        return source.array.rechunk(chunks)
    is_file = isinstance(source, FileSource)
    if source.path is None or not (is_file or isinstance(source.array, np.ndarray)):
        return da.from_array(source.array, chunks)
    # Dask would read a memmap whole, to copy it and again to name it.
    bounds = itertools.pairwise(itertools.accumulate(rows, initial=0))
    path = os.path.abspath(source.path)
    meta = np.empty((0, 0), source.dtype)
    blocks = []
    for part in itertools.starmap(slice, bounds):
        shape = length_of(part), source.shape[1]
        read = (
            partial(_read_rows, path, part) if is_file else partial(np.asarray, source.array[part])
        )
        blocks.append(da.from_array(_Rows(_Unique(read), shape, source.dtype), -1, meta=meta))
    return da.concatenate(blocks)


@dataclass(frozen=True)
class _Rows:
    """A block of a file, which is read when its task runs."""

    read: _Unique
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    ndim = 2

    def __getitem__(self, key: Any) -> Any:
        return self.read()[key]

    def __dask_tokenize__(self) -> str:
        return self.read.token


def _read_rows(path: str, rows: slice) -> NDArray[Any]:
    with ExitStack() as files:
        source = open_source(path, path, files)
        if length_of(rows) == 0:
            return np.empty((0, source.shape[1]), source.dtype)
        return source.read(rows, slice(0, source.shape[1]))
