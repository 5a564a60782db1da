"""Checking a matrix's index arrays, and remembering what follows from them until they change."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from gpuarr._compose._operands import device_of
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import stack
from gpuarr._runtime._recording import refuse_in_capture, state
from gpuarr.scipy import _serving
from gpuarr.scipy.sparse._storage import Matrix, arrays_of


class Pattern:
    """Where the entries are, known to be within bounds. Copies of a matrix share it."""

    def __init__(self, count: int, offsets: list[int] | None = None) -> None:
        self.count = count
        self.offsets = offsets or []  # of a DIA matrix
        # None until it has been asked.
        self.is_sorted: bool | None = None
        self.is_canonical: bool | None = None
        self.tiles: Any = None
        self.transposed: Pattern | None = None
        self._origin: weakref.ref[Pattern] | None = None

    def of_transpose(self) -> Pattern:
        """Not for DIA. Transposing twice leads back here."""
        other = self.transposed or (self._origin() if self._origin else None)
        if other is None:
            other = self.transposed = Pattern(self.count)
            other._origin = weakref.ref(self)
        return other


class Known:
    """A matrix has this pattern for as long as its stamp is this."""

    __slots__ = ("copy", "is_on_host", "pattern", "reads", "stamp")

    def __init__(self, stamp: list[object], pattern: Pattern, is_on_host: bool) -> None:
        self.stamp, self.pattern = stamp, pattern
        self.is_on_host = is_on_host  # whether SciPy made the last call
        self.copy: Any = None  # for SciPy to read
        self.reads = 0  # of single rows and elements on the device, since that was made


def stamp_of(matrix: Matrix) -> list[object]:
    """It changes when the index arrays do. It has a None if that can happen unseen."""
    arrays = arrays_of(matrix)
    stamp: list[object] = [matrix._shape, arrays[0].shape]
    for array in arrays[1:]:
        version = type(array) is ndarray and array._version
        stamp.append((version, array._changes) if version else None)
    return stamp


def known(matrix: Matrix) -> Known | None:
    last: Known | None = matrix._known
    if last is None:
        return None
    stamp = stamp_of(matrix)
    if None not in stamp:
        return last if last.stamp == stamp else None
    # A graph hides writes to the arrays that it reads. So each replay checks what it relies on.
    return last if state.recorder is not None and last.stamp[:2] == stamp[:2] else None


def remember(matrix: Matrix, pattern: Pattern, is_on_host: bool = False) -> Matrix:
    matrix.__dict__["_known"] = Known(stamp_of(matrix), pattern, is_on_host)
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
    pending = (indices.min(), indices.max()) if indices.size else ()
    first, count, has_fall, *extremes = _read(indptr[0], indptr[-1], falls, *pending)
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
    refuse_in_capture("check the indices of a sparse matrix: make one product with it beforehand")
    if _serving.is_for_scipy(device, max(x.size for x in indices)):
        indices = [array.get() for array in indices]
    pattern = check(matrix, (values, *indices))
    remember(matrix, pattern)
    return pattern
