"""The Generator, and all that it shares with RandomState."""

import threading
from typing import Any, ClassVar, Self

import numpy as np

from gpuarr._core import DeviceError
from gpuarr._exchange._pickling import check_version
from gpuarr._runtime._devices import Device, DeviceLike
from gpuarr._runtime._warnings import warn
from gpuarr.random import _numpy_draws
from gpuarr.random._bit_generator import BitGenerator, Seed
from gpuarr.random._common import CommonDraws
from gpuarr.random._libraries import note_maker
from gpuarr.random._philox import Philox
from gpuarr.random._rare import RareDraws
from gpuarr.random._shares import Shares
from gpuarr.random._shuffling import Shuffling
from gpuarr.random._transforms import Transforms

_PICKLE_VERSION = 1


class Distributions(CommonDraws, Shuffling, Transforms, Shares, RareDraws):
    """Draws from one of our bit generators, `_source`, or else has `_numpy` do so from NumPy's.

    A public class also derives from its namesake in NumPy, since that is what libraries test for.
    """

    _NAMESAKE: ClassVar[type[np.random.Generator | np.random.RandomState]]
    _is_shared = False  # by the module's functions

    def __init__(
        self,
        bit_generator: BitGenerator | np.random.BitGenerator,
        device: DeviceLike | None = None,
    ) -> None:
        note_maker()
        self._numpy_lock = threading.RLock()
        self._use(bit_generator)
        self._device = None if device is None else Device(device)

    def _use(self, bit_generator: Any) -> None:
        if BitGenerator in type(bit_generator).__mro__:  # NumPy's pass isinstance too
            self._source, self._numpy = bit_generator, None
        elif isinstance(bit_generator, np.random.BitGenerator):
            self._numpy = self._NAMESAKE(bit_generator)
        else:
            raise TypeError(
                f"a Generator takes a bit generator, not {type(bit_generator).__name__};"
                " default_rng takes a seed"
            )
        if isinstance(bit_generator, np.random.BitGenerator):
            self._NAMESAKE.__init__(self, bit_generator)  # type: ignore[arg-type]

    @property
    def bit_generator(self) -> Any:
        """The source of randomness, which holds the state."""
        return self._source if self._numpy is None else self._numpy._bit_generator  # type: ignore[union-attr]

    _bit_generator = bit_generator  # as NumPy and SciPy name it

    def spawn(self, n_children: int) -> list[Self]:
        """Return generators whose streams are independent of this one and of each other."""
        return [type(self)(child, self._device) for child in self.bit_generator.spawn(n_children)]

    def __repr__(self) -> str:
        where = "" if self._device is None else f", device='{self._device}'"
        return f"{type(self).__name__}({type(self.bit_generator).__name__}{where})"

    __str__ = __repr__

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...], dict[str, Any]]:
        # A stored format. The device is a string, since it may be missing where this is opened.
        device = None if self._device is None else str(self._device)
        return type(self), (self.bit_generator,), {"version": _PICKLE_VERSION, "device": device}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_version(self, stored, _PICKLE_VERSION)
        label = stored["device"]
        try:
            self._device = None if label is None else Device(label)
        except (ValueError, DeviceError):
            warn(f"{label} is not available; this unpickled Generator uses the selected device")


class Generator(Distributions, np.random.Generator):  # type: ignore[misc]
    """Draws from distributions, with the methods and signatures of `numpy.random.Generator`.

    Results lie on `device`. Without one, each draw goes to the device of its array arguments, or
    else to the selected one. Given one of NumPy's bit generators, it draws with NumPy on the host
    and uploads the very same numbers.
    """

    _NAMESAKE = np.random.Generator


def default_rng(
    seed: Seed
    | BitGenerator
    | np.random.BitGenerator
    | np.random.Generator
    | np.random.RandomState = None,
    device: DeviceLike | None = None,
) -> Generator:
    """Return a `Generator` over `Philox` with this seed. Its numbers differ from NumPy's.

    Given a generator or bit generator, ours or NumPy's, the result continues that one's stream.
    """
    note_maker()
    if isinstance(seed, Generator) and device is None:
        return seed
    if isinstance(seed, np.random.Generator):
        return Generator(seed.bit_generator, device)
    if isinstance(seed, np.random.RandomState):
        return Generator(
            seed._bit_generator, getattr(seed, "_device", None) if device is None else device
        )
    if isinstance(seed, BitGenerator | np.random.BitGenerator):
        return Generator(seed, device)
    if _numpy_draws.follows_numpy:
        return Generator(np.random.PCG64(_numpy_draws.on_host(seed)), device)
    return Generator(Philox(seed), device)
