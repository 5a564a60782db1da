"""What a scope's own text says of its names, so that most of a hot loop needs no gate.

A wrong guess would only leave our array in a library's hands, as changing the import does.
"""

from __future__ import annotations

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
SCOPES = (*FUNCTIONS, *COMPREHENSIONS, ast.Lambda, ast.ClassDef)

_BUILTINS = frozenset(vars(builtins))
_GIVING_PLAIN = frozenset("len int float complex bool str ord chr range isinstance".split())
_KEEPING_PLAIN = frozenset("abs min max round".split())
_NUMBER = ast.Constant(0)

_DISPLAYS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)

# What a name is bound to: an expression, the statement that defines it, or None if unknown. For
# `self` it is the class.
_Binding = ast.AST | None


def _loop_bindings(target: ast.expr, source: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    match target, source:
        case ast.Name(), ast.Call(func=ast.Name(id="range")):
            yield target, _NUMBER
        case ast.Tuple(elts=[counter, _]), ast.Call(func=ast.Name(id="enumerate")):
            yield counter, _NUMBER


def _known_bindings(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Those of a statement's targets whose values its text gives."""
    if isinstance(node, ast.Assign):
        for target in node.targets:
            match target, node.value:
                case ast.Tuple(elts=parts), ast.Tuple(elts=values) if len(parts) == len(values):
                    yield from zip(parts, values)
                case _:
                    yield target, node.value
    elif isinstance(node, ast.AugAssign | ast.AnnAssign | ast.NamedExpr) and node.value:
        yield node.target, node.value
    elif isinstance(node, ast.For | ast.comprehension):
        yield from _loop_bindings(node.target, node.iter)


class Scope:
    """A module, function, class or comprehension. With no node, a notebook's unknown globals."""

    def __init__(self, node: ast.AST | None, outer: Scope | None = None) -> None:
        self._class = node if isinstance(node, ast.ClassDef) else None
        self._outer: Scope | None = outer._outer if outer and outer._class else outer
        self._bindings: dict[str, list[_Binding]] = defaultdict(list)
        self._plain: set[str] = set()
        if node is not None:
            self._collect(node)
            if outer and outer._class and self._bindings.get("self") == [None]:
                self._bindings["self"] = [outer._class]
            self._find_plain_names()

    def _collect(self, root: ast.AST) -> None:
        values: dict[ast.AST, ast.expr] = {}
        waiting = list(ast.iter_child_nodes(root))
        while waiting:
            node = waiting.pop()
            if isinstance(node, ast.Name):
                if not isinstance(node.ctx, ast.Load):
                    self._bindings[node.id].append(values.get(node))
                continue
            if isinstance(node, ast.stmt | ast.comprehension | ast.NamedExpr):
                values.update(_known_bindings(node))
            self._note_named(node)
            if not isinstance(node, SCOPES):
                waiting += ast.iter_child_nodes(node)

    def _note_named(self, node: ast.AST) -> None:
        if isinstance(node, ast.arg):
            self._bindings[node.arg].append(None)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                self._bindings[alias.asname or alias.name.partition(".")[0]].append(alias)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                self._bindings[alias.asname or alias.name].append(None)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            for name in node.names:
                self._bindings[name].append(None)
        elif isinstance(node, FUNCTIONS):
            self._bindings[node.name].append(None if node.decorator_list else node)
        elif not isinstance(node, ast.alias) and isinstance(named := getattr(node, "name", 0), str):
            self._bindings[named].append(None)  # by a class, `except` or `case`
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            for name in _rebound_within(node):
                self._bindings[name].append(None)

    def _find_plain_names(self) -> None:
        """Start from all, so that `i = i + 1` does not count against `i`."""
        self._plain = set(self._bindings)
        while doubtful := [
            name for name in self._plain if not all(map(self.is_plain, self._bindings[name]))
        ]:
            self._plain.difference_update(doubtful)

    def _home_of(self, name: str) -> Scope | None:
        scope: Scope | None = self
        while scope is not None and name not in scope._bindings:
            scope = scope._outer
        return scope

    def _bindings_of(self, node: ast.AST) -> list[_Binding]:
        if not isinstance(node, ast.Name) or (home := self._home_of(node.id)) is None:
            return [None]
        return home._bindings[node.id]

    def builtin_name(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Name) and node.id in _BUILTINS and not self._home_of(node.id):
            return node.id
        return None

    def _is_of_math(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Attribute) and all(
            isinstance(each, ast.alias) and each.name == "math"
            for each in self._bindings_of(node.value)
        )

    def is_imported(self, node: ast.AST) -> bool:
        return any(isinstance(each, ast.alias) for each in self._bindings_of(node))

    def is_own_object(self, node: ast.AST) -> bool:
        """Whether it is a list, dict or set, or `self` in a class without bases."""
        return all(
            isinstance(each, _DISPLAYS) or (isinstance(each, ast.ClassDef) and not each.bases)
            for each in self._bindings_of(node)
        )

    def _is_own_method(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Attribute) and all(
            isinstance(each, _DISPLAYS) or _defines(each, node.attr)
            for each in self._bindings_of(node.value)
        )

    def is_own_function(self, node: ast.AST) -> bool:
        """Whether it is one of Python's functions, or one that this file defines."""
        return (
            self.builtin_name(node) is not None
            or self._is_of_math(node)
            or self._is_own_method(node)
            or all(isinstance(each, FUNCTIONS) for each in self._bindings_of(node))
        )

    def is_plain(self, node: _Binding) -> bool:
        """Whether a value is made of Python's numbers and text alone."""
        match node:
            case ast.Name(id=name):
                home = self._home_of(name)
                return home is not None and name in home._plain
            case ast.Constant() | ast.JoinedStr():
                return True
            case ast.BinOp(left=left, right=right):
                return self.is_plain(right) and self.is_plain(left)
            case ast.UnaryOp(operand=part):
                return self.is_plain(part)
            case ast.Tuple(elts=parts) | ast.BoolOp(values=parts):
                return all(map(self.is_plain, parts))
            case ast.Compare(left=left, comparators=parts):
                return self.is_plain(left) and all(map(self.is_plain, parts))
            case ast.IfExp(body=body, orelse=other):
                return self.is_plain(body) and self.is_plain(other)
            case ast.Call(func=function, args=parts):
                builtin = self.builtin_name(function)
                if builtin in _KEEPING_PLAIN:
                    return all(map(self.is_plain, parts))
                return builtin in _GIVING_PLAIN or self._is_of_math(function)
        return False


def _defines(kind: _Binding, method: str) -> bool:
    return isinstance(kind, ast.ClassDef) and any(
        isinstance(each, FUNCTIONS) and each.name == method and not each.decorator_list
        for each in kind.body
    )


def _rebound_within(definition: ast.AST) -> Iterator[str]:
    """The names that `global` and `nonlocal` statements in a definition give."""
    waiting = [definition]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Global | ast.Nonlocal):
            yield from node.names
        for field in "body", "orelse", "finalbody", "handlers", "cases":
            waiting += getattr(node, field, ())
