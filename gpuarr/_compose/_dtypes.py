"""The dtypes that composed functions compute in, and NumPy's questions about dtypes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuarr._compose._typing import Casting
from gpuarr._core import ndarray

FLOAT64 = np.dtype(np.float64)
INT64 = np.dtype(np.int64)


def is_device_dtype(dtype: np.dtype[Any]) -> bool:
    """Whether a device holds such values, though only in the native byte order."""
    return dtype.kind in "biufc" and dtype.char not in "gG"


def accumulator(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype in which products of this dtype are summed."""
    return np.dtype(np.float32) if dtype == np.float16 else dtype


def inexact_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype itself, or float64 in place of integers and bool."""
    return dtype if dtype.kind in "fc" else FLOAT64


def real_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype of an inexact dtype's real part."""
    return np.finfo(dtype).dtype


def complex_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The complex dtype of the same precision."""
    return np.promote_types(dtype, np.complex64)


def double_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float64 or complex128."""
    return np.promote_types(dtype, np.float64)


def counting_dtype(largest: int) -> np.dtype[Any]:
    """The narrower of the two dtypes that sort and add quickly, if it holds this count."""
    return np.dtype(np.int32) if largest < 2**31 else INT64


def _dtype_if_array(value: Any) -> Any:
    return value.dtype if isinstance(value, ndarray | np.ndarray) else value


def finfo(dtype: DTypeLike | ndarray) -> np.finfo[Any]:
    """Return the limits of a floating-point dtype, or of an array's."""
    return np.finfo(_dtype_if_array(dtype))


def iinfo(int_type: DTypeLike | ndarray) -> np.iinfo[Any]:
    """Return the limits of an integer dtype, or of an array's."""
    return np.iinfo(_dtype_if_array(int_type))


def can_cast(from_: DTypeLike | ndarray, to: DTypeLike, casting: Casting = "safe") -> bool:
    """Return whether a rule allows casting a dtype, or an array's, to another."""
    return np.can_cast(_dtype_if_array(from_), to, casting)


def common_type(*arrays: Any) -> Any:
    """Return the inexact scalar type that holds all these arrays. Integers need float64."""
    return np.common_type(*(np.empty(0, array.dtype) for array in arrays))


def min_scalar_type(a: Any, /) -> np.dtype[Any]:
    """Return the smallest dtype that holds a scalar's value, or an array's own dtype."""
    if isinstance(a, ndarray):
        return a.dtype if a.ndim else np.min_scalar_type(a.get())
    return np.min_scalar_type(a)


def iscomplexobj(x: Any) -> bool:
    """Return whether a value's dtype is complex, whatever its imaginary parts are."""
    return x.dtype.kind == "c" if isinstance(x, ndarray) else np.iscomplexobj(x)


def isrealobj(x: Any) -> bool:
    """Return whether a value's dtype is not complex."""
    return not iscomplexobj(x)


def isscalar(element: object) -> bool:
    """Return whether a value is a scalar, on the host or the device. A 0-d array is not."""
    return element._is_scalar if isinstance(element, ndarray) else np.isscalar(element)
