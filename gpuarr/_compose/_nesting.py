"""Walking the nested lists, tuples and dicts that hold a call's arguments or results."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any


def leaves(value: object) -> Iterator[Any]:
    """Everything in a value that is not itself a list, a tuple or a dict."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def map_leaves(function: Callable[[Any], object], value: Any) -> Any:
    """A copy of the structure, with the function applied to each leaf."""
    if isinstance(value, dict):
        return {key: map_leaves(function, item) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return function(value)
    items = [map_leaves(function, item) for item in value]
    if isinstance(value, list):
        return items
    rebuild = getattr(value, "_make", tuple)  # a named tuple keeps its type
    return rebuild(items)
