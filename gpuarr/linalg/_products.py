"""Chains and powers of matrices, and the array API's forms of the main namespace's products."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import SupportsIndex

from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._compose._asarray import viewable
from gpuarr._compose._operands import all_on_device, on_device
from gpuarr._core import ndarray
from gpuarr._products import _contractions, _vectors
from gpuarr._products._contractions import dot
from gpuarr._views import _diagonals
from gpuarr.linalg._matrices import as_square, identities
from gpuarr.linalg._systems import inv


def matrix_power(a: ArrayLike, n: SupportsIndex) -> ndarray:
    """Return each square matrix to an integer power. A negative one raises the inverse."""
    base = as_square(a)
    try:
        exponent = operator.index(n)
    except TypeError as error:
        raise TypeError(f"exponent must be an integer, not {type(n).__name__}") from error
    if exponent == 0:
        return identities(base).copy()
    if exponent == 1:
        return viewable(a)
    if exponent < 0:
        base = inv(base)
    power = base
    for bit in f"{abs(exponent):b}"[1:]:
        power = power @ power
        if bit == "1":
            power = power @ base
    return power


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """Return the cross products of vectors of three elements. The other axes broadcast."""
    return _vectors.cross(x1, x2, axis=axis)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> ndarray:
    """Return a read-only view of each matrix's diagonal, `offset` places above the main one."""
    return _diagonals.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> ndarray:
    """Return the sum of each matrix's diagonal, `offset` places above the main one."""
    return diagonal(x, offset=offset).sum(-1, dtype)


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """Return ``x1 @ x2``."""
    return _core.matmul(x1, x2)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """Return the matrix of all products of the elements of two vectors."""
    left, right = on_device(x1, x2), on_device(x2, x1)
    if left.ndim != 1 or right.ndim != 1:
        raise ValueError(
            f"Input arrays must be one-dimensional, but have shapes {left.shape} and {right.shape}"
        )
    return _contractions.outer(left, right)


def tensordot(
    x1: ArrayLike, x2: ArrayLike, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> ndarray:
    """Return the sums of products over the last and first `axes` axes, or two lists of them."""
    return _contractions.tensordot(x1, x2, axes)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """Return the dot products of vectors along an axis, with `x1` conjugated."""
    return _vectors.vecdot(x1, x2, axis=axis)


def _best_splits(sides: list[int]) -> dict[tuple[int, int], int]:
    """Where to split each run of the chain, in which matrix k is sides[k] by sides[k + 1]."""
    count = len(sides) - 1
    costs = {(start, start + 1): 0 for start in range(count)}
    splits = {}
    for length in range(2, count + 1):
        for start in range(count - length + 1):
            stop = start + length
            costs[start, stop], splits[start, stop] = min(
                (costs[start, k] + costs[k, stop] + sides[start] * sides[k] * sides[stop], k)
                for k in range(start + 1, stop)
            )
    return splits


def multi_dot(arrays: Sequence[ArrayLike], *, out: ndarray | None = None) -> ndarray:
    """Return the product of matrices, in the cheapest order. The first and last may be vectors."""
    chain = all_on_device(*arrays, beside=out)
    if len(chain) < 2:
        raise ValueError(f"Expecting at least two arrays, not {len(chain)}")
    if len(chain) == 2:
        return dot(chain[0], chain[1], out)
    first, *inner, last = chain
    if any(x.ndim != 2 for x in inner) or not {first.ndim, last.ndim} <= {1, 2}:
        raise LinAlgError(f"multi_dot takes matrices, not shapes {[x.shape for x in chain]}")
    rows = len(first) if first.ndim == 2 else 1
    columns = last.shape[1] if last.ndim == 2 else 1
    splits = _best_splits([rows, *map(len, chain[1:]), columns])

    def product(start: int, stop: int, into: ndarray | None = None) -> ndarray:
        if stop - start == 1:
            return chain[start]
        split = splits[start, stop]
        return dot(product(start, split), product(split, stop), into)

    return product(0, len(chain), out)
