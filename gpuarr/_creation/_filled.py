"""New arrays: empty, or filled with a value."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpuarr import _core
from gpuarr._compose._layout import plain_order
from gpuarr._compose._operands import chosen_device, device_of, is_fortran
from gpuarr._compose._typing import Order, ShapeLike
from gpuarr._core import ndarray
from gpuarr._runtime._devices import DeviceLike
from gpuarr._runtime._shortcuts import with_shortcut

# An order, or an array whose order of axes to follow.
_Layout: TypeAlias = Literal["C", "F"] | ndarray


def _host_layout(prototype: NDArray[Any], device: DeviceLike | None) -> _Layout:
    """A layout that keeps the order of a host array's axes."""
    if prototype.flags.c_contiguous:
        return "C"
    if prototype.flags.f_contiguous:
        return "F"
    slowest_first = np.argsort([-abs(stride) for stride in prototype.strides], kind="stable")
    miniature = tuple(min(prototype.shape[axis], 2) for axis in slowest_first)
    pending = _core.full(miniature, False, bool, "C", device)
    return pending.transpose(np.argsort(slowest_first).tolist())


def _like(
    a: ArrayLike,
    dtype: DTypeLike | None,
    order: Order,
    shape: ShapeLike | None,
    device: DeviceLike | None,
) -> tuple[ShapeLike, DTypeLike, _Layout, DeviceLike | None]:
    """The shape, dtype, layout and device of an array like `a`, which is never uploaded."""
    prototype = a if isinstance(a, ndarray) else np.asarray(a)
    if device is None:
        device = device_of(prototype)
    same_ndim = shape is None or np.size(np.asarray(shape)) == prototype.ndim
    layout: _Layout
    if order in ("K", "k", None):
        if not same_ndim:
            layout = "C"
        elif isinstance(prototype, ndarray):
            layout = "C" if prototype._c_contiguous else prototype
        else:
            layout = _host_layout(prototype, device)
    elif order in ("A", "a"):
        fortran = is_fortran(prototype) if isinstance(prototype, ndarray) else prototype.flags.fnc
        layout = "F" if fortran else "C"
    else:
        layout = plain_order(order)
    return (
        prototype.shape if shape is None else shape,
        prototype.dtype.newbyteorder("=") if dtype is None else dtype,
        layout,
        device,
    )


def _filled(
    fill_value: ArrayLike,
    shape: ShapeLike,
    dtype: DTypeLike | None,
    layout: _Layout,
    device: DeviceLike | None,
) -> ndarray:
    if isinstance(fill_value, ndarray) or np.asarray(fill_value).ndim > 0:
        source = _core.asarray(fill_value, device=device)
        result = _core.empty(shape, source.dtype if dtype is None else dtype, layout, source.device)
        result[...] = source
        return result
    scalar = np.full((), fill_value, dtype)
    return _core.full(shape, scalar[()], scalar.dtype, layout, device)


@with_shortcut("empty")
def empty(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    like: ArrayLike | None = None,
) -> ndarray:
    """Return a new array, float64 by default, whose elements have no particular values."""
    return _core.empty(shape, np.dtype(dtype), plain_order(order), chosen_device(device, like))


@with_shortcut("zeros")
def zeros(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    like: ArrayLike | None = None,
) -> ndarray:
    """Return a new array of zeros, float64 by default."""
    return _core.full(shape, 0, np.dtype(dtype), plain_order(order), chosen_device(device, like))


@with_shortcut("ones")
def ones(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    like: ArrayLike | None = None,
) -> ndarray:
    """Return a new array of ones, float64 by default."""
    return _core.full(shape, 1, np.dtype(dtype), plain_order(order), chosen_device(device, like))


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    like: ArrayLike | None = None,
) -> ndarray:
    """Return a new array filled with a number or a broadcast array, by default in its dtype."""
    return _filled(fill_value, shape, dtype, plain_order(order), chosen_device(device, like))


def empty_like(
    prototype: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """Return an unfilled array with the shape, dtype, layout and device of another."""
    return _core.empty(*_like(prototype, dtype, order, shape, device))


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """Return a filled array with the shape, dtype, layout and device of another."""
    if device is None:
        device = device_of(a, fill_value)
    return _filled(fill_value, *_like(a, dtype, order, shape, device))


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """Return zeros with the shape, dtype, layout and device of another array."""
    shape, dtype, layout, device = _like(a, dtype, order, shape, device)
    return _core.full(shape, 0, dtype, layout, device)


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """Return ones with the shape, dtype, layout and device of another array."""
    shape, dtype, layout, device = _like(a, dtype, order, shape, device)
    return _core.full(shape, 1, dtype, layout, device)
