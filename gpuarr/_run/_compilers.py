"""The user's functions as a compiler such as Numba must see them: without gates, and with NumPy."""

from __future__ import annotations

import functools
from types import CellType, FunctionType
from typing import Any

from gpuarr import _core
from gpuarr._run._sides import is_users
from gpuarr._runtime._running import originals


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
