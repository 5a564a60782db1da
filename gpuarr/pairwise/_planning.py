"""Cutting a job into blocks that fit a memory limit, so that the inputs are read least.

The result is cut into *tiles*: a panel of x's rows against a block of y's. A tile is computed and
written in *pieces* of its columns. The vectors are cut into *stretches*, and a *task* is some
consecutive stretches of one tile. A plan does not depend on the number of devices, so neither do
the result's bits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from gpuarr._compose._templates import divided_up
from gpuarr._runtime._tables import format_bytes

_MAX_PIECE = 2**25  # entries, which bounds the host memory that results pass through
_WIDTH = 1024  # the columns that a matrix product needs to run at full speed
_MIN_PIECE = 2**22
_STRETCH_BYTES = 2**29  # larger blocks would only delay the first product
_STEP_BYTES = 2**22  # reading this much takes about as long as starting a step
_TASK_RATIO = 32  # a task reads this many times the bytes of the sums that it hands on

_SUMS_BYTES = 8
_PIECE_BYTES = 32  # for each entry of a piece: its product, repairs, final values and mirror image
_VECTOR_BYTES = 48  # for each row and column of a block: norms, the centre, positions
_SPARE_BYTES = 256


def spans(start: int, stop: int, step: int) -> Iterator[slice]:
    return (slice(first, min(first + step, stop)) for first in range(start, stop, step))


def length_of(span: slice) -> int:
    return int(span.stop - span.start)


@dataclass(frozen=True)
class Problem:
    rows: int
    columns: int
    length: int
    symmetric: bool  # whether y is x, so that a tile also gives its mirror image
    raw_bytes: int  # of an element as it is read
    working_bytes: int  # of its converted copy, and whatever else is made of it
    splits: bool  # whether the vectors may be cut


class Tile(NamedTuple):
    rows: slice
    columns: slice


class Task(NamedTuple):
    number: int
    tile: Tile
    span: slice  # of the vectors


@dataclass(frozen=True)
class Plan:
    problem: Problem
    rows: int  # of a tile
    columns: int
    width: int  # of a piece
    stretch: int
    task_length: int

    @property
    def is_chained(self) -> bool:
        """Whether tasks hand sums on to one another."""
        return self.task_length < self.problem.length

    def tasks(self) -> Iterator[Task]:
        number = 0
        for tile in self._tiles():
            for span in spans(0, self.problem.length, self.task_length):
                yield Task(number, tile, span)
                number += 1

    def stretches(self, task: Task) -> Iterator[slice]:
        return spans(task.span.start, task.span.stop, self.stretch)

    def pieces(self, tile: Tile) -> list[Tile]:
        """A piece that meets the diagonal of a symmetric result ends in a square on it."""
        parts = spans(tile.columns.start, tile.columns.stop, self.width)
        if self.is_on_diagonal(tile):
            return [Tile(slice(tile.rows.start, part.stop), part) for part in parts]
        return [Tile(tile.rows, part) for part in parts]

    def mirror_of(self, piece: Tile) -> Tile:
        """Its image below the diagonal, without any square on it. It may have no columns."""
        rows, columns = piece
        return Tile(columns, slice(rows.start, min(rows.stop, columns.start)))

    def is_on_diagonal(self, tile: Tile) -> bool:
        return self.problem.symmetric and tile.columns.start < tile.rows.stop

    def step_count(self) -> int:
        ranges = [span for _, span in self._column_ranges()]
        tiles = sum(divided_up(length_of(span), self.columns) for span in ranges)
        return tiles * divided_up(self.problem.length, self.stretch)

    def _column_ranges(self) -> Iterator[tuple[slice, slice]]:
        for panel in spans(0, self.problem.rows, self.rows):
            if self.problem.symmetric:
                yield panel, panel
            yield panel, slice(panel.stop if self.problem.symmetric else 0, self.problem.columns)

    def _tiles(self) -> Iterator[Tile]:
        for panel, columns in self._column_ranges():
            for block in spans(columns.start, columns.stop, self.columns):
                yield Tile(panel, block)

    @property
    def _is_one_triangle(self) -> bool:
        return self.problem.symmetric and self.rows == self.problem.rows

    @property
    def block_rows(self) -> int:
        """How many rows of the inputs a step needs."""
        return self.rows if self._is_one_triangle else self.rows + self.columns

    @property
    def entries(self) -> int:
        """At most how many sums a tile has."""
        entries = self.rows * self.columns
        if self._is_one_triangle and self.columns == self.rows:
            entries = self.rows * (self.rows + self.width) // 2
        return entries + self.rows * divided_up(self.columns, self.width) + self.columns

    def peak_bytes(self) -> int:
        """A bound on a device's memory: sums and their doubts, and this and the next blocks."""
        problem = self.problem
        is_split = self.stretch < problem.length
        element_bytes = problem.raw_bytes + problem.working_bytes
        arriving = self.block_rows
        if not is_split and self.rows == problem.rows:
            arriving -= self.rows
        return (
            self.entries * (_SUMS_BYTES * (2 if is_split else 1) + 1)
            + self.rows * self.width * _PIECE_BYTES
            + self.stretch * (self.block_rows * element_bytes + arriving * problem.raw_bytes)
            + (self.block_rows + self.stretch) * _VECTOR_BYTES
            + _SPARE_BYTES
        )

    def cost(self, step_bytes: int) -> float:
        """The bytes read, and the equivalent of each step and of waiting for the first block."""
        problem = self.problem
        panels = divided_up(problem.rows, self.rows)
        blocks = divided_up(problem.columns, self.columns)
        is_split = self.stretch < problem.length
        if problem.symmetric:
            beyond = (panels - 1) * (problem.rows - self.rows * panels / 2)
            tiles = blocks + beyond / self.columns
            rows_read = problem.rows + beyond * (2 if is_split else 1)
        else:
            tiles = panels * blocks
            rows_read = problem.rows * (blocks if is_split else 1)
            rows_read += problem.columns * (panels if is_split or blocks > 1 else 1)
        steps = tiles * divided_up(problem.length, self.stretch)
        elements = rows_read * problem.length + self.block_rows * self.stretch / 4
        return elements * problem.raw_bytes + steps * step_bytes


def _largest(high: int, fits: Callable[[int], bool]) -> int:
    """The largest size up to `high` that fits, or 0. All may fit where a little less fails."""
    if fits(high):
        return high
    low = 0
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low


def _evened(total: int, size: int) -> int:
    """The smallest size that makes no more parts."""
    return divided_up(total, divided_up(total, min(size, total)))


def _width(rows: int, columns: int) -> int:
    wanted = _WIDTH * max(1, _MIN_PIECE // (rows * _WIDTH))
    return max(1, min(columns, wanted, _MAX_PIECE // rows))


def _whole_rows(problem: Problem, limit: int, columns: int) -> Plan | None:
    """The tallest panel of x that can stay on the device while blocks of y go by."""

    def plan(rows: int) -> Plan:
        return Plan(problem, rows, columns, _width(rows, columns), problem.length, problem.length)

    tallest = min(problem.rows, _MAX_PIECE // max(columns, min(problem.columns, _WIDTH)))
    rows = _largest(tallest, lambda rows: plan(rows).peak_bytes() <= limit) if tallest else 0
    return plan(_evened(problem.rows, rows)) if rows else None


def _split_rows(problem: Problem, limit: int, pieces: int) -> Plan | None:
    """The largest square tile whose sums leave half of the memory for stretches to go by."""

    def plan(side: int, stretch: int = 0) -> Plan:
        rows = _evened(problem.rows, side)
        columns = _evened(problem.columns, side)
        width = min(_width(rows, columns), divided_up(columns, pieces))
        return Plan(problem, rows, columns, width, stretch, problem.length)

    def fits(side: int) -> bool:
        return plan(side).peak_bytes() <= limit // 2 and plan(side, 1).peak_bytes() <= limit

    side = _largest(max(problem.rows, problem.columns), fits)
    if side == 0:
        return None
    element_bytes = plan(side).block_rows * problem.raw_bytes
    longest = min(problem.length, max(_WIDTH, _STRETCH_BYTES // element_bytes))
    stretch = _largest(longest, lambda stretch: plan(side, stretch).peak_bytes() <= limit)
    if stretch == problem.length:
        return None
    if stretch > _WIDTH:
        stretch -= stretch % 64  # aligned rows suit the matrix product
    chosen = plan(side, stretch)
    per_task = divided_up(_TASK_RATIO * _SUMS_BYTES * chosen.entries, stretch * element_bytes)
    return replace(chosen, task_length=min(problem.length, stretch * per_task))


def _candidates(problem: Problem, limit: int) -> list[Plan]:
    widths = {problem.columns, *(min(problem.columns, 2**power) for power in range(26))}
    plans = [_whole_rows(problem, limit, width) for width in sorted(widths, reverse=True)]
    if problem.splits:
        plans += [_split_rows(problem, limit, pieces) for pieces in (1, 8)]
    return [plan for plan in plans if plan is not None]


def format_need(count: int) -> str:
    """A size that is rounded up, so that it serves as a memory limit."""
    step = 10 ** max(len(str(count)) - 3, 0)
    return format_bytes(count - count % step + step)


def choose_plan(problem: Problem, limit: int) -> Plan:
    plans = _candidates(problem, limit)
    if not plans:
        least = 1 + _largest(2**62, lambda limit: not _candidates(problem, limit))
        why = "" if problem.splits else ", since a kernel function takes whole rows"
        raise ValueError(
            f"a memory limit of {format_bytes(limit)} is too small: "
            f"this job needs {format_need(least)}{why}"
        )
    return min(plans, key=lambda plan: plan.cost(min(_STEP_BYTES, limit // 64)))
