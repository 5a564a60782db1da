"""Ufuncs and operators on instances of subclasses."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime._operators import python_operator
from gpuarr._subclassing._instances import (
    Stripped,
    is_instance,
    leader,
    overriders,
    overrides,
    wrapped,
)

_PROTOCOL = "__array_ufunc__"

# The parameters of each method that follow its inputs.
_OPTIONS = {
    "reduce": ("axis", "dtype", "out", "keepdims", "initial", "where"),
    "accumulate": ("axis", "dtype", "out"),
    "reduceat": ("axis", "dtype", "out"),
}


def ufunc_named(name: str) -> Any:
    """Ours, as programs see it, so that a hook can compare it with `add` or `matmul`."""
    return getattr(importlib.import_module("gpuarr"), name)


def _normalized(
    ufunc: Any, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The inputs, and all else by keyword. `out` is a tuple, or absent."""
    numpys = getattr(np, ufunc.__name__)
    count = {"__call__": numpys.nin, "reduce": 1, "accumulate": 1, "reduceat": 2}.get(method)
    inputs, rest = (args, ()) if count is None else (args[:count], args[count:])
    names = _OPTIONS.get(method, ("out",))
    if rest and method == "__call__":
        rest = (rest + (None,) * (numpys.nout - len(rest)),)
    if len(rest) > len(names) or any(name in kwargs for name in names[: len(rest)]):
        raise TypeError(f"{ufunc.__name__}.{method} got too many arguments, or one twice")
    options = dict(zip(names, rest, strict=False)) | kwargs
    out = options.pop("out", None)
    outputs = out if isinstance(out, tuple) else (out,)
    return inputs, options | ({"out": outputs} if any(x is not None for x in outputs) else {})


def _operands(inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    out = kwargs.get("out", ())
    return (*inputs, *(out if isinstance(out, tuple) else (out,)), kwargs.get("where"))


def _ask(
    takers: list[Any], ufunc: Any, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    for taker in takers:
        if taker.__array_ufunc__ is None:
            raise TypeError(
                f"operand {type(taker).__name__!r} does not support ufuncs (__array_ufunc__=None)"
            )
    for taker in takers:
        known = ufunc if is_instance(taker) else getattr(np, ufunc.__name__)
        answer = taker.__array_ufunc__(known, method, *inputs, **kwargs)
        if answer is not NotImplemented:
            return answer
    kinds = ", ".join(repr(type(x).__name__) for x in takers)
    raise TypeError(
        f"operand type(s) all returned NotImplemented from __array_ufunc__({ufunc!r}, {method!r},"
        f" ...): {kinds}"
    )


def _finished(
    results: Any, ufunc: Any, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Each result as the `out` that it is, or else in the class of the leading input."""
    is_elementwise = method in ("__call__", "outer")
    outputs = kwargs.get("out", ())
    source = leader(inputs if is_elementwise else inputs[:1]) if kwargs.get("subok", True) else None

    def finish(index: int, result: Any) -> Any:
        context = (ufunc, inputs + outputs, index) if is_elementwise else None
        out = outputs[index] if outputs else None
        if out is None:
            return wrapped(result, source, context)
        return wrapped(out, out, context) if is_elementwise and is_instance(out) else out

    if isinstance(results, tuple):
        return tuple(finish(index, result) for index, result in enumerate(results))
    return finish(0, results)


def _run(ufunc: Any, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    plain = Stripped(inputs, kwargs)
    if len(plain.kwargs.get("out", ())) == 1:
        plain.kwargs["out"] = plain.kwargs["out"][0]
    results = (ufunc if method == "__call__" else getattr(ufunc, method))(
        *plain.args, **plain.kwargs
    )
    return _finished(results, ufunc, method, inputs, kwargs)


def call_ufunc(name: str, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    ufunc = ufunc_named(name)
    inputs, options = _normalized(ufunc, method, args, kwargs)
    takers = overriders(_PROTOCOL, _operands(inputs, options))
    if any(map(is_instance, takers)):
        return _ask(takers, ufunc, method, inputs, options)
    return _run(ufunc, method, inputs, options)


def array_ufunc(values: tuple[Any, ...], keywords: tuple[str, ...]) -> Any:
    """What a subclass inherits as `__array_ufunc__`. The ufunc may be NumPy's or ours.

    The values are the ufunc, the method's name, the inputs, and then those of the keywords.
    """
    count = len(values) - len(keywords)
    ufunc, method, inputs = values[0], values[1], values[2:count]
    kwargs = dict(zip(keywords, values[count:], strict=True))
    if any(overrides(x, _PROTOCOL) for x in _operands(inputs, kwargs)):
        return NotImplemented
    if "out" in kwargs and not isinstance(kwargs["out"], tuple):
        kwargs["out"] = (kwargs["out"],)
    return _run(ufunc, method, inputs, kwargs)


def _yields_to(other: object, in_place: bool) -> bool:
    """Whether an array's operator leaves the work to the reflected one of its right operand."""
    if hasattr(type(other), _PROTOCOL):
        return getattr(other, _PROTOCOL) is None and not in_place
    return getattr(other, "__array_priority__", 0) > 0


def _simpler_power(base: Any, exponent: Any) -> str | None:
    """The ufunc that NumPy's `**` calls instead of `power`, if any."""
    if type(exponent) not in (int, float) or (exponent != 2 and base.dtype.kind not in "fc"):
        return None
    return {(int, 2): "square", (int, -1): "reciprocal", (float, 0.5): "sqrt"}.get(
        (type(exponent), exponent)
    )


def operate(name: str, left: Any, right: Any, in_place: bool) -> Any:
    """Apply the operator of this ufunc."""
    is_reflected = not isinstance(left, ndarray)
    if not is_reflected and _yields_to(right, in_place):
        return NotImplemented
    inputs: tuple[Any, ...] = (left, right)
    ufunc, kwargs = ufunc_named(name), {"out": (left,)} if in_place else {}
    takers = overriders(_PROTOCOL, inputs)
    if any(map(is_instance, takers)):
        if name == "power" and (simpler := _simpler_power(left, right)):
            ufunc, inputs = ufunc_named(simpler), inputs[:1]
        return _ask(takers, ufunc, "__call__", inputs, kwargs)
    form = "r" if is_reflected else "i" if in_place else ""
    method = getattr(ndarray, f"__{form}{python_operator(name).__name__.rstrip('_')}__")
    result = method(*map(_core.strip, reversed(inputs) if is_reflected else inputs))
    if result is NotImplemented:
        return result
    return _finished(result, ufunc, "__call__", inputs, kwargs)
