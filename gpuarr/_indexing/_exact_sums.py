"""Adding floats at positions that repeat, with neither a sort nor float atomics.

Each value is cut into *limbs*: whole numbers, each in a fixed unit that all values share. Integers
add up exactly in any order, so the totals repeat their bits, and round only when they are joined.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuarr import _core
from gpuarr._compose._dtypes import FLOAT64, INT64, accumulator
from gpuarr._compose._gathering import scatter
from gpuarr._compose._operands import cast
from gpuarr._core import ndarray
from gpuarr._indexing._block_counts import suits_blocks, sums_of_limbs
from gpuarr._joining._concatenating import stack
from gpuarr._ufuncs import signbit, trunc

# Beyond these, a sort is quicker; or the units, their inverses or the totals could overflow.
_MOST_LIMBS = 8
_MOST_EXPONENT = 500
_MOST_LIMBS_PER_TERM = 4  # in the table, which would otherwise take more memory than a sort


class Limbs(NamedTuple):
    """The first counts in units of 2 ** (top - bits), and each next one in 2 ** -bits of those."""

    top: int
    bits: int
    number: int

    def scales(self) -> list[float]:
        """The inverses of the units."""
        return [2.0 ** (self.bits * (k + 1) - self.top) for k in range(self.number)]


def limbs_for(target: ndarray, values: ndarray, terms: int) -> Limbs | None:
    """Limbs that hold every bit of real values, in sums of so many. It waits for their range."""
    sizes = abs(values)
    facts = [sizes.max(), _core.where(sizes == 0, np.inf, sizes).min()]
    del sizes  # or it would be stored
    # A total of 0 does not say whether anything was added, which would change such a zero.
    facts.append((signbit(target) & (target == 0)).any())
    largest, smallest, has_negative_zero = stack(facts).tolist()
    if has_negative_zero or not (smallest > 2.0**-_MOST_EXPONENT and largest < 2.0**_MOST_EXPONENT):
        return None
    top = math.frexp(largest)[1]
    bottom = math.frexp(min(smallest, largest))[1] - np.finfo(values.dtype).nmant - 1
    bits = min(63 - terms.bit_length(), 52)
    number = math.ceil((top - bottom) / bits)
    fits = number <= min(_MOST_LIMBS, _MOST_LIMBS_PER_TERM * terms / target.size)
    return Limbs(top, bits, number) if fits else None


def _limb(values: ndarray, scale: float, bits: int) -> ndarray:
    scaled = cast(values, FLOAT64) * scale
    return cast(scaled - trunc(scaled * 2.0**-bits) * 2.0**bits, INT64)


def totals_at(
    shape: tuple[int, ...], indices: Sequence[ndarray], values: ndarray, limbs: Limbs
) -> ndarray:
    """The float64 sums of the values at each element. There is an index for each axis."""
    scales = limbs.scales()
    is_plain = len(indices) == 1 and indices[0].shape == values.shape
    if is_plain and suits_blocks(values):
        weights = cast(values, accumulator(values.dtype))
        table = sums_of_limbs(cast(indices[0], INT64), shape[0], weights, *limbs)
    else:
        table = _core.full((limbs.number, *shape), 0, INT64, "C", values.device)
        for row, scale in enumerate(scales):
            scatter(table[row, ...], indices, _limb(values, scale, limbs.bits), combine="add")
    parts = [table[row, ...] / scale for row, scale in enumerate(scales)]
    return sum(parts[1:], parts[0])
