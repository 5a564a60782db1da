"""Spectra that change with time: spectrogram, stft and its inverse."""

from typing import Any

import numpy as np
import scipy.signal

from gpuarr import _core
from gpuarr._compose._dtypes import real_dtype
from gpuarr._compose._gathering import numbered
from gpuarr._compose._operands import cast, on_device, squared_magnitudes
from gpuarr._core import ndarray
from gpuarr._math._complex import angle
from gpuarr._math._differences import unwrap
from gpuarr._runtime._recording import state
from gpuarr._runtime._warnings import warn
from gpuarr._views._transposing import moveaxis
from gpuarr.fft._transforms import ifft, irfft
from gpuarr.scipy._serving import require_valid, serves
from gpuarr.scipy.fft._arguments import one_axis
from gpuarr.scipy.signal._common import as_rows, extended, from_rows, table
from gpuarr.scipy.signal._segments import (
    Segments,
    gain_of,
    overlapped,
    plan_segments,
    sampling_rate,
    whole_number,
    window_of,
)

_BOUNDARIES = {"even": "reflect", "odd": "antireflect", "constant": "edge", "zeros": "constant"}
_LEAST_COVER = 1e-10  # of the squared windows over a sample, for istft to divide by it


def _spectra(rows: ndarray, segments: Segments, is_double: bool) -> ndarray:
    is_single = rows.dtype.char in "fF" and not is_double
    return segments.spectra(rows, np.dtype(np.float32 if is_single else np.float64))


def _times(segments: Segments, count: int, first: float) -> ndarray:
    return (numbered((count,), None) * segments.step + first) / segments.rate


def _warn_of_changes(rows: ndarray, segments: Segments, return_onesided: Any) -> None:
    size = segments.window.size
    segments.warn_if_shortened(
        f"nperseg is greater than input length {size}, using nperseg = {size}"
    )
    if return_onesided and rows.dtype.kind == "c":
        warn(UserWarning("Input data is complex, switching to return_onesided=False"))


@serves(scipy.signal.spectrogram)
def spectrogram(
    x: Any,
    fs: Any = 1.0,
    window: Any = ("tukey", 0.25),
    nperseg: Any = None,
    noverlap: Any = None,
    nfft: Any = None,
    detrend: Any = "constant",
    return_onesided: Any = True,
    scaling: Any = "density",
    axis: Any = -1,
    mode: Any = "psd",
) -> tuple[ndarray, ndarray, ndarray]:
    rows, axis = as_rows(x, axis)
    require_valid(mode in ("psd", "complex", "magnitude", "angle", "phase") and rows.size > 0)
    is_one_sided = bool(return_onesided) and rows.dtype.kind != "c"
    sizes = (nperseg, noverlap, nfft)
    segments = plan_segments(rows.shape[-1], fs, window, sizes, detrend, is_one_sided, scaling, 8)
    values = cast(_spectra(rows, segments, False), np.result_type(rows.dtype, np.complex64))
    _warn_of_changes(rows, segments, return_onesided)
    if mode == "psd":
        values = segments.with_both_signs(squared_magnitudes(values))
    elif mode == "magnitude":
        values = abs(values)
    elif mode != "complex":
        values = unwrap(angle(values)) if mode == "phase" else angle(values)
    times = _times(segments, values.shape[-2], segments.window.size / 2)
    return segments.frequencies(), times, from_rows(values, axis)


@serves(scipy.signal.stft)
def stft(
    x: Any,
    fs: Any = 1.0,
    window: Any = "hann",
    nperseg: Any = 256,
    noverlap: Any = None,
    nfft: Any = None,
    detrend: Any = False,
    return_onesided: Any = True,
    boundary: Any = "zeros",
    padded: Any = True,
    axis: Any = -1,
    scaling: Any = "spectrum",
) -> tuple[ndarray, ndarray, ndarray]:
    rows, axis = as_rows(x, axis)
    require_valid(boundary in (None, *_BOUNDARIES) and scaling in ("psd", "spectrum"))
    require_valid(rows.size > 0)
    is_one_sided = bool(return_onesided) and rows.dtype.kind != "c"
    sizes, scaling = (nperseg, noverlap, nfft), "density" if scaling == "psd" else scaling
    segments = plan_segments(rows.shape[-1], fs, window, sizes, detrend, is_one_sided, scaling)
    size, dtype = segments.window.size, np.result_type(rows.dtype, np.complex64)
    if boundary is not None:
        rows = extended(rows, size // 2, size // 2, _BOUNDARIES[boundary])
    if padded:
        rows = extended(rows, 0, (size - rows.shape[-1]) % segments.step % size, "constant")
    # SciPy pads with float64 zeros, and so goes on in that precision.
    values = cast(_spectra(rows, segments, is_double=bool(padded)), dtype)
    _warn_of_changes(rows, segments, return_onesided)
    times = _times(segments, values.shape[-2], size / 2 if boundary is None else 0)
    return segments.frequencies(), times, from_rows(values, axis)


def _inverse_sizes(
    terms: int, nperseg: Any, noverlap: Any, nfft: Any, is_one_sided: bool
) -> tuple[int, int, int]:
    """A segment's length, the step and a transform's points, for so many frequencies."""
    points = 2 * (terms - 1) if is_one_sided else terms
    size = whole_number(nperseg, points)
    points = whole_number(nfft, size if is_one_sided and size == points + 1 else points)
    step = size - whole_number(noverlap, size // 2)
    require_valid(0 < size <= points and step > 0)
    return size, step, points


def _uncovered(sums: ndarray, cover: ndarray, has_boundary: bool) -> ndarray:
    is_covered = cover > _LEAST_COVER
    if state.recorder is None and not is_covered.all():
        hint = "" if has_boundary else " Possibly due to missing boundary"
        warn(UserWarning(f"NOLA condition failed, STFT may not be invertible.{hint}"))
    return sums / _core.where(is_covered, cover, 1)


@serves(scipy.signal.istft)
def istft(
    Zxx: Any,
    fs: Any = 1.0,
    window: Any = "hann",
    nperseg: Any = None,
    noverlap: Any = None,
    nfft: Any = None,
    input_onesided: Any = True,
    boundary: Any = True,
    time_axis: Any = -1,
    freq_axis: Any = -2,
    scaling: Any = "spectrum",
) -> tuple[ndarray, ndarray]:
    spectra, rate = on_device(Zxx), sampling_rate(fs)
    axes = one_axis(time_axis, spectra.ndim), one_axis(freq_axis, spectra.ndim)
    require_valid(axes[0] != axes[1] and spectra.size > 0 and scaling in ("psd", "spectrum"))
    spectra = cast(moveaxis(spectra, axes, (-2, -1)), np.result_type(spectra.dtype, 1j))
    *_, count, terms = spectra.shape
    size, step, points = _inverse_sizes(terms, nperseg, noverlap, nfft, bool(input_onesided))
    weights, precision = window_of(window, size), real_dtype(spectra.dtype)
    scaled = weights * gain_of(weights, rate, scaling == "psd")
    squares = table((weights**2).astype(precision), spectra.device)
    parts = (irfft if input_onesided else ifft)(spectra, points)[..., :size]
    kept = slice(size // 2, -(size // 2)) if boundary else slice(None)
    sums = overlapped(parts * table(scaled.astype(precision), spectra.device), step)
    cover = overlapped(_core.broadcast_to(squares, (count, size)), step)
    rows = _uncovered(sums[..., kept], cover[kept], bool(boundary))
    x = from_rows(rows, axes[0] - (axes[1] < axes[0]))
    return numbered(x.shape[:1], x.device) / rate, x
