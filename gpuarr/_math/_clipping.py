"""Limiting values to an interval."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _ufuncs
from gpuarr._compose._operands import is_python_number, on_device, result_type
from gpuarr._core import ndarray

_NOT_GIVEN: Any = object()


def clip_method(
    a: ndarray,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: ndarray | None = None,
    **kwargs: Any,
) -> ndarray:
    """Limit the values to the interval from `min` to `max`. See `gpuarr.clip`."""
    if a.dtype.kind in "iu":
        # A Python integer beyond the dtype's range limits nothing, and would not convert.
        limits = np.iinfo(a.dtype)
        if type(min) is int and min <= limits.min:
            min = None
        if type(max) is int and max >= limits.max:
            max = None
    if min is None:
        if max is None:
            return _ufuncs.positive(a, out=out, **kwargs)
        return _ufuncs.minimum(a, max, out=out, **kwargs)
    if max is None:
        return _ufuncs.maximum(a, min, out=out, **kwargs)
    low, high = (
        x if is_python_number(x) or isinstance(x, np.generic) else on_device(x, a)
        for x in (min, max)
    )
    dtype = result_type(a, low, high)
    if dtype != a.dtype and kwargs.get("dtype") is None:
        kwargs["dtype"] = dtype  # promoting in two steps could give another
    inner = {name: value for name, value in kwargs.items() if name != "where"}
    # Between zeros of opposite sign, maximum and minimum pick their second operand, or in float16
    # their first. NumPy's clip keeps the element in float16, or if both bounds are scalars.
    if getattr(low, "ndim", 0) == getattr(high, "ndim", 0) == 0 and dtype != np.float16:
        return _ufuncs.minimum(high, _ufuncs.maximum(low, a, **inner), out=out, **kwargs)
    return _ufuncs.minimum(_ufuncs.maximum(a, low, **inner), high, out=out, **kwargs)


def _bound(positional: ArrayLike | None, keyword: ArrayLike | None, name: str) -> ArrayLike | None:
    if positional is _NOT_GIVEN:
        return None if keyword is _NOT_GIVEN else keyword
    if keyword is not _NOT_GIVEN:
        raise ValueError(f"clip() takes either a_{name} or {name}, but not both")
    return positional


def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = _NOT_GIVEN,
    a_max: ArrayLike | None = _NOT_GIVEN,
    out: ndarray | None = None,
    *,
    min: ArrayLike | None = _NOT_GIVEN,
    max: ArrayLike | None = _NOT_GIVEN,
    **kwargs: Any,
) -> ndarray:
    """Limit the values to an interval, given as `a_min` and `a_max` or as `min` and `max`.

    A bound may be an array, or None or left out for no bound. NaN spreads. Other keywords are a
    ufunc's.
    """
    a_min, a_max = _bound(a_min, min, "min"), _bound(a_max, max, "max")
    return clip_method(on_device(a, a_min, a_max, out), a_min, a_max, out, **kwargs)
