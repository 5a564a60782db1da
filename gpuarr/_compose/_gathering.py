"""Arrays of positions, and reading and writing at them.

Nothing here checks a position or waits for the device: each must be an integer from 0 up to its
axis's length, and the caller must make sure of it.
"""

from collections.abc import Sequence
from typing import Literal, SupportsIndex

import numpy as np

from gpuarr import _core
from gpuarr._compose._layout import dense_strides
from gpuarr._core import ndarray
from gpuarr._runtime._devices import DeviceLike
from gpuarr._runtime._recording import state

_NOWHERE = -(2**62)


def numbered(shape: Sequence[int], device: DeviceLike | None, start: int = 0) -> ndarray:
    """Consecutive int64 numbers in C order, lazily."""
    return _core.positions(
        shape, start, (1,) if len(shape) == 1 else dense_strides(shape, 1), device
    )


def diagonal_numbers(shape: Sequence[SupportsIndex], device: DeviceLike | None) -> ndarray:
    """How far above the main diagonal each element of a matrix lies, lazily."""
    return _core.positions(shape, 0, (-1, 1), device)


def positions_along(like: ndarray, axis: int) -> ndarray:
    """0, 1, 2, ... along one axis of an array, in a shape that broadcasts against it."""
    shape = [n if index == axis % like.ndim else 1 for index, n in enumerate(like.shape)]
    return _core.positions(shape, 0, [1] * like.ndim, like.device)


def _offsets(array: ndarray, indices: Sequence[ndarray]) -> ndarray:
    """How many bytes each indexed element lies from the first."""
    terms = [
        index.astype(np.int64, copy=False) * stride
        for index, stride in zip(indices, array.strides, strict=True)
    ]
    return sum(terms[1:], terms[0]) if terms else _core.positions((), 0, (), array.device)


def gather(array: ndarray, indices: Sequence[ndarray]) -> ndarray:
    """`array[indices]`, lazily and in C order. There is one index an axis, and they broadcast."""
    return _core.gather(array, _offsets(array, indices))


def gather_along(array: ndarray, index: ndarray, axis: int) -> ndarray:
    """numpy.take_along_axis."""
    indices = [
        index if other == axis % array.ndim else positions_along(array, other)
        for other in range(array.ndim)
    ]
    return gather(array, indices)


def scatter(
    array: ndarray,
    indices: Sequence[ndarray],
    values: ndarray,
    where: ndarray | None = None,
    combine: Literal["assign", "add", "maximum"] = "assign",
) -> None:
    """`array[indices] = values`, at once, wherever the bool array `where` is true.

    The indices, values and `where` broadcast together, and may be computed from the array. An
    index may be anything where `where` is false. "assign" takes any dtype, and keeps any one of
    the values that meet at an element. The others are atomic, and take 32- and 64-bit integers.
    """
    offsets = _offsets(array, indices)
    if state.recorder is not None and state.recorder.failure is not None:
        # The function itself would have stopped at its failed check.
        offsets = _core.where(state.recorder.failure == 0, offsets, _NOWHERE)
    if where is not None:
        offsets = _core.where(where, offsets, _NOWHERE)
    _core.scatter(array, offsets, values, combine)
