"""What help() and inspect say of the ufuncs, each of which is an instance of one type."""

from __future__ import annotations

from collections.abc import Callable
from inspect import Parameter, Signature

from gpuarr._core import ufunc

_OPTIONS = {"where": True, "casting": "same_kind", "order": "K", "dtype": None, "subok": True}
_TYPE_DOC = "The type of the elementwise functions, such as gpuarr.add and gpuarr.exp."


class _PerInstance:
    """An attribute that is computed for each instance, and has a value for the type as well."""

    def __init__(self, compute: Callable[[ufunc], object], of_type: object) -> None:
        self._compute = compute
        self._of_type = of_type

    def __get__(self, instance: ufunc | None, owner: type | None = None) -> object:
        return self._of_type if instance is None else self._compute(instance)


def _signature(function: ufunc) -> Signature:
    inputs = ("x",) if function.nin == 1 else ("x1", "x2")
    parameters = [Parameter(name, Parameter.POSITIONAL_ONLY) for name in inputs]
    parameters.append(Parameter("out", Parameter.POSITIONAL_OR_KEYWORD, default=None))
    for name, default in _OPTIONS.items():
        parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default))
    return Signature(parameters)


def _doc(function: ufunc) -> str:
    name = function.__name__
    return f"{name}{_signature(function)}\n\nnumpy.{name}, computed lazily on the operands' device."


doc = _PerInstance(_doc, _TYPE_DOC)
signature = _PerInstance(_signature, None)
