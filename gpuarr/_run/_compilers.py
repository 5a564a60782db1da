"""The user's functions as compilers must see them: without gates, and for Numba with NumPy."""

from __future__ import annotations

import functools
import gc
import sys
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from gpuarr import _core
from gpuarr._run._sides import is_users
from gpuarr._runtime._running import originals

_HOLDERS = (list, tuple, dict, CellType, MethodType, property, staticmethod, functools.partial)


def _on_host(value: Any) -> Any:
    return _core.gates["converted"][value]


class _HostGlobals(dict[str, Any]):
    """A module's globals as they are when the compiler reads them, which may be much later."""

    def __init__(self, names: dict[str, Any]) -> None:
        super().__init__({key: value for key, value in names.items() if key.startswith("__")})
        self._names = names

    def __missing__(self, name: str) -> Any:
        return _on_host(self._names[name])

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def get(self, name: str, default: Any = None, /) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def _host_cell(cell: CellType) -> CellType:
    try:
        value = cell.cell_contents
    except ValueError:  # such as the function's own name
        return cell
    converted = _on_host(value)
    return cell if converted is value else CellType(converted)


def _plain_function(function: FunctionType) -> FunctionType:
    names = function.__globals__
    if isinstance(names, _HostGlobals) or not is_users(names):
        return function
    plain = FunctionType(
        originals.get(function.__code__, function.__code__),
        _HostGlobals(names),
        argdefs=_on_host(function.__defaults__),
        closure=tuple(map(_host_cell, function.__closure__ or ())),
    )
    functools.update_wrapper(plain, function)
    del plain.__wrapped__  # type: ignore[attr-defined]
    plain.__kwdefaults__ = _on_host(function.__kwdefaults__)
    return plain


def for_compiler(value: FunctionType | type) -> Any:
    """A function's plain twin. A class, as for `jitclass`, has its methods replaced."""
    if (converted := _on_host(value)) is not value:
        return converted
    if isinstance(value, FunctionType):
        return _plain_function(value)
    for name, member in list(vars(value).items()):
        if (plain := _plain_member(member)) is not member:
            setattr(value, name, plain)
    return value


def _plain_member(member: Any) -> Any:
    if isinstance(member, FunctionType):
        return _plain_function(member)
    if type(member) is staticmethod:
        return staticmethod(_plain_member(member.__func__))
    if type(member) is property:
        get, put, delete = map(_plain_member, (member.fget, member.fset, member.fdel))
        return property(get, put, delete, member.__doc__)
    return member


def _is_users_class(kind: type) -> bool:
    return is_users(getattr(sys.modules.get(kind.__module__), "__dict__", {}))


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _leads_to(value: Any) -> list[Any]:
    """What a trace that meets this value could go on to."""
    if isinstance(value, FunctionType):
        if not is_users(value.__globals__):
            return []
        names = _names_in(value.__code__)
        found = [value.__globals__.get(name) for name in names]
        modules = [vars(x) for x in found if isinstance(x, ModuleType) and is_users(vars(x))]
        return [*found, *(x.get(name) for x in modules for name in names), value.__closure__]
    if isinstance(value, type):
        classes = filter(_is_users_class, value.__mro__)
        return [x for kind in classes for name, x in vars(kind).items() if name != "__init__"]
    if isinstance(value, _HOLDERS):
        return gc.get_referents(value)
    is_model = isinstance(value, sys.modules["torch"].nn.Module) or _is_users_class(type(value))
    return [type(value), getattr(value, "__dict__", None)] if is_model else []


def remove_gates(result: Any, roots: tuple[Any, ...]) -> Any:
    """After `torch.compile`, which will read the bytecode of all that its argument calls."""
    waiting = list(roots)
    seen: dict[int, object] = {}
    while waiting:
        if id(value := waiting.pop()) not in seen:
            seen[id(value)] = value
            waiting += _leads_to(value)
            if isinstance(value, FunctionType) and value.__code__ in originals:
                value.__code__ = originals[value.__code__]
    return result
