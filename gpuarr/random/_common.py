"""The methods of a Generator for the commonest distributions."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._compose._dtypes import FLOAT64, INT64
from gpuarr._compose._typing import ShapeLike
from gpuarr._core import ndarray
from gpuarr._ufuncs import exp, sqrt
from gpuarr.random._arguments import Drawn, read_size
from gpuarr.random._covariance import factor_covariance
from gpuarr.random._draw import Draw, choose_device, read_float_dtype, read_parameter
from gpuarr.random._integers import draw_integers
from gpuarr.random._methods import distribution
from gpuarr.random._transforms import LARGEST_POISSON_MEAN, BasicDraws


class CommonDraws(BasicDraws):
    """A part of `Generator`."""

    @distribution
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

    @distribution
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

    @distribution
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

    @distribution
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

    @distribution
    def normal(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw from the normal distribution with mean `loc` and standard deviation `scale`."""
        draw, [loc, scale] = self._begin("normal", size, loc, scale)
        draw.require_non_negative(scale=scale)
        return draw.finish(self._normals(draw) * scale + loc)

    @distribution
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

    @distribution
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

    @distribution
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

    @distribution
    def exponential(self, scale: ArrayLike = 1.0, size: ShapeLike | None = None) -> Drawn:
        """Draw from the exponential distribution with mean `scale`."""
        draw, [scale] = self._begin("exponential", size, scale)
        draw.require_non_negative(scale=scale)
        return draw.finish(self._exponentials(draw) * scale)

    @distribution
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

    @distribution
    def gamma(
        self, shape: ArrayLike, scale: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw from the gamma distribution of this shape and scale."""
        draw, [shape, scale] = self._begin("gamma", size, shape, scale)
        draw.require_non_negative(shape=shape, scale=scale)
        return draw.finish(self._gammas(draw, shape) * scale)

    @distribution
    def beta(self, a: ArrayLike, b: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw from the beta distribution, whose mean is ``a / (a + b)``."""
        draw, [a, b] = self._begin("beta", size, a, b)
        draw.require_positive(a=a, b=b)
        return draw.finish(draw.sample(self._source, "random_beta", FLOAT64, a, b))

    @distribution
    def chisquare(self, df: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw from the chi-square distribution with `df` degrees of freedom."""
        draw, [degrees] = self._begin("chisquare", size, df)
        draw.require_positive(df=degrees)
        return draw.finish(self._gammas(draw, degrees * 0.5) * 2)

    @distribution
    def standard_t(self, df: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw from Student's t distribution with `df` degrees of freedom."""
        draw, [degrees] = self._begin("standard_t", size, df)
        draw.require_positive(df=degrees)
        variances = self._mean_squares(draw, degrees)
        return draw.finish(self._normals(draw) / sqrt(variances))

    @distribution
    def poisson(self, lam: ArrayLike = 1.0, size: ShapeLike | None = None) -> Drawn:
        """Draw int64 counts from the Poisson distribution with mean `lam`."""
        draw, [mean] = self._begin("poisson", size, lam)
        is_valid = (mean >= 0) & (mean <= LARGEST_POISSON_MEAN)
        draw.refuse(~is_valid, mean, "lam must be from 0 to 9.2e18")
        return draw.finish(draw.sample(self._source, "random_poisson", INT64, mean))

    @distribution
    def binomial(self, n: ArrayLike, p: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw int64 counts of successes in `n` trials, each with probability `p`."""
        trials = read_parameter("binomial", n, INT64)
        chance = read_parameter("binomial", p)
        draw = Draw("binomial", self._device, size, trials, chance)
        draw.require_non_negative(n=trials)
        draw.refuse(~((chance >= 0) & (chance <= 1)), chance, "p must be from 0 to 1")
        return draw.finish(draw.sample(self._source, "random_binomial", INT64, trials, chance))
