"""Starting pending work, and waiting for it."""

from typing import TypeVar

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime import _devices

_T = TypeVar("_T")


def arrays_in(value: object) -> list[ndarray]:
    """The device arrays in a value and its nested tuples, lists and dicts, in order."""
    arrays = []
    visited = set()  # a list may contain itself
    remaining = [value]
    while remaining:
        item = remaining.pop()
        if isinstance(item, ndarray):
            arrays.append(item)
        elif isinstance(item, tuple | list | dict) and id(item) not in visited:
            visited.add(id(item))
            remaining.extend(reversed(item.values() if isinstance(item, dict) else item))
    return arrays


def evaluate(*arrays: object) -> None:
    """Start computing these arrays, also in nested tuples, lists and dicts, without blocking."""
    _core.evaluate(*arrays_in(arrays))


def wait(x: _T) -> _T:
    """Compute the arrays in x, block until their devices are idle, and return x.

    Nested tuples, lists and dicts are searched; other things are passed over. If x holds no array,
    as when a function only writes in place, this blocks on every device in use.
    """
    arrays = [x] if isinstance(x, ndarray) else arrays_in(x)
    if not arrays:
        arrays = [_core.empty(0, bool, "C", device) for device in list(_devices.opened.values())]
    _core.wait(*arrays)
    return x
