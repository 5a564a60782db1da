"""Filters that multiply a Fourier transform by their own."""

from __future__ import annotations

import functools
import importlib
import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy.ndimage

from gpuarr import _core
from gpuarr._compose._gathering import positions_along
from gpuarr._compose._operands import cast
from gpuarr._compose._templates import packed
from gpuarr._core import ndarray
from gpuarr._ufuncs import cos, exp, sin, sqrt
from gpuarr.scipy._serving import read_integer, require_supported, require_valid, serves
from gpuarr.scipy.ndimage._arguments import (
    Output,
    one_each,
    read_axis,
    read_input,
    read_real,
)


class _Axis(NamedTuple):
    cycles: ndarray  # each element's frequency, in cycles over the signal
    length: int  # of the signal
    parameter: float


def _read_axes(array: ndarray, parameters: Any, n: Any, axis: Any) -> list[_Axis]:
    """Those with more than the zero frequency. If n >= 0, `axis` had a real transform of n."""
    real_axis, real_length = read_axis(axis, array.ndim), read_integer(n)
    require_supported(real_length != 0)
    axes = []
    for index, parameter in enumerate(map(read_real, one_each(parameters, array.ndim))):
        length, cycles = array.shape[index], positions_along(array, index)
        if index == real_axis and real_length > 0:
            length = real_length
        else:
            cycles = _core.where(cycles < (length + 1) // 2, cycles, cycles - length)
        if array.shape[index] > 1:
            axes.append(_Axis(cycles.astype(np.float64), length, parameter))
    return axes


def _read_output(output: Any, array: ndarray, codes: str) -> Output:
    """Of one of the dtypes with these codes. The last is for input that has none of them."""
    if output is None:
        return Output(array.dtype if array.dtype.char in codes else np.dtype(codes[-1]))
    if type(output) is type:
        require_valid(issubclass(output, np.generic))
        found = Output(np.dtype(output))
    else:
        require_valid(isinstance(output, ndarray | np.ndarray))
        require_valid(output.shape == array.shape and output.flags.writeable)
        found = Output(output.dtype, output)
    require_valid(found.dtype.char in ("FD" if array.dtype.kind == "c" else codes))
    require_supported(found.dtype.isnative)
    return found


def _scaled(array: ndarray, factors: Iterable[ndarray], output: Any) -> Any:
    """Times the product of real factors."""
    target = _read_output(output, array, "FDfd")
    factor = functools.reduce(operator.mul, factors, _core.full((), 1, np.float64, "C", None))
    if array.dtype.kind != "c":
        return target.deliver(packed(cast(array * factor, target.dtype)))
    # Part by part, since a complex product would make NaN beside an infinity.
    parts = packed(array)[..., None].view(np.finfo(array.dtype).dtype) * factor[..., None]
    parts = packed(cast(parts, np.finfo(target.dtype).dtype))
    return target.deliver(parts.view(target.dtype)[..., 0])


def _bell(axis: _Axis) -> ndarray:
    width = axis.parameter * math.pi / axis.length
    exponent = -2 * width * width * axis.cycles * axis.cycles
    return _core.where(exponent < -50, 0, exp(exponent))


def _phase(axis: _Axis) -> ndarray:
    return math.pi * axis.parameter / axis.length * axis.cycles


def _box(axis: _Axis) -> ndarray:
    phase = _phase(axis)
    return _core.where(axis.cycles == 0, 1.0, sin(phase) / phase if axis.parameter > 0 else 0.0)


def _ball(radius: ndarray, ndim: int) -> ndarray:
    if ndim == 1:
        response = sin(radius) / radius
    elif ndim == 2:
        special = importlib.import_module("gpuarr.scipy.special")  # few programs need it
        response = 2 * special.j1(radius) / radius
    else:
        response = 3 * (sin(radius) - radius * cos(radius)) / (radius * radius * radius)
    return _core.where(radius != 0 if ndim == 1 else radius > 0, response, 1)


@serves(scipy.ndimage.fourier_gaussian)
def fourier_gaussian(
    input: Any, sigma: Any, n: Any = -1, axis: Any = -1, output: Any = None
) -> Any:
    array = read_input(input, allow_complex=True)
    return _scaled(array, map(_bell, _read_axes(array, sigma, n, axis)), output)


@serves(scipy.ndimage.fourier_uniform)
def fourier_uniform(input: Any, size: Any, n: Any = -1, axis: Any = -1, output: Any = None) -> Any:
    array = read_input(input, allow_complex=True)
    return _scaled(array, map(_box, _read_axes(array, size, n, axis)), output)


@serves(scipy.ndimage.fourier_ellipsoid)
def fourier_ellipsoid(
    input: Any, size: Any, n: Any = -1, axis: Any = -1, output: Any = None
) -> Any:
    array = read_input(input, allow_complex=True)
    require_valid(array.ndim <= 3)
    squares = [phase * phase for phase in map(_phase, _read_axes(array, size, n, axis))]
    factors = [_ball(sqrt(sum(squares[1:], squares[0])), array.ndim)] if squares else []
    return _scaled(array, factors, output)


@serves(scipy.ndimage.fourier_shift)
def fourier_shift(input: Any, shift: Any, n: Any = -1, axis: Any = -1, output: Any = None) -> Any:
    array = read_input(input, allow_complex=True)
    target = _read_output(output, array, "FD")
    phases = (-2 * _phase(each) for each in _read_axes(array, shift, n, axis))
    phase = sum(phases, _core.full((), 0, np.float64, "C", None))
    return target.deliver(packed(cast(array * exp(1j * phase), target.dtype)))
