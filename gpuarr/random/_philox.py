"""The default bit generator, whose draws are ops that fuse."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import numpy as np

from gpuarr import _core
from gpuarr._compose._gathering import numbered
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device
from gpuarr._runtime._recording import state
from gpuarr.random._arguments import state_field
from gpuarr.random._bit_generator import BitGenerator, Key, Seed

_Method = TypeVar("_Method", bound=Callable[..., Any])

_STREAM_WORDS = 2**63

# A draw starts at a multiple of the most neighbours that one thread computes. Those then share
# their blocks, and a loop of draws of any size repeats one kernel.
_ALIGNMENT = 16


class Philox(BitGenerator):
    """Philox4x32-10: each draw is a function of the key and its position in the stream.

    So draws are lazy, fuse with what uses them, and are the same on every device. The raw words
    are those of cuRAND's Philox for the same seed, not those of `numpy.random.Philox`, which is
    the 4x64 variant.
    """

    def __init__(self, seed: Seed = None) -> None:
        super().__init__(seed)
        self._key = np.uint64(self._seed)
        self._position = 0  # in words

    def _get_state(self) -> dict[str, int]:
        return {"key": int(self._key), "position": self._position}

    def _set_state(self, fields: Mapping[str, Any]) -> None:
        key = state_field(fields, "key", 2**64)
        self._position = state_field(fields, "position", _STREAM_WORDS)
        self._key = np.uint64(key)

    def _take(self, count: int, words_each: int, alignment: int) -> tuple[np.uint64, int]:
        """The key, and the first of the next positions, counted in units of `words_each` words."""
        with self.lock:
            start = -(-self._position // (words_each * alignment)) * alignment
            end = (start + count) * words_each
            if end >= _STREAM_WORDS:
                raise ValueError(f"{count} more draws would pass the end of this Philox stream")
            if count > 0:
                self._position = end
            return self._key, start

    def _supply(self, *amount: int) -> tuple[tuple[np.uint64, int], Callable[[], None]]:
        with self.lock:
            before, numbers, after = self._position, self._take(*amount), self._position

        def undo() -> None:
            with self.lock:
                if self._position == after:  # or else another thread has drawn since
                    self._position = before

        return numbers, undo

    def _advance(
        self, shape: Shape, device: Device, words_each: int, alignment: int = _ALIGNMENT
    ) -> tuple[Key, ndarray]:
        """The key, and the next positions. In a captured function each replay takes its own."""
        amount = math.prod(shape), words_each, alignment
        recorder = state.recorder
        if recorder is not None and recorder is not self._seeded_in():
            supply = functools.partial(self._supply, *amount)
            key, first = recorder.supplied(supply, (np.uint64, np.int64))
            return key, numbered(shape, device) + first
        with self.lock:
            before = self._position
            own_key, start = self._take(*amount)
            try:
                return own_key, numbered(shape, device, start)
            except (MemoryError, ValueError):
                self._position = before
                raise

    def _words(self, shape: Shape, device: Device) -> ndarray:
        operands = self._advance(shape, device, 1, alignment=1)
        return _core.apply("random_word", np.uint32, device, operands)

    def _uniform(self, shape: Shape, dtype: np.dtype[Any], device: Device) -> ndarray:
        name = "random_uniform64" if dtype.itemsize == 8 else "random_uniform32"
        return _core.apply(name, dtype, device, self._advance(shape, device, dtype.itemsize // 4))

    def _normal(self, shape: Shape, dtype: np.dtype[Any], device: Device) -> ndarray:
        name = "random_normal64" if dtype.itemsize == 8 else "random_normal32"
        return _core.apply(name, dtype, device, self._advance(shape, device, dtype.itemsize // 4))

    def _reserve(self, name: str, shape: Shape, device: Device) -> tuple[Key, ndarray]:
        return self._advance(shape, device, 2)


def small_on_host(method: _Method) -> _Method:
    """Lets the extension make a method's small draws from `Philox`, with the same values.

    It knows the method by its name, and moves the stream on as `_take` does.
    """
    wrapper = _core.DrawMethod(method, method.__name__, Philox)
    return cast(_Method, functools.update_wrapper(wrapper, method))
