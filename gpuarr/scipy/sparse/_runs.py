"""Vectors that fall into runs, as a matrix's entries fall into rows. Every index is in range."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._gathering import scatter
from gpuarr._core import ndarray
from gpuarr._creation._filled import full
from gpuarr._indexing._taking import take
from gpuarr._joining._concatenating import concatenate
from gpuarr._scans._cumulative import scan
from gpuarr._sorting._functions import argsort


def numbers(count: int) -> ndarray:
    return _core.positions((count,), 0, (1,), None)


def zeros(shape: Any, dtype: Any) -> ndarray:
    return _core.full(shape, 0, dtype, "C", None)


def wide(indices: ndarray) -> ndarray:
    return indices.astype(np.int64, copy=False)


def at(values: ndarray, places: ndarray) -> ndarray:
    """values[places], with no wait for a check. A place past an end gives some other value."""
    if values.size == 0:
        return zeros(places.shape, values.dtype)
    return take(values, places, mode="clip")


def true_places(mask: ndarray) -> ndarray:
    return _core.find_true(mask) if mask.size else numbers(0)


def search(ordered: ndarray, values: ndarray, right: bool = False) -> ndarray:
    if ordered.size == 0 or values.size == 0:
        return zeros(values.shape, np.int64)
    if ordered.dtype != values.dtype:
        ordered, values = wide(ordered), wide(values)
    return _core.search(ordered, values, right)


def sorting_order(keys: ndarray, limit: int) -> ndarray:
    """A stable one, for keys from 0 up to the limit."""
    return argsort(keys.astype(np.int32) if limit <= 2**31 else keys, stable=True)


def bounds_of(owners: ndarray, count: int) -> ndarray:
    """Where each of so many runs starts, and the last ends, given each element's run."""
    return search(owners, numbers(count + 1).astype(owners.dtype if count < 2**31 else np.int64))


def owners_of(bounds: ndarray, total: int) -> ndarray:
    """The inverse of `bounds_of`."""
    return search(bounds[1:], numbers(total).astype(bounds.dtype), right=True)


def bounds_for(lengths: ndarray) -> ndarray:
    return concatenate([zeros(1, np.int64), wide(lengths).cumsum()])


def spread(firsts: ndarray, lengths: ndarray) -> tuple[ndarray, ndarray]:
    """For runs of consecutive numbers, laid end to end: each one's run, and the number."""
    bounds = bounds_for(lengths)
    total = int(bounds[-1])
    owners = owners_of(bounds, total)
    return owners, numbers(total) + at(firsts - bounds[:-1], owners)


def starts_of(keys: ndarray) -> ndarray:
    """Whether each key differs from the one before."""
    return concatenate([full(min(keys.size, 1), True), keys[1:] != keys[:-1]])


def ends_of(starts: ndarray) -> ndarray:
    """The place of the last element of each run."""
    return true_places(concatenate([starts[1:], starts[:1]]))


def fold(ufunc: str, values: ndarray, starts: ndarray, ends: ndarray) -> ndarray:
    """One value for each run."""
    if ends.size == values.size:
        return at(values, ends)
    return at(scan(ufunc, values, 0, starts=starts), ends)


def look_up(keys: ndarray, values: ndarray, wanted: ndarray) -> ndarray:
    """The value of each wanted key among the sorted ones, or zero."""
    places = search(keys, wanted)
    return _core.where(at(keys, places) == wanted, at(values, places), values.dtype.type(0))


def placed(size: int, places: ndarray, values: ndarray) -> ndarray:
    """Zeros, but for the values at these places, which all differ."""
    result = zeros(size, values.dtype)
    if places.size:
        scatter(result, [places], values)
    return result
