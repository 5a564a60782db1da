"""Uniform integers of any dtype, between bounds that need not fit it."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device
from gpuarr.random._arguments import Drawn
from gpuarr.random._bit_generator import BitGenerator
from gpuarr.random._draw import Draw

_MODULUS = 2**64


def draw_integers(
    source: BitGenerator,
    device: Device | None,
    bounds: tuple[Any, Any],
    size: Any,
    dtype: DTypeLike,
    endpoint: bool,
) -> Drawn:
    """The work of `Generator.integers`."""
    keeps_dtype = dtype is not int and dtype is not bool
    dtype = np.dtype(dtype)
    least, most = _limits(dtype)
    low, high = map(_read_bound, bounds)
    draw = Draw("integers", device, size, low, high)
    excluded = 0 if endpoint else 1
    if type(low) is type(high) is int and least <= low <= high - excluded <= most:
        span = np.uint64(high - excluded - low)
    else:
        span = _checked_span(draw, low, high, dtype, endpoint)
    offsets = draw.sample(source, "random_integer", np.uint64, span)
    return draw.finish(
        (offsets + _wrapped_difference(low, 0)).astype(dtype, copy=False), keeps_dtype
    )


def _checked_span(draw: Draw, low: Any, high: Any, dtype: np.dtype[Any], endpoint: bool) -> Any:
    """How far the largest value lies above the least, as uint64."""
    least, most = _limits(dtype)
    excluded = 0 if endpoint else 1
    # Counted from the dtype's least value, all valid bounds fit uint64 in their own order.
    first = _wrapped_difference(low, least)
    last = _wrapped_difference(high, least + excluded)
    if math.prod(draw.shape) > 0:
        order = f"low must be {'at most' if endpoint else 'less than'} high"
        draw.refuse(low < least, low, f"low must be at least {least} for {dtype}")
        draw.refuse(
            high > most + excluded, high, f"high must be at most {most + excluded} for {dtype}"
        )
        draw.refuse(high < least + excluded, high, "high must leave room for a value")
        draw.refuse((first > last) | (low > most), low, order)
    return np.subtract(last, first)


@functools.cache
def _limits(dtype: np.dtype[Any]) -> tuple[int, int]:
    if dtype.kind not in "biu":
        raise TypeError(f"integers: unsupported dtype {dtype}")
    if not dtype.isnative:
        raise ValueError(f"integers: dtype {dtype} is not in native byte order")
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def _read_bound(value: Any) -> Any:
    """An int, or an array of integers that may be Python's. Floats are cut, as in NumPy."""
    if isinstance(value, int | np.integer):
        return int(value)
    if not isinstance(value, ndarray | np.ndarray):
        value = np.array(value, dtype=object)
    if value.dtype.kind in "iu":
        return value
    if value.dtype.kind not in "bfO":
        raise TypeError(f"integers: a bound cannot be of dtype {value.dtype}")
    if isinstance(value, np.ndarray):
        return np.array([int(item) for item in value.flat], dtype=object).reshape(value.shape)
    if value.dtype.kind == "f":
        value = value.astype(np.float64)
        if not (abs(value) < 2.0**63).all():
            raise ValueError("integers: bounds of a float dtype must be finite and fit int64")
    return value.astype(np.int64)


def _wrapped_difference(bound: Any, origin: int) -> Any:
    """bound - origin, modulo 2**64, as uint64."""
    if isinstance(bound, int):
        return np.uint64((bound - origin) % _MODULUS)
    if bound.dtype == object:
        return np.asarray((bound - origin) % _MODULUS, dtype=np.uint64)[()]
    return np.subtract(bound.astype(np.uint64), np.uint64(origin % _MODULUS))
