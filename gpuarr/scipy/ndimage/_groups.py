"""The pixels that a measurement's `labels` and `index` pick, and their statistics by label."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

import gpuarr as ga
from gpuarr._compose._dtypes import FLOAT64, INT64
from gpuarr._compose._gathering import gather, scatter
from gpuarr._compose._operands import cast
from gpuarr._core import ndarray
from gpuarr._statistics._counting import least_and_greatest, tally

_LEAST, _GREATEST = -(2**63), 2**63 - 1


def _numbered(labels: ndarray, index: ndarray) -> tuple[ndarray, ndarray, int]:
    """A small number for each pixel and each entry of the index, and how many numbers there are.

    The last number is for the entries that no label can match.
    """
    if labels.dtype.kind in "iu" and labels.dtype != np.uint64:
        least, greatest = least_and_greatest(labels).tolist()
        if least >= 0 and greatest <= labels.size:
            asked = cast(index, INT64)
            asked = ga.where((asked >= 0) & (asked <= greatest), asked, greatest + 1)
            return labels, asked, greatest + 2
    distinct, numbers = ga.unique(labels, return_inverse=True)
    asked = ga.minimum(ga.searchsorted(distinct, index), distinct.size - 1)
    asked = ga.where(gather(distinct, [asked]) == index, asked, distinct.size)
    return numbers, asked, distinct.size + 1


def _keys(values: ndarray) -> ndarray:
    """int64 numbers in the order of the values, with NaN last."""
    if values.dtype.kind != "f":
        return cast(values, INT64) ^ _LEAST if values.dtype == np.uint64 else cast(values, INT64)
    bits = cast(values, FLOAT64).view(INT64)
    return ga.where(ga.isnan(values), _GREATEST, ga.where(bits < 0, -(bits & _GREATEST), bits))


class Groups:
    """The pixels of the labels that an index lists, in C order. Tables have an entry a number."""

    def __init__(self, image: ndarray, labels: ndarray, index: ndarray) -> None:
        self._image, self._labels = image.reshape(-1), labels.reshape(-1)
        numbers, self._asked, self._length = _numbered(self._labels, index)
        # Leaving out the background spares most of the work, and atomics that all meet.
        is_asked = ga.zeros(self._length, bool)
        scatter(is_asked, [self._asked], ga.ones(self._asked.shape, bool))
        self.places = ga.flatnonzero(gather(is_asked, [numbers]))
        self._numbers = cast(gather(numbers, [self.places]), INT64)
        self.values = gather(self._image, [self.places])
        ga.evaluate(self._numbers, self.values)

    def by_index(self, table: ndarray) -> ndarray:
        return gather(table, [self._asked])

    def by_pixel(self, table: ndarray) -> ndarray:
        return gather(table, [self._numbers])

    @functools.cached_property
    def counts(self) -> ndarray:
        return ga.bincount(self._numbers, minlength=self._length)

    def sums(self, terms: ndarray) -> ndarray:
        return tally([self._numbers], (self._length,), cast(terms, FLOAT64))

    def _greatest(self, keys: ndarray, where: ndarray | None = None) -> ndarray:
        table = ga.full(self._length, _LEAST, INT64)
        if keys.size:
            scatter(table, [self._numbers], keys, where, "maximum")
        return table

    def extreme(self, is_maximum: bool) -> tuple[ndarray, ndarray]:
        """By index: the first least value or the last greatest, and its place; or else zeros."""
        flip = 0 if is_maximum else -1  # which reverses the order of integers
        keys = _keys(self.values) ^ flip
        is_best = keys == self.by_pixel(self._greatest(keys))
        best = self.by_index(self._greatest(self.places ^ flip, is_best))
        places = ga.where(best == _LEAST, 0, best ^ flip)
        zero = self._image.dtype.type(0)
        return ga.where(best == _LEAST, zero, gather(self._image, [places])), places

    def medians(self) -> ndarray:
        """By index. For an absent label SciPy gives the least value of the lowest label."""
        dtype = self._image.dtype if self._image.dtype.kind == "f" else FLOAT64
        is_lowest = self._labels == ga.fmin.reduce(self._labels)
        absent = ga.fmin.reduce(ga.where(is_lowest, cast(self._image, dtype), math.nan))
        if self.values.size == 0:
            return ga.broadcast_to(absent, self._asked.shape).copy()
        order = ga.lexsort((self.values, self._numbers))
        counts, ends = self.by_index(self.counts), self.by_index(ga.cumsum(self.counts))
        lower, upper = (
            cast(gather(self.values, [gather(order, [ga.clip(place, 0, order.size - 1)])]), dtype)
            for place in (ends - 1 - counts // 2, ends - 1 - (counts - 1) // 2)
        )
        return ga.where(counts > 0, (lower + upper) / 2, absent)

    def histograms(self, bins: ndarray, count: int) -> Any:
        """By index, on the host: how many pixels each of so many bins has."""
        rows = ga.zeros(self._length, INT64)  # a label that is listed twice has one row
        scatter(rows, [self._asked], ga.arange(self._asked.size))
        table = tally([self.by_pixel(rows), bins], (self._asked.size, count), None)
        return table[self.by_index(rows)].get()
