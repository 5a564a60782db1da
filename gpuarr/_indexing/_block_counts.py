"""Counts and sums by bin on a GPU, by kernels/counting.cuh."""

import numpy as np

from gpuarr import _core
from gpuarr._compose._templates import divided_up, launch, multiprocessors, packed, share_of
from gpuarr._core import ndarray

MOST_COUNTS = 8192
_MOST_SUMS = 4096

_FEWEST_VALUES = 2**16
_THREADS = 512
_BLOCKS_PER_MULTIPROCESSOR = 2


def suits_blocks(values: ndarray) -> bool:
    return values.device.kind == "cuda" and values.size >= _FEWEST_VALUES


def _run(
    name: str, inputs: list[ndarray], table: ndarray, constants: list[int], *numbers: int
) -> None:
    size, blocks = inputs[0].size, _BLOCKS_PER_MULTIPROCESSOR * multiprocessors(table)
    share = min(share_of(size, blocks, 8 * _THREADS), 2**31)  # a block's counts have 32 bits
    grid = divided_up(size, share), _THREADS
    launch(name, grid, inputs, [table], constants, (size, share, len(table), *numbers))


def counts_by_blocks(values: ndarray, edges: ndarray | None, bins: int) -> ndarray:
    """Without edges, which have the values' dtype, each value is the number of its bin."""
    counts, values = _core.full((bins,), 0, np.int64, "C", values.device), packed(values)
    inputs = [values, values if edges is None else edges]
    _run("counting::count", inputs, counts, [MOST_COUNTS, edges is not None])
    return counts


def sums_of_limbs(
    bins: ndarray, count: int, weights: ndarray, top: int, bits: int, limbs: int
) -> ndarray:
    """The sums of float32 or float64 weights in so many bins, with a row for each limb."""
    table = _core.full((count, limbs), 0, np.int64, "C", weights.device)
    if table.size <= _MOST_SUMS:
        _run("counting::weigh", [weights, bins], table, [_MOST_SUMS], limbs, bits, bits - top)
    else:
        _run("counting::spread", [weights, bins], table, [], limbs, bits, bits - top)
    return table.T
