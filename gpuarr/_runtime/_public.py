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


def public(function: _T, numpys: object = None, home: dict[str, Any] | None = None) -> _T:
    """A Python function as programs see it; anything else as it is.

    `numpys` is the module or class that may have its twin, and `home` has its result tuples.
    """
    if not isinstance(function, FunctionType):
        return function
    name = function.__name__
    twin = getattr(numpys, name, None) if name in _TWINS else None
    if name == "argsort" and twin is not None:
        twin = functools.partial(twin, kind="stable")  # as ours always is
    wrapper = with_twin(function, twin, _TWINS[name], home) if twin else _core.Function(function)
    return cast(_T, functools.update_wrapper(wrapper, function))


def with_twin(
    function: Callable[..., Any],
    twin: Callable[..., Any],
    element_time: float,
    home: dict[str, Any] | None = None,
) -> Callable[..., Any]:
    """A public function whose small calls go to `twin`, with NumPy's arrays in place of ours."""
    name = function.__name__
    wrapper = _core.Function(function, twin, name, element_time, name in _MULTIPLYING, home or {})
    return functools.update_wrapper(wrapper, function)


def ignoring_state() -> object:
    """NumPy's error state, as its context variable holds it, with every error ignored."""
    with np.errstate(all="ignore"):
        return np._core.umath._extobj_contextvar.get()  # type: ignore[attr-defined]
