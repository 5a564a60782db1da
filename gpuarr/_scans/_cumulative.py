"""The scan of an associative ufunc, and the cumulative sums and products made of it."""

from __future__ import annotations

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._compose._axes import axis_index
from gpuarr._compose._operands import device_of, on_device
from gpuarr._compose._outputs import check_fits, deliver
from gpuarr._core import ndarray
from gpuarr._creation._filled import full
from gpuarr._joining._concatenating import concatenate


def scan(
    ufunc_name: str,
    x: ndarray,
    axis: int,
    *,
    starts: ndarray | None = None,
    dtype: DTypeLike | None = None,
) -> ndarray:
    """A new array of the running results of a ufunc along an axis, each element's own included.

    The elements are first cast to `dtype`, by default their own, which the result has too. The
    fold begins anew wherever the bool array `starts`, of x's shape, is true.
    """
    ufunc = _core.ufuncs[ufunc_name]
    wanted = x.dtype if dtype is None else np.dtype(dtype)
    folded = np.dtype(bool) if ufunc._is_logical else wanted
    if not np.can_cast(x.dtype, folded):
        x = x.astype(folded)
    if starts is not None:
        starts = _core.broadcast_to(starts.astype(bool, copy=False), x.shape)
    return _core.scan(ufunc, x, axis, starts, folded).astype(wanted, copy=False)


def _default_dtype(array: ndarray, out: ndarray | None) -> np.dtype[Any]:
    if out is not None:
        return np.promote_types(array.dtype, out.dtype)
    if array.dtype.kind in "bi":
        return np.dtype(np.int64)
    return np.dtype(np.uint64) if array.dtype.kind == "u" else array.dtype


def _accumulate(
    ufunc_name: str,
    array: ndarray,
    axis: SupportsIndex | None,
    dtype: DTypeLike | None,
    out: ndarray | None,
    include_initial: bool = False,
) -> ndarray:
    device = device_of(array, out)
    if array.ndim == 0 or (axis is None and array.ndim > 1):
        array = array.reshape(-1)
    along = 0 if axis is None else axis_index(axis, array.ndim)
    shape = list(array.shape)
    if out is not None:
        shape[along] += bool(include_initial)
        check_fits(out, tuple(shape))
    dtype = _default_dtype(array, out) if dtype is None else dtype
    result = scan(ufunc_name, array, along, dtype=dtype)
    if include_initial:
        shape[along] = 1
        initial = full(shape, getattr(np, ufunc_name).identity, result.dtype, device=device)
        result = concatenate([initial, result], along)
    return deliver(result, out)


def _with_clear_axis(x: ArrayLike, axis: SupportsIndex | None, out: ndarray | None) -> ndarray:
    array = on_device(x, out)
    if axis is None and array.ndim > 1:
        raise ValueError(f"an array with {array.ndim} dimensions needs an ``axis`` argument")
    return array


def cumsum(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the running sums along an axis, by default those of the flattened array.

    Bools and integers are summed in 64 bits, unless `dtype` or `out` says otherwise.
    """
    return _accumulate("add", on_device(a, out), axis, dtype, out)


def cumprod(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the running products along an axis. The parameters are those of `cumsum`."""
    return _accumulate("multiply", on_device(a, out), axis, dtype, out)


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    include_initial: bool = False,
) -> ndarray:
    """Return the running sums along an axis, after a leading 0 if `include_initial`.

    Unlike `cumsum`, it needs `axis` if the array has several.
    """
    return _accumulate("add", _with_clear_axis(x, axis, out), axis, dtype, out, include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    include_initial: bool = False,
) -> ndarray:
    """Return the running products along an axis, after a leading 1 if `include_initial`.

    Unlike `cumprod`, it needs `axis` if the array has several.
    """
    array = _with_clear_axis(x, axis, out)
    return _accumulate("multiply", array, axis, dtype, out, include_initial)
