"""Putting gates in the user's code, wherever an array could pass to a library.

`f(x)` becomes `gate[f](x)`, at the same place in the source. src/python/crossing.h says what the
gates do. They are constants of the code, so no namespace shows them.
"""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable
from types import CodeType
from typing import Any

from gpuarr import _core
from gpuarr._run._numpy import shown_functions
from gpuarr._run._scopes import SCOPES, Scope
from gpuarr._runtime._running import originals

# The compiler takes only its own kinds of constants, so these are replaced afterwards. It would
# fold the subscript of a string.
_BY_NAME = {**_core.gates, "function": shown_functions}
_PLACEHOLDERS: dict[str, Any] = {name: frozenset({f"\0gpuarr's gate: {name}"}) for name in _BY_NAME}
_GATES = {_PLACEHOLDERS[name]: gate for name, gate in _BY_NAME.items()}

# It changes a file's tree further, and returns the objects for its own placeholders.
further_pass: Callable[[ast.Module, str], dict[str, Any]] | None = None

# Annotations may be kept as text, and a pattern takes no operator.
_UNTOUCHED_FIELDS = frozenset({"annotation", "returns", "type_params", "pattern", "ctx", "op"})
_ORDERINGS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def _through(gate: str | ast.expr, node: ast.expr) -> ast.expr:
    if isinstance(gate, str):
        gate = ast.copy_location(ast.Constant(_PLACEHOLDERS[gate]), node)
    return ast.copy_location(ast.Subscript(gate, node, ast.Load()), node)


def _is_starred(call: ast.Call) -> bool:
    return any(isinstance(each, ast.Starred) for each in call.args)


def _start_at_method_name(call: ast.Call, scope: Scope) -> None:
    """Python places a method's call on the line of its name, but will no longer see a method."""
    method = call.func
    if not isinstance(method, ast.Attribute) or method.end_lineno == call.lineno:
        return
    if (
        _is_starred(call)
        or any(each.arg is None for each in call.keywords)
        or scope.is_imported(method.value)
    ):
        return
    call.lineno = method.end_lineno or call.lineno
    call.col_offset = max((method.end_col_offset or 0) - len(method.attr), 0)


def _show_function(hook: ast.FunctionDef) -> None:
    """Start a method that NumPy calls with `function = gate[function]`."""
    for parameter in (*hook.args.posonlyargs, *hook.args.args)[1:2]:
        target = ast.Name(parameter.arg, ast.Store())
        value = _through("function", ast.copy_location(ast.Name(target.id, ast.Load()), parameter))
        statement = ast.copy_location(ast.Assign([target], value), parameter)
        hook.body.insert(ast.get_docstring(hook) is not None, ast.fix_missing_locations(statement))


def _is_named_ndarray(node: ast.expr) -> bool:
    return "ndarray" in (getattr(node, "attr", None), getattr(node, "id", None))


class _Rewriter:
    """Changes a tree in place. Each node is judged before its parts are changed."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._given_plain_values: set[ast.AST] = set()

    def visit(self, node: Any) -> Any:
        kind = type(node)
        if kind is ast.Name or kind is ast.Constant or kind.__name__ == "TypeAlias":
            return node
        outer = self._scope
        if isinstance(node, SCOPES):
            self._scope = Scope(node, outer)
        rule = getattr(self, f"_{kind.__name__}", None)
        gated = rule(node) if rule else None
        for name in node._fields:
            part = None if name in _UNTOUCHED_FIELDS else getattr(node, name, None)
            if isinstance(part, list):
                part[:] = [self.visit(x) if isinstance(x, ast.AST) else x for x in part]
            elif isinstance(part, ast.AST):
                setattr(node, name, self.visit(part))
        self._scope = outer
        if kind is ast.FunctionDef and node.name in ("__array_function__", "__array_ufunc__"):
            _show_function(node)
        return self._add_gate(node, *gated) if gated else node

    def _add_gate(self, node: Any, gate: str, field: str) -> Any:
        if not field:
            return _through(gate, node)
        part = getattr(node, field)
        if gate == "update":
            target = ast.copy_location(ast.Name(node.target.id, ast.Load()), part)
            node.value = _through(_through(gate, target), part)
        elif isinstance(part, list):
            part[:] = [_through(gate, each) for each in part]
        else:
            setattr(node, field, _through(gate, part))
        return node

    # Each rule gives the gate that a node needs, and the field that passes through it.

    def _Call(self, node: ast.Call) -> tuple[str, str] | None:
        if self._scope.builtin_name(node.func) == "type" and len(node.args) == 1:
            return "type", ""
        if self._scope.builtin_name(node.func) == "memoryview" and not _is_starred(node):
            return "converted", "args"
        if self._scope.is_own_function(node.func):
            return None
        _start_at_method_name(node, self._scope)
        return "call", "func"

    def _FunctionDef(self, node: ast.AST) -> tuple[str, str]:
        return "call", "decorator_list"

    _AsyncFunctionDef = _FunctionDef

    def _ClassDef(self, node: ast.ClassDef) -> tuple[str, str]:
        """What stands for `ndarray` has a metaclass, which would clash with another base's."""
        node.bases = [
            _through("converted", base) if _is_named_ndarray(base) else base for base in node.bases
        ]
        return self._FunctionDef(node)

    def _for_operands(self, left: ast.expr, right: ast.expr) -> tuple[str, str] | None:
        is_plain = self._scope.is_plain
        return None if is_plain(right) or is_plain(left) else ("operation", "left")

    def _BinOp(self, node: ast.BinOp) -> tuple[str, str] | None:
        return self._for_operands(node.left, node.right)

    def _Compare(self, node: ast.Compare) -> tuple[str, str] | None:
        is_ordering = isinstance(node.ops[0], _ORDERINGS)
        return self._for_operands(node.left, node.comparators[0]) if is_ordering else None

    def _Assign(self, node: ast.Assign) -> None:
        if self._scope.is_plain(node.value):
            self._given_plain_values.update(node.targets)

    def _AugAssign(self, node: ast.AugAssign) -> tuple[str, str] | None:
        if isinstance(node.target, ast.Attribute) or self._scope.is_plain(node.value):
            self._given_plain_values.add(node.target)
        elif isinstance(node.target, ast.Name):
            return "update", "value"
        return None

    def _is_given_arrays(self, node: ast.Subscript | ast.Attribute) -> bool:
        return isinstance(node.ctx, ast.Store) and node not in self._given_plain_values

    def _Attribute(self, node: ast.Attribute) -> tuple[str, str] | None:
        if node.attr == "__class__" and isinstance(node.ctx, ast.Load):
            return "type", ""
        may_cross = self._is_given_arrays(node) and not self._scope.is_own_object(node.value)
        return ("operation", "value") if may_cross else None

    def _Subscript(self, node: ast.Subscript) -> tuple[str, str] | None:
        """Slices count too, since `dataset[:]` may give a large array."""
        match node.slice:
            case ast.Constant(value=value) if value is ...:
                pass
            case ast.Tuple(elts=[]):
                pass
            case key if self._scope.is_plain(key) and not self._is_given_arrays(node):
                return None
        return None if self._scope.is_own_object(node.value) else ("operation", "value")

    def _Return(self, node: ast.Return | ast.Yield) -> tuple[str, str] | None:
        return (
            None if node.value is None or self._scope.is_plain(node.value) else ("return", "value")
        )

    _Yield = _Return

    def _Lambda(self, node: ast.Lambda) -> tuple[str, str]:
        return "return", "body"


def _nested(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if isinstance(each, CodeType)]


def _finished(code: CodeType, original: CodeType, objects: dict[Any, object]) -> CodeType:
    """Replace the placeholders, and note what each function was made from."""
    inner = iter(_nested(original))

    def finish(constant: object) -> object:
        if isinstance(constant, CodeType):
            return _finished(constant, next(inner, constant), objects)
        return objects.get(constant, constant) if type(constant) in (str, frozenset) else constant

    gated = code.replace(co_consts=tuple(map(finish, code.co_consts)))
    if gated != original:
        originals[gated] = original
    return gated


def rewrite_tree(tree: Any, original: CodeType, mode: str, flags: int) -> CodeType:
    """For a notebook's statement. `original`, its code, has given its errors and warnings."""
    return _compile(tree, original, Scope(None), mode, flags)


def _compile(tree: Any, original: CodeType, scope: Scope, mode: str, flags: int) -> CodeType:
    try:
        _Rewriter(scope).visit(tree)
        objects = _GATES | (further_pass(tree, original.co_filename) if further_pass else {})
        with warnings.catch_warnings(action="ignore"):
            code = compile(tree, original.co_filename, mode, flags, dont_inherit=True)
    except (RecursionError, SyntaxError):  # at a limit of Python's, as a generated formula may be
        return original
    return _finished(code, original, objects)


def rewrite(source: bytes, original: CodeType) -> CodeType:
    """For a file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, original.co_filename)
        scope = Scope(tree)
    except (RecursionError, SyntaxError):  # the second, if the file has just been changed
        return original
    return _compile(tree, original, scope, "exec", 0)
