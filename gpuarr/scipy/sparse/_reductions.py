"""Sums, extremes and counts, of a whole matrix or along an axis, and its diagonals."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._operands import as_result
from gpuarr._core import ndarray
from gpuarr.scipy._serving import read_integer, require_supported, require_valid
from gpuarr.scipy.sparse import _runs
from gpuarr.scipy.sparse._converting import astype, transpose
from gpuarr.scipy.sparse._elementwise import scaled
from gpuarr.scipy.sparse._entries import (
    Entries,
    assemble,
    canonical_entries,
    entries_of,
    from_coordinates,
    index_dtype,
    indices_of,
    plane_of,
)
from gpuarr.scipy.sparse._operands import as_dense_result, read_dtype
from gpuarr.scipy.sparse._patterns import pattern_of
from gpuarr.scipy.sparse._products import times_dense
from gpuarr.scipy.sparse._runs import at, numbers, wide
from gpuarr.scipy.sparse._storage import Matrix
from gpuarr.scipy.sparse._tidying import sum_duplicates


def _read_axis(matrix: Matrix, axis: Any) -> int | None:
    """None for all of them."""
    if axis is None:
        return None
    axes, ndim = axis if type(axis) is tuple else (axis,), len(matrix._shape)
    require_valid(axes and all(isinstance(x, int | np.integer) for x in axes))
    require_valid(all(-ndim <= x < ndim and type(x) is not bool for x in axes))
    require_valid(len({x % ndim for x in axes}) == len(axes))
    if len(axes) == ndim:
        return None
    require_supported(ndim == 2)
    return int(axes[0] % 2)


def _values(matrix: Matrix) -> ndarray:
    """One for each place that has any."""
    if matrix._format == "dia":
        return entries_of(matrix).values
    if len(matrix._shape) == 2:
        sum_duplicates(matrix)
    else:
        require_supported(matrix.__dict__.get("has_canonical_format"))
    values: ndarray = matrix.data[: pattern_of(matrix).count]
    return values


def _along(matrix: Matrix, axis: int, result: ndarray, out: Any = None) -> Any:
    """A matrix's result keeps the axis."""
    if not matrix._is_array:
        result = result.reshape((1, result.size) if axis == 0 else (result.size, 1))
    if out is None:
        return as_dense_result(matrix._is_array, result)
    require_supported(isinstance(out, ndarray | np.ndarray))
    require_valid(out.shape == result.shape)
    out[...] = result if isinstance(out, ndarray) else result.get()
    return out


def _total(matrix: Matrix, axis: int | None, dtype: np.dtype[Any]) -> ndarray:
    if axis is None:
        return _values(matrix).sum(dtype=dtype)
    lines = matrix if axis == 1 else transpose(matrix)
    ones = _core.full(lines._shape[1], 1, dtype, "C", None)
    if dtype.kind != "c":
        return times_dense(lines, ones)
    # A complex product by 1 would spread a NaN or an infinity to the other part.
    return _each_line("add", canonical_entries(lines), dtype)


def _each_line(ufunc: str, lines: Entries, dtype: Any) -> ndarray:
    starts = _runs.starts_of(lines.rows)
    ends = _runs.ends_of(starts)
    folded = _runs.fold(ufunc, lines.values.astype(dtype), starts, ends)
    return _runs.placed(lines.shape[0], at(lines.rows, ends), folded)


def _finish(matrix: Matrix, axis: int | None, total: ndarray, dtype: Any, out: Any) -> Any:
    require_supported(np.can_cast(total.dtype, dtype, "same_kind"))
    if axis is not None:
        return _along(matrix, axis, total.astype(dtype, copy=False), out)
    require_supported(out is None)
    return as_result(total, dtype)


def sum(matrix: Matrix, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    axis, natural = _read_axis(matrix, axis), np.zeros(0, matrix.dtype).sum().dtype
    dtype = natural if dtype is None else read_dtype(dtype)
    return _finish(matrix, axis, _total(matrix, axis, np.promote_types(natural, dtype)), dtype, out)


def mean(matrix: Matrix, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    axis = _read_axis(matrix, axis)
    count = math.prod(matrix._shape) if axis is None else matrix._shape[axis]
    require_valid(count)
    working = matrix.dtype if matrix.dtype.kind in "fc" else np.dtype(np.float64)
    shares = scaled(astype(matrix, working, copy=False), 1.0 / count)
    dtype = working if dtype is None or out is not None else read_dtype(dtype)
    return _finish(matrix, axis, _total(shares, axis, working), dtype, out)


def _counts(owners: ndarray, count: int) -> ndarray:
    bounds = _runs.bounds_of(at(owners, _runs.sorting_order(owners, count)), count)
    return bounds[1:] - bounds[:-1]


def getnnz(matrix: Matrix, axis: Any = None) -> Any:
    if axis is None:
        return pattern_of(matrix).count
    require_valid(matrix._format != "dia" and axis in (-2, -1, 0, 1))
    if matrix._format == ("csc", "csr")[axis]:
        pattern_of(matrix)
        require_supported(len(matrix._shape) == 2)
        return matrix.indptr[1:] - matrix.indptr[:-1]
    lines = entries_of(matrix).flipped(axis % 2 == 0)
    return _counts(lines.rows, lines.shape[0])


def count_nonzero(matrix: Matrix, axis: Any = None) -> Any:
    is_nonzero = _values(matrix) != 0
    if axis is None:
        return is_nonzero.sum()
    require_valid(matrix._format != "dia" and axis in (-2, -1, 0, 1))
    lines = entries_of(matrix).flipped(axis % 2 == 0).where(is_nonzero)
    if matrix._format == ("csc", "csr")[axis] and lines.values.size == is_nonzero.size:
        return getnnz(matrix, axis)
    return _counts(lines.rows, lines.shape[0])


def nonzero(matrix: Matrix) -> tuple[ndarray, ndarray]:
    entries = entries_of(matrix).nonzero()
    entries = entries.by_rows() if matrix._format == "csc" else entries
    dtype = index_dtype(matrix._is_array, max(entries.shape), *indices_of(matrix))
    return entries.rows.astype(dtype), entries.columns.astype(dtype)


def diagonal(matrix: Matrix, k: Any = 0) -> ndarray:
    (rows, columns), k = plane_of(matrix), read_integer(k)
    first, length = max(k, 0), min(rows + min(k, 0), columns - max(k, 0))
    offsets = pattern_of(matrix).offsets
    if length <= 0 or (matrix._format == "dia" and k not in offsets):
        return _runs.zeros(max(length, 0), matrix.dtype)
    if matrix._format == "dia":
        stored: ndarray = matrix.data[offsets.index(k), first : first + length]
        return (
            stored if stored.size == length else _runs.placed(length, numbers(stored.size), stored)
        )
    entries = entries_of(matrix)
    found = entries.where(wide(entries.rows) + k == entries.columns)
    if not pattern_of(matrix).is_canonical:
        found = found.by_rows().merged()
    return _runs.placed(length, found.columns - first, found.values)


def trace(matrix: Matrix, offset: Any = 0) -> ndarray:
    return diagonal(matrix, offset).sum()


def _lines(matrix: Matrix, axis: int | None) -> Entries:
    """The rows of these are what is reduced: for no axis, the whole matrix as one."""
    require_valid(math.prod(matrix._shape) if axis is None else matrix._shape[axis])
    if axis is not None:
        if matrix._format == ("csc", "csr")[axis]:
            sum_duplicates(matrix)
        return canonical_entries(matrix, axis == 0)
    entries = canonical_entries(matrix)
    keys = entries.keys()
    return Entries((1, math.prod(entries.shape)), keys * 0, keys, entries.values)


def _extreme_of_all(name: str, matrix: Matrix, explicit: bool) -> ndarray:
    require_valid(0 not in matrix._shape)
    values, ufunc = _values(matrix), _core.ufuncs[name]
    if values.size == 0:
        return values.sum(dtype=matrix.dtype)
    extreme: ndarray = ufunc.reduce(values)
    is_full = explicit or values.size == math.prod(matrix._shape)
    return extreme if is_full else ufunc(matrix.dtype.type(0), extreme)


def extreme(name: str) -> Callable[..., Any]:
    """The method that reduces by this ufunc."""

    def method(matrix: Matrix, axis: Any = None, out: Any = None, *, explicit: Any = False) -> Any:
        require_valid(out is None)
        axis = _read_axis(matrix, axis)
        if axis is None:
            return _extreme_of_all(name, matrix, explicit)
        lines = _lines(matrix, axis)
        values, (count, length) = _each_line(name, lines, matrix.dtype), lines.shape
        if not explicit:
            bounds = _runs.bounds_of(lines.rows, count)
            with_zero = _core.ufuncs[name](values, matrix.dtype.type(0))
            values = _core.where(bounds[1:] - bounds[:-1] < length, with_zero, values)
        places = _runs.true_places(values != 0)
        if matrix._is_array:
            coords = (places.astype(index_dtype(False, count)),)
            return from_coordinates(True, (count,), at(values, places), coords)
        entries = Entries((count, 1), places, places * 0, at(values, places))
        return assemble(False, "coo", entries.flipped(axis == 0), [])

    return method


def _places_of_extremes(name: str, lines: Entries, explicit: bool) -> ndarray:
    count, length = lines.shape
    extremes = _each_line(name, lines, lines.values.dtype)
    is_extreme = (lines.values == at(extremes, lines.rows)) | (lines.values != lines.values)
    candidates = _core.where(is_extreme, wide(lines.columns), length)
    stored = _each_line("minimum", lines._replace(values=candidates), np.int64)
    if explicit:
        return stored
    # The entries before a line's first gap are those whose column is their place in the line.
    places = numbers(lines.values.size) - at(_runs.bounds_of(lines.rows, count), lines.rows)
    gaps = _each_line("add", lines._replace(values=places == lines.columns), np.int64)
    beats_zero = extremes > 0 if name == "maximum" else extremes < 0
    is_stored = beats_zero | (gaps == length) | ((extremes == 0) & (stored < gaps))
    return _core.where(is_stored, stored, gaps)


def place_of_extreme(name: str) -> Callable[..., Any]:
    """The method `argmax` or `argmin`, for the ufunc `maximum` or `minimum`."""

    def method(matrix: Matrix, axis: Any = None, out: Any = None, *, explicit: Any = False) -> Any:
        require_valid(out is None)
        axis = _read_axis(matrix, axis)
        lines = _lines(matrix, axis)
        if axis is not None:
            return _along(matrix, axis, _places_of_extremes(name, lines, explicit))
        if explicit:  # SciPy's answer counts the stored entries
            require_valid(lines.values.size)
            return lines.values.argmax() if name == "maximum" else lines.values.argmin()
        return int(_places_of_extremes(name, lines, False)[0])

    return method
