"""Operators whose other operand is no plain array or number, and yet means something to NumPy."""

from __future__ import annotations

import numbers
from decimal import Decimal
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._operands import as_result
from gpuarr._core import ndarray
from gpuarr._exchange._fallback import fall_back
from gpuarr._runtime._operators import python_operator


def _equal_element(number: Any, dtype: np.dtype[Any]) -> Any:
    """The value of a dtype that equals an exact number, or None."""
    try:
        with np.errstate(all="ignore"):
            element = dtype.type(float(number) if dtype.kind in "fc" else int(number))
    except (OverflowError, ValueError):
        return None
    return element if number == element.item() else None


def _compare(name: str, array: ndarray, other: object) -> Any:
    is_exact = isinstance(other, numbers.Rational | Decimal)
    element = _equal_element(other, array.dtype) if is_exact else None
    if element is not None:
        return python_operator(name)(array, element)
    # From Python 3.12, None has an __eq__ of its own.
    if is_exact or isinstance(other, str | bytes | None) or type(other).__eq__ is object.__eq__:
        answers = _core.full(array.shape, name == "not_equal", bool, "C", array.device)
        return as_result(answers, answers.dtype)
    return _on_host(name, array, other)


def _on_host(name: str, left: object, right: object) -> Any:
    other = type(right if isinstance(left, ndarray) else left).__name__
    return fall_back(f"{name} with a {other}", python_operator(name), (left, right), {})


def operate(name: str, left: Any, right: Any) -> Any:
    """Apply the operator of this ufunc to a numpy.matrix, or `==` or `!=` to any object."""
    if isinstance(left, np.matrix) or isinstance(right, np.matrix):
        # The result must be a matrix too, or a later `*` would change its meaning.
        return _on_host(name, left, right)
    has_own_rules = hasattr(type(right), "__array_ufunc__") or hasattr(right, "__array_priority__")
    if has_own_rules and not isinstance(right, str):
        return NotImplemented
    return _compare(name, left, right)
