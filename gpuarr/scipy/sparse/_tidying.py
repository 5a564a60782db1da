"""Sorting, merging and dropping entries. As in SciPy, the matrix's own arrays are rewritten."""

from __future__ import annotations

from gpuarr.scipy._serving import require_valid
from gpuarr.scipy.sparse import _runs
from gpuarr.scipy.sparse._entries import (
    Entries,
    canonical_entries,
    entries_of,
    finish,
    order_of,
    with_values,
)
from gpuarr.scipy.sparse._patterns import Pattern, pattern_of, remember
from gpuarr.scipy.sparse._storage import Matrix, arrays_of


def _shortened(matrix: Matrix, count: int) -> None:
    """A copy frees the rest, if that is most of it."""
    for name in ("data", "indices"):
        array = matrix.__dict__[name]
        if count < array.size:
            matrix.__dict__[name] = (
                array[:count].copy() if count < array.size // 2 else array[:count]
            )


def _rewrite(matrix: Matrix, lines: Entries, is_canonical: bool | None) -> None:
    """The lines are the columns of a CSC matrix, and otherwise the rows."""
    values, first, second = arrays_of(matrix)
    count = lines.values.size
    if matrix._format == "coo":
        coords = lines.rows.astype(first.dtype), lines.columns.astype(second.dtype)
        matrix.__dict__.update(data=lines.values, coords=coords)
    else:
        require_valid(values._writeable and first._writeable and second._writeable)
        second[...] = _runs.bounds_of(lines.rows, lines.shape[0])
        values[:count], first[:count] = lines.values, lines.columns
        _shortened(matrix, count)
    pattern = Pattern(count)
    if is_canonical:
        pattern.is_sorted = pattern.is_canonical = True
    finish(matrix, pattern)


def _lines(matrix: Matrix) -> Entries:
    return entries_of(matrix).flipped(matrix._format == "csc")


def sum_duplicates(matrix: Matrix) -> None:
    if not order_of(matrix).is_canonical:
        _rewrite(matrix, canonical_entries(matrix, matrix._format == "csc"), True)
    if matrix._format != "dia":
        matrix.has_canonical_format = True


def sum_duplicates_unless_flagged(matrix: Matrix) -> None:
    """The method believes the flag, as SciPy's does. Our other work goes by the entries."""
    held = matrix.__dict__
    is_flagged = held.get("has_canonical_format") or held.get("_has_canonical_format")
    if not (is_flagged and held.get("_has_sorted_indices", True)):
        sum_duplicates(matrix)


def sort_indices(matrix: Matrix) -> None:
    if not has_sorted_indices(matrix):
        _rewrite(matrix, _lines(matrix).sorted(), None)
    matrix.has_sorted_indices = True


def sorted_indices(matrix: Matrix) -> Matrix:
    result = with_values(matrix, matrix.data.copy())
    sort_indices(result)
    return result


def eliminate_zeros(matrix: Matrix) -> None:
    pattern, lines = pattern_of(matrix), _lines(matrix).nonzero()
    if lines.values.size < pattern.count:
        _rewrite(matrix, lines, pattern.is_canonical)


def prune(matrix: Matrix) -> None:
    pattern = pattern_of(matrix)
    _shortened(matrix, pattern.count)
    remember(matrix, pattern)


def check_format(matrix: Matrix, full_check: bool = True) -> None:
    prune(matrix)


def has_sorted_indices(matrix: Matrix) -> bool:
    if "_has_sorted_indices" not in matrix.__dict__:
        matrix.has_sorted_indices = order_of(matrix).is_sorted
    return bool(matrix.__dict__["_has_sorted_indices"])


def has_canonical_format(matrix: Matrix) -> bool:
    held = matrix.__dict__
    if not held.get("_has_sorted_indices", True):
        return False
    if "_has_canonical_format" not in held:
        matrix.has_canonical_format = order_of(matrix).is_canonical
    return bool(held["_has_canonical_format"])
