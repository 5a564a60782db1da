"""Reading the arguments of a device version, which leaves to SciPy those that are unusual."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import issparse, sparray

from gpuarr import _core
from gpuarr._compose._dtypes import is_device_dtype
from gpuarr._core import ndarray
from gpuarr.scipy._serving import InvalidCallError, read_integer, require_supported, require_valid
from gpuarr.scipy.sparse._storage import Matrix, counterparts, from_scipy, is_resident


def is_scalar(value: object) -> bool:
    if isinstance(value, ndarray | np.ndarray):
        return value.ndim == 0
    return isinstance(value, int | float | complex | np.number | np.bool)


def read_scalar(value: Any) -> Any:
    """On the host."""
    scalar = value.get()[()] if isinstance(value, ndarray) else value
    require_supported(is_device_dtype(np.asarray(scalar).dtype))
    return scalar


def read_shape(shape: Any) -> tuple[int, int]:
    require_supported(isinstance(shape, tuple | list) and len(shape) == 2)
    rows, columns = map(read_integer, shape)
    require_valid(0 <= rows < 2**63 and 0 <= columns < 2**63)
    return rows, columns


def read_dtype(dtype: Any) -> np.dtype[Any]:
    """One that a matrix may have."""
    try:
        result: np.dtype[Any] = np.dtype(dtype)
    except TypeError:
        raise InvalidCallError from None
    require_supported(is_device_dtype(result) and result.isnative and result != np.float16)
    return result


def read_dense(value: Any) -> ndarray:
    if type(value) is ndarray:
        return value
    is_plain = type(value) in (list, tuple, range, np.ndarray, np.matrix)
    require_supported(is_plain or is_scalar(value))
    if not isinstance(value, np.ndarray) and _core.arrays_among(value):
        return _core.asarray(value)
    try:
        host = np.asarray(value)
    except ValueError:
        raise InvalidCallError from None
    require_supported(is_device_dtype(host.dtype) and host.dtype.isnative)
    return _core.asarray(host)


def read_sparse(value: Any) -> Matrix:
    """Ours as it is. SciPy's is uploaded, as CSR if we lack its format."""
    if not isinstance(value, Matrix):
        require_supported(issparse(value))
        value = value if type(value) in counterparts else value.tocsr()
        require_supported(type(value) in counterparts)
        value = from_scipy(value, None)
        require_supported(is_resident(value))
    matrix: Matrix = value
    return matrix


def any_is_array(values: Any) -> bool:
    return any(isinstance(value, sparray) for value in values)


def promoted(*dtypes: Any) -> np.dtype[Any]:
    """The dtype of a result. No sparse work is done in half precision."""
    dtype: np.dtype[Any] = np.result_type(*dtypes)
    return np.dtype(np.float32) if dtype == np.float16 else dtype


def as_dense_result(is_array: bool, result: ndarray) -> Any:
    """A matrix's dense results are of NumPy's class `matrix`, which only the host has."""
    return result if is_array else np.atleast_2d(result.get()).view(np.matrix)
