"""An array's elements, moved around its axes."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._axes import axis_index
from gpuarr._compose._operands import on_device
from gpuarr._compose._typing import ShapeLike
from gpuarr._core import ndarray


def _total_shifts(shift: ShapeLike, axis: ShapeLike, ndim: int) -> dict[int, int]:
    if type(shift) is int and type(axis) is int:  # a time step calls this many times
        return {axis_index(axis, ndim): shift}
    requests = np.broadcast(np.asarray(shift), np.asarray(axis))
    if requests.ndim > 1:
        raise ValueError(f"shift and axis must be scalars or 1D sequences, not {shift} and {axis}")
    totals = dict.fromkeys(range(ndim), 0)
    for places, along in requests:
        totals[axis_index(along, ndim)] += int(places)
    return totals


def roll(a: ArrayLike, shift: ShapeLike, axis: ShapeLike | None = None) -> ndarray:
    """Return a copy with the elements shifted along some axes, and wrapped around at the end.

    Without `axis` the flattened array is rolled, and then given its shape back.
    """
    rolled = array = on_device(a)
    if axis is None:
        return roll(array.ravel(), shift, 0).reshape(array.shape)
    for along, total in _total_shifts(shift, axis, array.ndim).items():
        if places := array.size and total % array.shape[along]:
            rolled = _core.roll(rolled, places, along)
    return _core.asarray(array, copy=True) if rolled is array else rolled
