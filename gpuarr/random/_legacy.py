"""NumPy's module-level functions, which share one generator."""

from typing import SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from gpuarr._core import ndarray
from gpuarr._typing import ShapeLike
from gpuarr.random._bit_generator import Seed
from gpuarr.random._generator import Generator
from gpuarr.random._philox import Philox

_stream = Philox()
_shared = Generator(_stream)

beta = _shared.beta
binomial = _shared.binomial
chisquare = _shared.chisquare
choice = _shared.choice
exponential = _shared.exponential
gamma = _shared.gamma
lognormal = _shared.lognormal
multivariate_normal = _shared.multivariate_normal
normal = _shared.normal
permutation = _shared.permutation
poisson = _shared.poisson
random = _shared.random
random_sample = _shared.random
shuffle = _shared.shuffle
standard_exponential = _shared.standard_exponential
standard_gamma = _shared.standard_gamma
standard_normal = _shared.standard_normal
standard_t = _shared.standard_t


def seed(seed: Seed = None) -> None:
    """Restart the module's functions, which then draw what ``default_rng(seed)`` would."""
    _stream.state = Philox(seed).state


def rand(*shape: SupportsIndex) -> ndarray:
    """Draw an array of this shape uniformly from [0, 1)."""
    return _shared.random(shape or None)


def randn(*shape: SupportsIndex) -> ndarray:
    """Draw an array of this shape from the standard normal distribution."""
    return _shared.standard_normal(shape or None)


def randint(
    low: ArrayLike,
    high: ArrayLike | None = None,
    size: ShapeLike | None = None,
    dtype: DTypeLike = int,
) -> ndarray:
    """Draw integers from [low, high), or from [0, low)."""
    return _shared.integers(low, high, size, dtype)


def uniform(low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: ShapeLike | None = None) -> ndarray:
    """Draw ``low + (high - low) * random()``. As in NumPy, here `high` may be the smaller."""
    return _shared._uniform(low, high, size, may_descend=True)
