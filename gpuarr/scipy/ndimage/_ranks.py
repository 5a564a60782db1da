"""Median, rank and percentile filters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.ndimage

from gpuarr._compose._operands import cast, on_host
from gpuarr._core import ndarray
from gpuarr.scipy._serving import read_integer, require_supported, require_valid, serves
from gpuarr.scipy.ndimage._arguments import (
    CONSTANT,
    one_each,
    read_axes,
    read_host_array,
    read_input,
    read_mode,
    read_output_for,
    read_real,
)
from gpuarr.scipy.ndimage._extremes import extremes, read_element, warn_of_unused_size
from gpuarr.scipy.ndimage._tiles import Kernel, Window, slide
from gpuarr.scipy.ndimage._windows import holds, read_window, spread, within_float64

_SORTED_COUNTS = (9, 27)  # the sizes of the sorting networks


def select_rank(
    array: ndarray, rank: int, dtype: np.dtype[Any], window: Window, border: tuple[int, float]
) -> ndarray:
    """The element of this rank among the places that the window's footprint flags."""
    count = window.flagged
    network = next((size for size in _SORTED_COUNTS if count <= size), 0)
    kernel = Kernel("order_filters::ranks", (network,), max(array.itemsize, 4))
    return slide(kernel, array, dtype, window, border, (count, rank))


def _read_footprint(size: Any, footprint: Any, count: int) -> np.ndarray[Any, Any]:
    warn_of_unused_size(size, footprint)
    if footprint is not None:
        return read_host_array(footprint, bool)
    return np.ones(list(map(read_integer, one_each(size, count))), bool)


def _ranked(
    input: Any,
    rank_among: Callable[[int], int],
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
) -> Any:
    array = read_input(input)
    out, chosen = read_output_for(output, array), read_axes(axes, array.ndim)
    flags = _read_footprint(size, footprint, len(chosen))
    box, count = read_window(flags.shape, origin, chosen, array.ndim), int(np.count_nonzero(flags))
    rank = rank_among(count)
    require_valid(-count <= rank < count)
    rank %= count
    if rank in (0, count - 1):
        if not isinstance(mode, str):
            mode = spread(one_each(mode, len(chosen)), chosen, array.ndim, "constant")
        origins = [before - n // 2 for n, before in zip(box.shape, box.before, strict=True)]
        element = read_element(None, flags.reshape(box.shape), None, origins)
        return out.deliver(extremes(array, element, out.dtype, mode, cval, None, rank > 0))
    code, constant = read_mode(mode), read_real(cval)
    if array.ndim != 1:
        array, constant = within_float64(array, constant)
    else:
        # SciPy has another loop for a vector, which fills a footprint's gaps and works in int64.
        require_supported(count == flags.size)
        if array.dtype.kind != "f" and code == CONSTANT and not holds(array.dtype, constant):
            array = cast(array, np.dtype(np.int64))
    window = Window(box.shape, box.before, flags.tobytes())
    return out.deliver(select_rank(array, rank, out.dtype, window, (code, constant)))


@serves(scipy.ndimage.rank_filter)
def rank_filter(
    input: Any,
    rank: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    index = read_integer(rank)
    return _ranked(input, lambda _: index, size, footprint, output, mode, cval, origin, axes)


@serves(scipy.ndimage.median_filter)
def median_filter(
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
    return _ranked(input, lambda n: n // 2, size, footprint, output, mode, cval, origin, axes)


@serves(scipy.ndimage.percentile_filter)
def percentile_filter(
    input: Any,
    percentile: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    share = on_host(percentile)
    require_valid(-100 <= read_real(share) <= 100)
    share = share + 100.0 if share < 0 else share

    def rank_among(count: int) -> int:
        return count - 1 if share == 100 else int(float(count) * share / 100.0)

    return _ranked(input, rank_among, size, footprint, output, mode, cval, origin, axes)
