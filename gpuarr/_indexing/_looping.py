"""Python loops over an array's lanes or elements. Each step is a call of its own."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._asarray import viewable
from gpuarr._compose._axes import axis_index
from gpuarr._compose._layout import as_shape
from gpuarr._compose._operands import on_device
from gpuarr._compose._typing import ShapeLike
from gpuarr._core import ndarray
from gpuarr._views._reshaping import expand_dims
from gpuarr._views._transposing import moveaxis


def ndenumerate(arr: ArrayLike) -> Iterator[tuple[tuple[int, ...], ndarray]]:
    """Return an iterator over each index of an array and the element there, in C order."""
    array = on_device(arr)
    return ((index, _core.real_scalar(array[index])) for index in np.ndindex(array.shape))


def _room_for(first: Any, outer: tuple[int, ...], beside: ndarray) -> Any:
    """An array for results like the first. NumPy's holds masks, text and objects."""
    if not isinstance(first, np.ndarray) or not hasattr(first, "mask"):
        with contextlib.suppress(_core.HostOnlyError):
            model = on_device(first, beside)
            return _core.empty(outer + model.shape, model.dtype, "C", beside.device)
    host = np.asanyarray(first)
    make = np.ma.zeros if isinstance(host, np.ma.MaskedArray) else np.zeros
    return make(outer + host.shape, host.dtype)


def apply_along_axis(
    func1d: Callable[..., Any], axis: SupportsIndex, arr: ArrayLike, *args: Any, **kwargs: Any
) -> ndarray:
    """Call a function on each lane along an axis, and return its results in that axis's place.

    The lanes are views on the device. The first result sets the shape and dtype of all.
    """
    array = viewable(arr)
    along = axis_index(axis, array.ndim)
    lanes = moveaxis(array, along, -1)
    outer = lanes.shape[:-1]
    if 0 in outer:
        raise ValueError(f"cannot apply a function along axis {along} of shape {array.shape}")
    places = np.ndindex(outer)
    start = next(places)
    first = func1d(lanes[start], *args, **kwargs)
    results = _room_for(first, outer, array)
    results[start] = first
    for place in places:
        results[place] = func1d(lanes[place], *args, **kwargs)
    move: Any = moveaxis if isinstance(results, ndarray) else np.moveaxis
    own_axes = range(len(outer), results.ndim)
    return move(results, own_axes, range(along, along + len(own_axes)))  # type: ignore[no-any-return]


def apply_over_axes(func: Callable[[ndarray, int], Any], a: ArrayLike, axes: ShapeLike) -> ndarray:
    """Call ``func(array, axis)`` for one axis after another, and restore any that it drops."""
    array = on_device(a)
    for axis in as_shape(axes):
        along = axis_index(axis, array.ndim)
        result = on_device(func(array, along), array)
        if result.ndim == array.ndim - 1:
            result = expand_dims(result, along)
        if result.ndim != array.ndim:
            raise ValueError(f"the function turned shape {array.shape} into {result.shape}")
        array = result
    return array
