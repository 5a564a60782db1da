"""Arithmetic, comparisons and functions, element by element."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import SparseEfficiencyWarning, issparse

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import concatenate
from gpuarr._runtime._warnings import warn
from gpuarr._searching._sets import unique
from gpuarr.scipy._serving import require_supported, require_valid
from gpuarr.scipy.sparse import _runs
from gpuarr.scipy.sparse._converting import (
    astype,
    converted,
    copy,
    dense_of,
    from_dense,
)
from gpuarr.scipy.sparse._entries import (
    Entries,
    assemble,
    canonical_entries,
    from_diagonals,
    indices_of,
    plane_of,
    with_values,
)
from gpuarr.scipy.sparse._operands import (
    as_dense_result,
    is_scalar,
    promoted,
    read_dense,
    read_dtype,
    read_scalar,
    read_sparse,
)
from gpuarr.scipy.sparse._patterns import pattern_of
from gpuarr.scipy.sparse._runs import at, numbers, wide
from gpuarr.scipy.sparse._storage import Matrix
from gpuarr.scipy.sparse._tidying import eliminate_zeros, sum_duplicates

Binary = Callable[[Any, Any], Any]

_OPPOSITES: dict[Binary, Binary] = {
    operator.eq: operator.ne,
    operator.ne: operator.eq,
    operator.lt: operator.ge,
    operator.ge: operator.lt,
    operator.gt: operator.le,
    operator.le: operator.gt,
}


def _revalued(matrix: Matrix, values: ndarray) -> Matrix:
    read_dtype(values.dtype)
    return with_values(matrix, values)


def of_values(function: Callable[[ndarray], ndarray]) -> Callable[[Matrix], Matrix]:
    """The method for a function that keeps zero."""

    def method(matrix: Matrix) -> Matrix:
        sum_duplicates(matrix)
        return _revalued(matrix, function(matrix.data))

    return method


def rounded(matrix: Matrix, ndigits: Any = 0) -> Matrix:
    return of_values(lambda values: values.round(ndigits).copy())(matrix)


def power(matrix: Matrix, n: Any, dtype: Any = None) -> Matrix:
    require_valid(is_scalar(n) and n)
    dtype = matrix.dtype if dtype is None else read_dtype(dtype)
    return of_values(lambda values: values.astype(dtype, copy=False) ** n)(matrix)


def negative(matrix: Matrix) -> Matrix:
    require_valid(matrix.dtype != bool)
    return with_values(matrix, -matrix.data)


def real(matrix: Matrix) -> Matrix:
    return with_values(matrix, matrix.data.real)


def imag(matrix: Matrix) -> Matrix:
    return with_values(matrix, matrix.data.imag)


def conjugate(matrix: Matrix, copy: bool = True) -> Matrix:
    if matrix.dtype.kind == "c":
        return with_values(matrix, matrix.data.conj(), copy)
    return converted(matrix, matrix._format, copy)


def scaled(matrix: Matrix, factor: Any) -> Matrix:
    return _revalued(matrix, matrix.data * factor)


def scale_in_place(matrix: Matrix, factor: Any) -> Any:
    if not is_scalar(factor):
        return NotImplemented
    matrix.data *= factor
    return matrix


def divide_in_place(matrix: Matrix, divisor: Any) -> Any:
    return scale_in_place(matrix, 1.0 / divisor) if is_scalar(divisor) else NotImplemented


def _compressed_format(matrix: Matrix) -> str:
    return "csc" if matrix._format == "csc" else "csr"


def _united(function: Binary, left: Matrix, right: Matrix, by_columns: bool) -> Entries:
    """The function's values wherever either matrix has an entry."""
    require_valid(plane_of(left) == plane_of(right))
    dtype = promoted(left.dtype, right.dtype)
    sides = [  # SciPy converts a COO matrix first, and so adds its duplicates in their own dtype
        canonical_entries(side, by_columns, None if side._format == "coo" else dtype)
        for side in (left, right)
    ]
    keys = [side.keys() for side in sides]
    if pattern_of(left) is pattern_of(right) and left._format != "dia":
        values = (side.values.astype(dtype) for side in sides)
        return sides[0]._replace(values=function(*values)).flipped(by_columns)
    union, shape = unique(concatenate(keys)), sides[0].shape
    values = (_runs.look_up(k, side.values.astype(dtype), union) for k, side in zip(keys, sides))
    return Entries(shape, *divmod(union, max(shape[1], 1)), function(*values)).flipped(by_columns)


def _combined(function: Binary, left: Matrix, right: Matrix) -> Matrix:
    format = _compressed_format(left)
    entries = _united(function, left, right, format == "csc").nonzero()
    return assemble(left._is_array, format, entries, indices_of(left, right), True)


def _with_scalar(function: Binary, matrix: Matrix, scalar: Any) -> Matrix:
    lines = converted(matrix, _compressed_format(matrix))
    result = of_values(lambda values: function(values, scalar))(lines)
    eliminate_zeros(result)
    return result


def _difference(left: ndarray, right: ndarray) -> ndarray:
    return left ^ right if left.dtype == bool else left - right


def _diagonals(matrix: Matrix, offsets: list[int], width: int) -> ndarray:
    """Its data, as if it had these."""
    own = {offset: line for line, offset in enumerate(pattern_of(matrix).offsets)}
    lines, columns = _core.asarray([own.get(k, -1) for k in offsets], np.int64), numbers(width)
    is_stored = (lines[:, None] >= 0) & (columns < matrix.data.shape[1])
    stored = at(matrix.data.ravel(), lines[:, None] * matrix.data.shape[1] + columns)
    return _core.where(is_stored, stored, matrix.dtype.type(0))


def _on_diagonals(function: Binary, left: Matrix, right: Matrix) -> Matrix:
    """A product has what both have, and a sum what either has."""
    require_valid(left._shape == right._shape)
    first, second = pattern_of(left).offsets, pattern_of(right).offsets
    narrow, broad = sorted(side.data.shape[1] for side in (left, right))
    if function is operator.mul:
        offsets, width = sorted({*first} & {*second}), narrow
    else:
        offsets, width = first if first == second else sorted({*first, *second}), broad
    data = function(_diagonals(left, offsets, width), _diagonals(right, offsets, width))
    return from_diagonals(left._is_array, left._shape, data, offsets)


def _fitting(matrix: Matrix, other: Any) -> ndarray:
    """A dense operand that broadcasts to the matrix's shape."""
    dense = read_dense(other)
    extents = zip(dense.shape[::-1], plane_of(matrix)[::-1])
    require_supported(dense.ndim <= 2 and all(own in (1, full) for own, full in extents))
    return dense


def _with_dense(function: Binary, matrix: Matrix, other: Any) -> Any:
    dense = _fitting(matrix, other)
    dtype = promoted(matrix.dtype, dense.dtype) if function is operator.add else None
    result = function(dense_of(matrix, matrix._format == "csc", dtype), dense)
    return as_dense_result(matrix._is_array and not isinstance(other, np.matrix), result)


def _sum_with_dense(function: Binary, matrix: Matrix, other: Any) -> Any:
    if is_scalar(other):
        require_valid(other == 0)
        return copy(matrix)
    require_valid(isinstance(other, ndarray | np.ndarray))
    return _with_dense(function, matrix, other)


def add(matrix: Matrix, other: Any) -> Any:
    if not issparse(other):
        return _sum_with_dense(operator.add, matrix, other)
    right = read_sparse(other)
    if matrix._format != "dia":
        return _combined(operator.add, matrix, right)
    if right._format == "dia":
        return _on_diagonals(operator.add, matrix, right)
    require_supported(other.format != "bsr")
    return _combined(operator.add, right, matrix)


def subtract(matrix: Matrix, other: Any) -> Any:
    if not issparse(other):
        return _sum_with_dense(operator.sub, matrix, other)
    right = read_sparse(other)
    if matrix._format == right._format == "dia":
        return _on_diagonals(operator.sub, matrix, right)
    return _combined(_difference, matrix, right)


def subtract_from(matrix: Matrix, other: Any) -> Any:
    if issparse(other):
        return subtract(read_sparse(other), matrix)
    if is_scalar(other):
        require_valid(other == 0)
        return negative(matrix)
    return _sum_with_dense(lambda own, dense: dense - own, matrix, other)


def _elements(dense: ndarray, rows: ndarray, columns: ndarray) -> ndarray:
    """Of a dense array, as if it were broadcast."""
    height, width = (1, 1, *dense.shape)[-2:]
    return at(dense.ravel(), wide(rows) * (width * (height > 1)) + wide(columns) * (width > 1))


def _times_dense(matrix: Matrix, dense: ndarray) -> Matrix:
    if matrix._format == "dia" and 1 not in matrix._shape:
        columns = numbers(matrix.data.shape[1])
        rows = columns - wide(matrix.offsets)[:, None]
        return _revalued(matrix, matrix.data * _elements(dense, rows, columns))
    lines = converted(matrix, _compressed_format(matrix))
    if dense.size == 1:
        return scaled(lines, dense.reshape(()))
    result = converted(lines, "coo", True)
    values = result.data * _elements(dense, *result.coords)
    result.data = values.astype(read_dtype(values.dtype), copy=False)
    return result


def _times_line(matrix: Matrix, line: Matrix) -> Matrix:
    """By a sparse row or column, whose gaps drop even a NaN."""
    is_column = line._shape[-1] == 1 and len(line._shape) == 2
    format = "csr" if is_column else _compressed_format(matrix)
    entries = canonical_entries(matrix, format == "csc").flipped(format == "csc")
    factors = _elements(_fitting(matrix, dense_of(line)), entries.rows, entries.columns)
    products = entries._replace(values=entries.values * factors)
    kept = products.where((factors != 0) & (products.values != 0))
    return assemble(matrix._is_array, format, kept, indices_of(matrix), True)


def multiply(matrix: Matrix, other: Any) -> Any:
    if is_scalar(other):
        return scaled(matrix, other)
    require_supported(plane_of(matrix) != (1, 1))
    if not issparse(other):
        return _times_dense(matrix, _fitting(matrix, other))
    right = read_sparse(other)
    if right._shape != matrix._shape:
        require_supported(1 in (1, *right._shape)[-2:] and max(right._shape) > 1)
        return _times_line(matrix, right)
    if matrix._format == right._format == "dia":
        return _on_diagonals(operator.mul, matrix, right)
    return _combined(operator.mul, matrix, right)


def divide(matrix: Matrix, other: Any) -> Any:
    dtype = np.promote_types(matrix.dtype, np.float64) if matrix.dtype.kind != "c" else matrix.dtype
    if is_scalar(other):
        return scaled(astype(matrix, dtype, copy=False), 1 / other)
    if not issparse(other):
        return multiply(matrix, _core.ufuncs["divide"](1, read_dense(other)))
    right = read_sparse(other)
    require_valid(matrix._shape == right._shape)
    require_supported(promoted(dtype, right.dtype) == dtype)
    return as_dense_result(matrix._is_array, dense_of(matrix).astype(dtype) / dense_of(right) + 0)


def _filled(matrix: Matrix, format: str, dense: ndarray, what: str) -> Matrix:
    require_supported(dense.ndim == 2)
    warn(SparseEfficiencyWarning(f"{what} is inefficient, as it fills the sparse matrix"))
    return from_dense(matrix._is_array, format, dense)


def extremum(name: str) -> Callable[[Matrix, Any], Any]:
    """The method `maximum` or `minimum`."""
    ufunc, is_better = _core.ufuncs[name], operator.gt if name == "maximum" else operator.lt

    def method(matrix: Matrix, other: Any) -> Any:
        if issparse(other):  # a NaN wins only from the left
            right = read_sparse(other)
            return _combined(lambda a, b: _core.where(is_better(b, a), b, a), matrix, right)
        if not is_scalar(other):
            return _with_dense(ufunc, matrix, other)
        scalar = read_scalar(other)
        if not getattr(np, name)(0, scalar):
            return _with_scalar(ufunc, matrix, scalar)
        dense = ufunc(dense_of(matrix), scalar)
        return _filled(matrix, matrix._format, dense, f"Taking the {name} with {scalar}")

    return method


def comparison(compare: Binary) -> Callable[[Matrix, Any], Any]:
    """One that holds for zeros is the negation of its opposite, and so holds for NaN too."""

    def method(matrix: Matrix, other: Any) -> Any:
        if not issparse(other) and not is_scalar(other):
            return _with_dense(compare, matrix, other)
        operand = read_sparse(other) if issparse(other) else read_scalar(other)
        apply = _combined if issparse(other) else _with_scalar
        if issparse(other) and operand._shape != matrix._shape:
            require_valid(compare in (operator.eq, operator.ne))
            return compare is operator.ne
        require_supported(issparse(other) or not np.isnan(operand))
        if not compare(0, 0 if issparse(other) else operand):
            return apply(compare, matrix, operand)
        opposite = apply(_OPPOSITES[compare], matrix, operand)
        return _filled(matrix, opposite._format, ~dense_of(opposite), "Comparing in this way")

    return method
