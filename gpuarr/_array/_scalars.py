"""Python's ways to round, for 0-d arrays and for the lazy scalars of a captured function."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, SupportsIndex

from gpuarr._core import ndarray
from gpuarr._math import _rounding
from gpuarr._runtime._recording import state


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
