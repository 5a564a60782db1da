"""Our entries in Dask's tables. The other tables lead here through NumPy's functions."""

from __future__ import annotations

import contextlib
import math
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._creation._filled import empty, full

# Among mixed chunks Dask follows the highest. NumPy's is 0; its subclasses' and Dask's start at 10.
PRIORITY = 1.0


def _settle_and_measure(chunk: ndarray) -> int:
    """The device bytes of a chunk, which this starts computing.

    A worker measures each task's result, and then takes it for done and for independent of the
    task's inputs. Left pending, it would keep them alive, and hand its work to a later task.
    """
    with contextlib.suppress(MemoryError):  # Dask would only log it; the first reader raises it
        _core.evaluate(chunk)
    stored = [extent for extent, stride in zip(chunk.shape, chunk.strides) if stride or not extent]
    return math.prod(stored) * chunk.itemsize


def _count(chunk: ndarray, **options: Any) -> ndarray:
    """How many elements each result of a reduction takes in, with no upload."""
    from dask.array.dispatch import numel_lookup

    counts = np.asarray(numel_lookup.dispatch(np.ndarray)(chunk, **options))
    count = counts.flat[0] if counts.size else 0
    return full(counts.shape, count, counts.dtype, device=chunk.device)


def _to_host(chunk: ndarray, **options: Any) -> Any:
    return chunk.get()


def register_size() -> None:
    from dask.sizeof import sizeof

    sizeof.register(ndarray, _settle_and_measure)


def register_type() -> None:
    from dask.array import chunk_types, dispatch

    chunk_types.register_chunk_type(ndarray)
    dispatch.empty_lookup.register(ndarray, empty)
    dispatch.numel_lookup.register(ndarray, _count)
    dispatch.percentile_lookup.register(ndarray, dispatch.percentile_lookup.dispatch(np.ndarray))
    dispatch.to_numpy_dispatch.register(ndarray, _to_host)
