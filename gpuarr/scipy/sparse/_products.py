"""Matrix products, with dense arrays and with other sparse matrices."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import concatenate
from gpuarr._runtime._devices import default_device
from gpuarr._runtime._memory import count_fallback
from gpuarr._runtime._recording import check_later, state
from gpuarr._scans._cumulative import scan
from gpuarr.scipy import _serving
from gpuarr.scipy._serving import require_supported, require_valid
from gpuarr.scipy.sparse import _runs
from gpuarr.scipy.sparse._converting import converted, diagonals_from, transpose
from gpuarr.scipy.sparse._entries import (
    Entries,
    assemble,
    diagonal_entries,
    entries_of,
    indices_of,
    padded_entries,
    plane_of,
)
from gpuarr.scipy.sparse._fresh import copy_to_read, fresh_twin
from gpuarr.scipy.sparse._operands import (
    as_dense_result,
    is_scalar,
    promoted,
    read_dense,
    read_sparse,
)
from gpuarr.scipy.sparse._patterns import Known, Pattern, known, pattern_of
from gpuarr.scipy.sparse._runs import at, wide
from gpuarr.scipy.sparse._storage import (
    FIELDS,
    Matrix,
    arrays_of,
    is_resident,
    upload_rest,
)
from gpuarr.scipy.sparse._tiles import CHANGED, Tiles

# A product of sparse matrices takes its rows in batches of about so many terms.
BATCH_TERMS = 2**26

_WRAPPING = np.dtype(np.uint64)  # every integer product is the low bits of this one


def _by_scipy(matrix: Matrix, dense: Any, last: Known | None = None) -> Any:
    count_fallback()
    return (fresh_twin(matrix) if matrix._fresh_for else copy_to_read(matrix, last)) @ dense


def _by_kernels(matrix: Matrix, pattern: Pattern, dense: ndarray) -> ndarray:
    data = matrix.__dict__["data"]
    dtype = data.dtype if data.dtype == dense.dtype else promoted(data.dtype, dense.dtype)
    if pattern.count == 0 or dense.size == 0:
        return _core.full((matrix._shape[0], *dense.shape[1:]), 0, dtype, "C", data.device)
    tiles = pattern.tiles = pattern.tiles or Tiles(matrix)
    if state.recorder is not None:
        tiles.guard_replays(matrix)
    working = dtype if dtype.kind in "fc" else _WRAPPING
    if dense.dtype != working:
        dense = dense.astype(working)
    result = tiles.times(tiles.values(data, working), dense)
    return result if working is dtype else result.astype(dtype)


def _fits(matrix: Matrix, dense: Any) -> bool:
    return 0 < dense.ndim <= 2 == len(matrix._shape) and dense.shape[0] == matrix._shape[1]


def _check_in_replays(matrix: Matrix, entries: Entries) -> None:
    (height, width), rows, columns, values = entries
    is_bad = ((rows < 0) | (rows >= height) | (columns < 0)).any()
    if matrix._format != "dia":
        is_bad = is_bad | (columns >= width).any()
    if matrix._format in ("csr", "csc"):
        bounds = matrix.indptr
        is_bad = is_bad | (bounds[1:] < bounds[:-1]).any()
        is_bad = is_bad | (bounds[0] != 0) | (bounds[-1] != values.size)
    check_later(is_bad, ValueError, CHANGED)


def _without_reading(matrix: Matrix, dense: ndarray) -> ndarray:
    """For a capture, in which no tiles can be made."""
    height, dtype = plane_of(matrix)[0], promoted(matrix.dtype, dense.dtype)
    if pattern_of(matrix).count == 0 or dense.size == 0:
        return _runs.zeros((height, *dense.shape[1:]), dtype)
    entries = padded_entries(matrix)
    _check_in_replays(matrix, entries)
    entries = entries if matrix._format == "csr" else entries.by_rows()
    bounds = _runs.bounds_of(entries.rows, height)
    terms = entries.values.astype(dtype) * dense.take(entries.columns, 0, mode="clip").T
    sums = scan("add", terms, terms.ndim - 1, starts=_runs.starts_of(entries.rows))
    ends = sums.take(bounds[1:] - 1, -1, mode="clip")
    return _core.where(bounds[1:] > bounds[:-1], ends, dtype.type(0)).T.copy()


def times_dense(matrix: Matrix, dense: ndarray) -> ndarray:
    if state.recorder is not None and pattern_of(matrix).tiles is None:
        return _without_reading(matrix, dense)
    if dense.device.kind == "cpu":
        return _core.asarray(_by_scipy(matrix, dense.get()), device=dense.device)
    return _by_kernels(matrix, pattern_of(matrix), dense)


def prepare_for_capture(matrix: Matrix) -> tuple[str, ...]:
    """Does what a capture cannot, and names the attributes that its replays depend on."""
    upload_rest(matrix)
    if is_resident(matrix) and state.recorder is None:
        with contextlib.suppress(ValueError), matrix.data.device:  # the function may not use it
            pattern = pattern_of(matrix)
            if matrix.data.device.kind != "cpu" and len(matrix._shape) == 2 and pattern.count:
                pattern.tiles = pattern.tiles or Tiles(matrix)
    return (*FIELDS[matrix._format], "_shape")


def quick_product(matrix: Matrix, dense: Any, by_library: bool) -> Any:
    """The products that loops repeat, without the cost of a general call. None for any other."""
    is_ours = type(dense) is ndarray
    if not (is_ours or type(dense) is np.ndarray) or not _fits(matrix, dense):
        return None
    last, data = known(matrix), matrix.__dict__["data"]
    device = data.device if type(data) is ndarray else matrix._fresh_for
    if device is None or (is_ours and dense.device is not device):
        return None
    if is_ours and not by_library and last is not None and last.pattern.tiles is not None:
        return _by_kernels(matrix, last.pattern, dense)
    size = max(data.size, dense.size, matrix._shape[0] * dense.size // max(len(dense), 1))
    is_ready = last or matrix._fresh_for or (is_resident(matrix) and not by_library)
    if not is_ready or state.recorder is not None or dense.dtype.char in "gGO":
        return None
    if not _serving.is_for_scipy(device, size):
        return None
    result = _by_scipy(matrix, dense.get() if is_ours else dense, last)
    return result if by_library else _core.asarray(result, device=device)


def frozen_product(matrix: Any, dtype: np.dtype[Any]) -> Callable[[ndarray], ndarray] | None:
    """For many vectors of this dtype on the default device, while nothing can edit the matrix."""
    if not isinstance(matrix, Matrix) or not is_resident(matrix) or state.recorder is not None:
        return None
    data = matrix.__dict__["data"]
    if data.device is not default_device() or _serving.is_for_scipy(data.device, data.size):
        return None
    pattern = pattern_of(matrix)
    if data.device.kind == "cpu" or not pattern.count or promoted(data.dtype, dtype) != dtype:
        return None
    tiles: Tiles = pattern.tiles or Tiles(matrix)
    pattern.tiles = tiles
    return tiles.vector_product(tiles.values(data, dtype))


def _terms(left: Entries, right: Matrix, dtype: np.dtype[Any]) -> Entries:
    """The product of some entries with a CSR matrix."""
    values, columns, bounds = arrays_of(right)
    firsts = wide(at(bounds, left.columns))
    owners, places = _runs.spread(firsts, at(bounds[1:], left.columns) - firsts)
    terms = at(left.values, owners).astype(dtype) * at(values, places).astype(dtype)
    shape = left.shape[0], right._shape[1]
    return Entries(shape, at(left.rows, owners), at(columns, places), terms)


def _batches(left: Matrix, right: Matrix, entries: Entries) -> list[int]:
    """The entry of `left` that each batch starts at, which starts a row, and then their count."""
    lengths = at(right.indptr[1:] - right.indptr[:-1], entries.columns)
    before = at(_runs.bounds_for(lengths), left.indptr)
    marks = _runs.numbers(int(before[-1]) // BATCH_TERMS) * BATCH_TERMS + BATCH_TERMS
    starts = at(left.indptr, _runs.search(before, marks, right=True) - 1).tolist()
    return [0, *sorted(set(starts) - {0, entries.values.size}), entries.values.size]


def _csr_product(left: Matrix, right: Matrix) -> Entries:
    pattern_of(right)
    entries, dtype = entries_of(left), promoted(left.dtype, right.dtype)
    starts, parts = _batches(left, right, entries), []
    for start, end in itertools.pairwise(starts):
        batch = Entries(entries.shape, *(array[start:end] for array in entries[1:]))
        parts.append(_terms(batch, right, dtype).sorted().merged().nonzero())
        _core.evaluate(*parts[-1][1:])
    return Entries(parts[0].shape, *(concatenate([part[i] for part in parts]) for i in (1, 2, 3)))


def times_sparse(left: Matrix, right: Matrix) -> Matrix:
    require_valid(plane_of(left)[1] == plane_of(right)[0])
    is_array, models = left._is_array, indices_of(left, right)
    if left._format == "csc":
        factors = transpose(converted(right, "csc")), transpose(left)
        return assemble(is_array, "csc", _csr_product(*factors).flipped(), models, True)
    if left._format == right._format == "dia":  # their stored zeros count, for a NaN's sake
        lines = (assemble(is_array, "csr", diagonal_entries(x), []) for x in (left, right))
        return diagonals_from(is_array, _csr_product(*lines))
    entries = _csr_product(converted(left, "csr"), converted(right, "csr"))
    return assemble(is_array, "csr", entries, models, True)


def _as_given(matrix: Matrix, given: object, result: ndarray) -> Any:
    return as_dense_result(matrix._is_array or not isinstance(given, np.matrix), result)


def matmul(matrix: Matrix, other: Any) -> Any:
    require_valid(not is_scalar(other))
    if issparse(other):
        return times_sparse(matrix, read_sparse(other))
    dense = read_dense(other)
    require_supported(dense.ndim <= 2)
    require_valid(dense.shape[0] == plane_of(matrix)[1])
    return _as_given(matrix, other, times_dense(matrix, dense))


def rmatmul(matrix: Matrix, other: Any) -> Any:
    require_valid(not is_scalar(other))
    if issparse(other):
        return transpose(times_sparse(transpose(matrix), transpose(read_sparse(other))))
    dense = read_dense(other)
    require_supported(dense.ndim <= 2)
    require_valid(dense.shape[-1] == plane_of(matrix)[0])
    return _as_given(matrix, other, times_dense(transpose(matrix), dense.T).T)


def matrix_power(matrix: Matrix, power: Any) -> Matrix:
    rows, columns = plane_of(matrix)
    require_valid(rows == columns and isinstance(power, int | np.integer) and power >= 0)
    require_supported(power > 0)
    if power == 1:
        return matrix.copy()  # type: ignore[no-any-return]
    half = matrix if power < 4 else matrix_power(matrix, power // 2)
    square = times_sparse(half, half)
    return times_sparse(matrix, square) if power % 2 else square
