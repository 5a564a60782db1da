"""The edges of histograms' bins, and the rules that choose how many there are.

Equal bins depend only on the data's two extremes, which must be read back to be checked. NumPy
turns those into edges, so that each rounds as it does there.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuarr import _core
from gpuarr._compose._operands import on_device, on_host, require_vector
from gpuarr._core import ndarray
from gpuarr._indexing._nonzero import kept
from gpuarr._joining._concatenating import stack
from gpuarr._runtime._warnings import warn
from gpuarr._statistics._counting import bin_numbers, least_and_greatest, tally
from gpuarr._statistics._quantiles import percentile
from gpuarr._views._reshaping import ndim

Limits: TypeAlias = tuple[Any, Any] | None


def host_limits(limits: Any) -> Limits:
    if limits is None:
        return None
    low, high = map(on_host, on_host(limits))
    return low, high


def extremes(values: ndarray, limits: Limits = None) -> NDArray[Any]:
    """The smallest and largest value. There are none if limits take their place."""
    if limits is not None or values.size == 0:
        return np.empty(0, values.dtype)
    return least_and_greatest(values)


def given_edges(bins: ArrayLike, values: ndarray) -> ndarray:
    edges = require_vector(on_device(bins, values), "bins")
    if (edges[:-1] > edges[1:]).any():
        raise ValueError("`bins` must increase monotonically, when an array")
    return edges


class _Sample:
    """The values that lie within a histogram's limits. Each rule gives a width for its bins."""

    def __init__(self, values: ndarray, limits: Limits) -> None:
        self.values = values
        self.limits = limits
        self.size = values.size
        self.ends = extremes(values)
        low, high = self.ends.tolist() if values.dtype.kind in "iu" else self.ends
        self.span = high - low

    def sqrt(self) -> Any:
        return self.span / np.sqrt(self.size)

    def sturges(self) -> Any:
        return self.span / (np.log2(self.size) + 1)

    def rice(self) -> Any:
        return self.span / (2 * self.size ** (1 / 3))

    def scott(self) -> Any:
        return (24 * math.sqrt(math.pi) / self.size) ** (1 / 3) * on_host(self.values.std())

    def fd(self) -> Any:
        lower, upper = percentile(self.values, [25, 75]).get()
        return 2 * (upper - lower) * self.size ** (-1 / 3)

    def auto(self) -> Any:
        return min(max(self.fd(), self.sqrt() / 2), self.sturges())

    def doane(self) -> Any:
        size = self.size
        if size <= 2 or not (spread := self.values.std()) > 0:
            return 0
        skew = on_host((((self.values - self.values.mean()) / spread) ** 3).mean())
        skew_error = np.sqrt(6 * (size - 2) / ((size + 1) * (size + 3)))
        return self.span / (1 + np.log2(size) + np.log2(1 + abs(skew) / skew_error))

    def stone(self) -> Any:
        """The width with the least cross-validated error, of those that it tries."""
        if self.span == 0:
            return 0
        most = max(100, math.isqrt(self.size))
        best = int(stack([self._risk(count) for count in range(1, most + 1)]).argmin()) + 1
        if best == most:
            warn(f"The number of bins estimated may be suboptimal: the search ended at {most}.")
        return self.span / best

    def _risk(self, count: int) -> ndarray:
        edges = _equal_bins(self.ends, count, self.limits, self.values)
        shares = tally([bin_numbers(edges, self.values)], (count + 2,), None) / self.size
        risk = (2 - (self.size + 1) * (shares * shares).sum()) / float(self.span / count)
        _core.evaluate(risk)
        return risk


_RULES: dict[str, Callable[[_Sample], Any]] = {
    "auto": _Sample.auto,
    "doane": _Sample.doane,
    "fd": _Sample.fd,
    "rice": _Sample.rice,
    "scott": _Sample.scott,
    "sqrt": _Sample.sqrt,
    "stone": _Sample.stone,
    "sturges": _Sample.sturges,
}


def _equal_bins(ends: NDArray[Any], count: Any, limits: Limits, values: ndarray) -> ndarray:
    return on_device(np.histogram_bin_edges(ends, count, limits), values)


def _count_by_rule(rule: str, values: ndarray, ends: NDArray[Any], limits: Limits) -> int:
    if rule not in _RULES:
        raise ValueError(f"{rule!r} is not a valid estimator for `bins`: {', '.join(_RULES)}")
    if values.dtype.kind == "c":
        raise TypeError(f"the estimator {rule!r} takes real values, not {values.dtype}")
    low, high = np.histogram_bin_edges(ends, 1, limits)
    if limits is not None:
        low, high = limits if limits[0] != limits[1] else (low, high)
        values = kept(values, (values >= low) & (values <= high))
    width = _RULES[rule](_Sample(values, limits)) if values.size else 0
    if not width:
        return 1
    if values.dtype.kind in "iu":
        width = max(width, 1)
    return math.ceil(float((high - low) / width))


def edges_for(values: ndarray, bins: Any, limits: Any, is_weighted: bool) -> ndarray:
    """The edges that `bins` stands for: a number of equal bins, a rule's name, or the edges."""
    if not isinstance(bins, str) and ndim(bins) > 0:
        return given_edges(bins, values)
    limits = host_limits(limits)
    ends = extremes(values, limits)
    if isinstance(bins, str):
        if is_weighted and bins in _RULES:
            raise TypeError(f"the estimator {bins!r} cannot choose bins for weighted data")
        bins = _count_by_rule(bins, values, ends, limits)
    return _equal_bins(ends, on_host(bins), limits, values)
