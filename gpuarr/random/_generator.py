"""The Generator, whose methods are NumPy's distributions."""

import threading
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._compose._dtypes import FLOAT64, INT64
from gpuarr._compose._typing import ShapeLike
from gpuarr._core import DeviceError, ndarray
from gpuarr._exchange._pickling import check_version
from gpuarr._runtime._devices import Device, DeviceLike
from gpuarr._runtime._warnings import warn
from gpuarr._ufuncs import exp, sqrt
from gpuarr.random._arguments import Drawn, read_size
from gpuarr.random._bit_generator import BitGenerator, Seed
from gpuarr.random._covariance import factor_covariance
from gpuarr.random._draw import Draw, choose_device, read_float_dtype, read_parameter
from gpuarr.random._integers import draw_integers
from gpuarr.random._numpy_draws import or_with_numpy
from gpuarr.random._philox import Philox, small_on_host
from gpuarr.random._shares import Shares
from gpuarr.random._shuffling import Shuffling
from gpuarr.random._transforms import LARGEST_POISSON_MEAN, Transforms

_PICKLE_VERSION = 1


class Generator(Shuffling, Transforms, Shares):
    """Draws from distributions, with the methods and signatures of `numpy.random.Generator`.

    Results lie on `device`. Without one, each draw goes to the device of its array arguments, or
    else to the selected one. Given one of NumPy's bit generators, it draws with NumPy on the host
    and uploads the very same numbers.
    """

    def __init__(
        self,
        bit_generator: BitGenerator | np.random.BitGenerator,
        device: DeviceLike | None = None,
    ) -> None:
        self._numpy = None
        if isinstance(bit_generator, np.random.BitGenerator):
            self._numpy = np.random.Generator(bit_generator)
            self._numpy_lock = threading.RLock()
        elif isinstance(bit_generator, BitGenerator):
            self._source = bit_generator
        else:
            raise TypeError(
                f"a Generator takes a bit generator, not {type(bit_generator).__name__};"
                " default_rng takes a seed"
            )
        self._device = None if device is None else Device(device)

    @property
    def bit_generator(self) -> BitGenerator | np.random.BitGenerator:
        """The source of randomness, which holds the state."""
        return self._source if self._numpy is None else self._numpy.bit_generator

    def spawn(self, n_children: int) -> list[Self]:
        """Return generators whose streams are independent of this one and of each other."""
        return [type(self)(child, self._device) for child in self.bit_generator.spawn(n_children)]

    def __repr__(self) -> str:
        where = "" if self._device is None else f", device='{self._device}'"
        return f"{type(self).__name__}({type(self.bit_generator).__name__}{where})"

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

    @small_on_host
    @or_with_numpy
    def random(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike = np.float64,
        out: ndarray | None = None,
    ) -> Drawn:
        """Draw uniformly from [0, 1)."""
        dtype = read_float_dtype("random", dtype)
        draw = Draw("random", self._device, size, out=out, dtype=dtype)
        return draw.finish(self._source._uniform(draw.shape, dtype, draw.device))

    @small_on_host
    @or_with_numpy
    def uniform(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw ``low + (high - low) * random()``."""
        return self._uniform(low, high, size, may_descend=False)

    def _uniform(self, low: Any, high: Any, size: ShapeLike | None, may_descend: bool) -> Drawn:
        draw, [low, high] = self._begin("uniform", size, low, high)
        with np.errstate(over="ignore", invalid="ignore"):
            width = high - low
        draw.refuse(~np.isfinite(width), width, "high - low must be finite", OverflowError)
        if not may_descend:
            draw.refuse(width < 0, width, "high - low must be non-negative")
        return draw.finish(self._uniforms(draw) * width + low)

    @small_on_host
    @or_with_numpy
    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: ShapeLike | None = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Drawn:
        """Draw integers from [low, high), or from [0, low). `endpoint` includes the top."""
        bounds = (0, low) if high is None else (low, high)
        return draw_integers(self._source, self._device, bounds, size, dtype, endpoint)

    @small_on_host
    @or_with_numpy
    def standard_normal(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike = np.float64,
        out: ndarray | None = None,
    ) -> Drawn:
        """Draw from the normal distribution with mean 0 and standard deviation 1."""
        dtype = read_float_dtype("standard_normal", dtype)
        draw = Draw("standard_normal", self._device, size, out=out, dtype=dtype)
        return draw.finish(self._source._normal(draw.shape, dtype, draw.device))

    @small_on_host
    @or_with_numpy
    def normal(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw from the normal distribution with mean `loc` and standard deviation `scale`."""
        draw, [loc, scale] = self._begin("normal", size, loc, scale)
        draw.require_non_negative(scale=scale)
        return draw.finish(self._normals(draw) * scale + loc)

    @small_on_host
    @or_with_numpy
    def lognormal(
        self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw values whose logarithm is normal, with this mean and standard deviation."""
        draw, [mean, sigma] = self._begin("lognormal", size, mean, sigma)
        draw.require_non_negative(sigma=sigma)
        if isinstance(mean, float) and isinstance(sigma, float):
            values = self._source._lognormal(float(mean), float(sigma), draw.shape, draw.device)
            return draw.finish(values)
        return draw.finish(exp(self._normals(draw) * sigma + mean))

    @or_with_numpy
    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: ShapeLike | None = None,
        check_valid: Literal["warn", "raise", "ignore"] = "warn",
        tol: float = 1e-8,
        *,
        method: Literal["svd", "eigh", "cholesky"] = "svd",
    ) -> ndarray:
        """Draw normal vectors with this mean and covariance, along a new last axis."""
        name = "multivariate_normal"
        if method not in ("svd", "eigh", "cholesky"):
            raise ValueError(f"{name}: method must be 'svd', 'eigh' or 'cholesky', not {method!r}")
        if check_valid not in ("warn", "raise", "ignore"):
            raise ValueError(
                f"{name}: check_valid must be 'warn', 'raise' or 'ignore', not {check_valid!r}"
            )
        device = choose_device(name, self._device, mean, cov)
        mean, cov = (_core.asarray(read_parameter(name, x), device=device) for x in (mean, cov))
        if mean.ndim != 1 or cov.shape != mean.shape * 2:
            raise ValueError(
                f"{name}: mean and cov must have shapes (n,) and (n, n),"
                f" not {mean.shape} and {cov.shape}"
            )
        shape = read_size(size) + mean.shape
        factor = factor_covariance(cov, method, check_valid, tol)
        return self._source._normal(shape, FLOAT64, device) @ factor + mean

    @small_on_host
    @or_with_numpy
    def standard_exponential(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike = np.float64,
        method: Literal["zig", "inv"] = "zig",
        out: ndarray | None = None,
    ) -> Drawn:
        """Draw from the exponential distribution with mean 1. Either method inverts a uniform."""
        name = "standard_exponential"
        dtype = read_float_dtype(name, dtype)
        if method not in ("zig", "inv"):
            raise ValueError(f"{name}: method must be 'zig' or 'inv', not {method!r}")
        draw = Draw(name, self._device, size, out=out, dtype=dtype)
        return draw.finish(self._exponentials(draw).astype(dtype, copy=False))

    @small_on_host
    @or_with_numpy
    def exponential(self, scale: ArrayLike = 1.0, size: ShapeLike | None = None) -> Drawn:
        """Draw from the exponential distribution with mean `scale`."""
        draw, [scale] = self._begin("exponential", size, scale)
        draw.require_non_negative(scale=scale)
        return draw.finish(self._exponentials(draw) * scale)

    @small_on_host
    @or_with_numpy
    def standard_gamma(
        self,
        shape: ArrayLike,
        size: ShapeLike | None = None,
        dtype: DTypeLike = np.float64,
        out: ndarray | None = None,
    ) -> Drawn:
        """Draw from the gamma distribution of this shape and scale 1."""
        name = "standard_gamma"
        dtype = read_float_dtype(name, dtype)
        shape = read_parameter(name, shape)
        draw = Draw(name, self._device, size, shape, out=out, dtype=dtype)
        draw.require_non_negative(shape=shape)
        return draw.finish(self._gammas(draw, shape).astype(dtype, copy=False))

    @small_on_host
    @or_with_numpy
    def gamma(
        self, shape: ArrayLike, scale: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw from the gamma distribution of this shape and scale."""
        draw, [shape, scale] = self._begin("gamma", size, shape, scale)
        draw.require_non_negative(shape=shape, scale=scale)
        return draw.finish(self._gammas(draw, shape) * scale)

    @small_on_host
    @or_with_numpy
    def beta(self, a: ArrayLike, b: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw from the beta distribution, whose mean is ``a / (a + b)``."""
        draw, [a, b] = self._begin("beta", size, a, b)
        draw.require_positive(a=a, b=b)
        return draw.finish(draw.sample(self._source, "random_beta", FLOAT64, a, b))

    @small_on_host
    @or_with_numpy
    def chisquare(self, df: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw from the chi-square distribution with `df` degrees of freedom."""
        draw, [degrees] = self._begin("chisquare", size, df)
        draw.require_positive(df=degrees)
        return draw.finish(self._gammas(draw, degrees * 0.5) * 2)

    @or_with_numpy
    def standard_t(self, df: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw from Student's t distribution with `df` degrees of freedom."""
        draw, [degrees] = self._begin("standard_t", size, df)
        draw.require_positive(df=degrees)
        variances = self._mean_squares(draw, degrees)
        return draw.finish(self._normals(draw) / sqrt(variances))

    @small_on_host
    @or_with_numpy
    def poisson(self, lam: ArrayLike = 1.0, size: ShapeLike | None = None) -> Drawn:
        """Draw int64 counts from the Poisson distribution with mean `lam`."""
        draw, [mean] = self._begin("poisson", size, lam)
        is_valid = (mean >= 0) & (mean <= LARGEST_POISSON_MEAN)
        draw.refuse(~is_valid, mean, "lam must be from 0 to 9.2e18")
        return draw.finish(draw.sample(self._source, "random_poisson", INT64, mean))

    @small_on_host
    @or_with_numpy
    def binomial(self, n: ArrayLike, p: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw int64 counts of successes in `n` trials, each with probability `p`."""
        trials = read_parameter("binomial", n, INT64)
        chance = read_parameter("binomial", p)
        draw = Draw("binomial", self._device, size, trials, chance)
        draw.require_non_negative(n=trials)
        draw.refuse(~((chance >= 0) & (chance <= 1)), chance, "p must be from 0 to 1")
        return draw.finish(draw.sample(self._source, "random_binomial", INT64, trials, chance))


def default_rng(
    seed: Seed
    | BitGenerator
    | Generator
    | np.random.BitGenerator
    | np.random.Generator
    | np.random.RandomState = None,
    device: DeviceLike | None = None,
) -> Generator:
    """Return a `Generator` over `Philox` with this seed. Its numbers differ from NumPy's.

    Given a generator or bit generator, ours or NumPy's, the result continues that one's stream.
    """
    if isinstance(seed, Generator) and device is None:
        return seed
    if isinstance(seed, Generator | np.random.Generator):
        return Generator(seed.bit_generator, device)
    if isinstance(seed, np.random.RandomState):
        return Generator(seed._bit_generator, device)
    if isinstance(seed, BitGenerator | np.random.BitGenerator):
        return Generator(seed, device)
    return Generator(Philox(seed), device)
