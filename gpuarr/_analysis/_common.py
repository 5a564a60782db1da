"""Small steps that several of these routines share."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr._core import ndarray
from gpuarr._gathering import gather
from gpuarr._indexing import flatnonzero
from gpuarr._operands import as_result
from gpuarr._outputs import check_output


def require_vector(array: ndarray, name: str) -> ndarray:
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}")
    return array


def inexact_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype itself, or float64 in place of integers and bool."""
    return dtype if dtype.kind in "fc" else np.dtype(np.float64)


def kept(vector: ndarray, mask: ndarray) -> ndarray:
    """The elements where the mask is true. It waits for their number."""
    return gather(vector, [flatnonzero(mask)])


def on_host(parameter: Any) -> Any:
    """A device array as NumPy's array or scalar; anything else as it is."""
    return parameter.get()[()] if isinstance(parameter, ndarray) else parameter


def deliver(result: ndarray, out: ndarray | None) -> ndarray:
    """The result, as a scalar if it has no axes; or `out`, filled with it."""
    if out is None:
        return as_result(result, result.dtype)
    check_output(out)
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
    out[...] = result
    return out
