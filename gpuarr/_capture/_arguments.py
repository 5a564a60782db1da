"""The arguments of a captured function: what it sees of each, and how a replay passes one on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._capture._copies import copy_into
from gpuarr._core import ndarray
from gpuarr._runtime._recording import Recorder
from gpuarr._subclassing._instances import is_instance

_FROZEN = (int, str, bytes, complex, type(None), type, np.dtype, slice, range, type(...))


def _describe(value: object) -> str:
    if is_instance(value):
        return f"a {type(value).__name__}"
    if isinstance(value, ndarray):
        return f"a {value.dtype} array of shape {value.shape} on {value.device}"
    if isinstance(value, np.ndarray | np.generic):
        return f"a NumPy {value.dtype} array of shape {value.shape}"
    return "a float" if type(value) is float else repr(value)


def is_scalar(value: Any) -> bool:
    """As opposed to an array without axes, which ``+=`` changes in place."""
    return not value.ndim and (isinstance(value, np.generic) or getattr(value, "_is_scalar", False))


class Argument:
    """One that is part of the graph, such as an int: each replay must repeat it."""

    is_written = False
    is_scalar = False

    def __init__(self, number: int, example: Any) -> None:
        self.number = number
        self.expected = _describe(example)
        self.stand_in = example

    def refuse(self, value: object) -> NoReturn:
        raise ValueError(
            f"argument {self.number} of this graph must be {self.expected}, as when it was"
            f" captured, not {_describe(value)}; capture the function again for that"
        )

    def check(self, value: Any) -> None:
        if type(value) is not type(self.stand_in) or value != self.stand_in:
            self.refuse(value)

    def example_from(self, value: Any) -> Any:
        """A checked value, as the example for another capture."""
        return value

    def load(self, value: Any) -> None:
        """Put a checked value where the graph reads it."""

    def view_builder(self, array: ndarray) -> Callable[[Sequence[Any]], ndarray] | None:
        """If the array is a view of this argument, what makes that view of a replay's values."""
        return None

    def settle(self, recorder: Recorder) -> None:
        """Find out whether the function has written to it."""

    def write_back(self, value: Any) -> None:
        """Pass the function's writes on."""


class Float(Argument):
    def __init__(self, number: int, example: float, recorder: Recorder) -> None:
        super().__init__(number, example)
        self.stand_in, self._place = recorder.parameter(np.float64)
        self.stand_in._is_weak = True
        recorder.floats.add(self.stand_in, self._place.item)

    def check(self, value: Any) -> None:
        if not isinstance(_core.real_scalar(value), float | int):
            self.refuse(value)

    def example_from(self, value: Any) -> float:
        return float(value)

    def load(self, value: Any) -> None:
        self._place[()] = value


class _Array(Argument):
    """The function works on a copy, since a graph's addresses are fixed."""

    def __init__(self, number: int, example: Any, recorder: Recorder, layout: Any) -> None:
        super().__init__(number, example)
        self._shape = example.shape
        self._dtype = example.dtype
        self._copy = _core.empty(example.shape, example.dtype, layout, recorder.device)
        recorder.tasks.keep(self._copy)
        self.is_scalar = is_scalar(example)
        self._prepare(recorder)
        self.stand_in = self._copy[()] if self.is_scalar else self._copy

    def _prepare(self, recorder: Recorder) -> None:
        """Add what must come before the function's own tasks."""

    def view_builder(self, array: ndarray) -> Callable[[Sequence[Any]], ndarray] | None:
        (memory, start), (own_memory, own_start) = array._locate(), self._copy._locate()
        if memory != own_memory:
            return None

        def build(values: Sequence[Any]) -> ndarray:
            value = values[self.number]
            is_alike = type(value) is ndarray and value.strides == self._copy.strides
            view: ndarray = (
                value._reinterpret(array.dtype, array.shape, array.strides, start - own_start)
                if is_alike
                else array.copy("K")
            )
            # A copy would swallow the writes that are meant for the argument.
            view._writeable &= is_alike and array._writeable
            return view

        return build

    def _check_layout(self, value: Any) -> None:
        if value.shape != self._shape or value.dtype != self._dtype:
            self.refuse(value)


class DeviceArray(_Array):
    def __init__(self, number: int, example: ndarray, recorder: Recorder) -> None:
        super().__init__(number, example, recorder, example)

    def check(self, value: Any) -> None:
        is_ours = type(value) is ndarray and value.device is self._copy.device
        if not is_ours and not (self.is_scalar and isinstance(value, np.generic)):
            self.refuse(value)
        self._check_layout(value)

    def load(self, value: Any) -> None:
        self._copy[...] = value

    def settle(self, recorder: Recorder) -> None:
        self.is_written = recorder.tasks.count_writes(self._copy) > 0

    def write_back(self, value: Any) -> None:
        value[...] = self._copy


class HostArray(_Array):
    _sent: NDArray[Any]
    _received: NDArray[Any]

    def __init__(self, number: int, example: Any, recorder: Recorder) -> None:
        super().__init__(number, example, recorder, "F" if np.isfortran(example) else "C")

    def _prepare(self, recorder: Recorder) -> None:
        array = self._copy
        recorder.host_storages.add(array._locate()[0])
        if array.size:
            self._sent = recorder.tasks.transfer(array, True)
        else:
            self._sent = np.empty(array.shape, array.dtype)

    def check(self, value: Any) -> None:
        if type(value) is not np.ndarray:
            if not isinstance(value, np.ndarray | np.generic):
                self.refuse(value)
            if isinstance(value, np.matrix) or hasattr(value, "mask"):
                raise ValueError(
                    f"argument {self.number} is a {type(value).__name__}, whose arithmetic a graph"
                    " would not follow; pass a plain NumPy array"
                )
        self._check_layout(value)

    def load(self, value: Any) -> None:
        copy_into(self._sent, value)

    def settle(self, recorder: Recorder) -> None:
        self.is_written = recorder.tasks.count_writes(self._copy) > 1
        if self.is_written:
            self._received = recorder.download(self._copy)

    def write_back(self, value: Any) -> None:
        copy_into(value, self._received)


def _is_frozen(value: object) -> bool:
    if isinstance(value, tuple):
        return all(_is_frozen(item) for item in value)
    return isinstance(value, _FROZEN) or callable(value)


def argument_for(number: int, example: Any, recorder: Recorder) -> Argument:
    if is_instance(example):
        raise TypeError(
            f"argument {number} is a {type(example).__name__}, whose attributes a graph would not"
            " follow; pass x.view(gpuarr.ndarray), or close over it"
        )
    if isinstance(example, ndarray):
        return DeviceArray(number, example, recorder)
    if isinstance(example, np.ndarray | np.generic):
        return HostArray(number, example, recorder)
    if isinstance(example, float):
        return Float(number, example, recorder)
    if not _is_frozen(example):
        raise TypeError(
            f"argument {number} is a {type(example).__name__}; a captured function takes arrays,"
            " floats, and constants such as ints and strings, and may close over anything else"
        )
    return Argument(number, example)
