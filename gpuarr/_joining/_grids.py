"""Coordinate grids, and the objects that build arrays from slices: mgrid, ogrid, r_ and c_."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._compose._axes import along_only, with_ndim
from gpuarr._compose._gathering import numbered
from gpuarr._compose._layout import as_shape
from gpuarr._compose._operands import (
    all_on_device,
    chosen_device,
    device_of,
    is_python_number,
    on_host,
    result_type,
)
from gpuarr._core import ndarray
from gpuarr._creation._ranges import arange, linspace
from gpuarr._joining._concatenating import concatenate, stack
from gpuarr._runtime._devices import DeviceLike
from gpuarr._views._broadcasting import broadcast_arrays
from gpuarr._views._transposing import moveaxis


def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: Literal["xy", "ij"] = "xy"
) -> tuple[ndarray, ...]:
    """Return the coordinates of a grid with these ticks. "xy" exchanges the first two axes.

    The copies are lazy, so a formula of them never stores the grid.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    grids = tuple(
        along_only(x, axis, len(xi)) for x, axis in zip(all_on_device(*xi), axes, strict=True)
    )
    if not sparse:
        grids = broadcast_arrays(*grids)
    return tuple(grid.copy() for grid in grids) if copy else grids


def _coordinates(
    dimensions: Sequence[int], dtype: DTypeLike, sparse: bool, device: DeviceLike | None
) -> tuple[ndarray, ...]:
    extents = as_shape(tuple(dimensions))
    grids = []
    for axis in range(len(extents)):
        steps = [int(other == axis) for other in range(len(extents))]
        shape = [n if step or not sparse else 1 for n, step in zip(extents, steps, strict=True)]
        grids.append(_core.positions(shape, 0, steps, device).astype(dtype, copy=False))
    return tuple(grids)


def indices(
    dimensions: Sequence[int],
    dtype: DTypeLike = int,
    sparse: bool = False,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """Return each element's index along each axis: stacked, or a sparse tuple that broadcasts."""
    grids = _coordinates(dimensions, dtype, sparse, device)
    if sparse:
        return grids
    return stack(grids) if grids else _core.empty(0, dtype, "C", device)


def fromfunction(
    function: Callable[..., Any],
    shape: Sequence[int],
    *,
    dtype: DTypeLike = float,
    device: DeviceLike | None = None,
    like: ArrayLike | None = None,
    **kwargs: Any,
) -> Any:
    """Call a function once, with an array of the indices along each axis, and return its result."""
    return function(*_coordinates(shape, dtype, False, chosen_device(device, like)), **kwargs)


def _slice_parts(item: slice) -> tuple[Any, Any, Any]:
    """Start, stop and step on the host, where they decide a length."""
    start, stop, step = map(on_host, (item.start, item.stop, item.step))
    return 0 if start is None else start, stop, 1 if step is None else step


def _is_count(step: Any) -> bool:
    """An imaginary step is a number of points, of which the stop is the last."""
    return isinstance(step, complex | np.complexfloating)


def _ticks(start: Any, stop: Any, step: Any, dtype: np.dtype[Any]) -> ndarray:
    if _is_count(step):
        count = int(abs(step))
        step = (stop - start) / float(count - 1) if count != 1 else 1
    else:
        count = math.ceil((stop - start) / step)
    ticks: ndarray = numbered((count,), None).astype(dtype) * step + start
    return ticks.astype(dtype, copy=False)


class Grid:
    """Index it with a slice an axis for their grid. A step of `5j` means five points, stop too."""

    def __init__(self, sparse: bool) -> None:
        self.sparse = sparse

    def __getitem__(self, key: slice | Sequence[slice]) -> Any:
        parts = [_slice_parts(item) for item in ([key] if isinstance(key, slice) else key)]
        if isinstance(key, slice) and not _is_count(parts[0][2]):
            return arange(*parts[0])
        dtype = np.result_type(0, *(abs(x) if _is_count(x) else x for row in parts for x in row))
        ticks = [_ticks(*part, dtype) for part in parts]
        if isinstance(key, slice):
            return ticks[0]
        grids = meshgrid(*ticks, copy=False, sparse=self.sparse, indexing="ij")
        return grids if self.sparse else stack(grids)


class Joiner:
    """Index it with arrays, numbers and slices to join them.

    A string before them, "axis,ndim,place", gives the axis to join along, the least number of
    axes, and where among those a smaller piece's own start.
    """

    def __init__(self, axis: int, ndim: int, place: int) -> None:
        self._defaults = (axis, ndim, place)

    def __getitem__(self, key: Any) -> ndarray:
        if isinstance(key, str):  # a matrix of the caller's variables
            frame = sys._getframe(1)
            return np.bmat(key, frame.f_locals, frame.f_globals)  # type: ignore[return-value]
        return _join(self._defaults, key)  # type: ignore[no-any-return]


def _settings(text: str, defaults: tuple[int, ...]) -> tuple[int, ...]:
    if text in ("r", "c"):
        raise _core.HostOnlyError("the result is to be a matrix")
    try:
        given = [int(number) for number in text.split(",")][:3]
    except ValueError:
        raise ValueError(f"unknown special directive {text!r}") from None
    return (*given, *defaults[len(given) :])


def _join_on_device(defaults: tuple[int, ...], key: Any) -> ndarray:
    items = list(key) if isinstance(key, tuple) else [key]
    has_text = bool(items) and isinstance(items[0], str)
    axis, ndim, place = _settings(items.pop(0), defaults) if has_text else defaults
    if any(isinstance(item, str) for item in items):
        raise ValueError("special directives must be the first entry")
    device = device_of(*items)
    pieces = [x if is_python_number(x) else _piece(x, device) for x in items]
    dtype = result_type(*pieces)
    arrays = [_core.asarray(piece, dtype, device=device) for piece in pieces]
    return concatenate([_placed(array, ndim, place) for array in arrays], axis)


def _join_on_host(defaults: tuple[int, ...], key: Any) -> Any:
    return (np.c_ if defaults[0] else np.r_)[key]


_join_on_host.__module__, _join_on_host.__name__ = "numpy", "r_ or c_"  # for the warning
_join = _core.Function(_join_on_device, numpys=_join_on_host, parameters=("args",))


def _piece(item: Any, device: DeviceLike | None) -> ndarray:
    if not isinstance(item, slice):
        return _core.asarray(item, device=device)
    start, stop, step = _slice_parts(item)
    if _is_count(step):
        return linspace(start, stop, int(abs(step)), device=device)
    return arange(start, stop, step, device=device)


def _placed(array: ndarray, ndim: int, place: int) -> ndarray:
    """The array with at least `ndim` axes, of which its own start at `place`."""
    added = ndim - array.ndim
    if added <= 0:
        return array
    start = min(place + added + 1 if place < 0 else place, added)
    return moveaxis(with_ndim(array, ndim), range(added, ndim), range(start, start + array.ndim))


mgrid = Grid(sparse=False)
ogrid = Grid(sparse=True)
r_ = Joiner(0, 1, -1)
c_ = Joiner(-1, 2, 0)
