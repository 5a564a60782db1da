"""The functions that read or write at given positions: take, put, and their relatives."""

from __future__ import annotations

import math
from typing import Any, SupportsIndex, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._axes import axis_index
from gpuarr._compose._dtypes import INT64
from gpuarr._compose._gathering import gather, numbered, positions_along
from gpuarr._compose._layout import common_shape
from gpuarr._compose._operands import device_of, on_device
from gpuarr._compose._outputs import check_cast, check_output, deliver
from gpuarr._core import ndarray
from gpuarr._indexing._nonzero import flatnonzero
from gpuarr._indexing._positions import (
    Index,
    Mode,
    check_mode,
    checked_positions,
    positions_by_mode,
    read_index,
    uploaded,
)
from gpuarr._indexing._selection import Selection, along_axis, in_flat_order, read_values
from gpuarr._scans._cumulative import scan


def array_and_axis(a: ArrayLike, axis: SupportsIndex | None, *others: Any) -> tuple[ndarray, int]:
    """The array, on the others' device, and its axis. Without an axis it is flattened."""
    device_of(a, *others)
    array = on_device(a, *others)
    if axis is None or array.ndim == 0:
        array = array if array.ndim == 1 else array.reshape(-1)
    return array, 0 if axis is None else axis_index(axis, array.ndim)


def _deliver_taken(result: ndarray, out: ndarray | None) -> ndarray:
    if isinstance(out, ndarray) and not np.can_cast(out.dtype, result.dtype):
        check_cast(result.dtype, out.dtype, "same_kind")
    return deliver(result, out)


def cycled(values: ndarray, count: int) -> ndarray:
    """Values, flattened, and cut or repeated to fill `count` places. One is left to broadcast."""
    flat = values.reshape(-1)
    if flat.size == 1 or flat.size >= count:
        return flat[:count]
    return gather(flat, [numbered([count], flat.device) % flat.size])


def _are_vectors(array: object, index: object) -> TypeGuard[ndarray]:
    """Whether `array[index]`, which never leaves C, means the same as `take` and `put`."""
    return (
        type(array) is type(index) is ndarray
        and array.ndim == index.ndim == 1
        and index.dtype.kind == "i"
        and array.size > 0
    )


def _pair_up(array: ndarray, index: Any, values: object) -> bool:
    """Whether they are such vectors, with a value of the array's dtype for each index."""
    return (
        _are_vectors(array, index)
        and type(values) is ndarray
        and values.shape == index.shape
        and values.dtype == array.dtype
    )


def _is_only_axis(axis: object) -> bool:
    return axis is None or (type(axis) is int and axis in (0, -1))


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: SupportsIndex | None = None,
    out: ndarray | None = None,
    mode: Mode = "raise",
) -> ndarray:
    """Return the slices at these indices of an axis, or these elements of the flattened array.

    The modes "wrap" and "clip" bring every index into range, and so never wait for the device.
    """
    check_mode(mode)
    if mode == "raise" and out is None and _is_only_axis(axis) and _are_vectors(a, indices):
        return a[indices]
    array, along = array_and_axis(a, axis, indices, out)
    index = read_index(indices)
    extent = array.shape[along]
    if extent == 0 and index.size * math.prod(array.shape[:along] + array.shape[along + 1 :]):
        raise IndexError(f"cannot do a non-empty take from an empty axis of shape {array.shape}")
    if 0 in array.shape[:along]:  # NumPy then looks at no index
        mode = "clip"
    positions = positions_by_mode(index, extent, along, mode, array.device)
    return _deliver_taken(along_axis(array, positions, along).read(), out)


def put(a: ndarray, ind: ArrayLike, v: ArrayLike, mode: Mode = "raise") -> None:
    """Write values at indices of the flattened array. Too few values are repeated."""
    check_output(a, "the array")
    check_mode(mode)
    device_of(a, ind, v)
    if mode == "raise" and _pair_up(a, ind, v):
        a[ind] = v
        return
    index = read_index(ind).reshape(-1)
    if index.size and a.size == 0:
        raise IndexError("cannot replace elements of an empty array")
    values = read_values(v, a)
    if values.size and index.size:
        positions = positions_by_mode(index, a.size, 0, mode, a.device)
        in_flat_order(a, positions).write(cycled(values, index.size))


def put_method(
    self: ndarray, indices: ArrayLike, values: ArrayLike, /, mode: Mode = "raise"
) -> None:
    """Write values at indices of the flattened array. Too few values are repeated."""
    put(self, indices, values, mode)


def _select_along(array: ndarray, indices: Any, axis: SupportsIndex | None) -> Selection:
    index: Index = indices if isinstance(indices, ndarray) else np.asarray(indices)
    ndim = 1 if axis is None else array.ndim
    along = 0 if axis is None else axis_index(axis, ndim)
    if index.dtype.kind not in "iu":
        raise IndexError(f"`indices` must be an integer array, not one of {index.dtype}")
    if index.ndim != ndim:
        raise ValueError(f"`indices` must have {ndim} dimensions, not shape {index.shape}")
    given, index = index, index.astype(INT64, copy=False)
    if axis is None:
        return in_flat_order(array, positions_by_mode(index, array.size, 0, "raise", array.device))
    try:
        block = common_shape(index.shape, (*array.shape[:along], 1, *array.shape[along + 1 :]))
    except ValueError:
        raise IndexError(
            f"shape mismatch: indices of shape {index.shape} do not broadcast against an array of"
            f" shape {array.shape} outside axis {along}"
        ) from None
    if 0 not in block:
        [index] = checked_positions([index], [array.shape[along]], [along])
    positions = [
        index if other == along else positions_along(array, other) for other in range(ndim)
    ]
    as_given = [*positions[:along], given, *positions[along + 1 :]]
    return Selection(array, 0, positions, block, block[along] == 1, as_given)


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: SupportsIndex | None = -1) -> ndarray:
    """Return, from each line along an axis, the elements that the same line of `indices` names."""
    if _is_only_axis(axis) and _are_vectors(arr, indices):
        return arr[indices]
    device_of(arr, indices)
    return _select_along(on_device(arr, indices), indices, axis).read_as_indexing()


def put_along_axis(
    arr: ndarray, indices: ArrayLike, values: ArrayLike, axis: SupportsIndex | None
) -> None:
    """Write, in each line along an axis, at the places that the same line of `indices` names."""
    check_output(arr, "the array")
    device_of(arr, indices, values)
    if _is_only_axis(axis) and _pair_up(arr, indices, values):
        arr[indices] = values
    else:
        _select_along(arr, indices, axis).assign(read_values(values, arr), given=values, target=arr)


def compress(
    condition: ArrayLike,
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the slices along an axis for which a vector is true. It may be the shorter."""
    array, along = array_and_axis(a, axis, condition, out)
    mask = on_device(condition, array)
    if mask.ndim != 1:
        raise ValueError(f"condition must be a 1-d array, not one of shape {mask.shape}")
    positions = flatnonzero(mask)
    if mask.size > array.shape[along]:
        return take(array, positions, along, out)
    return _deliver_taken(along_axis(array, positions, along).read(), out)


def compress_method(
    self: ndarray,
    condition: ArrayLike,
    axis: SupportsIndex | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the slices along an axis for which a vector is true. It may be the shorter."""
    return compress(condition, self, axis, out)


def extract(condition: ArrayLike, arr: ArrayLike) -> ndarray:
    """Return the elements for which a condition is true, with both arrays flattened."""
    return compress(on_device(condition, arr).reshape(-1), arr)


def _running_totals(counts: Index) -> tuple[Index, int]:
    """Running totals of counts, and the last; -1 if a count is negative or they overflow."""
    if counts.size == 0:
        return counts, 0
    # The first total to overflow is negative, whatever the later ones are.
    if isinstance(counts, ndarray):
        ends = scan("add", counts, 0)
        return ends, int(_core.where((counts | ends).min() < 0, -1, ends[-1]))
    totals = counts.cumsum()
    return totals, -1 if (counts | totals).min() < 0 else int(totals[-1])


def repeat(a: ArrayLike, repeats: ArrayLike, axis: SupportsIndex | None = None) -> ndarray:
    """Return an array with each slice along an axis repeated, all alike or each by its own count.

    Without `axis` the array is flattened. Counts on the device are waited for.
    """
    array, along = array_and_axis(a, axis, repeats)
    counts = read_index(repeats)
    extent = array.shape[along]
    if counts.shape not in ((), (1,), (extent,)):
        raise ValueError(f"repeats of shape {counts.shape} do not fit an axis of length {extent}")
    if counts.size == 1:
        each = int(counts.item())
        total = each * extent
    else:
        ends, total = _running_totals(counts)
    if total < 0 and counts.min() < 0:
        raise ValueError(f"repeats may not contain negative values, such as {counts.min()}")
    if not 0 <= total < 2**63:
        raise ValueError("the repeats add up to more elements than an array can hold")
    places = numbered([total], array.device)
    if counts.size == 1:
        return along_axis(array, places // each, along).read()
    sources = _core.search(uploaded(ends, array.device), places, True)
    return along_axis(array, sources, along).read()
