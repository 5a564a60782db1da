"""Running a plan: a thread for each device takes tasks from one queue.

A device queues a step's kernels, uploads the next step's blocks while they run, and only then looks
at their outcome. Tasks that share a tile are added up in order, whichever devices ran them.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import gpuarr as ga
from gpuarr._compose._gathering import positions_along
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device
from gpuarr.pairwise._checksums import Checksums, added, terms
from gpuarr.pairwise._formulas import Formula
from gpuarr.pairwise._planning import Plan, Task, Tile, length_of
from gpuarr.pairwise._sources import Source, shifted
from gpuarr.pairwise._sums import Block, Doubts, accumulate, call_kernel, prepare

Sums = list[list[ndarray]]  # those of each piece of a tile


class Position(NamedTuple):
    """How far a job has come: the tasks before `done`, and their sums if a tile is unfinished."""

    done: int = 0
    sums: Sums | None = None
    checksums: Checksums = (0, 0)  # of all that those tasks have read


@dataclass(frozen=True)
class Work:
    plan: Plan
    formula: Formula
    x: Source
    y: Source
    dtype: np.dtype[Any]
    write: Callable[[slice, slice, ndarray], None]
    after_step: Callable[[], None]
    after_task: Callable[[Position], None]
    takes_checksums: bool


class _Stopped(Exception):
    """Another thread has failed."""


class Queue:
    """The tasks, and the record of which are done."""

    def __init__(self, work: Work, position: Position) -> None:
        self.position = position
        self._work = work
        self._tasks = itertools.islice(work.plan.tasks(), position.done, None)
        self._taking = threading.Lock()
        self._changed = threading.Condition()
        self._done_early: dict[int, Checksums] = {}
        self._errors: list[BaseException] = []

    def run(self, devices: list[Device]) -> None:
        """The calling thread serves the first device, and so sees Ctrl-C at once."""
        threads = []
        try:
            for device in devices[1:]:
                thread = threading.Thread(target=self._serve, args=(device,), name=f"{device}")
                thread.start()
                threads.append(thread)
            self._serve(devices[0])
            for thread in threads:
                thread.join()
        except BaseException as error:
            self._stop(error)
            for thread in threads:
                thread.join()
        if self._errors:
            del self._errors[1:]
            raise self._errors.pop()

    def _serve(self, device: Device) -> None:
        try:
            with device:
                _Worker(self._work, self, device).run()
        except BaseException as error:
            self._stop(error)

    def _stop(self, error: BaseException) -> None:
        self._errors.append(error)
        with self._changed:
            self._changed.notify_all()

    def check(self) -> None:
        if self._errors:
            raise _Stopped

    def take(self) -> Task | None:
        with self._taking:
            return next(self._tasks, None)

    def await_turn(self, task: Task) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._errors or self.position.done == task.number)
        self.check()

    def report(self, task: Task, sums: Sums | None, checksums: Checksums) -> None:
        with self._changed:
            self._done_early[task.number] = checksums
            done, _, total = self.position
            while done in self._done_early:
                total = added(total, self._done_early.pop(done))
                done += 1
            self.position = Position(done, sums, total)
            self._work.after_task(self.position)
            self._changed.notify_all()


class _Step(NamedTuple):
    task: Task
    stretch: slice


class _Input:
    """One side's blocks on a device. A block that the next step needs too stays."""

    def __init__(self, source: Source, device: Device) -> None:
        self._source = source
        self._device = device
        self._place: tuple[slice, slice] | None = None
        self._is_summed = False
        self._room: ndarray | None = None
        self.is_new = False
        self.block: ndarray | None = None
        self._checksum: ndarray | int = 0

    def reserve(self, place: tuple[slice, slice] | None) -> None:
        self.is_new = place != self._place
        self._place = place
        if self.is_new and place is not None:
            self._room = self._source.reserve(*place, self._device)

    def load(self) -> None:
        if self.is_new:
            room, self._room, self.block = self._room, None, None
            self._is_summed = False
            if self._place is not None:
                self.block = self._source.load(*self._place, self._device, room)

    def add_to_checksum(self, rows: slice, step: _Step) -> None:
        """Queue one pass over the block. One that has stayed is all that its task reads."""
        if self._is_summed:
            return
        self._is_summed = True
        if step.stretch.start == step.task.span.start:
            self._checksum = 0
        if self.block is not None:
            # Terms that had a name would be stored.
            length = self._source.shape[1]
            self._checksum = terms(self.block, rows, step.stretch, length).sum() + self._checksum
            ga.evaluate(self._checksum)

    def checksum(self) -> int:
        """Of the task's blocks. It waits for the device."""
        self._checksum = int(self._checksum)
        return self._checksum


class _Worker:
    def __init__(self, work: Work, queue: Queue, device: Device) -> None:
        self._work = work
        self._queue = queue
        self._device = device
        self._x = _Input(work.x, device)
        self._y = _Input(work.y, device)
        self._panel: Block | None = None
        self._sums: Sums = []
        self._to_mirror: list[tuple[Tile, ndarray, ndarray]] = []

    def run(self) -> None:
        steps = self._steps()
        step = next(steps, None)
        self._reserve(step)
        self._load()
        while step is not None:
            self._queue.check()
            if self._x.is_new:
                self._panel = None
            following = next(steps, None)
            self._reserve(following)
            doubts = self._launch(step)
            if self._work.takes_checksums:
                self._x.add_to_checksum(step.task.tile.rows, step)
                self._y.add_to_checksum(step.task.tile.columns, step)
            self._load()
            while doubts:
                doubts.pop().settle()
            if step.stretch.stop == step.task.span.stop:
                self._complete(step.task)
            self._work.after_step()
            step = following

    def _steps(self) -> Iterator[_Step]:
        for task in iter(self._queue.take, None):
            for stretch in self._work.plan.stretches(task):
                yield _Step(task, stretch)

    def _reserve(self, step: _Step | None) -> None:
        x_place = y_place = None
        if step is not None:
            tile = step.task.tile
            x_place = tile.rows, step.stretch
            if not self._work.plan.is_on_diagonal(tile):
                y_place = tile.columns, step.stretch
        self._x.reserve(x_place)
        self._y.reserve(y_place)
        # Uploads do not wait for the device, so what last used their memory must be over.
        ga.wait(ga.empty(0, device=self._device))

    def _load(self) -> None:
        self._x.load()
        self._y.load()

    def _launch(self, step: _Step) -> list[Doubts]:
        work, tile = self._work, step.task.tile
        pieces = work.plan.pieces(tile)
        if step.stretch.start == step.task.span.start:
            self._sums = [self._zeros(piece) for piece in pieces]
        if self._panel is None:
            assert self._x.block is not None
            self._panel = prepare(work.formula, self._x.block, work.dtype)
        if self._y.block is None:
            block, first_column = self._panel, tile.rows.start
        else:
            block = prepare(work.formula, self._y.block, work.dtype, self._panel)
            first_column = tile.columns.start
        doubts = []
        for piece, sums in zip(pieces, self._sums):
            x = self._panel[: length_of(piece.rows)]
            y = block[shifted(piece.columns, -first_column)]
            doubts.append(accumulate(work.formula, sums, x, y, work.dtype, self._diagonal(piece)))
            if work.plan.problem.symmetric and not work.formula.is_symmetric:
                self._to_mirror.append((work.plan.mirror_of(piece), y.values, x.values))
        return [doubt for doubt in doubts if doubt is not None]

    def _zeros(self, piece: Tile) -> list[ndarray]:
        shapes = self._work.formula.sum_shapes(length_of(piece.rows), length_of(piece.columns))
        sums = [ga.zeros(shape, device=self._device) for shape in shapes]
        ga.evaluate(sums)
        return sums

    def _diagonal(self, piece: Tile) -> int | None:
        """The piece's first row that meets the diagonal of a symmetric result."""
        if not self._work.plan.is_on_diagonal(piece):
            return None
        return int(piece.columns.start - piece.rows.start)

    def _complete(self, task: Task) -> None:
        plan = self._work.plan
        sums, self._sums = self._sums, []
        if plan.is_chained:
            self._queue.await_turn(task)
            # The earlier sums stay as they are, and so can be saved after any failure.
            for ours, earlier in zip(sums, self._queue.position.sums or []):
                for array, other in zip(ours, earlier):
                    self._work.formula.merge(array, other.to_device(self._device))
        is_finished = task.span.stop == plan.problem.length
        if is_finished:
            for piece, piece_sums in zip(plan.pieces(task.tile), sums):
                self._deliver(piece, piece_sums)
            while self._to_mirror:
                self._deliver_mirror(*self._to_mirror.pop())
        checksums = self._x.checksum(), self._y.checksum()
        self._queue.report(task, None if is_finished else sums, checksums)

    def _deliver(self, piece: Tile, sums: list[ndarray]) -> None:
        work = self._work
        values = work.formula.finish(sums).astype(work.dtype)
        ga.evaluate(values)
        rows, columns = piece
        if not work.formula.is_symmetric:
            work.write(rows, columns, values)
            return
        if (diagonal := self._diagonal(piece)) is not None:
            work.write(columns, columns, _mirrored(values[diagonal:], work.formula.self_value))
            rows, values = slice(rows.start, columns.start), values[:diagonal]
        if values.size:
            work.write(rows, columns, values)
            if work.plan.problem.symmetric:
                work.write(columns, rows, values.T.copy())

    def _deliver_mirror(self, mirror: Tile, x: ndarray, y: ndarray) -> None:
        """A kernel function is asked for both triangles, while their blocks are on the device."""
        work = self._work
        if count := length_of(mirror.columns):
            work.write(*mirror, call_kernel(work.formula, x, y[:count]).astype(work.dtype))


def _mirrored(square: ndarray, self_value: int | None) -> ndarray:
    """The symmetric matrix that has this one's upper triangle."""
    row, column = positions_along(square, 0), positions_along(square, 1)
    whole = ga.where(row <= column, square, square.T)
    return (whole if self_value is None else ga.where(row == column, self_value, whole)).copy()
