"""Positions that repeat: grouping them, folding the values that meet, and finding the last."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from gpuarr import _core
from gpuarr._compose._axes import with_trailing_axes
from gpuarr._compose._dtypes import INT64, counting_dtype
from gpuarr._compose._gathering import gather, numbered, positions_along, scatter
from gpuarr._compose._layout import common_shape
from gpuarr._core import ndarray
from gpuarr._indexing._exact_sums import limbs_for, totals_at
from gpuarr._indexing._positions import raveled, unraveled
from gpuarr._runtime._recording import state
from gpuarr._scans._cumulative import scan
from gpuarr._sorting._functions import argsort
from gpuarr._ufuncs import maximum, minimum

# Fewer updates than this, or than a target has elements, are sorted sooner than summed exactly.
_FEWEST_EXACT_UPDATES = 2**15


class Groups(NamedTuple):
    """Flat keys in stable order, where equal ones form a run."""

    order: ndarray
    keys: ndarray
    is_first: ndarray
    is_last: ndarray


def group(keys: ndarray, limit: int) -> Groups:
    """Sort one or more keys, which lie below `limit`."""
    # A radix sort takes a pass for each byte of its keys.
    flat = keys.astype(np.uint16 if limit <= 2**16 else counting_dtype(limit)).reshape(-1)
    order = argsort(flat, kind="stable")
    ordered = gather(flat, [order])
    _core.evaluate(ordered)
    places = numbered(flat.shape, flat.device)
    last = flat.size - 1
    is_first = (ordered != gather(ordered, [maximum(places - 1, 0)])) | (places == 0)
    is_last = (ordered != gather(ordered, [minimum(places + 1, last)])) | (places == last)
    return Groups(order, ordered, is_first, is_last)


def find_last_by_sorting(keys: ndarray, limit: int) -> ndarray:
    """The extension's `last_occurrences`, for keys whose limit is too high for a table."""
    groups = group(keys, limit)
    flags = _core.empty(keys.size, bool, "C", keys.device)
    scatter(flags, [groups.order], groups.is_last)
    return flags.reshape(keys.shape)


def whole_rows(array: ndarray, leading: Sequence[ndarray]) -> list[ndarray]:
    """Positions for every axis, from those for the leading axes: the others are taken whole."""
    count = array.ndim - len(leading)
    if count == 0:
        return list(leading)
    corner = array[(0,) * len(leading)]
    return [
        *(with_trailing_axes(along, count) for along in leading),
        *(positions_along(corner, axis) for axis in range(count)),
    ]


def group_updates(
    target: ndarray, indices: Sequence[ndarray], values: ndarray
) -> tuple[Groups, ndarray]:
    """The rows of the target that are updated, grouped, and their values in that order."""
    extents, row = target.shape[: len(indices)], target.shape[len(indices) :]
    keys = raveled([index.astype(INT64, copy=False) for index in indices], extents)
    shape = common_shape(keys.shape + row, values.shape)
    updates = shape[: len(shape) - len(row)]
    groups = group(_core.broadcast_to(keys, updates), math.prod(extents))
    rows = _core.broadcast_to(values, shape).reshape((groups.order.size, *row))
    return groups, gather(rows, whole_rows(rows, [groups.order]))


def _added_exactly(target: ndarray, indices: Sequence[ndarray], values: ndarray) -> bool:
    """Adds inexact values, unless they are few or range too widely. It waits to see that."""
    places = whole_rows(target, indices)
    updates = math.prod(np.broadcast_shapes(values.shape, *(index.shape for index in places)))
    if updates < max(_FEWEST_EXACT_UPDATES, target.size) or state.recorder is not None:
        return False
    is_complex = values.dtype.kind == "c"
    pairs = (
        [(target.real, values.real), (target.imag, values.imag)]
        if is_complex
        else [(target, values)]
    )
    forms = [limbs for pair in pairs if (limbs := limbs_for(*pair, updates)) is not None]
    if len(forms) < len(pairs):
        return False
    # The values or the indices may be computed from the target.
    sums = [totals_at(target.shape, places, part, limbs) for (_, part), limbs in zip(pairs, forms)]
    for (part, _), totals in zip(pairs, sums):
        _core.assign_where(part, totals != 0, part + totals)
    return True


def fold_at(ufunc_name: str, target: ndarray, indices: Sequence[ndarray], values: ndarray) -> None:
    """`ufunc.at` for a ufunc that can be scanned, with no checks.

    There are positions for each leading axis of the target, or for all. The values that meet at
    an element are combined in the dtype that they promote to with it, and in a fixed order.
    """
    if 0 in (target.size, values.size, *(index.size for index in indices)):
        return
    dtype = np.promote_types(target.dtype, values.dtype)
    values = values.astype(dtype, copy=False)
    is_atomic = dtype == target.dtype and dtype.kind in "iu" and dtype.itemsize >= 4
    if is_atomic and ufunc_name in ("add", "maximum"):
        combine: Literal["add", "maximum"] = "add" if ufunc_name == "add" else "maximum"
        scatter(target, whole_rows(target, indices), values, combine=combine)
        return
    is_inexact = dtype.kind == target.dtype.kind and dtype.kind in "fc"
    if is_inexact and ufunc_name == "add" and _added_exactly(target, indices, values):
        return
    groups, rows = group_updates(target, indices, values)
    starts = _core.broadcast_to(with_trailing_axes(groups.is_first, rows.ndim - 1), rows.shape)
    places = whole_rows(target, unraveled(groups.keys.astype(INT64), target.shape[: len(indices)]))
    # Each run begins with the target's element, without which its values alone might overflow.
    terms = _core.where(starts, _core.ufuncs[ufunc_name](gather(target, places), rows), rows)
    totals = scan(ufunc_name, terms, 0, starts=starts).astype(target.dtype, copy=False)
    scatter(target, places, totals, with_trailing_axes(groups.is_last, rows.ndim - 1))
