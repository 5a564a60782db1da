"""Changing a signal's rate, by a finite filter or through its spectrum; and the analytic signal."""

import math
from typing import Any

import numpy as np
import scipy.signal
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._gathering import numbered
from gpuarr._compose._operands import cast, on_device
from gpuarr._compose._templates import divided_up
from gpuarr._core import ndarray
from gpuarr._statistics._quantiles import median
from gpuarr.fft._transforms import fft, ifft, irfft, rfft
from gpuarr.scipy._serving import read_integer, require_supported, require_valid, serves
from gpuarr.scipy.fft._arguments import as_inexact
from gpuarr.scipy.fft._real import with_length
from gpuarr.scipy.signal._common import (
    EXTENSIONS,
    as_rows,
    extended,
    from_rows,
    host_numbers,
    on_trial,
    remembering,
    table,
)
from gpuarr.scipy.signal._filtering import sosfilt, sosfiltfilt
from gpuarr.scipy.signal._polyphase import run_taps

_LEVELS: dict[str, Any] = {
    "mean": ndarray.mean,
    "median": median,
    "minimum": ndarray.min,
    "maximum": ndarray.max,
}
_ZERO_CROSSINGS = 10  # on each side of a designed filter's middle


def _filtered(
    rows: ndarray, taps: ndarray, up: int, down: int, wanted: range, mode: str, value: Any
) -> ndarray:
    """Those of upfirdn's results that are wanted."""
    dtype = np.result_type(rows.dtype, taps.dtype, np.float32)
    length, depth = rows.shape[-1], divided_up(taps.size, up)
    require_valid(rows.size > 0 and isinstance(value, int | float | np.integer | np.floating))
    require_supported(length > 1 or mode not in ("reflect", "antireflect", "smooth", "line"))
    rows, origin = cast(rows, dtype), wanted.start * down
    if mode != "constant" or value != 0:
        after = max(wanted[-1] * down // up + 1 - length, 0)
        rows = extended(rows, depth - 1, after, mode, value)
        origin += (depth - 1) * up
    if taps.size % up:
        taps = with_length(taps, 0, depth * up)
    return run_taps(rows, cast(taps, dtype), len(wanted), up, down, origin)


def _upfirdn_size(h: Any, x: Any, up: int = 1, down: int = 1, *rest: Any, **options: Any) -> int:
    return int(x.size * int(up) // max(int(down), 1))


@serves(scipy.signal.upfirdn, size=_upfirdn_size)
def upfirdn(
    h: Any,
    x: Any,
    up: Any = 1,
    down: Any = 1,
    axis: Any = -1,
    mode: Any = "constant",
    cval: Any = 0,
) -> ndarray:
    taps, up, down = on_device(h), on_trial(int, up), on_trial(int, down)
    rows, axis = as_rows(x, axis)
    require_valid(taps.ndim == 1 and min(taps.size, up, down) > 0)
    require_valid(isinstance(mode, str) and mode.lower() in EXTENSIONS)
    count = divided_up((rows.shape[-1] - 1) * up + taps.size, down)
    return from_rows(_filtered(rows, taps, up, down, range(count), mode.lower(), cval), axis)


@remembering
def _low_pass(count: int, rate: int, window: Any) -> NDArray[Any]:
    return np.asarray(on_trial(scipy.signal.firwin, count, 1 / rate, window=window))


def _design_dtype(rows: ndarray) -> np.dtype[Any]:
    return rows.dtype if rows.dtype.kind in "fc" else np.dtype(np.float64)


def _centred(taps: NDArray[Any], length: int, up: int, down: int) -> tuple[NDArray[Any], range]:
    """With zeros that put their middle on a result and fill the phases; and the results wanted."""
    middle = (taps.size - 1) // 2
    first = middle // down + 1
    wanted = range(first, first + divided_up(length * up, down))
    lead = first * down - middle
    reach = max(lead + taps.size, wanted[-1] * down - (length - 1) * up + 1)
    padded = np.zeros(up * divided_up(reach, up), taps.dtype)
    padded[lead : lead + taps.size] = taps
    return padded, wanted


@serves(
    scipy.signal.resample_poly, size=lambda x, *rest, **given: _upfirdn_size(0, x, *rest, **given)
)
def resample_poly(
    x: Any,
    up: Any,
    down: Any,
    axis: Any = 0,
    window: Any = ("kaiser", 5.0),
    padtype: Any = "constant",
    cval: Any = None,
) -> ndarray:
    require_valid(on_trial(int, up) == up >= 1 and on_trial(int, down) == down >= 1)
    require_valid(padtype in (*EXTENSIONS, *_LEVELS) and (cval is None or padtype == "constant"))
    common = math.gcd(int(up), int(down))
    up, down = int(up) // common, int(down) // common
    rows, axis = as_rows(x, axis)
    require_valid(rows.size > 0)
    if up == down:
        return from_rows(rows, axis).copy("K")
    if isinstance(window, list | np.ndarray | ndarray):
        taps = host_numbers(window)
        require_valid(taps.ndim == 1 and taps.size > 0 and taps.dtype.kind != "b")
    else:
        rate = max(up, down)
        taps = _low_pass(2 * _ZERO_CROSSINGS * rate + 1, rate, window).astype(_design_dtype(rows))
    taps, wanted = _centred(taps * up, rows.shape[-1], up, down)
    uploaded = table(taps, rows.device)
    if padtype in EXTENSIONS:
        return from_rows(_filtered(rows, uploaded, up, down, wanted, padtype, cval or 0), axis)
    level = _LEVELS[padtype](rows, axis=-1, keepdims=True)
    return from_rows(
        _filtered(rows - level, uploaded, up, down, wanted, "constant", 0) + level, axis
    )


@remembering
def _chebyshev(order: int, rate: int) -> NDArray[Any]:
    return np.asarray(on_trial(scipy.signal.cheby1, order, 0.05, 0.8 / rate, output="sos"))


@serves(scipy.signal.decimate)
def decimate(
    x: Any, q: Any, n: Any = None, ftype: Any = "iir", axis: Any = -1, zero_phase: Any = True
) -> ndarray:
    require_supported(not isinstance(ftype, scipy.signal.dlti))
    rate = read_integer(q)
    require_valid(ftype in ("iir", "fir") and rate > 0)
    rows, axis = as_rows(x, axis)
    dtype = np.dtype(np.float64) if rows.dtype == np.float16 else _design_dtype(rows)
    if ftype == "iir":
        sections = _chebyshev(8 if n is None else read_integer(n), rate).astype(dtype)
        smooth = (sosfiltfilt if zero_phase else sosfilt).on_device(sections, rows)
        return from_rows(smooth[..., ::rate], axis)
    order = 2 * _ZERO_CROSSINGS * rate if n is None else read_integer(n)
    taps = _low_pass(order + 1, rate, "hamming").astype(dtype)
    if zero_phase:
        return from_rows(resample_poly.on_device(rows, 1, rate, -1, taps), axis)
    results = upfirdn.on_device(table(taps, rows.device), rows, 1, rate)
    return from_rows(results[..., : divided_up(rows.shape[-1], rate)], axis)


def _spectral_weights(window: Any, length: int) -> NDArray[Any]:
    """One for each term of a whole spectrum."""
    if not callable(window) and not hasattr(window, "shape"):
        return np.fft.fftshift(on_trial(scipy.signal.get_window, window, length))
    weights = host_numbers(window(np.fft.fftfreq(length)) if callable(window) else window)
    require_valid(weights.shape == (length,))
    return weights


def _resampled_real(rows: ndarray, count: int, weights: NDArray[Any] | None) -> ndarray:
    length, spectrum = rows.shape[-1], rfft(rows)
    shared = min(length, count)
    if weights is not None:
        require_valid(weights.dtype.kind in "fc")
        even = (weights + np.roll(weights[::-1], 1))[: length // 2 + 1] / 2
        spectrum = cast(spectrum * table(even, rows.device), spectrum.dtype)
    spectrum = spectrum[..., : shared // 2 + 1] / length
    # The shorter spectrum has one term for both signs of its highest frequency.
    if shared % 2 == 0 and count != length:
        spectrum[..., -1] *= 2 if count < length else 0.5
    return irfft(spectrum, count, norm="forward")


def _resampled_spectrum(spectrum: ndarray, count: int) -> ndarray:
    length = spectrum.shape[-1]
    shared = min(length, count)
    half, negatives = shared // 2, (shared - 1) // 2
    kept = _core.full((*spectrum.shape[:-1], count), 0, spectrum.dtype, "C", spectrum.device)
    kept[..., : half + 1] = spectrum[..., : half + 1]
    kept[..., count - negatives :] = spectrum[..., length - negatives :]
    if shared % 2 == 0 and count < length:
        kept[..., half] += spectrum[..., -half]
    elif shared % 2 == 0 and count > length:
        kept[..., half] = kept[..., -half] = spectrum[..., half] / 2
    return ifft(kept / length, norm="forward")


@serves(scipy.signal.resample, size=lambda x, num, *rest, **options: num)
def resample(
    x: Any, num: Any, t: Any = None, axis: Any = 0, window: Any = None, domain: Any = "time"
) -> Any:
    rows, axis = as_rows(as_inexact(x), axis)
    length, count = rows.shape[-1], read_integer(num)
    require_valid(domain in ("time", "freq") and count > 0 and rows.size > 0)
    weights = None if window is None else _spectral_weights(window, length)
    if domain == "time" and rows.dtype.kind == "f":
        results = _resampled_real(rows, count, weights)
    else:
        spectrum = fft(rows) if domain == "time" else rows
        if weights is not None:
            spectrum = spectrum * table(weights, rows.device)
        results = _resampled_spectrum(spectrum, count)
    if t is None:
        return from_rows(results, axis)
    step = (t[1] - t[0]) * (length / count)
    return from_rows(results, axis), numbered((count,), rows.device) * step + t[0]


@serves(scipy.signal.hilbert)
def hilbert(x: Any, N: Any = None, axis: Any = -1) -> ndarray:
    rows, axis = as_rows(as_inexact(x), axis)
    length = rows.shape[-1] if N is None else read_integer(N)
    require_valid(rows.dtype.kind == "f" and length > 0)
    spectrum = rfft(rows, None if N is None else length) / length
    spectrum[..., 1 : (length + 1) // 2] *= 2
    return from_rows(ifft(spectrum, length, norm="forward"), axis)
