"""NumPy's older interface: RandomState."""

# Unlike NumPy's, the methods return device arrays.
# mypy: disable-error-code="override"

import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr._compose._typing import ShapeLike
from gpuarr._runtime._devices import DeviceLike
from gpuarr.random import _numpy_draws
from gpuarr.random._arguments import Drawn
from gpuarr.random._bit_generator import BitGenerator, Seed
from gpuarr.random._draw import Draw
from gpuarr.random._generator import Distributions
from gpuarr.random._libraries import note_maker
from gpuarr.random._methods import distribution
from gpuarr.random._numpy_draws import on_host
from gpuarr.random._philox import Philox


class RandomState(Distributions, np.random.RandomState):  # type: ignore[misc]
    """Has the methods of a `Generator`, and the older ones, such as `rand` and `randint`.

    It draws what ``default_rng(seed)`` would, which differs from NumPy's numbers. Given one of
    NumPy's bit generators, it draws what NumPy's RandomState would.
    """

    _NAMESAKE = np.random.RandomState

    def __init__(
        self,
        seed: Seed | BitGenerator | np.random.BitGenerator = None,
        device: DeviceLike | None = None,
    ) -> None:
        note_maker()
        if isinstance(seed, BitGenerator | np.random.BitGenerator):
            super().__init__(seed, device)
        elif _numpy_draws.follows_numpy:
            super().__init__(np.random.RandomState(on_host(seed))._bit_generator, device)
        else:
            super().__init__(Philox(seed), device)
        # If only a state has brought NumPy's bit generator, a seed brings ours back.
        self._keeps_numpy = self._numpy is not None

    def seed(self, seed: Seed = None) -> None:
        """Start again, and draw what a new RandomState with this seed would."""
        if self._keeps_numpy:
            self._numpys().seed(on_host(seed))
        else:
            self._use(Philox(seed))

    def get_state(self, legacy: bool = True) -> Any:
        """Return the state, for `set_state`: NumPy's five items, or unless `legacy`, a dict."""
        if self._numpy is not None:
            return self._numpys().get_state(legacy)
        state = self._source.state
        if not legacy:
            return state
        key, position = state["state"].values()
        return (
            state["bit_generator"],
            np.array(divmod(key, 2**32)[::-1], np.uint32),
            position,
            0,
            0.0,
        )

    def set_state(self, state: Mapping[str, Any] | Sequence[Any]) -> None:
        """Continue from a state that `get_state` gave, here or in NumPy."""
        if not isinstance(state, Mapping | Sequence) or len(state) < 2:
            raise TypeError(f"a state is a dict or a tuple from get_state, not {state!r}")
        name = state.get("bit_generator") if isinstance(state, Mapping) else state[0]
        if self._keeps_numpy and name != "Philox":
            self._numpys().set_state(_with_host_key(state))
        elif name == "MT19937":
            _numpy_draws.refuse_capture()
            numpys = np.random.RandomState(0)
            numpys.set_state(_with_host_key(state))
            self._numpy = numpys
            vars(self).pop("_source", None)  # so that graphs which draw from it go stale
        else:
            source = self._source if hasattr(self, "_source") else Philox(0)
            source.state = state if isinstance(state, Mapping) else _as_dict(state, source)
            self._use(source)
            self._keeps_numpy = False

    def _numpys(self) -> Any:
        _numpy_draws.refuse_capture()
        return self._numpy

    def _check_urn(self, draw: Draw, good: Any, bad: Any, sample: Any) -> None:
        draw.require_positive(nsample=sample)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...], dict[str, Any]]:
        kind, arguments, stored = super().__reduce__()
        if self._numpy is not None:  # NumPy's keeps the second normal of a pair
            stored["numpy"] = self.get_state(legacy=False), self._keeps_numpy
        return kind, arguments, stored

    def __setstate__(self, stored: dict[str, Any]) -> None:
        super().__setstate__(stored)
        if "numpy" in stored:
            state, self._keeps_numpy = stored["numpy"]
            self._numpys().set_state(state)

    @distribution
    def random_sample(self, size: ShapeLike | None = None) -> Drawn:
        """Draw uniformly from [0, 1)."""
        return self.random(size)

    @distribution
    def rand(self, *shape: SupportsIndex) -> Drawn:
        """Draw an array of this shape uniformly from [0, 1)."""
        return self.random(shape or None)

    @distribution
    def randn(self, *shape: SupportsIndex) -> Drawn:
        """Draw an array of this shape from the standard normal distribution."""
        return self.standard_normal(shape or None)

    @distribution
    def randint(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: ShapeLike | None = None,
        dtype: DTypeLike = int,
    ) -> Drawn:
        """Draw integers from [low, high), or from [0, low)."""
        return self.integers(low, high, size, dtype)

    @distribution
    def random_integers(
        self, low: ArrayLike, high: ArrayLike | None = None, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw integers from [low, high], or from [1, low]. NumPy deprecates it for `randint`."""
        # Past this method, its dispatch and its rewinding.
        warnings.warn("random_integers is deprecated; call randint", DeprecationWarning, 4)
        least, most = (1, low) if high is None else (low, high)
        return self.integers(least, most, size, int, endpoint=True)

    @distribution
    def tomaxint(self, size: ShapeLike | None = None) -> Drawn:
        """Draw integers from 0 to the largest int64."""
        return self.integers(0, sys.maxsize, size, int, endpoint=True)

    @distribution
    def uniform(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw ``low + (high - low) * random()``. As in NumPy, here `high` may be the smaller."""
        return self._uniform(low, high, size, may_descend=True)


def _with_host_key(state: Any) -> Any:
    return state if isinstance(state, Mapping) else tuple(map(on_host, state))


def _as_dict(items: Sequence[Any], source: BitGenerator) -> dict[str, Any]:
    if len(items) not in (3, 5) or np.shape(items[1]) != (2,):
        raise ValueError(f"{items!r} is not the state of a {type(source).__name__}")
    name, (low, high), position = items[:3]
    fields = zip(source._get_state(), (int(low) + (int(high) << 32), int(position)), strict=True)
    return {"bit_generator": str(name), "state": dict(fields)}
