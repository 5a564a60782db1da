"""From one format, dtype or shape to another, and to and from dense arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.sparse import SparseEfficiencyWarning

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime._warnings import warn
from gpuarr._searching._sets import unique
from gpuarr.scipy._serving import read_integer, require_supported, require_valid
from gpuarr.scipy.sparse import _runs
from gpuarr.scipy.sparse._entries import (
    Entries,
    assemble,
    canonical_entries,
    entries_of,
    from_coordinates,
    from_diagonals,
    index_dtype,
    indices_of,
    order_of,
    plane_of,
    with_values,
)
from gpuarr.scipy.sparse._operands import as_dense_result, read_dtype
from gpuarr.scipy.sparse._patterns import Pattern, diagonal_pattern, pattern_of, remember
from gpuarr.scipy.sparse._runs import at, numbers, wide
from gpuarr.scipy.sparse._storage import FIELDS, Matrix, arrays_of, blank, classes
from gpuarr.scipy.sparse._tidying import sum_duplicates

_MANY_DIAGONALS = 100


def copy(matrix: Matrix) -> Matrix:
    return with_values(matrix, matrix.data.copy())


def _transposed_diagonals(matrix: Matrix, pattern: Pattern) -> Matrix:
    (rows, columns), (data, offsets) = plane_of(matrix), arrays_of(matrix)
    width = data.shape[1]
    places = numbers(rows) + wide(offsets)[:, None]
    values = at(data.ravel(), places + numbers(offsets.size)[:, None] * width)
    values = _core.where((places >= 0) & (places < width), values, data.dtype.type(0))
    if pattern.transposed is None:
        pattern.transposed = diagonal_pattern((columns, rows), rows, [-k for k in pattern.offsets])
    result = blank(classes["dia", matrix._is_array], (columns, rows), data=values, offsets=-offsets)
    return remember(result, pattern.transposed)


def transpose(matrix: Matrix, axes: Any = None, copy: bool = False) -> Matrix:
    """Every transpose of a matrix has the one pattern, so that what is learnt of it is kept."""
    require_supported(axes is None or (type(axes) is tuple and axes == (1, 0)))
    shape, pattern, name = plane_of(matrix)[::-1], pattern_of(matrix), matrix._format
    values, *indices = (x.copy() for x in arrays_of(matrix)) if copy else arrays_of(matrix)
    if name == "dia":
        return _transposed_diagonals(matrix, pattern)
    if name == "coo":
        held = {"coords": tuple(indices[::-1]), "has_canonical_format": False}
        result = blank(classes[name, matrix._is_array], shape, data=values, **held)
    else:
        if pattern.count < values.size:
            values, indices[0] = values[: pattern.count], indices[0][: pattern.count]
        kind = classes["csc" if name == "csr" else "csr", matrix._is_array]
        result = blank(kind, shape, data=values, indices=indices[0], indptr=indices[1])
    other = pattern.of_transpose()
    if name != "coo" and pattern.is_canonical is not None:
        other.is_sorted, other.is_canonical = pattern.is_sorted, pattern.is_canonical
    return remember(result, other)


def diagonals_from(is_array: bool, entries: Entries) -> Matrix:
    """No two entries may have one place."""
    if entries.values.size == 0:
        return from_diagonals(is_array, entries.shape, entries.values.reshape(0, 0), [])
    each = wide(entries.columns) - wide(entries.rows)
    offsets, width = unique(each), int(entries.columns.max()) + 1
    places = _runs.search(offsets, each) * width + entries.columns
    data = _runs.placed(offsets.size * width, places, entries.values).reshape(-1, width)
    return from_diagonals(is_array, entries.shape, data, offsets.tolist())


def _to_diagonals(matrix: Matrix) -> Matrix:
    if matrix._format == "coo":
        sum_duplicates(matrix)
    by_columns = matrix._format == "csc"
    entries = canonical_entries(matrix, by_columns).flipped(by_columns)
    result = diagonals_from(matrix._is_array, entries)
    if (count := result.offsets.size) > _MANY_DIAGONALS:
        warn(SparseEfficiencyWarning(f"Constructing a DIA matrix with {count} diagonals is slow"))
    return result


def _to_coordinates(matrix: Matrix, copies: bool) -> Matrix:
    entries, models = entries_of(matrix), indices_of(matrix)
    if matrix._format == "dia":
        return assemble(matrix._is_array, "coo", entries, models, True)
    dtype = index_dtype(matrix._is_array, max(entries.shape), *models)
    coords = entries.rows.astype(dtype, copy=copies), entries.columns.astype(dtype, copy=copies)
    values = entries.values.copy() if copies else entries.values
    result = from_coordinates(matrix._is_array, entries.shape, values, coords)
    if matrix._format == "csr":
        result.has_canonical_format = order_of(matrix).is_canonical
    return result


def _to_compressed(matrix: Matrix, format: str) -> Matrix:
    """Only from COO are duplicates added up."""
    by_columns, is_canonical = format == "csc", True
    if matrix._format in ("coo", "dia"):
        lines = canonical_entries(matrix, by_columns)
    else:
        lines = entries_of(matrix).flipped(by_columns).by_rows()
        is_canonical = bool(pattern_of(matrix).is_canonical)
    entries = lines.flipped(by_columns)
    return assemble(matrix._is_array, format, entries, indices_of(matrix), is_canonical)


def converted(matrix: Matrix, format: str, copies: bool = False) -> Matrix:
    if format == matrix._format:
        return copy(matrix) if copies else matrix
    if format == "coo":
        return _to_coordinates(matrix, copies)
    return _to_diagonals(matrix) if format == "dia" else _to_compressed(matrix, format)


def asformat(matrix: Matrix, format: Any, copy: bool = False) -> Matrix:
    require_supported(format is None or (isinstance(format, str) and format in FIELDS))
    return converted(matrix, format or matrix._format, copy)


def tocsr(matrix: Matrix, copy: bool = False) -> Matrix:
    return converted(matrix, "csr", copy)


def tocsc(matrix: Matrix, copy: bool = False) -> Matrix:
    return converted(matrix, "csc", copy)


def tocoo(matrix: Matrix, copy: bool | None = None) -> Matrix:
    [default] = matrix._scipy_class.tocoo.__defaults__  # it varies by format and by release
    return converted(matrix, "coo", default if copy is None else copy)


def todia(matrix: Matrix, copy: bool = False) -> Matrix:
    return converted(matrix, "dia", copy)


def astype(matrix: Matrix, dtype: Any, casting: Any = "unsafe", copy: bool = True) -> Matrix:
    dtype = read_dtype(dtype)
    if dtype == matrix.dtype:
        return converted(matrix, matrix._format, copy)
    require_valid(np.can_cast(matrix.dtype, dtype, casting))
    result = with_values(matrix, matrix.data.astype(dtype))
    sum_duplicates(result)
    return result


def asfptype(matrix: Matrix) -> Matrix:
    return astype(matrix, np.promote_types(matrix.dtype, np.float32), copy=False)


def dense_of(matrix: Matrix, by_columns: bool = False, dtype: Any = None) -> ndarray:
    if len(matrix._shape) == 1:
        return dense_of(reshape(matrix, 1, -1), dtype=dtype).reshape(-1)
    entries = canonical_entries(matrix, by_columns, dtype)
    values = entries.values + 0 if matrix.dtype.kind in "fc" else entries.values  # no -0.0
    require_valid(math.prod(entries.shape) * values.itemsize < 2**63)
    dense = _runs.placed(math.prod(entries.shape), entries.keys(), values).reshape(entries.shape)
    return dense.T if by_columns else dense


def toarray(matrix: Matrix, order: Any = None, out: Any = None) -> Any:
    if out is None:
        require_valid(order in (None, "C", "F", "c", "f"))
        return dense_of(matrix, order in ("F", "f") if order else matrix._format == "csc")
    require_supported(isinstance(out, ndarray | np.ndarray))
    require_valid(order is None and out.shape == matrix._shape and out.dtype == matrix.dtype)
    require_valid(out.flags.writeable and (out.flags.c_contiguous or out.flags.f_contiguous))
    dense = dense_of(matrix, not out.flags.c_contiguous)
    out[...] = dense if isinstance(out, ndarray) else dense.get()
    return out


def todense(matrix: Matrix, order: Any = None, out: Any = None) -> Any:
    require_supported(out is None or (matrix._is_array and type(out) is not np.matrix))
    return as_dense_result(matrix._is_array, toarray(matrix, order, out))


def entries_in(dense: ndarray) -> Entries:
    """The nonzero ones, by rows."""
    rows, columns = dense.shape
    places = _runs.true_places((dense != 0).ravel())
    return Entries((rows, columns), *divmod(places, max(columns, 1)), at(dense.ravel(), places))


def from_dense(is_array: bool, format: str, dense: ndarray) -> Matrix:
    if format == "dia":
        return _to_diagonals(from_dense(is_array, "coo", dense))
    entries = entries_in(dense.T).flipped() if format == "csc" else entries_in(dense)
    return assemble(is_array, format, entries, [], True)


def _new_shape(matrix: Matrix, given: tuple[Any, ...]) -> tuple[int, ...]:
    extents = given[0] if len(given) == 1 and isinstance(given[0], tuple | list) else given
    shape, size = [read_integer(extent) for extent in extents], math.prod(matrix._shape)
    require_supported(len(shape) == 2 or (len(shape) == 1 and matrix._is_array))
    require_supported(0 < size < 2**63)
    if shape.count(-1) == 1 and 0 not in shape:
        shape[shape.index(-1)] = size // -math.prod(shape)
    require_valid(min(shape) > 0 and math.prod(shape) == size)
    return tuple(shape)


def reshape(matrix: Matrix, *extents: Any, order: Any = "C", copy: bool = False) -> Matrix:
    shape = _new_shape(matrix, extents)
    if shape == matrix._shape:
        return converted(matrix, matrix._format, copy)
    require_supported(order in ("C", "F"))
    if len(matrix._shape) == 1:
        count = pattern_of(matrix).count
        values, keys = (array[:count] for array in arrays_of(matrix)[:2])
    else:
        entries = entries_of(matrix)
        values, keys = entries.values, entries.flipped(order == "F").keys()
    coords: tuple[ndarray, ...] = (keys,)
    if len(shape) == 2:
        keys = wide(keys)
        coords = divmod(keys, shape[1]) if order == "C" else divmod(keys, shape[0])[::-1]
    dtype = index_dtype(matrix._is_array, max(shape), *indices_of(matrix))
    coords = tuple(array.astype(dtype) for array in coords)
    return from_coordinates(matrix._is_array, shape, values.copy() if copy else values, coords)
