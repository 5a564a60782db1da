"""Finding, before a function runs, every place from which it could read a Python value.

The search starts at the function and follows variables, items and attributes. Of attributes it
follows those that any code on the way mentions, so that a counter which only the caller uses, or
its log, is left out. It does not enter the code of libraries.
"""

from __future__ import annotations

import array
import contextlib
import gc
import importlib
import importlib.util
import mmap
import random
import sys
import threading
import weakref
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, MappingView, Sequence
from contextvars import ContextVar
from functools import partial
from types import (
    BuiltinMethodType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any, TypeVar

import numpy as np

from gpuarr._capture import _places
from gpuarr._capture._bytecode import MEASURED, UNREAD, Bounds, Mentions, Path, mentions_of
from gpuarr._capture._libraries import CONSTRUCTORS, LargePackageError, Libraries
from gpuarr._capture._places import ABSENT, Place
from gpuarr._core import counterparts, ndarray
from gpuarr._runtime._callers import package_of
from gpuarr._runtime._running import originals

_P = TypeVar("_P", bound=Place)

ATOMS = frozenset({int, float, complex, bool, str, bytes, type(None), range, type(...)})
_WRAPPERS = (
    *(MethodType, BuiltinMethodType, MethodWrapperType, property, staticmethod, classmethod),
    *(partial, MappingProxyType, MappingView, slice),
)
# Other special names count as mentioned, since syntax uses them.
_ONLY_IF_NAMED = {
    *CONSTRUCTORS, "__eq__", "__repr__", "__del__", "__getstate__", "__setstate__", "__module__",
    "__doc__", "__dict__", "__weakref__", "__slots__", "__annotations__", "__name__",
    "__qualname__", "__dataclass_fields__", "__dataclass_params__", "__match_args__",
    "__orig_bases__", "__parameters__", "__firstlineno__", "__static_attributes__", "__replace__",
    "__annotate_func__", "__abstractmethods__",
}  # fmt: skip
_BY_ORDER = {"ravel", "reshape", "ascontiguousarray", "asfortranarray", "strides", "flags"}
_WHOLE: Counter[Path] = Counter({(): 1})


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _is_data(name: str, value: object) -> bool:
    return not (_is_special(name) or isinstance(value, ModuleType | FunctionType | type))


def _parts_of(value: object) -> tuple[object, ...]:
    return tuple(gc.get_referents(value))


def _is_constant(host: Any) -> bool:
    """Whether an array lies in bytes, or in a file that is mapped for reading."""
    while isinstance(host, np.ndarray):
        host = host.base
    return isinstance(host, bytes | mmap.mmap) and memoryview(host).readonly


def search(roots: Sequence[object]) -> Reach:
    """An installed package that proves too large to search, such as pandas, counts as a library."""
    large: set[str] = set()
    while True:
        try:
            return Reach(roots, Libraries(large))
        except LargePackageError as found:
            large.update(found.args)


class Reach:
    def __init__(self, roots: Sequence[object], libraries: Libraries) -> None:
        self.libraries = libraries
        self.places: dict[object, Place] = {}
        # All that was met, by identity.
        self.objects: dict[int, object] = {}
        # For a NumPy array, by identity: how often code reads it under each name.
        self.readings: dict[int, dict[object, int]] = defaultdict(dict)
        # Names an iterator, whose state can be neither compared nor put back.
        self.source: str | None = None
        self._attributes: dict[str, Counter[Path]] = defaultdict(Counter)
        self._stored: set[str] = set()
        self._strings: set[str] = set()
        self._reflects = False
        self._codes: set[Mentions] = set()
        self._visited: set[tuple[int, Path]] = set()
        self._layouts = _places.Layouts()
        self._named: set[Place] = set()
        # Each follows an object's attributes, and is called again once more are mentioned.
        self._scans: list[Callable[[], None]] = []
        self._waiting: list[tuple[str, Any, Path]] = [("the function", x, ()) for x in roots[::-1]]
        for module in random, np.random:
            self._watch(id(module), _places.Stream, module)
        self._search()

    @property
    def minds_order(self) -> bool:
        """Whether the function may treat an array by its order in memory."""
        return not _BY_ORDER.isdisjoint(self._attributes) or not self._strings.isdisjoint("AK")

    def _search(self) -> None:
        while self._waiting:
            while self._waiting:
                self._visit(*self._waiting.pop())
            for scan in self._scans:
                scan()
        # A change that no code here can have made is another thread's, and must stand.
        for place in self._named:
            place.is_writable |= self._reflects or place.name in self._stored

    def _watch(self, key: object, kind: Callable[..., _P], *arguments: Any) -> Place:
        if key not in self.places:
            self.places[key] = kind(*arguments)
        return self.places[key]

    def _follow(self, name: str, value: Any, path: Path = ()) -> None:
        if type(value) is str and value.isidentifier():
            self._strings.add(value)
        elif type(value) not in ATOMS and (id(value), path) not in self._visited:
            self._visited.add((id(value), path))
            self.objects[id(value)] = value
            self._waiting.append((name, value, path))

    def _follow_all(self, name: str, values: Collection[Any]) -> None:
        if not ATOMS.issuperset(map(type, values)):
            for value in values:
                self._follow(name, value)

    def _follow_name(self, place: Place, paths: Counter[Path]) -> None:
        self._named.add(place)
        for path in paths:
            self._follow(place.name, place.before, path)
        if isinstance(place.before, np.ndarray):
            self.readings[id(place.before)][place.name, id(paths)] = paths[()]

    def _visit(self, name: str, value: Any, path: Path) -> None:
        kind = type(value)
        if issubclass(kind, ndarray) and path != (UNREAD,):
            self.places.setdefault(ndarray, self._layouts)
            self._layouts.add(value)
        if kind is ndarray or value is ABSENT or path == (UNREAD,):
            return
        if path and self._visit_part(name, value, path):
            return
        if kind is FunctionType:
            self._visit_function(value)
        elif issubclass(kind, ModuleType):
            self._scans.append(partial(self._scan_module, value))
        elif issubclass(kind, type):
            self._visit_class(value, is_called=True)
        else:
            self._visit_contents(name, value)
            self._visit_object(name, value)

    def _visit_part(self, name: str, value: Any, path: Path) -> bool:
        """Watch only the part that constant subscripts pick. False if that cannot be done."""
        kind, key = type(value), path[0]
        if key is MEASURED and kind in (list, dict):
            self._watch((id(value), key), Place, name, partial(len, value))
            return True
        if kind in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            return self._visit_elements(name, value, key)
        if type(key) is Bounds or key is MEASURED:
            return False
        if kind is dict or (kind is list and type(key) is int):
            place = self._watch((id(value), key), _places.Item, name, value, key)
            place.is_writable = True
            self._follow(name, place.before, path[1:])
            return True
        if kind is tuple and type(key) is int and -len(value) <= key < len(value):
            self._follow(name, value[key], path[1:])
            return True
        return False

    def _visit_elements(self, name: str, host: Any, key: Any) -> bool:
        if key is not MEASURED:
            parts = key if type(key) is tuple else (key,)
            if not all(type(part) in (int, Bounds) for part in parts):
                return False
            try:
                view = host[(*(slice(*x.numbers) if type(x) is Bounds else x for x in parts), ...)]
            except (IndexError, TypeError):
                return False
            self._follow(name, view)
        self._watch((id(host), MEASURED), Place, name, lambda: (host.shape, host.dtype.num))
        return True

    def _visit_contents(self, name: str, value: Any) -> None:
        if isinstance(value, list | dict | set | deque | bytearray):
            kind = _places.Contents
            self._follow_all(name, self._watch(id(value), kind, name, value).before)
        elif isinstance(value, tuple | frozenset):
            self._follow_all(name, value)
        elif isinstance(value, np.ndarray):
            if not _is_constant(value):
                self._watch(id(value), _places.Memory, name, value)
            if value.dtype == object:
                self._follow_all(name, list(value.flat))
        elif isinstance(value, np.void):
            self._follow(name, value.base)
        elif isinstance(value, array.array | memoryview):
            with contextlib.suppress(ValueError):
                self._follow(name, np.asarray(value))
        elif _is_our_generator(type(value)):
            return  # it derives from NumPy's, but replays take their own draws from it
        elif isinstance(value, np.random.Generator):
            self._follow(name, value.bit_generator)
        elif isinstance(value, np.random.BitGenerator | np.random.RandomState | random.Random):
            if not isinstance(value, random.SystemRandom):
                self._watch(id(value), _places.Stream, value)
        elif isinstance(value, weakref.ref | ContextVar):
            read = value if isinstance(value, weakref.ref) else value.get
            self._follow(name, self._watch(id(value), Place, name, read).before)
        elif isinstance(value, _WRAPPERS):
            self._follow_all(name, gc.get_referents(value))
        elif self.libraries.is_source(value):
            self.source = name

    def _visit_function(self, function: FunctionType) -> None:
        names = function.__globals__
        if self.libraries.include(names.get("__name__")):
            for wrapped in "__wrapped__", "registry":  # by a decorator, and by singledispatch
                self._follow(function.__name__, vars(function).get(wrapped))
            return
        self.libraries.count(function)
        self._scan_later(function.__name__, vars(function))
        mentions = mentions_of(originals.get(function.__code__, function.__code__))
        self._learn(mentions)
        self._watch_field(function, "__code__")
        for field in "__defaults__", "__kwdefaults__":
            if getattr(function, field):
                self._follow(function.__name__, self._watch_field(function, field).before)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in cells:
            if name != "__class__":  # for super(), whose class comes with the object
                place = self._watch(id(cell), _places.Cell, name, cell)
                self._follow_name(place, mentions.cells.get(name, _WHOLE))
        for name, paths in mentions.globals.items():
            self._follow_name(self.attribute(names, name), paths)
        if mentions.evaluates:
            self._scans.append(partial(self._scan_globals, names))
        for name in mentions.imports:
            with contextlib.suppress(ImportError):
                self._visit_import(importlib.util.resolve_name(name, names.get("__package__")))

    def _visit_import(self, name: str) -> None:
        for part in name, name.partition(".")[0]:
            if not self.libraries.include(part) or part in sys.modules:
                read = partial(sys.modules.get, part)
                self._follow(part, self._watch(part, Place, part, read).before)

    def _learn(self, mentions: Mentions) -> None:
        if mentions not in self._codes:
            self._codes.add(mentions)
            for name, paths in mentions.attributes.items():
                self._attributes[name].update(paths)
            self._stored |= mentions.stored
            self._strings |= mentions.strings
            self._reflects |= mentions.reflects

    def _watch_field(self, owner: object, name: str) -> Place:
        return self._watch((id(owner), name), Place, name, partial(getattr, owner, name))

    def _visit_class(self, kind: type, is_called: bool) -> None:
        for base in kind.__mro__:
            if self.libraries.include(base.__module__):
                continue
            self.objects[id(base)] = base
            self._scan_later(base.__name__, base, is_whole=self.libraries.is_foreign(kind))
            for name in CONSTRUCTORS if is_called else ():
                self._follow(name, vars(base).get(name))

    def _visit_object(self, name: str, value: Any) -> None:
        kind = type(value)
        if not self.libraries.include(kind.__module__):
            self._watch((id(value), "__class__"), Place, name, partial(type, value))
            self._visit_class(kind, is_called=False)
            if hasattr(kind, "__slots__"):
                self._scans.append(partial(self._scan_slots, value))
        if self.libraries.is_foreign(kind):
            getattr(value, "__dict__", None)  # from now on the collector sees it, not its values
            parts = self._watch((id(value), gc), Place, name, partial(_parts_of, value))
            self._follow_all(name, parts.before)
        if not (kind.__dictoffset__ or isinstance(value, threading.local)):
            return
        if _is_our_generator(kind):
            # Replays take their draws from a bit generator, so only which one it is can go stale.
            place = self.attribute(vars(value), "_source")
            place.name, place.is_writable = "a generator's seed", True
        if hasattr(kind, "_prepare_for_capture"):  # a sparse matrix, which names what it reads
            for field in value._prepare_for_capture():
                self._follow_name(self.attribute(vars(value), field), _WHOLE)
        if package_of(kind.__module__) != "gpuarr":
            names = self._watch_field(value, "__dict__").before
            if isinstance(names, dict):
                self._scan_later(name, names, is_whole=self.libraries.is_holder(value))

    def _scan_later(self, name: str, owner: Any, is_whole: bool = False) -> None:
        if (id(owner), ABSENT) not in self.places:
            self._watch((id(owner), ABSENT), _places.Names, name, owner)
            self._scans.append(partial(self._scan, owner, is_whole))

    def _paths_of(self, name: Any, is_whole: bool = False) -> Counter[Path] | None:
        """What is read of an attribute; None if it is never mentioned."""
        if not isinstance(name, str):
            return None
        if _is_special(name):
            return _WHOLE if name in self._attributes or name not in _ONLY_IF_NAMED else None
        return _WHOLE if is_whole or self._reflects else self._attributes.get(name)

    def _scan(self, owner: Any, is_whole: bool) -> None:
        is_class = isinstance(owner, type)
        for name in list(vars(owner) if is_class else owner):
            if paths := self._paths_of(name, is_whole):
                self._follow_name(self.attribute(owner, name), paths)

    def attribute(self, owner: Any, name: str) -> Place:
        """The place of an attribute in a class, or in an object's dict."""
        if isinstance(owner, type):
            return self._watch((id(owner), name), _places.ClassAttribute, name, owner)
        return self._watch((id(owner), name), _places.Item, name, owner, name)

    def _scan_slots(self, value: object) -> None:
        for base in type(value).__mro__:
            for name, field in vars(base).items():
                if isinstance(field, MemberDescriptorType) and (paths := self._paths_of(name)):
                    place = self._watch((id(value), name), _places.Slot, name, value, field)
                    self._follow_name(place, paths)

    def _scan_module(self, module: ModuleType) -> None:
        names = vars(module)
        if module.__name__ == "gpuarr" and "random" in self._attributes:
            importlib.import_module("gpuarr.random")
        elif numpys := counterparts.get(id(module)):  # under `run`, it gains names as they are used
            for name in self._attributes.keys() & {*vars(numpys), "random"}:
                getattr(module, name, None)
        is_own = not self.libraries.include(module.__name__)
        for name, paths in self._attributes.items():
            if (name in names or (is_own and name in self._stored)) and not _is_special(name):
                self._follow_name(self.attribute(names, name), paths)
        if self._reflects and is_own:
            self._scan_globals(names)

    def _scan_globals(self, names: dict[str, Any]) -> None:
        for name, value in list(names.items()):
            if name in self._strings or _is_data(name, value):
                self._follow_name(self.attribute(names, name), _WHOLE)


def _is_our_generator(kind: type) -> bool:
    return any(base.__module__ == "gpuarr.random" for base in kind.__mro__)
