"""What makes a composed function public: real scalars as results, and NumPy for small calls."""

from __future__ import annotations

import functools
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
        wrapper = _core.Function(function, name=name, holders=holders)
    else:
        time, multiplies = _twins.ELEMENT_TIMES[name], name in _twins.MULTIPLYING
        wrapper = _core.Function(function, twin, name, time, multiplies, home or {})
    return cast(_T, functools.update_wrapper(wrapper, function))


def ignoring_state() -> object:
    """NumPy's error state, as its context variable holds it, with every error ignored."""
    with np.errstate(all="ignore"):
        return np._core.umath._extobj_contextvar.get()  # type: ignore[attr-defined]
