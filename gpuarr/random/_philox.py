"""The default bit generator, whose draws are ops that fuse."""

import copy
import functools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, Self, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._gathering import numbered
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device
from gpuarr._runtime._recording import state
from gpuarr.random._arguments import state_field
from gpuarr.random._bit_generator import BitGenerator, Key, Seed

_STREAM_WORDS = 2**63

# A draw starts at a multiple of the most neighbours that one thread computes. Those then share
# their blocks, and a loop of draws of any size repeats one kernel.
_ALIGNMENT = 16

# A step of NumPy's counter skips one such group. Past half the stream, it carries into the key by
# adding a multiple of an arbitrary number, modulo a prime, so that steps add up and do not repeat.
_STEP_WORDS = 2 * _ALIGNMENT
_KEY_STRIDE = 0x9E3779B97F4A7C15
_KEY_PRIME = 2**64 - 59
_JUMP_STEPS = 2**128


class Philox(BitGenerator, np.random.BitGenerator):  # type: ignore[misc]
    """Philox4x32-10: each draw is a function of the key and its position in the stream.

    So draws are lazy, fuse with what uses them, and are the same on every device. The raw words
    are those of cuRAND's Philox for the same seed, not those of `numpy.random.Philox`, which is
    the 4x64 variant. A `key` of up to 128 bits serves as the seed, and `counter` as a first
    `advance`. Either may be an array of 64-bit parts, the lowest first.
    """

    _stream: NDArray[np.uint64]  # the key, and the position in words; the extension moves it too

    def __init__(self, seed: Seed = None, counter: Any = None, key: Any = None) -> None:
        if seed is not None and key is not None:
            raise ValueError("seed and key cannot be both used")
        steps = 0 if counter is None else _read_wide("counter", counter, 4)
        super().__init__(seed if key is None else _read_wide("key", key, 2))
        np.random.BitGenerator.__init__(self, self._seed_seq)
        # One array for life, since NumPy's generators keep its address.
        vars(self).setdefault("_stream", np.zeros(2, np.uint64))[:] = self._seed, 0
        _core.bind_philox(self.capsule, self._stream)
        if steps:
            self.advance(steps)

    def advance(self, delta: SupportsIndex) -> Self:
        """Move on by `delta` steps of 16 float64 draws each, and return this bit generator."""
        self._refuse_in_capture("advance")
        with self.lock:
            key, position = self._stream.tolist()
            position += operator.index(delta) * _STEP_WORDS
            carry, position = divmod(position, _STREAM_WORDS // 2)
            self._stream[:] = (key + carry * _KEY_STRIDE) % _KEY_PRIME if carry else key, position
        return self

    def jumped(self, jumps: SupportsIndex = 1) -> Self:
        """Return a copy that is `jumps` times 2**128 steps ahead, with a stream of its own."""
        twin = copy.copy(self).advance(operator.index(jumps) * _JUMP_STEPS)
        twin._seed_seq = np.random.SeedSequence(twin._stream.item(0))  # for children of its own
        return twin

    @property
    def _position(self) -> int:
        return self._stream.item(1)

    @_position.setter
    def _position(self, words: int) -> None:
        self._stream[1] = words

    def _get_state(self) -> dict[str, int]:
        key, position = self._stream.tolist()
        return {"key": key, "position": position}

    def _set_state(self, fields: Mapping[str, Any]) -> None:
        key = state_field(fields, "key", 2**64)
        self._position = state_field(fields, "position", _STREAM_WORDS)
        self._stream[0] = key

    def _take(self, count: int, words_each: int, alignment: int) -> tuple[np.uint64, int]:
        """The key, and the first of the next positions, counted in units of `words_each` words."""
        with self.lock:
            start = -(-self._position // (words_each * alignment)) * alignment
            end = (start + count) * words_each
            if end >= _STREAM_WORDS:
                raise ValueError(f"{count} more draws would pass the end of this Philox stream")
            if count > 0:
                self._position = end
            return self._stream[0], start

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


def _read_wide(name: str, value: Any, parts: int) -> int:
    """An integer of so many 64-bit parts, given whole or as those."""
    if np.ndim(value) == 0:
        number = int(value)
    elif np.shape(value) == (parts,):
        number = sum(int(part) % 2**64 << 64 * place for place, part in enumerate(value))
    else:
        raise ValueError(f"{name} must have {parts} elements when using array form")
    if not 0 <= number < 2 ** (64 * parts):
        raise ValueError(f"{name} must be non-negative and less than 2**{64 * parts}, not {number}")
    return number
