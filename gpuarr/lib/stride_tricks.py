"""Views with strides of the caller's choice. Any whose elements overlap is read-only."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from gpuarr._compose._asarray import viewable
from gpuarr._compose._layout import as_shape, dense_strides, restrided
from gpuarr._compose._typing import ShapeLike
from gpuarr._core import HostOnlyError, asarray, ndarray
from gpuarr._runtime._public import public

__all__ = ["as_strided", "sliding_window_view"]

_public = functools.partial(public, numpys=np.lib.stride_tricks)


def __dir__() -> list[str]:
    return __all__


@_public
def as_strided(
    x: ArrayLike,
    shape: ShapeLike | None = None,
    strides: ShapeLike | None = None,
    subok: bool = False,
    writeable: bool = True,
    *,
    check_bounds: bool | None = None,
) -> ndarray:
    """Return a view from an array's first element, with this shape and these strides in bytes.

    It raises ValueError if it would reach outside the memory that the array lies in, whatever
    `check_bounds` says.
    """
    array = asarray(viewable(x))
    if isinstance(x, np.ndarray) and strides is not None and not x.flags.forc:
        raise HostOnlyError("an upload of this NumPy array would have other strides")
    extents = array.shape if shape is None else as_shape(shape)
    if strides is None:
        dense = array._c_contiguous
        strides = dense_strides(extents, array.itemsize, "C") if dense else array.strides
    view = restrided(array, array.dtype, extents, strides)
    if not writeable:
        view._writeable = False
    return view


@_public
def sliding_window_view(
    x: ArrayLike,
    window_shape: ShapeLike,
    axis: Any = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> ndarray:
    """Return a view of every window along some axes, by default all. New last axes span one."""
    array, window = asarray(viewable(x)), as_shape(window_shape)
    named = range(array.ndim) if axis is None else axis
    axes = normalize_axis_tuple(named, array.ndim, allow_duplicate=True)
    if len(window) != len(axes):
        raise ValueError(f"window_shape {window} needs one length for each of the axes {axes}")
    places = list(array.shape)
    for along, length in zip(axes, window, strict=True):
        if not 0 <= length <= places[along]:
            raise ValueError(
                f"window_shape {window} does not fit in an array of shape {array.shape}"
            )
        places[along] -= length - 1
    strides = array.strides + tuple(array.strides[along] for along in axes)
    return as_strided(array, (*places, *window), strides, writeable=writeable)
