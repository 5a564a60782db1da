"""Spectral densities, averaged over segments. As in SciPy, the work is in double precision."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.signal

from gpuarr import _core
from gpuarr._compose._operands import cast, on_device, squared_magnitudes
from gpuarr._core import ndarray
from gpuarr._statistics._quantiles import median
from gpuarr.scipy._serving import read_integer, require_valid, serves
from gpuarr.scipy.fft._real import with_length
from gpuarr.scipy.signal._common import as_rows, from_rows, on_trial
from gpuarr.scipy.signal._segments import Segments, plan_segments

_DOUBLE = np.dtype(np.float64)
# Of all the transforms that are held at once. Overlap would otherwise multiply a signal's memory.
_MOST_POINTS = 2**26


def _products(x: ndarray, y: ndarray, segments: Segments, samples: slice) -> ndarray:
    spectra = segments.spectra(x[..., samples], _DOUBLE)
    if y is x:
        return squared_magnitudes(spectra)
    return spectra.conj() * segments.spectra(y[..., samples], _DOUBLE)


def _mean(x: ndarray, y: ndarray, segments: Segments) -> ndarray:
    count, step = segments.count_in(x.shape[-1]), segments.step
    rows = max(x.size, y.size) // x.shape[-1]
    batch = max(_MOST_POINTS // (rows * segments.points), 1)
    span = (batch - 1) * step + segments.window.size
    total = _products(x, y, segments, slice(span)).sum(-2)
    for start in range(batch * step, count * step, batch * step):
        _core.evaluate(total)  # which frees the spectra
        total = total + _products(x, y, segments, slice(start, start + span)).sum(-2)
    return total / count


def _median(x: ndarray, y: ndarray, segments: Segments) -> ndarray:
    products = _products(x, y, segments, slice(None))
    middle: ndarray = median(products if y is x else products.real, -2)
    if y is not x:
        middle = middle + 1j * median(products.imag, -2)
    # The expected median of so many exponential variables: an alternating harmonic sum.
    terms = np.arange(1, (products.shape[-2] - 1) // 2 * 2 + 2)
    return middle / float(((-1.0) ** (terms + 1) / terms).sum())


_AVERAGES: dict[str, Callable[[ndarray, ndarray, Segments], ndarray]] = {
    "mean": _mean,
    "median": _median,
}


def _paired(x: Any, y: Any, axis: Any) -> tuple[ndarray, ndarray, int]:
    """Rows of one length, which broadcast, and the frequencies' axis in the result."""
    first, place = as_rows(x, axis)
    require_valid(first.size > 0)
    if y is x:
        return first, first, place
    second, _ = as_rows(on_device(y)[...], axis)
    outer = on_trial(np.broadcast_shapes, first.shape[:-1], second.shape[:-1])
    require_valid(second.size > 0 and (first.ndim == second.ndim or axis < 0))
    if first.shape[-1] != second.shape[-1]:
        require_valid(first.shape[:-1] == second.shape[:-1])
        length = max(first.shape[-1], second.shape[-1])
        first, second = (with_length(rows, len(outer), length) for rows in (first, second))
    return first, second, read_integer(axis) % (len(outer) + 1)


@serves(scipy.signal.csd)
def csd(
    x: Any,
    y: Any,
    fs: Any = 1.0,
    window: Any = "hann",
    nperseg: Any = None,
    noverlap: Any = None,
    nfft: Any = None,
    detrend: Any = "constant",
    return_onesided: Any = True,
    scaling: Any = "density",
    axis: Any = -1,
    average: Any = "mean",
) -> tuple[ndarray, ndarray]:
    x, y, axis = _paired(x, y, axis)
    is_one_sided = bool(return_onesided) and x.dtype.kind != "c"
    require_valid(average in tuple(_AVERAGES) and not (is_one_sided and y.dtype.kind == "c"))
    length, sizes = x.shape[-1], (nperseg, noverlap, nfft)
    segments = plan_segments(length, fs, window, sizes, detrend, is_one_sided, scaling)
    density = segments.with_both_signs(_AVERAGES[average](x, y, segments))
    segments.warn_if_shortened(
        f"nperseg is greater than signal length {length}, using nperseg = {length}"
    )
    dtype = np.result_type(x.dtype, y.dtype, np.complex64)
    density = cast(density, np.finfo(dtype).dtype if y is x else dtype)
    return segments.frequencies(), from_rows(density, axis)


@serves(scipy.signal.welch)
def welch(x: Any, *rest: Any, **options: Any) -> tuple[ndarray, ndarray]:
    return csd.on_device(x, x, *rest, **options)


@serves(scipy.signal.periodogram)
def periodogram(
    x: Any,
    fs: Any = 1.0,
    window: Any = "boxcar",
    nfft: Any = None,
    detrend: Any = "constant",
    return_onesided: Any = True,
    scaling: Any = "density",
    axis: Any = -1,
) -> tuple[ndarray, ndarray]:
    rows, axis = as_rows(x, axis)
    if nfft is not None:
        require_valid(read_integer(nfft) > 0)
        rows = rows[..., :nfft]
    window = "boxcar" if window is None else window
    options = (fs, window, rows.shape[-1], 0, nfft, detrend, return_onesided, scaling)
    frequencies, density = csd.on_device(rows, rows, *options)
    return frequencies, from_rows(density, axis)


@serves(scipy.signal.coherence)
def coherence(
    x: Any,
    y: Any,
    fs: Any = 1.0,
    window: Any = "hann",
    nperseg: Any = None,
    noverlap: Any = None,
    nfft: Any = None,
    detrend: Any = "constant",
    axis: Any = -1,
) -> tuple[ndarray, ndarray]:
    options = (fs, window, nperseg, noverlap, nfft, detrend)
    frequencies, cross = csd.on_device(x, y, *options, axis=axis)
    first, second = (csd.on_device(z, z, *options, axis=axis)[1] for z in (x, y))
    return frequencies, squared_magnitudes(cross) / first / second
