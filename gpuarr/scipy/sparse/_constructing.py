"""The forms of the constructors. Each gives a matrix, whose attributes the new one takes."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import issparse

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime import _running
from gpuarr.scipy._serving import InvalidCallError, require_supported, require_valid
from gpuarr.scipy.sparse import _runs
from gpuarr.scipy.sparse._calls import HostIsQuickerError
from gpuarr.scipy.sparse._converting import converted, from_dense
from gpuarr.scipy.sparse._entries import (
    INT32_MAX,
    Entries,
    assemble,
    from_diagonals,
    index_dtype,
    with_values,
)
from gpuarr.scipy.sparse._operands import (
    is_scalar,
    read_dense,
    read_dtype,
    read_shape,
    read_sparse,
)
from gpuarr.scipy.sparse._patterns import pattern_of
from gpuarr.scipy.sparse._storage import Matrix, arrays_of, blank, classes


def _values(given: Any, dtype: Any, copy: bool) -> ndarray:
    if dtype is not None and type(given) is list and not _core.arrays_among(given):
        given = np.array(given, dtype)  # large integers must not pass through floats
    values = read_dense(given)
    return values.astype(read_dtype(values.dtype if dtype is None else dtype), copy=copy)


def _indices(is_array: bool, given: Any, largest: int | None, copy: bool) -> list[ndarray]:
    """`largest` is None if the indices themselves must tell."""
    arrays = [read_dense(array) for array in given]
    require_valid(all(array.ndim == 1 for array in arrays))
    require_supported(all(array.dtype.kind in "iu" for array in arrays))
    if largest is None:
        require_valid(all(array.size for array in arrays))
        largest = max(int(array.max()) for array in arrays)
    dtype = index_dtype(is_array, largest, *arrays)
    if dtype is np.int32:  # an index that is out of range must not wrap into it
        arrays = [
            x if np.can_cast(x.dtype, dtype) else _runs.wide(x).clip(-1, INT32_MAX) for x in arrays
        ]
    return [array.astype(dtype, copy=copy) for array in arrays]


def _from_coordinates(is_array: bool, given: Any, shape: Any, dtype: Any, copy: bool) -> Matrix:
    data, places = given
    require_supported(isinstance(places, tuple | list | ndarray | np.ndarray))
    require_supported(not is_scalar(places) and len(places) == 2)
    shape = None if shape is None else read_shape(shape)
    coords = tuple(_indices(is_array, places, shape and max(shape), copy))
    shape = shape or read_shape([int(array.max()) + 1 for array in coords])
    held = {"data": _values(data, dtype, copy), "coords": coords, "has_canonical_format": False}
    matrix = blank(classes["coo", is_array], shape, **held)
    try:
        pattern_of(matrix)
    except ValueError:
        raise InvalidCallError from None
    return matrix


def _from_compressed(kind: Any, given: Any, shape: Any, dtype: Any, copy: bool) -> Matrix:
    """As in SciPy, the indices may still be filled in. They are checked when they are used."""
    values, step = _values(given[0], dtype, copy), -1 if kind._format == "csc" else 1
    shape = None if shape is None else read_shape(shape)
    largest = shape and max(*shape, values.size)
    indices, indptr = _indices(kind._is_array, given[1:], largest, copy)
    shape = shape or read_shape((indptr.size - 1, int(indices.max()) + 1)[::step])
    require_valid(indptr.size == shape[::step][0] + 1 and values.shape == indices.shape)
    first, count = indptr[:: max(indptr.size - 1, 1)].get()[[0, -1]].tolist()
    require_valid(first == 0 and 0 <= count <= values.size)
    if count < values.size:
        values, indices = values[:count], indices[:count]
    return blank(kind, shape, data=values, indices=indices, indptr=indptr)


def _from_diagonals(is_array: bool, given: Any, shape: Any, dtype: Any, copy: bool) -> Matrix:
    require_valid(shape is not None and len(given) == 2)
    shape, data, offsets = read_shape(shape), _values(given[0], dtype, copy), read_dense(given[1])
    require_valid(data.ndim <= 2 and offsets.ndim <= 1)
    require_supported(offsets.dtype.kind in "iu")
    data, numbers = data if data.ndim == 2 else data.reshape(1, -1), offsets.ravel().tolist()
    require_valid(len(data) == len(numbers) == len(set(numbers)))
    require_supported(all(abs(offset) <= max(*shape, INT32_MAX) for offset in numbers))
    return from_diagonals(is_array, shape, data, numbers)


def _empty(kind: Any, shape: tuple[int, int], dtype: Any) -> Matrix:
    values, none = _runs.zeros(0, read_dtype(dtype)), _runs.numbers(0)
    if kind._format == "dia":
        return from_diagonals(kind._is_array, shape, values.reshape(0, 0), [])
    return assemble(kind._is_array, kind._format, Entries(shape, none, none, values), [], True)


def _from_tuple(kind: Any, given: tuple[Any, ...], shape: Any, dtype: Any, copy: bool) -> Matrix:
    if all(map(is_scalar, given)):
        require_supported(shape is None)
        return _empty(kind, read_shape(given), dtype)
    if kind._format == "dia":
        return _from_diagonals(kind._is_array, given, shape, dtype, copy)
    if len(given) == 2:
        return converted(_from_coordinates(kind._is_array, given, shape, dtype, copy), kind._format)
    require_valid(len(given) == 3 and kind._format != "coo")
    return _from_compressed(kind, given, shape, dtype, copy)


def _from_sparse(kind: Any, given: Any, dtype: Any, copy: bool) -> Matrix:
    source = read_sparse(given)
    require_valid(len(source._shape) == 2 or kind._is_array)
    matrix = converted(source, kind._format, copy)
    values = matrix.data if dtype is None else matrix.data.astype(read_dtype(dtype), copy=False)
    result = with_values(matrix, values, copies=False)
    if kind._format == given.format == "coo" and copy:
        result.has_canonical_format = given.has_canonical_format
    return result


def _has_numpys(given: Any) -> bool:
    if isinstance(given, tuple | list):
        return len(given) <= 3 and any(map(_has_numpys, given))
    return isinstance(given, np.ndarray)


def _would_share_numpys(format: str, given: Any) -> bool:
    """Whether SciPy's constructor may keep one of NumPy's arrays, unless it is asked to copy."""
    if isinstance(given, tuple):
        return (len(given) == 3 or format in ("coo", "dia")) and _has_numpys(given)
    is_scipys = issparse(given) and not isinstance(given, Matrix)
    return is_scipys and (given.format == format or (format, given.format) == ("coo", "csr"))


def construct(
    kind: Any,
    arg1: Any,
    shape: Any = None,
    dtype: Any = None,
    copy: Any = False,
    *,
    maxprint: Any = None,
) -> Matrix:
    if _running.is_on and not copy and _would_share_numpys(kind._format, arg1):
        raise HostIsQuickerError
    dtype = None if dtype is None else read_dtype(dtype)
    if isinstance(arg1, tuple):
        matrix = _from_tuple(kind, arg1, shape, dtype, bool(copy))
    elif issparse(arg1):
        require_supported(shape is None or read_shape(shape) == arg1.shape)
        matrix = _from_sparse(kind, arg1, dtype, bool(copy))
    else:
        dense = read_dense(arg1)
        dense = dense[None] if dense.ndim == 1 and not kind._is_array else dense
        require_supported(dense.ndim == 2 and (shape is None or read_shape(shape) == dense.shape))
        dtype = read_dtype(dense.dtype if dtype is None else dtype)
        matrix = from_dense(kind._is_array, kind._format, dense)
        matrix.data = arrays_of(matrix)[0].astype(dtype, copy=False)
    if maxprint is not None:
        matrix.maxprint = maxprint
    return matrix


def size_to_construct(kind: Any, arg1: Any, shape: Any = None, *rest: Any, **options: Any) -> int:
    """The length of `indptr`, where only a shape tells it."""
    if kind._format not in ("csr", "csc"):
        return 0
    return int((arg1 if shape is None and type(arg1) is tuple else shape)[kind._format == "csc"])
