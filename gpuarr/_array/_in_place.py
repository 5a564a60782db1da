"""What an array becomes when it is changed in place. src/python/handles.c makes the change."""

from __future__ import annotations

import functools
import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._compose._layout import as_shape, dense_strides, restrided
from gpuarr._compose._operands import kept_order
from gpuarr._core import ndarray
from gpuarr._creation._filled import zeros
from gpuarr._runtime._recording import state
from gpuarr._runtime._warnings import warn


@functools.cache
def _deprecations(name: str) -> list[Any]:
    """What the installed NumPy says of such a change."""
    sample = np.zeros(1)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if name == "resize":
            sample.resize(2, refcheck=False)
        else:
            setattr(sample, name, getattr(sample, name))
    return [x.message for x in caught if issubclass(x.category, DeprecationWarning)]


def _begin(array: ndarray, name: str) -> ndarray:
    """Returns a plain view, which no subclass's method can disturb."""
    if array._is_scalar:
        raise TypeError("a scalar is immutable: it cannot be changed in place")
    if state.recorder is not None and id(array) in state.recorder.outside:
        raise ValueError(
            "a function that is being captured cannot change in place the layout or size of an"
            " argument, or of an array from outside; use reshape or view"
        )
    for message in _deprecations(name) if name else ():
        warn(type(message)(*message.args))
    return _core.strip(array)


def _with_shape(array: ndarray, shape: Any) -> ndarray:
    try:
        return array.reshape(shape, copy=False)
    except ValueError as error:
        if "avoid creating a copy" not in str(error):
            raise
    raise AttributeError(
        "Incompatible shape for in-place modification. Use `.reshape()` to make a copy with the"
        " desired shape."
    )


def _with_dtype(array: ndarray, dtype: Any) -> ndarray:
    target = np.dtype(dtype)
    try:
        return ndarray.view.__wrapped__(array, target)  # type: ignore[attr-defined,no-any-return]
    except _core.HostOnlyError:
        raise TypeError(
            f"a device array cannot have the dtype {target}; x.view(dtype) gives a NumPy array"
        ) from None


def _with_strides(array: ndarray, strides: Any) -> ndarray:
    steps = as_shape(strides)
    if len(steps) != array.ndim:
        raise ValueError(f"strides must be same length as shape ({array.ndim})")
    return restrided(array, array.dtype, array.shape, steps)


_SETTERS = {"shape": _with_shape, "dtype": _with_dtype, "strides": _with_strides}


def with_attribute(array: ndarray, name: str, value: Any) -> ndarray:
    """The view that has this shape, dtype or strides."""
    return _SETTERS[name](_begin(array, name), value)


def resized(array: ndarray, shape: Any, is_referenced: bool) -> ndarray:
    """A view if the size stays. Otherwise a copy of the memory, cut short or padded with zeros."""
    plain, extents = _begin(array, "resize"), as_shape(shape)
    if not (plain._c_contiguous or plain._f_contiguous):
        raise ValueError("resize only works on single-segment arrays")
    if min(extents, default=0) < 0:
        raise ValueError("negative dimensions not allowed")
    order, size = kept_order(plain), math.prod(extents)
    if size == plain.size:
        return restrided(plain, plain.dtype, extents, dense_strides(extents, plain.itemsize, order))
    if array.base is not None:
        raise ValueError("cannot resize this array: it does not own its data")
    if is_referenced:
        raise ValueError(
            "cannot resize an array that references or is referenced by another array in this"
            " way. Use the resize function or refcheck=False"
        )
    result = zeros(extents, plain.dtype, order, device=plain.device)
    kept = min(size, plain.size)
    result.ravel(order)[:kept] = plain.ravel(order)[:kept]
    return result


def with_state(array: ndarray, stored: Any) -> ndarray:
    """The array that a state in NumPy's layout describes."""
    _begin(array, "")
    host = np.empty(0)
    host.__setstate__(stored)
    return _core.asarray(host, device=array.device)


def getfield(self: ndarray, dtype: DTypeLike, offset: int = 0) -> ndarray:
    """Return a view of the bytes at an offset in each element, in a dtype that fits there."""
    target = np.dtype(dtype)
    if target.itemsize > self.itemsize:
        raise ValueError("new type is larger than original type")
    if offset < 0:
        raise ValueError("offset is negative")
    if offset > self.itemsize - target.itemsize:
        raise ValueError("new type plus offset is larger than original type")
    if offset % max(target.itemsize, 1):
        raise _core.HostOnlyError(f"a device cannot view {target} at the odd offset {offset}")
    self._check_byte_order()
    return self._reinterpret(target, self.shape, self.strides, offset)


def setfield(self: ndarray, val: ArrayLike, /, dtype: DTypeLike, offset: int = 0) -> None:
    """Write a value into the bytes at an offset in each element."""
    getfield(self, dtype, offset)[...] = val
