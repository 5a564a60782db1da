"""Copies of an array with slices taken out or put in."""

from __future__ import annotations

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._axes import stretch, with_ndim
from gpuarr._compose._dtypes import INT64
from gpuarr._compose._gathering import numbered, scatter
from gpuarr._compose._operands import kept_order
from gpuarr._core import ndarray
from gpuarr._indexing._keys import read_item
from gpuarr._indexing._nonzero import flatnonzero
from gpuarr._indexing._positions import Index, check_bounds, find_stray, from_start, uploaded
from gpuarr._indexing._selection import Selection, along_axis, read_values
from gpuarr._indexing._taking import array_and_axis
from gpuarr._joining._concatenating import concatenate
from gpuarr._sorting._functions import argsort
from gpuarr._views._transposing import moveaxis


def _read_places(obj: Any, extent: int) -> Index:
    """A slice, integers or a mask as an array, which is left on the host if it was there."""
    if isinstance(obj, slice):
        return np.arange(*obj.indices(extent))
    if obj is None or obj is ...:
        raise IndexError(f"the places must be a slice, integers or a mask, not {obj}")
    item = read_item(obj)
    return item if isinstance(item, ndarray) else np.asarray(item)


def _as_run(obj: Any, extent: int) -> range | None:
    """The places, if they are neighbours that a slice or one valid integer names."""
    if type(obj) is int and -extent <= obj < extent:
        return range(obj % extent, obj % extent + 1)
    if isinstance(obj, slice) and (places := range(extent)[obj]).step == 1:
        return places
    return None


def delete(arr: ArrayLike, obj: slice | ArrayLike, axis: SupportsIndex | None = None) -> ndarray:
    """Return a copy without some slices along an axis, named by a slice, integers or a mask.

    Without `axis` the array is flattened.
    """
    array, along = array_and_axis(arr, axis, obj)
    extent = array.shape[along]
    if run := _as_run(obj, extent):
        rest = [stretch(array, along, None, run.start), stretch(array, along, run.stop, None)]
        return _core.asarray(concatenate(rest, along), order=kept_order(array))
    places = _read_places(obj, extent)
    if places.dtype.kind == "b":
        if places.shape != (extent,):
            raise ValueError(
                f"a mask of shape {places.shape} does not match an axis of length {extent}"
            )
        kept = flatnonzero(~uploaded(places, array.device))
    elif places.size == 1:
        check_bounds([places], [extent], [along])
        kept = numbered([extent - 1], array.device)
        kept = kept + (kept >= uploaded(from_start(places, extent), array.device).reshape(()))
    else:
        is_kept = _core.full(extent, True, bool, "C", array.device)
        is_kept[places] = False
        kept = flatnonzero(is_kept)
    return _core.asarray(along_axis(array, kept, along).read(), order=kept_order(array))


def _insert_at_one(array: ndarray, place: int, values: ndarray, axis: int) -> ndarray:
    """All the values go in together, and have as many axes as the array."""
    shape = (*array.shape[:axis], values.shape[axis], *array.shape[axis + 1 :])
    before, after = stretch(array, axis, None, place), stretch(array, axis, place, None)
    return concatenate([before, _core.broadcast_to(values, shape), after], axis)


def _insert_at_each(array: ndarray, places: ndarray, values: ndarray, axis: int) -> ndarray:
    device = array.device
    extent = array.shape[axis]
    shape = (*array.shape[:axis], extent + places.size, *array.shape[axis + 1 :])
    result = _core.empty(shape, array.dtype, kept_order(array), device)
    # Each slice moves on by the number of new ones that land before it.
    order = argsort(places, kind="stable")
    ordered = along_axis(places, order, 0).read()
    new = _core.empty(places.size, INT64, "C", device)
    scatter(new, [order], ordered + numbered(places.shape, device))
    Selection(result, axis, [new], new.shape, is_distinct=True).write(values)
    old = numbered([extent], device)
    old = old + _core.search(ordered, old, True)
    Selection(result, axis, [old], old.shape, is_distinct=True).write(array)
    return result


def insert(
    arr: ArrayLike, obj: slice | ArrayLike, values: ArrayLike, axis: SupportsIndex | None = None
) -> ndarray:
    """Return a copy with values put in before some places along an axis.

    The places are a slice, integers or a mask. Without `axis` the array is flattened.
    """
    array, along = array_and_axis(arr, axis, obj, values)
    extent = array.shape[along]
    places = _read_places(obj, extent)
    if places.ndim > 1 or (places.dtype.kind == "b" and places.ndim == 0):
        raise ValueError(f"the places must be a vector or an integer, not of shape {places.shape}")
    if places.dtype.kind == "b":
        places = flatnonzero(uploaded(places, array.device))
    if stray := find_stray([places], [(-extent, extent + 1)]):
        raise IndexError(f"index {stray[1]} is out of bounds for axis {along} with size {extent}")
    new = read_values(values, array)
    if places.size != 1:
        positions = uploaded(from_start(places, extent), array.device)
        return _insert_at_each(array, positions, new, along)
    new = with_ndim(new, array.ndim)
    if places.ndim == 0:  # the values' first axis then counts the new slices
        new = moveaxis(new, 0, along)
    return _core.asarray(_insert_at_one(array, places.item(), new, along), order=kept_order(array))
