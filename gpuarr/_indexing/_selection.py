"""The elements that positions select from an array: reading them, and assigning to them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._axes import inverse_order, with_trailing_axes
from gpuarr._compose._gathering import gather, scatter
from gpuarr._compose._outputs import fit_values
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr._indexing._positions import Index, raveled, unraveled, uploaded
from gpuarr._indexing._visits import Visit, apart_from, slowest_first, steps_of, visit_of

# Up to here, sorting on the host is quicker than looking for repeats on the device.
_MOST_SORTED_ON_HOST = 4096


def read_values(value: Any, target: ndarray) -> ndarray:
    """A value that is to be assigned, on the target's device and in its dtype."""
    if isinstance(value, ndarray):
        return value.astype(target.dtype, copy=False)
    if isinstance(value, int | float | complex | np.generic):
        return uploaded(np.asarray(value, target.dtype), target.device)
    return _core.asarray(value, target.dtype, device=target.device)


class Selection:
    """`view[:, ..., :, *positions]`, where the indexed axes start at `place`.

    The positions are int64 arrays that broadcast to `block`, and may still be on the host.
    `is_distinct` says that they are known not to repeat. `given_indices` are the arrays that
    the positions were made from, whose layout decides the order in which NumPy visits them.
    """

    __slots__ = ("block", "given_indices", "is_distinct", "place", "positions", "shape", "view")

    def __init__(
        self,
        view: ndarray,
        place: int,
        positions: Sequence[Index],
        block: Shape,
        is_distinct: bool = False,
        given_indices: Sequence[Index] = (),
    ) -> None:
        self.view = view
        self.place = place
        self.positions = positions
        self.block = block
        self.is_distinct = is_distinct
        self.given_indices = given_indices or positions
        self.shape = view.shape[:place] + block + view.shape[place + len(positions) :]

    def read(self) -> ndarray:
        """The elements, lazily and in C order. They are a scalar if they have no axes."""
        if 0 in self.shape:
            return _core.empty(self.shape, self.view.dtype, "C", self.view.device)
        elements = gather(self.view, self._on_every_axis(self.on_device()))
        return elements if self.shape else _core.as_scalar(elements)

    def read_as_indexing(self) -> ndarray:
        """The same in the memory order of NumPy's `x[key]`, which flat views and order="K" show."""
        elements = self.read()
        if elements.ndim < 2 or elements.size == 0:
            return elements
        order = self._memory_order()
        if order == sorted(order):
            return elements
        return elements.transpose(order).copy().transpose(inverse_order(order))

    def _memory_order(self) -> list[int]:
        """The result's axes, slowest first: those of the positions, and then the view's others."""
        start, stop = self.place, self.place + len(self.block)
        strides = self.view.strides[:start] + self.view.strides[start + len(self.positions) :]
        others = dict(zip([*range(start), *range(stop, len(self.shape))], map(abs, strides)))
        picked = list(range(start, stop))
        if self._picks_elements():
            steps = [steps_of(index, stop) for index in self.given_indices]
            picked = slowest_first(range(start, stop), steps)
        return picked + sorted(others, key=lambda axis: -others[axis])

    def _picks_elements(self) -> bool:
        return math.prod(self.shape) == math.prod(self.block)

    def assign(self, values: ndarray, given: Any, target: ndarray) -> None:
        """`write` in the order of NumPy's `target[key] = given`, from which `values` were read."""
        source = given if isinstance(given, ndarray | np.ndarray) else values
        indices = [index for index in self.given_indices if index.ndim]
        visit = self._visit(source, indices)
        if visit is not None:
            indices = [apart_from(target, index, "C") for index in indices]
            visit = self._visit(apart_from(target, source, "A"), indices)
        self.write(values, visit)

    def _visit(self, source: Index, indices: list[Index]) -> Visit | None:
        ndim = len(self.block)
        # NumPy keeps to C order for whole rows, and for a lone vector of indices.
        if not self._picks_elements() or (len(indices) <= 1 and ndim <= 1):
            return None
        steps = [steps_of(index, ndim) for index in indices]
        return visit_of(ndim, [steps_of(source, ndim + self._trailing_axes()), *steps])

    def write(self, values: ndarray, visit: Visit | None = None) -> None:
        """Assign values of the view's dtype. Of those that meet at an element, the last stays."""
        values = fit_values(values, self.shape)
        if 0 in self.shape:
            return
        positions = self.on_device()
        winners = None
        values_differ = math.prod(values.shape[self.place : self.place + len(self.block)]) > 1
        if values_differ and self._may_repeat():
            winners = self._winners(positions, visit)
        if winners is not None:
            winners = with_trailing_axes(winners, self._trailing_axes())
        scatter(self.view, self._on_every_axis(positions), values, winners)

    def _winners(self, positions: list[ndarray], visit: Visit | None) -> ndarray | None:
        if visit is None:
            return _core.winners_among(tuple(positions), self._extents())
        visited = [visit.to_c_order(_core.broadcast_to(along, self.block)) for along in positions]
        winners = self._winners(visited, None)
        return None if winners is None else visit.from_c_order(winners)

    def on_device(self) -> list[ndarray]:
        return [uploaded(along, self.view.device) for along in self.positions]

    def _extents(self) -> Shape:
        return self.view.shape[self.place : self.place + len(self.positions)]

    def _trailing_axes(self) -> int:
        return self.view.ndim - self.place - len(self.positions)

    def _may_repeat(self) -> bool:
        if self.is_distinct:
            return False
        if any(isinstance(along, ndarray) for along in self.positions):
            return True
        keys = np.ravel(raveled(self.positions, self._extents()))
        if keys.size <= _MOST_SORTED_ON_HOST:
            keys = np.sort(keys)
        return not (keys[1:] > keys[:-1]).all()

    def _on_every_axis(self, positions: list[ndarray]) -> list[ndarray]:
        if len(positions) == self.view.ndim:
            return positions
        ndim = len(self.shape)
        trailing = self._trailing_axes()
        return [
            *map(self._whole_axis, range(self.place)),
            *(with_trailing_axes(along, trailing) for along in positions),
            *map(self._whole_axis, range(ndim - trailing, ndim)),
        ]

    def _whole_axis(self, axis: int) -> ndarray:
        steps = [int(other == axis) for other in range(len(self.shape))]
        return _core.positions(self.shape, 0, steps, self.view.device)


def along_axis(array: ndarray, positions: ndarray, axis: int) -> Selection:
    """`array[:, ..., :, positions]`."""
    return Selection(array, axis, [positions], positions.shape)


def in_flat_order(array: ndarray, positions: ndarray, is_distinct: bool = False) -> Selection:
    """`array.flat[positions]`, whatever the strides."""
    view = array.reshape(-1) if array._c_contiguous else array
    return Selection(view, 0, unraveled(positions, view.shape), positions.shape, is_distinct)
