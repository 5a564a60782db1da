"""What ElementwiseKernel and ReductionKernel share: declared parameters, and a call's steps."""

from __future__ import annotations

import abc
import re
from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from gpuarr import _core
from gpuarr._compose._operands import device_of
from gpuarr._compose._outputs import check_output
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device
from gpuarr._runtime._recording import state
from gpuarr._user_kernels import _compiling, _parameters
from gpuarr._views._memory import shares_memory

_TAKEN_AS_THEY_ARE = (ndarray, int, float, complex, np.generic)
_REMEMBERED_CALLS = 256

Settings = TypeVar("Settings")  # a call's keywords
Plan = TypeVar("Plan")


class DeclaredKernel(abc.ABC, Generic[Settings, Plan]):
    _may_update_inputs: bool  # whether an output may be the very elements of an input

    def __init__(
        self,
        in_params: str,
        out_params: str,
        name: str,
        preamble: str,
        options: Iterable[str],
        reserved: Iterable[str],
    ) -> None:
        _compiling.check_text("preamble", preamble)
        _compiling.check_enclosed("preamble", preamble)
        _compiling.check_text("name", name)
        if not re.fullmatch(_parameters.IDENTIFIER, name):
            raise ValueError(f"name must be a C identifier, not {name!r}")
        self._parameters = _parameters.read_parameters(in_params, out_params, reserved)
        self._declarations = in_params, out_params
        self._input_count = sum(not parameter.is_output for parameter in self._parameters)
        self._has_raw = any(parameter.is_raw for parameter in self._parameters)
        self._name = name
        self._preamble = preamble
        self._options = _compiling.read_options(options)
        self._kernels: dict[str, _core.Kernel] = {}
        self._plans: dict[tuple[object, ...], Plan] = {}

    @property
    def name(self) -> str:
        """The kernel's name, in messages and drawings."""
        return self._name

    @abc.abstractmethod
    def _make_plan(self, values: list[Any], settings: Settings, device: Device | None) -> Plan:
        """Checks and works out all that follows from the values' types, shapes and strides."""

    @abc.abstractmethod
    def _launch(self, plan: Plan, values: list[Any], device: Device | None) -> None:
        """Adds any missing outputs to the values, and runs."""

    def _run(self, args: tuple[Any, ...], settings: Settings) -> Any:
        device = device_of(*args)
        given = self._read_arguments(args, device)
        if state.recorder is not None:
            given = self._convert_float_arguments(given)
        values = self._separate(given) if self._may_need_copies(given) else given
        key = (settings, *map(_describe, values))
        plan = self._plans.get(key)
        if plan is None:
            if len(self._plans) >= _REMEMBERED_CALLS:
                self._plans.clear()
            plan = self._plans[key] = self._make_plan(values, settings, device)
        self._launch(plan, values, device)
        outputs = written = values[self._input_count :]
        if values is not given:
            outputs = given[self._input_count :] or written
            for output, copy in zip(outputs, written, strict=True):
                if copy is not output:
                    output[...] = copy
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None

    def _read_arguments(self, args: tuple[Any, ...], device: Device | None) -> list[Any]:
        counts = self._input_count, len(self._parameters)
        if len(args) not in counts:
            raise TypeError(
                f"{self._name} takes {counts[0]} arguments, or {counts[1]} with its outputs,"
                f" not {len(args)}"
            )
        for position in range(self._input_count, len(args)):
            check_output(args[position], self._parameters[position].name)
        if self._has_raw:  # the operation indexes what is raw
            pairs = zip(self._parameters, args, strict=False)
            args = tuple(_core.lazy_scalar(x) if parameter.is_raw else x for parameter, x in pairs)
        return [
            x if isinstance(x, _TAKEN_AS_THEY_ARE) else _core.asarray(x, device=device)
            for x in args
        ]

    def _convert_float_arguments(self, given: list[Any]) -> list[Any]:
        """Those of a captured function are device scalars, but take their dtype as numbers do."""
        as_numbers = [0.0 if isinstance(x, ndarray) and x._is_weak else x for x in given]
        dtypes = _parameters.resolve_dtypes(self._parameters, as_numbers)
        return [
            x if x is number else x.astype(dtype)
            for x, number, dtype in zip(given, as_numbers, dtypes, strict=False)
        ]

    def _may_need_copies(self, given: list[Any]) -> bool:
        """A quick test that spares most calls `_separate`."""
        if self._has_raw or len(given) == self._input_count:
            return self._has_raw
        storages = [x._locate()[0] for x in given if isinstance(x, ndarray)]
        return len(set(storages)) < len(storages)

    def _separate(self, given: list[Any]) -> list[Any]:
        """The arguments, with copies for scattered raw arrays and for inputs that outputs hit."""
        values = list(given)
        for position, (parameter, x) in enumerate(zip(self._parameters, given, strict=False)):
            if isinstance(x, ndarray) and (
                self._is_overwritten(given, position) or (parameter.is_raw and not x._c_contiguous)
            ):
                values[position] = x.copy(order="C" if parameter.is_raw else "K")
        return values

    def _is_overwritten(self, given: list[Any], position: int) -> bool:
        parameter, array = self._parameters[position], given[position]
        for later in range(max(position + 1, self._input_count), len(given)):
            output = self._parameters[later]
            may_update = not (parameter.is_output or parameter.is_raw or output.is_raw)
            if self._may_update_inputs and may_update and _is_same_view(array, given[later]):
                continue
            if shares_memory(array, given[later]):
                if parameter.is_output:
                    raise ValueError(f"the outputs {parameter.name} and {output.name} overlap")
                return True
        return False

    def _check_outputs(self, values: Sequence[Any], shape: tuple[int, ...], reason: str) -> None:
        for parameter, array in zip(self._parameters, values, strict=False):
            if parameter.is_output and not parameter.is_raw and array.shape != shape:
                raise ValueError(
                    f"the output {parameter.name} has shape {array.shape}, but {reason} {shape}"
                )

    def _find_kernel(self, source: str, function: str) -> _core.Kernel:
        if source not in self._kernels:
            options = _compiling.with_toolkit_headers(source, self._options)
            reads_files = _compiling.reads_files(source, self._options)
            kernel = _core.Kernel(source, function, self._name, options, True, reads_files)
            self._kernels[source] = kernel
        return self._kernels[source]


def _describe(value: Any) -> object:
    return (value.dtype, value.shape, value.strides) if isinstance(value, ndarray) else type(value)


def _is_same_view(a: ndarray, b: ndarray) -> bool:
    return a._locate() == b._locate() and _describe(a) == _describe(b)


def convert(value: Any, dtype: np.dtype[Any]) -> Any:
    """Integers go as Python's, whose range the launch checks."""
    if isinstance(value, ndarray):
        return value
    return int(value) if dtype.kind in "biu" else dtype.type(value)
