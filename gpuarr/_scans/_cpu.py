"""Scans on the CPU device, from NumPy."""

from __future__ import annotations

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
def scan(
    ufunc_name: str, x: ndarray, axis: int, starts: ndarray | None, dtype: np.dtype[Any]
) -> ndarray:
    """The scan of an array that is not empty, and casts safely to `dtype`."""
    ufunc = getattr(np, ufunc_name)
    values = x.get().astype(dtype, copy=False)
    if starts is None:
        ufunc.accumulate(values, axis, dtype, values)
    else:
        rows = np.moveaxis(values, axis, -1)
        row_starts = np.moveaxis(starts.get(), axis, -1)
        row_starts[..., 0] = True
        flat = rows.flatten()
        _scan_segments(ufunc, flat, row_starts.ravel())
        rows[...] = flat.reshape(rows.shape)
    return _core.asarray(values, device=x.device)
