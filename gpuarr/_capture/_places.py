"""The places in which Python keeps what a captured function sees, and what each held before."""

from __future__ import annotations

import itertools
import random
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import partial
from types import CellType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._core import ndarray

ABSENT = object()


class AnyLike:
    """Stands for an array whose values the function replaces unread, so that a like one will do."""

    def __init__(self, array: ndarray) -> None:
        self.layout = _layout(array)


def _layout(array: ndarray) -> tuple[object, ...]:
    return array.shape, array.strides, array.dtype, array.device


def is_equivalent(now: Any, before: Any) -> bool:
    if now is before:
        return True
    if type(before) is AnyLike:
        return type(now) is ndarray and _layout(now) == before.layout
    if type(now) is not type(before):
        return False
    if type(now) is tuple:
        return len(now) == len(before) and all(map(is_equivalent, now, before))
    if type(now) in (float, complex) or isinstance(now, np.number):
        return np.asarray(now).tobytes() == np.asarray(before).tobytes()  # -0.0 is not 0.0
    return type(now) in (int, str, bytes, range) and bool(now == before)


class Place:
    """One that a function can only read. `name` is for messages."""

    is_writable = False

    def __init__(self, name: str, read: Callable[[], Any]) -> None:
        self.name = name
        self._read = read
        self.before = self.read()

    def read(self) -> Any:
        try:
            return self._read()
        except (LookupError, AttributeError, ValueError):
            return ABSENT

    def write(self, value: Any) -> None:
        raise NotImplementedError

    def probe(self) -> tuple[Callable[[], Any], Any]:
        """A quick call, and an object that it returns only if nothing has changed."""
        return self._read, self.before

    def is_unchanged(self) -> bool:
        return is_equivalent(self.read(), self.before)


class Layouts(Place):
    """The shapes, dtypes and memory of all device arrays, which seldom change in place."""

    def __init__(self) -> None:
        super().__init__("the shape, dtype or strides of an array", _core.last_change)
        self._arrays: list[tuple[weakref.ref[ndarray], int]] = []

    def add(self, array: ndarray) -> None:
        self._arrays.append((weakref.ref(array), array._changes))

    def is_unchanged(self) -> bool:
        return all(getattr(held(), "_changes", count) == count for held, count in self._arrays)


class Cell(Place):
    def __init__(self, name: str, cell: CellType) -> None:
        super().__init__(name, partial(getattr, cell, "cell_contents"))
        self._cell = cell

    def write(self, value: Any) -> None:
        if value is ABSENT:
            del self._cell.cell_contents
        else:
            self._cell.cell_contents = value


class Item(Place):
    """Of a list or a dict, which may be the globals or an object's attributes."""

    def __init__(self, name: str, owner: Any, key: Any) -> None:
        is_list = type(owner) is list
        read = partial(owner.__getitem__, key) if is_list else partial(owner.get, key, ABSENT)
        super().__init__(name, read)
        self._owner = owner
        self._key = key

    def write(self, value: Any) -> None:
        if value is not ABSENT:
            self._owner[self._key] = value
        elif isinstance(self._owner, dict):
            self._owner.pop(self._key, None)


class ClassAttribute(Place):
    def __init__(self, name: str, owner: type) -> None:
        super().__init__(name, partial(vars(owner).get, name, ABSENT))
        self._owner = owner

    def write(self, value: Any) -> None:
        if value is ABSENT:
            type.__delattr__(self._owner, self.name)
        else:
            type.__setattr__(self._owner, self.name, value)


class Slot(Place):
    def __init__(self, name: str, owner: object, descriptor: Any) -> None:
        super().__init__(name, partial(descriptor.__get__, owner))
        self._owner = owner
        self._descriptor = descriptor

    def write(self, value: Any) -> None:
        if value is ABSENT:
            self._descriptor.__delete__(self._owner)
        else:
            self._descriptor.__set__(self._owner, value)


class Names(Place):
    """Which attributes a class or an object's dict has."""

    def __init__(self, name: str, owner: Any) -> None:
        super().__init__(name, partial(tuple, vars(owner) if isinstance(owner, type) else owner))
        self.owner = owner

    def probe(self) -> tuple[Callable[[], Any], Any]:
        return partial(_core.has_keys, self.owner, self.before), True


class Contents(Place):
    """All of a list, set or deque, or a dict's keys and values by turns."""

    is_writable = True

    def __init__(self, name: str, owner: Any) -> None:
        self._owner = owner
        # A subclass's own methods may do more than hold items. An OrderedDict's keep its order.
        self._kind: Any = next(
            kind for kind in type(owner).__mro__ if kind.__module__ in ("builtins", "collections")
        )
        super().__init__(name, partial(_items_of, self._kind, owner))

    def write(self, value: Any) -> None:
        kind, owner = self._kind, self._owner
        kind.clear(owner)
        if isinstance(owner, dict):
            for key, item in zip(value[::2], value[1::2], strict=True):
                kind.__setitem__(owner, key, item)
        else:
            (kind.extend if not isinstance(owner, set) else kind.update)(owner, value)

    def probe(self) -> tuple[Callable[[], Any], Any]:
        owner, read, before = self._owner, self._read, self.before
        if isinstance(owner, list | dict) and not isinstance(owner, OrderedDict):
            return partial(_core.holds, owner, before), True
        return (lambda: _core.holds(list(read()), before)), True


def _items_of(kind: Any, owner: Any) -> tuple[Any, ...]:
    is_dict = isinstance(owner, dict)
    items: Iterable[Any] = (
        itertools.chain.from_iterable(kind.items(owner)) if is_dict else kind.__iter__(owner)
    )
    return tuple(items)


class Memory(Place):
    """The elements of a NumPy array."""

    def __init__(self, name: str, array: NDArray[Any]) -> None:
        if 0 in array.strides and array.size:  # each repeated element is kept once
            array = array[tuple(slice(None if stride else 1) for stride in array.strides)]
        super().__init__(name, partial(np.array, array, order="A"))
        self.array = array
        self.is_writable = array.flags.writeable

    def write(self, value: Any) -> None:
        np.asarray(self.array)[...] = value

    def probe(self) -> tuple[Callable[[], Any], Any]:
        return partial(_core.same_bytes, self.array, self.before), True

    def is_unchanged(self) -> bool:
        return _core.same_bytes(self.array, self.before)


class Stream(Place):
    """The state of a random generator on the host. It matters only if the function draws."""

    is_writable = True

    def __init__(self, generator: Any) -> None:
        read: Callable[[], Any]
        self._write: Callable[[Any], object]
        if isinstance(generator, np.random.BitGenerator):
            read = partial(getattr, generator, "state")
            self._write = partial(setattr, generator, "state")
        elif generator is random or isinstance(generator, random.Random):
            read, self._write = generator.getstate, generator.setstate
        else:
            read, self._write = partial(generator.get_state, legacy=False), generator.set_state
        super().__init__("a random generator on the host", read)

    def write(self, value: Any) -> None:
        self._write(value)

    def is_unchanged(self) -> bool:
        return _is_same_state(self.read(), self.before)


def _is_same_state(now: Any, before: Any) -> bool:
    if isinstance(now, dict):
        return now.keys() == before.keys() and all(_is_same_state(now[k], before[k]) for k in now)
    return bool(np.array_equal(now, before) if isinstance(now, np.ndarray) else now == before)
