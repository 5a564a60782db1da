"""Which of NumPy's functions serve small calls, mended where ours promise more than they do.

A twin gets read-only NumPy arrays or lists, and declines a call by raising.
"""

from __future__ import annotations

import cmath
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

# NumPy's function may stand in for one of ours only if it changes no argument, warns of nothing
# that ours does not, and does no more work than its operands' sizes suggest. These are nanoseconds
# an element on the host.
_NAMES_BY_TIME = {
    1: """append argwhere average clip column_stack compress concatenate count_nonzero cross
    cumprod cumsum delete diff dstack flatnonzero hstack mean nonzero ptp roll round stack
    std trace trapezoid var vdot vstack allclose array_equal isclose nanmax nanmean nanmin nanstd
    nansum nanvar norm vector_norm convolve correlate dot einsum inner kron outer take""",
    20: """argsort cholesky det digitize eigh eigvalsh interp inv isin median percentile pinv
    quantile searchsorted slogdet solve sort svd svdvals unique""",
}
ELEMENT_TIMES = {name: time for time, names in _NAMES_BY_TIME.items() for name in names.split()}

# For these, the work is the product of the sizes.
MULTIPLYING = frozenset(
    "convolve correlate dot einsum inner kron outer percentile quantile take".split()
)

_LINALG_LOOPS = vars(np.linalg)["_umath_linalg"]


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("this call needs the general way")


def _argsort(x: Any, axis: Any = -1, kind: Any = None) -> Any:
    _require(kind is None or kind == "stable")
    return np.asarray(x).argsort(axis, "stable")


def _sort(x: Any, axis: Any = -1, kind: Any = None) -> Any:
    """A stable sort is many times slower, and shows only in the order of 0.0 and -0.0."""
    x = np.asarray(x)
    if kind is None and x.dtype.kind in "fc":
        kind = "stable" if x.dtype.kind == "c" or np.count_nonzero(x) < x.size - 1 else None
    else:
        _require(kind is None or kind == "stable")
    result = x.copy("K")
    result.sort(axis, kind)
    return result


def _cross(a: Any, b: Any, **options: Any) -> Any:
    """Some versions of NumPy take vectors of two elements."""
    _require(not options and np.shape(a)[-1] == np.shape(b)[-1] == 3)
    return np.cross(a, b)


def _inv(x: Any) -> Any:
    """NumPy's checks take longer than a small inverse. Its loop answers a singular one with NaN."""
    if x.ndim != 2 or x.dtype.char != "d":
        return np.linalg.inv(x)
    inverse = _LINALG_LOOPS.inv(x)
    return np.linalg.inv(x) if cmath.isnan(inverse.item(0)) else inverse


def _is_finite(x: Any) -> bool:
    return cmath.isfinite(np.vdot(x, x))


def _norm(x: Any, *args: Any, **options: Any) -> Any:
    may_factor = (args or "ord" in options) and np.ndim(x) > 1
    _require(not may_factor or _is_finite(x))
    return np.linalg.norm(x, *args, **options)


def _of_finite_values(twin: Callable[..., Any], x: Any, *args: Any, **options: Any) -> Any:
    """Ours refuse the others, on which LAPACK's iterations may never end."""
    _require(_is_finite(x))
    return twin(x, *args, **options)


def _without_overflow(twin: Callable[..., Any], x: Any, *args: Any, **options: Any) -> Any:
    """NumPy subtracts neighbours in their own type."""
    x = np.asarray(x)
    _require(x.dtype.kind != "i" or int(x.max()) - int(x.min()) <= np.iinfo(x.dtype).max)
    return twin(x, *args, **options)


def _without_warning(
    twin: Callable[..., Any], x: Any, axis: Any = None, *, keepdims: Any = False
) -> Any:
    """NumPy warns of a slice that is all NaN. It also sums float16 in float16."""
    x = np.asarray(x)
    starts_with_a_number = axis is None and not cmath.isnan(x.item(0))
    _require(x.dtype.char != "e" and (starts_with_a_number or not np.isnan(x).all(axis).any()))
    return twin(x, axis, keepdims=keepdims)


_REPLACEMENTS: dict[str, Callable[..., Any]] = {
    "argsort": _argsort,
    "cross": _cross,
    "inv": _inv,
    "nanmax": lambda x, axis=None, *, keepdims=False: np.fmax.reduce(x, axis, keepdims=keepdims),
    "nanmin": lambda x, axis=None, *, keepdims=False: np.fmin.reduce(x, axis, keepdims=keepdims),
    "norm": _norm,
    "sort": _sort,
}
_GUARDS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["eigh", "eigvalsh", "pinv", "svd", "svdvals"], _of_finite_values),
    **dict.fromkeys(["percentile", "quantile"], _without_overflow),
    **dict.fromkeys(["nanmean", "nanstd", "nanvar"], _without_warning),
}


def find(name: str, numpys: object) -> Callable[..., Any] | None:
    """The twin of our function of this name, if NumPy's module or class `numpys` has one."""
    twin = getattr(numpys, name, None) if name in ELEMENT_TIMES else None
    if twin is None:
        return None
    if name in _GUARDS:
        return functools.partial(_GUARDS[name], twin)
    return _REPLACEMENTS.get(name, twin)
