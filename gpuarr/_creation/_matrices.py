"""Identity, diagonal and triangular matrices."""

from __future__ import annotations

import operator
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._compose._gathering import diagonal_numbers
from gpuarr._compose._layout import plain_order
from gpuarr._compose._operands import chosen_device, on_device
from gpuarr._compose._typing import Order
from gpuarr._core import ndarray
from gpuarr._creation._filled import zeros
from gpuarr._runtime._devices import DeviceLike


def eye(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = float,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    like: ArrayLike | None = None,
) -> ndarray:
    """Return an N by M matrix of zeros with ones on the diagonal `k` places above the main one."""
    diagonal = diagonal_numbers((N, N if M is None else M), chosen_device(device, like))
    return (diagonal == operator.index(k)).astype(np.dtype(dtype), plain_order(order))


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


def _heights(array: ndarray) -> ndarray:
    """How far above the main diagonal each element lies. A vector stands for a square's rows."""
    if array.ndim == 0:
        raise TypeError("a triangle needs an array with at least one axis, not a scalar")
    return diagonal_numbers((array.shape[-2:][0], array.shape[-1]), array.device)


def triu(m: ArrayLike, k: SupportsIndex = 0) -> ndarray:
    """Return a copy with zeros below the diagonal `k` places above the main one."""
    array = on_device(m)
    return _core.where(_heights(array) >= operator.index(k), array, array.dtype.type(0))


def tril(m: ArrayLike, k: SupportsIndex = 0) -> ndarray:
    """Return a copy with zeros above the diagonal `k` places above the main one."""
    array = on_device(m)
    return _core.where(_heights(array) <= operator.index(k), array, array.dtype.type(0))
