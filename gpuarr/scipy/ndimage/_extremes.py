"""Minimum and maximum filters."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
import scipy.ndimage

from gpuarr._compose._dtypes import FLOAT64
from gpuarr._compose._operands import cast
from gpuarr._core import ndarray
from gpuarr._runtime._warnings import warn
from gpuarr.scipy._serving import require_valid, serves
from gpuarr.scipy.ndimage._arguments import (
    one_each,
    read_axes,
    read_host_array,
    read_input,
    read_mode,
    read_output_for,
    read_real,
)
from gpuarr.scipy.ndimage._tiles import Kernel, Window, line_window, slide, uploaded
from gpuarr.scipy.ndimage._windows import (
    Pass,
    border_of,
    holds,
    in_passes,
    mirrored,
    read_pass,
    read_passes,
    read_window,
    within_float64,
)


class Element(NamedTuple):
    """A structuring element: a box of some size, or a footprint with or without heights."""

    size: Any
    footprint: Any
    heights: Any
    origin: Any

    def turned(self, count: int) -> Element:
        """Its mirror image, on so many axes."""
        sizes = one_each(self.size if self.footprint is None else self.footprint.shape, count)
        origins = list(map(mirrored, sizes, one_each(self.origin, count)))
        footprint, heights = (
            x if x is None else np.flip(x) for x in (self.footprint, self.heights)
        )
        return Element(self.size, footprint, heights, origins)


def warn_of_unused_size(size: Any, footprint: Any) -> None:
    if size is not None and footprint is not None:
        warn(UserWarning("ignoring size because footprint is set"))  # SciPy's, for users' filters


def read_element(size: Any, footprint: Any, structure: Any, origin: Any) -> Element:
    warn_of_unused_size(size, footprint)
    if footprint is None and structure is None:
        require_valid(size is not None)
        return Element(size, None, None, origin)
    heights = None if structure is None else read_host_array(structure, np.float64)
    flags = np.ones_like(heights, bool) if footprint is None else read_host_array(footprint, bool)
    if heights is not None and flags.size and not flags.any():  # SciPy would crash
        raise ValueError("the footprint must have a true element")
    require_valid(flags.any() and (heights is None or heights.shape == flags.shape))
    if heights is None and flags.all():
        return Element(flags.shape, None, None, origin)
    return Element(None, flags, heights, origin)


def _along_line(
    is_greatest: bool, array: ndarray, one: Pass, dtype: np.dtype[Any], constant: float
) -> ndarray:
    border = border_of(one.mode, constant)
    if array.itemsize == 8 or not holds(array.dtype, border[1]):  # SciPy compares in float64
        array = cast(array, FLOAT64)
    kernel = Kernel("box_filters::extremes", (is_greatest,), max(array.itemsize, 4))
    window = line_window(array.ndim, one.axis, one.size, one.before)
    return slide(kernel, array, dtype, window, border, (one.size,))


def under_footprint(
    array: ndarray,
    dtype: np.dtype[Any],
    window: Window,
    border: tuple[int, float],
    is_greatest: bool,
    heights: ndarray | None = None,
) -> ndarray:
    """The extremes of the places that the window's footprint flags, of which there must be one."""
    constants = (is_greatest, heights is not None)
    kernel = Kernel("order_filters::extremes", constants, max(array.itemsize, 4))
    return slide(kernel, array, dtype, window, border, (window.flagged,), heights)


def extremes(
    array: ndarray,
    element: Element,
    dtype: np.dtype[Any],
    mode: Any,
    cval: Any,
    axes: Any,
    is_greatest: bool,
) -> ndarray:
    chosen, constant = read_axes(axes, array.ndim), read_real(cval)
    if element.footprint is None:
        passes = read_passes(array.ndim, chosen, element.size, element.origin, mode)
        return in_passes(
            functools.partial(_along_line, is_greatest), array, passes, dtype, constant
        )
    box = read_window(element.footprint.shape, element.origin, chosen, array.ndim)
    window = Window(box.shape, box.before, element.footprint.tobytes())
    code = read_mode(mode)
    if element.heights is None:
        array, constant = within_float64(array, constant)
        return under_footprint(array, dtype, window, (code, constant), is_greatest)
    heights = element.heights[element.footprint] * (1 if is_greatest else -1)
    taps = uploaded(heights.tobytes(), FLOAT64, array.device)
    return under_footprint(array, dtype, window, (code, constant), is_greatest, taps)


def filter_by_extremes(
    input: Any, element: Element, output: Any, mode: Any, cval: Any, axes: Any, is_greatest: bool
) -> Any:
    array = read_input(input)
    out = read_output_for(output, array)
    return out.deliver(extremes(array, element, out.dtype, mode, cval, axes, is_greatest))


def _along_axis(
    input: Any,
    size: Any,
    axis: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    is_greatest: bool,
) -> Any:
    array = read_input(input)
    out, one = read_output_for(output, array), read_pass(array.ndim, axis, size, origin, mode)
    return out.deliver(_along_line(is_greatest, array, one, out.dtype, read_real(cval)))


@serves(scipy.ndimage.minimum_filter1d)
def minimum_filter1d(
    input: Any,
    size: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Any:
    return _along_axis(input, size, axis, output, mode, cval, origin, is_greatest=False)


@serves(scipy.ndimage.minimum_filter)
def minimum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    element = read_element(size, footprint, None, origin)
    return filter_by_extremes(input, element, output, mode, cval, axes, is_greatest=False)


@serves(scipy.ndimage.maximum_filter1d)
def maximum_filter1d(
    input: Any,
    size: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Any:
    return _along_axis(input, size, axis, output, mode, cval, origin, is_greatest=True)


@serves(scipy.ndimage.maximum_filter)
def maximum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    element = read_element(size, footprint, None, origin)
    return filter_by_extremes(input, element, output, mode, cval, axes, is_greatest=True)
