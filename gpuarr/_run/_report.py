"""`run --report`: each statement names its line's account, and the end shows them all."""

from __future__ import annotations

import ast
import atexit
import linecache
import os
import sys
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from gpuarr import _core
from gpuarr._run import _rewriting
from gpuarr._run._scopes import FUNCTIONS, SCOPES
from gpuarr._run._sides import short_path
from gpuarr._runtime import _devices
from gpuarr._runtime._tables import Table, format_bytes, format_seconds

_MOST_LINES = 15
_LEAST_SHARE = 0.005
_CODE_WIDTH = 40

# The places of ga_activity, in the order of the columns.
_ACTIVITIES = {"device": 1, "host": 0, "transfers": 2, "compiles": 3, "fallbacks": 4}

_accounts: dict[tuple[str, int], _core.Account] = defaultdict(_core.Account)


def _can_be_suspended(function: ast.AST) -> bool:
    waiting = list(ast.iter_child_nodes(function))
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return True
        waiting += () if isinstance(node, SCOPES) else ast.iter_child_nodes(node)
    return isinstance(function, ast.AsyncFunctionDef)


def _must_come_first(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


class _Marking:
    def __init__(self, path: str) -> None:
        self._path = path
        self.accounts: dict[str, Any] = {}

    def _account(self, statement: ast.stmt) -> ast.expr:
        placeholder = f"\0gpuarr's account: {statement.lineno}"
        self.accounts[placeholder] = _accounts[self._path, statement.lineno]
        return ast.copy_location(ast.Constant(placeholder), statement)

    def _start_of(self, statement: ast.stmt) -> ast.stmt:
        start = ast.copy_location(ast.UnaryOp(ast.UAdd(), self._account(statement)), statement)
        return ast.copy_location(ast.Expr(start), statement)

    def _marked(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        marked = []
        for statement in statements:
            self.visit(statement)
            marked += [] if _must_come_first(statement) else [self._start_of(statement)]
            marked.append(statement)
            if isinstance(statement, ast.While | ast.For):  # for the next test, or the next item
                statement.body.append(self._start_of(statement))
        return marked

    def _enclose(self, body: list[ast.stmt]) -> None:
        """So that the rest of the calling statement counts for the caller's line."""
        first = next((i for i, each in enumerate(body) if not _must_come_first(each)), None)
        if first is not None:
            block = ast.With([ast.withitem(self._account(body[first]))], body[first + 1 :])
            body[first:] = [ast.copy_location(block, body[first])]

    def visit(self, node: Any) -> None:
        for field in "body", "orelse", "finalbody":
            if hasattr(node, field):
                setattr(node, field, self._marked(getattr(node, field)))
        for part in [*getattr(node, "handlers", ()), *getattr(node, "cases", ())]:
            self.visit(part)
        if isinstance(node, (ast.Module, *FUNCTIONS)) and not _can_be_suspended(node):
            self._enclose(node.body)


def _mark_lines(tree: ast.Module, path: str) -> dict[str, Any]:
    marking = _Marking(path)
    marking.visit(tree)
    return marking.accounts


class _Line(NamedTuple):
    place: str
    code: str
    seconds: tuple[float, ...]
    amounts: tuple[int, ...]

    def cells(self) -> list[str]:
        times = [sum(self.seconds), *(self.seconds[i] for i in _ACTIVITIES.values())]
        code = self.code if len(self.code) <= _CODE_WIDTH else self.code[: _CODE_WIDTH - 3] + "..."
        return [self.place, *(format_seconds(x) if x else "" for x in times), code]


def _summed(place: str, lines: Iterable[_Line]) -> _Line:
    seconds, amounts = [0.0] * len(_ACTIVITIES), [0] * len(_ACTIVITIES)
    for line in lines:
        seconds = [a + b for a, b in zip(seconds, line.seconds)]
        amounts = [a + b for a, b in zip(amounts, line.amounts)]
    return _Line(place, "", tuple(seconds), tuple(amounts))


def _notes(total: _Line, lines: list[_Line]) -> list[str]:
    _, launches, moved, compiles, fallbacks = total.amounts
    devices = ", ".join(map(str, _devices.opened.values())) or "none"
    notes = [
        f"Device: {devices}. Launches: {launches}. Transferred: {format_bytes(moved)}."
        f" Kernels compiled: {compiles}. Fallbacks: {fallbacks}.",
        "Device time counts for the line that needs the result. Host is Python, libraries and small"
        " arrays.",
    ]
    if places := [line.place for line in lines if line.amounts[_ACTIVITIES["fallbacks"]]]:
        more = f" and {len(places) - _MOST_LINES} more" if len(places) > _MOST_LINES else ""
        notes.append(f"Fell back to NumPy at {', '.join(places[:_MOST_LINES])}{more}.")
    return notes


def _table() -> Table:
    lines = [
        _Line(f"{short_path(path)}:{number}", linecache.getline(path, number).strip(), *totals)
        for (path, number), account in list(_accounts.items())
        if any((totals := account.totals())[0])
    ]
    lines.sort(key=lambda line: -sum(line.seconds))
    total = _summed("total", lines)
    least = _LEAST_SHARE * sum(total.seconds)
    rows = [line for line in lines[:_MOST_LINES] if sum(line.seconds) >= least]
    if rest := lines[len(rows) :]:
        rows.append(_summed("other lines", rest))
    columns = {"line": "left", **dict.fromkeys(("all", *_ACTIVITIES), "right"), "code": "left"}
    return Table(columns, [row.cells() for row in (*rows, total)], _notes(total, lines))


def _show(process: int) -> None:
    if os.getpid() == process:
        if sys.stdout is not None and not sys.stdout.closed:
            sys.stdout.flush()
        print(f"\ngpuarr run: where the time went\n{_table().text()}", file=sys.__stderr__)


def start() -> None:
    """The program's own exit handlers come later, and so run first."""
    _rewriting.further_pass = _mark_lines
    atexit.register(_show, os.getpid())
