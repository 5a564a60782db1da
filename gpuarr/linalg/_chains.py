"""Products of many matrices, in the order that takes the fewest multiplications."""

from __future__ import annotations

from collections.abc import Sequence

from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from gpuarr._compose._operands import all_on_device
from gpuarr._core import ndarray
from gpuarr._products._contractions import dot


def _best_splits(sides: list[int]) -> dict[tuple[int, int], int]:
    """Where to split each run of the chain, in which matrix k is sides[k] by sides[k + 1]."""
    count = len(sides) - 1
    costs = {(start, start + 1): 0 for start in range(count)}
    splits = {}
    for length in range(2, count + 1):
        for start in range(count - length + 1):
            stop = start + length
            costs[start, stop], splits[start, stop] = min(
                (costs[start, k] + costs[k, stop] + sides[start] * sides[k] * sides[stop], k)
                for k in range(start + 1, stop)
            )
    return splits


def multi_dot(arrays: Sequence[ArrayLike], *, out: ndarray | None = None) -> ndarray:
    """Return the product of matrices, in the cheapest order. The first and last may be vectors."""
    chain = all_on_device(*arrays, beside=out)
    if len(chain) < 2:
        raise ValueError(f"Expecting at least two arrays, not {len(chain)}")
    if len(chain) == 2:
        return dot(chain[0], chain[1], out)
    first, *inner, last = chain
    if any(x.ndim != 2 for x in inner) or not {first.ndim, last.ndim} <= {1, 2}:
        raise LinAlgError(f"multi_dot takes matrices, not shapes {[x.shape for x in chain]}")
    rows = len(first) if first.ndim == 2 else 1
    columns = last.shape[1] if last.ndim == 2 else 1
    splits = _best_splits([rows, *map(len, chain[1:]), columns])

    def product(start: int, stop: int, into: ndarray | None = None) -> ndarray:
        if stop - start == 1:
            return chain[start]
        split = splits[start, stop]
        return dot(product(start, split), product(split, stop), into)

    return product(0, len(chain), out)
