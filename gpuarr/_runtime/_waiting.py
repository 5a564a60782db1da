"""Finding the arrays in a value, and starting their pending work."""

from gpuarr import _core
from gpuarr._core import ndarray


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
