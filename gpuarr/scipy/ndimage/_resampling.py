"""Evaluating an array's spline at the coordinates that a mapping gives each result."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuarr import _core
from gpuarr._compose._dtypes import FLOAT64
from gpuarr._compose._operands import cast, on_device, on_host
from gpuarr._compose._templates import divided_up, launch
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr._padding._pad import pad
from gpuarr.scipy._serving import require_valid
from gpuarr.scipy.ndimage._arguments import CONSTANT, NEAREST, read_mode, read_real, truncated
from gpuarr.scipy.ndimage._parts import joined
from gpuarr.scipy.ndimage._splines import coefficients, read_order, read_tap_mode

LISTED, AFFINE, SCALED = range(3)  # as in resampling.cuh, which says what their numbers are

_MARGIN = 12  # by which SciPy pads an array for the modes that its prefilter lacks
_SHORT = 2**30  # up to so many elements are indexed with 32 bits
_THREADS = 128
_LONGEST_RUN = 16
_ENOUGH_THREADS = 2**18


class Mapping(NamedTuple):
    """From each index of a result to coordinates along an array's last axes."""

    kind: int
    axes: int
    shape: Shape
    numbers: Sequence[float] = ()
    listed: ndarray | None = None  # float64


class Spline(NamedTuple):
    """The arguments that say how to interpolate."""

    order: int
    mode: int
    tap_mode: int
    cval: Any
    prefilter: bool


def read_spline(array: ndarray, order: Any, mode: Any, cval: Any, prefilter: Any) -> Spline:
    require_valid(array.ndim > 0)
    cval = on_host(cval)
    for part in (np.real(cval), np.imag(cval)) if array.dtype.kind == "c" else (cval,):
        read_real(part)
    order = read_order(order)
    return Spline(order, read_mode(mode), read_tap_mode(mode), cval, order > 1 and bool(prefilter))


def _with_margin(array: ndarray, axes: int, spline: Spline) -> ndarray:
    widths = [(0, 0)] * (array.ndim - axes) + [(_MARGIN, _MARGIN)] * axes
    if spline.mode == NEAREST:
        return pad(array, widths, "edge")
    # The constant takes the array's dtype as NumPy's own padding converts it, or refuses to.
    constant = np.pad(np.empty(0, array.dtype), 1, constant_values=spline.cval)[0]
    return pad(array, widths, constant_values=constant)


def _evaluate(
    images: ndarray, mapping: Mapping, spline: Spline, margin: int, results: ndarray
) -> None:
    shape = (results.size,) if mapping.kind == LISTED else mapping.shape
    rows, columns = shape[0], math.prod(shape[1:])
    count = results.size // (rows * columns)
    # With few columns, runs would set a warp's results far apart.
    run = min(_LONGEST_RUN, divided_up(results.size, _ENOUGH_THREADS)) if columns >= 16 else 1
    runs = divided_up(rows, run)
    numbers = [*images.shape[-mapping.axes :], *shape, *mapping.numbers]
    table = on_device(np.array(numbers, FLOAT64), images)
    edges = spline.mode, spline.tap_mode, margin
    is_single = results.dtype != FLOAT64
    blends, is_long = spline.tap_mode == CONSTANT, images.size > _SHORT
    launch(
        "resampling::resample",
        (divided_up(count * runs * columns, _THREADS), _THREADS),
        [images, table, table if mapping.listed is None else mapping.listed],
        [results],
        [spline.order, mapping.axes, len(shape), mapping.kind, blends, is_long],
        [count, rows, columns, run, runs, *edges, is_single, read_real(spline.cval)],
    )


def _resampled_reals(array: ndarray, mapping: Mapping, spline: Spline, dtype: Any) -> ndarray:
    stacked = array.ndim - mapping.axes
    shape = (*array.shape[:stacked], *mapping.shape)
    margin = 0
    if spline.prefilter:
        if spline.tap_mode in (NEAREST, CONSTANT):
            array, margin = _with_margin(array, mapping.axes, spline), _MARGIN
        array = coefficients(array, range(stacked, array.ndim), spline.order, spline.tap_mode)
    if array.size == 0 or 0 in shape:
        return _core.full(shape, read_real(spline.cval), dtype, "C", array.device)
    results = _core.empty(shape, dtype, "C", array.device)
    _evaluate(array, mapping, spline, margin, results)
    return results


def _rounded(values: ndarray, dtype: np.dtype[Any]) -> ndarray:
    """float64 as SciPy's interpolation stores it: halves go away from zero, within the range."""
    limits = np.iinfo(dtype)
    if dtype == np.uint64:  # its cast of NaN is not 0
        values = _core.where(values > 0, values, 0)
    moved: Any = values + np.copysign(0.5, values)
    result = cast(moved.clip(float(limits.min), float(limits.max)), dtype)
    # No float64 is the greatest int64.
    return _core.where(values > 2.0**63, limits.max, result) if dtype == np.int64 else result


def resampled(array: ndarray, mapping: Mapping, spline: Spline, dtype: np.dtype[Any]) -> ndarray:
    """Axes before those that the mapping covers number separate images, and stay."""

    def part(name: str) -> ndarray:
        own = spline._replace(cval=getattr(np, name)(spline.cval))
        return _resampled_reals(getattr(array, name), mapping, own, np.finfo(dtype).dtype)

    if dtype.kind == "c":
        return joined(part("real"), part("imag"), dtype)
    values = _resampled_reals(array, mapping, spline, dtype if dtype.kind == "f" else FLOAT64)
    return _rounded(values, dtype) if dtype.kind in "iu" else truncated(values, dtype)
