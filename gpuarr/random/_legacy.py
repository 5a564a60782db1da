"""NumPy's older interface: RandomState."""

from typing import Any, SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from gpuarr._compose._typing import ShapeLike
from gpuarr._runtime._devices import DeviceLike
from gpuarr.random._arguments import Drawn
from gpuarr.random._bit_generator import BitGenerator, Seed
from gpuarr.random._generator import Generator
from gpuarr.random._philox import Philox, small_on_host
from gpuarr.random._rewinding import rewinds_on_error


class RandomState(Generator):
    """A `Generator` that also has the older names, such as `rand` and `randint`.

    It draws what ``default_rng(seed)`` would, which differs from NumPy's numbers.
    """

    def __init__(self, seed: Seed | BitGenerator = None, device: DeviceLike | None = None) -> None:
        super().__init__(seed if isinstance(seed, BitGenerator) else Philox(seed), device)

    def seed(self, seed: Seed = None) -> None:
        """Start again, and draw what ``default_rng(seed)`` would."""
        self._source = Philox(seed)

    def get_state(self, legacy: bool = True) -> dict[str, Any]:
        """Return the bit generator's state, for `set_state`. It is a dict whatever `legacy` is."""
        return self._source.state

    def set_state(self, state: dict[str, Any]) -> None:
        """Continue from a state that `get_state` gave."""
        self._source.state = state

    @small_on_host
    def random_sample(self, size: ShapeLike | None = None) -> Drawn:
        """Draw uniformly from [0, 1)."""
        return self.random(size)

    @small_on_host
    def rand(self, *shape: SupportsIndex) -> Drawn:
        """Draw an array of this shape uniformly from [0, 1)."""
        return self.random(shape or None)

    @small_on_host
    def randn(self, *shape: SupportsIndex) -> Drawn:
        """Draw an array of this shape from the standard normal distribution."""
        return self.standard_normal(shape or None)

    @small_on_host
    def randint(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: ShapeLike | None = None,
        dtype: DTypeLike = int,
    ) -> Drawn:
        """Draw integers from [low, high), or from [0, low)."""
        return self.integers(low, high, size, dtype)

    @small_on_host
    @rewinds_on_error
    def uniform(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw ``low + (high - low) * random()``. As in NumPy, here `high` may be the smaller."""
        return self._uniform(low, high, size, may_descend=True)
