"""Indexing with arrays and masks, and the functions built on it."""

from gpuarr import _core
from gpuarr._indexing import _keys, _repeats, _taking, _ufunc_methods
from gpuarr._indexing._choosing import choose, piecewise, place, putmask, select
from gpuarr._indexing._coordinates import (
    diag_indices,
    diag_indices_from,
    fill_diagonal,
    ix_,
    mask_indices,
    ravel_multi_index,
    tril_indices,
    tril_indices_from,
    triu_indices,
    triu_indices_from,
    unravel_index,
)
from gpuarr._indexing._editing import delete, insert
from gpuarr._indexing._flat import FLAT, flatiter
from gpuarr._indexing._nonzero import argwhere, count_nonzero, flatnonzero, nonzero, trim_zeros
from gpuarr._indexing._repeats import fold_at as fold_at
from gpuarr._indexing._taking import (
    compress,
    extract,
    put,
    put_along_axis,
    repeat,
    take,
    take_along_axis,
)
from gpuarr._indexing._ufunc_at import at as _at
from gpuarr._typing import Methods

METHODS: Methods = {
    "choose": choose,
    "compress": _taking.compress_method,
    "flat": FLAT,
    "nonzero": nonzero,
    "put": _taking.put_method,
    "repeat": repeat,
    "take": take,
}

_core.set_hook("get_advanced", _keys.get_advanced)
_core.set_hook("set_advanced", _keys.set_advanced)
_core.set_hook("find_last_by_sorting", _repeats.find_last_by_sorting)
_core.set_hook("nonzero", nonzero)

for _method in (
    _ufunc_methods.accumulate,
    _ufunc_methods.outer,
    _ufunc_methods.reduce,
    _ufunc_methods.reduceat,
    _at,
):
    setattr(_core.ufunc, _method.__name__, _method)

__all__ = [
    "argwhere", "choose", "compress", "count_nonzero", "delete", "diag_indices",
    "diag_indices_from", "extract", "fill_diagonal", "flatiter", "flatnonzero", "insert", "ix_",
    "mask_indices", "nonzero", "piecewise", "place", "put", "put_along_axis", "putmask",
    "ravel_multi_index", "repeat", "select", "take", "take_along_axis", "tril_indices",
    "tril_indices_from", "trim_zeros", "triu_indices", "triu_indices_from", "unravel_index",
]  # fmt: skip
