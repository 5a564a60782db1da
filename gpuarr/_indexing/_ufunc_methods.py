"""The methods of a ufunc that combine elements: reduce, accumulate, reduceat and outer.

NumPy's own method, called on a miniature of the array, judges the arguments.
"""

from __future__ import annotations

from collections.abc import Callable
from types import EllipsisType
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpuarr import _core
from gpuarr._compose._axes import normalize_axes, with_new_axes, with_trailing_axes
from gpuarr._compose._dtypes import accumulator
from gpuarr._compose._gathering import gather, numbered, scatter
from gpuarr._compose._operands import as_result, cast, device_of, on_device
from gpuarr._compose._outputs import check_cast, check_output, deliver
from gpuarr._compose._typing import Axes
from gpuarr._core import ndarray, ufunc
from gpuarr._indexing._nonzero import flatnonzero
from gpuarr._indexing._positions import find_stray, read_index, uploaded
from gpuarr._indexing._repeats import whole_rows
from gpuarr._indexing._selection import along_axis, read_values
from gpuarr._scans._cumulative import scan
from gpuarr._ufuncs import minimum
from gpuarr._views._transposing import moveaxis

_UNSET: Any = object()


def numpy_twin(function: ufunc) -> np.ufunc:
    twin: np.ufunc = getattr(np, function.__name__)
    return twin


def _miniature(array: ndarray) -> NDArray[Any]:
    return np.ones([min(extent, 1) for extent in array.shape], array.dtype)


def _read_operands(array: ArrayLike, out: Any, *others: Any) -> tuple[ndarray, ndarray | None]:
    if isinstance(out, tuple):
        if len(out) != 1:
            raise ValueError(f"the 'out' tuple must have exactly one entry, not {len(out)}")
        [out] = out
    if out is ...:
        out = None
    if out is not None:
        check_output(out)
    device_of(array, out, *others)
    return on_device(array, out, *others), out


def _loop_dtypes(
    function: ufunc, array: ndarray, dtype: DTypeLike | None, out: ndarray | None
) -> tuple[np.dtype[Any], ...]:
    """The dtypes of the running result and of the elements that join it."""
    return numpy_twin(function).resolve_dtypes(
        (None if out is None else out.dtype, array.dtype, None),
        signature=(None if dtype is None else np.dtype(dtype), None, None),
        casting="unsafe",
        reduction=True,
    )[:2]


def _read_mask(where: Any, array: ndarray) -> ndarray | None:
    if where is True:
        return None
    if isinstance(where, ndarray | np.ndarray):
        check_cast(where.dtype, np.dtype(bool), "safe")
    return _core.broadcast_to(_core.asarray(where, bool, device=array.device), array.shape)


def _reduce_in_any_order(
    function: ufunc,
    array: ndarray,
    axes: tuple[int, ...],
    keepdims: bool,
    start: ndarray | None,
    mask: ndarray | None,
) -> ndarray:
    if mask is not None:
        # The extremes have no identity, but are not changed by meeting their start again.
        identity = function.identity
        neutral = np.asarray(identity).astype(array.dtype) if identity is not None else start
        array = _core.where(mask, array, neutral)  # type: ignore[arg-type]
    total = _core.reduce(function, array, axes, array.dtype, keepdims)
    return total if start is None else function(start, total)


def _reduce_in_order(
    function: ufunc, rows: ndarray, start: ndarray, masks: ndarray | None
) -> ndarray:
    running = _core.broadcast_to(start, rows.shape[1:]).copy()
    for step, row in enumerate(rows):
        running = join_where(function, running, row, None if masks is None else masks[step])
    return running


def join_where(
    function: Callable[[ndarray, ndarray], ndarray],
    running: ndarray,
    operand: ndarray,
    mask: ndarray | None,
) -> ndarray:
    """One step of a fold, where the mask is true. Elsewhere not even a bad exponent counts."""
    if mask is None:
        return function(running, operand).astype(running.dtype, copy=False)
    harmless = _core.where(mask, operand, operand.dtype.type(1))
    return _core.where(mask, join_where(function, running, harmless, None), running)


def reduce(
    self: ufunc,
    array: ArrayLike,
    /,
    axis: Axes = 0,
    dtype: DTypeLike | None = None,
    out: ndarray | tuple[ndarray] | EllipsisType | None = None,
    keepdims: bool = False,
    initial: Any = _UNSET,
    where: ArrayLike = True,
) -> ndarray:
    """Combine the elements along some axes, as `sum` does for `add`.

    An op whose order matters, such as `subtract`, takes a step for each position along the axis.
    """
    values, target = _read_operands(array, out, where, initial)
    has_start = initial is not _UNSET and initial is not None
    given = {} if initial is _UNSET else {"initial": 1 if has_start else None}
    twin: Any = numpy_twin(self)
    twin.reduce(_miniature(values), axis, dtype, where=where is True, **given)
    mask = _read_mask(where, values)
    result_dtype, element_dtype = _loop_dtypes(self, values, dtype, target)
    axes = normalize_axes(axis, values.ndim) if values.ndim else ()
    start = None
    if has_start:
        start = read_values(initial, _core.empty(0, result_dtype, "C", values.device))
        if start.ndim:
            raise TypeError(f"initial must be a scalar, not of shape {start.shape}")
    elements = values.astype(element_dtype, copy=False)
    if self._folds:
        result = _reduce_in_any_order(self, elements, axes, bool(keepdims), start, mask)
    else:
        rows = moveaxis(elements, axes, 0) if axes else elements[None]
        if mask is not None:
            mask = moveaxis(mask, axes, 0) if axes else mask[None]
        if start is None:
            start, rows = rows[0].astype(result_dtype), rows[1:]
        result = with_new_axes(_reduce_in_order(self, rows, start, mask), axes if keepdims else ())
    result = as_result(result, result_dtype)
    return result[...] if out is ... else deliver(result, target)


def _only_axis(axis: Any, ndim: int) -> int:
    """The axis of `accumulate` or `reduceat`, which NumPy has found to be just one."""
    return normalize_axes(axis, ndim)[0]


def accumulate(
    self: ufunc,
    array: ArrayLike,
    /,
    axis: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    out: ndarray | tuple[ndarray] | None = None,
) -> ndarray:
    """Return the running results along an axis, as `cumsum` does for `add`.

    An op whose order matters, such as `subtract`, takes a step for each position along the axis.
    """
    values, target = _read_operands(array, out)
    numpy_twin(self).accumulate(_miniature(values), axis, dtype)
    along = _only_axis(axis, values.ndim)
    result = values.astype(_loop_dtypes(self, values, dtype, target)[0])
    if self._scans:
        return deliver(scan(self.__name__, result, along), target)
    rows = moveaxis(result, along, 0)
    for step in range(1, len(rows) if rows.size else 0):
        rows[step] = self(rows[step - 1], rows[step])
    return deliver(result, target)


def _rows_at(rows: ndarray, positions: ndarray) -> ndarray:
    """Rows of an array. A position past its end, whose row will be ignored, gives the last."""
    return along_axis(rows, minimum(positions, len(rows) - 1), 0).read()


def fold_runs_in_order(
    function: Callable[[ndarray, ndarray], ndarray],
    running: ndarray,
    rows: ndarray,
    starts: ndarray,
    lengths: ndarray,
    most_steps: int = 8,
) -> ndarray:
    """Join each row of `running` with a run of `rows`, with a step for each of the longest's.

    After `most_steps` the unfinished runs go on alone, for twice as many. So the work is in
    proportion to the rows, however uneven the runs are.
    """
    longest = int(lengths.max())
    for step in range(min(longest, most_steps)):
        is_left = with_trailing_axes(lengths > step, rows.ndim - 1)
        running = join_where(function, running, _rows_at(rows, starts + step), is_left)
        _core.evaluate(running)  # every step is then the same kernel
    if longest > most_steps:
        left = flatnonzero(lengths > most_steps)
        places = whole_rows(running, [left])
        starts, lengths = gather(starts, [left]) + most_steps, gather(lengths, [left]) - most_steps
        finished = fold_runs_in_order(
            function, gather(running, places), rows, starts, lengths, 2 * most_steps
        )
        scatter(running, places, finished)
    return running


def _fold_runs_by_doubling(
    function: ufunc, running: ndarray, rows: ndarray, starts: ndarray, lengths: ndarray
) -> ndarray:
    """The same for an associative op: each bit of a length takes a block of that many rows."""
    dtype = running.dtype
    running, rows = cast(running, accumulator(dtype)), cast(rows, accumulator(dtype))
    for bit in range(int(lengths.max()).bit_length()):
        width = 1 << bit
        if bit:
            rows = function(rows[: -width // 2], rows[width // 2 :])
        block = _rows_at(rows, starts + (lengths & width - 1))
        is_taken = with_trailing_axes(lengths & width != 0, rows.ndim - 1)
        running = join_where(function, running, block, is_taken)
        _core.evaluate(running)
    return cast(running, dtype)


def reduceat(
    self: ufunc,
    array: ArrayLike,
    /,
    indices: ArrayLike,
    axis: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    out: ndarray | tuple[ndarray] | None = None,
) -> ndarray:
    """Reduce the stretch of an axis from each index to the next, or from the last to the end.

    Where the next index is not greater, the result is the one slice at the index.
    """
    values, target = _read_operands(array, out, indices)
    numpy_twin(self).reduceat(_miniature(values), [], axis, dtype)
    along = _only_axis(axis, values.ndim)
    extent = values.shape[along]
    index = read_index(indices)
    if index.ndim != 1:
        raise ValueError(f"indices must be a vector, not of shape {index.shape}")
    if stray := find_stray([index], [(0, extent)]):
        raise IndexError(
            f"index {stray[1]} out-of-bounds in {self.__name__}.reduceat [0, {extent})"
        )
    rows = moveaxis(values.astype(_loop_dtypes(self, values, dtype, target)[0]), along, 0)
    starts = uploaded(index, values.device)
    result = _rows_at(rows, starts)
    if result.size:
        following = numbered(starts.shape, values.device) + 1
        stops = _core.where(following < starts.size, _rows_at(starts, following), extent)
        lengths = _core.where(stops > starts, stops - starts - 1, 0)
        fold = _fold_runs_by_doubling if self._folds else fold_runs_in_order
        result = fold(self, result, rows, starts + 1, lengths)
    return deliver(_core.asarray(moveaxis(result, 0, along), order="C"), target)


def outer(self: ufunc, A: ArrayLike, B: ArrayLike, /, **kwargs: Any) -> ndarray:
    """Apply the op to every pair of an element of `A` and one of `B`, lazily."""
    if self.nin != 2:
        raise ValueError(f"outer product only supported for binary functions, not {self.__name__}")
    left, right = on_device(A, B, kwargs.get("out")), on_device(B, A, kwargs.get("out"))
    return self(with_trailing_axes(left, right.ndim), right, **kwargs)
