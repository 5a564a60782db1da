"""ElementwiseKernel: from a call's arguments to a launch."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, SupportsIndex

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._exchange._pickling import check_version
from gpuarr._runtime._devices import Device
from gpuarr._user_kernels import _compiling, _loops, _parameters
from gpuarr._user_kernels._declared import DeclaredKernel, convert

_PICKLE_VERSION = 1


class _Plan(NamedTuple):
    """All about a launch that follows from its arguments' types, shapes and strides."""

    shape: tuple[int, ...]
    dtypes: list[np.dtype[Any]]
    loop: _loops.Loop
    kernel: _core.Kernel


class ElementwiseKernel(DeclaredKernel[int | None, _Plan]):
    """A kernel made of C++ statements on one element, for arguments that broadcast together.

    >>> squared = ga.ElementwiseKernel("T x, T y", "T z", "z = (x - y) * (x - y)", "squared")

    A parameter's type is a dtype's name, or one letter that stands for the dtype of its argument.
    A ``raw`` array is not broadcast: the operation indexes it, and may use ``i`` and
    ``_ind.size()``. `preamble` is C++ that comes before the kernel, and `options` go to NVRTC.
    """

    _may_update_inputs = True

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
        super().__init__(in_params, out_params, name, preamble, options, ("i", "_ind"))
        _compiling.check_text("operation", operation)
        _compiling.check_enclosed("operation", operation)
        self._operation = operation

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
        return self._run(args, None if size is None else operator.index(size))

    def _launch(self, plan: _Plan, values: list[Any], device: Device | None) -> None:
        shape, dtypes, loop, kernel = plan
        for dtype in dtypes[len(values) :]:
            values.append(_core.empty(shape, dtype, "C", device))
        if loop.blocks > 0:
            kernel(loop.blocks, _loops.THREADS, (*map(convert, values, dtypes), *loop.geometry))
        else:
            kernel._load(device)  # for the same errors as with elements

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
        self._check_outputs(values, shape, "the arguments broadcast to")
        return shape

    def _make_plan(self, values: list[Any], settings: int | None, device: Device | None) -> _Plan:
        dtypes = _parameters.resolve_dtypes(self._parameters, values)
        shape = self._find_shape(values, count=settings)
        outputs = [_core.empty(shape, dtype, "C", device) for dtype in dtypes[len(values) :]]
        text = "\n".join([self._preamble, self._operation, *self._options])
        uses_index = re.search(r"\bi\b", text) is not None
        loop = _loops.plan_loop(self._parameters, dtypes, values + outputs, shape, uses_index)
        source = _loops.write_source(
            self._parameters, loop.variant, self._preamble, self._operation
        )
        return _Plan(shape, dtypes, loop, self._find_kernel(source, "ga_elementwise"))
