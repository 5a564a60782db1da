"""The methods of a Generator that share a whole out among categories, along a new last axis."""

from __future__ import annotations

import operator
from typing import Any, Literal, SupportsIndex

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


def _padded(values: ndarray) -> ndarray:
    """A copy with empty categories added, up to a power of two."""
    count = values.shape[-1]
    shape = (*values.shape[:-1], 1 << (count - 1).bit_length())
    leaves = _core.full(shape, 0, values.dtype, "C", values.device)
    leaves[..., :count] = values
    return leaves


def _halvings(masses: ndarray) -> list[tuple[ndarray, ndarray]]:
    """The levels of a binary tree over such categories, from the top: each node's two parts."""
    levels = []
    while masses.shape[-1] > 1:
        left, right = masses[..., ::2], masses[..., 1::2]
        levels.append((left, right))
        masses = left + right
    return levels[::-1]


def _halved(counts: ndarray, left: ndarray) -> ndarray:
    return stack([left, counts - left], -1).reshape(*left.shape[:-1], 2 * left.shape[-1])


def _read_colors(name: str, colors: Any) -> Any:
    given = colors if isinstance(colors, ndarray) else np.asarray(colors)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise ValueError(f"{name}: colors must be a sequence of integers that fit int64")
    return given.astype(INT64)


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
        _core.evaluate(logs)  # or each of the three passes over a row draws it again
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
        masses = _padded(_core.asarray(chances, device=device))
        last = chances.shape[-1] - 1
        masses[..., last] = maximum(1 - masses[..., :last].sum(-1), 0)
        for left, right in _halvings(masses):
            share = _core.where(left + right > 0, left / (left + right), 0)
            split = Draw(name, device, counts.shape)
            counts = _halved(
                counts, split.sample(self._source, "random_binomial", INT64, counts, share)
            )
        return counts[..., : last + 1].copy()

    @distribution
    def multivariate_hypergeometric(
        self,
        colors: ArrayLike,
        nsample: SupportsIndex,
        size: ShapeLike | None = None,
        method: Literal["marginals", "count"] = "marginals",
    ) -> ndarray:
        """Draw int64 counts by colour, of `nsample` items that are taken without replacement.

        Both methods give the same draws.
        """
        name = "multivariate_hypergeometric"
        if method not in ("marginals", "count"):
            raise ValueError(f"{name}: method must be 'marginals' or 'count', not {method!r}")
        try:
            sample = operator.index(nsample)
        except TypeError:
            raise ValueError(f"{name}: nsample must be an integer, not {nsample!r}") from None
        items = _read_colors(name, colors)
        draw = Draw(name, choose_device(name, self._device, items), size)
        draw.require_non_negative(colors=items, nsample=sample)
        total, limit = items.sum(dtype=FLOAT64), 10**9 if method == "marginals" else 2**63
        draw.refuse(
            total >= float(limit), total, f"sum(colors) must be below {limit} for {method!r}"
        )
        draw.refuse(items.sum() < sample, sample, "nsample must be at most sum(colors)")
        counts = _core.full((*draw.shape, 1), sample, INT64, "C", draw.device)
        for left, right in _halvings(_padded(_core.asarray(items, device=draw.device))):
            split = Draw(name, draw.device, counts.shape)
            counts = _halved(counts, self._good_items(split, left, right, counts))
        return counts[..., : items.size].copy()
