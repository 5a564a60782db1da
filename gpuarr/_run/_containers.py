"""Arrays that cross inside lists, tuples and dicts.

A list or a dict is changed in place, since the library may fill it, keep it or hand it back. Our
arrays are put back after the call, unless it has kept the container or got it from a callback.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from gpuarr import _core

_CONTAINERS = (list, tuple, dict)


def _items(container: Any) -> Iterable[tuple[Any, Any]]:
    """Past a subclass's methods, like all that is done here."""
    if isinstance(container, dict):
        return list(dict.items(container))
    return enumerate(list.copy(container))


def _store(container: Any, key: Any, item: Any) -> None:
    base: Any = dict if isinstance(container, dict) else list
    base.__setitem__(container, key, item)


class _Changed:
    """A container, and by the id of each item that was put there: it, and the program's."""

    def __init__(self, container: Any, originals: dict[int, tuple[Any, Any]]) -> None:
        self._container = container
        self._originals = originals
        self._holders = 0

    def count_holders(self) -> None:
        self._holders = sys.getrefcount(self._container)

    def restore(self, result_id: int) -> None:
        is_result = id(self._container) == result_id
        if sys.getrefcount(self._container) <= self._holders + is_result:
            for key, item in _items(self._container):
                if id(item) in self._originals:
                    _store(self._container, key, self._originals[id(item)][1])


class _Conversion:
    def __init__(self, changed: list[_Changed] | None) -> None:
        self._changed = changed
        # By id: each value, and what it has become.
        self._done: dict[int, tuple[Any, Any]] = {}

    def of(self, value: Any, depth: int) -> Any:
        if id(value) in self._done:
            return self._done[id(value)][1]
        if not _core.must_cross(value):
            return value
        self._done[id(value)] = value, value
        if not issubclass(type(value), _CONTAINERS):
            self._done[id(value)] = value, _core.gates["converted"][value]
        elif depth > 0:
            convert = self._of_tuple if isinstance(value, tuple) else self._of_mutable
            self._done[id(value)] = value, convert(value, depth - 1)
        return self._done[id(value)][1]

    def _of_tuple(self, value: Any, depth: int) -> Any:
        items = [self.of(item, depth) for item in tuple.__iter__(value)]
        is_same = all(new is old for new, old in zip(items, tuple.__iter__(value)))
        is_plain = type(value) is tuple or hasattr(value, "_make")
        return value if is_same or not is_plain else tuple.__new__(type(value), items)

    def _of_mutable(self, value: Any, depth: int) -> Any:
        pairs = ((key, self.of(item, depth), item) for key, item in _items(value))
        changes = [(key, new, old) for key, new, old in pairs if new is not old]
        if changes and self._changed is not None:
            self._changed.append(_Changed(value, {id(new): (new, old) for _, new, old in changes}))
        for key, new, _ in changes:
            _store(value, key, new)
        return value


def convert_container(container: Any, changed: list[_Changed] | None, depth: int) -> Any:
    """The container with NumPy's arrays. Without `changed`, it is for a library to keep."""
    return _Conversion(changed).of(container, depth)


def count_holders(changed: list[_Changed]) -> None:
    for each in changed:
        each.count_holders()


def restore_containers(changed: list[_Changed], result_id: int) -> None:
    for each in changed:
        each.restore(result_id)
