"""Scans on the CPU device, from NumPy."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._core import ndarray


def _scan_segments(ufunc: np.ufunc, values: NDArray[Any], starts: NDArray[np.bool_]) -> None:
    """Scan each segment of a vector in place. Those of like length are the rows of one matrix."""
    firsts = np.flatnonzero(starts)
    lengths = np.diff(firsts, append=len(values))
    _, powers = np.frexp(lengths - 1)
    for power in np.flatnonzero(np.bincount(powers)):
        chosen = powers == power
        steps = np.arange(lengths[chosen].max())
        positions = firsts[chosen, None] + steps
        rows = ufunc.accumulate(values.take(positions, mode="clip"), 1, values.dtype)
        inside = steps < lengths[chosen, None]
        values[positions[inside]] = rows[inside]


@np.errstate(all="ignore")
def _scan_on_host(ufunc: np.ufunc, axis: int, source: NDArray[Any], *rest: NDArray[Any]) -> None:
    *starts, values = rest
    if not starts:
        ufunc.accumulate(source, axis, values.dtype, values)
        return
    row_starts = np.moveaxis(starts[0], axis, -1).copy()
    row_starts[..., 0] = True
    flat = np.moveaxis(source, axis, -1).astype(values.dtype, order="C").ravel()
    _scan_segments(ufunc, flat, row_starts.ravel())
    np.moveaxis(values, axis, -1)[...] = flat.reshape(row_starts.shape)


def scan(
    ufunc_name: str, x: ndarray, axis: int, starts: ndarray | None, dtype: np.dtype[Any]
) -> ndarray:
    """The scan of an array that is not empty, and casts safely to `dtype`."""
    result = _core.empty(x.shape, dtype, x, x.device)
    work = functools.partial(_scan_on_host, getattr(np, ufunc_name), axis)
    _core.run_on_host("scan", work, (x,) if starts is None else (x, starts), (result,))
    return result
