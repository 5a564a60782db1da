"""Joining arrays along their usual axes, which are added where they are missing."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._compose._asarray import viewable
from gpuarr._compose._axes import at_least_vector, with_ndim
from gpuarr._compose._operands import all_on_device
from gpuarr._compose._typing import Casting
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import concatenate, listed


def _as_2d(array: ndarray) -> ndarray:
    return with_ndim(array, 2)


def _as_3d(array: ndarray) -> ndarray:
    return array if array.ndim > 2 else _as_2d(array)[:, :, None]


def _as_column(array: ndarray) -> ndarray:
    return array if array.ndim > 1 else _as_2d(array).T


def _one_or_all(widen: Callable[[ndarray], ndarray], values: tuple[ArrayLike, ...]) -> Any:
    results = tuple(widen(viewable(value)) for value in values)
    return results[0] if len(results) == 1 else results


def atleast_1d(*arys: ArrayLike) -> Any:
    """Return an array, or a tuple of them, with at least one axis."""
    return _one_or_all(at_least_vector, arys)


def atleast_2d(*arys: ArrayLike) -> Any:
    """Return an array, or a tuple of them, with at least two axes. A vector becomes a row."""
    return _one_or_all(_as_2d, arys)


def atleast_3d(*arys: ArrayLike) -> Any:
    """Return an array, or a tuple of them, with at least three axes. A matrix gains a last one."""
    return _one_or_all(_as_3d, arys)


def _pieces(widen: Callable[[ndarray], ndarray], arrays: Any) -> list[ndarray]:
    return [widen(piece) for piece in all_on_device(*listed(arrays, "stack"))]


def vstack(
    tup: Sequence[ArrayLike], *, dtype: DTypeLike | None = None, casting: Casting = "same_kind"
) -> ndarray:
    """Return arrays joined along the first axis. Vectors become rows."""
    return concatenate(_pieces(_as_2d, tup), 0, dtype=dtype, casting=casting)


def hstack(
    tup: Sequence[ArrayLike], *, dtype: DTypeLike | None = None, casting: Casting = "same_kind"
) -> ndarray:
    """Return arrays joined along the second axis, or vectors end to end."""
    pieces = _pieces(at_least_vector, tup)
    return concatenate(pieces, int(pieces[0].ndim > 1), dtype=dtype, casting=casting)


def dstack(tup: Sequence[ArrayLike]) -> ndarray:
    """Return arrays joined along the third axis."""
    return concatenate(_pieces(_as_3d, tup), 2)


def column_stack(tup: Sequence[ArrayLike]) -> ndarray:
    """Return arrays joined along the second axis. Vectors become columns."""
    return concatenate(_pieces(_as_column, tup), 1)


def append(arr: ArrayLike, values: ArrayLike, axis: SupportsIndex | None = None) -> ndarray:
    """Return a copy with more values at the end of an axis. Without one, both are flattened."""
    return concatenate(all_on_device(arr, values), axis)


def _blocks(nested: Any, depth: int = 0) -> Iterator[tuple[Any, int]]:
    """Each block, and how many lists enclose it."""
    if isinstance(nested, tuple):
        raise TypeError("block takes nested lists, not tuples")
    if not isinstance(nested, list):
        yield nested, depth
        return
    if not nested:
        raise ValueError(f"the lists of blocks cannot be empty, but one at depth {depth} is")
    for item in nested:
        yield from _blocks(item, depth + 1)


def _assemble(nested: Any, pieces: Iterator[ndarray], depth: int) -> ndarray:
    if depth == 0:
        return next(pieces)
    return concatenate([_assemble(item, pieces, depth - 1) for item in nested], -depth)


def block(arrays: Any) -> ndarray:
    """Return an array put together from nested lists. The innermost run along the last axis."""
    blocks, depths = zip(*_blocks(arrays), strict=True)
    if len(set(depths)) > 1:
        raise ValueError(f"list depths are mismatched: blocks lie at {sorted(set(depths))}")
    pieces = all_on_device(*blocks)
    ndim = max(depths[0], *(piece.ndim for piece in pieces))
    result = _assemble(arrays, (with_ndim(piece, ndim) for piece in pieces), depths[0])
    return result if depths[0] else _core.asarray(result, copy=True)
