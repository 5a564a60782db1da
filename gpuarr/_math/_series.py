"""Evaluating numpy.polynomial's series on the device, by Clenshaw's recurrence, which fuses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuarr._compose._operands import all_on_device, as_result
from gpuarr._core import HostOnlyError, ndarray

# With the two highest terms left, of degrees n - 1 and n: what the higher takes from the term
# before them, and what it adds to the lower. Then the family's polynomial of degree 1.
_Step = Callable[[Any, Any, int], tuple[Any, Any]]
_FAMILIES: dict[str, tuple[_Step, Callable[[Any], Any]]] = {
    "cheb": (lambda high, x, n: (high, high * (2 * x)), lambda x: x),
    "herm": (lambda high, x, n: (high * (2 * (n - 1)), high * (x * 2)), lambda x: x * 2),
    "herme": (lambda high, x, n: (high * (n - 1), high * x), lambda x: x),
    "lag": (lambda high, x, n: (high * (n - 1) / n, high * (2 * n - 1 - x) / n), lambda x: 1 - x),
    "leg": (lambda high, x, n: (high * ((n - 1) / n), high * x * ((2 * n - 1) / n)), lambda x: x),
}
FAMILIES = ("poly", *_FAMILIES)


def _sum_series(family: str, x: ndarray, term: Callable[[int], Any], count: int) -> Any:
    if family == "poly":
        total = term(count - 1) + x * 0
        for degree in reversed(range(count - 1)):
            total = term(degree) + total * x
        return total
    step, linear = _FAMILIES[family]
    low, high = (term(count - 2), term(count - 1)) if count > 1 else (term(0), 0)
    for degree in range(count - 1, 1, -1):
        taken, added = step(high, x, degree)
        low, high = term(degree - 2) - taken, low + added
    return low + high * linear(x)


def _nested(family: str, points: Sequence[ndarray], coefficients: Any) -> Any:
    """The last point runs along the last of the leading axes, and the others make its terms."""
    if not points:
        return coefficients
    before = (slice(None),) * (len(points) - 1)

    def term(degree: int) -> Any:
        return _nested(family, points[:-1], coefficients[(*before, degree)])

    return _sum_series(family, points[-1], term, coefficients.shape[len(before)])


def evaluate(
    family: str, points: Sequence[Any], c: Any, *, tensor: bool = True, grid: bool = False
) -> ndarray:
    """A series in as many variables as there are arrays of points, or on the grid that they span.

    Coefficients on the host become the kernel's parameters.
    """
    arrays = all_on_device(*points, beside=c)
    if grid:
        ranks = [x.ndim for x in arrays]
        arrays = [x[(..., *[None] * sum(ranks[i + 1 :]))] for i, x in enumerate(arrays)]
    elif any(x.shape != arrays[0].shape for x in arrays):
        raise ValueError(f"the points' shapes {[x.shape for x in arrays]} are incompatible")
    terms = c if isinstance(c, ndarray) else np.asarray(c)
    terms = terms.reshape(terms.shape or 1)
    if terms.dtype.kind not in "fc":
        terms = terms.astype(np.float64)
    if 0 in terms.shape[: len(arrays)] or terms.ndim < len(arrays):
        raise HostOnlyError(f"coefficients of shape {terms.shape} lack terms for a variable")
    if tensor and terms.ndim > len(arrays):
        terms = terms[(..., *[None] * arrays[0].ndim)]
    result = _nested(family, arrays, terms)
    return as_result(result, result.dtype)
