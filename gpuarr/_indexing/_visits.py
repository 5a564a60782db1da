"""The order in which NumPy visits indexed elements, which follows its operands' memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from gpuarr._compose._axes import agreed_order, inverse_order
from gpuarr._core import ndarray
from gpuarr._indexing._positions import Index
from gpuarr._views._memory import may_share_memory


def apart_from(target: ndarray, operand: Index, order: Literal["A", "C"]) -> Index:
    """NumPy copies an operand that may overlap the target, and then follows the copy's memory."""
    is_shared = isinstance(operand, ndarray) and may_share_memory(target, operand, max_work=1)
    return operand.copy(order) if is_shared else operand


def steps_of(operand: Index, ndim: int) -> dict[int, int]:
    """Its strides by the axes of a broadcast result, where it varies."""
    return {
        ndim - operand.ndim + axis: stride
        for axis, stride in enumerate(operand.strides)
        if stride and operand.shape[axis] > 1
    }


def slowest_first(axes: range, steps: Sequence[dict[int, int]]) -> list[int]:
    """NumPy's iterator sorts from the fastest axis on, which shows where operands disagree."""
    rankings = [{axis: -abs(step) for axis, step in x.items()} for x in steps]
    return agreed_order(reversed(axes), rankings)[::-1]


class Visit(NamedTuple):
    """A way through a block: its axes, slowest first, and a slice for the direction of each."""

    order: list[int]
    directions: tuple[slice, ...]

    def to_c_order(self, block: ndarray) -> ndarray:
        return block[self.directions].transpose(self.order)

    def from_c_order(self, visited: ndarray) -> ndarray:
        return visited.transpose(inverse_order(self.order))[self.directions]


def visit_of(ndim: int, steps: Sequence[dict[int, int]]) -> Visit | None:
    """None stands for C order. An axis is reversed if all that vary along it run backwards."""
    order = slowest_first(range(ndim), steps)
    backwards = [max((x[axis] for x in steps if axis in x), default=0) < 0 for axis in range(ndim)]
    if order == sorted(order) and not any(backwards):
        return None
    return Visit(order, tuple(slice(None, None, -1 if flips else 1) for flips in backwards))
