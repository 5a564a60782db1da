"""Gaussian and uniform filters."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
import scipy.ndimage

from gpuarr import _core
from gpuarr._compose._operands import on_host
from gpuarr._compose._templates import divided_up, launch, packed
from gpuarr._core import ndarray
from gpuarr.scipy._serving import read_integer, require_valid, serves
from gpuarr.scipy.ndimage._arguments import (
    one_each,
    read_axes,
    read_axis,
    read_input,
    read_mode,
    read_output_as_given,
    read_output_for,
)
from gpuarr.scipy.ndimage._correlation import Line, correlate_lines, line_of
from gpuarr.scipy.ndimage._parts import by_parts
from gpuarr.scipy.ndimage._tiles import OUTPUT_DTYPES, Kernel, line_window, slide
from gpuarr.scipy.ndimage._windows import Pass, border_of, in_passes, read_pass, read_passes

_LEAST_SIGMA = 1e-15  # SciPy passes over an axis with no more
_RUNNING_THREADS = 64
_MOST_RUNNING_BLOCKS = 2048


@functools.lru_cache(maxsize=64, typed=True)
def _gaussian(sigma: Any, order: Any, radius: int) -> Line:
    """SciPy's own weights, to the last bit: its response to an impulse."""
    impulse = np.zeros(2 * radius + 1)
    impulse[radius] = 1
    response = scipy.ndimage.gaussian_filter1d(
        impulse, sigma, order=order, mode="constant", radius=radius
    )
    return line_of(response[::-1])


def _gaussian_pass(
    axis: int, sigma: Any, order: Any, mode: Any, truncate: Any, radius: Any
) -> Pass:
    sigma = sigma[()] if isinstance(sigma, np.ndarray) else sigma
    if radius is None:
        radius = int(truncate * float(sigma) + 0.5)
    require_valid(read_integer(radius) >= 0)
    line = _gaussian(sigma, order, int(radius))
    return Pass(axis, line.size, line.size // 2, read_mode(mode), line)


@serves(scipy.ndimage.gaussian_filter1d)
def gaussian_filter1d(
    input: Any,
    sigma: Any,
    axis: Any = -1,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: Any = 4.0,
    *,
    radius: Any = None,
) -> Any:
    array = read_input(input, allow_complex=True)
    one = _gaussian_pass(read_axis(axis, array.ndim), on_host(sigma), order, mode, truncate, radius)
    out = read_output_for(output, array)
    return out.deliver(correlate_lines(array, [one], out.dtype, cval))


@serves(scipy.ndimage.gaussian_filter)
def gaussian_filter(
    input: Any,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: Any = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Any:
    array = read_input(input, allow_complex=True)
    out, chosen = read_output_as_given(output, array), read_axes(axes, array.ndim)
    settings = (one_each(value, len(chosen)) for value in (sigma, order, mode, radius))
    passes = [
        _gaussian_pass(axis, width, degree, own_mode, truncate, reach)
        for axis, width, degree, own_mode, reach in zip(chosen, *settings, strict=True)
        if width > _LEAST_SIGMA
    ]
    return out.deliver(correlate_lines(array, passes, out.dtype, cval))


def _means(
    flag: ndarray, array: ndarray, one: Pass, dtype: np.dtype[Any], constant: float
) -> ndarray:
    """Each window is summed by itself. If that raises the flag, SciPy's running sums follow."""
    array, border = packed(array), border_of(one.mode, constant)
    limit = (2.0**1023 if dtype.kind == "f" else 2.0**52) / one.size
    kernel = Kernel("box_filters::means", (), 8)
    window = line_window(array.ndim, one.axis, one.size, one.before)
    result = slide(kernel, array, dtype, window, border, (one.size, limit, 1 / one.size), flag=flag)
    is_certain = array.itemsize <= 2 and border[1].is_integer() and abs(border[1]) < limit
    if result.size and not is_certain:
        length = array.shape[one.axis]
        lines, stride = array.size // length, math.prod(array.shape[one.axis + 1 :])
        launch(
            "box_filters::running_means",
            (min(divided_up(lines, _RUNNING_THREADS), _MOST_RUNNING_BLOCKS), _RUNNING_THREADS),
            (array, flag),
            (result,),
            (OUTPUT_DTYPES[dtype],),
            (lines, length, stride, one.size, one.before, *border),
        )
    return result


def _uniform(array: ndarray, passes: list[Pass], output: Any, cval: Any) -> Any:
    def apply(part: ndarray, dtype: np.dtype[Any], constant: float) -> ndarray:
        flag = _core.full(1, 0, np.uint8, "C", part.device)
        return in_passes(functools.partial(_means, flag), part, passes, dtype, constant)

    out = read_output_for(output, array)
    return out.deliver(by_parts(apply, array, out.dtype, cval))


@serves(scipy.ndimage.uniform_filter1d)
def uniform_filter1d(
    input: Any,
    size: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Any:
    array = read_input(input, allow_complex=True)
    return _uniform(array, [read_pass(array.ndim, axis, size, origin, mode)], output, cval)


@serves(scipy.ndimage.uniform_filter)
def uniform_filter(
    input: Any,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    array = read_input(input, allow_complex=True)
    passes = read_passes(array.ndim, read_axes(axes, array.ndim), size, origin, mode)
    return _uniform(array, passes, output, cval)
