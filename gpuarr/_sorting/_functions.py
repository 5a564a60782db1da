"""NumPy's sorting functions: their arguments, and the layout of their results."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._axes import axis_index
from gpuarr._compose._operands import all_on_device, on_device
from gpuarr._core import ndarray
from gpuarr._creation._filled import empty_like
from gpuarr._sorting._rows import order_by_keys, sort_rows
from gpuarr._sorting._selecting import partition_rows, suits_selection
from gpuarr._views._transposing import moveaxis


def _check_no_fields(order: object) -> None:
    if order is not None:
        raise ValueError(f"cannot sort by order={order!r}: the array has no fields")


def _check_sort_options(kind: object, order: object, stable: object, descending: object) -> None:
    _check_no_fields(order)
    if kind is None:
        return
    if not isinstance(kind, str):
        raise TypeError(f"sort kind must be str, not {type(kind).__name__}")
    if kind[:1].lower() not in ("q", "h", "m", "s"):
        raise ValueError(
            f"sort kind must be 'quicksort', 'heapsort', 'mergesort' or 'stable', not {kind!r}"
        )
    if stable is not None or descending is not None:
        raise ValueError(f"kind={kind!r} cannot be combined with `stable` or `descending`")


def _ranks(array: ndarray, kth: ArrayLike, axis: int, kind: str, order: object) -> list[int]:
    """The places to partition at, once the arguments have been checked."""
    _check_no_fields(order)
    if not isinstance(kind, str):
        raise TypeError(f"select kind must be str, not {type(kind).__name__}")
    if kind != "introselect":
        raise ValueError(f"select kind must be 'introselect', not {kind!r}")
    length = array.shape[axis]
    if type(kth) is int and -length <= kth < length:
        return [kth % length]
    places = _core.asnumpy(kth)
    if places.dtype.kind not in "iu":
        error = ValueError if places.dtype.kind == "b" else TypeError
        raise error(f"kth must hold integers, not {places.dtype}")
    if places.ndim > 1:
        raise ValueError(f"kth must have at most 1 dimension, not {places.ndim}")
    outside = places[(places < -length) | (places >= length)]
    if outside.size and array.size:
        raise ValueError(f"kth(={outside[0]}) out of bounds ({length})")
    return [place + length * (place < 0) for place in places.ravel().tolist()]


def _operand(a: ArrayLike, axis: SupportsIndex | None) -> tuple[ndarray, int]:
    array = on_device(a)
    return (array.ravel(), 0) if axis is None else (array, axis_index(axis, array.ndim))


def _operand_with_axes(a: ArrayLike, axis: SupportsIndex | None) -> tuple[ndarray, int]:
    """The functions that return indices take a 0-d array for one of length 1."""
    array = on_device(a)
    return _operand(array if array.ndim else array.ravel(), axis)


def _sorted(array: ndarray, axis: int, descending: bool = False) -> ndarray:
    result = empty_like(array)
    others = [other for other in range(array.ndim) if other != axis]
    # In the order of memory, the rows may be contiguous as they are.
    axes = [*sorted(others, key=lambda other: -result.strides[other]), axis]
    sort_rows(array.transpose(axes), result.transpose(axes), descending, indices=False)
    return result


def _order(array: ndarray, axis: int, descending: bool = False) -> ndarray:
    result = _core.empty(array.shape, np.int64, "C", array.device)
    axes = [*(other for other in range(array.ndim) if other != axis), axis]
    sort_rows(array.transpose(axes), result.transpose(axes), descending, indices=True)
    return result


def _partitioned(array: ndarray, axis: int, ranks: list[int], *, indices: bool) -> ndarray:
    rows = array if axis == array.ndim - 1 else moveaxis(array, axis, -1)
    if len(ranks) != 1 or not suits_selection(rows):
        return _order(array, axis) if indices else _sorted(array, axis)
    dealt = partition_rows(rows, ranks[0], indices=indices)
    if array._c_contiguous and axis == array.ndim - 1:
        return dealt
    result = _core.empty(array.shape, dealt.dtype, "C" if indices else array, array.device)
    result[...] = moveaxis(dealt, -1, axis)
    return result


def sort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> ndarray:
    """Return a copy sorted along an axis, or flattened and sorted if `axis` is None.

    Every `kind` is stable, and NaN comes last in either direction. Complex numbers are ordered by
    their real parts, and then by their imaginary parts.
    """
    _check_sort_options(kind, order, stable, descending)
    return _sorted(*_operand(a, axis), bool(descending))


def sort_in_place(
    self: ndarray,
    /,
    axis: SupportsIndex = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> None:
    """Sort this array along an axis, in the order that gpuarr.sort gives."""
    _check_sort_options(kind, order, stable, descending)
    axis = axis_index(axis, self.ndim)
    self._check_writeable("the array to sort in place")
    self[...] = _sorted(self, axis, bool(descending))


def argsort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> ndarray:
    """Return the indices along an axis that sort an array. Those of equal elements ascend."""
    _check_sort_options(kind, order, stable, descending)
    return _order(*_operand_with_axes(a, axis), bool(descending))


def partition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
) -> ndarray:
    """Return a copy with nothing larger before each place in `kth`, and nothing smaller after it.

    With several places, it costs as much as a sort.
    """
    array, axis = _operand(a, axis)
    return _partitioned(array, axis, _ranks(array, kth, axis, kind, order), indices=False)


def partition_in_place(
    self: ndarray,
    kth: ArrayLike,
    /,
    axis: SupportsIndex = -1,
    kind: str = "introselect",
    order: None = None,
) -> None:
    """Rearrange this array along an axis, as gpuarr.partition does a copy."""
    axis = axis_index(axis, self.ndim)
    self._check_writeable("the array to partition in place")
    self[...] = partition(self, kth, axis, kind, order)


def argpartition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str = "introselect",
    order: None = None,
) -> ndarray:
    """Return indices along an axis that partition an array at each place in `kth`."""
    array, axis = _operand_with_axes(a, axis)
    return _partitioned(array, axis, _ranks(array, kth, axis, kind, order), indices=True)


def sort_complex(a: ArrayLike) -> ndarray:
    """Return a copy sorted along the last axis, in a complex dtype."""
    result = sort(a)
    if result.dtype.kind == "c":
        return result
    is_short_integer = result.dtype.kind in "iu" and result.itemsize <= 2
    return result.astype(np.complex64 if is_short_integer else np.complex128)


def _key_arrays(keys: Any) -> list[ndarray]:
    try:
        count = len(keys)
    except TypeError:
        count = 0
    if count == 0:
        raise TypeError(f"lexsort needs a sequence of at least one key, not {keys!r}")
    arrays = all_on_device(*(keys[index] for index in range(count)))
    for array in arrays:
        if array.shape != arrays[0].shape:
            raise ValueError(
                f"all keys need to be the same shape, not {arrays[0].shape} and {array.shape}"
            )
    return arrays


def lexsort(keys: ArrayLike | Sequence[ArrayLike], axis: SupportsIndex = -1) -> ndarray:
    """Return the indices along an axis that sort by the last key, with ties left to those before.

    `keys` is a sequence of arrays of one shape, or an array whose first axis lists them.
    """
    arrays = _key_arrays(keys)
    first = arrays[0]
    if first.ndim == 0 and operator.index(axis) in (0, -1):
        return _core.as_scalar(_core.asarray(0, np.int64, device=first.device))
    axis = axis_index(axis, first.ndim)
    order = order_by_keys([(moveaxis(array, axis, -1), False) for array in arrays])
    return moveaxis(order, -1, axis).astype(np.int64, order="C", copy=False)
