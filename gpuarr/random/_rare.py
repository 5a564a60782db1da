"""The methods of a Generator for the less common distributions that have ops of their own."""

from __future__ import annotations

import operator
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike

from gpuarr._compose._dtypes import FLOAT64, INT64
from gpuarr._compose._typing import ShapeLike
from gpuarr.random._arguments import Drawn
from gpuarr.random._draw import Draw, read_parameter
from gpuarr.random._methods import distribution
from gpuarr.random._transforms import BasicDraws


class RareDraws(BasicDraws):
    """A part of `Generator`."""

    @distribution
    def vonmises(self, mu: ArrayLike, kappa: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw angles from -pi to pi around `mu`, the closer to it the larger `kappa` is."""
        draw, [mode, concentration] = self._begin("vonmises", size, mu, kappa)
        draw.require_non_negative(kappa=concentration)
        return draw.finish(
            draw.sample(self._source, "random_vonmises", FLOAT64, mode, concentration)
        )

    @distribution
    def zipf(self, a: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw k from 1 to the largest int64, with a chance in proportion to ``k ** -a``."""
        draw, [exponent] = self._begin("zipf", size, a)
        draw.refuse(~(exponent > 1), exponent, "a must be above 1")
        return draw.finish(draw.sample(self._source, "random_zipf", INT64, exponent))

    @distribution
    def logseries(self, p: ArrayLike, size: ShapeLike | None = None) -> Drawn:
        """Draw int64 k from 1 on, with a chance in proportion to ``p ** k / k``."""
        draw, [chance] = self._begin("logseries", size, p)
        draw.refuse(~((chance >= 0) & (chance < 1)), chance, "p must be from 0 to below 1")
        return draw.finish(draw.sample(self._source, "random_logseries", INT64, chance))

    @distribution
    def noncentral_chisquare(
        self, df: ArrayLike, nonc: ArrayLike, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw the sum of `df` squared normals, whose squared means add up to `nonc`."""
        draw, [degrees, shift] = self._begin("noncentral_chisquare", size, df, nonc)
        draw.require_positive(df=degrees)
        draw.require_non_negative(nonc=shift)
        op = "random_noncentral_chisquare"
        return draw.finish(draw.sample(self._source, op, FLOAT64, degrees, shift))

    @distribution
    def noncentral_f(
        self, dfnum: ArrayLike, dfden: ArrayLike, nonc: ArrayLike, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw from the F distribution with a noncentral chi-square in its numerator."""
        draw, [above, below, shift] = self._begin("noncentral_f", size, dfnum, dfden, nonc)
        draw.require_positive(dfnum=above, dfden=below)
        draw.require_non_negative(nonc=shift)
        squares = draw.sample(self._source, "random_noncentral_chisquare", FLOAT64, above, shift)
        return draw.finish(squares / above / self._mean_squares(draw, below))

    @distribution
    def hypergeometric(
        self, ngood: ArrayLike, nbad: ArrayLike, nsample: ArrayLike, size: ShapeLike | None = None
    ) -> Drawn:
        """Draw int64 counts of the good items among `nsample`, taken without replacement."""
        name = "hypergeometric"
        good, bad, sample = (read_parameter(name, x, INT64) for x in (ngood, nbad, nsample))
        draw = Draw(name, self._device, size, good, bad, sample)
        draw.require_non_negative(ngood=good, nbad=bad, nsample=sample)
        self._check_urn(draw, good, bad, sample)
        draw.refuse(sample - good > bad, sample, "nsample must be at most ngood + nbad")
        return draw.finish(self._good_items(draw, good, bad, sample))

    def _check_urn(self, draw: Draw, good: Any, bad: Any, sample: Any) -> None:
        """NumPy's limits, which are others for RandomState."""
        draw.refuse(good >= 10**9, good, "ngood must be below 1000000000")
        draw.refuse(bad >= 10**9, bad, "nbad must be below 1000000000")

    @distribution
    def bytes(self, length: SupportsIndex) -> Any:
        """Return this many random bytes."""
        count = operator.index(length)
        if count < 0:
            raise ValueError(f"bytes: length must be non-negative, not {count}")
        draw = Draw("bytes", self._device, -(-count // 4))
        return self._source._words(draw.shape, draw.device).get().tobytes()[:count]
