"""Offering a call to the operands that wrap arrays, such as Dask's, before anything moves."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._nesting import leaves
from gpuarr._core import ndarray
from gpuarr._runtime._memory import count_fallback

_INPUT_COUNTS = {"accumulate": 1, "reduce": 1, "reduceat": 2}
_REDUCTION_PARAMETERS = ("axis", "dtype", "out", "keepdims", "initial", "where")


def _has_own(protocol: str, value: object) -> bool:
    """Whether it has its own answer to a protocol. NumPy's subclasses expect NumPy's arrays."""
    is_array = isinstance(value, ndarray | np.ndarray | type)
    return not is_array and getattr(type(value), protocol, None) is not None


def _may_wrap_ours(value: object) -> bool:
    """False for what is itself data on the host, as a Series is."""
    return (
        _has_own("__array_function__", value)
        or not hasattr(value, "__array__")
        or isinstance(getattr(value, "data", None), ndarray)
    )


def _is_long(value: object) -> bool:
    """Such a list is mostly data, and is searched only if it starts with a wrapper."""
    return isinstance(value, list | tuple) and len(value) > 100


def _takers(protocol: str, values: Any) -> list[Any]:
    """One object of each type that may take device arrays as they are, subclasses first."""
    found: dict[type, Any] = {}
    for value in leaves([x for x in values if not _is_long(x) or _has_own(protocol, x[0])]):
        if _has_own(protocol, value) and _may_wrap_ours(value):
            found.setdefault(type(value), value)
    return sorted(found.values(), key=lambda x: sum(issubclass(kind, type(x)) for kind in found))


def _as_protocol_has_it(
    ufunc: np.ufunc, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The inputs, and all else by keyword, with `out` as a tuple or left out."""
    count = ufunc.nin if method == "__call__" else _INPUT_COUNTS.get(method, len(args))
    inputs, rest = args[:count], args[count:]
    named = {"out": rest} if method == "__call__" else dict(zip(_REDUCTION_PARAMETERS, rest))
    options = named | kwargs
    out = options.pop("out", None)
    outputs = out if isinstance(out, tuple) else (out,)
    return inputs, options if all(x is None for x in outputs) else options | {"out": outputs}


def _answers(numpys: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[Any]:
    ufunc = getattr(numpys, "__self__", numpys)
    if isinstance(ufunc, np.ufunc):
        method = "__call__" if numpys is ufunc else numpys.__name__
        inputs, options = _as_protocol_has_it(ufunc, method, args, kwargs)
        for taker in _takers("__array_ufunc__", (*inputs, *options.get("out", ()))):
            yield taker.__array_ufunc__(ufunc, method, *inputs, **options)
    elif hasattr(numpys, "_implementation"):  # NumPy dispatches this function
        takers = _takers("__array_function__", (*args, *kwargs.values()))
        for taker in takers:
            yield taker.__array_function__(numpys, (*map(type, takers), ndarray), args, kwargs)


def offer(numpys: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The result from an operand that takes our arrays where they are, or NotImplemented."""
    if any(isinstance(x, ndarray) for x in _core.arrays_among((*args, *kwargs.values()))):
        for answer in _answers(numpys, args, kwargs):
            if answer is not NotImplemented:
                count_fallback()
                return answer
    return NotImplemented
