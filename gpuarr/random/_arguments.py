"""Reading and checking the arguments of draws."""

import operator
from collections.abc import Mapping
from typing import Any, TypeAlias

from gpuarr import _core
from gpuarr._compose._layout import as_shape
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray

# An array, or without a size a number.
Drawn: TypeAlias = ndarray | Any


def read_size(size: Any) -> Shape:
    """The shape that a `size` names; no axes for None."""
    if size is None:
        return ()
    if type(size) is int and size >= 0:
        return (size,)
    shape = as_shape(size)
    if any(extent < 0 for extent in shape):
        raise ValueError(f"negative dimensions are not allowed, as in size={size}")
    return shape


def shaped_result(values: ndarray, size: object, keeps_dtype: bool = False) -> Drawn:
    """Values with no axes are one number only if no size was given, as in NumPy.

    That is Python's number, or NumPy's if it `keeps_dtype`. In a captured function it stays lazy.
    """
    if values.ndim > 0:
        return values
    if size is not None:
        return values[...] if values._is_scalar else values
    scalar = _core.real_scalar(values if values._is_scalar else _core.as_scalar(values))
    if isinstance(scalar, ndarray):
        return scalar
    return scalar.dtype.type(scalar.item()) if keeps_dtype else scalar.item()


def state_field(fields: Mapping[str, Any], name: str, limit: int) -> int:
    """One number of a bit generator's state, which must lie below `limit`."""
    value = operator.index(fields[name])
    if not 0 <= value < limit:
        raise ValueError(f"a state's {name} must be from 0 to {limit - 1}, not {value}")
    return value
