"""Stacks of matrices as src/cuda/routines/solver.c takes them, and the calls to it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._creation._matrices import eye

# A batched routine gives a matrix one block of threads, so larger ones must come in numbers.
_ROWS_PER_MATRIX = 16

# No values make these fail, so nothing reads their infos, which then need no zeros.
_INFALLIBLE = frozenset(
    ["divide_by_lu", "geqrf", "getrs", "getrs_batched", "orgqr", "trsm", "trsm_batched"]
)


class Stack:
    """The leading axes of an operand, and its device.

    The libraries overwrite their operands and read them by columns, so they work on transposed
    copies. Those keep the leading axes, and are flattened only for the call.
    """

    def __init__(self, a: ndarray) -> None:
        self.shape = a.shape[:-2]
        self.count = math.prod(self.shape)
        self.side = max(a.shape[-2:])
        self.device = a.device

    def suits_batching(self, largest_side: int) -> bool:
        """Whether the matrices are many and small."""
        return self.count > 1 and self.side <= min(largest_side, self.count * _ROWS_PER_MATRIX)

    def empty(self, dtype: DTypeLike, *extents: int) -> ndarray:
        """Room for an array of these extents for each matrix."""
        return _core.empty(self.shape + extents, dtype, "C", self.device)

    def identities(self, dtype: DTypeLike, width: int, height: int) -> ndarray:
        """The first columns of an identity matrix, for each matrix."""
        columns = self.empty(dtype, width, height)
        columns[...] = eye(width, height, dtype=dtype, device=self.device)
        return columns

    def columns(self, a: ndarray) -> ndarray:
        """A transposed copy, broadcast to this stack."""
        copy = self.empty(a.dtype, a.shape[-1], a.shape[-2])
        copy[...] = a.mT
        return copy

    def run(
        self,
        name: str,
        *outputs: ndarray,
        inputs: Sequence[ndarray] = (),
        numbers: Sequence[int] = (),
    ) -> ndarray:
        """Queues a routine, and returns each matrix's `info`, which is 0 unless it failed."""
        if name in _INFALLIBLE:
            infos = self.empty(np.int32)
        else:
            infos = _core.full(self.shape, 0, np.int32, "C", self.device)
        written = self._flattened([*outputs, infos])
        _core.run_routine(name, self.device, self._flattened(inputs), written, tuple(numbers))
        return infos

    def _flattened(self, arrays: Sequence[ndarray]) -> tuple[ndarray, ...]:
        return tuple(x.reshape(self.count, *x.shape[len(self.shape) :]) for x in arrays)


def any_failed(infos: ndarray, *results: ndarray) -> bool:
    """Waits for a routine's outcome. Its results are queued first, lest the GPU idle meanwhile."""
    _core.evaluate(*results)
    return bool(infos.get().any())
