"""The dtypes that composed functions compute in, and how one follows from another."""

from __future__ import annotations

from typing import Any

import numpy as np

FLOAT64 = np.dtype(np.float64)
INT64 = np.dtype(np.int64)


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
