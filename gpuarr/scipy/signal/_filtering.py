"""lfilter and sosfilt, and their forms that run both ways."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.signal
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._operands import cast, on_device
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import concatenate
from gpuarr._math._convolution import convolve
from gpuarr._views._transposing import moveaxis
from gpuarr.scipy._serving import read_integer, require_supported, require_valid, serves
from gpuarr.scipy.signal._common import as_rows, extended, from_rows, host_numbers, on_trial, table
from gpuarr.scipy.signal._polyphase import run_taps
from gpuarr.scipy.signal._recursion import HIGHEST_ORDER, MOST_SECTIONS, run_cascade

_PADDINGS = {"odd": "antireflect", "even": "reflect", "constant": "edge"}
_FEWEST_TILED_TAPS = 64


def _working_dtype(*arrays: Any) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.result_type(*(array.dtype for array in arrays if array is not None))
    require_valid(dtype.char in "fdFD")
    return dtype


def _at_rest(rows: ndarray, *shape: int) -> ndarray:
    return _core.full((*rows.shape[:-1], *shape), 0, rows.dtype, "C", rows.device)


def _polynomial(values: Any) -> NDArray[Any]:
    terms = np.atleast_1d(host_numbers(values))
    require_valid(terms.ndim == 1 and terms.size > 0)
    return terms


def _sections(sos: Any) -> NDArray[Any]:
    sections = np.atleast_2d(host_numbers(sos))
    require_valid(sections.shape[1:] == (6,) and sections.size > 0 and (sections[:, 3] == 1).all())
    return sections


def _one_stage(b: NDArray[Any], a: NDArray[Any]) -> NDArray[Any]:
    weights = np.zeros((1, 2, max(b.size, a.size)), a.dtype)
    weights[0, 0, : b.size], weights[0, 1, : a.size] = b, a
    return weights


def _long_numerator(
    b: NDArray[Any], a: NDArray[Any], rows: ndarray, states: ndarray | None
) -> tuple[ndarray, ndarray]:
    """The numerator as a convolution, whose tail is its state, and then any denominator."""
    length, taps = rows.shape[-1], table(b, rows.device)
    if rows.size == length and b.size >= _FEWEST_TILED_TAPS:
        sums = convolve(rows.reshape(-1), taps).reshape(*rows.shape[:-1], -1)
    else:
        sums = run_taps(rows, taps, length + b.size - 1)
    if states is not None:
        sums[..., : b.size - 1] += states
    results, ends = sums[..., :length], sums[..., length:]
    if a.size > 1:
        weights = _one_stage(np.ones(1), a)
        results, fed_back = run_cascade(results, weights, _at_rest(rows, a.size - 1), False)
        ends[..., : a.size - 1] += fed_back
    return results, ends


def _run_fraction(
    b: NDArray[Any], a: NDArray[Any], rows: ndarray, states: ndarray | None
) -> tuple[ndarray, ndarray]:
    dtype = _working_dtype(b, a, rows, states)
    require_valid(rows.size > 0 and a[0] != 0)
    require_supported(a.size <= HIGHEST_ORDER + 1)
    first = dtype.type(a[0])
    with np.errstate(all="ignore"):
        b, a = b.astype(dtype) / first, a.astype(dtype) / first
    rows = cast(rows, dtype)
    if a.size == 1 or b.size > HIGHEST_ORDER + 1:
        return _long_numerator(b, a, rows, states)
    shape = (*rows.shape[:-1], max(b.size, a.size) - 1)
    start = _at_rest(rows, shape[-1]) if states is None else cast(states, dtype)
    return run_cascade(rows, _one_stage(b, a), _core.broadcast_to(start, shape), False)


def _run_sections(
    sections: NDArray[Any], rows: ndarray, states: ndarray | None
) -> tuple[ndarray, ndarray]:
    """The states' last axes are the sections, and the two elements of each."""
    dtype = _working_dtype(sections, rows, states)
    require_valid(rows.size > 0)
    rows, weights = cast(rows, dtype), sections.astype(dtype).reshape(-1, 2, 3)
    states = _at_rest(rows, len(weights), 2) if states is None else cast(states, dtype)
    ends = []
    for first in range(0, len(weights), MOST_SECTIONS):
        group = slice(first, first + MOST_SECTIONS)
        rows, end = run_cascade(rows, weights[group], states[..., group, :], True)
        ends.append(end)
    return rows, concatenate(ends, -2) if len(ends) > 1 else ends[0]


@serves(scipy.signal.lfilter)
def lfilter(b: Any, a: Any, x: Any, axis: Any = -1, zi: Any = None) -> Any:
    b, a = _polynomial(b), _polynomial(a)
    rows, axis = as_rows(x, axis)
    if zi is None:
        return from_rows(_run_fraction(b, a, rows, None)[0], axis)
    states, _ = as_rows(zi, axis)
    require_valid(states.ndim == rows.ndim and states.shape[-1] == max(b.size, a.size) - 1)
    require_valid(all(n in (1, m) for n, m in zip(states.shape[:-1], rows.shape, strict=False)))
    return tuple(from_rows(part, axis) for part in _run_fraction(b, a, rows, states))


@serves(scipy.signal.sosfilt)
def sosfilt(sos: Any, x: Any, axis: Any = -1, zi: Any = None) -> Any:
    sections = _sections(sos)
    rows, axis = as_rows(x, axis)
    if zi is None:
        return from_rows(_run_sections(sections, rows, None)[0], axis)
    states, outer = on_device(zi), rows.shape[:-1]
    require_valid(states.shape == (len(sections), *outer[:axis], 2, *outer[axis:]))
    results, ends = _run_sections(sections, rows, moveaxis(states, (0, axis + 1), (-2, -1)))
    return from_rows(results, axis), moveaxis(ends, (-2, -1), (0, axis + 1))


def _both_ways(
    run: Callable[[ndarray, ndarray], tuple[ndarray, ndarray]],
    steady: NDArray[Any],
    rows: ndarray,
    padtype: Any,
    padlen: Any,
) -> ndarray:
    """Each pass starts in the `steady` state for input of 1, times its first sample."""
    require_valid(padtype in (None, *_PADDINGS))
    margin, length = 0 if padtype is None else read_integer(padlen), rows.shape[-1]
    require_valid(0 <= margin < length and rows.size > 0)
    if margin > 0:
        rows = extended(rows, margin, margin, _PADDINGS[padtype])
    for _ in range(2):
        first = rows[(..., 0, *[None] * steady.ndim)]
        rows = run(rows, first * table(steady, rows.device))[0][..., ::-1]
    return rows[..., margin : margin + length]


@serves(scipy.signal.filtfilt)
def filtfilt(
    b: Any,
    a: Any,
    x: Any,
    axis: Any = -1,
    padtype: Any = "odd",
    padlen: Any = None,
    method: Any = "pad",
    irlen: Any = None,
) -> ndarray:
    require_valid(method in ("pad", "gust"))
    require_supported(method == "pad")
    b, a = _polynomial(b), _polynomial(a)
    rows, axis = as_rows(x, axis)
    steady = on_trial(scipy.signal.lfilter_zi, b, a)
    require_valid(steady.size == max(b.size, a.size) - 1)
    margin = 3 * max(b.size, a.size) if padlen is None else padlen
    results = _both_ways(lambda *given: _run_fraction(b, a, *given), steady, rows, padtype, margin)
    return from_rows(results, axis)


@serves(scipy.signal.sosfiltfilt)
def sosfiltfilt(
    sos: Any, x: Any, axis: Any = -1, padtype: Any = "odd", padlen: Any = None
) -> ndarray:
    sections = _sections(sos)
    rows, axis = as_rows(x, axis)
    steady = on_trial(scipy.signal.sosfilt_zi, sections)
    order = len(sections) + np.count_nonzero(sections[:, 2::3], axis=0).max()
    margin = 3 * (order + 1) if padlen is None else padlen
    results = _both_ways(
        lambda *given: _run_sections(sections, *given), steady, rows, padtype, margin
    )
    return from_rows(results, axis)
