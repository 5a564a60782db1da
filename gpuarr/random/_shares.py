"""The methods of a Generator that share a whole out among categories, along a new last axis."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._dtypes import FLOAT64, INT64
from gpuarr._compose._typing import ShapeLike
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import stack
from gpuarr._ufuncs import exp, log, maximum
from gpuarr.random._arguments import read_size
from gpuarr.random._draw import Draw, choose_device, read_parameter
from gpuarr.random._methods import distribution
from gpuarr.random._transforms import BasicDraws

_LARGEST_SUM = 1 + 1e-12


def _halvings(chances: ndarray) -> list[ndarray]:
    """The levels of a binary tree over the categories, from the top: each node's left share."""
    count = chances.shape[-1]
    leaves = 1 << (count - 1).bit_length()
    masses = _core.full((*chances.shape[:-1], leaves), 0, FLOAT64, "C", chances.device)
    masses[..., : count - 1] = chances[..., :-1]
    masses[..., count - 1] = maximum(1 - chances[..., :-1].sum(-1), 0)
    levels = []
    while masses.shape[-1] > 1:
        left = masses[..., ::2]
        masses = left + masses[..., 1::2]
        levels.append(_core.where(masses > 0, left / masses, 0))
    return levels[::-1]


class Shares(BasicDraws):
    """A part of `Generator`."""

    @distribution
    def dirichlet(self, alpha: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """Draw fractions that sum to 1, and whose means are in proportion to `alpha`."""
        shapes = read_parameter("dirichlet", alpha)
        if shapes.ndim != 1:
            raise ValueError(f"dirichlet: alpha must have one axis, not shape {shapes.shape}")
        draw = Draw("dirichlet", self._device, read_size(size) + shapes.shape, shapes)
        draw.require_non_negative(alpha=shapes)
        # The logarithms of gamma draws, which for small shapes would all underflow.
        logs = log(self._gammas(draw, shapes + 1)) - self._exponentials(draw) / shapes
        weights = exp(logs - logs.max(-1, keepdims=True, initial=-np.inf))
        return _core.where(shapes == 0, 0, weights / weights.sum(-1, keepdims=True))

    @distribution
    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """Draw int64 counts of `n` trials by category. The last has whatever chance is left."""
        name = "multinomial"
        trials, chances = read_parameter(name, n, INT64), read_parameter(name, pvals)
        if chances.ndim == 0 or chances.shape[-1] == 0:
            raise ValueError(f"{name}: pvals must have a category, but has shape {chances.shape}")
        device = choose_device(name, self._device, trials, chances)
        sums = chances[..., :-1].sum(-1)
        draw = Draw(name, device, size, trials, sums)
        draw.require_non_negative(n=trials)
        draw.refuse(~((chances >= 0) & (chances <= 1)), chances, "pvals must be from 0 to 1")
        draw.refuse(sums > _LARGEST_SUM, sums, "sum(pvals[:-1]) must be at most 1")
        counts = _core.broadcast_to(_core.asarray(trials, device=device), draw.shape)[..., None]
        for share in _halvings(_core.asarray(chances, device=device)):
            split = Draw(name, device, counts.shape)
            left = split.sample(self._source, "random_binomial", INT64, counts, share)
            counts = stack([left, counts - left], -1).reshape(*draw.shape, 2 * left.shape[-1])
        return counts[..., : chances.shape[-1]].copy()
