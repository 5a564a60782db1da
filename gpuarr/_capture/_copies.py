"""Copies between users' host arrays and a graph's own host memory."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from concurrent.futures import Executor

# One thread copies at a fraction of the rate at which a GPU transfers.
_THREAD_BYTES = 2 << 20
_MAX_THREADS = 8


@functools.cache
def _pool(process: int) -> Executor:
    """Keyed on the process, since threads do not survive a fork."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_MAX_THREADS, "gpuarr-copy")


def copy_into(target: NDArray[Any], source: NDArray[Any]) -> None:
    if target.nbytes < 2 * _THREAD_BYTES:
        target[...] = source
        return
    count = min(_MAX_THREADS, target.nbytes // _THREAD_BYTES)
    axis = max(range(target.ndim), key=lambda n: (target.shape[n] >= count, abs(target.strides[n])))
    parts = [np.array_split(array, count, axis) for array in (target, source)]
    list(_pool(os.getpid()).map(np.copyto, *parts))


def copy_of(source: NDArray[Any]) -> NDArray[Any]:
    target = np.empty_like(source)
    copy_into(target, source)
    return target
