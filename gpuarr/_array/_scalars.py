"""The methods that scalars have in common with Python's numbers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, SupportsIndex

from gpuarr._core import ndarray
from gpuarr._math import _rounding
from gpuarr._runtime._recording import state


def _method_of_number(name: str, kinds: str, function: Callable[[Any], Any]) -> property:
    """A method that only scalars of some kinds have, so that `hasattr` tells the truth."""

    def bind(self: ndarray) -> Callable[[], Any]:
        if not self._is_scalar or self.dtype.kind not in kinds:
            owner = "a scalar" if self._is_scalar else "an array"
            raise AttributeError(f"{owner} of {self.dtype} has no attribute {name!r}")
        return lambda: function(self.item())

    return property(bind, doc=f"The `{name}` method of the scalar's value.")


def _rounded_by(function: Callable[[Any], int]) -> Callable[[ndarray], int]:
    """For `math.floor` and `math.ceil`, which would otherwise round an int64 to a float first."""

    def method(self: ndarray) -> int:
        return function(int(self) if self.dtype.kind in "iu" else float(self))

    return method


def round_method(self: ndarray, ndigits: SupportsIndex | None = None) -> ndarray | int:
    if not self._is_scalar:
        raise TypeError("the built-in round takes a scalar; for an array use its round method")
    if ndigits is None:
        nearest: int = round(self.item())
        return nearest
    if self._is_weak and state.recorder is not None:
        return state.recorder.floats.rounded(self, ndigits, state.recorder)
    return _rounding.round(self, ndigits)


def truncate(self: ndarray) -> int:
    if not self._is_scalar:
        raise TypeError("math.trunc takes a scalar; for an array use gpuarr.trunc")
    return int(self)


ceil = _rounded_by(math.ceil)
floor = _rounded_by(math.floor)
as_integer_ratio = _method_of_number("as_integer_ratio", "f", float.as_integer_ratio)
bit_count = _method_of_number("bit_count", "iu", int.bit_count)
hex = _method_of_number("hex", "f", float.hex)
is_integer = _method_of_number("is_integer", "iuf", lambda value: value % 1 == 0)
