"""Stable sorting along the last axis: by src/cuda/routines/sort.c on a GPU, else by NumPy."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._gathering import gather_along
from gpuarr._compose._operands import device_of
from gpuarr._compose._templates import packed
from gpuarr._core import ndarray

# The longest row that one block sorts by itself.
BLOCK_LENGTH = 4096

# From this length on, a count and its two flag bits need 64 bits.
WIDE_LENGTH = 2**30


def sort_rows(rows: ndarray, out: ndarray, descending: bool, *, indices: bool) -> None:
    """Writes the sorted rows, or the indices that sort them, to a new array of the same shape."""
    if rows.size == 0:
        return
    if rows.dtype.kind == "c":
        order = order_by_keys([(rows, descending)])
        out[...] = order if indices else gather_along(rows, order, -1)
    elif rows.device.kind == "cpu":
        on_host = _order_on_host if indices else _sort_on_host
        _core.run_on_host("sort", functools.partial(on_host, descending), (rows,), (out,))
    elif out._c_contiguous:
        _sort_on_gpu(rows, out, descending, indices)
    else:
        contiguous = _core.empty(out.shape, out.dtype, "C", out.device)
        _sort_on_gpu(rows, contiguous, descending, indices)
        out[...] = contiguous


def order_by_keys(keys: Sequence[tuple[ndarray, bool]]) -> ndarray:
    """The indices that sort by each key in turn. With each comes whether it is to descend."""
    device_of(*(key for key, _ in keys))
    first, *others = (part for key in keys for part in _real_keys(*key))
    order = _row_order(*first)
    for key, descending in others:
        step = _row_order(gather_along(key, order, -1), descending)
        order = gather_along(order, step, -1)
        _core.evaluate(order)
    return order


def _real_keys(key: ndarray, descending: bool) -> list[tuple[ndarray, bool]]:
    """Complex numbers with a NaN come last: first those with only an imaginary one."""
    if key.dtype.kind != "c":
        return [(key, descending)]
    real, imag = key.real, key.imag
    nan_rank = (real != real).astype(np.uint8) * 2 + (imag != imag)
    return [(imag, descending), (real, descending), (nan_rank, False)]


def _row_order(rows: ndarray, descending: bool) -> ndarray:
    order = _core.empty(rows.shape, np.int64, "C", rows.device)
    sort_rows(rows, order, descending, indices=True)
    return order


def _sort_on_gpu(rows: ndarray, out: ndarray, descending: bool, indices: bool) -> None:
    inputs = (packed(rows),)
    options = (int(descending), int(indices))
    length = rows.shape[-1]
    if length <= BLOCK_LENGTH:
        _core.run_routine("merge_sort", rows.device, inputs, (out,), options)
        return
    count_bytes = 4 if length < WIDE_LENGTH else 8
    _core.run_routine("radix_sort", rows.device, inputs, (out,), (*options, count_bytes))


def _reversed_scale(rows: NDArray[Any]) -> NDArray[Any]:
    """Values in the opposite order, but for NaN. Done twice, it gives back the same bits."""
    return -rows if rows.dtype.kind == "f" else ~rows


def _order_on_host(descending: bool, rows: NDArray[Any], out: NDArray[Any]) -> None:
    out[...] = np.argsort(_reversed_scale(rows) if descending else rows, kind="stable")


def _sort_on_host(descending: bool, rows: NDArray[Any], out: NDArray[Any]) -> None:
    if descending:
        _sort_on_host(False, _reversed_scale(rows), out)
        out[...] = _reversed_scale(out)
        return
    out[...] = rows
    out.sort(kind="stable" if rows.itemsize <= 2 else None)
    if rows.dtype.kind != "f":
        return
    # The unstable sort is many times faster, and only zeros and NaN can tell the two apart.
    if (zeros := out == 0).any():
        out[zeros] = rows[rows == 0]
    if np.isnan(out[..., -1]).any():
        out[np.isnan(out)] = rows[np.isnan(rows)]
