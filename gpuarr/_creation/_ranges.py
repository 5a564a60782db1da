"""Evenly and geometrically spaced values, computed from each element's position."""

from __future__ import annotations

import math
import operator
from typing import Any, Literal, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpuarr import _core, _ufuncs
from gpuarr._compose._axes import axis_index, with_ndim
from gpuarr._compose._gathering import numbered, positions_along
from gpuarr._compose._operands import (
    chosen_device,
    device_of,
    is_python_number,
    on_host,
    result_type,
)
from gpuarr._core import ndarray
from gpuarr._creation._filled import empty, full
from gpuarr._runtime._devices import DeviceLike
from gpuarr._runtime._shortcuts import with_shortcut
from gpuarr._views._reshaping import expand_dims, ndim
from gpuarr._views._transposing import moveaxis


def _ceiling(count: float) -> int:
    if math.isnan(count):
        raise ValueError("arange: cannot compute length")
    if abs(count) >= 2**63:
        raise ValueError(f"Maximum allowed size exceeded: arange would have {count} elements")
    return math.ceil(count)


def _range_length(span: Any, step: Any, dtype: np.dtype[Any]) -> int:
    count = span / step
    if dtype.kind == "c" and isinstance(count, complex):
        return min(_ceiling(count.real), _ceiling(count.imag))
    if count == 0 and span != 0:  # an underflow, or an infinite step
        return int(math.copysign(1, count) > 0)
    return _ceiling(float(count))


def _integer_range(head: NDArray[Any], length: int, device: DeviceLike | None) -> ndarray:
    """Continue two integers. Arithmetic in int64 wraps just as that in their own dtype does."""
    wide = head.astype(np.int64)
    result = _core.positions((length,), int(wide[0]), (int(np.diff(wide)[0]),), device)
    return result.astype(head.dtype, copy=False)


def _inexact_range(head: NDArray[Any], length: int, device: DeviceLike | None) -> ndarray:
    """Continue two floats as NumPy does: by multiples of their rounded difference."""
    wide = head.astype(np.promote_types(head.dtype, np.float32))
    delta = wide[1] - wide[0]
    index = numbered((length,), device)
    result: ndarray = index.astype(wide.dtype) * delta + wide[0]
    result = result.astype(head.dtype, copy=False)
    # NumPy stores the first two as given, and the formula may round them otherwise.
    computed = (np.arange(2, dtype=wide.dtype) * delta + wide[0]).astype(head.dtype)
    for position in range(2):
        if computed[position].tobytes() != head[position].tobytes():
            result = _core.where(index == position, head[position], result)
    return result


@with_shortcut("arange")
def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    like: ArrayLike | None = None,
) -> ndarray:
    """Return the values from `start` (default 0) up to but not including `stop`, `step` apart."""
    if stop is None:
        start, stop = None, start
    if stop is None:
        raise TypeError("arange() requires stop to be specified.")
    device = chosen_device(device, like)
    if device is None:
        device = device_of(start, stop, step)
    given = (0 if start is None else start, stop, 1 if step is None else step)
    if dtype is None and all(type(x) is int and abs(x) < 2**31 for x in given) and given[2]:
        return _core.positions((len(range(*given)),), given[0], given[2:], device)
    start, stop, step = map(on_host, given)
    if dtype is None:
        dtype = np.result_type(np.intp, *(np.asarray(x).dtype for x in (start, stop, step)))
    dtype = np.dtype(dtype)
    if dtype.kind not in "biufc":
        raise TypeError(f"arange does not support dtype {dtype}")
    with np.errstate(all="ignore"):
        length = _range_length(stop - start, step, dtype)
        if length <= 0:
            return empty(0, dtype, device=device)
        if dtype.kind == "b" and length > 2:
            raise TypeError(f"arange of booleans has at most 2 elements, not {length}")
        head = [start, start + step if length > 1 else start]
        if dtype.kind in "fc":
            return _inexact_range(np.array(head, dtype), length, device)
        if dtype.kind != "b":
            head = [int(x) for x in head]  # so that one out of range raises, rather than wraps
        return _integer_range(np.array(head, dtype), length, device)


def _common_ends(start: ArrayLike, stop: ArrayLike, device: DeviceLike | None) -> list[Any]:
    """Both ends in the dtype of the computation. Host ends stay there, to become constants."""
    ends: list[Any] = [
        x if isinstance(x, ndarray) or is_python_number(x) else np.asarray(x) for x in (start, stop)
    ]
    dtype = result_type(*ends, 0.0)
    if any(isinstance(end, ndarray) for end in ends):
        return [_core.asarray(end, dtype, device=device) for end in ends]
    return [np.asarray(end, dtype)[()] for end in ends]


def _offsets(index: ndarray, delta: Any, intervals: int) -> tuple[ndarray, Any]:
    """Each sample's distance from the start, and the step."""
    if intervals <= 0:
        return index * delta, math.nan
    step = delta / intervals
    # Where a step underflows, NumPy divides the index instead.
    underflows = (step == 0).any()
    if isinstance(underflows, ndarray):
        return _core.where(underflows, index / intervals * delta, index * step), step
    return (index / intervals * delta if underflows else index * step), step


@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: Literal[False] = False,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
) -> ndarray: ...
@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    *,
    retstep: Literal[True],
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    device: DeviceLike | None = None,
) -> tuple[ndarray, ndarray]: ...
@with_shortcut("linspace")
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
) -> ndarray | tuple[ndarray, ndarray]:
    """Return `num` evenly spaced samples from `start` to `stop`, and with `retstep` their spacing.

    The ends may be arrays; the samples then run along `axis` of the result.
    """
    num = operator.index(num)
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    if device is None:
        device = device_of(start, stop)
    with np.errstate(all="ignore"):
        first, last = _common_ends(start, stop, device)
        delta = last - first
        index = _core.positions((num,) + (1,) * delta.ndim, 0, (1,) + (0,) * delta.ndim, device)
        offsets, step = _offsets(index.astype(delta.dtype), delta, num - 1 if endpoint else num)
    samples: ndarray = offsets + first
    if endpoint and num > 1:
        samples = _core.where(index == num - 1, last, samples)
    if axis := axis_index(axis, samples.ndim):
        samples = samples.transpose((*range(1, axis + 1), 0, *range(axis + 1, samples.ndim)))
    if dtype is not None:
        if np.dtype(dtype).kind in "iu":
            samples = _ufuncs.floor(samples)
        samples = samples.astype(dtype, copy=False)
    if not retstep:
        return samples
    step = full(np.shape(step), step, device=samples.device)
    return samples, step if step.ndim else _core.as_scalar(step)


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """Return `base` to the power of `num` evenly spaced exponents from `start` to `stop`."""
    if device is None:
        device = device_of(start, stop, base)
    if ndim(base):
        most = max(map(ndim, (start, stop, base)))
        start, stop, base = (
            with_ndim(_core.asarray(x, device=device), most) for x in (start, stop, base)
        )
        base = expand_dims(base, axis)
    powers = _ufuncs.power(base, linspace(start, stop, num, endpoint, axis=axis, device=device))
    return powers if dtype is None else powers.astype(dtype, copy=False)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """Return `num` samples from `start` to `stop`, each a constant multiple of the one before."""
    if device is None:
        device = device_of(start, stop)
    ends = [x if isinstance(x, ndarray) else np.asarray(x) for x in (start, stop)]
    if not all(end.all() for end in ends):
        raise ValueError("a geometric sequence cannot include zero")
    common = np.result_type(*(end.dtype for end in ends), np.dtype(dtype), 1.0)
    first, last = (_core.asarray(end, common, device=device) for end in ends)
    # Turned so that it starts on the positive real axis, the sequence avoids the branch cut.
    direction = _ufuncs.sign(first)
    first, last = first / direction, last / direction
    samples = logspace(_ufuncs.log10(first), _ufuncs.log10(last), num, endpoint)
    index = positions_along(samples, 0)
    if endpoint:
        samples = _core.where(index == len(samples) - 1, last, samples)
    samples = moveaxis(_core.where(index == 0, first, samples) * direction, 0, axis)
    return samples if dtype is None else samples.astype(dtype, copy=False)
