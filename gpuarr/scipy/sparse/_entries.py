"""A matrix as a list of entries, which is the form that most work takes, and the way back."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr.scipy._serving import require_supported
from gpuarr.scipy.sparse import _runs
from gpuarr.scipy.sparse._patterns import Pattern, diagonal_pattern, pattern_of, remember
from gpuarr.scipy.sparse._runs import at, numbers, true_places, wide
from gpuarr.scipy.sparse._storage import Matrix, arrays_of, blank, classes

INT32_MAX = 2**31 - 1


class Entries(NamedTuple):
    shape: tuple[int, int]
    rows: ndarray
    columns: ndarray
    values: ndarray

    def flipped(self, does_flip: bool = True) -> Entries:
        if not does_flip:
            return self
        return Entries(self.shape[::-1], self.columns, self.rows, self.values)

    def keys(self) -> ndarray:
        """Their places in the dense matrix."""
        require_supported(math.prod(self.shape) < 2**63)
        return wide(self.rows) * self.shape[1] + wide(self.columns)

    def taken(self, places: ndarray) -> Entries:
        return Entries(self.shape, *(at(array, places) for array in self[1:]))

    def where(self, mask: ndarray) -> Entries:
        return self.taken(true_places(mask))

    def nonzero(self) -> Entries:
        return self.where(self.values != 0)

    def by_rows(self) -> Entries:
        """Those of a row keep their order."""
        return self.taken(_runs.sorting_order(self.rows, self.shape[0]))

    def sorted(self) -> Entries:
        return self.taken(_runs.sorting_order(self.keys(), math.prod(self.shape)))

    def merged(self) -> Entries:
        """With neighbours at one place added up."""
        starts = _runs.starts_of(self.keys())
        ends = _runs.ends_of(starts)
        sums = _runs.fold("add", self.values, starts, ends)
        return Entries(self.shape, at(self.rows, ends), at(self.columns, ends), sums)


def plane_of(matrix: Matrix) -> tuple[int, int]:
    require_supported(len(matrix._shape) == 2)
    return matrix._shape[0], matrix._shape[1]


def diagonal_places(matrix: Matrix) -> Entries:
    """Row by row, what a DIA matrix has within its shape. The values are places in its data."""
    shape, width = plane_of(matrix), matrix.data.shape[1]
    offsets = np.array(pattern_of(matrix).offsets, np.int64)
    order = np.argsort(offsets)
    lines, shifts = _core.asarray(order), _core.asarray(offsets[order])
    columns = numbers(shape[0])[:, None] + shifts
    found = true_places(((columns >= 0) & (columns < min(width, shape[1]))).ravel())
    rows, which = divmod(found, max(offsets.size, 1))
    columns = rows + at(shifts, which)
    return Entries(shape, rows, columns, at(lines, which) * width + columns)


def diagonal_entries(matrix: Matrix) -> Entries:
    places = diagonal_places(matrix)
    return places._replace(values=at(matrix.data.ravel(), places.values))


def entries_of(matrix: Matrix) -> Entries:
    """In the order in which they are stored; a DIA matrix's by rows, and without zeros."""
    shape, count = plane_of(matrix), pattern_of(matrix).count
    if matrix._format == "dia":
        return diagonal_entries(matrix).nonzero()
    values, first, second = arrays_of(matrix)
    if matrix._format == "coo":
        return Entries(shape, first, second, values)
    if count < values.size:
        values, first = values[:count], first[:count]
    owners = _runs.owners_of(second, count)
    if matrix._format == "csr":
        return Entries(shape, owners, first, values)
    return Entries(shape, first, owners, values)


def order_of(matrix: Matrix) -> Pattern:
    """Its pattern, which then tells whether the entries are sorted, and free of duplicates."""
    pattern = pattern_of(matrix)
    if pattern.is_canonical is None and matrix._format == "dia":
        pattern.is_sorted = pattern.is_canonical = True
    if pattern.is_canonical is None:
        keys = entries_of(matrix).flipped(matrix._format == "csc").keys()
        least_step = int((keys[1:] - keys[:-1]).min(initial=1))
        pattern.is_sorted, pattern.is_canonical = least_step >= 0, least_step > 0
    return pattern


def canonical_entries(matrix: Matrix, by_columns: bool = False, dtype: Any = None) -> Entries:
    """Sorted, with duplicates added up in the dtype. By columns, they are the transpose's."""
    pattern, entries = order_of(matrix), entries_of(matrix).flipped(by_columns)
    if dtype is not None:
        entries = entries._replace(values=entries.values.astype(dtype, copy=False))
    if not pattern.is_sorted:
        entries = entries.sorted()
    elif by_columns != (matrix._format == "csc"):
        entries = entries.by_rows()
    return entries if pattern.is_canonical else entries.merged()


def index_dtype(is_array: bool, largest: int, *models: Any) -> Any:
    """Arrays, unlike matrices, keep 64 bits if one of these index arrays has them."""
    is_kept = is_array and not all(np.can_cast(x.dtype, np.int32) for x in models)
    return np.int64 if is_kept or largest > INT32_MAX else np.int32


def indices_of(*matrices: Matrix) -> list[ndarray]:
    """The index arrays whose dtype a result follows."""
    return [arrays_of(matrix)[1] for matrix in matrices if matrix._format != "dia"]


def assemble(
    is_array: bool,
    format: str,
    entries: Entries,
    models: list[ndarray],
    is_canonical: bool = False,
) -> Matrix:
    """A new matrix. For CSR the entries must be grouped by rows, and for CSC by columns."""
    shape, count = entries.shape, entries.values.size
    dtype = index_dtype(is_array, max(*shape, 0 if format == "coo" else count), *models)
    held: dict[str, Any] = {"data": entries.values.copy()}
    if format == "coo":
        held["coords"] = entries.rows.astype(dtype), entries.columns.astype(dtype)
        held["has_canonical_format"] = is_canonical
    else:
        lines = entries.flipped(format == "csc")
        held["indices"] = lines.columns.astype(dtype)
        held["indptr"] = _runs.bounds_of(lines.rows, lines.shape[0]).astype(dtype)
    pattern = Pattern(count)
    if is_canonical:
        pattern.is_sorted = pattern.is_canonical = True
    return finish(blank(classes[format, is_array], shape, **held), pattern)


def finish(matrix: Matrix, pattern: Pattern) -> Matrix:
    """Its arrays are computed now, or they would keep all that they were made from."""
    _core.evaluate(*arrays_of(matrix))
    return remember(matrix, pattern)


def from_coordinates(
    is_array: bool, shape: tuple[int, ...], values: ndarray, coords: tuple[ndarray, ...]
) -> Matrix:
    """A COO matrix with these very arrays, which must be good."""
    kind = classes["coo", is_array]
    matrix = blank(kind, shape, data=values, coords=coords, has_canonical_format=False)
    return remember(matrix, Pattern(values.size))


def from_diagonals(
    is_array: bool, shape: tuple[int, ...], data: ndarray, offsets: list[int]
) -> Matrix:
    """The offsets must all differ."""
    held = _core.asarray(offsets, index_dtype(False, max(shape)))
    matrix = blank(classes["dia", is_array], shape, data=data, offsets=held)
    return remember(matrix, diagonal_pattern(shape, data.shape[1], offsets))


def with_values(matrix: Matrix, values: ndarray, copies: bool = True) -> Matrix:
    """A matrix with the same pattern. The values are as many as it stores."""
    pattern, name = pattern_of(matrix), matrix._format
    _, *indices = (array.copy() if copies else array for array in arrays_of(matrix))
    if name == "coo":
        held = {"coords": tuple(indices), "has_canonical_format": False}
    elif name == "dia":
        held = {"offsets": indices[0]}
    else:
        if pattern.count < values.size:
            values, indices[0] = values[: pattern.count], indices[0][: pattern.count]
        held = {"indices": indices[0], "indptr": indices[1]}
    kind = classes[name, matrix._is_array]
    return remember(blank(kind, matrix._shape, data=values, **held), pattern)
