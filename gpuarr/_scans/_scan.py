"""The inclusive scan of an associative ufunc, on any device."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from gpuarr import _core
from gpuarr._core import ndarray


def scan(
    ufunc_name: str,
    x: ndarray,
    axis: int,
    *,
    starts: ndarray | None = None,
    dtype: DTypeLike | None = None,
) -> ndarray:
    """A new array of the running results of a ufunc along an axis, each element's own included.

    The elements are first cast to `dtype`, by default their own, which the result has too. The
    fold begins anew wherever the bool array `starts`, of x's shape, is true.
    """
    ufunc = _core.ufuncs[ufunc_name]
    wanted = x.dtype if dtype is None else np.dtype(dtype)
    folded = np.dtype(bool) if ufunc._is_logical else wanted
    if not np.can_cast(x.dtype, folded):
        x = x.astype(folded)
    if starts is not None:
        starts = _core.broadcast_to(starts.astype(bool, copy=False), x.shape)
    return _core.scan(ufunc, x, axis, starts, folded).astype(wanted, copy=False)
