"""The `out` and `casting` arguments of composed functions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpuarr import _ufuncs
from gpuarr._compose._dtypes import FLOAT64
from gpuarr._compose._operands import as_result, cast
from gpuarr._compose._typing import Casting, Shape
from gpuarr._core import HostOnlyError, ndarray


def check_output(array: object, name: str = "out") -> None:
    """Refuse anything that cannot be written in place."""
    if not isinstance(array, ndarray):
        error = HostOnlyError if isinstance(array, np.ndarray) else TypeError
        raise error(f"{name} must be a gpuarr array, not {type(array).__name__}")
    if array._is_scalar:
        raise TypeError(f"{name} must be an array, not a scalar")
    array._check_writeable(name)


def check_fits(out: ndarray, shape: tuple[int, ...]) -> None:
    """Refuse an `out` that cannot take a result of this very shape."""
    check_output(out)
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")


def check_cast(source: np.dtype[Any], target: np.dtype[Any], casting: Casting) -> None:
    if not np.can_cast(source, target, casting):
        raise TypeError(
            f"Cannot cast array data from {source!r} to {target!r}"
            f" according to the rule {casting!r}"
        )


def widened_for(dtype: np.dtype[Any], out: object) -> np.dtype[Any]:
    """The dtype in which a step that NumPy carries out in `out` keeps all its digits."""
    return np.promote_types(dtype, out.dtype) if isinstance(out, ndarray) else dtype


def deliver(result: ndarray, out: ndarray | None) -> ndarray:
    """The result, as a scalar if it has no axes; or `out`, of its shape and any dtype, filled."""
    if out is None:
        return as_result(result, result.dtype)
    check_fits(out, result.shape)
    out[...] = result
    return out


def deliver_as_ufunc(result: ndarray, out: ndarray | None) -> ndarray:
    """The same by a ufunc's rules: the result broadcasts to `out`, and casts within its kind."""
    if out is None:
        return as_result(result, result.dtype)
    check_output(out)
    return _ufuncs.positive(result, out=out)


def fit_values(values: ndarray, shape: Shape) -> ndarray:
    """Assigned values with as many axes as `shape`, to which they must broadcast."""
    extra = values.ndim - len(shape)
    fitted = values.shape[extra:] if extra >= 0 else (1,) * -extra + values.shape
    if math.prod(fitted) != values.size or any(
        own not in (1, wanted) for own, wanted in zip(fitted, shape, strict=True)
    ):
        raise ValueError(
            f"shape mismatch: value array of shape {values.shape} could not be broadcast to"
            f" indexing result of shape {shape}"
        )
    return values[(0,) * extra + (None,) * -extra + (...,)] if extra else values


def as_float64(array: ndarray) -> ndarray:
    """The array in float64. Complex numbers are refused."""
    check_cast(array.dtype, FLOAT64, "safe")
    return cast(array, FLOAT64)
