"""Random positions: permutations, and samples with or without weights and replacement.

Only exact arithmetic stands between the random bits and the positions, so that a seed gives the
same ones on every device.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._dtypes import FLOAT64, INT64
from gpuarr._compose._gathering import gather, scatter
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr._indexing._nonzero import count_nonzero, flatnonzero
from gpuarr._runtime._devices import Device
from gpuarr._runtime._recording import state as capturing
from gpuarr._scans._cumulative import scan
from gpuarr._sorting._functions import argsort
from gpuarr._ufuncs import frexp
from gpuarr.random._bit_generator import BitGenerator
from gpuarr.random._draw import read_parameter

# Below this share of the population, a sample without replacement drops its few repeats.
_SPARSE_SHARE = 0.125

_WEIGHT_STEPS = 2.0**62

# Shorter permutations would not repay a wait and a second sort, and longer ones have many ties.
_SORTED_BY_HALVES = range(2**22, 2**29)
_ALL_BITS = np.uint64(2**64 - 1)


def _integers(source: BitGenerator, largest: Any, shape: Shape, device: Device) -> ndarray:
    """Uniform uint64 from 0 to `largest`, which is a uint64 on the host or the device."""
    stream = source._reserve("a permutation or choice", shape, device)
    return _core.apply("random_integer", np.uint64, device, (*stream, largest))


def random_orders(source: BitGenerator, shape: Shape, axis: int, device: Device) -> ndarray:
    """An independent permutation of each line along an axis, from sorting 64 random bits."""
    is_long = len(shape) == 1 and shape[0] in _SORTED_BY_HALVES
    if is_long and device.kind == "cuda" and capturing.recorder is None:
        return _order_by_halves(source, shape, device)
    return argsort(_integers(source, _ALL_BITS, shape, device), axis, kind="stable")


def _order_by_halves(source: BitGenerator, shape: Shape, device: Device) -> ndarray:
    """The same order in half the passes: by the high 32 bits, and then the few ties by all 64."""
    key, positions = source._reserve("a permutation or choice", shape, device)

    def bits(at: ndarray) -> ndarray:
        return _core.apply("random_integer", np.uint64, device, (key, at, _ALL_BITS))

    order = argsort((bits(positions) >> 32).astype(np.uint32), kind="stable")
    # Drawing the bits again is quicker than gathering them.
    first = positions[:1]
    high = (bits(order + first) >> 32).astype(np.uint32)
    _core.evaluate(high)
    repeats = high[1:] == high[:-1]
    is_tied = _core.full(shape, False, np.bool_, "C", device)
    is_tied[1:] = repeats
    is_tied[:-1] |= repeats
    places = flatnonzero(is_tied)
    if places.size:
        tied = gather(order, [places])
        scatter(order, [places], gather(tied, [argsort(bits(tied + first), kind="stable")]))
    return order


def _with_replacement(
    source: BitGenerator, population: int, shape: Shape, device: Device
) -> ndarray:
    return _integers(source, np.uint64(max(population - 1, 0)), shape, device).astype(INT64)


def _few_distinct(source: BitGenerator, population: int, count: int, device: Device) -> ndarray:
    while True:  # too few are left less than once in a million
        drawn = _with_replacement(source, population, (count + count // 4 + 32,), device)
        kept = drawn[_core.last_occurrences(drawn, population)]
        if kept.size >= count:
            return kept[:count]


def _weighted(source: BitGenerator, weights: ndarray, shape: Shape) -> ndarray:
    # Sums of integers do not depend on the order of adding.
    ends = scan("add", (weights * _WEIGHT_STEPS).astype(np.uint64), 0)
    return _core.search(ends, _integers(source, ends[-1] - 1, shape, weights.device), True)


def _portable_log(x: ndarray) -> ndarray:
    """The logarithm from + - * / alone, which round alike everywhere: a series for atanh."""
    mantissa, exponent = frexp(x)
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    series: Any = 0.0
    for power in range(33, 0, -2):
        series = series * square + 2 / power
    logarithm: ndarray = series * ratio + exponent * math.log(2)
    return logarithm


def _weighted_distinct(source: BitGenerator, weights: ndarray, count: int) -> ndarray:
    """The first to arrive, when each has an exponential waiting time at its weight's rate."""
    available = int(count_nonzero(weights))
    if available < count:
        raise ValueError(f"choice: p has {available} non-zero entries, fewer than size, {count}")
    source._reserve("choice", (0,), weights.device)  # a quasi-random engine refuses
    waits = -_portable_log(1 - source._uniform(weights.shape, FLOAT64, weights.device))
    return argsort(_core.where(weights > 0, waits / weights, np.nan), kind="stable")[:count]


def weighted_position(p: Any, population: int, draw_below: Callable[[int], Any]) -> int:
    """What `_weighted` gives for one draw, from probabilities on the host."""
    ends = (_read_weights(p, population) * _WEIGHT_STEPS).astype(INT64).cumsum()
    return int(ends.searchsorted(draw_below(int(ends[-1])), "right"))


def _read_weights(p: Any, population: int) -> Any:
    """Probabilities as float64, checked and left where they were given."""
    weights = read_parameter("choice", p)
    if weights.shape != (population,):
        raise ValueError(f"choice: p must have shape {(population,)}, not {weights.shape}")
    given = getattr(p, "dtype", FLOAT64)
    tolerance = math.sqrt(np.finfo(given if given.kind == "f" else FLOAT64).eps)
    if not ((weights >= 0).all() & (abs(weights.sum() - 1) <= tolerance)):
        raise ValueError(
            "choice: probabilities must be non-negative and sum to 1, but the least is"
            f" {weights.min(initial=np.inf)} and their sum is {weights.sum()}"
        )
    return weights


def sample_positions(
    source: BitGenerator,
    draw_order: Callable[[int, Device], ndarray],
    population: int,
    shape: Shape,
    replace: bool,
    p: Any,
    device: Device,
) -> ndarray:
    """The work of `Generator.choice`: int64 positions below `population`."""
    count = math.prod(shape)
    if population <= 0 and count:
        raise ValueError(f"choice: cannot take {count} samples from a population of {population}")
    if population >= 2**63:
        raise ValueError(f"choice: a population of {population} does not fit int64")
    weights = None if p is None else _core.asarray(_read_weights(p, population), device=device)
    if replace or count == 0:
        if weights is None:
            return _with_replacement(source, population, shape, device)
        return _weighted(source, weights, shape)
    if count > population:
        raise ValueError(
            f"choice: cannot take {count} samples from a population of {population}"
            " without replacement"
        )
    if weights is not None:
        positions = _weighted_distinct(source, weights, count)
    elif count > population * _SPARSE_SHARE:
        positions = draw_order(population, device)[:count]
    else:
        positions = _few_distinct(source, population, count, device)
    return positions.reshape(shape).copy()
