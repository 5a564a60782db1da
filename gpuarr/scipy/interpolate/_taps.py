"""Interpolating in a table, as a weighted sum of gathers. Coordinates may be anything."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._gathering import gather, numbered, positions_along
from gpuarr._compose._operands import on_device
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import stack
from gpuarr._searching._sorted import places
from gpuarr._ufuncs import maximum, minimum

_MOST_UNROLLED = 16  # a sum of more terms is a reduction, which compiles sooner


class Taps(NamedTuple):
    """For each point, the first of the neighbours on one axis that bear on it, and their shares."""

    first: ndarray
    weights: list[ndarray]


def _interval(knots: ndarray, x: ndarray, degree: int = 0) -> ndarray:
    """The last knot that is not above x. The outermost intervals reach on for ever."""
    return minimum(maximum(places(knots, x, right=True) - 1, degree), len(knots) - degree - 2)


def linear_taps(nodes: NDArray[Any], x: ndarray) -> Taps:
    if len(nodes) == 1:
        first = _core.full(x.shape, 0, np.int64, "C", x.device)
        return Taps(first, [first + 1.0])
    knots = on_device(nodes, x)
    first = _interval(knots, x)
    low, high = gather(knots, [first]), gather(knots, [first + 1])
    fraction = (x - low) / (high - low)
    return Taps(first, [1 - fraction, fraction])


def nearest_index(nodes: NDArray[Any], x: ndarray) -> ndarray:
    first, weights = linear_taps(nodes, x)
    return first if len(weights) == 1 else first + (weights[1] > 0.5)


def spline_taps(nodes: NDArray[Any], degree: int, x: ndarray, derivative: int) -> Taps:
    """The B-splines on these knots, by the recurrence of Cox and de Boor."""
    knots = on_device(nodes, x)
    interval = _interval(knots, x, degree)
    near = {step: gather(knots, [interval + step]) for step in range(1 - degree, degree + 1)}
    basis = [_core.full(x.shape, derivative <= degree, np.float64, "C", x.device)]
    for level in range(1, degree + 1):
        raised: list[Any] = [0.0]
        for step, value in enumerate(basis, 1):
            low, high = near[step - level], near[step]
            share = value / (high - low)
            falling, rising = (
                (-level, level) if level > degree - derivative else (high - x, x - low)
            )
            raised[-1:] = raised[-1] + share * falling, share * rising
        basis = raised
    return Taps(interval - degree, basis)


def _widened(array: ndarray, trailing: int) -> ndarray:
    return array[(..., *[None] * trailing)] if trailing else array


def entries(table: ndarray, indices: Sequence[ndarray]) -> ndarray:
    """`table[indices]`, lazily."""
    rest = table.ndim - len(indices)
    lanes = [
        _widened(numbered([table.shape[axis]], table.device), table.ndim - 1 - axis)
        for axis in range(len(indices), table.ndim)
    ]
    return gather(table, [*(_widened(index, rest) for index in indices), *lanes])


def _term(table: ndarray, indices: Sequence[ndarray], weights: Sequence[ndarray]) -> ndarray:
    weight = functools.reduce(operator.mul, weights)
    return entries(table, indices) * _widened(weight, table.ndim - len(indices))


def blended(table: ndarray, axes: Sequence[Taps]) -> ndarray:
    """The sum over every combination of the axes' taps. All their arrays have equally many axes."""
    if math.prod(len(taps.weights) for taps in axes) <= _MOST_UNROLLED:
        choices = [[(first + i, w) for i, w in enumerate(weights)] for first, weights in axes]
        terms = (_term(table, *zip(*corner, strict=True)) for corner in itertools.product(*choices))
        return functools.reduce(operator.add, terms)
    indices, weights = [], []
    for axis, taps in enumerate(axes):
        spread = [slice(None) if other == axis else None for other in range(len(axes))]
        weights.append(stack(taps.weights)[tuple(spread)])
        indices.append(taps.first + positions_along(weights[-1], axis))
    return _term(table, indices, weights).sum(tuple(range(len(axes))))
