"""The functions that make a matrix from diagonals or from other matrices."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import issparse

from gpuarr import _core
from gpuarr._compose._operands import on_host
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import concatenate
from gpuarr.scipy._serving import read_integer, require_supported, require_valid
from gpuarr.scipy.sparse import _runs
from gpuarr.scipy.sparse._calls import serves
from gpuarr.scipy.sparse._constructing import construct
from gpuarr.scipy.sparse._converting import astype, converted, entries_in, from_dense
from gpuarr.scipy.sparse._elementwise import add
from gpuarr.scipy.sparse._entries import (
    Entries,
    assemble,
    canonical_entries,
    entries_of,
    from_diagonals,
    index_dtype,
    indices_of,
    plane_of,
)
from gpuarr.scipy.sparse._operands import (
    any_is_array,
    is_scalar,
    promoted,
    read_dense,
    read_dtype,
    read_shape,
    read_sparse,
)
from gpuarr.scipy.sparse._runs import numbers, wide
from gpuarr.scipy.sparse._storage import FIELDS, Matrix, classes

_UNSET: Any = object()


def _in_format(matrix: Matrix, format: Any) -> Any:
    if format is None or format in tuple(FIELDS):
        return converted(matrix, format or matrix._format)
    return matrix.asformat(format)


def _read_matrix(value: Any, is_array: bool) -> Matrix:
    """A dense one becomes COO."""
    if issparse(value):
        require_supported(value.format in FIELDS or value.format == "lil")
        return read_sparse(value)
    dense = read_dense(value)
    require_supported(dense.ndim == 2)
    read_dtype(dense.dtype)
    return from_dense(is_array, "coo", dense)


def _default_dtype(diagonals: list[ndarray], dtype: Any) -> Any:
    """SciPy's rule is changing, so SciPy is asked, and gives its own warning."""
    options = {} if dtype is _UNSET else {"dtype": dtype}
    samples = [np.zeros(1, kind) for kind in {diagonal.dtype for diagonal in diagonals}]
    shape, offsets = (len(samples), len(samples)), list(range(len(samples)))
    return sparse.diags_array(samples, offsets=offsets, shape=shape, **options).dtype


def _from_vectors(is_array: bool, given: Any, offsets: Any, shape: Any, dtype: Any) -> Matrix:
    require_supported(isinstance(given, list | tuple | ndarray | np.ndarray))
    require_valid(not is_scalar(given) and len(given))
    if is_scalar(offsets):
        require_valid(is_scalar(given[0]))
        given, offsets = [given], [offsets]
    steps = [read_integer(offset) for offset in on_host(offsets)]
    require_valid(len(given) == len(steps) == len(set(steps)))
    diagonals = [array if array.ndim else array.reshape(1) for array in map(read_dense, given)]
    require_supported(all(diagonal.ndim == 1 for diagonal in diagonals))
    rows, columns = read_shape((diagonals[0].size + abs(steps[0]),) * 2 if shape is None else shape)
    lengths = [min(rows + k, columns - k, rows, columns) for k in steps]
    require_valid(all(n >= 0 and (x.size >= n or x.size == 1) for x, n in zip(diagonals, lengths)))
    width = max(min(rows + k, columns - k) + max(k, 0) for k in steps)
    data = _runs.zeros((len(steps), width), read_dtype(_default_dtype(diagonals, dtype)))
    for line, (diagonal, k, length) in enumerate(zip(diagonals, steps, lengths)):
        data[line, max(k, 0) : max(k, 0) + length] = diagonal[:length]
    return from_diagonals(is_array, (rows, columns), data, steps)


def _size_of_diagonals(given: Any, offsets: Any = 0, shape: Any = None, *_: Any, **__: Any) -> int:
    return 0 if shape is None else int(min(shape))


@serves(sparse.diags, _size_of_diagonals)
def diags(
    diagonals: Any, offsets: Any = 0, shape: Any = None, format: Any = None, dtype: Any = _UNSET
) -> Any:
    return _in_format(_from_vectors(False, diagonals, offsets, shape, dtype), format)


@serves(sparse.diags_array, _size_of_diagonals)
def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: Any = 0,
    shape: Any = None,
    format: Any = None,
    dtype: Any = _UNSET,
) -> Any:
    return _in_format(_from_vectors(True, diagonals, offsets, shape, dtype), format)


@serves(sparse.spdiags)
def spdiags(data: Any, diags: Any, m: Any = None, n: Any = None, format: Any = None) -> Any:
    if m is None and n is None:
        m = n = len(data[0])
    shape = m if n is None else (m, n)
    require_valid(not is_scalar(data))
    return _in_format(construct(classes["dia", False], (data, diags), shape), format)


def _eye(is_array: bool, m: Any, n: Any, k: Any, dtype: Any, format: Any) -> Any:
    shape, k = read_shape((int(m), int(m if n is None else n))), read_integer(k)
    require_valid(-shape[0] <= k <= shape[1])
    length, dtype = min(shape[0] + k, shape[1]), read_dtype(dtype)
    if format in ("csr", "csc", "coo"):
        columns = numbers(max(length - max(k, 0), 0)) + max(k, 0)
        entries = Entries(
            shape, columns - k, columns, _core.full(columns.size, 1, dtype, "C", None)
        )
        return assemble(is_array, format, entries, [], True)
    ones = _core.full(max(length, 1), 1, dtype, "C", None)
    return _in_format(_from_vectors(is_array, [ones], [k], shape, dtype), format)


def _size_of_eye(*args: Any, **options: Any) -> int:
    return int(args[0] if args else options.get("m", options.get("n", 0)))


@serves(sparse.eye, _size_of_eye)
def eye(m: Any, n: Any = None, k: Any = 0, dtype: Any = float, format: Any = None) -> Any:
    return _eye(False, m, n, k, dtype, format)


@serves(sparse.eye_array, _size_of_eye)
def eye_array(m: Any, n: Any = None, *, k: Any = 0, dtype: Any = float, format: Any = None) -> Any:
    return _eye(True, m, n, k, dtype, format)


@serves(sparse.identity, _size_of_eye)
def identity(n: Any, dtype: Any = "d", format: Any = None) -> Any:
    return _eye(False, n, n, 0, dtype, format)


def _read_factors(*factors: Any) -> tuple[bool, Matrix, Matrix]:
    require_supported(any(map(issparse, factors)))  # SciPy is changing what dense ones give
    is_array = any_is_array(factors)
    return is_array, _read_matrix(factors[0], is_array), _read_matrix(factors[1], is_array)


def _kron(is_array: bool, left: Matrix, right: Matrix) -> Matrix:
    outer, inner = entries_of(left), entries_of(right)
    shape = read_shape([a * b for a, b in zip(outer.shape, inner.shape)])
    rows = wide(outer.rows)[:, None] * inner.shape[0] + inner.rows
    columns = wide(outer.columns)[:, None] * inner.shape[1] + inner.columns
    values = outer.values[:, None] * inner.values
    values = values if values.size else values.real.astype(float)  # as SciPy has it
    entries = Entries(shape, rows.ravel(), columns.ravel(), values.ravel())
    return assemble(is_array, "coo", entries, indices_of(left))


def _stored(matrix: Any) -> int:
    return int(matrix.nnz if issparse(matrix) else np.size(matrix))


@serves(sparse.kron, lambda A, B, format=None: _stored(A) * _stored(B))
def kron(A: Any, B: Any, format: Any = None) -> Any:
    is_array, left, right = _read_factors(A, B)
    if format in (None, "bsr"):  # SciPy gives BSR for blocks that are half full
        require_supported(2 * entries_of(right).values.size < math.prod(right._shape))
    return _in_format(_kron(is_array, left, right), format)


@serves(sparse.kronsum, lambda A, B, format=None: _stored(A) * B.shape[0] + _stored(B) * A.shape[0])
def kronsum(A: Any, B: Any, format: Any = None) -> Any:
    is_array, inner, outer = _read_factors(A, B)
    (rows, columns), (blocks, block_columns) = plane_of(inner), plane_of(outer)
    require_valid(rows == columns and blocks == block_columns)
    dtype = promoted(inner.dtype, outer.dtype)
    within = _kron(is_array, _eye(is_array, blocks, None, 0, dtype, "coo"), inner)
    across = _kron(is_array, outer, _eye(is_array, rows, None, 0, dtype, "coo"))
    return _in_format(add(within, across), format)


def _joined(shape: Any, parts: list[tuple[Entries, int, int]], dtype: Any) -> Entries:
    """Each part has the row and the column at which it starts."""
    return Entries(
        read_shape(shape),
        concatenate([wide(part.rows) + row for part, row, _ in parts]),
        concatenate([wide(part.columns) + column for part, _, column in parts]),
        concatenate([part.values.astype(dtype) for part, _, _ in parts]),
    )


def _edges(blocks: dict[tuple[int, int], Matrix], axis: int, count: int) -> list[int]:
    """Where each row or column of blocks starts, and the last ends."""
    extents: dict[int, int] = {}
    for place, block in blocks.items():
        extent = plane_of(block)[axis]
        require_valid(extents.setdefault(place[axis], extent) == extent)
    return [0, *itertools.accumulate(extents.get(line, 0) for line in range(count))]


def _is_list(value: Any) -> bool:
    is_of_objects = isinstance(value, np.ndarray) and value.dtype == object and value.ndim > 0
    return is_of_objects or isinstance(value, list | tuple)


def _from_blocks(is_array: bool | None, grid: Any, format: Any, dtype: Any) -> Any:
    require_supported(_is_list(grid) and all(map(_is_list, grid)))
    require_valid(len({len(line) for line in grid}) == 1)
    flat = [block for line in grid for block in line]
    require_supported(any(map(issparse, flat)))
    is_array = is_array or any_is_array(flat)
    places = itertools.product(range(len(grid)), range(len(grid[0])))
    blocks = {at: _read_matrix(x, is_array) for at, x in zip(places, flat) if x is not None}
    tops, lefts = _edges(blocks, 0, len(grid)), _edges(blocks, 1, len(grid[0]))
    parts = [(entries_of(block), tops[i], lefts[j]) for (i, j), block in blocks.items()]
    shape, models = (tops[-1], lefts[-1]), indices_of(*blocks.values())
    natural = promoted(*{block.dtype for block in blocks.values()})
    dtype = natural if dtype is None else read_dtype(dtype)
    common, *others = {getattr(block, "format", None) for block in flat}
    if others or common not in ("csr", "csc") or format not in (None, common):
        return _in_format(assemble(is_array, "coo", _joined(shape, parts, dtype), models), format)
    lines = _joined(shape, parts, natural).flipped(common == "csc")
    if len(grid if common == "csc" else grid[0]) > 1:
        lines = lines.by_rows()
    result = assemble(is_array, common, lines.flipped(common == "csc"), models)
    return astype(result, dtype, copy=False)


@serves(sparse.hstack)
def hstack(blocks: Any, format: Any = None, dtype: Any = None) -> Any:
    return _from_blocks(None, [blocks], format, dtype)


@serves(sparse.vstack)
def vstack(blocks: Any, format: Any = None, dtype: Any = None) -> Any:
    require_supported(_is_list(blocks))
    return _from_blocks(None, [[block] for block in blocks], format, dtype)


@serves(sparse.bmat)
def bmat(blocks: Any, format: Any = None, dtype: Any = None) -> Any:
    return _from_blocks(None, blocks, format, dtype)


@serves(sparse.block_array)
def block_array(blocks: Any, *, format: Any = None, dtype: Any = None) -> Any:
    return _from_blocks(True, blocks, format, dtype)


def _diagonal_block(block: Any) -> Entries:
    """An array keeps its zeros, unlike a list or a number."""
    if issparse(block):
        return entries_of(_read_matrix(block, False))
    dense = read_dense(block)
    if isinstance(block, ndarray | np.ndarray):
        require_valid(dense.ndim == 2)
        rows, columns = divmod(numbers(dense.size), max(dense.shape[1], 1))
        return Entries(read_shape(dense.shape), rows, columns, dense.ravel())
    require_supported(dense.ndim <= 2 and not isinstance(block, tuple))
    return entries_in(dense.reshape((1, 1, *dense.shape)[-2:]))


@serves(sparse.block_diag)
def block_diag(mats: Any, format: Any = None, dtype: Any = None) -> Any:
    require_supported(_is_list(mats) and any(map(issparse, mats)))
    blocks = [read_sparse(x) if issparse(x) and x.format in FIELDS else x for x in mats]
    parts, top, left = [], 0, 0
    for entries in map(_diagonal_block, blocks):
        parts.append((entries, top, left))
        top, left = top + entries.shape[0], left + entries.shape[1]
    dtype = np.result_type(*{x.values.dtype for x, _, _ in parts}) if dtype is None else dtype
    entries = _joined((top, left), parts, read_dtype(dtype))
    models = indices_of(*(block for block in blocks if isinstance(block, Matrix)))
    return _in_format(assemble(any_is_array(mats), "coo", entries, models), format)


def _triangle(given: Any, k: Any, format: Any, side: int) -> Any:
    require_supported(issparse(given))  # SciPy is changing what a dense one gives
    matrix = _read_matrix(given, False)
    entries, k = entries_of(matrix), read_integer(k)
    kept = entries.where((wide(entries.columns) - entries.rows - k) * side >= 0)
    return _in_format(assemble(matrix._is_array, "coo", kept, indices_of(matrix)), format)


@serves(sparse.tril)
def tril(A: Any, k: Any = 0, format: Any = None) -> Any:
    return _triangle(A, k, format, -1)


@serves(sparse.triu)
def triu(A: Any, k: Any = 0, format: Any = None) -> Any:
    return _triangle(A, k, format, 1)


@serves(sparse.find)
def find(A: Any) -> tuple[ndarray, ndarray, ndarray]:
    matrix = read_sparse(A) if issparse(A) else _read_matrix(A, True)
    entries = canonical_entries(matrix).nonzero()
    dtype = index_dtype(True, max(entries.shape), *indices_of(matrix))
    return entries.rows.astype(dtype), entries.columns.astype(dtype), entries.values
