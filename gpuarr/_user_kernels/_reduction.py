"""ReductionKernel: from a call's arguments to its launches."""

from __future__ import annotations

import numbers
import operator
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, SupportsIndex

import numpy as np

from gpuarr import _core
from gpuarr._compose._axes import normalize_axes
from gpuarr._core import ndarray
from gpuarr._exchange._pickling import check_version
from gpuarr._runtime._devices import Device
from gpuarr._user_kernels import _compiling, _folds, _parameters
from gpuarr._user_kernels._declared import DeclaredKernel, convert

_RESERVED = ("_i", "_j", "_J", "_in_ind", "_out_ind", "_type_reduce")
_PICKLE_VERSION = 1


class _Settings(NamedTuple):
    axis: tuple[int, ...] | None
    keepdims: bool


class _Plan(NamedTuple):
    """All about a call that follows from its arguments' types, shapes and strides."""

    shape: tuple[int, ...]  # of the outputs
    dtypes: list[np.dtype[Any]]
    fold: _folds.Fold
    kernel: _core.Kernel


class ReductionKernel(DeclaredKernel[_Settings, _Plan]):
    """A kernel that maps elements, combines them along axes, and maps the totals, all in C++.

    >>> norm = ga.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "norm")

    Parameters are declared as in `ElementwiseKernel`. `map_expr` makes a term of the inputs, and
    `reduce_expr` combines two, ``a`` and ``b``, in any order, starting from `identity`.
    `post_map_expr` assigns the outputs from the total ``a``. Terms have the C++ type `reduce_type`,
    by default the first output's. `reduce_dims` is accepted for CuPy's sake, and changes nothing.
    """

    _may_update_inputs = False

    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: str | float | None,
        name: str = "reduce_kernel",
        reduce_type: str | None = None,
        reduce_dims: bool = True,
        preamble: str = "",
        options: Iterable[str] = (),
    ) -> None:
        super().__init__(in_params, out_params, name, preamble, options, _RESERVED)
        outputs = self._parameters[self._input_count :]
        if not outputs or any(output.name == "a" for output in outputs):
            raise ValueError("out_params must declare an output, and none that is named 'a'")
        if reduce_type is None:
            reduce_type = outputs[0].type
        self._texts = _folds.Expressions(
            map_expr, reduce_expr, post_map_expr, _read_identity(identity), reduce_type
        )
        for what, text in self._texts._asdict().items():
            _compiling.check_text(what, text)
            _compiling.check_enclosed(what, text)

    def __repr__(self) -> str:
        return f"<gpuarr.ReductionKernel {self._name}>"

    def __getstate__(self) -> dict[str, Any]:
        # A stored format: only the public class and plain data.
        keywords = {"name": self._name, "preamble": self._preamble, "options": self._options}
        return {
            "version": _PICKLE_VERSION,
            "arguments": self._declarations,
            "keywords": self._texts._asdict() | keywords,
        }

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_version(self, stored, _PICKLE_VERSION)
        ReductionKernel.__init__(self, *stored["arguments"], **stored["keywords"])

    def __call__(
        self,
        *args: Any,
        out: ndarray | None = None,
        axis: SupportsIndex | Sequence[SupportsIndex] | None = None,
        keepdims: bool = False,
    ) -> Any:
        """Reduce the inputs, which all outputs or none follow, and return the outputs.

        One output comes as it is, and may be given as `out`. Several come as a tuple.
        """
        if out is not None:
            if len(args) > self._input_count or len(self._parameters) > self._input_count + 1:
                raise TypeError(f"out= is for the only output of {self._name}, given only once")
            if len(args) < self._input_count:
                raise TypeError(f"{self._name} takes {self._input_count} inputs, not {len(args)}")
            args = (*args, out)
        if axis is not None:
            axis = tuple(map(operator.index, axis if isinstance(axis, Sequence) else [axis]))
        return self._run(args, _Settings(axis, bool(keepdims)))

    def _launch(self, plan: _Plan, values: list[Any], device: Device | None) -> None:
        shape, dtypes, fold, kernel = plan
        for dtype in dtypes[len(values) :]:
            values.append(_core.empty(shape, dtype, "C", device))
        size = fold.partial_bytes
        partials = _core.empty(size, np.uint8, "C", device) if size else None
        arguments = (*map(convert, values, dtypes), *fold.geometry)
        for grid, layout in fold.launches:
            kernel(grid, _folds.THREADS, (*arguments, layout, partials))
        if not fold.launches:
            kernel._load(device)  # for the same errors as with elements

    def _find_input_shape(self, values: list[Any]) -> tuple[int, ...]:
        pairs = zip(self._parameters[: self._input_count], values, strict=False)
        arrays = [(parameter, x) for parameter, x in pairs if isinstance(x, ndarray)]
        shapes = [array.shape for parameter, array in arrays if not parameter.is_raw]
        if (arrays and not shapes) or any(x.is_raw for x in self._parameters[len(values) :]):
            raise ValueError(f"{self._name} needs an input that is not raw, and any raw outputs")
        return np.broadcast_shapes(*shapes)

    def _make_plan(self, values: list[Any], settings: _Settings, device: Device | None) -> _Plan:
        dtypes = _parameters.resolve_dtypes(self._parameters, values)
        whole = self._find_input_shape(values)
        reduced = normalize_axes(settings.axis, len(whole))
        shape = tuple(
            1 if axis in reduced else extent
            for axis, extent in enumerate(whole)
            if settings.keepdims or axis not in reduced
        )
        self._check_outputs(values, shape, "the results have")
        if 0 in whole and 0 not in shape and not self._texts.identity:
            raise ValueError(f"{self._name} has no identity, so it cannot reduce an empty axis")
        outputs = [_core.empty(shape, dtype, "C", device) for dtype in dtypes[len(values) :]]
        text = "\n".join([self._preamble, *self._texts, *self._options])
        uses_index = re.search(r"\b_[ijJ]\b", text) is not None
        fold = _folds.plan_fold(
            self._parameters, dtypes, values + outputs, whole, reduced, uses_index
        )
        source = _folds.write_source(self._parameters, fold.variant, self._preamble, self._texts)
        return _Plan(shape, dtypes, fold, self._find_kernel(source, "ga_reduction"))


def _read_identity(identity: Any) -> Any:
    if identity is None:
        return ""
    if not isinstance(identity, numbers.Real | np.bool):
        return identity
    text = str(identity).lower()
    return {"inf": "1.0 / 0.0", "-inf": "-1.0 / 0.0", "nan": "0.0 / 0.0"}.get(text, text)
