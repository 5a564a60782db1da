"""`x[key]` and `x[key] = value`, for the keys that hold integer arrays, masks or bools."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from gpuarr import _core
from gpuarr._compose._axes import with_new_axes, with_trailing_axes
from gpuarr._compose._dtypes import INT64
from gpuarr._compose._layout import common_shape
from gpuarr._compose._operands import device_of
from gpuarr._compose._outputs import fit_values
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr._indexing._nonzero import nonzero
from gpuarr._indexing._positions import Index, checked_positions, uploaded
from gpuarr._indexing._selection import Selection, read_values

_ALL = slice(None)


def _parsed_item(item: Any) -> Any:
    """One item of a key as None, the ellipsis, a slice, an int, or an array."""
    if item is None or item is ... or type(item) in (int, slice):
        return item
    if isinstance(item, ndarray | np.ndarray):
        array = item
        if array.dtype.kind not in "biu":
            raise IndexError(
                f"arrays used as indices must be of integer (or boolean) type, not {array.dtype}"
            )
    elif hasattr(item, "__index__") and not (isinstance(item, bool | np.bool) or np.ndim(item)):
        return operator.index(item)
    else:
        array = np.asarray(item)
        if array.dtype.kind not in "biu" and array.size:
            raise IndexError(
                "only integers, slices (`:`), ellipsis (`...`), None and integer or boolean arrays"
                f" are valid indices, not a {type(item).__name__} of {array.dtype}"
            )
    is_number = array.ndim == 0 and isinstance(array, np.ndarray) and array.dtype.kind != "b"
    return int(array) if is_number else array


def read_item(item: Any) -> Any:
    """One item of a key as None, the ellipsis, a slice, an int, or an array of int64 or bool."""
    item = _parsed_item(item)
    is_index = isinstance(item, ndarray | np.ndarray) and item.dtype.kind != "b"
    return item.astype(INT64, copy=False) if is_index else item


def _parsed_items(key: Any) -> list[Any]:
    return [_parsed_item(item) for item in (key if isinstance(key, tuple) else (key,))]


def _is_mask(item: Any) -> bool:
    return isinstance(item, ndarray | np.ndarray) and item.dtype.kind == "b"


def _axes_used(item: Any) -> int:
    if item is None or item is ...:
        return 0
    return item.ndim if _is_mask(item) else 1


def _unindexed_axes(items: list[Any], ndim: int) -> int:
    if sum(item is ... for item in items) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    used = sum(map(_axes_used, items))
    if used > ndim:
        raise IndexError(
            f"too many indices for array: array is {ndim}-dimensional, but {used} were indexed"
        )
    return ndim - used


def _check_mask(mask: Index, shape: Shape, first_axis: int) -> None:
    for axis, extent in enumerate(mask.shape, first_axis):
        if extent not in (0, shape[axis]):  # NumPy lets an empty mask pass
            raise IndexError(
                f"boolean index did not match indexed array along axis {axis}; size of axis is"
                f" {shape[axis]} but size of corresponding boolean axis is {extent}"
            )


class _Arrays(NamedTuple):
    """What is left of a key once its other items have made a view.

    The arrays index neighbouring axes of the view, from `place` on.
    """

    view: ndarray
    place: int
    arrays: list[Index]
    axes: list[int]  # of the indexed array, for messages


def _apply_basic_items(array: ndarray, key: Any) -> _Arrays:
    items = _parsed_items(key)
    device_of(array, *items)
    unindexed = _unindexed_axes(items, array.ndim)
    basic: list[Any] = []
    arrays: list[Index] = []
    axes: list[int] = []
    view_axes: list[int] = []
    picking: list[int] = []  # beside an array, an integer too counts as one
    axis = view_axis = 0
    for number, item in enumerate(items):
        if isinstance(item, ndarray | np.ndarray):
            used = _axes_used(item)
            if _is_mask(item):
                _check_mask(item, array.shape, axis)
            # A bool is a mask for a new axis of length 1.
            added: list[Any] = [_ALL] * used or [None]
            arrays.append(item if used else item[None])
            axes.append(axis)
            view_axes += range(view_axis, view_axis + len(added))
            picking.append(number)
        elif type(item) is int:
            used, added = 1, [item]
            picking.append(number)
        else:
            used = unindexed if item is ... else _axes_used(item)
            added = [_ALL] * used if item is ... else [item]
        basic += added
        axis += used
        view_axis += 0 if type(item) is int else len(added)
    view = array if basic and all(item is _ALL for item in basic) else array[(*basic, ...)]
    if not arrays:
        return _Arrays(view, 0, arrays, axes)
    if picking[-1] - picking[0] < len(picking):
        return _Arrays(view, view_axes[0], arrays, axes)
    others = [other for other in range(view.ndim) if other not in view_axes]
    return _Arrays(view.transpose(view_axes + others), 0, arrays, axes)


def _common_shape(indices: list[Index]) -> Shape:
    shapes = [index.shape for index in indices]
    if len(shapes) == 1:
        return shapes[0]
    try:
        return common_shape(*shapes)
    except ValueError:
        raise IndexError(
            "shape mismatch: indexing arrays could not be broadcast together with shapes "
            + " ".join(map(str, shapes))
        ) from None


def _resolve(key: _Arrays) -> Selection:
    """Turn masks and indices into positions, which waits if they are on the device."""
    positions: list[Index] = []
    unchecked: dict[int, int] = {}  # the axis of each integer index among the positions
    mask_counts = []
    for array, axis in zip(key.arrays, key.axes, strict=True):
        if _is_mask(array):
            positions += nonzero(array) if isinstance(array, ndarray) else array.nonzero()
            mask_counts.append(positions[-1].size)
        else:
            unchecked[len(positions)] = axis
            positions.append(array)
    block = _common_shape(positions)
    given, positions = positions, [along.astype(INT64, copy=False) for along in positions]
    if 0 not in block:
        extents = [key.view.shape[key.place + number] for number in unchecked]
        indices = [positions[number] for number in unchecked]
        checked = checked_positions(indices, extents, [*unchecked.values()])
        for number, along in zip(unchecked, checked, strict=True):
            positions[number] = along
    return Selection(key.view, key.place, positions, block, math.prod(block) in mask_counts, given)


def select_by_key(array: ndarray, key: Any) -> Selection:
    """What any key selects, even a basic one."""
    parts = _apply_basic_items(array, key)
    if parts.arrays:
        return _resolve(parts)
    return Selection(parts.view[None], 0, [np.zeros((), INT64)], (), is_distinct=True)


def _plain_key(key: Any) -> Any:
    """The arithmetic on indices must not reach the hooks of a subclass."""
    return tuple(map(_core.strip, key)) if isinstance(key, tuple) else _core.strip(key)


def get_advanced(array: ndarray, key: Any) -> ndarray:
    elements = select_by_key(_core.strip(array), _plain_key(key)).read_as_indexing()
    if elements.ndim == 0 and isinstance(key, tuple) and any(item is ... for item in key):
        return elements[...]  # an array without axes, and not a scalar
    return elements


def _fill_masked(key: _Arrays, values: ndarray) -> bool:
    """Assign with no wait, if the key is one mask and the values are the same all along it."""
    view, place, [mask, *others], _ = key
    if others or not _is_mask(mask) or mask.size == 0:
        return False
    trailing = view.shape[place + mask.ndim :]
    if values.ndim > len(trailing) and values.shape[-len(trailing) - 1] != 1:
        return False
    if values.ndim > len(trailing):
        values = fit_values(values, (*view.shape[:place], 1, *trailing))
        values = with_new_axes(values, range(place, place + mask.ndim - 1))
    elif values.ndim:
        values = fit_values(values, trailing)
    chosen = with_trailing_axes(uploaded(mask, view.device), len(trailing))
    _core.assign_where(view, chosen, values)
    return True


def set_advanced(array: ndarray, key: Any, value: Any) -> None:
    array, value = _core.strip(array), _core.strip(value)
    parts = _apply_basic_items(array, _plain_key(key))
    if not parts.arrays:  # they had no axes, and have become integers
        array[tuple(_parsed_items(key))] = value
        return
    device_of(array, value)
    values = read_values(value, array)
    first = parts.arrays[0]
    is_lone = not isinstance(key, tuple) or len(key) == 1
    if values.ndim > 1 and is_lone and _is_mask(first) and first.shape == parts.view.shape:
        raise TypeError(
            "boolean array indexing assignment requires a 0 or 1-dimensional input, input has"
            f" {values.ndim} dimensions"
        )
    if not _fill_masked(parts, values):
        _resolve(parts).assign(values, given=value, target=array)
