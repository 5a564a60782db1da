"""The coefficients of the B-spline that passes through an array's elements."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.ndimage

from gpuarr import _core
from gpuarr._compose._dtypes import FLOAT64
from gpuarr._compose._operands import cast
from gpuarr._compose._templates import divided_up, launch, packed
from gpuarr._core import ndarray
from gpuarr._views._transposing import moveaxis
from gpuarr.scipy._serving import read_integer, require_valid, serves
from gpuarr.scipy.ndimage._arguments import (
    CONSTANT,
    MIRROR,
    REFLECT,
    WRAP,
    read_axis,
    read_input,
    read_mode,
    read_output_for,
    truncated,
)
from gpuarr.scipy.ndimage._parts import by_parts
from gpuarr.scipy.ndimage._windows import between_passes

# The roots within the unit circle of each B-spline's samples, taken as a polynomial.
_POLES = {
    2: (-0.1715728752538099,),
    3: (-0.2679491924311227,),
    4: (-0.36134122590022016, -0.013725429297339121),
    5: (-0.4305753470999738, -0.04309628820326465),
}
_OLD_REFLECT = -1  # as in prefilter.cuh
_WARP = 32
_ENOUGH_THREADS = 4096  # fewer lines than this are cut into chunks,
_SHORTEST_CHUNK = 4096  # of at least this length, which must not be under REACH in prefilter.cuh


def read_order(order: Any, lowest: int = 0) -> int:
    found = read_integer(order)
    require_valid(lowest <= found <= 5)
    return found


def read_tap_mode(mode: Any) -> int:
    """How coefficients go on past an edge. Two modes only say what becomes of coordinates."""
    found = read_mode(mode)
    return MIRROR if mode in ("wrap", "constant") else found


@functools.cache
def _reflection() -> int:
    """The installed SciPy's, so that a result does not depend on who computes it."""
    plateau = scipy.ndimage.spline_filter1d(np.ones(2), mode="reflect")
    return REFLECT if np.allclose(plateau, 1) else _OLD_REFLECT


def _filtered_along(samples: ndarray, axis: int, order: int, mode: int) -> ndarray:
    length, inner = samples.shape[axis], math.prod(samples.shape[axis + 1 :])
    if length == 1 or samples.size == 0:
        return samples.astype(FLOAT64)
    lines = samples.size // length
    if inner < min(lines, _WARP // 4):  # neighbouring threads must read neighbouring elements
        return moveaxis(_filtered_along(moveaxis(samples, axis, 0), 0, order, mode), 0, axis)
    values = packed(cast(samples, FLOAT64))
    peaks = abs(values).max(axis)
    chunk = max(_SHORTEST_CHUNK, divided_up(length, divided_up(_ENOUGH_THREADS, lines)))
    grid = divided_up(lines * divided_up(length, chunk), _WARP), _WARP
    gain = math.prod((1 - pole) * (1 - 1 / pole) for pole in _POLES[order])
    for pole in _POLES[order]:
        echo = pole ** (length - (mode == MIRROR))
        for is_backward in (False, True):
            results = _core.empty(values.shape, FLOAT64, "C", values.device)
            numbers = lines, length, inner, chunk, mode, pole, gain, echo
            launch("prefilter::recur", grid, [values, peaks], [results], [is_backward], numbers)
            values, gain = results, 1.0
    return values


def coefficients(
    samples: ndarray, axes: Iterable[int], order: int, tap_mode: int, dtype: np.dtype[Any] = FLOAT64
) -> ndarray:
    """For real samples and an order above 1. They are cut to `dtype` after each axis."""
    mode = {WRAP: WRAP, MIRROR: MIRROR, CONSTANT: MIRROR}.get(tap_mode) or _reflection()
    for axis in axes:
        samples = truncated(_filtered_along(samples, axis, order, mode), dtype)
    return packed(samples)


def _filter(array: ndarray, axes: Iterable[int], order: int, output: Any, mode: Any) -> Any:
    target = read_output_for(output, array)
    if order < 2 or array.ndim == 0:
        return target.deliver(array.astype(target.dtype, order="C"))
    tap_mode = read_tap_mode(mode)

    def apply(part: ndarray, dtype: np.dtype[Any], _: float) -> ndarray:
        return coefficients(part, axes, order, tap_mode, between_passes(dtype))

    return target.deliver(by_parts(apply, array, target.dtype))


@serves(scipy.ndimage.spline_filter1d)
def spline_filter1d(
    input: Any, order: Any = 3, axis: Any = -1, output: Any = np.float64, mode: Any = "mirror"
) -> Any:
    array = read_input(input, allow_complex=True)
    return _filter(array, [read_axis(axis, array.ndim)], read_order(order), output, mode)


@serves(scipy.ndimage.spline_filter)
def spline_filter(
    input: Any, order: Any = 3, output: Any = np.float64, mode: Any = "mirror"
) -> Any:
    array = read_input(input, allow_complex=True)
    return _filter(array, range(array.ndim), read_order(order, lowest=2), output, mode)
