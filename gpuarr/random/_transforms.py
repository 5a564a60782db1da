"""The methods of a Generator that are short formulas over a few basic draws."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._dtypes import FLOAT64, INT64
from gpuarr._compose._typing import ShapeLike
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device
from gpuarr._ufuncs import exp, expm1, log, log1p, sqrt, tan
from gpuarr.random._arguments import Drawn
from gpuarr.random._bit_generator import BitGenerator
from gpuarr.random._draw import Draw, read_parameter
from gpuarr.random._methods import distribution

# Ten standard deviations below the largest int64, as in NumPy.
LARGEST_POISSON_MEAN = 2.0**63 - 10 * 2.0**31.5


class BasicDraws:
    """What the parts of `Generator` build their distributions from."""

    _source: BitGenerator
    _device: Device | None

    def _begin(self, name: str, size: ShapeLike | None, *parameters: Any) -> tuple[Draw, list[Any]]:
        """A Draw, and its parameters as float64."""
        values = [read_parameter(name, parameter) for parameter in parameters]
        return Draw(name, self._device, size, *values), values

    def _uniforms(self, draw: Draw) -> ndarray:
        return self._source._uniform(draw.shape, FLOAT64, draw.device)

    def _normals(self, draw: Draw) -> ndarray:
        return self._source._normal(draw.shape, FLOAT64, draw.device)

    def _exponentials(self, draw: Draw) -> ndarray:
        # From float64 even for float32, whose uniforms would end the tail at 16.6.
        return -log1p(-self._uniforms(draw))

    def _gammas(self, draw: Draw, shape: Any) -> ndarray:
        return draw.sample(self._source, "random_gamma", FLOAT64, shape)

    def _mean_squares(self, draw: Draw, degrees: Any) -> ndarray:
        """Chi-square draws over their degrees of freedom."""
        half = degrees * 0.5
        mean_squares: ndarray = self._gammas(draw, half) / half
        return mean_squares

    def _good_items(self, draw: Draw, good: Any, bad: Any, sample: Any) -> ndarray:
        """Hypergeometric draws, each of which takes a key of its own."""
        keys = draw.sample(self._source, "random_integer", np.uint64, np.uint64(2**64 - 1))
        return draw.apply("random_hypergeometric", INT64, keys, good, bad, sample)


class Transforms(BasicDraws):
    """A part of `Generator`."""

    @distribution
    def laplace(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw from the density that falls off exponentially on both sides of `loc`."""
        draw, [loc, scale] = self._begin("laplace", size, loc, scale)
        draw.require_non_negative(scale=scale)
        return draw.finish((self._exponentials(draw) - self._exponentials(draw)) * scale + loc)

    @distribution
    def logistic(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw from the logistic distribution around `loc`."""
        draw, [loc, scale] = self._begin("logistic", size, loc, scale)
        draw.require_non_negative(scale=scale)
        return draw.finish(log(self._exponentials(draw) / self._exponentials(draw)) * scale + loc)

    @distribution
    def gumbel(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw from Gumbel's distribution of maxima, whose mode is `loc`."""
        draw, [loc, scale] = self._begin("gumbel", size, loc, scale)
        draw.require_non_negative(scale=scale)
        return draw.finish(-log(self._exponentials(draw)) * scale + loc)

    @distribution
    def rayleigh(self, scale: ArrayLike = 1.0, size: ShapeLike | None = None) -> Drawn:
        """Draw the length of a vector of two normals with standard deviation `scale`."""
        draw, [scale] = self._begin("rayleigh", size, scale)
        draw.require_non_negative(scale=scale)
        return draw.finish(sqrt(2 * self._exponentials(draw)) * scale)

    @distribution
    def weibull(self, a: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw from Weibull's distribution of shape `a` and scale 1."""
        draw, [shape] = self._begin("weibull", size, a)
        draw.require_non_negative(a=shape)
        return draw.finish(_core.where(shape == 0, 0, exp(log(self._exponentials(draw)) / shape)))

    @distribution
    def pareto(self, a: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw from Pareto's distribution of shape `a`, shifted to start at 0."""
        draw, [shape] = self._begin("pareto", size, a)
        draw.require_positive(a=shape)
        return draw.finish(expm1(self._exponentials(draw) / shape))

    @distribution
    def power(self, a: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw from the density ``a * x ** (a - 1)`` between 0 and 1."""
        draw, [shape] = self._begin("power", size, a)
        draw.require_positive(a=shape)
        return draw.finish(exp(-self._exponentials(draw) / shape))

    @distribution
    def standard_cauchy(self, size: ShapeLike | None = None) -> Drawn:
        """Draw from Cauchy's distribution, whose quartiles are -1 and 1."""
        draw = Draw("standard_cauchy", self._device, size)
        return draw.finish(tan((self._uniforms(draw) - 0.5) * math.pi))

    @distribution
    def triangular(
        self, left: ArrayLike, mode: ArrayLike, right: ArrayLike, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw from the density that rises straight from `left` to `mode`, and falls to `right`."""
        draw, [low, peak, high] = self._begin("triangular", size, left, mode, right)
        draw.refuse((low > peak) | (peak > high), peak, "mode must be from left to right")
        draw.refuse(low == high, high, "right must be above left")
        width = high - low
        below = self._uniforms(draw) * width
        rising, falling = sqrt(below * (peak - low)) + low, sqrt((width - below) * (high - peak))
        return draw.finish(_core.where(below < peak - low, rising, high - falling))

    @distribution
    def wald(self, mean: ArrayLike, scale: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw from the inverse Gaussian distribution, whose variance is ``mean**3 / scale``."""
        draw, [centre, shape] = self._begin("wald", size, mean, scale)
        draw.require_positive(mean=centre, scale=shape)
        # Michael, Schucany and Haas: a squared normal leaves two candidates, mean */ ratio.
        spread = self._normals(draw) ** 2 * (centre / (2 * shape))
        ratio = 1 + spread + sqrt(spread * (spread + 2))
        is_larger = self._uniforms(draw) * (1 + ratio) < 1
        return draw.finish(_core.where(is_larger, ratio, 1 / ratio) * centre)

    @distribution
    def f(self, dfnum: ArrayLike, dfden: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw from the F distribution, of the ratio of two sample variances."""
        draw, [above, below] = self._begin("f", size, dfnum, dfden)
        draw.require_positive(dfnum=above, dfden=below)
        return draw.finish(self._mean_squares(draw, above) / self._mean_squares(draw, below))

    @distribution
    def geometric(self, p: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw int64 counts of the trials up to a first success, each with probability `p`."""
        draw, [chance] = self._begin("geometric", size, p)
        _check_chance(draw, chance)
        with np.errstate(divide="ignore"):
            failures = self._exponentials(draw) / -np.log1p(-chance)
        counts = _core.where(failures < 2.0**63, failures.astype(INT64) + 1, 2**63 - 1)
        return draw.finish(counts)

    @distribution
    def negative_binomial(self, n: ArrayLike, p: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw int64 counts of the failures before `n` successes, each with probability `p`."""
        draw, [successes, chance] = self._begin("negative_binomial", size, n, p)
        draw.refuse(~(successes > 0), successes, "n must be positive")
        _check_chance(draw, chance)
        odds = (1 - chance) / chance
        fits = odds * (successes + 10 * np.sqrt(successes)) <= LARGEST_POISSON_MEAN
        draw.refuse(~fits, chance, "p must be large enough for the counts to fit int64")
        means = self._gammas(draw, successes) * odds
        return draw.finish(draw.sample(self._source, "random_poisson", INT64, means))


def _check_chance(draw: Draw, chance: Any) -> None:
    draw.refuse(~((chance > 0) & (chance <= 1)), chance, "p must be above 0 and at most 1")
