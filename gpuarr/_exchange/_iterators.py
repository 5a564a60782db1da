"""NumPy's iterators, which walk device arrays on the host."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr._core import ndarray
from gpuarr._exchange._routing import fall_through


class _OfNumpysInstances(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, getattr(np, cls.__name__)) or type(instance) is cls


class nditer(metaclass=_OfNumpysInstances):
    """NumPy's `nditer`. Writes to its operands come back."""

    def __new__(cls, op: Any, *args: Any, **kwargs: Any) -> Any:
        return fall_through(None, np.nditer, (op, *args), kwargs)


def _outline(value: object) -> Any:
    """In place of a device array, one of its shape that takes no memory."""
    if isinstance(value, broadcast | ndarray):
        return np.broadcast_to(False, value.shape)
    return value


class broadcast(metaclass=_OfNumpysInstances):
    """The common shape of some arrays. Iterating gives a tuple of their elements at each place.

    The arrays stay on the device until an element is asked for.
    """

    def __init__(self, *arrays: Any) -> None:
        nested = (x._arrays if type(x) is broadcast else (x,) for x in arrays)
        self._arrays: tuple[Any, ...] = tuple(x for group in nested for x in group)
        outline = np.broadcast(*map(_outline, self._arrays))
        self.shape, self.size, self.numiter = outline.shape, outline.size, outline.numiter
        self.ndim = self.nd = outline.ndim
        self._on_host: Any = None

    def _walk(self) -> Any:
        if self._on_host is None:
            self._on_host = fall_through(None, np.broadcast, self._arrays, {})
        return self._on_host

    @property
    def index(self) -> int:
        """How many places have been passed."""
        return 0 if self._on_host is None else int(self._on_host.index)

    @property
    def iters(self) -> Any:
        """An iterator over each array, in the common shape."""
        return self._walk().iters

    def reset(self) -> None:
        """Go back to the first place."""
        if self._on_host is not None:
            self._on_host.reset()

    def __iter__(self) -> broadcast:
        return self

    def __next__(self) -> tuple[Any, ...]:
        return tuple(next(self._walk()))
