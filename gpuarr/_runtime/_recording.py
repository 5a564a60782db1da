"""The capture that this thread is making, for the functions that behave differently within one."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from gpuarr._runtime._recorded_floats import Floats

# Gives a replay's numbers, and a function that takes them back if it does not start.
Supply: TypeAlias = Callable[[], tuple[Sequence[Any], Callable[[], None]]]

# Parameters travel together, this many in one upload.
_TABLE_WORDS = 64


class Recorder:
    """What a graph needs besides its tasks: parameters, downloads, and checks of values."""

    def __init__(self, device: Device, floats: Floats) -> None:
        self.device = device
        self.floats = floats
        self.tasks = _core.Recording(device)
        # Whether the tasks may serve more than one call.
        self.is_repeatable = True
        # Each is called before a replay, and its numbers are written to these places.
        self.suppliers: list[tuple[Supply, list[NDArray[Any]]]] = []
        self.deliveries: list[tuple[NDArray[Any], NDArray[Any]]] = []
        self.errors: list[tuple[type[Exception], str]] = []
        # 0, or the number of the first check that has failed, from 1.
        self.failure: ndarray | None = None
        # The storages that the function sees in place of NumPy arguments.
        self.host_storages: set[int] = set()
        # The identities of its arguments, and of the objects from before that it can reach.
        self.outside: set[int] = set()
        self._table: tuple[ndarray, NDArray[Any]] | None = None
        self._words_used = _TABLE_WORDS

    def stands_for_host(self, value: object) -> bool:
        return isinstance(value, ndarray) and value._locate()[0] in self.host_storages

    def parameter(self, dtype: DTypeLike) -> tuple[ndarray, NDArray[Any]]:
        """A scalar of an 8-byte dtype, and the place on the host from which a replay takes it."""
        if self._table is None or self._words_used == _TABLE_WORDS:
            words = _core.empty(_TABLE_WORDS, np.int64, "C", self.device)
            self._table = words, self.tasks.transfer(words, True)
            self._words_used = 0
        words, host = self._table
        index = self._words_used
        self._words_used += 1
        return words.view(dtype)[index], host.view(dtype)[index, ...]

    def supplied(self, supply: Supply, dtypes: Sequence[DTypeLike]) -> list[ndarray]:
        """Scalars whose values `supply` gives afresh for each replay."""
        parameters = [self.parameter(dtype) for dtype in dtypes]
        self.suppliers.append((supply, [place for _, place in parameters]))
        return [scalar for scalar, _ in parameters]

    def download(self, array: ndarray) -> NDArray[Any]:
        """The memory on the host where each replay leaves the array's present value."""
        if array.size == 0:
            return np.empty(array.shape, array.dtype)
        is_dense = array._c_contiguous or array._f_contiguous
        return self.tasks.transfer(array if is_dense else array.copy("K"), False)

    def check(self, is_bad: ndarray, error: type[Exception], message: str) -> None:
        """Make a replay raise if this scalar turns out true."""
        self.errors.append((error, message))
        own = _core.where(is_bad, len(self.errors), 0)
        earlier = self.failure
        self.failure = own if earlier is None else _core.where(earlier > 0, earlier, own)


class _State(threading.local):
    recorder: Recorder | None = None


state = _State()


def check_later(is_bad: ndarray, error: type[Exception], message: str) -> bool:
    """Whether a scalar is true. During a capture it is not, and a replay raises if it is."""
    if state.recorder is None:
        return bool(is_bad)
    state.recorder.check(is_bad, error, message)
    return False


def refuse_in_capture(action: str) -> None:
    if state.recorder is not None:
        raise ValueError(f"a function that is being captured cannot {action}")
