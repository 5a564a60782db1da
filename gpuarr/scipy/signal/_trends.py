"""Taking a mean or a fitted line off each row."""

import itertools
from typing import Any

import numpy as np
import scipy.signal

from gpuarr import _ufuncs
from gpuarr._compose._gathering import numbered
from gpuarr._compose._operands import cast
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import concatenate
from gpuarr._runtime._recording import state
from gpuarr.scipy._serving import require_valid, serves
from gpuarr.scipy.signal._common import as_rows, from_rows, host_numbers

TRENDS = ("constant", "c", "linear", "l")


def without_trend(rows: ndarray, trend: str) -> ndarray:
    if trend in ("constant", "c"):
        level: ndarray = rows.mean(-1, keepdims=True)
        return rows - level
    length = rows.shape[-1]
    # About the middle, the slope does not depend on the mean.
    places = numbered((length,), rows.device) - (length - 1) / 2
    mean = rows.mean(-1, np.result_type(rows.dtype, np.float64), keepdims=True)
    slope = ((rows - mean) * places).sum(-1, keepdims=True) / (length * (length**2 - 1) / 12 or 1)
    # SciPy's least squares refuse NaN and infinities. A capture cannot wait to see.
    require_valid(state.recorder is not None or _ufuncs.isfinite(slope).all())
    return cast(rows - mean - slope * places, rows.dtype if rows.dtype.char in "fF" else mean.dtype)


@serves(scipy.signal.detrend)
def detrend(
    data: Any, axis: Any = -1, type: Any = "linear", bp: Any = 0, overwrite_data: Any = False
) -> Any:
    rows, axis = as_rows(data, axis)
    require_valid(type in TRENDS and rows.size > 0)
    if type in ("constant", "c"):
        return from_rows(without_trend(rows, type), axis)
    breaks, length = host_numbers(bp), rows.shape[-1]
    require_valid(breaks.ndim < 2 and breaks.dtype.kind == "i")
    bounds = sorted({0, length, *breaks.ravel().tolist()})
    require_valid(bounds[0] == 0 and bounds[-1] == length)
    pieces = [without_trend(rows[..., a:b], type) for a, b in itertools.pairwise(bounds)]
    result = from_rows(concatenate(pieces, -1) if len(pieces) > 1 else pieces[0], axis)
    is_array = isinstance(data, ndarray | np.ndarray)
    if not (overwrite_data and is_array and data.dtype == result.dtype):
        return result
    require_valid(data.flags.writeable)
    data[...] = result
    return data
