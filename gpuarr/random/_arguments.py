"""Reading and checking the arguments of draws."""

import operator
from collections.abc import Mapping
from typing import Any

from gpuarr import _core
from gpuarr._compose._layout import as_shape
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray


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


def shaped_result(values: ndarray, size: object) -> ndarray:
    """Values with no axes are a scalar only if no size was given, as in NumPy."""
    if values.ndim > 0 or values._is_scalar == (size is None):
        return values
    return _core.as_scalar(values) if size is None else values[...]


def state_field(fields: Mapping[str, Any], name: str, limit: int) -> int:
    """One number of a bit generator's state, which must lie below `limit`."""
    value = operator.index(fields[name])
    if not 0 <= value < limit:
        raise ValueError(f"a state's {name} must be from 0 to {limit - 1}, not {value}")
    return value
