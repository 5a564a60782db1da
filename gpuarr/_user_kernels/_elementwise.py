"""ElementwiseKernel: from a call's arguments to a launch."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, SupportsIndex

import numpy as np

from gpuarr import _core
from gpuarr._compose._operands import device_of
from gpuarr._compose._outputs import check_output
from gpuarr._core import ndarray
from gpuarr._exchange._pickling import check_version
from gpuarr._runtime._devices import Device
from gpuarr._runtime._recording import state
from gpuarr._user_kernels import _compiling, _loops, _parameters
from gpuarr._views._memory import shares_memory

_TAKEN_AS_THEY_ARE = (ndarray, int, float, complex, np.generic)
_REMEMBERED_CALLS = 256
_PICKLE_VERSION = 1


class _Plan(NamedTuple):
    """All about a launch that follows from its arguments' types, shapes and strides."""

    shape: tuple[int, ...]
    dtypes: list[np.dtype[Any]]
    loop: _loops.Loop
    kernel: _core.Kernel


class ElementwiseKernel:
    """A kernel made of C++ statements on one element, for arguments that broadcast together.

    >>> squared = ga.ElementwiseKernel("T x, T y", "T z", "z = (x - y) * (x - y)", "squared")

    A parameter's type is a dtype's name, or one letter that stands for the dtype of its argument.
    A ``raw`` array is not broadcast: the operation indexes it, and may use ``i`` and
    ``_ind.size()``. `preamble` is C++ that comes before the kernel, and `options` go to NVRTC.
    """

    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        *,
        preamble: str = "",
        options: Iterable[str] = (),
    ) -> None:
        for what, text in ("operation", operation), ("preamble", preamble):
            _compiling.check_text(what, text)
            _compiling.check_enclosed(what, text)
        _compiling.check_text("name", name)
        if not re.fullmatch(_parameters.IDENTIFIER, name):
            raise ValueError(f"name must be a C identifier, not {name!r}")
        self._parameters = _parameters.read_parameters(in_params, out_params)
        self._declarations = in_params, out_params
        self._input_count = sum(not parameter.is_output for parameter in self._parameters)
        self._has_raw = any(parameter.is_raw for parameter in self._parameters)
        self._name = name
        self._operation = operation
        self._preamble = preamble
        self._options = _compiling.read_options(options)
        self._kernels: dict[_loops.Variant, _core.Kernel] = {}
        self._plans: dict[tuple[object, ...], _Plan] = {}

    @property
    def name(self) -> str:
        """The kernel's name, in messages and drawings."""
        return self._name

    def __repr__(self) -> str:
        return f"<gpuarr.ElementwiseKernel {self._name}>"

    def __getstate__(self) -> dict[str, Any]:
        # A stored format: only the public class and plain data.
        return {
            "version": _PICKLE_VERSION,
            "arguments": (*self._declarations, self._operation, self._name),
            "keywords": {"preamble": self._preamble, "options": self._options},
        }

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_version(self, stored, _PICKLE_VERSION)
        ElementwiseKernel.__init__(self, *stored["arguments"], **stored["keywords"])

    def __call__(self, *args: Any, size: SupportsIndex | None = None) -> Any:
        """Run on the inputs, followed by all outputs or none, and return the outputs.

        One output comes as it is, and several as a tuple. `size` is the number of elements when
        every array is raw.
        """
        device = device_of(*args)
        given = self._read_arguments(args, device)
        if state.recorder is not None:
            given = self._convert_float_arguments(given)
        if not self._may_need_copies(given):
            outputs = self._launch(given, size, device)
        else:
            written = self._launch(self._separate(given), size, device)
            outputs = given[self._input_count :] or written
            for output, values in zip(outputs, written, strict=True):
                if values is not output:
                    output[...] = values
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None

    def _launch(
        self, values: list[Any], size: SupportsIndex | None, device: Device | None
    ) -> list[ndarray]:
        """Adds any missing outputs to the values, and returns all outputs."""
        count = None if size is None else operator.index(size)
        key = (count, *map(_describe, values))
        shape, dtypes, loop, kernel = self._plans.get(key) or self._make_plan(
            key, values, count, device
        )
        for dtype in dtypes[len(values) :]:
            values.append(_core.empty(shape, dtype, "C", device))
        if loop.blocks > 0:
            kernel(loop.blocks, _loops.THREADS, (*map(_convert, values, dtypes), *loop.geometry))
        else:
            kernel._load(device)  # for the same errors as with elements
        return values[self._input_count :]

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
            if may_update and _is_same_view(array, given[later]):
                continue
            if shares_memory(array, given[later]):
                if parameter.is_output:
                    raise ValueError(f"the outputs {parameter.name} and {output.name} overlap")
                return True
        return False

    def _find_shape(self, values: Sequence[Any], count: int | None) -> tuple[int, ...]:
        arrays = [
            pair
            for pair in zip(self._parameters, values, strict=False)
            if isinstance(pair[1], ndarray)
        ]
        shapes = [array.shape for parameter, array in arrays if not parameter.is_raw]
        if count is not None:
            if count < 0 or any(shapes):
                raise ValueError(
                    f"size must not be negative, and is only for calls whose arrays are all raw;"
                    f" it is {count}, beside the shapes {shapes}"
                )
            shapes.append((count,))
        elif (arrays and not shapes) or any(x.is_raw for x in self._parameters[len(values) :]):
            raise ValueError(f"{self._name} needs size=, or else its outputs and a non-raw array")
        shape = np.broadcast_shapes(*shapes)
        for parameter, array in arrays:
            if parameter.is_output and not parameter.is_raw and array.shape != shape:
                raise ValueError(
                    f"the output {parameter.name} has shape {array.shape}, but the arguments"
                    f" broadcast to {shape}"
                )
        return shape

    def _make_plan(
        self, key: tuple[object, ...], values: list[Any], count: int | None, device: Device | None
    ) -> _Plan:
        dtypes = _parameters.resolve_dtypes(self._parameters, values)
        shape = self._find_shape(values, count)
        outputs = [_core.empty(shape, dtype, "C", device) for dtype in dtypes[len(values) :]]
        text = "\n".join([self._preamble, self._operation, *self._options])
        uses_index = re.search(r"\bi\b", text) is not None
        loop = _loops.plan_loop(self._parameters, dtypes, values + outputs, shape, uses_index)
        if loop.variant not in self._kernels:
            self._kernels[loop.variant] = self._make_kernel(loop.variant)
        if len(self._plans) == _REMEMBERED_CALLS:
            self._plans.clear()
        plan = self._plans[key] = _Plan(shape, dtypes, loop, self._kernels[loop.variant])
        return plan

    def _make_kernel(self, variant: _loops.Variant) -> _core.Kernel:
        source = _loops.write_source(self._parameters, variant, self._preamble, self._operation)
        options = _compiling.with_toolkit_headers(source, self._options)
        reads_files = _compiling.reads_files(source, self._options)
        return _core.Kernel(source, "ga_elementwise", self._name, options, True, reads_files)


def _describe(value: Any) -> object:
    return (value.dtype, value.shape, value.strides) if isinstance(value, ndarray) else type(value)


def _is_same_view(a: ndarray, b: ndarray) -> bool:
    return a._locate() == b._locate() and _describe(a) == _describe(b)


def _convert(value: Any, dtype: np.dtype[Any]) -> Any:
    """Integers go as Python's, whose range the launch checks."""
    if isinstance(value, ndarray):
        return value
    return int(value) if dtype.kind in "biu" else dtype.type(value)
