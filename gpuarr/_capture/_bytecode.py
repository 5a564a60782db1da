"""The names that a function's code mentions, and how much it may read of what each holds."""

from __future__ import annotations

import dis
import functools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any, TypeAlias

# The constant subscripts that follow a name, as in `name["a"][0]`. All that they lead to may be
# read, unless one of the two marks below comes last. Slices are Bounds, which hash.
Path: TypeAlias = tuple[Any, ...]
UNREAD = object()  # it is only replaced, or compared with None
MEASURED = object()  # only its length, shape or dtype is read

_MEASURES = {"shape", "size", "ndim", "dtype", "itemsize", "nbytes"}
_CONSTANTS = {"LOAD_CONST", "LOAD_SMALL_INT"}
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"}
_SKIPPED = {"EXTENDED_ARG", "NOP", "PRECALL", "PUSH_NULL"}
# With these, code reads attributes that it does not name.
_REFLECTION = {"vars", "dir", "__dict__", "asdict", "astuple", "attrgetter", "methodcaller"}
_BY_NAME = {"getattr", "setattr", "delattr", "__getattribute__", "__setattr__"}
_EVALUATION = {"eval", "exec", "globals", "locals"}


@dataclass(frozen=True)
class Bounds:
    """A slice's, in a path."""

    numbers: tuple[Any, ...]


class Mentions:
    """What a piece of code names, with that of the functions that it defines."""

    def __init__(self, code: CodeType) -> None:
        # How often each path follows each name.
        self.globals: dict[str, Counter[Path]] = defaultdict(Counter)
        self.cells: dict[str, Counter[Path]] = defaultdict(Counter)
        self.attributes: dict[str, Counter[Path]] = defaultdict(Counter)
        self.stored: set[str] = set()
        self.strings: set[str] = set()
        self.imports: set[str] = set()
        self.reflects = False
        self._read(code)
        self.evaluates = not _EVALUATION.isdisjoint(self.globals)
        self.reflects |= self.evaluates

    def _read(self, code: CodeType) -> None:
        steps = [step for step in dis.get_instructions(code) if step.opname not in _SKIPPED]
        for index in range(len(steps)):
            self._read_step(steps, index)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._read(constant)
            for item in constant if isinstance(constant, tuple | frozenset) else (constant,):
                if isinstance(item, str) and item.isidentifier():
                    self.strings.add(item)

    def _read_step(self, steps: Sequence[dis.Instruction], index: int) -> None:
        action, name = steps[index].opname, steps[index].argval
        if action == "IMPORT_NAME":
            self.imports.add("." * steps[index - 2].argval + name)
        elif action == "COMPARE_OP" and steps[index - 1].opname not in _CONSTANTS:
            self.attributes["__eq__"][()] += 1
        elif action == "MATCH_CLASS":
            self.reflects = True
        elif (names := self._table_for(action)) is None:
            return
        elif action.startswith(("STORE", "DELETE")):
            self.stored.add(name)
            names[name][UNREAD,] += 1
        else:
            names[name][_path_after(steps, index)] += 1
            if name in _BY_NAME and (literal := _literal_name(steps, index)):
                self.attributes[literal][()] += 1
                self.stored.add(literal)
            elif name in _BY_NAME or name in _REFLECTION:
                self.reflects = True

    def _table_for(self, action: str) -> dict[str, Counter[Path]] | None:
        if action in _ATTRIBUTE_LOADS or action.endswith("_ATTR"):
            return self.attributes
        if action.endswith(("_GLOBAL", "_GLOBALS", "_NAME")):
            return self.globals
        return self.cells if action.endswith("DEREF") else None


mentions_of = functools.lru_cache(maxsize=1024)(Mentions)


def _is_variable(step: dis.Instruction) -> bool:
    is_load = step.opname.startswith(("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL"))
    return is_load and isinstance(step.argval, str)


def _literal_name(steps: Sequence[dis.Instruction], index: int) -> str | None:
    """The name in ``getattr(variable, "name")``, whose first step is at the index."""
    rest = steps[index + 1 : index + 5]
    if len(rest) < 4 or not _is_variable(rest[0]) or not isinstance(rest[1].argval, str):
        return None
    ends = rest[2].opname == "CALL" or (rest[2].opname in _CONSTANTS and rest[3].opname == "CALL")
    return rest[1].argval if rest[1].opname in _CONSTANTS and ends else None


def _is_argument_of_len(steps: Sequence[dis.Instruction], index: int) -> bool:
    while steps[index].opname == "LOAD_ATTR" and not steps[index].is_jump_target:
        index -= 1
    before = steps[index - 1]
    is_plain = _is_variable(steps[index]) and not steps[index].is_jump_target
    return is_plain and (before.opname, before.argval) == ("LOAD_GLOBAL", "len")


def _path_after(steps: Sequence[dis.Instruction], index: int) -> Path:
    """Any step that is not known here ends the path, which errs toward watching more."""
    path: list[Any] = []
    constants: list[Any] = []
    for position in range(index + 1, len(steps)):
        step = steps[position]
        action = "BINARY_SUBSCR" if step.argrepr == "[]" else step.opname
        if action in _CONSTANTS and isinstance(part := step.argval, slice):
            constants.append(Bounds((part.start, part.stop, part.step)))
        elif action in _CONSTANTS:
            constants.append(step.argval)
        elif action == "BUILD_SLICE" and len(constants) == step.arg:
            constants = [Bounds(tuple(constants))]
        elif (action, len(constants)) in (("BINARY_SUBSCR", 1), ("BINARY_SLICE", 2)):
            path.append(constants[0] if len(constants) == 1 else Bounds(tuple(constants)))
            constants = []
        elif action == "STORE_SUBSCR" and len(constants) == 1:
            return (*path, constants[0], UNREAD)
        elif constants:
            break
        elif action.startswith("POP_JUMP") and action.endswith("NONE"):
            return (*path, UNREAD)
        elif (action == "LOAD_ATTR" and step.argval in _MEASURES) or (
            (action, step.arg) == ("CALL", 1) and _is_argument_of_len(steps, index)
        ):
            return (*path, MEASURED)
        else:
            break
    return tuple(path)
