"""Cutting rows into overlapping segments, taking their spectra, and adding segments together."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.signal
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._operands import cast
from gpuarr._compose._templates import divided_up, packed
from gpuarr._core import ndarray
from gpuarr._runtime._warnings import warn
from gpuarr.fft._frequencies import fftfreq, rfftfreq
from gpuarr.fft._transforms import fft, rfft
from gpuarr.scipy._serving import require_supported, require_valid
from gpuarr.scipy.signal._common import host_numbers, on_trial, remembering, table
from gpuarr.scipy.signal._trends import TRENDS, without_trend

_DEFAULT_LENGTH = 256


@remembering
def _named_window(name: Any, length: int) -> NDArray[Any]:
    return np.asarray(on_trial(scipy.signal.get_window, name, length))


def window_of(window: Any, length: int | None) -> NDArray[np.float64]:
    """Its weights. Only an array may come without a length."""
    require_valid(length is None or length > 0)
    is_named = isinstance(window, str | tuple)
    weights = _named_window(window, length) if is_named else host_numbers(window)
    require_valid(weights.ndim == 1 and weights.size > 0 and length in (None, weights.size))
    require_supported(weights.dtype.kind != "c")
    return weights.astype(np.float64, copy=False)


def sampling_rate(fs: Any) -> float:
    rate = on_trial(float, fs)
    require_valid(0 < rate < math.inf and not isinstance(fs, str))
    return rate


def gain_of(window: NDArray[np.float64], rate: float, is_density: bool) -> float:
    """What a spectrum is divided by."""
    gain = math.sqrt(rate * (window @ window)) if is_density else float(window.sum())
    require_valid(0 < abs(gain) < math.inf)
    return gain


def whole_number(value: Any, default: int) -> int:
    return default if value is None else on_trial(int, value)


class Segments(NamedTuple):
    window: NDArray[np.float64]  # scaled
    step: int
    points: int  # of a transform
    trend: str | None
    is_one_sided: bool
    rate: float
    is_shortened: bool  # to fit the signal

    def count_in(self, length: int) -> int:
        return (length - self.window.size) // self.step + 1

    def frequencies(self) -> ndarray:
        return (rfftfreq if self.is_one_sided else fftfreq)(self.points, 1 / self.rate)

    def spectra(self, rows: ndarray, precision: np.dtype[Any]) -> ndarray:
        """The last axes are the segments and the frequencies."""
        rows = packed(rows)
        shape = (*rows.shape[:-1], self.count_in(rows.shape[-1]), self.window.size)
        strides = (*rows.strides[:-1], self.step * rows.itemsize, rows.itemsize)
        dtype = np.result_type(precision, 1j) if rows.dtype.kind == "c" else precision
        parts = cast(_core.strided(rows, shape, strides, False), dtype)
        if self.trend is not None:
            parts = without_trend(parts, self.trend)
        parts = (parts * table(self.window.astype(precision), rows.device)).copy("C")
        points = None if self.points == self.window.size else self.points
        return (rfft if self.is_one_sided else fft)(parts, points)

    def with_both_signs(self, powers: ndarray) -> ndarray:
        """On one side, a frequency also has the power of its negative, if that is another."""
        if not self.is_one_sided:
            return powers
        factors = np.ones(powers.shape[-1], np.finfo(powers.dtype).dtype)
        factors[1 : (self.points + 1) // 2] = 2
        return powers * table(factors, powers.device)

    def warn_if_shortened(self, message: str) -> None:
        if self.is_shortened:
            warn(UserWarning(message))


def plan_segments(
    length: int,
    fs: Any,
    window: Any,
    sizes: tuple[Any, Any, Any],
    detrend: Any,
    is_one_sided: bool,
    scaling: Any,
    overlap_divisor: int = 2,
) -> Segments:
    """The sizes are SciPy's nperseg, noverlap and nfft."""
    nperseg, noverlap, nfft = sizes
    require_supported(not callable(detrend))
    require_valid(detrend in (None, False, *TRENDS) and scaling in ("density", "spectrum"))
    if isinstance(window, str | tuple):
        asked = whole_number(nperseg, _DEFAULT_LENGTH)
        weights = window_of(window, min(asked, length))
    else:
        weights = window_of(window, None if nperseg is None else on_trial(int, nperseg))
        asked = weights.size
    size, rate = weights.size, sampling_rate(fs)
    step, points = size - whole_number(noverlap, size // overlap_divisor), whole_number(nfft, size)
    require_valid(step > 0 and size <= min(points, length))
    scaled = weights / abs(gain_of(weights, rate, scaling == "density"))
    return Segments(scaled, step, points, detrend or None, is_one_sided, rate, asked > size)


def overlapped(parts: ndarray, step: int) -> ndarray:
    """The sum of the segments on the last two axes, each moved a step beyond the one before."""
    *outer, count, size = parts.shape
    layers = divided_up(size, step)
    shape = (*outer, count + 2 * (layers - 1), layers * step)
    padded = _core.full(shape, 0, parts.dtype, "C", parts.device)
    padded[..., layers - 1 : layers - 1 + count, :size] = parts
    # A stretch of the result has a piece of each of several segments, earlier in each later one.
    *strides, row, item = padded.strides
    pieces = _core.strided(
        padded[..., (layers - 1) * step :],
        (*outer, count + layers - 1, layers, step),
        (*strides, row, row - step * item, item),
        False,
    )
    return pieces.sum(-2).reshape(*outer, -1)[..., : size + (count - 1) * step]
