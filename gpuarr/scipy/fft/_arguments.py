"""Reading the arguments that transforms share. What SciPy refuses is left for it to refuse."""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft

from gpuarr._compose._operands import cast, on_device
from gpuarr._core import ndarray
from gpuarr.scipy._serving import Served, read_integer, require_valid, serves

_NORMS = (None, "backward", "ortho", "forward")


def past_back_ends(method: Callable[..., Any]) -> Callable[..., Any]:
    """SciPy's own code for one of its transforms. Otherwise the call might come back to us."""

    @functools.wraps(method, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        with scipy.fft.set_backend("scipy", only=True):
            return method(*args, **kwargs)

    return call


def serve_transform(name: str, ours: Callable[..., Any]) -> Served[Callable[..., Any]]:
    return serves(past_back_ends(getattr(scipy.fft, name)))(ours)


def integers(values: Any) -> list[int]:
    """One or several."""
    return [*map(read_integer, values)] if np.iterable(values) else [read_integer(values)]


def one_axis(axis: Any, ndim: int) -> int:
    number = read_integer(axis)
    require_valid(-ndim <= number < ndim)
    return number % ndim


def several_axes(axes: Any, ndim: int) -> tuple[int, ...]:
    """At least one, and none twice. None names them all."""
    found = range(ndim) if axes is None else [one_axis(axis, ndim) for axis in integers(axes)]
    require_valid(0 < len(found) == len(set(found)))
    return tuple(found)


def lengths_and_axes(x: ndarray, s: Any, axes: Any) -> tuple[list[int], tuple[int, ...]]:
    if s is None:
        chosen = several_axes(axes, x.ndim)
        lengths = [x.shape[axis] for axis in chosen]
    else:
        given = integers(s)
        chosen = several_axes(range(-len(given), 0) if axes is None else axes, x.ndim)
        require_valid(len(given) == len(chosen))
        lengths = [x.shape[axis] if n == -1 else n for n, axis in zip(given, chosen, strict=True)]
    require_valid(min(lengths) > 0)
    return lengths, chosen


def as_several(n: Any, axis: Any) -> tuple[list[int] | None, list[int]]:
    """A length and an axis as `s` and `axes`."""
    require_valid(n is None or read_integer(n) > 0)
    return None if n is None else [n], [read_integer(axis)]


def check_options(norm: Any, workers: Any, plan: Any = None) -> None:
    require_valid(norm in _NORMS and plan is None)
    require_valid(workers is None or 0 != read_integer(workers) >= -(os.cpu_count() or 1))


def transformed_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.promote_types(dtype, np.float32 if dtype.kind in "fc" else np.float64)


def as_inexact(x: Any) -> ndarray:
    array = on_device(x)
    return cast(array, transformed_dtype(array.dtype))
