"""Marks a function whose commonest calls the extension serves by itself."""

from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])


def with_shortcut(name: str) -> Callable[[_Function], _Function]:
    """Once the function is public, calls first go to this one of src/python/shortcuts.c."""

    def mark(function: _Function) -> _Function:
        vars(function)["_shortcut"] = name
        return function

    return mark
