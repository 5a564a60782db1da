"""Functions that make or convert index arrays."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._asarray import viewable
from gpuarr._compose._axes import along_only
from gpuarr._compose._dtypes import INT64
from gpuarr._compose._gathering import diagonal_numbers, numbered
from gpuarr._compose._layout import as_shape, common_shape
from gpuarr._compose._operands import as_result, device_of
from gpuarr._compose._outputs import check_output
from gpuarr._compose._typing import Shape, ShapeLike
from gpuarr._core import ndarray
from gpuarr._indexing._nonzero import flatnonzero, nonzero
from gpuarr._indexing._positions import (
    Index,
    Mode,
    check_mode,
    confined,
    find_stray,
    raveled,
    read_index,
    unraveled,
    uploaded,
)
from gpuarr._indexing._selection import in_flat_order, read_values
from gpuarr._indexing._taking import cycled
from gpuarr._runtime._devices import Device


def ix_(*args: ArrayLike) -> tuple[ndarray, ...]:
    """Return index vectors shaped so that together they select every combination."""
    grids = []
    for axis, given in enumerate(args):
        vector = viewable(given, device_of(*args))
        if vector.ndim != 1:
            raise ValueError(f"Cross index must be 1 dimensional, not of shape {vector.shape}")
        if vector.dtype.kind == "b":
            vector = flatnonzero(vector)
        elif vector.size == 0 and not isinstance(given, ndarray | np.ndarray):
            vector = vector.astype(INT64)
        grids.append(along_only(vector, axis, len(args)))
    return tuple(grids)


def _read_extents(shape: Any) -> Shape:
    extents = as_shape(shape)
    if min(extents, default=0) < 0 or math.prod(extents) >= 2**63:
        raise ValueError(f"invalid dimensions {extents}: no array can have that shape")
    return extents


def _read_integers(indices: Any) -> Index:
    return read_index(indices if isinstance(indices, ndarray) else np.asarray(indices))


def _direction(order: str) -> int:
    """The step through a list of axes that goes from the slowest to the fastest."""
    if order not in ("C", "F"):
        raise ValueError(f"only 'C' or 'F' order is permitted, not {order!r}")
    return 1 if order == "C" else -1


def ravel_multi_index(
    multi_index: Sequence[ArrayLike] | ndarray,
    dims: ShapeLike,
    mode: Mode | Sequence[Mode] = "raise",
    order: Literal["C", "F"] = "C",
) -> ndarray:
    """Return the flat positions, in an array of shape `dims`, of one index array an axis."""
    extents = _read_extents(dims)
    step = _direction(order)
    indices = [_read_integers(index) for index in multi_index]
    modes: Sequence[Mode] = [mode] * len(extents) if isinstance(mode, str) else mode
    if not len(indices) == len(modes) == len(extents) > 0:
        raise ValueError(
            f"shape {extents} needs an index and a mode for each axis,"
            f" not {len(indices)} and {len(modes)}"
        )
    for each in modes:
        check_mode(each)
    if 0 not in common_shape(*(index.shape for index in indices)):
        if 0 in extents:
            raise ValueError(f"no index lies in the empty shape {extents}")
        strict = [axis for axis, each in enumerate(modes) if each == "raise"]
        if stray := find_stray([indices[n] for n in strict], [(0, extents[n]) for n in strict]):
            raise ValueError(
                f"invalid entry in coordinates array: {stray[1]} for axis {strict[stray[0]]}"
                f" of shape {extents}"
            )
    device = device_of(*indices)
    positions = [
        confined(uploaded(index, device), extent, each)
        for index, extent, each in zip(indices, extents, modes, strict=True)
    ]
    return as_result(raveled(positions[::step], extents[::step]).copy(), INT64)


def unravel_index(
    indices: ArrayLike, shape: ShapeLike, order: Literal["C", "F"] = "C"
) -> tuple[ndarray, ...]:
    """Return one index array an axis, for flat positions in an array of this shape."""
    extents = _read_extents(shape)
    step = _direction(order)
    index = _read_integers(indices)
    size = math.prod(extents)
    if stray := find_stray([index], [(0, size)]):
        raise ValueError(f"index {stray[1]} is out of bounds for array with size {size}")
    if not extents:
        if index.ndim:
            raise ValueError("multiple indices are not supported for 0d arrays")
        return ()
    positions = unraveled(uploaded(index, None).copy(), extents[::step])[::step]
    return tuple(as_result(along, INT64) for along in positions)


def _cube_side(shape: Shape) -> int:
    if len(shape) < 2 or len(set(shape)) > 1:
        raise ValueError(f"the array must have two or more axes of equal length, not shape {shape}")
    return shape[0]


def fill_diagonal(a: ndarray, val: ArrayLike, wrap: bool = False) -> None:
    """Write values, repeated if too few, on the main diagonal.

    With `wrap`, the diagonal of a tall matrix starts again below each square, after one row.
    """
    check_output(a, "the array")
    device_of(a, val)
    count = min(a.shape) if a.ndim == 2 else _cube_side(a.shape)
    values = read_values(val, a)
    if values.size == 0 or a.size == 0:
        return
    if wrap and a.ndim == 2:
        step = a.shape[1] + 1
        places = _core.positions([-(-a.size // step)], 0, [step], a.device)
        in_flat_order(a, places, is_distinct=True).write(cycled(values, places.size))
    else:
        _core.strided(a, [count], [sum(a.strides)], True)[...] = cycled(values, count)


def _diagonal_indices(n: int, ndim: int, device: Device | None) -> tuple[ndarray, ...]:
    return (numbered([max(n, 0)], device),) * ndim


def diag_indices(n: SupportsIndex, ndim: SupportsIndex = 2) -> tuple[ndarray, ...]:
    """Return the indices of the main diagonal of an array with `ndim` axes of length `n`."""
    return _diagonal_indices(operator.index(n), operator.index(ndim), None)


def diag_indices_from(arr: ndarray) -> tuple[ndarray, ...]:
    """Return the indices of the main diagonal of an array whose axes have one length."""
    return _diagonal_indices(_cube_side(arr.shape), arr.ndim, device_of(arr))


def _heights(shape: Sequence[SupportsIndex], device: Device | None) -> ndarray:
    """How far above the main diagonal each element of a matrix lies."""
    if len(shape) != 2:
        raise ValueError(f"input array must be 2-d, not of shape {shape}")
    return diagonal_numbers([max(operator.index(n), 0) for n in shape], device)


def tril_indices(
    n: SupportsIndex, k: SupportsIndex = 0, m: SupportsIndex | None = None
) -> tuple[ndarray, ...]:
    """Return the indices of an `n` by `m` matrix on and below its diagonal `k`."""
    return nonzero(_heights((n, n if m is None else m), None) <= operator.index(k))


def triu_indices(
    n: SupportsIndex, k: SupportsIndex = 0, m: SupportsIndex | None = None
) -> tuple[ndarray, ...]:
    """Return the indices of an `n` by `m` matrix on and above its diagonal `k`."""
    return nonzero(_heights((n, n if m is None else m), None) >= operator.index(k))


def tril_indices_from(arr: ndarray, k: SupportsIndex = 0) -> tuple[ndarray, ...]:
    """Return the indices of a matrix on and below its diagonal `k`."""
    return nonzero(_heights(arr.shape, device_of(arr)) <= operator.index(k))


def triu_indices_from(arr: ndarray, k: SupportsIndex = 0) -> tuple[ndarray, ...]:
    """Return the indices of a matrix on and above its diagonal `k`."""
    return nonzero(_heights(arr.shape, device_of(arr)) >= operator.index(k))


def mask_indices(
    n: SupportsIndex, mask_func: Callable[[ndarray, Any], ArrayLike], k: Any = 0
) -> tuple[ndarray, ...]:
    """Return the indices of an `n` by `n` matrix that a function such as `triu` keeps."""
    return nonzero(mask_func(_core.full((n, n), 1, INT64, "C", None), k))
