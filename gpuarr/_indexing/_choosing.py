"""The functions that pick each element by a condition. Most are chains of `where`, and fuse."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._dtypes import INT64, counting_dtype
from gpuarr._compose._gathering import gather
from gpuarr._compose._layout import common_shape
from gpuarr._compose._operands import device_of, is_python_number, on_device, result_type
from gpuarr._compose._outputs import check_cast, check_output, deliver
from gpuarr._core import ndarray
from gpuarr._creation._filled import zeros_like
from gpuarr._indexing._positions import Mode, check_mode, confined, find_stray, read_index, uploaded
from gpuarr._indexing._repeats import whole_rows
from gpuarr._indexing._selection import read_values
from gpuarr._indexing._taking import cycled
from gpuarr._scans._cumulative import scan


def _in_common_dtype(choices: Sequence[Any], *others: Any) -> list[ndarray]:
    """The choices on one device, promoted together. Python's numbers are weak."""
    device = device_of(*choices, *others)
    typed = [
        x if is_python_number(x) or isinstance(x, ndarray) else _core.asarray(x, device=device)
        for x in choices
    ]
    dtype = result_type(*typed)
    return [
        x.astype(dtype, copy=False)
        if isinstance(x, ndarray)
        else uploaded(np.asarray(x).astype(dtype), device)
        for x in typed
    ]


def _choose_among(options: list[ndarray], positions: ndarray) -> ndarray:
    shape = common_shape(positions.shape, *(option.shape for option in options))
    result = _core.broadcast_to(options[0], shape).copy()
    for number, option in enumerate(options[1:], 1):
        result = _core.where(positions == number, option, result)
    return result


def _choose_rows(options: ndarray, positions: ndarray) -> ndarray:
    shape = common_shape(positions.shape, options.shape[1:])
    if 0 in shape:
        return _core.empty(shape, options.dtype, "C", options.device)
    return gather(options, [positions, *whole_rows(options, [positions])[1:]])


def choose(
    a: ArrayLike,
    choices: Sequence[ArrayLike] | ArrayLike,
    out: ndarray | None = None,
    mode: Mode = "raise",
) -> ndarray:
    """Return an array whose each element comes from the choice that `a` names there."""
    check_mode(mode)
    selector = a if isinstance(a, ndarray) else np.asarray(a)
    check_cast(selector.dtype, INT64, "safe")
    index = read_index(selector)
    count = len(choices)  # type: ignore[arg-type]
    if count == 0:
        raise ValueError("choose needs at least one choice")
    if mode == "raise" and (stray := find_stray([index], [(0, count)])):
        raise ValueError(f"invalid entry in choice array: {stray[1]} is not from 0 to {count - 1}")
    if isinstance(choices, ndarray | np.ndarray):
        rows = on_device(choices, a, out)
        result = _choose_rows(rows, confined(uploaded(index, rows.device), count, mode))
    else:
        options = _in_common_dtype(list(choices), a, out)  # type: ignore[arg-type]
        result = _choose_among(options, confined(uploaded(index, options[0].device), count, mode))
    return deliver(result, out)


def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> ndarray:
    """Return, at each place, the choice of the first condition that holds, or else `default`."""
    if len(condlist) != len(choicelist):
        raise ValueError(f"there are {len(condlist)} conditions for {len(choicelist)} choices")
    if len(condlist) == 0:
        raise ValueError("select needs at least one condition")
    *choices, result = _in_common_dtype([*choicelist, default], *condlist)
    for number in reversed(range(len(choices))):
        condition = on_device(condlist[number], result)
        if condition.dtype.kind != "b":
            raise TypeError(f"condition {number} must be a boolean array, not {condition.dtype}")
        result = _core.where(condition, choices[number], result)
    return result


def piecewise(
    x: ArrayLike,
    condlist: Sequence[ArrayLike] | ArrayLike,
    funclist: Sequence[Any],
    *args: Any,
    **kw: Any,
) -> ndarray:
    """Return a function of `x` that is defined in pieces. Later conditions override earlier ones.

    A piece is a constant, or is called with the elements that its condition selects, and `args`
    and `kw`. One more piece than conditions serves where none holds.
    """
    listed = isinstance(condlist, list | tuple)
    array = on_device(x, *(condlist if listed else [condlist]))  # type: ignore[misc]
    if listed and any(isinstance(item, ndarray) for item in condlist):  # type: ignore[union-attr]
        masks = [on_device(item, array) for item in condlist]  # type: ignore[union-attr]
    else:
        whole = on_device(condlist, array)  # type: ignore[arg-type]
        is_one = whole.ndim == 0 or (whole.ndim == 1 and array.ndim > 0)
        masks = [whole] if is_one else list(whole)
    masks = [mask.astype(bool, copy=False) for mask in masks]
    if len(funclist) == len(masks) + 1:
        masks.append(~sum(masks[1:], masks[0]))
    if len(funclist) != len(masks):
        raise ValueError(
            f"with {len(masks)} condition(s), either {len(masks)} or {len(masks) + 1} functions"
            f" are expected, not {len(funclist)}"
        )
    result = zeros_like(array)
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (chosen := array[mask]).size:
            result[mask] = piece(chosen, *args, **kw)
    return result


def _mask_and_values(array: ndarray, mask: ArrayLike, values: Any) -> tuple[ndarray, ndarray]:
    """The arguments of `place` and `putmask`: the mask in the array's shape, the values flat."""
    check_output(array, "the array")
    device_of(array, mask, values)
    chosen = on_device(mask, array).astype(bool, copy=False)
    if chosen.size != array.size:
        raise ValueError(f"mask and data must be the same size, not {chosen.size} and {array.size}")
    if isinstance(values, ndarray | np.ndarray) and not getattr(values, "_is_weak", False):
        check_cast(values.dtype, array.dtype, "safe")
    if chosen.shape != array.shape:
        chosen = chosen.reshape(array.shape)
    return chosen, read_values(values, array).reshape(-1)


def place(arr: ndarray, mask: ArrayLike, vals: ArrayLike) -> None:
    """Write values, one after another and repeated if too few, where a mask is true."""
    chosen, values = _mask_and_values(arr, mask, vals)
    if values.size == 0 and chosen.any():
        raise ValueError("Cannot insert from an empty array")
    if values.size == 1:
        arr[chosen] = values
    elif values.size and arr.size:
        ranks = scan("add", chosen.astype(counting_dtype(arr.size)).reshape(-1), 0)
        turns = (ranks.astype(INT64).reshape(arr.shape) - 1) % values.size
        _core.assign_where(arr, chosen, gather(values, [turns]))


def putmask(a: ndarray, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where a mask is true, write the value at the same flat position. Too few are repeated."""
    chosen, flat = _mask_and_values(a, mask, values)
    if flat.size == 1:
        a[chosen] = flat
    elif flat.size:
        _core.assign_where(a, chosen, cycled(flat, a.size).reshape(a.shape))
