"""Splitting an array into views."""

from __future__ import annotations

import itertools
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from gpuarr._compose._asarray import viewable
from gpuarr._compose._axes import axis_index, stretch
from gpuarr._compose._operands import on_host
from gpuarr._core import ndarray
from gpuarr._views._transposing import moveaxis


def _cuts(length: int, indices_or_sections: Any) -> list[Any]:
    indices_or_sections = on_host(indices_or_sections)
    if np.iterable(indices_or_sections):
        return [0, *indices_or_sections, length]
    count = int(indices_or_sections)
    if count <= 0:
        raise ValueError(f"the number of sections must be larger than 0, not {count}")
    size, longer = divmod(length, count)
    return [section * size + min(section, longer) for section in range(count + 1)]


def array_split(ary: ArrayLike, indices_or_sections: Any, axis: SupportsIndex = 0) -> list[ndarray]:
    """Return views of an array cut at some indices, or into sections of nearly equal length."""
    array = viewable(ary)
    along = axis_index(axis, array.ndim)
    cuts = _cuts(array.shape[along], indices_or_sections)
    return [stretch(array, along, start, stop) for start, stop in itertools.pairwise(cuts)]


def split(ary: ArrayLike, indices_or_sections: Any, axis: SupportsIndex = 0) -> list[ndarray]:
    """Return views of an array cut at some indices, or into sections of equal length."""
    array = viewable(ary)
    if not np.iterable(indices_or_sections):
        length = array.shape[axis_index(axis, array.ndim)]
        if length % indices_or_sections:
            raise ValueError(
                "array split does not result in an equal division:"
                f" {length} into {indices_or_sections} sections"
            )
    return array_split(array, indices_or_sections, axis)


def _splittable(value: ArrayLike, ndim: int, name: str) -> ndarray:
    array = viewable(value)
    if array.ndim < ndim:
        raise ValueError(f"{name} needs {ndim} or more dimensions, not shape {array.shape}")
    return array


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """Return an array split along its first axis."""
    return split(_splittable(ary, 2, "vsplit"), indices_or_sections, 0)


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """Return an array split along its second axis, or a vector along its only one."""
    array = _splittable(ary, 1, "hsplit")
    return split(array, indices_or_sections, int(array.ndim > 1))


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """Return an array split along its third axis."""
    return split(_splittable(ary, 3, "dsplit"), indices_or_sections, 2)


def unstack(x: ArrayLike, /, *, axis: SupportsIndex = 0) -> tuple[ndarray, ...]:
    """Return the slices of an array along an axis, which they lack."""
    return tuple(moveaxis(_splittable(x, 1, "unstack"), axis, 0))
