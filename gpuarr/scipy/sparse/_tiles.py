"""A pattern cut into tiles of equal work, and the launches of src/cuda/kernels/sparse.cuh."""

from __future__ import annotations

import functools
import operator
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._templates import divided_up, launch
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import stack
from gpuarr._runtime._recording import check_later, state
from gpuarr.scipy._serving import require_supported
from gpuarr.scipy.sparse import _runs
from gpuarr.scipy.sparse._entries import INT32_MAX, diagonal_places, entries_of, index_dtype
from gpuarr.scipy.sparse._patterns import pattern_of
from gpuarr.scipy.sparse._runs import at, numbers, wide
from gpuarr.scipy.sparse._storage import Matrix, arrays_of

THREADS = 128
TILE = 1024  # the most entries and rows of a tile, together; a multiple of THREADS
SHORT_ROW = 64  # no row is cut within so many entries of its start

_WARP = 32
_ODD = 0x5851F42D4C957F2D
CHANGED = "the indices of a sparse matrix have changed since the function was captured"


def _by_rows(matrix: Matrix) -> tuple[ndarray, ndarray, ndarray | None]:
    """The bounds of the rows, the columns, and where the values are if they are out of order."""
    if matrix._format == "csr":
        return wide(matrix.indptr), matrix.indices[: pattern_of(matrix).count], None
    if matrix._format == "dia":
        places = diagonal_places(matrix)
    else:
        entries = entries_of(matrix)
        order = _runs.sorting_order(entries.rows, entries.shape[0])
        places = entries.taken(order)._replace(values=order)
    order = places.values.astype(index_dtype(False, matrix.data.size))
    return _runs.bounds_of(places.rows, places.shape[0]), places.columns, order


def _checksum(matrix: Matrix) -> ndarray:
    total = _runs.zeros((), np.int64)
    for array in arrays_of(matrix)[1:]:
        mixed = (numbers(array.size) * _ODD + wide(array)) * _ODD
        total = total * _ODD + ((mixed ^ (mixed >> 31)) * _ODD).sum()
    return total


class Tiles:
    """The kernels read only these copies of the indices, so no later edit can mislead them."""

    def __init__(self, matrix: Matrix) -> None:
        self.height, length = matrix._shape
        bounds, columns, self._order = _by_rows(matrix)
        self._columns = columns.astype(index_dtype(False, length))
        self._constants = (TILE, int(length > INT32_MAX))
        self._count = divided_up(self.height + columns.size, TILE - SHORT_ROW)
        self._cut(bounds)
        self._vector_numbers = (self._count, THREADS, 0, len(self._constants), *self._constants)
        self._values: tuple[Any, object, ndarray] | None = None
        self._checked: weakref.WeakKeyDictionary[Any, list[Any]] = weakref.WeakKeyDictionary()
        self._checksum = _checksum(matrix)
        arrays = (
            self._columns,
            self._order,
            self._row_ends,
            self._starts,
            self._cuts,
            self._checksum,
        )
        _core.evaluate(*(array for array in arrays if array is not None))

    def _cut(self, bounds: ndarray) -> None:
        """An entry and the end of a row are each one step, and tiles start at even steps."""
        steps = numbers(self._count + 1) * (TILE - SHORT_ROW)
        rows = _runs.search(bounds + numbers(bounds.size), steps, right=True) - 1
        firsts = at(bounds, rows)
        is_cut = (steps - rows - firsts > SHORT_ROW) & (rows < self.height)
        entries = _core.where(is_cut, steps - rows, firsts)
        self._starts = stack([rows, entries], axis=1)
        last_tiles = _runs.owners_of(rows, self.height)
        self._row_ends = (bounds[1:] - at(entries, last_tiles)).astype(np.uint16)
        cut_rows = at(rows, _runs.true_places(is_cut))
        cut_rows = at(cut_rows, _runs.ends_of(_runs.starts_of(cut_rows)))
        first_tiles = _core.ufuncs["maximum"](_runs.search(rows, cut_rows) - 1, 0)
        self._cuts = stack([cut_rows, first_tiles, at(last_tiles, cut_rows)], axis=1)
        self._has_cuts = cut_rows.size > 0

    def _arranged(self, data: ndarray, dtype: np.dtype[Any]) -> ndarray:
        values = data if self._order is None else at(data.ravel(), self._order)
        return _core.asarray(values, dtype, "C")

    def values(self, data: ndarray, dtype: np.dtype[Any]) -> ndarray:
        """In the tiles' order. They are kept until the data changes."""
        if self._order is None and data.dtype == dtype and data._c_contiguous:
            return data
        if state.recorder is not None or not data._version:
            return self._arranged(data, dtype)
        kept, stamp = self._values, (data._version, data._changes, dtype)
        if kept is None or kept[0]() is not data or kept[1] != stamp:
            kept = self._values = weakref.ref(data), stamp, self._arranged(data, dtype)
        return kept[2]

    def guard_replays(self, matrix: Matrix) -> None:
        """A replay would go on with these tiles after an edit of the indices, so make it raise."""
        indices = arrays_of(matrix)[1:]
        checked = self._checked.setdefault(state.recorder, [])
        if not any(all(map(operator.is_, indices, earlier)) for earlier in checked):
            checked.append(indices)
            check_later(_checksum(matrix) != self._checksum, ValueError, CHANGED)

    def vector_product(self, values: ndarray) -> Callable[[ndarray], ndarray]:
        """`times` for vectors, with all that does not depend on them done beforehand."""
        if self._has_cuts:
            return functools.partial(self.times, values)
        device, dtype, height, given = (
            values.device,
            values.dtype,
            self.height,
            self._vector_numbers,
        )
        columns, row_ends, starts = self._columns, self._row_ends, self._starts
        empty, run = _core.empty, _core.run_routine

        def product(x: ndarray) -> ndarray:
            result = empty(height, dtype, "C", device)
            inputs = values, columns, row_ends, starts, x if x._c_contiguous else x.copy()
            run("sparse::times_vector", device, inputs, (result,), given)
            return result

        return product

    def times(self, values: ndarray, dense: ndarray) -> ndarray:
        """Both have one dtype that the kernels take. Neither the matrix nor `dense` is empty."""
        device, dtype, rest = dense.device, values.dtype, dense.shape[1:]
        width = rest[0] if rest else 1
        result = _core.empty((self.height, *rest), dtype, "C", device)
        outputs: tuple[ndarray, ...] = (result,)
        if self._has_cuts:
            outputs += (_core.empty((self._count, width), dtype, "C", device),)
        if not dense._c_contiguous:
            dense = dense.copy()
        inputs = values, self._columns, self._row_ends, self._starts, dense
        if width == 1:
            _core.run_routine("sparse::times_vector", device, inputs, outputs, self._vector_numbers)
        else:
            band = min((width - 1).bit_length(), _WARP.bit_length() - 1)
            bands = divided_up(width, 1 << band)
            require_supported(self._count * max(bands, width // 4) < INT32_MAX)
            grid, sizes = (self._count * bands, THREADS), (width, band, bands)
            launch("sparse::times_matrix", grid, inputs, outputs, self._constants, sizes)
        if self._has_cuts:
            cuts = self._cuts.shape[0]
            grid = divided_up(cuts * width, THREADS // _WARP), THREADS
            launch(
                "sparse::add_carries", grid, (outputs[1], self._cuts), (result,), (), (width, cuts)
            )
        return result
