"""The Python state around one capture: what must hold for its replays, and what they change."""

from __future__ import annotations

import gc
from collections import deque
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._capture._places import ABSENT, AnyLike, Memory, Names, Place, Stream
from gpuarr._capture._reach import ATOMS, Reach
from gpuarr._capture._results import Builder, Download, Results
from gpuarr._core import ndarray
from gpuarr._runtime._recording import Recorder
from gpuarr._subclassing._instances import is_instance


class Guard:
    """Checks that places hold what they held at the capture."""

    def __init__(self, places: Iterable[Place]) -> None:
        self._places = list(places)
        pairs = [place.probe() for place in self._places]
        self._probes = tuple(probe for probe, _ in pairs)
        self._answers = tuple(answer for _, answer in pairs)
        self.host_arrays = [place.array for place in self._places if type(place) is Memory]

    def find_change(self) -> str | None:
        """The name of a place that does not."""
        index = -1
        while (index := _core.first_change(self._probes, self._answers, index + 1)) >= 0:
            if not self._places[index].is_unchanged():
                return self._places[index].name
        return None


def take_back_changes(reach: Reach) -> dict[Place, Any]:
    """Undo what the function has done to Python's state, and return what it left in each place."""
    for names in [place for place in reach.places.values() if isinstance(place, Names)]:
        for name in set(names.read()).difference(names.before):
            added = reach.attribute(names.owner, name)
            added.before, added.is_writable = ABSENT, True
    writable = [place for place in reach.places.values() if place.is_writable]
    changes = {place: place.read() for place in writable if not place.is_unchanged()}
    for place in changes:
        place.write(place.before)
    return changes


class Effects:
    """The function's changes to Python's state, which each replay makes again."""

    def __init__(
        self, reach: Reach, changes: dict[Place, Any], results: Results, recorder: Recorder
    ) -> None:
        self._reach = reach
        self._results = results
        self._recorder = recorder
        self._first_views: dict[int, ndarray] = {}  # of each storage
        self._changes = changes
        self.builders: list[tuple[Place, Builder]] = []
        for place, value in changes.items():
            is_state = isinstance(place, Memory | Stream)
            build = _constant(value) if is_state else self._plan(value, place.before)
            self.builders.append((place, build))

    def settle(self) -> None:
        """Call this once the recording has met every array that it will use."""
        for place, value in self._changes.items():
            place.before = self._loosened(place.before, value)

    def _plan(self, value: Any, before: Any = ABSENT) -> Builder:
        if type(value) is tuple:
            olds = before if type(before) is tuple else ()
            parts = {
                index: self._plan(item)
                for index, item in enumerate(value)
                if index >= len(olds) or item is not olds[index]
            }
            return lambda values: _with_parts(value, parts, values)
        if self._is_on_device(value) and self._first_view(value) is not value:
            self._results.hand_over(value)  # copies would part the two
        if isinstance(value, Download) or self._is_on_device(value):
            build = self._results.builder_for(value)
            if type(value) is ndarray and value._is_weak:
                return lambda values: _as_number(build(values))
            return build
        if not self._is_old_or_frozen(value):
            # A second replay would hand out the same object, which its holder may have changed.
            self._recorder.is_repeatable = False
            self._keep_arrays_in(value)
        return _constant(value)

    def _is_on_device(self, value: Any) -> bool:
        return type(value) is ndarray and value.device is self._recorder.device

    def _first_view(self, array: ndarray) -> ndarray:
        return self._first_views.setdefault(array._locate()[0], array)

    def _is_old_or_frozen(self, value: Any) -> bool:
        is_frozen = type(value) in ATOMS or isinstance(value, np.number | np.bool_ | np.dtype)
        return is_frozen or value is ABSENT or id(value) in self._reach.objects

    def _keep_arrays_in(self, holder: object) -> None:
        waiting: list[Any] = [holder]
        seen = {}
        while waiting:
            value = waiting.pop()
            if id(value) in seen or self._is_old_or_frozen(value):
                continue
            seen[id(value)] = value
            if is_instance(value):
                waiting.append(_core.strip(value))
            if self._is_on_device(value):
                self._results.hand_over(value)
            elif isinstance(value, list | tuple | dict | deque | SimpleNamespace) or not (
                isinstance(value, type) or self._reach.libraries.include(type(value).__module__)
            ):
                waiting += gc.get_referents(value)

    def _loosened(self, before: Any, after: Any) -> Any:
        """Without this, a function that stores its last result would never see the same again."""
        if type(before) is tuple and type(after) is tuple and len(before) == len(after):
            return tuple(map(self._loosened, before, after))
        if self._is_on_device(before) and before is not after and before.size:
            return AnyLike(before) if self._recorder.tasks.count_writes(before) < 0 else before
        return before


def _constant(value: Any) -> Builder:
    return lambda values: value


def _with_parts(whole: tuple[Any, ...], parts: dict[int, Builder], values: Sequence[Any]) -> Any:
    items = list(whole)
    for index, build in parts.items():
        items[index] = build(values)
    return tuple(items)


def _as_number(value: Any) -> Any:
    """A device scalar that stands for a Python number would promote differently later."""
    return value.item() if isinstance(value, ndarray | np.generic) else value


def guard_for(reach: Reach, changes: dict[Place, Any], targets: Sequence[Any]) -> Guard:
    """`targets` are the NumPy arrays that a replay downloads into, once for each mention."""

    def matters(place: Place) -> bool:
        if type(place) is Stream:
            return place in changes
        if type(place) is not Memory:
            return True
        downloads = sum(np.may_share_memory(place.array, target) for target in targets)
        if downloads and sum(reach.readings[id(place.array)].values()) > downloads:
            raise ValueError(
                f"a function that is being captured cannot download into {place.name} and also"
                " read it; pass that array as an argument"
            )
        return not any(_covers(target, place.array) for target in targets)

    return Guard(filter(matters, reach.places.values()))


def _covers(target: Any, host: Any) -> bool:
    return bool(target.nbytes >= host.nbytes and np.may_share_memory(target, host))
