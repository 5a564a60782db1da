"""Reductions and scans that pass over NaN. The test for NaN fuses into them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._operands import on_device
from gpuarr._compose._outputs import deliver
from gpuarr._compose._typing import Axes
from gpuarr._core import ndarray
from gpuarr._scans._cumulative import cumprod, cumsum
from gpuarr._statistics import _moments


def _filled(array: ndarray, value: float) -> ndarray:
    """The array with a value in place of each NaN."""
    return _core.where(_ufuncs.isnan(array), value, array) if array.dtype.kind in "fc" else array


def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """Return the `sum`, with NaN counted as 0."""
    return _filled(on_device(a, out, where), 0).sum(axis, dtype, out, keepdims, initial, where)


def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """Return the `prod`, with NaN counted as 1."""
    return _filled(on_device(a, out, where), 1).prod(axis, dtype, out, keepdims, initial, where)


def nancumsum(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the `cumsum`, with NaN counted as 0."""
    return cumsum(_filled(on_device(a, out), 0), axis, dtype, out)


def nancumprod(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the `cumprod`, with NaN counted as 1."""
    return cumprod(_filled(on_device(a, out), 1), axis, dtype, out)


def _starting_at(initial: ArrayLike | None) -> dict[str, Any]:
    return {} if initial is None else {"initial": initial}


def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """Return the smallest element that is not NaN, or NaN if there is none."""
    return _ufuncs.fmin.reduce(a, axis, None, out, keepdims, where=where, **_starting_at(initial))


def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """Return the largest element that is not NaN, or NaN if there is none."""
    return _ufuncs.fmax.reduce(a, axis, None, out, keepdims, where=where, **_starting_at(initial))


def _locate(
    method: Callable[..., ndarray],
    loser: float,
    array: ndarray,
    axis: SupportsIndex | None,
    out: ndarray | None,
    keepdims: bool,
) -> ndarray:
    """argmin or argmax with a value that cannot win in place of NaN, if each slice has a number."""
    if array.dtype.kind not in "fc" or array.size == 0:
        return method(array, axis, out, keepdims=keepdims)
    is_nan = _ufuncs.isnan(array)
    places = _core.where(
        is_nan.all(axis, keepdims=keepdims),
        -1,
        method(_core.where(is_nan, loser, array), axis, keepdims=keepdims),
    )
    del is_nan  # or it would be stored
    least = int(places.min(initial=0) if places.ndim else places)
    if least < 0:
        raise ValueError("All-NaN slice encountered")
    if out is not None:
        return method(_filled(array, loser), axis, out, keepdims=keepdims)
    if places.ndim:
        return places
    # The one wait has brought the answer too.
    return _core.as_scalar(_core.full((), least, np.int64, "C", array.device))


def nanargmin(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: ndarray | None = None,
    *,
    keepdims: bool = False,
) -> ndarray:
    """Return the index of the smallest element that is not NaN. It is an error if there is none."""
    return _locate(ndarray.argmin, math.inf, on_device(a, out), axis, out, keepdims)


def nanargmax(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: ndarray | None = None,
    *,
    keepdims: bool = False,
) -> ndarray:
    """Return the index of the largest element that is not NaN. It is an error if there is none."""
    return _locate(ndarray.argmax, -math.inf, on_device(a, out), axis, out, keepdims)


def _counted(array: ndarray, where: ArrayLike, dtype: DTypeLike | None, out: ndarray | None) -> Any:
    """The mask of the elements that a mean covers. Its dtypes must be able to hold NaN."""
    if array.dtype.kind not in "fc":
        return where
    for name, wanted in ("dtype", dtype), ("out", getattr(out, "dtype", None)):
        if wanted is not None and np.dtype(wanted).kind not in "fc":
            raise TypeError(f"If a is inexact, then {name} must be inexact, not {np.dtype(wanted)}")
    is_number = ~_ufuncs.isnan(array)
    return is_number if where is True else is_number & where


def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Return the `mean` of the elements that are not NaN, or NaN if there are none."""
    array = on_device(a, out, where)
    counted = _counted(array, where, dtype, out)
    return _moments.mean(array, axis, dtype, out, keepdims, where=counted)


def _variance(
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike | None,
    out: ndarray | None,
    ddof: float,
    keepdims: bool,
    where: ArrayLike,
    mean: ArrayLike | None,
    correction: float | None,
) -> ndarray:
    array = on_device(a, out, where, mean)
    counted = _counted(array, where, dtype, out)
    variance = _moments.variance(array, axis, dtype, out, ddof, keepdims, counted, mean, correction)
    if array.dtype.kind in "fc" and (lost := correction or ddof):
        return _core.where(counted.sum(axis, keepdims=keepdims) > lost, variance, math.nan)
    return variance


def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> ndarray:
    """Return the `var` of the elements that are not NaN, or NaN if there are `ddof` or fewer."""
    return deliver(_variance(a, axis, dtype, out, ddof, keepdims, where, mean, correction), out)


def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> ndarray:
    """Return the square root of `nanvar`, which has the same parameters."""
    variance = _variance(a, axis, dtype, out, ddof, keepdims, where, mean, correction)
    return _moments.deliver_root(variance, out)
