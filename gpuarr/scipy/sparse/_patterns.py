"""Checking a matrix's index arrays, and remembering what follows from them until they change."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr._compose._operands import device_of
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import stack
from gpuarr._runtime._recording import state
from gpuarr.scipy import _serving
from gpuarr.scipy.sparse._storage import Matrix, arrays_of


class Pattern:
    """Where the entries are, known to be within bounds. Copies of a matrix share it."""

    __slots__ = ("count", "is_canonical", "is_sorted", "offsets", "tiles", "transposed")

    def __init__(self, count: int, offsets: list[int] | None = None) -> None:
        self.count = count
        self.offsets = offsets or []  # of a DIA matrix
        # None until it has been asked.
        self.is_sorted: bool | None = None
        self.is_canonical: bool | None = None
        self.tiles: Any = None
        self.transposed: Pattern | None = None


class Known:
    """A matrix has this pattern for as long as its stamp is this."""

    __slots__ = ("copy", "is_on_host", "pattern", "stamp")

    def __init__(self, stamp: object, pattern: Pattern, is_on_host: bool) -> None:
        self.stamp, self.pattern = stamp, pattern
        self.is_on_host = is_on_host  # whether SciPy made the last call
        self.copy: Any = None  # for SciPy to make products with


def stamp_of(matrix: Matrix) -> object:
    """It changes when the index arrays do. None if that can happen unseen."""
    values, *indices = arrays_of(matrix)
    stamp = [matrix._shape, values.shape]
    for array in indices:
        version = type(array) is ndarray and array._version
        if not version:
            return None
        stamp += (version, array._changes)
    return stamp


def known(matrix: Matrix) -> Known | None:
    last: Known | None = matrix._known
    return last if last is not None and last.stamp == stamp_of(matrix) else None


def remember(matrix: Matrix, pattern: Pattern, is_on_host: bool = False) -> Matrix:
    stamp = stamp_of(matrix)
    matrix.__dict__["_known"] = None if stamp is None else Known(stamp, pattern, is_on_host)
    return matrix


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(f"the sparse matrix is invalid: {fault}")


def _read(*scalars: Any) -> list[int]:
    """With one wait."""
    if isinstance(scalars[0], ndarray):
        return list(stack([scalar.astype(np.int64) for scalar in scalars]).tolist())
    return [int(scalar) for scalar in scalars]


def _check_range(name: str, low: int, high: int, extent: int) -> None:
    stray = low if low < 0 else high
    _require(low >= 0 and high < extent, f"{name} has {stray}, for an axis of length {extent}")


def _check_compressed(lines: int, length: int, values: Any, indices: Any, indptr: Any) -> Pattern:
    _require(values.shape == indices.shape, "data and indices differ in shape")
    _require(indptr.size == lines + 1, f"indptr has {indptr.size} elements, not {lines + 1}")
    falls = (indptr[1:] < indptr[:-1]).any()
    extremes = (indices.min(), indices.max()) if indices.size else ()
    first, count, has_fall, *extremes = _read(indptr[0], indptr[-1], falls, *extremes)
    _require(first == 0 and not has_fall, "indptr must start at 0 and never decrease")
    _require(0 <= count <= indices.size, f"indptr ends at {count}, of {indices.size} entries")
    if 0 < count < indices.size:  # the rest are spare
        extremes = _read(indices[:count].min(), indices[:count].max())
    if count:
        _check_range("indices", extremes[0], extremes[1], length)
    return Pattern(count)


def _check_coordinates(shape: tuple[int, ...], values: Any, *coords: Any) -> Pattern:
    _require(len(coords) == len(shape), f"coords has {len(coords)} arrays, not {len(shape)}")
    _require(all(x.shape == values.shape for x in coords), "data and coords differ in shape")
    if values.size:
        extremes = _read(*(extreme for x in coords for extreme in (x.min(), x.max())))
        for axis, extent in enumerate(shape):
            _check_range(f"coords[{axis}]", extremes[2 * axis], extremes[2 * axis + 1], extent)
    return Pattern(values.size)


def diagonal_pattern(shape: tuple[int, ...], width: int, offsets: list[int]) -> Pattern:
    rows, width = shape[0], min(width, shape[1])
    return Pattern(sum(max(min(rows + k, width) - max(k, 0), 0) for k in offsets), offsets)


def _check_diagonals(shape: tuple[int, ...], values: Any, offsets: Any) -> Pattern:
    _require(values.shape[:-1] == offsets.shape, "data needs one row for each of offsets")
    numbers = offsets.tolist()
    _require(len(set(numbers)) == len(numbers), "offsets has duplicate values")
    return diagonal_pattern(shape, values.shape[1], numbers)


def check(matrix: Any, arrays: tuple[Any, ...]) -> Pattern:
    """Raise ValueError unless these, all NumPy's or all ours, can be the matrix's arrays."""
    for array in arrays[1:]:
        _require(array.ndim == 1 and array.dtype.kind in "iu", "indices must be integer vectors")
    shape = matrix._shape
    if matrix._format == "coo":
        return _check_coordinates(shape, *arrays)
    if matrix._format == "dia":
        return _check_diagonals(shape, *arrays)
    lines, length = shape[::-1] if matrix._format == "csc" else (1, *shape)[-2:]
    return _check_compressed(lines, length, *arrays)


def pattern_of(matrix: Matrix) -> Pattern:
    """The matrix's arrays must be on a device. They are checked if they have changed."""
    last = known(matrix)
    if last is not None:
        return last.pattern
    values, *indices = arrays_of(matrix)
    device = device_of(values, *indices)
    assert device is not None
    if state.recorder is None and _serving.is_for_scipy(device, max(x.size for x in indices)):
        indices = [array.get() for array in indices]
    pattern = check(matrix, (values, *indices))
    remember(matrix, pattern)
    return pattern
