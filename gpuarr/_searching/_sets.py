"""Distinct elements, and arrays as sets. All of it rests on sorting."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, Literal, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._axes import axis_index
from gpuarr._compose._gathering import gather, gather_along, positions_along, scatter
from gpuarr._compose._operands import all_on_device, cast, on_device
from gpuarr._core import ndarray
from gpuarr._creation._filled import empty_like, full
from gpuarr._indexing._nonzero import flatnonzero, kept
from gpuarr._joining._concatenating import concatenate
from gpuarr._scans._cumulative import cumsum
from gpuarr._searching._sorted import places
from gpuarr._sorting._functions import argsort, lexsort, sort
from gpuarr._views._transposing import moveaxis


class UniqueAllResult(NamedTuple):
    """What `unique_all` returns."""

    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    """What `unique_counts` returns."""

    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    """What `unique_inverse` returns."""

    values: ndarray
    inverse_indices: ndarray


def _take(items: ndarray, indices: ndarray) -> ndarray:
    """Some elements of a vector, or rows of a matrix."""
    return gather_along(items, indices if items.ndim == 1 else indices[:, None], 0)


def _order_of_rows(rows: ndarray) -> ndarray:
    """Each column takes a sort, so long rows are ordered by as few as tell them apart."""
    width = 16
    while width * 4 <= rows.shape[1]:
        heads = rows[:, :width]
        order = lexsort(heads.T[::-1])
        ordered = heads[order]
        # A comparison with NaN tells nothing.
        if ((ordered[1:] < ordered[:-1]) | (ordered[1:] > ordered[:-1])).any(1).all():
            return order
        width *= 4
    return lexsort(rows.T[::-1])


class _Runs:
    """The elements of a vector or the rows of a matrix, sorted into runs of equal ones."""

    def __init__(self, items: ndarray, equal_nan: bool, needs_order: bool) -> None:
        self.items = items
        self.ordered = _take(items, self.order) if needs_order or items.ndim == 2 else sort(items)
        before, after = self.ordered[:-1], self.ordered[1:]
        differs = before != after
        if items.ndim == 2:
            differs = differs.any(1)
        elif equal_nan and items.dtype.kind in "fc":
            differs = differs & ~_ufuncs.isnan(before)  # only NaN follows NaN
        self.is_start = _core.empty(len(items), bool, "C", items.device)
        self.is_start[:1] = True
        self.is_start[1:] = differs

    @cached_property
    def order(self) -> ndarray:
        if self.items.ndim == 1:
            return argsort(self.items, stable=True)
        if self.items.size == 0:
            return positions_along(self.items, 0)[:, 0]
        return _order_of_rows(self.items)

    @cached_property
    def starts(self) -> ndarray:
        return flatnonzero(self.is_start)

    def values(self) -> ndarray:
        return _take(self.ordered, self.starts)

    def first_indices(self) -> ndarray:
        return _take(self.order, self.starts)

    def inverse(self) -> ndarray:
        numbers = empty_like(self.order)
        scatter(numbers, [self.order], cumsum(self.is_start) - 1)
        return numbers

    def counts(self) -> ndarray:
        stops = empty_like(self.starts)
        stops[:-1] = self.starts[1:]
        stops[-1:] = len(self.items)
        return stops - self.starts


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: SupportsIndex | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Return the distinct elements, or the distinct slices along an axis. They are always sorted.

    On request there follow, in a tuple: the index of each one's first occurrence, the indices
    that rebuild `ar` from them, and how often each occurs.
    """
    array = on_device(ar)
    along = None if axis is None else axis_index(axis, array.ndim)
    needs_order = return_index or return_inverse
    if along is None or array.ndim == 1:
        runs = _Runs(array.ravel(), equal_nan, needs_order)
        results, inverse_shape = [runs.values()], array.shape
    else:
        slices = moveaxis(array, along, 0)
        inverse_shape, inner = slices.shape[:1], slices.shape[1:]
        runs = _Runs(slices.reshape(len(slices), math.prod(inner)), equal_nan, needs_order)
        results = [moveaxis(runs.values().reshape(len(runs.starts), *inner), 0, along)]
    if return_index:
        results.append(runs.first_indices())
    if return_inverse:
        results.append(runs.inverse().reshape(inverse_shape))
    if return_counts:
        results.append(runs.counts())
    return tuple(results) if len(results) > 1 else results[0]


def unique_all(x: ArrayLike) -> UniqueAllResult:
    """Return all four results of `unique`, for the flattened array. Each NaN is distinct."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: ArrayLike) -> UniqueCountsResult:
    """Return the distinct elements and how often each occurs. Each NaN is distinct."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike) -> UniqueInverseResult:
    """Return the distinct elements and the indices that rebuild `x`. Each NaN is distinct."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: ArrayLike) -> ndarray:
    """Return the distinct elements. Each NaN is distinct."""
    return _Runs(on_device(x).ravel(), equal_nan=False, needs_order=False).values()


def _is_member(values: ndarray, members: ndarray) -> ndarray:
    dtype = np.promote_types(values.dtype, members.dtype)
    if dtype.kind == "f" and {values.dtype.kind, members.dtype.kind} == {"i", "u"}:
        # float64 would merge large integers. A member that the values' dtype lacks matches none.
        dtype = values.dtype
        members = kept(members, cast(members, dtype) == members)
    ordered = sort(cast(members, dtype))
    if ordered.size == 0:
        return full(values.shape, False, device=values.device)
    nearest = _ufuncs.minimum(places(ordered, values, right=False), ordered.size - 1)
    return gather(ordered, [nearest]) == values


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: Literal["sort", "table"] | None = None,
) -> ndarray:
    """Return whether each element is among `test_elements`, or with `invert` is not.

    Every `kind` is a binary search, and `assume_unique` changes nothing.
    """
    values, members = all_on_device(element, test_elements)
    if kind not in (None, "sort", "table"):
        raise ValueError(f"kind must be None, 'sort' or 'table', not {kind!r}")
    if kind == "table" and not {values.dtype.kind, members.dtype.kind} <= set("biu"):
        raise ValueError(
            f"kind 'table' takes bool or integer arrays, not {values.dtype} and {members.dtype}"
        )
    found = _is_member(values, members.ravel())
    answer = ~found if invert else found
    return answer if answer.ndim else answer[...]


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> ndarray:
    """Return the sorted distinct values that are in either array."""
    joined = concatenate(all_on_device(ar1, ar2), axis=None)
    return _Runs(joined, equal_nan=True, needs_order=False).values()


def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """Return the sorted distinct values that are in both arrays.

    With `return_indices` there follow the indices of their first occurrences in each, flattened.
    """
    first, second = (x.ravel() for x in all_on_device(ar1, ar2))
    runs = _Runs(concatenate([first, second]), equal_nan=False, needs_order=True)
    # The sort is stable, so a shared value's run passes once from the first array to the second.
    is_second = runs.order >= first.size
    crossings = flatnonzero(~runs.is_start[1:] & ~is_second[:-1] & is_second[1:]) + 1
    values = _take(runs.ordered, crossings - 1)
    if not return_indices:
        return values
    starts = places(runs.ordered, values, right=False)
    return values, _take(runs.order, starts), _take(runs.order, crossings) - first.size


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """Return the distinct values of `ar1` that are not in `ar2`: sorted, unless `assume_unique`."""
    first, second = all_on_device(ar1, ar2)
    candidates = first.ravel() if assume_unique else unique(first)
    return kept(candidates, isin(candidates, second, invert=True))


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """Return the sorted distinct values that are in one array and not the other."""
    sets = [x.ravel() if assume_unique else unique(x) for x in all_on_device(ar1, ar2)]
    runs = _Runs(concatenate(sets), equal_nan=False, needs_order=False)
    return kept(runs.values(), runs.counts() == 1)
