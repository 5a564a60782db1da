"""`ufunc.at`: an op applied in place at indices, once for each time that one is named."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._dtypes import FLOAT64, INT64
from gpuarr._compose._gathering import gather, scatter
from gpuarr._compose._operands import cast, device_of
from gpuarr._compose._outputs import check_output
from gpuarr._core import ndarray, ufunc
from gpuarr._indexing._keys import select_by_key
from gpuarr._indexing._nonzero import flatnonzero
from gpuarr._indexing._positions import unraveled, uploaded
from gpuarr._indexing._repeats import fold_at, group_updates, whole_rows
from gpuarr._indexing._ufunc_methods import fold_runs_in_order, numpy_twin
from gpuarr._ufuncs import trunc
from gpuarr._views._transposing import moveaxis

# These give the same low bits whether their operands are narrowed before or after.
_MODULAR = frozenset({"add", "subtract", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor"})
_EXTREMES = frozenset({"minimum", "maximum", "fmin", "fmax"})


def _adds_exactly(integers: ndarray, values: ndarray, loop: np.dtype[Any]) -> bool:
    """Whether floats are whole, and no sum of them with an integer can round or leave its range."""
    exact = min(np.iinfo(integers.dtype).max, 2 ** np.finfo(loop).nmant)
    amounts = cast(values, FLOAT64)
    reach = abs(integers.astype(FLOAT64)).max() + abs(amounts).sum()
    return bool((amounts == trunc(amounts)).all() & (reach <= exact))


def _foldable(
    name: str, target: ndarray, positions: list[ndarray], values: ndarray
) -> ndarray | None:
    """The values, if they may be combined with each other before they meet the target's dtype."""
    if not _core.ufuncs[name]._scans and name != "subtract":
        return None
    dtype = target.dtype
    loop = getattr(np, name).resolve_dtypes((dtype, values.dtype, None))[2]
    if name.startswith("logical"):
        return values.astype(bool).astype(dtype)
    if loop == dtype or (loop.kind == dtype.kind and dtype.kind in "fc"):
        return values.astype(loop, copy=False)
    if dtype.kind in "iu" and values.dtype.kind == "f" and name in ("add", "subtract"):
        met = gather(target, whole_rows(target, positions))
        return values.astype(INT64).astype(dtype) if _adds_exactly(met, values, loop) else None
    if dtype.kind not in "iu" or values.dtype.kind not in "iu":
        return None
    narrowed = values.astype(dtype)
    if name in _MODULAR or (name in _EXTREMES and (narrowed == values).all()):
        return narrowed
    return None


def _apply_in_order(
    function: Callable[[ndarray, ndarray], ndarray],
    target: ndarray,
    positions: list[ndarray],
    values: ndarray,
) -> None:
    groups, rows = group_updates(target, positions, values)
    starts = flatnonzero(groups.is_first)
    lengths = flatnonzero(groups.is_last) + 1 - starts
    keys = gather(groups.keys, [starts]).astype(INT64)
    places = whole_rows(target, unraveled(keys, target.shape[: len(positions)]))
    results = fold_runs_in_order(function, gather(target, places), rows, starts, lengths)
    scatter(target, places, results)


def _read_operand(function: ufunc, array: ndarray, operand: Any) -> ndarray:
    """The second operand, once NumPy has accepted the op and the dtypes; a dummy if unary."""
    twin = numpy_twin(function)
    nothing = np.empty(0, array.dtype)
    if operand is None:
        twin.at(nothing, np.empty(0, INT64))
        return _core.full((), False, bool, "C", array.device)
    values = uploaded(
        operand if isinstance(operand, ndarray) else np.asarray(operand), array.device
    )
    twin.at(nothing, np.empty(0, INT64), np.empty(0, values.dtype))
    return values


def at(self: ufunc, a: ndarray, indices: Any, b: ArrayLike | None = None, /) -> None:
    """Apply the op in place to `a[indices]` and `b`. An index that repeats counts each time."""
    check_output(a, "the first operand")
    device_of(a, b)
    values = _read_operand(self, a, b)
    selection = select_by_key(a, indices)
    values = _core.broadcast_to(values, selection.shape)
    if values.size == 0:
        return
    # The axes before the indexed ones join those after them.
    place, positions = selection.place, selection.on_device()
    before = range(place)
    target = moveaxis(selection.view, before, [len(positions) + axis for axis in before])
    values = moveaxis(values, before, [len(selection.block) + axis for axis in before])
    name = self.__name__
    if b is None:
        _apply_in_order(lambda running, _: self(running), target, positions, values)
    elif (folded := _foldable(name, target, positions, values)) is None:
        _apply_in_order(self, target, positions, values)
    elif name == "subtract":
        fold_at("add", target, positions, -folded)
    else:
        fold_at(name, target, positions, folded)
