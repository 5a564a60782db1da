"""Running a cascade of recursive stages along rows, by kernels/recursion.cuh."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._dtypes import real_dtype
from gpuarr._compose._templates import divided_up, launch, multiprocessors, packed
from gpuarr._core import ndarray
from gpuarr.scipy.signal._common import table
from gpuarr.scipy.signal._transitions import transitions

# What one launch holds in registers.
MOST_SECTIONS = 4
HIGHEST_ORDER = 32

_THREADS = 64
_CARRY_THREADS = 256
_CHUNKS_PER_MULTIPROCESSOR = 1024
_SHORTEST_CHUNK = 64
_FEWEST_CHUNKS = 4
# Shorter rows do not pay for the matrices, whose cost grows as the cube of a state's size.
_SHORTEST_CUT_ROW = 4096
_SAMPLES_PER_CUBE = 8


@functools.lru_cache(maxsize=64)
def _kept_transitions(
    data: bytes, dtype: np.dtype[Any], stages: int, first: int, count: int
) -> NDArray[np.float64] | None:
    return transitions(np.frombuffer(data, dtype).reshape(stages, 2, -1), first, count)


def _cut(rows: ndarray, weights: NDArray[Any], size: int) -> tuple[int, NDArray[Any] | None]:
    """A chunk's length and the matrices that carry states over chunks, or else the whole length."""
    length = rows.shape[-1]
    wanted = divided_up(rows.size, _CHUNKS_PER_MULTIPROCESSOR * multiprocessors(rows))
    first = (max(wanted, _SHORTEST_CHUNK) - 1).bit_length()
    if length < max(_FEWEST_CHUNKS << first, _SHORTEST_CUT_ROW, _SAMPLES_PER_CUBE * size**3):
        return length, None
    rounds = ((length - 1) >> first).bit_length()
    matrices = _kept_transitions(weights.tobytes(), weights.dtype, len(weights), first, rounds)
    return (length if matrices is None else 1 << first), matrices


def _carried(gaps: ndarray, matrices: ndarray) -> ndarray:
    """What each chunk's state lacks, given the gap between it and what the chunk before leaves."""
    parts: ndarray = gaps.view(real_dtype(gaps.dtype))
    spare = _core.empty(parts.shape, parts.dtype, "C", parts.device)
    grid = divided_up(parts.size, _CARRY_THREADS), _CARRY_THREADS
    for number in range(len(matrices)):
        numbers = (parts.size, *parts.shape[1:], number)
        launch("recursion::carry", grid, [parts, matrices], [spare], (), numbers)
        parts, spare = spare, parts
    sums: ndarray = parts.view(gaps.dtype)
    return sums


def run_cascade(
    rows: ndarray, weights: NDArray[Any], states: ndarray, is_sections: bool
) -> tuple[ndarray, ndarray]:
    """The results, and the states at the end. All have one dtype, and none may be empty.

    The weights' shape is (stages, 2, order + 1). The states' is the rows' but for the last axis,
    and then (stages, order) or their product.
    """
    rows, dtype, device = packed(rows), rows.dtype, rows.device
    stages, order, length = len(weights), weights.shape[-1] - 1, rows.shape[-1]
    count = rows.size // length
    chunk, matrices = _cut(rows, weights, stages * order * (2 if dtype.kind == "c" else 1))
    chunks = divided_up(length, chunk)
    uploaded = table(weights, device)
    results = _core.empty(rows.shape, dtype, "C", device)
    ends = _core.empty(states.shape, dtype, "C", device)

    def run(start: ndarray, end: ndarray, is_probe: bool) -> None:
        launch(
            "recursion::filter",
            (divided_up(count * chunks, _THREADS), _THREADS),
            [rows, uploaded, start],
            [results, end],
            (stages, order, int(is_sections)),
            (count, length, chunk, chunks, int(is_probe)),
        )

    def corrected(guess: ndarray, powers: ndarray) -> ndarray:
        probed = _core.empty(guess.shape, dtype, "C", device)
        run(guess, probed, is_probe=True)
        return guess + _carried(_core.where(probed == guess, 0, probed - guess), powers)

    if matrices is not None:
        guess = _core.full((count, chunks, stages * order), 0, dtype, "C", device)
        guess[:, 0] = states.reshape(count, -1)
        # Starting from rest rings louder than a signal in the stop band ever does, and so rounds
        # worse than a serial loop. The second correction removes that.
        powers = table(matrices, device)
        states = corrected(corrected(guess, powers), powers)
    run(states, ends, is_probe=False)
    return results, ends
