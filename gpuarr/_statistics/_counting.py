"""Counting values, or adding up their weights, by bin."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuarr import _core
from gpuarr._compose._dtypes import INT64
from gpuarr._compose._operands import cast, on_device, require_vector
from gpuarr._compose._outputs import as_float64, check_cast
from gpuarr._core import ndarray
from gpuarr._creation._filled import ones, zeros
from gpuarr._indexing._block_counts import MOST_COUNTS, counts_by_blocks, suits_blocks
from gpuarr._indexing._repeats import fold_at
from gpuarr._searching._sorted import places


def least_and_greatest(values: ndarray) -> NDArray[Any]:
    """Both from one pass, on the host."""
    least, greatest = values.min(), values.max()
    _core.evaluate(least, greatest)
    return np.array([least.get(), greatest.get()])


def bin_numbers(edges: ndarray, values: ndarray) -> ndarray:
    """Each value's bin, from 1. Bin 0 lies below the edges, and one more above, with NaN."""
    numbers = places(edges, values, right=True)
    return numbers - (values == edges[-1, ...]) if edges.size else numbers


def tally(numbers: Sequence[ndarray], shape: tuple[int, ...], weights: ndarray | None) -> ndarray:
    """How many items fall in each bin, or their total weight. There is a vector for each axis."""
    device = numbers[0].device
    amounts = ones(numbers[0].shape, np.int64, device=device) if weights is None else weights
    totals = zeros(shape, amounts.dtype, device=device)
    fold_at("add", totals, numbers, amounts)
    return totals


def tally_between(edges: ndarray, values: ndarray, weights: ndarray | None) -> ndarray:
    """The `tally` of the values in each bin that has two edges."""
    dtype = np.promote_types(edges.dtype, values.dtype)
    is_plain = weights is None and dtype.kind in "iuf" and dtype != np.float16
    if is_plain and suits_blocks(values) and 0 < edges.size - 1 <= MOST_COUNTS:
        return counts_by_blocks(cast(values, dtype), cast(edges, dtype), edges.size - 1)
    return tally([bin_numbers(edges, values)], (edges.size + 1,), weights)[1:-1]


def real_weights(weights: ArrayLike, numbers: ndarray) -> ndarray:
    """One float64 weight for each item."""
    given = on_device(weights, numbers)
    if given.shape != numbers.shape:
        raise ValueError(f"weights must have shape {numbers.shape}, not {given.shape}")
    return as_float64(given)


def bincount(
    x: ArrayLike, /, weights: ArrayLike | None = None, minlength: SupportsIndex = 0
) -> ndarray:
    """Return how often each of 0, 1, 2, ... occurs in `x`, or the sum of its weights."""
    given = require_vector(on_device(x, weights), "x")
    if given.size or hasattr(x, "dtype"):  # an empty list has no dtype to object to
        check_cast(given.dtype, INT64, "same_kind")
    length = operator.index(minlength)
    if length < 0:
        raise ValueError(f"'minlength' must not be negative, but is {length}")
    if given.size == 0:
        return zeros(length, np.int64, device=given.device)
    numbers = cast(given, INT64)
    amounts = None if weights is None else real_weights(weights, numbers)
    smallest, largest = least_and_greatest(numbers).tolist()
    if smallest < 0:
        raise ValueError(f"x must have no negative elements, but has {smallest}")
    bins = max(length, largest + 1)
    if amounts is None and given.dtype.kind != "b" and suits_blocks(given) and bins <= MOST_COUNTS:
        return counts_by_blocks(given, None, bins)
    return tally([numbers], (bins,), amounts)
