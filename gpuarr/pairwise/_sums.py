"""Adding a stretch of the vectors to the sums of a piece, on one device.

Squared distances come from a matrix product, as |x|^2 + |y|^2 - 2 x.y about the block's centre.
The entries where that has cancelled too far, or is not finite, are left out and added later from
the differences themselves. Each stretch's share is then accurate and not negative, so their sum is
accurate too, and no input is read twice.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import gpuarr as ga
from gpuarr._compose._gathering import gather, positions_along, scatter
from gpuarr._compose._operands import cast
from gpuarr._core import ndarray
from gpuarr.pairwise._formulas import Formula

# Up to this length, differences cost less than a product and its check.
SHORT_VECTORS = 16

# The relative error that the expansion may leave, by the size of the result's dtype.
_TOLERANCE = {4: 2.0**-27, 8: 2.0**-42}

# Past this share of doubtful entries, recomputing all in tiles beats gathering each one's vectors.
_MANY = 1 / 16


@dataclass(eq=False)
class Block:
    """Rows on a device: as they were read, and as the formula wants them."""

    raw: ndarray
    values: ndarray
    norms: ndarray | None = None  # squared, of the values
    centre: ndarray | None = None  # which the values have had taken off

    def __getitem__(self, rows: slice) -> Block:
        norms = None if self.norms is None else self.norms[rows]
        return Block(self.raw[rows], self.values[rows], norms, self.centre)


def prepare(
    formula: Formula, raw: ndarray, result: np.dtype[Any], partner: Block | None = None
) -> Block:
    """Convert a block. It shares the centre of a partner, with which it will be compared."""
    values = cast(raw, formula.working_dtype(result))
    centre = None
    if formula.sums_squares and raw.shape[1] > SHORT_VECTORS:
        centre = _centre_of(raw) if partner is None else partner.centre
        assert centre is not None
        values = values - centre
    ga.evaluate(values)
    if centre is None and formula.measure != "cosine":
        return Block(raw, values)
    norms = (values * values).sum(axis=1)
    ga.evaluate(norms)
    return Block(raw, values, norms, centre)


def _centre_of(raw: ndarray) -> ndarray:
    centre = ga.where(ga.isfinite(raw), raw, 0).sum(axis=0, dtype=np.float64) / len(raw)
    ga.evaluate(centre)
    return centre


class Doubts:
    """The entries of a piece that the expansion has left out."""

    def __init__(self, sums: ndarray, mask: ndarray, x: ndarray, y: ndarray) -> None:
        self._sums = sums
        self._mask = mask
        self._x = x
        self._y = y
        self._count = mask.sum()
        ga.evaluate(self._count)

    def settle(self) -> None:
        """Add them from the differences. It waits for the device."""
        count = int(self._count)
        if count > _MANY * self._mask.size:
            self._sums += ga.where(self._mask, _squares(self._x[:, None], self._y[None]), 0)
        elif count > 0:
            rows, columns = ga.nonzero(self._mask)
            ga.evaluate(rows, columns)
            along = positions_along(self._x, 1)
            squares = _squares(
                gather(self._x, [rows[:, None], along]), gather(self._y, [columns[:, None], along])
            )
            sums = gather(self._sums, [rows, columns]) + squares
            ga.evaluate(sums)
            scatter(self._sums, [rows, columns], sums)


def _squares(x: ndarray, y: ndarray) -> ndarray:
    return (ga.subtract(x, y, dtype=np.float64) ** 2).sum(axis=-1)


def _is_trusted(products: ndarray, scale: ndarray, length: int, result: np.dtype[Any]) -> ndarray:
    # Rounding errors are proportional to the scale, and add up like a random walk.
    error = (math.sqrt(length) + 4) * 2.0**-53
    least = scale * (error / _TOLERANCE[result.itemsize])
    return (scale - 2 * products >= least) & (scale < math.inf)


def _expand(
    sums: ndarray, x: Block, y: Block, result: np.dtype[Any], diagonal: int | None
) -> Doubts:
    assert x.norms is not None and y.norms is not None
    products = x.values @ y.values.T
    scale = x.norms[:, None] + y.norms[None]
    # Only what lies above the diagonal is used.
    offset = len(sums) if diagonal is None else diagonal
    is_used = positions_along(sums, 0) < positions_along(sums, 1) + offset
    mask = is_used & ~_is_trusted(products, scale, x.raw.shape[1], result)
    ga.evaluate(mask)
    sums += ga.where(mask, 0, scale - 2 * products)
    return Doubts(sums, mask, x.raw, y.raw)


def call_kernel(formula: Formula, x: ndarray, y: ndarray) -> ndarray:
    assert callable(formula.kernel)
    # Read-only views: the blocks are used again, and may be parts of the user's arrays.
    values = formula.kernel(ga.broadcast_to(x, x.shape), ga.broadcast_to(y, y.shape))
    if np.ma.is_masked(values):
        raise TypeError("the kernel function's result would lose its mask: return filled(value)")
    block = ga.asarray(values, device=x.device)
    if block.shape != (len(x), len(y)):
        raise ValueError(
            f"the kernel function must return shape {(len(x), len(y))} for blocks of shapes"
            f" {x.shape} and {y.shape}, not {block.shape}"
        )
    if block.dtype.kind == "c":
        raise TypeError(f"the kernel function must return real numbers, not {block.dtype}")
    return block


def _share(formula: Formula, x: ndarray, y: ndarray) -> ndarray:
    if formula.measure == "function":
        return call_kernel(formula, x, y)
    if formula.measure in ("dot", "cosine"):
        return x @ y.T
    if formula.sums_squares:
        return _squares(x[:, None], y[None])
    if formula.measure == "cityblock":
        return abs(x[:, None] - y[None]).sum(axis=2)
    largest: ndarray = ga.fmax.reduce(abs(x[:, None] - y[None]), axis=2)
    return largest


def accumulate(
    formula: Formula,
    sums: list[ndarray],
    x: Block,
    y: Block,
    result: np.dtype[Any],
    diagonal: int | None,
) -> Doubts | None:
    """Queue the work, without waiting. `diagonal` is the row where the matrix's enters, if any."""
    if x.centre is not None:
        return _expand(sums[0], x, y, result, diagonal)
    formula.merge(sums[0], _share(formula, x.values, y.values))
    if x.norms is not None and y.norms is not None:
        formula.merge(sums[1], x.norms[:, None])
        formula.merge(sums[2], y.norms[None])
    return None
