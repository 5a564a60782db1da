"""Float arguments that reach a RawKernel by value, which each replay sets in its task."""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime._operators import python_operator
from gpuarr._runtime._recording import Recorder, state

_FORMATS = {2: "<e", 4: "<f", 8: "<d"}


class _Formula:
    """How the host works out a number."""

    def __init__(
        self, function: Callable[..., Any], operands: Sequence[_Formula], value: Any = None
    ) -> None:
        self.function = function
        self.operands = operands
        self.value = value
        self.is_needed = False


class _Launch:
    """A kernel's task, with a formula and a size for each parameter that follows the floats."""

    def __init__(self, task: int, name: str, parameters: list[tuple[_Formula, int] | None]) -> None:
        self._task = task
        self._name = name
        self._parameters = parameters
        self._sent: tuple[bytes | None, ...] = ()

    def update(self, tasks: _core.Recording) -> None:
        packed = tuple(
            None if parameter is None else self._pack(index, *parameter)
            for index, parameter in enumerate(self._parameters)
        )
        if packed != self._sent:
            tasks.set_parameters(self._task, packed)
            self._sent = packed

    def _pack(self, index: int, formula: _Formula, size: int) -> bytes:
        value = formula.value
        if isinstance(value, complex):
            raise TypeError(f"{self._name}: args[{index}] must be a real number, not {value}")
        try:
            return struct.pack(_FORMATS[size], value)
        except OverflowError:
            raise OverflowError(f"{self._name}: args[{index}] is out of range: {value}") from None


class Floats:
    """A capture's float arguments, Python's arithmetic on them, and the launches that take them."""

    def __init__(self) -> None:
        self.are_needed = False  # on the host
        self._launches: list[_Launch] = []
        # Operands come before their results.
        self._formulas: list[_Formula] = []
        # Holding the scalars would keep them from fusing. A new one replaces a dead one's entry.
        self._by_identity: dict[int, _Formula] = {}

    def add(self, scalar: ndarray, function: Callable[..., Any], *operands: Any) -> None:
        """Note that a scalar which stands for a float is ``function(*operands)``."""
        known = [formula for x in operands if (formula := self._find(x)) is not None]
        if len(known) < len(operands):
            self._by_identity.pop(id(scalar), None)
            return
        self._formulas.append(_Formula(function, known))
        self._by_identity[id(scalar)] = self._formulas[-1]

    def _find(self, value: Any) -> _Formula | None:
        if isinstance(value, ndarray):
            return self._by_identity.get(id(value))
        return _Formula(lambda: value, (), value)

    def add_launch(self, task: int, name: str, args: Sequence[Any], sizes: Sequence[int]) -> None:
        parameters: list[tuple[_Formula, int] | None] = [None] * len(args)
        for index, size in enumerate(sizes):
            if size == 0:
                continue
            formula = self._find(args[index])
            if formula is None:
                raise ValueError(
                    f"{name}: args[{index}] comes from a float argument of another capture; pass"
                    " it to this function as an argument"
                )
            formula.is_needed = True
            parameters[index] = formula, size
        self._launches.append(_Launch(task, name, parameters))

    def rounded(self, scalar: ndarray, digits: SupportsIndex, recorder: Recorder) -> ndarray:
        """Python rounds the exact decimal value, as no op does, so each replay asks Python."""
        formula = self._find(scalar)
        if formula is None:
            raise ValueError("round: this float is an argument of another capture")
        formula.is_needed = True
        count = operator.index(digits)
        [result] = recorder.supplied(lambda: ([round(formula.value, count)], lambda: None), ["f8"])
        result._is_weak = True
        self.add(result, round, scalar, count)
        return result

    def settle(self) -> None:
        """Forget the arithmetic that no replay needs."""
        for formula in reversed(self._formulas):
            for operand in formula.operands:
                operand.is_needed |= formula.is_needed
        self._formulas = [formula for formula in self._formulas if formula.is_needed]
        self._by_identity.clear()
        self.are_needed = bool(self._formulas)

    def update(self, tasks: _core.Recording) -> None:
        for formula in self._formulas:
            formula.value = formula.function(*[operand.value for operand in formula.operands])
        for launch in self._launches:
            launch.update(tasks)


def note_arithmetic(result: ndarray, ufunc_name: str, left: Any, right: Any) -> None:
    """The hook for an operator whose operands all are, or stand for, Python numbers."""
    if state.recorder is not None:
        operands = (left,) if right is None else (left, right)
        state.recorder.floats.add(result, python_operator(ufunc_name), *operands)


def note_launch(task: int, name: str, args: Sequence[Any], sizes: Sequence[int]) -> None:
    """The hook for a recorded launch. Sizes are 0 but for the scalars that it takes by value."""
    assert state.recorder is not None
    state.recorder.floats.add_launch(task, name, args, sizes)
