"""Small steps that several of these routines share."""

from __future__ import annotations

from gpuarr._core import ndarray
from gpuarr._dtypes import FLOAT64
from gpuarr._gathering import gather
from gpuarr._indexing import flatnonzero
from gpuarr._operands import cast
from gpuarr._outputs import check_cast


def require_vector(array: ndarray, name: str) -> ndarray:
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}")
    return array


def as_float64(array: ndarray) -> ndarray:
    """The array in float64. Complex numbers are refused."""
    check_cast(array.dtype, FLOAT64, "safe")
    return cast(array, FLOAT64)


def kept(vector: ndarray, mask: ndarray) -> ndarray:
    """The elements where the mask is true. It waits for their number."""
    return gather(vector, [flatnonzero(mask)])
