"""Bringing the operands of a composed function onto one device, and finishing its result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._dtypes import real_dtype
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device, DeviceLike


def device_of(*operands: object) -> Device | None:
    """The device of the device arrays among these, or None if there is none."""
    found = None
    for operand in operands:
        if isinstance(operand, ndarray):
            device = operand.device
            if found is not None and device is not found:
                raise ValueError(
                    f"operands are on different devices, {found} and {device};"
                    " move one with to_device"
                )
            found = device
    return found


def on_device(value: ArrayLike, *others: object) -> ndarray:
    """A device array as it is; anything else uploaded to where the other operands are."""
    if isinstance(value, ndarray):
        return value
    return _core.asarray(value, device=device_of(*others))


def all_on_device(*values: Any, beside: object = None) -> list[ndarray]:
    """Each value as a device array, on the device of those that are already."""
    device = device_of(*values, beside)
    return [x if isinstance(x, ndarray) else _core.asarray(x, device=device) for x in values]


def on_host(parameter: Any) -> Any:
    """A device array as NumPy's array or scalar; anything else as it is."""
    return parameter.get()[()] if isinstance(parameter, ndarray) else parameter


def chosen_device(device: DeviceLike | None, like: object) -> DeviceLike | None:
    """The device that a creation function's `device` and `like` arguments ask for."""
    if like is None:
        return device
    if not isinstance(like, ndarray | np.ndarray):
        error = _core.HostOnlyError if hasattr(like, "__array_function__") else TypeError
        raise error(f"like must be an array, not {type(like).__name__}")
    return device_of(like) if device is None else device


def is_python_number(value: object) -> bool:
    """Whether a value promotes weakly. NumPy's scalars do not, though float64 is a float."""
    return type(value) in (bool, int, float, complex)


def _promoted_as(value: Any) -> Any:
    if not isinstance(value, ndarray):
        return value
    return value.dtype.type().item() if value._is_weak else value.dtype


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """Return the dtype to which NumPy promotes these arrays, dtypes and Python numbers."""
    return np.result_type(*map(_promoted_as, arrays_and_dtypes))


def cast(array: ndarray, dtype: np.dtype[Any]) -> ndarray:
    """The array itself if it has this dtype, else a lazy copy that does."""
    return array if array.dtype == dtype else array.astype(dtype)


def real_part(array: ndarray) -> ndarray:
    """The real part, by a cast. That stays fused, where the view `.real` would store the array."""
    return array._cast(real_dtype(array.dtype)) if array.dtype.kind == "c" else array


def map_parts(function: Callable[[ndarray], ndarray], array: ndarray) -> ndarray:
    """A real function of an array, or of each part of a complex one."""
    if array.dtype.kind != "c":
        return function(array)
    result = _core.empty(array.shape, array.dtype, array, array.device)
    result.real = function(array.real)
    result.imag = function(array.imag)
    return result


def squared_magnitudes(array: ndarray) -> ndarray:
    """abs(array) ** 2, with no square root."""
    return real_part(array * array.conj())


def as_result(array: ndarray, dtype: np.dtype[Any]) -> ndarray:
    """A new array in this dtype, as NumPy would return it: a scalar if it has no axes."""
    if array.dtype != dtype:
        array = array._cast(dtype)
    return array if array.ndim or array._is_scalar else _core.as_scalar(array)


def is_fortran(array: ndarray) -> bool:
    """Whether order="A" means Fortran order for this array."""
    return array._f_contiguous and not array._c_contiguous


def kept_order(array: ndarray) -> Literal["C", "F"]:
    """What order="A" means for this array."""
    return "F" if is_fortran(array) else "C"


def require_vector(array: ndarray, name: str) -> ndarray:
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}")
    return array
