"""Geometric ranges and special matrices."""

from __future__ import annotations

import operator
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core, _ufuncs
from gpuarr._axes import expand_dims, moveaxis, with_ndim
from gpuarr._core import ndarray
from gpuarr._creation import zeros
from gpuarr._devices import DeviceLike
from gpuarr._gathering import diagonal_numbers, positions_along
from gpuarr._manipulation import ndim
from gpuarr._operands import chosen_device, device_of, on_device
from gpuarr._ranges import eye, linspace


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


def identity(
    n: SupportsIndex,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    like: ArrayLike | None = None,
) -> ndarray:
    """Return the identity matrix of size `n`."""
    return eye(n, dtype=dtype, device=device, like=like)


def tri(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = float,
    *,
    device: DeviceLike | None = None,
    like: ArrayLike | None = None,
) -> ndarray:
    """Return an N by M matrix with ones up to the diagonal `k` places above the main one."""
    shape = [max(operator.index(extent), 0) for extent in (N, N if M is None else M)]
    diagonals = diagonal_numbers(shape, chosen_device(device, like))
    return (diagonals <= operator.index(k)).astype(np.dtype(dtype), copy=False)


def diag(v: ArrayLike, k: SupportsIndex = 0) -> ndarray:
    """Return a matrix with a vector on diagonal `k`, or a view of that diagonal of a matrix."""
    array, above = on_device(v), operator.index(k)
    if array.ndim == 2:
        return array.diagonal(above)
    if array.ndim != 1:
        raise ValueError(f"the input must be 1- or 2-d, not of shape {array.shape}")
    side = len(array) + abs(above)
    matrix = zeros((side, side), array.dtype, device=array.device)
    matrix.ravel()[max(above, -above * side) :: side + 1][: len(array)] = array
    return matrix


def diagflat(v: ArrayLike, k: SupportsIndex = 0) -> ndarray:
    """Return a matrix with all the elements of an array on diagonal `k`."""
    return diag(on_device(v).ravel(), k)
