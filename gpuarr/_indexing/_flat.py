"""`x.flat`: an array's elements as one sequence in C order, whatever its strides."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpuarr import _core
from gpuarr._compose._operands import device_of
from gpuarr._compose._outputs import check_output
from gpuarr._core import ndarray
from gpuarr._indexing._keys import read_item
from gpuarr._indexing._nonzero import flatnonzero
from gpuarr._indexing._positions import positions_by_mode, uploaded
from gpuarr._indexing._selection import Selection, in_flat_order, read_values
from gpuarr._indexing._taking import cycled
from gpuarr._runtime._public import public


def _only_item(key: Any) -> Any:
    items = key if isinstance(key, tuple) else (key,)
    if len(items) > 1 or any(item is None for item in items):
        raise IndexError(f"a flat iterator takes one integer, slice, array or mask, not {key!r}")
    return slice(None) if not items or items[0] is ... else read_item(items[0])


class flatiter:
    """The type of `x.flat`. It iterates over, reads and writes an array as if it had one axis."""

    __slots__ = ("_base", "_index")

    def __init__(self, base: ndarray) -> None:
        self._base = base
        self._index = 0

    @property
    def base(self) -> ndarray:
        """The array."""
        return self._base

    @property
    def index(self) -> int:
        """The flat position of the next element."""
        return self._index

    @property
    def coords(self) -> tuple[int, ...]:
        """The position of the next element along each axis."""
        return self._coordinates(self._index)

    def copy(self) -> ndarray:
        """Return the elements as a new vector."""
        return self._base.reshape(-1).copy()

    def __len__(self) -> int:
        return self._base.size

    def __iter__(self) -> Self:
        return self

    @public
    def __next__(self) -> ndarray:
        if self._index >= len(self):
            raise StopIteration
        self._index += 1
        return self[self._index - 1]

    @public
    def __getitem__(self, key: Any) -> ndarray:
        item = _only_item(key)
        if isinstance(item, int):
            return _core.strip(self._base)[self._element(item)]
        result, base = self._select(item).read(), self._base
        is_plain = type(base) is ndarray or result._is_scalar
        return result if is_plain else _core.retyped(result, type(base), base, True)

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        check_output(self._base, "the array")
        item = _only_item(key)
        if isinstance(item, int):
            _core.strip(self._base)[self._element(item)] = value
            return
        device_of(self._base, value)
        values = read_values(_core.strip(value), self._base)
        selection = self._select(item if isinstance(item, slice) else item.reshape(-1))
        if values.size:
            selection.write(cycled(values, selection.shape[0]))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self._base.reshape(-1).__array__(dtype, copy)

    def __eq__(self, other: object) -> ndarray:  # type: ignore[override]
        return self.copy() == other

    def __ne__(self, other: object) -> ndarray:  # type: ignore[override]
        return self.copy() != other

    def __lt__(self, other: ArrayLike) -> ndarray:
        return self.copy() < other

    def __le__(self, other: ArrayLike) -> ndarray:
        return self.copy() <= other

    def __gt__(self, other: ArrayLike) -> ndarray:
        return self.copy() > other

    def __ge__(self, other: ArrayLike) -> ndarray:
        return self.copy() >= other

    __hash__ = None  # type: ignore[assignment]

    def _coordinates(self, flat: int) -> tuple[int, ...]:
        inner = []
        for extent in reversed(self._base.shape[1:]):
            flat, along = divmod(flat, max(extent, 1))
            inner.append(along)
        return (flat, *reversed(inner))[: self._base.ndim]

    def _element(self, index: int) -> tuple[int, ...]:
        size = len(self)
        if not -size <= index < size:
            raise IndexError(f"index {index} is out of bounds for size {size}")
        return self._coordinates(index % size)

    def _select(self, item: Any) -> Selection:
        array, item = _core.strip(self._base), _core.strip(item)
        device_of(array, item)
        if isinstance(item, slice):
            span = range(array.size)[item]
            step = span.step if len(span) > 1 else 1
            positions = _core.positions([len(span)], span.start, [step], array.device)
        elif item.dtype != np.bool:
            positions = positions_by_mode(item, array.size, 0, "raise", array.device)
            return in_flat_order(array, positions)
        elif item.shape == (array.size,):
            positions = flatnonzero(uploaded(item, array.device))
        else:
            raise IndexError(
                f"boolean index of shape {item.shape} did not match a flat iterator of size"
                f" {array.size}"
            )
        return in_flat_order(array, positions, is_distinct=True)


def _fill(array: ndarray, values: ArrayLike) -> None:
    flatiter(array)[:] = values


FLAT = property(
    flatiter, _fill, doc="The elements as one sequence. Values assigned to it repeat to fill it."
)
