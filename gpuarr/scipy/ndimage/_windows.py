"""The arguments that place a filter's window: sizes, footprints and origins."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuarr._compose._operands import cast
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr.scipy._serving import read_integer, require_valid
from gpuarr.scipy.ndimage._arguments import (
    CONSTANT,
    one_each,
    read_axis,
    read_mode,
)
from gpuarr.scipy.ndimage._tiles import Window

_BYTE = np.dtype(np.uint8)


class Pass(NamedTuple):
    """A filter along one axis."""

    axis: int
    size: int
    before: int  # how many of the window's places precede the element
    mode: int
    weights: Any = None


def places_before(size: int, origin: Any) -> int:
    before = size // 2 + read_integer(origin)
    require_valid(0 <= before < size)
    return before


def mirrored(size: int, origin: Any) -> int:
    """The origin of a window that is turned round its element."""
    return -read_integer(origin) - (size % 2 == 0)


def read_pass(ndim: int, axis: Any, size: Any, origin: Any, mode: Any) -> Pass:
    length = read_integer(size)
    return Pass(read_axis(axis, ndim), length, places_before(length, origin), read_mode(mode))


def read_passes(ndim: int, axes: Shape, size: Any, origin: Any, mode: Any) -> list[Pass]:
    """Those of a box. An axis on which it has no more than one place needs none."""
    sizes, origins, modes = (one_each(value, len(axes)) for value in (size, origin, mode))
    return [
        read_pass(ndim, axis, int(length), shift, own_mode)
        for axis, length, shift, own_mode in zip(axes, sizes, origins, modes, strict=True)
        if length > 1
    ]


def between_passes(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """SciPy leaves a whole byte in a bool, and its next pass reads that."""
    return _BYTE if dtype.kind == "b" else dtype


def in_passes(
    apply: Callable[[ndarray, Pass, np.dtype[Any], float], ndarray],
    array: ndarray,
    passes: Sequence[Pass],
    dtype: np.dtype[Any],
    constant: float,
) -> ndarray:
    """As in SciPy, each pass rounds to the output's dtype."""
    if not passes:
        return array.astype(dtype, order="C")
    for one in passes[:-1]:
        array = apply(array, one, between_passes(dtype), constant)
    return apply(array, passes[-1], dtype, constant)


def border_of(mode: int, constant: float) -> tuple[int, float]:
    """A constant that is never used must not decide which kernel runs."""
    return mode, constant if mode == CONSTANT else 0.0


def spread(values: Sequence[Any], axes: Sequence[int], ndim: int, other: Any) -> list[Any]:
    """A value for every axis, from one for each of `axes`."""
    own = dict(zip(axes, values, strict=True))
    return [own.get(axis, other) for axis in range(ndim)]


def read_window(shape: Shape, origin: Any, axes: Shape, ndim: int, turns: bool = False) -> Window:
    """That of weights or a footprint of this shape, which the caller turns round if `turns`.

    As in SciPy, its axes are the array's in rising order, whatever the order of `axes`. So are the
    origins, unless some axis is left out.
    """
    require_valid(len(shape) == len(axes) and 0 not in shape)
    origins = one_each(origin, len(axes))
    if len(axes) < ndim:
        shape, origins = tuple(spread(shape, sorted(axes), ndim, 1)), spread(origins, axes, ndim, 0)
    if turns:
        origins = list(map(mirrored, shape, origins))
    return Window(shape, tuple(map(places_before, shape, origins)))


def holds(dtype: np.dtype[Any], value: float) -> bool:
    """Whether a number is one of a real dtype's."""
    if value == 0 or dtype == np.float64:
        return True
    if dtype.kind == "f":
        with np.errstate(all="ignore"):
            return value != value or float(dtype.type(value)) == value
    limits = np.iinfo(_BYTE if dtype.kind == "b" else dtype)
    return value.is_integer() and limits.min <= value <= limits.max


def within_float64(array: ndarray, constant: float) -> tuple[ndarray, float]:
    """For a filter that casts its constant to the array's dtype, and picks an element: SciPy passes
    that through float64, which rounds the largest integers."""
    if array.itemsize < 8 or array.dtype.kind == "f":
        return array, constant
    return cast(array, np.dtype(np.float64)), constant_in(array.dtype, constant)


def constant_in(dtype: np.dtype[Any], constant: float) -> float:
    with np.errstate(all="ignore"):
        return float(np.array(constant).astype(dtype))
