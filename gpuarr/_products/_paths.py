"""The order in which einsum contracts its operands, in the notation of numpy.einsum_path."""

import functools
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from gpuarr._core import ndarray
from gpuarr._products._subscripts import Labels

Path: TypeAlias = list[tuple[int, ...]]
# The extent of each label of an operand.
_Operand: TypeAlias = Mapping[int, int]

# Each further operand triples the search for the cheapest path.
_MOST_SEARCHED = 10


def _splits(group: int) -> Iterator[tuple[int, int]]:
    """Each way to cut a set of bits in two."""
    others = part = group & group - 1
    while part:
        yield group ^ part, part
        part = part - 1 & others


def _cheapest_path(operands: Sequence[_Operand], output: Labels) -> Path:
    """The path with the fewest multiplications. A group of operands has a bit for each."""
    extents = {label: extent for operand in operands for label, extent in operand.items()}
    holders = {
        label: sum(1 << number for number, operand in enumerate(operands) if label in operand)
        for label in extents
    }

    @functools.cache
    def open_labels(group: int) -> frozenset[int]:
        """Those that the group's product keeps."""
        return frozenset(
            label
            for label, held in holders.items()
            if held & group and (held & ~group or label in output)
        )

    def cost(left: int, right: int) -> int:
        own = math.prod(map(extents.__getitem__, open_labels(left) | open_labels(right)))
        return own + best(left)[0] + best(right)[0]

    @functools.cache
    def best(group: int) -> tuple[int, tuple[int, ...]]:
        """The least cost of a group's product, and the halves that it is made from."""
        return min(((cost(*halves), halves) for halves in _splits(group)), default=(0, ()))

    def steps(group: int) -> Iterator[tuple[int, ...]]:
        if halves := best(group)[1]:
            for half in halves:
                yield from steps(half)
            yield tuple(map(waiting.index, halves))
            waiting[:] = [*(other for other in waiting if other not in halves), group]

    waiting = [1 << number for number in range(len(operands))]
    return list(steps(sum(waiting)))


def _numpy_path(operands: Sequence[_Operand], output: Labels, optimize: Any) -> Path:
    numbers: dict[int, int] = {}
    arguments: list[Any] = []
    for operand in operands:
        labels = [label for label in operand if operand[label] > 1]  # NumPy has only 52
        arguments.append(np.broadcast_to(False, [operand[label] for label in labels]))
        arguments.append([numbers.setdefault(label, len(numbers)) for label in labels])
    arguments.append([numbers[label] for label in output if label in numbers])
    path, _ = np.einsum_path(*arguments, optimize=optimize)
    return [tuple(step) for step in path[1:]]


def find_path(operands: Sequence[_Operand], output: Labels, optimize: Any) -> Path:
    """Which operands to contract at each step, as einsum's `optimize` asks."""
    if optimize is None or isinstance(optimize, bool):
        if len(operands) <= 2:
            return [tuple(range(len(operands)))]
        optimize = "greedy"
    if isinstance(optimize, str):
        # By default NumPy gives up on pairs whose product is larger than every operand.
        optimize = (optimize, sys.maxsize)
    match optimize:
        case ["optimal", limit]:
            if len(operands) <= _MOST_SEARCHED:
                return _cheapest_path(operands, output)
            optimize = ("greedy", limit)
    return _numpy_path(operands, output, optimize)


def einsum_path(
    *operands: Any, optimize: Any = "greedy", einsum_call: Any = False
) -> tuple[list[Any], str]:
    """Return NumPy's order of contractions for `einsum`, and its report. Only shapes are read."""
    outlines = [np.broadcast_to(0.0, x.shape) if isinstance(x, ndarray) else x for x in operands]
    return np.einsum_path(*outlines, optimize=optimize, einsum_call=einsum_call)
