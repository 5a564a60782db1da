"""What makes a composed function public: real scalars as results, and NumPy for small calls."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

from gpuarr import _core
from gpuarr._runtime import _twins

_T = TypeVar("_T")

# The references to an operand that NumPy's dispatch holds while it calls __array_function__.
_DISPATCH_HOLDERS = 5


def public(function: _T, numpys: object = None, home: dict[str, Any] | None = None) -> _T:
    """A Python function as programs see it; anything else as it is.

    `numpys` is the module or class that may have its twin, and `home` has its result tuples.
    """
    if not isinstance(function, FunctionType) or function.__module__.startswith("numpy"):
        return function
    name = function.__name__
    twin = _twins.find(name, numpys)
    if twin is None:
        holders = _DISPATCH_HOLDERS if name == "array_function" else 1
        return _named_as(function, _core.Function(function, holders=holders))
    return with_twin(twin, _twins.ELEMENT_TIMES[name], home)(function)


def with_twin(
    twin: Callable[..., Any], element_time: float = 1, home: dict[str, Any] | None = None
) -> Callable[[_T], _T]:
    """Makes a function public. Its small calls go to `twin`, which declines by raising."""

    def decorate(function: Any) -> Any:
        name = function.__name__
        multiplies = name in _twins.MULTIPLYING
        wrapper = _core.Function(function, twin, name, element_time, multiplies, home or {})
        return _named_as(function, wrapper)

    return decorate


def _named_as(function: _T, wrapper: _core.Function) -> _T:
    return cast(_T, functools.update_wrapper(wrapper, cast(Any, function)))


def ignoring_state() -> object:
    """NumPy's error state, as its context variable holds it, with every error ignored."""
    with np.errstate(all="ignore"):
        return np._core.umath._extobj_contextvar.get()  # type: ignore[attr-defined]
