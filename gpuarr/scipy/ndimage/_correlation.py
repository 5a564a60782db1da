"""Correlation and convolution, along one axis or with weights of several."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.ndimage

from gpuarr._compose._dtypes import FLOAT64
from gpuarr._compose._operands import cast, on_host
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr.scipy._serving import require_valid, serves
from gpuarr.scipy.ndimage._arguments import (
    read_axes,
    read_host_array,
    read_input,
    read_mode,
    read_output,
    read_real,
)
from gpuarr.scipy.ndimage._parts import by_parts, joined
from gpuarr.scipy.ndimage._tiles import Kernel, Window, line_window, slide, uploaded
from gpuarr.scipy.ndimage._windows import (
    Pass,
    border_of,
    holds,
    in_passes,
    mirrored,
    read_pass,
    read_window,
)

_FLOAT32 = np.dtype(np.float32)
_EPSILON = float(np.finfo(np.float64).eps)

_LINE_RUN = 8
_DENSE_RUN = 16

# Takes a real array, real weights, the result's dtype and the constant.
_RealFilter: TypeAlias = Callable[[ndarray, Any, np.dtype[Any], float], ndarray]


class Line(NamedTuple):
    """Weights along one axis."""

    values: bytes  # of float64
    size: int
    sign: int  # 1 if they are symmetric, -1 if antisymmetric, else 0


def line_of(weights: Any) -> Line:
    return _line_of(np.asarray(weights, np.float64).tobytes())


@functools.lru_cache(maxsize=64)
def _line_of(values: bytes) -> Line:
    """Symmetry is judged as SciPy judges it: to within epsilon, and ignoring the middle weight."""
    weights = np.frombuffer(values)
    half = weights.size // 2
    with np.errstate(all="ignore"):
        for sign in (1, -1) if weights.size % 2 else ():
            if not (abs(weights[:half] - sign * weights[:half:-1]) > _EPSILON).any():
                return Line(values, weights.size, sign)
    return Line(values, weights.size, 0)


def _correlate_line(array: ndarray, one: Pass, dtype: np.dtype[Any], constant: float) -> ndarray:
    values, size, sign = one.weights
    kernel = Kernel("linear_filters::correlate_line", (sign != 0,), 8, _LINE_RUN)
    window = line_window(array.ndim, one.axis, size, one.before)
    taps = uploaded(values, FLOAT64, array.device)
    return slide(kernel, array, dtype, window, (one.mode, constant), (size, sign), taps)


def correlate_lines(
    array: ndarray, passes: Sequence[Pass], dtype: np.dtype[Any], cval: Any
) -> ndarray:
    """A separable filter, whose passes have real Lines as their weights."""
    return by_parts(
        lambda part, own, constant: in_passes(_correlate_line, part, passes, own, constant),
        array,
        dtype,
        cval,
    )


def _weighted(
    apply: _RealFilter, array: ndarray, weights: Any, output: Any, cval: Any, conjugates: bool
) -> Any:
    """Where the array or the weights are complex, it takes two real filters; where both, four."""
    is_complex = "c" in (array.dtype.kind, weights.dtype.kind)
    out = read_output(output, array.dtype, array.shape, is_complex=is_complex)
    if weights.dtype.kind != "c":
        return out.deliver(
            by_parts(lambda x, *rest: apply(x, weights, *rest), array, out.dtype, cval)
        )
    real, imaginary = weights.real, -weights.imag if conjugates else weights.imag
    part, constant = np.finfo(out.dtype).dtype, on_host(cval)
    first = read_real(np.real(constant) if array.dtype.kind == "c" else constant)
    parts: list[Any] = [apply(array.real, own, part, first) for own in (real, imaginary)]
    if array.dtype.kind == "c":
        second, own = read_real(np.imag(constant)), array.imag
        parts[0] -= apply(own, imaginary, own.dtype, second)
        parts[1] += apply(own, real, own.dtype, second)
    return out.deliver(joined(parts[0], parts[1], out.dtype))


def _along_axis(
    input: Any, weights: Any, axis: Any, output: Any, mode: Any, cval: Any, origin: Any, turns: bool
) -> Any:
    array, taps = read_input(input, allow_complex=True), read_host_array(weights)
    require_valid(taps.ndim == 1)
    one = read_pass(
        array.ndim, axis, taps.size, mirrored(taps.size, origin) if turns else origin, mode
    )

    def apply(part: ndarray, real: Any, dtype: np.dtype[Any], constant: float) -> ndarray:
        return _correlate_line(part, one._replace(weights=line_of(real)), dtype, constant)

    return _weighted(apply, array, taps[::-1] if turns else taps, output, cval, not turns)


@serves(scipy.ndimage.correlate1d)
def correlate1d(
    input: Any,
    weights: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Any:
    return _along_axis(input, weights, axis, output, mode, cval, origin, turns=False)


@serves(scipy.ndimage.convolve1d)
def convolve1d(
    input: Any,
    weights: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Any:
    return _along_axis(input, weights, axis, output, mode, cval, origin, turns=True)


@functools.lru_cache(maxsize=64)
def _line_starts(shape: Shape) -> tuple[bytes, int, int]:
    """The lines along a window's last long axis: flags at their starts, count and length."""
    length = next((n for n in reversed(shape) if n > 1), 1)
    lines = math.prod(shape) // length
    return (b"\1" + bytes(length - 1)) * lines, lines, length


def _narrowest(weights: Any, array: ndarray, constant: float) -> ndarray:
    """The weights on the device: in float32 if all products are then exact in float64."""
    is_short = (array.itemsize <= 2 or array.dtype == _FLOAT32) and holds(_FLOAT32, constant)
    if isinstance(weights, ndarray):
        is_short = is_short and (weights.dtype == _FLOAT32 or weights.itemsize <= 2)
        return cast(weights, _FLOAT32 if is_short else FLOAT64)
    wide = np.asarray(weights, np.float64)
    with np.errstate(all="ignore"):
        short = wide.astype(np.float32)
    chosen = short if is_short and (short == wide).all() else wide
    return uploaded(chosen.tobytes(), chosen.dtype, array.device)


def correlate_dense(
    array: ndarray,
    weights: Any,
    dtype: np.dtype[Any],
    window: Window,
    border: tuple[int, float],
    turns: bool = False,
) -> ndarray:
    """Real weights, on either side, fill the window. With `turns` they are taken backwards."""
    taps = _narrowest(weights, array, border[1])
    starts, lines, length = _line_starts(window.shape)
    kernel = Kernel("linear_filters::correlate", (taps.dtype == _FLOAT32,), 8, _DENSE_RUN)
    placed = Window(window.shape, window.before, starts)
    return slide(kernel, array, dtype, placed, border, (lines, length, -1 if turns else 1), taps)


def _over_axes(
    input: Any, weights: Any, output: Any, mode: Any, cval: Any, origin: Any, axes: Any, turns: bool
) -> Any:
    array = read_input(input, allow_complex=True)
    taps = weights if isinstance(weights, ndarray) else np.asarray(weights)
    window = read_window(taps.shape, origin, read_axes(axes, array.ndim), array.ndim, turns)
    code = read_mode(mode)

    def apply(part: ndarray, real: Any, dtype: np.dtype[Any], constant: float) -> ndarray:
        return correlate_dense(part, real, dtype, window, border_of(code, constant), turns)

    return _weighted(apply, array, taps, output, cval, not turns)


@serves(scipy.ndimage.correlate)
def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    return _over_axes(input, weights, output, mode, cval, origin, axes, turns=False)


@serves(scipy.ndimage.convolve)
def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    return _over_axes(input, weights, output, mode, cval, origin, axes, turns=True)
