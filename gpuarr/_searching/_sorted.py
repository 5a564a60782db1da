"""Where values fall in a sorted array."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._gathering import gather
from gpuarr._compose._operands import all_on_device, as_result, cast, on_device, require_vector
from gpuarr._core import ndarray


def places(ordered: ndarray, values: ndarray, right: bool) -> ndarray:
    """How many elements lie below each value, or with `right` not above it. Dtypes may differ."""
    dtype = np.promote_types(ordered.dtype, values.dtype)
    return _core.search(cast(ordered, dtype), cast(values, dtype), right)


def _in_order(array: ndarray, sorter: ndarray) -> ndarray:
    if sorter.ndim != 1 or sorter.dtype.kind not in "iu":
        raise TypeError(
            "sorter must only contain integers, along one axis,"
            f" but is {sorter.dtype} of shape {sorter.shape}"
        )
    if sorter.size != array.size:
        raise ValueError(f"sorter.size must equal a.size, {array.size}, but is {sorter.size}")
    if ((sorter < 0) | (sorter >= array.size)).any():
        raise ValueError(f"Sorter index out of range for {array.size} elements")
    return gather(array, [sorter])


def searchsorted(
    a: ArrayLike,
    v: ArrayLike,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
) -> ndarray:
    """Return where to insert each of `v` so that `a` stays sorted: left or right of its equals.

    `sorter` holds the indices that sort `a`, if it is not sorted itself.
    """
    if side not in ("left", "right"):
        kind = ValueError if isinstance(side, str) else TypeError
        raise kind(f"search side must be one of 'left' or 'right', not {side!r}")
    ordered = require_vector(on_device(a, v, sorter), "the sorted array")
    if sorter is not None:
        ordered = _in_order(ordered, on_device(sorter, ordered))
    found = places(ordered, on_device(v, ordered), side == "right")
    return as_result(found, found.dtype)


def _is_ascending(edges: ndarray) -> bool:
    """Whether monotonic edges rise. NaN counts as the largest value."""
    before, after = edges[:-1], edges[1:]
    if ((before <= after) | _ufuncs.isnan(after)).all():
        return True
    if ((before >= after) | _ufuncs.isnan(before)).all():
        return False
    raise ValueError("bins must be monotonically increasing or decreasing")


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> ndarray:
    """Return the number of the bin in which each value lies. The edges `bins` rise or fall.

    A bin includes its smaller edge, or with `right` its larger one.
    """
    values, edges = all_on_device(x, bins)
    if "c" in (values.dtype.kind, edges.dtype.kind):
        raise TypeError(f"digitize takes no complex numbers: {values.dtype} and {edges.dtype}")
    side: Literal["left", "right"] = "left" if right else "right"
    if _is_ascending(require_vector(edges, "bins")):
        return searchsorted(edges, values, side)
    return edges.size - searchsorted(edges[::-1], values, side)
