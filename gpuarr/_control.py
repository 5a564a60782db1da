"""Waiting for results, and watching and limiting the devices' memory."""

import operator
from typing import SupportsIndex, TypeVar

from gpuarr import _core, _devices
from gpuarr._core import ndarray
from gpuarr._devices import DeviceLike

_T = TypeVar("_T")

_PUBLIC_COUNTERS = (
    "launches",
    "compiles",
    "bytes_in_use",
    "peak_bytes",
    "bytes_uploaded",
    "bytes_downloaded",
)


def arrays_in(value: object) -> list[ndarray]:
    """The device arrays in a value and its nested tuples and lists, in order."""
    arrays = []
    visited = set()  # a list may contain itself
    remaining = [value]
    while remaining:
        item = remaining.pop()
        if isinstance(item, ndarray):
            arrays.append(item)
        elif isinstance(item, tuple | list) and id(item) not in visited:
            visited.add(id(item))
            remaining.extend(reversed(item))
    return arrays


def evaluate(*arrays: object) -> None:
    """Start computing these arrays, and those in nested tuples and lists, without blocking."""
    _core.evaluate(*arrays_in(arrays))


def wait(x: _T) -> _T:
    """Compute the arrays in x, block until their devices are idle, and return x.

    Nested tuples and lists are searched; other things are passed over. If x holds no array, as
    when a function only writes in place, this blocks on every device in use.
    """
    arrays = [x] if isinstance(x, ndarray) else arrays_in(x)
    if not arrays:
        arrays = [_core.empty(0, bool, "C", device) for device in list(_devices.opened.values())]
    _core.wait(*arrays)
    return x


def stats() -> dict[str, int]:
    """Return counters, summed over all devices.

    The keys are ``launches`` (kernels and library calls run), ``compiles``, ``bytes_in_use``,
    ``peak_bytes``, ``bytes_uploaded`` and ``bytes_downloaded``.
    """
    counters = _core.counters()
    return {name: counters[name] for name in _PUBLIC_COUNTERS}


def reset_stats() -> None:
    """Zero the counters of `stats`; ``peak_bytes`` starts again from ``bytes_in_use``."""
    _core.reset_counters()


def free_memory() -> None:
    """Return the memory that is pooled for reuse, on every device, to the driver."""
    for number in list(_devices.opened):
        _core.trim(number)


def set_memory_limit(n: SupportsIndex | None, device: DeviceLike | None = None) -> None:
    """Let the arrays on a device, by default the selected one, take at most n bytes.

    Going beyond that raises MemoryError. None lifts the limit.
    """
    limit = None if n is None else operator.index(n)
    if limit is not None and limit < 0:
        raise ValueError(f"a memory limit is a number of bytes or None, not {limit}")
    _core.set_memory_limit(_devices.resolve(device), limit)
