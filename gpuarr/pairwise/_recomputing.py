"""Whether what a job has stored is what it would compute now."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpuarr as ga
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device
from gpuarr.pairwise._formulas import Formula
from gpuarr.pairwise._planning import Plan, Tile, length_of, spans
from gpuarr.pairwise._sources import Source, shifted
from gpuarr.pairwise._sums import accumulate, call_kernel, prepare

# The relative difference that another device may make, by the size of the result's dtype.
_ROUNDING = {4: 2.0**-18, 8: 2.0**-38}

_TYPICAL_SAMPLES = 1024


@dataclass(frozen=True)
class Recomputer:
    plan: Plan
    formula: Formula
    x: Source
    y: Source
    dtype: np.dtype[Any]
    device: Device

    def confirms_last_piece(self, result: Source, done: int) -> bool:
        last = self._finished_pieces(done)[-1:]
        return all(self._agrees(piece, piece, result.read(*piece)) for piece in last)

    def repeats_last_tile(self, result: Source, done: int) -> bool:
        """A kernel function's bits, from blocks that lie in memory as they did in the job."""
        tile = next(itertools.islice(self.plan.tasks(), done - 1, None)).tile
        with self.device:
            panel = block = self._whole_rows(self.x, tile.rows)
            first_column = tile.rows.start
            if not self.plan.is_on_diagonal(tile):
                block, first_column = self._whole_rows(self.y, tile.columns), tile.columns.start
            for piece in self.plan.pieces(tile):
                x, y = panel[: length_of(piece.rows)], block[shifted(piece.columns, -first_column)]
                # Through the sums, as in the job, since what is fused may round otherwise.
                sums = ga.zeros((len(x), len(y)), device=self.device)
                ga.evaluate(sums)
                self.formula.merge(sums, call_kernel(self.formula, x, y))
                fresh = sums.astype(self.dtype).get()
                if not np.array_equal(fresh, result.read(*piece), equal_nan=True):
                    return False
        return True

    def _whole_rows(self, source: Source, rows: slice) -> ndarray:
        block = source.fetch(rows, slice(0, source.shape[1]), self.device)
        return prepare(self.formula, block, self.dtype).values

    def confirms_samples(self, result: Source, done: int) -> bool:
        """Samples of every finished piece, which between them use every row that it used."""
        pieces = self._finished_pieces(done)
        if self.plan.problem.symmetric and not self.formula.is_symmetric:
            mirrors = [self.plan.mirror_of(piece) for piece in pieces]
            pieces += [mirror for mirror in mirrors if length_of(mirror.columns)]
        rows_used, columns_used = (np.zeros(count, bool) for count in result.shape)
        for piece in pieces:
            stored = result.read(*piece)
            samples = list(_extremes(piece, stored))
            if not columns_used[piece.columns].all():
                samples.append(_first_row(piece))
            if not rows_used[piece.rows].all():
                samples.append(_last_column(piece))
            rows_used[piece.rows] = columns_used[piece.columns] = True
            if not self._samples_agree(piece, samples, stored):
                return False
        return True

    def confirms_sums(self, sums: list[list[NDArray[Any]]], done: int) -> bool:
        """Samples of the sums of an unfinished tile, which use every row of it."""
        task = next(itertools.islice(self.plan.tasks(), done - 1, None))
        pieces = self.plan.pieces(task.tile)
        for piece, (stored, *_) in zip(pieces, sums):
            samples = [_first_row(piece), *([_last_column(piece)] if piece == pieces[-1] else [])]
            if not self._samples_agree(piece, samples, stored, task.span.stop):
                return False
        return True

    def _finished_pieces(self, done: int) -> list[Tile]:
        tasks = itertools.islice(self.plan.tasks(), done)
        tiles = (task.tile for task in tasks if task.span.stop == self.plan.problem.length)
        return [piece for tile in tiles for piece in self.plan.pieces(tile)]

    def _samples_agree(
        self, piece: Tile, samples: list[Tile], stored: NDArray[Any], summed: int | None = None
    ) -> bool:
        # Blocks of other shapes round otherwise, so the whole piece has the last word.
        if all(self._agrees(piece, sample, stored, summed) for sample in samples):
            return True
        return self._agrees(piece, piece, stored, summed)

    def _agrees(
        self, piece: Tile, part: Tile, stored: NDArray[Any], summed: int | None = None
    ) -> bool:
        """`stored` holds the piece's values, or its sums over the first `summed` elements."""
        with self.device:
            sums = self._sums(part, summed or self.plan.problem.length)
            fresh = (sums[0] if summed else self.formula.finish(sums).astype(self.dtype)).get()
        rows, columns = part
        old = stored[shifted(rows, -piece.rows.start), shifted(columns, -piece.columns.start)]
        rounding = _ROUNDING[self.dtype.itemsize]
        with np.errstate(all="ignore"):
            is_same = np.isclose(fresh, old, rounding, rounding * _typical(stored), equal_nan=True)
        if self.plan.problem.symmetric and self.formula.is_symmetric:
            # Only what lies above the diagonal was computed.
            is_same |= np.tri(len(old), old.shape[1], rows.start - columns.start, bool)
        return bool(is_same.all())

    def _sums(self, part: Tile, length: int) -> list[ndarray]:
        shapes = self.formula.sum_shapes(length_of(part.rows), length_of(part.columns))
        sums = [ga.zeros(shape, device=self.device) for shape in shapes]
        for stretch in spans(0, length, self.plan.stretch):
            self._add(sums, part, stretch)
        return sums

    def _add(self, sums: list[ndarray], part: Tile, stretch: slice) -> None:
        rows, columns = part
        x = prepare(self.formula, self.x.fetch(rows, stretch, self.device), self.dtype)
        if self.y is self.x and rows.start <= columns.start and columns.stop <= rows.stop:
            y = x[shifted(columns, -rows.start)]  # the plan has no room for a second copy
        else:
            y = prepare(self.formula, self.y.fetch(columns, stretch, self.device), self.dtype, x)
        if (doubts := accumulate(self.formula, sums, x, y, self.dtype, None)) is not None:
            doubts.settle()
        ga.evaluate(sums)


def _one(index: int) -> slice:
    return slice(index, index + 1)


def _first_row(piece: Tile) -> Tile:
    return Tile(_one(piece.rows.start), piece.columns)


def _last_column(piece: Tile) -> Tile:
    return Tile(piece.rows, _one(piece.columns.stop - 1))


def _extremes(piece: Tile, stored: NDArray[Any]) -> Iterator[Tile]:
    """The least and the greatest entry, where a new threshold or cut-off shows first."""
    numbers = np.where(np.isnan(stored), 0, stored)
    for index in numbers.argmin(), numbers.argmax():
        row, column = divmod(int(index), stored.shape[1])
        yield Tile(_one(piece.rows.start + row), _one(piece.columns.start + column))


def _typical(stored: NDArray[Any]) -> float:
    """The size by which to judge the rounding of entries that have cancelled to nearly 0."""
    sizes = abs(stored.flat[:: stored.size // _TYPICAL_SAMPLES | 1])
    sizes = sizes[np.isfinite(sizes)]
    return float(np.quantile(sizes, 0.25, method="lower")) if sizes.size else 0
