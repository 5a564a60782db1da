"""Taking rows, columns and elements."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import issparse

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr.scipy._serving import InvalidCallError, read_integer, require_supported, require_valid
from gpuarr.scipy.sparse import _runs
from gpuarr.scipy.sparse._calls import HostIsQuickerError
from gpuarr.scipy.sparse._converting import converted, from_dense, reshape
from gpuarr.scipy.sparse._entries import (
    Entries,
    assemble,
    canonical_entries,
    entries_of,
    indices_of,
    plane_of,
)
from gpuarr.scipy.sparse._operands import as_dense_result, is_scalar, read_dense
from gpuarr.scipy.sparse._patterns import known, pattern_of
from gpuarr.scipy.sparse._runs import at, wide
from gpuarr.scipy.sparse._storage import Matrix, arrays_of, to_scipy

# What is taken along an axis. None of its numbers is negative.
Choice: TypeAlias = range | ndarray


def _read_choice(index: Any, extent: int) -> Choice:
    if isinstance(index, slice):
        try:
            return range(*index.indices(extent))
        except (TypeError, ValueError):
            raise InvalidCallError from None
    if is_scalar(index):
        require_valid(-extent <= read_integer(index) < extent)
        return range(int(index) % extent, int(index) % extent + 1)
    require_supported(index is not None and not isinstance(index, tuple))
    array = read_dense(index)
    if array.dtype == bool:
        require_supported(array.ndim == 1)
        require_valid(array.size == extent)
        return _runs.true_places(array)
    require_supported(array.dtype.kind in "iu" or array.size == 0)
    require_valid(array.ndim <= 2 and not ((array < -extent) | (array >= extent)).any())
    return _core.where(array < 0, wide(array) + extent, wide(array))


def _length(choice: Choice) -> int:
    return len(choice) if isinstance(choice, range) else choice.size


def _compressed_lines(matrix: Matrix, choice: Choice, length: int) -> Entries:
    """These rows of a CSR matrix, or columns of a CSC one, at a cost that is only their own."""
    values, indices, bounds = arrays_of(matrix)
    shape = _length(choice), length
    if isinstance(choice, range) and choice.step == 1 and choice:
        own = bounds[choice.start : choice.stop + 1]
        first, end = own[:: len(choice)].tolist()
        owners = _runs.owners_of(own - first, end - first)
        return Entries(shape, owners, indices[first:end], values[first:end])
    if isinstance(choice, range):
        choice = _runs.numbers(len(choice)) * choice.step + choice.start
    firsts = wide(at(bounds, choice))
    owners, places = _runs.spread(firsts, at(bounds[1:], choice) - firsts)
    return Entries(shape, owners, at(indices, places), at(values, places))


def _columns(entries: Entries, choice: Choice) -> Entries:
    """They keep their order. One that is chosen several times is repeated where it is."""
    shape = entries.shape[0], _length(choice)
    if isinstance(choice, range):
        if choice == range(entries.shape[1]):
            return entries
        columns, rest = divmod(wide(entries.columns) - choice.start, choice.step)
        is_chosen = (rest == 0) & (columns >= 0) & (columns < len(choice))
        return Entries(shape, entries.rows, columns, entries.values).where(is_chosen)
    order = _runs.sorting_order(choice, entries.shape[1])
    ordered = at(choice, order)
    firsts = _runs.search(ordered, entries.columns)
    owners, places = _runs.spread(firsts, _runs.search(ordered, entries.columns, True) - firsts)
    return Entries(shape, at(entries.rows, owners), at(order, places), at(entries.values, owners))


def _block(matrix: Matrix, rows: Choice, columns: Choice) -> Entries:
    if matrix._format == "coo":
        return _columns(_columns(entries_of(matrix).flipped(), rows).flipped(), columns)
    pattern_of(matrix)
    if matrix._format == "csr":
        return _columns(_compressed_lines(matrix, rows, matrix._shape[1]), columns)
    return _columns(_compressed_lines(matrix, columns, matrix._shape[0]), rows).flipped()


def _part(matrix: Matrix, rows: Choice, columns: Choice) -> Matrix:
    entries = _block(matrix, rows, columns)
    models = indices_of(matrix)
    if matrix._format == "coo":
        models += [choice for choice in (rows, columns) if isinstance(choice, ndarray)]
    return assemble(matrix._is_array, matrix._format, entries, models)


def _elements(matrix: Matrix, rows: ndarray, columns: ndarray) -> Any:
    require_supported(matrix._format != "coo" and rows.size and columns.size)
    require_valid(
        all(1 in pair or pair[0] == pair[1] for pair in zip(rows.shape[::-1], columns.shape[::-1]))
    )
    by_columns = matrix._format == "csc"
    entries = canonical_entries(matrix, by_columns)
    wanted = Entries(plane_of(matrix), rows, columns, rows).flipped(by_columns).keys()
    values = _runs.look_up(entries.keys(), entries.values, wanted)
    if values.ndim == 1:
        return as_dense_result(matrix._is_array, values)
    return from_dense(matrix._is_array, matrix._format, values)


def _pair(key: Any) -> tuple[Any, Any]:
    parts = list(key) if type(key) is tuple else [key]
    if len(parts) == 1 and issparse(key):
        require_supported(key.dtype == bool and key.ndim == 2)
        return tuple(key.nonzero())
    require_supported(len(parts) in (1, 2) and not all(part is ... for part in parts))
    first, second = (slice(None) if part is ... else part for part in (*parts, ...)[:2])
    return first, second


def _stay_on_host(matrix: Matrix) -> None:
    """A loop that reads and assigns elements would otherwise move the matrix at each step."""
    last = known(matrix)
    if last is not None and last.is_on_host:
        raise HostIsQuickerError


def getitem(matrix: Matrix, key: Any) -> Any:
    require_valid(matrix._is_array or matrix._format != "coo")
    height, width = plane_of(matrix)
    require_valid(not issparse(key) or key.shape == matrix._shape)
    first, second = _pair(key)
    if is_scalar(second if matrix._format == "csc" else first):
        _stay_on_host(matrix)
    rows, columns = _read_choice(first, height), _read_choice(second, width)
    if isinstance(rows, ndarray) and isinstance(columns, ndarray):
        if rows.shape[1:] != (1,) or columns.shape[:-1] not in ((), (1,)):
            return _elements(matrix, rows, columns)
        rows, columns = rows.ravel(), columns.ravel()
    require_supported(all(isinstance(x, range) or x.ndim == 1 for x in (rows, columns)))
    if is_scalar(first) and is_scalar(second):
        return _block(matrix, rows, columns).values.sum(dtype=matrix.dtype)
    part = _part(matrix, rows, columns)
    is_vector = matrix._is_array and (is_scalar(first) or is_scalar(second))
    return reshape(part, -1) if is_vector else part


def getrow(matrix: Matrix, i: Any) -> Matrix:
    lines = converted(matrix, "csr") if matrix._format in ("coo", "dia") else matrix
    rows = _read_choice(read_integer(i), matrix._shape[0])
    return converted(_part(lines, rows, range(matrix._shape[1])), "csr")


def getcol(matrix: Matrix, j: Any) -> Matrix:
    lines = converted(matrix, "csr") if matrix._format in ("coo", "dia") else matrix
    return _part(lines, range(matrix._shape[0]), _read_choice(read_integer(j), matrix._shape[1]))


def as_text(matrix: Matrix) -> str:
    """SciPy prints the ends of the list of entries, so only those are fetched."""
    entries, shown = entries_of(matrix), matrix.maxprint
    count = entries.values.size
    require_supported(count > shown > 1)
    ends = entries.taken(_core.asarray(np.r_[: shown // 2 + 1, count - (shown + 1) // 2 : count]))
    sample = assemble(matrix._is_array, "coo", ends, [])
    sample.maxprint = shown
    theirs = to_scipy(sample, ndarray.get)
    return repr(matrix) + str(theirs).removeprefix(repr(theirs))
