"""Operators whose other operand is no plain array or number, and yet means something to NumPy."""

from __future__ import annotations

import numbers
import operator
from decimal import Decimal
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._operands import as_result
from gpuarr._core import ndarray
from gpuarr._exchange._fallback import fall_back
from gpuarr._exchange._routing import has_hooks, is_readable
from gpuarr._exchange._wrappers import offer
from gpuarr._runtime._operators import python_operator


def _equal_element(number: Any, dtype: np.dtype[Any]) -> Any:
    """The value of a dtype that equals an exact number, or None."""
    try:
        with np.errstate(all="ignore"):
            element = dtype.type(float(number) if dtype.kind in "fc" else int(number))
    except (OverflowError, ValueError):
        return None
    return element if number == element.item() else None


def _equality(name: str, array: ndarray, other: object) -> Any:
    """`==` or `!=` on the device, where the type of the other operand allows; else None."""
    is_exact = isinstance(other, numbers.Rational | Decimal) and not isinstance(other, np.generic)
    element = _equal_element(other, array.dtype) if is_exact else None
    if element is not None:
        return python_operator(name)(array, element)
    # From Python 3.12, None has an __eq__ of its own.
    is_unlike = isinstance(other, str | bytes | None) or (
        type(other).__eq__ is object.__eq__ and not has_hooks(other) and not is_readable(other)
    )
    if is_exact or is_unlike:
        answers = _core.full(array.shape, name == "not_equal", bool, "C", array.device)
        return as_result(answers, answers.dtype)
    return None


def operate(name: str, left: Any, right: Any, in_place: bool) -> Any:
    """Apply the operator of this ufunc as NumPy's arrays do."""
    is_reflected = not isinstance(left, ndarray)
    other = left if is_reflected else right
    if name in ("equal", "not_equal") and (answers := _equality(name, left, right)) is not None:
        return answers
    opts_out = getattr(type(other), "__array_ufunc__", True) is None
    if getattr(type(other), "_takes_device_arrays", False):  # as our sparse matrices do
        return NotImplemented
    if other is None or (opts_out and not is_reflected and not in_place):
        return NotImplemented
    answer = offer(getattr(np, name), (left, right), {"out": (left,)} if in_place else {})
    if answer is not NotImplemented:
        return answer
    function = python_operator(name)
    if in_place:
        function = getattr(operator, "i" + function.__name__.rstrip("_"))
    return fall_back(f"{name} with a {type(other).__name__}", function, (left, right), {})
