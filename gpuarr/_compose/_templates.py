"""Launching the function templates of src/cuda/kernels, as "header::function"."""

import functools
from collections.abc import Sequence

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray


def launch(
    name: str,
    grid: tuple[int, int],
    inputs: Sequence[ndarray],
    outputs: Sequence[ndarray],
    constants: Sequence[int],
    numbers: Sequence[float],
    shared_bytes: int = 0,
) -> None:
    """Queues a kernel on a GPU, with so many blocks and threads. The outputs must be contiguous.

    A kernel is compiled for the first input's dtype (uint8 for bool), the threads and the
    constants. `shared_bytes` is the size of its `extern __shared__` array.
    """
    if inputs[0].dtype.kind == "b":
        inputs = (inputs[0].view(np.uint8), *inputs[1:])
    arrays = tuple(map(packed, inputs))
    given = (*grid, shared_bytes, len(constants), *constants, *numbers)
    _core.run_routine(name, arrays[0].device, arrays, tuple(outputs), given)


def packed(array: ndarray) -> ndarray:
    return array if array._c_contiguous else array.copy()


def divided_up(count: int, size: int) -> int:
    return -(-count // size)


def share_of(length: int, parts: int, unit: int) -> int:
    """The least multiple of `unit` by which a length falls into no more than so many parts."""
    return unit * divided_up(length, unit * max(parts, 1))


_properties = functools.cache(_core.cuda_properties)


def properties(array: ndarray) -> "_core._Properties":
    """Those of the array's GPU."""
    return _properties(array.device.index)


def multiprocessors(array: ndarray) -> int:
    return properties(array)["multiprocessors"]
