"""The inclusive scan of an associative ufunc, on any device."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuarr import _core
from gpuarr._axes import axis_index
from gpuarr._core import ndarray
from gpuarr._scans import _cpu, _gpu

# Each ufunc, and the kinds of dtype that it folds. src/cuda/scan.c numbers them in this order.
SCANNABLE = {
    "add": "biufc",
    "multiply": "biufc",
    "minimum": "biufc",
    "maximum": "biufc",
    "fmin": "biufc",
    "fmax": "biufc",
    "logical_and": "b",
    "logical_or": "b",
    "logical_xor": "b",
    "bitwise_and": "biu",
    "bitwise_or": "biu",
    "bitwise_xor": "biu",
    "logaddexp": "f",
    "logaddexp2": "f",
}

_NUMBERS = {name: number for number, name in enumerate(SCANNABLE)}


def _folded_dtype(ufunc_name: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
    kinds = SCANNABLE[ufunc_name]
    if kinds == "b":
        return np.dtype(bool)
    if dtype.kind not in kinds:
        raise TypeError(f"ufunc {ufunc_name!r} cannot accumulate in {dtype}")
    return dtype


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
    axis = axis_index(axis, x.ndim)
    wanted = x.dtype if dtype is None else np.dtype(dtype)
    folded = _folded_dtype(ufunc_name, wanted)
    if not np.can_cast(x.dtype, folded):
        x = x.astype(folded)
    if x.size == 0 or x.shape[axis] == 1:
        return x.astype(wanted)
    if starts is not None:
        starts = _core.broadcast_to(starts.astype(bool, copy=False), x.shape)
    if x.device.kind == "cpu":
        result = _cpu.scan(ufunc_name, x, axis, starts, folded)
    else:
        result = _gpu.scan(_NUMBERS[ufunc_name], x, axis, starts, folded)
    return result.astype(wanted, copy=False)
