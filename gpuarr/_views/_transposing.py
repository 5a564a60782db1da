"""Views with the axes moved, flipped or turned."""

from __future__ import annotations

from collections.abc import Sequence
from typing import SupportsIndex

from numpy.exceptions import AxisError
from numpy.typing import ArrayLike

from gpuarr._compose._asarray import viewable
from gpuarr._compose._axes import axis_index, distinct_axes, normalize_axes
from gpuarr._compose._typing import Axes, ShapeLike
from gpuarr._core import ndarray


def flip(m: ArrayLike, axis: Axes = None) -> ndarray:
    """Return a view with the order of the elements reversed along some axes, by default all."""
    array = viewable(m)
    axes = normalize_axes(axis, array.ndim)
    return array[tuple(slice(None, None, -1 if n in axes else 1) for n in range(array.ndim))]


def flipud(m: ArrayLike) -> ndarray:
    """Return a view with the rows in reverse order."""
    return flip(m, 0)


def fliplr(m: ArrayLike) -> ndarray:
    """Return a view with the columns in reverse order."""
    return flip(m, 1)


def rot90(m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> ndarray:
    """Return a view turned by `k` right angles, from the first of two axes toward the second."""
    array = viewable(m)
    plane = normalize_axes(tuple(axes), array.ndim)
    if len(plane) != 2:
        raise ValueError(f"rot90 needs two axes, not {axes}")
    turns = int(k % 4)
    flipped = flip(array, ((), plane[1], plane, plane[0])[turns])
    return swapaxes(flipped, plane[0], plane[1]) if turns % 2 else flipped


def rollaxis(a: ArrayLike, axis: SupportsIndex, start: int = 0) -> ndarray:
    """Return a view with one axis moved to just before the axis `start`."""
    array = viewable(a)
    moved = axis_index(axis, array.ndim)
    if abs(start) > array.ndim:
        raise AxisError(f"start must be from {-array.ndim} to {array.ndim}, not {start}")
    place = start + array.ndim if start < 0 else start
    return moveaxis(array, moved, place - (moved < place))


def transpose(a: ArrayLike, axes: Sequence[SupportsIndex] | None = None) -> ndarray:
    """Return a view with the axes reversed, or in the order given."""
    return viewable(a).transpose(axes)


def swapaxes(a: ArrayLike, axis1: SupportsIndex, axis2: SupportsIndex) -> ndarray:
    """Return a view with two axes exchanged."""
    array = viewable(a)
    first = axis_index(axis1, array.ndim, "axis1")
    second = axis_index(axis2, array.ndim, "axis2")
    axes = list(range(array.ndim))
    axes[first], axes[second] = second, first
    return array.transpose(axes)


def moveaxis(a: ArrayLike, source: ShapeLike, destination: ShapeLike) -> ndarray:
    """Return a view with some axes moved to new places. The others keep their order."""
    array = viewable(a)
    moved = distinct_axes(source, array.ndim, "source")
    places = distinct_axes(destination, array.ndim, "destination")
    if len(moved) != len(places):
        raise ValueError(
            "`source` and `destination` arguments must have the same number of elements,"
            f" not {len(moved)} and {len(places)}"
        )
    arrivals = dict(zip(places, moved, strict=True))
    staying = (axis for axis in range(array.ndim) if axis not in moved)
    return array.transpose(
        [arrivals[place] if place in arrivals else next(staying) for place in range(array.ndim)]
    )


def matrix_transpose(x: ArrayLike, /) -> ndarray:
    """Return a view with the last two axes exchanged."""
    return viewable(x).mT
