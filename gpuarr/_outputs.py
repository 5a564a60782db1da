"""Checks on the `out` and `casting` arguments of composed functions."""

from typing import Any

import numpy as np

from gpuarr._core import ndarray
from gpuarr._typing import Casting


def check_output(array: object, name: str = "out") -> None:
    """Refuse anything that cannot be written in place."""
    if not isinstance(array, ndarray):
        raise TypeError(f"{name} must be a gpuarr array, not {type(array).__name__}")
    if array._is_scalar:
        raise TypeError(f"{name} must be an array, not a scalar")
    if not array._writeable:
        raise ValueError(f"{name} is read-only")


def check_cast(source: np.dtype[Any], target: np.dtype[Any], casting: Casting) -> None:
    if not np.can_cast(source, target, casting):
        raise TypeError(
            f"Cannot cast array data from {source!r} to {target!r}"
            f" according to the rule {casting!r}"
        )
