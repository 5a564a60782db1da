"""Reading `axis` arguments, adding and slicing axes, and their order in memory."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, SupportsIndex

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from gpuarr._core import ndarray


def axis_index(axis: SupportsIndex, ndim: int, name: str | None = None) -> int:
    """One axis, not negative. `name` is the argument's, for messages."""
    return normalize_axis_index(operator.index(axis), ndim, name)


def distinct_axes(axes: Any, ndim: int, name: str | None = None) -> tuple[int, ...]:
    """One axis or several, none negative. `name` is the argument's, for messages."""
    return normalize_axis_tuple(axes, ndim, name)


def normalize_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    """The axes that an ``axis=`` argument names, none negative. None names them all."""
    return tuple(range(ndim)) if axis is None else distinct_axes(axis, ndim)


def inverse_order(order: Sequence[int]) -> list[int]:
    """The transposition that undoes another."""
    return sorted(range(len(order)), key=order.__getitem__)


def agreed_order(axes: Iterable[int], rankings: Sequence[Mapping[int, int]]) -> list[int]:
    """Axes by falling rank, as NumPy lays out a result from the strides of several arrays.

    An axis overtakes another only if some rankings have both, and all of those agree.
    """
    order: list[int] = []
    for axis in axes:
        place = len(order)
        for earlier, rival in reversed(list(enumerate(order))):
            votes = [
                rank[axis] > rank[rival] for rank in rankings if axis in rank and rival in rank
            ]
            if not all(votes):
                break
            if votes:
                place = earlier
        order.insert(place, axis)
    return order


def with_new_axes(array: ndarray, places: Sequence[int]) -> ndarray:
    """A view with axes of length 1 at these places of the result."""
    if not places:
        return array
    ndim = array.ndim + len(places)
    return array[tuple(None if axis in places else slice(None) for axis in range(ndim))]


def with_ndim(array: ndarray, ndim: int) -> ndarray:
    """The array with leading axes of length 1, if it has fewer than `ndim`."""
    return with_new_axes(array, range(ndim - array.ndim))


def at_least_vector(array: ndarray) -> ndarray:
    return with_ndim(array, 1)


def with_trailing_axes(array: ndarray, count: int) -> ndarray:
    """The array with `count` more axes of length 1 at its end."""
    return with_new_axes(array, range(array.ndim, array.ndim + count))


def interleaved(outer: Sequence[int], inner: Sequence[int]) -> tuple[list[int], list[int]]:
    """Two shapes of one length as shapes that broadcast, with their axes taking turns.

    Axes of length 1 are left out, since all of them together might be more than an array can have.
    """
    turns = [
        turn for one, other in zip(outer, inner, strict=True) for turn in ((one, 1), (1, other))
    ]
    kept = [turn for turn in turns if turn != (1, 1)]
    return [one for one, _ in kept], [other for _, other in kept]


def along_only(vector: ndarray, axis: int, ndim: int) -> ndarray:
    """The elements along one of `ndim` axes, with a length of 1 along the others."""
    return vector.reshape([vector.size if other == axis else 1 for other in range(ndim)])


def stretch(array: ndarray, axis: int, start: int | None, stop: int | None) -> ndarray:
    """The view from `start` to `stop` along an axis, which must not be negative."""
    return array[(slice(None),) * axis + (slice(start, stop),)]
