"""Convolution and correlation: their modes, their dtypes and the choice of a method."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.signal

from gpuarr import _ufuncs
from gpuarr._compose._operands import all_on_device, cast, on_host
from gpuarr._compose._templates import packed
from gpuarr._core import ndarray
from gpuarr._runtime._recording import state
from gpuarr._runtime._warnings import warn
from gpuarr._views._transposing import flip
from gpuarr.scipy._serving import require_valid, serves
from gpuarr.scipy.fft._arguments import several_axes, transformed_dtype
from gpuarr.scipy.signal._blocks import convolve_spectra
from gpuarr.scipy.signal._common import on_trial
from gpuarr.scipy.signal._direct import convolve_directly

_BOUNDARIES = {"fill": "constant", "pad": "constant", "wrap": "wrap", "circular": "wrap"}
_BOUNDARIES |= {"symm": "symmetric", "symmetric": "symmetric"}

# Up to here, a GPU's direct sums are no slower than its transforms.
_MOST_DIRECT_TAPS = 128
# Below this product of two norms, the errors of float64 transforms are far less than a half.
_LARGEST_EXACT_NORMS = 2.0**44
# So many terms of a direct sum take the host about as long as an element of a plain op.
_TERMS_PER_ELEMENT = 64


def _operands(in1: Any, in2: Any, mode: Any) -> tuple[ndarray, ndarray]:
    first, second = all_on_device(in1, in2)
    require_valid(first.ndim == second.ndim > 0 and first.size > 0 and second.size > 0)
    require_valid(mode in ("full", "same", "valid"))
    return first, second


def _wanted(first: int, second: int, mode: str) -> range:
    """What a mode keeps of the full convolution of two lengths."""
    if mode == "same":
        return range((second - 1) // 2, (second - 1) // 2 + first)
    if mode == "valid":
        return range(min(first, second) - 1, max(first, second))
    return range(first + second - 1)


def _all_wanted(first: ndarray, second: ndarray, axes: Sequence[int], mode: str) -> list[range]:
    pairs = [(first.shape[axis], second.shape[axis]) for axis in axes]
    require_valid(mode != "valid" or all(n >= m for n, m in pairs) or all(n <= m for n, m in pairs))
    return [_wanted(n, m, mode) for n, m in pairs]


def _by_spectra(first: ndarray, second: ndarray, mode: str, axes: Any, spreads: bool) -> ndarray:
    """Along an axis where an operand has one element, a convolution is a product."""
    long = [axis for axis in range(first.ndim) if min(first.shape[axis], second.shape[axis]) > 1]
    summed = sorted({*long} & {*several_axes(axes, first.ndim)})
    require_valid(all(first.shape[n] == second.shape[n] for n in long if n not in summed))
    wanted = dict(zip(summed, _all_wanted(first, second, summed, mode), strict=True))
    if mode == "same":
        middles = [
            slice((m - 1) // 2, (m + 1) // 2) if n == 1 else slice(None)
            for n, m in zip(first.shape, second.shape, strict=True)
        ]
        second = second[tuple(middles)]
    if not summed:
        return first * second
    dtype = np.result_type(transformed_dtype(first.dtype), transformed_dtype(second.dtype))
    return packed(convolve_spectra(cast(first, dtype), cast(second, dtype), wanted, spreads))


@serves(scipy.signal.fftconvolve)
def fftconvolve(in1: Any, in2: Any, mode: Any = "full", axes: Any = None) -> ndarray:
    return _by_spectra(*_operands(in1, in2, mode), mode, axes, spreads=True)


@serves(scipy.signal.oaconvolve)
def oaconvolve(in1: Any, in2: Any, mode: Any = "full", axes: Any = None) -> ndarray:
    return _by_spectra(*_operands(in1, in2, mode), mode, axes, spreads=False)


def _suits_spectra(first: ndarray, second: ndarray, mode: str) -> bool:
    """Never where SciPy sums directly, since a NaN would spread further than it does there."""
    kind = np.result_type(first.dtype, second.dtype).kind
    if min(first.size, second.size) <= _MOST_DIRECT_TAPS or kind == "b":
        return False
    shapes = [np.broadcast_to(0.0, x.shape) for x in (first, second)]
    if scipy.signal.choose_conv_method(*shapes, mode) != "fft":
        return False
    if kind in "fc":
        return True
    squares = [(x.astype(np.float64) ** 2).sum() for x in (first, second)]
    return state.recorder is None and bool(squares[0] * squares[1] < _LARGEST_EXACT_NORMS**2)


def _rounded_spectra(first: ndarray, second: ndarray, mode: str) -> ndarray:
    dtype = np.result_type(first.dtype, second.dtype)
    result = _by_spectra(first, second, mode, None, spreads=True)
    if dtype.kind in "biu" and result.dtype.kind == "f":
        return cast(_ufuncs.rint(result).astype(np.int64), dtype)
    if state.recorder is None and not _ufuncs.isfinite(result[(0,) * result.ndim]):
        warn("Use of fft convolution spreads NaN and infinities everywhere: try method='direct'")
    return cast(result, dtype)


def _direct_sums(
    first: ndarray, second: ndarray, wanted: list[range], mode: str = "constant", value: Any = 0
) -> ndarray:
    """With zeros all round, either operand can be the taps, so the smaller is."""
    can_swap = mode == "constant" and value == 0
    for span, n, m in zip(wanted, first.shape, second.shape, strict=True):
        can_swap = can_swap and span.start < n and span.stop >= m
    if can_swap and second.size > first.size:
        first, second = second, first
    return convolve_directly(first, second, wanted, mode, value)


def _work(in1: Any, in2: Any, *rest: Any, **options: Any) -> int:
    return math.prod(getattr(x, "size", 1) for x in (in1, in2)) // _TERMS_PER_ELEMENT


@serves(scipy.signal.convolve, size=_work)
def convolve(in1: Any, in2: Any, mode: Any = "full", method: Any = "auto") -> ndarray:
    first, second = _operands(in1, in2, mode)
    require_valid(method in ("auto", "direct", "fft"))
    wanted = _all_wanted(first, second, range(first.ndim), mode)
    if method == "fft" or (method == "auto" and _suits_spectra(first, second, mode)):
        return _rounded_spectra(first, second, mode)
    if first.ndim > 1 or (mode == "same" and first.size < second.size):  # NumPy's sums cannot serve
        dtype = np.result_type(first.dtype, second.dtype)
        require_valid(dtype.kind != "b" and (dtype != np.float16 or method == "auto"))
    return _direct_sums(first, second, wanted)


def _conjugate(x: ndarray) -> ndarray:
    return x.conj() if x.dtype.kind == "c" else x


@serves(scipy.signal.correlate, size=_work)
def correlate(in1: Any, in2: Any, mode: Any = "full", method: Any = "auto") -> ndarray:
    first, second = _operands(in1, in2, mode)
    return convolve.on_device(first, flip(_conjugate(second)), mode, method)


def _planar(
    first: ndarray, second: ndarray, wanted: list[range], boundary: Any, fillvalue: Any
) -> ndarray:
    dtype = np.result_type(first.dtype, second.dtype)
    require_valid(first.ndim == 2 and boundary in tuple(_BOUNDARIES) and dtype.char not in "?e")
    given = on_host(fillvalue)
    require_valid(not isinstance(given, np.ndarray | np.generic) or np.can_cast(given.dtype, dtype))
    value = on_trial(np.array, given, dtype)
    require_valid(value.size == 1)
    return _direct_sums(first, second, wanted, _BOUNDARIES[boundary], value.ravel()[0])


@serves(scipy.signal.convolve2d, size=_work)
def convolve2d(
    in1: Any, in2: Any, mode: Any = "full", boundary: Any = "fill", fillvalue: Any = 0
) -> ndarray:
    first, second = _operands(in1, in2, mode)
    wanted = _all_wanted(first, second, range(first.ndim), mode)
    if mode == "valid" and second.size > first.size:
        first, second = second, first
    return _planar(first, second, wanted, boundary, fillvalue)


@serves(scipy.signal.correlate2d, size=_work)
def correlate2d(
    in1: Any, in2: Any, mode: Any = "full", boundary: Any = "fill", fillvalue: Any = 0
) -> ndarray:
    first, second = _operands(in1, in2, mode)
    wanted = _all_wanted(first, second, range(first.ndim), mode)
    if mode == "same":  # of an even length's two middles, it takes the other one
        wanted = [range(m // 2, m // 2 + n) for n, m in zip(first.shape, second.shape, strict=True)]
    if mode == "valid" and second.size > first.size:  # SciPy conjugates the smaller one
        return _planar(flip(second), _conjugate(first), wanted, boundary, fillvalue)
    return _planar(first, flip(_conjugate(second)), wanted, boundary, fillvalue)
