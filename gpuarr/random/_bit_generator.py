"""The base of the bit generators: all that a Generator asks of its source of randomness."""

import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, SupportsIndex, TypeAlias

import numpy as np
from numpy.random import SeedSequence
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._dtypes import FLOAT64
from gpuarr._compose._gathering import numbered
from gpuarr._compose._typing import Shape, ShapeLike
from gpuarr._core import ndarray
from gpuarr._exchange._pickling import check_version
from gpuarr._runtime._devices import Device, DeviceLike, default_device
from gpuarr._runtime._recording import Recorder, refuse_in_capture
from gpuarr._runtime._recording import state as capturing
from gpuarr.random._arguments import Drawn, read_size, shaped_result

Seed: TypeAlias = SupportsIndex | Sequence[int] | NDArray[np.integer[Any]] | SeedSequence | None
Key: TypeAlias = np.uint64 | ndarray

_PICKLE_VERSION = 1


class BitGenerator(ABC):
    """A seeded source of random words, for a `Generator`.

    A seed is None (fresh entropy), a non-negative integer, a sequence of them, or a
    `numpy.random.SeedSequence`. One integer below 2**64, in any of these forms, is the engine's
    seed as it stands. Any other is hashed to 64 bits by SeedSequence.

    This class is for `isinstance` and annotations. It cannot be subclassed outside gpuarr.
    """

    # These hide the read-only attributes that Philox inherits from NumPy.
    lock: Any = None
    _seed_seq: Any = None

    def __init__(self, seed: Seed = None) -> None:
        self.lock = threading.RLock()
        recorder = capturing.recorder
        was_repeatable = recorder is not None and recorder.is_repeatable
        self._seed_seq, self._seed = _read_seed(seed)
        # A captured function that seeds its own generator draws the same at each call. Without a
        # seed each replay goes on in the stream, which is as good as fresh entropy.
        self._seeded_in: Callable[[], Recorder | None] = type(None)
        if recorder is not None and seed is not None:
            self._seeded_in = weakref.ref(recorder)
        elif recorder is not None:
            recorder.is_repeatable = was_repeatable

    def _refuse_in_capture(self, action: str) -> None:
        """A replay only draws from a generator, and would not do this again."""
        if capturing.recorder is not self._seeded_in():
            refuse_in_capture(
                f"{action} a generator that it has not seeded; do that between calls of the graph"
            )

    @property
    def seed_seq(self) -> SeedSequence:
        """The SeedSequence from which `spawn` derives its children."""
        sequence: SeedSequence = self._seed_seq
        return sequence

    @property
    def state(self) -> dict[str, Any]:
        """Where the stream stands, as plain data. Assigning it repeats the draws from there."""
        self._refuse_in_capture("read the state of")
        with self.lock:
            return {"bit_generator": type(self).__name__, "state": self._get_state()}

    @state.setter
    def state(self, value: Mapping[str, Any]) -> None:
        self._refuse_in_capture("set the state of")
        name = type(self).__name__
        if not isinstance(value, Mapping):
            raise TypeError(f"a state is a dict, not {type(value).__name__}")
        fields = value.get("state")
        expected = self._get_state().keys()
        if value.get("bit_generator") != name or not isinstance(fields, Mapping):
            raise ValueError(f"{value!r} is not the state of a {name}")
        if fields.keys() != expected:
            raise ValueError(f"the state of a {name} has {list(expected)}, not {list(fields)}")
        with self.lock:
            self._set_state(fields)

    def random_raw(
        self,
        size: ShapeLike | None = None,
        output: bool = True,
        *,
        device: DeviceLike | None = None,
    ) -> Drawn:
        """Return the next raw words, as uint32, or without `output` only skip them."""
        chosen = default_device() if device is None else Device(device)
        words = self._words(read_size(size), chosen)
        return shaped_result(words, size) if output else None

    def spawn(self, n_children: int) -> list[Self]:
        """Return bit generators whose streams are independent of this one and of each other."""
        self._refuse_in_capture("spawn from")
        if n_children < 0:
            raise ValueError(f"n_children must be non-negative, not {n_children}")
        with self.lock:
            return [type(self)(seed) for seed in self._seed_seq.spawn(n_children)]

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...], dict[str, Any]]:
        # A stored format: only the public class and plain data, and nothing about a device.
        with self.lock:
            seeds = dict(self._seed_seq.state)
            seeds["entropy"] = np.asarray(seeds["entropy"], dtype=object).tolist()
            stored = {"version": _PICKLE_VERSION, "state": self.state, "seed_seq": seeds}
        return type(self), self._pickled_arguments(), stored

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_version(self, stored, _PICKLE_VERSION)
        self.state = stored["state"]
        self._seed_seq = SeedSequence(**stored["seed_seq"])

    # What an engine supplies. Each draw is a new array in C order, which may be empty or have no
    # axes, and moves the stream on under `lock`. Constructing an engine touches no device.

    @abstractmethod
    def _get_state(self) -> dict[str, int]:
        """The numbers that fix all later draws."""

    @abstractmethod
    def _set_state(self, fields: Mapping[str, Any]) -> None:
        """Takes the keys of `_get_state`. Checks every value before it changes anything."""

    @abstractmethod
    def _words(self, shape: Shape, device: Device) -> ndarray:
        """Raw uint32 words."""

    @abstractmethod
    def _uniform(self, shape: Shape, dtype: np.dtype[Any], device: Device) -> ndarray:
        """Draws from [0, 1), in float32 or float64."""

    @abstractmethod
    def _normal(self, shape: Shape, dtype: np.dtype[Any], device: Device) -> ndarray:
        """Standard normal draws, in float32 or float64."""

    def _lognormal(self, mean: float, sigma: float, shape: Shape, device: Device) -> ndarray:
        """Log-normal float64 draws. Array parameters go through `_normal` instead."""
        normal = self._normal(shape, FLOAT64, device)
        return _core.ufuncs["exp"](mean + sigma * normal)

    def _reserve(self, name: str, shape: Shape, device: Device) -> tuple[Key, ndarray]:
        """A Philox key and positions that no other draw uses, for the distribution `name`.

        Whatever is not a function of one uniform or normal draw an element comes through here,
        so a quasi-random engine overrides it to refuse.
        """
        words = self._words((2,), device).astype(np.uint64)
        return words[0] | words[1] << np.uint64(32), numbered(shape, device)

    def _pickled_arguments(self) -> tuple[Any, ...]:
        """Arguments with which the class makes an object that can then be given this state."""
        return (0,)


for _numpys in (
    np.random.MT19937,
    np.random.PCG64,
    np.random.PCG64DXSM,
    np.random.Philox,
    np.random.SFC64,
):
    BitGenerator.register(_numpys)


def _read_seed(seed: Any) -> tuple[SeedSequence, int]:
    """The seed's SeedSequence, and the 64 bits that start an engine."""
    if isinstance(seed, ndarray):
        seed = seed.tolist()
    if isinstance(seed, int | np.integer):
        seed = int(seed)
        if seed < 0:
            raise ValueError(f"a seed must be non-negative, not {seed}")
    sequence = seed if isinstance(seed, SeedSequence) else SeedSequence(seed)
    # As in NumPy, 42, [42] and SeedSequence(42) are one seed.
    entropy = np.asarray(sequence.entropy, dtype=object)
    if entropy.size == 1 and not sequence.spawn_key and int(entropy.item()) < 2**64:
        return sequence, int(entropy.item())
    return sequence, int(sequence.generate_state(1, np.uint64)[0])
