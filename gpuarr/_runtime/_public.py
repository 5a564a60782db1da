"""What makes a composed function public: real scalars as results, and NumPy for small calls."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

from gpuarr import _core

_T = TypeVar("_T")

# NumPy's function may stand in for one of ours only if it changes no argument, returns no view, and
# does no more work than its operands' sizes suggest. These are nanoseconds an element on the host.
_ELEMENT_TIMES = {
    1: """append argwhere average clip column_stack compress concatenate count_nonzero cross
    cumprod cumsum delete diff dstack flatnonzero hstack mean nonzero ptp roll round stack
    std trace trapezoid var vdot vstack allclose array_equal isclose nanmax nanmean nanmin nanstd
    nansum nanvar norm vector_norm""",
    20: """argsort cholesky det digitize eigh eigvalsh interp inv isin median percentile pinv
    quantile searchsorted slogdet solve sort svd svdvals unique""",
}
# For these, the work is the product of the sizes.
_MULTIPLYING = frozenset("convolve correlate dot inner kron outer take".split())
_TWINS = {name: time for time, names in _ELEMENT_TIMES.items() for name in names.split()}
_TWINS |= dict.fromkeys(_MULTIPLYING, 1)

# The references to an operand that NumPy's dispatch holds while it calls __array_function__.
_DISPATCH_HOLDERS = 5


def public(function: _T, numpys: object = None, home: dict[str, Any] | None = None) -> _T:
    """A Python function as programs see it; anything else as it is.

    `numpys` is the module or class that may have its twin, and `home` has its result tuples.
    """
    if not isinstance(function, FunctionType) or function.__module__.startswith("numpy"):
        return function
    name = function.__name__
    twin = getattr(numpys, name, None) if name in _TWINS else None
    if twin is None:
        holders = _DISPATCH_HOLDERS if name == "array_function" else 1
        return _named_as(function, _core.Function(function, holders=holders))
    if name == "argsort":
        twin = functools.partial(twin, kind="stable")  # as ours always is
    return with_twin(_norm if name == "norm" else twin, _TWINS[name], home)(function)


def with_twin(
    twin: Callable[..., Any], element_time: float = 1, home: dict[str, Any] | None = None
) -> Callable[[_T], _T]:
    """Makes a function public. Its small calls go to `twin`, which declines by raising."""

    def decorate(function: Any) -> Any:
        name = function.__name__
        multiplies = name in _MULTIPLYING
        wrapper = _core.Function(function, twin, name, element_time, multiplies, home or {})
        return _named_as(function, wrapper)

    return decorate


def _named_as(function: _T, wrapper: _core.Function) -> _T:
    return cast(_T, functools.update_wrapper(wrapper, cast(Any, function)))


def _norm(x: Any, *args: Any, **options: Any) -> Any:
    """NumPy's own spends most of a short vector's time on its arguments."""
    if args or options or x.ndim != 1 or x.dtype.char != "d":
        return np.linalg.norm(x, *args, **options)
    return np.sqrt(x.dot(x))


def ignoring_state() -> object:
    """NumPy's error state, as its context variable holds it, with every error ignored."""
    with np.errstate(all="ignore"):
        return np._core.umath._extobj_contextvar.get()  # type: ignore[attr-defined]
