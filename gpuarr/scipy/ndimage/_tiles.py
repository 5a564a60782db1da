"""Cutting an array into tiles for a filter, and launching it as kernels/stencils.cuh expects."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gpuarr import _core
from gpuarr._compose._templates import divided_up, launch
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device
from gpuarr._runtime._recording import state
from gpuarr.scipy._serving import require_supported
from gpuarr.scipy.ndimage._arguments import new_like

OUTPUT_DTYPES = {
    np.dtype(name): code
    for code, name in enumerate(["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
}

_THREADS = 128
_RESULTS = 2048  # of a tile
_FEWEST_RESULTS = 512  # with fewer, a larger tile in global memory is better
_SHARED_BYTES = 63 * 1024  # every GPU has them
_SPILLED_BYTES = 2**28  # for all blocks together, unless one needs more
_MOST_SPILLING_BLOCKS = 1024
_MOST_KEPT_BYTES = 2**16
_WARP = 32

_Made = TypeVar("_Made")


class Window(NamedTuple):
    """The box around each element that a filter sees."""

    shape: Shape
    before: Shape  # on each axis, how many of its places precede the element
    footprint: bytes | None = None  # a flag for each place, where the kernel wants their offsets

    @property
    def flagged(self) -> int:
        return int(np.count_nonzero(np.frombuffer(self.footprint or b"", bool)))


class Kernel(NamedTuple):
    name: str
    constants: tuple[int, ...]  # after those that all share
    itemsize: int  # of an element in a tile
    run: int = 8  # of results, for a thread


class _Axis(NamedTuple):
    length: int
    window: int
    before: int


class _Plan(NamedTuple):
    table: ndarray
    numbers: tuple[int, ...]
    run: int
    tiles: int
    words: int  # of a block's memory


def _kept(make: Callable[..., _Made]) -> Callable[..., _Made]:
    """Caches a function that uploads. A capture's arrays have no values yet, so it gets its own."""
    cached = functools.lru_cache(maxsize=64)(make)

    def call(*args: Hashable) -> _Made:
        return (cached if state.recorder is None else make)(*args)

    return call


def _upload(values: bytes, dtype: np.dtype[Any], device: Device) -> ndarray:
    return _core.asarray(np.frombuffer(values, dtype), device=device)


_kept_upload = _kept(_upload)


def uploaded(values: bytes, dtype: np.dtype[Any], device: Device) -> ndarray:
    """A vector that nothing may write."""
    return (_kept_upload if len(values) <= _MOST_KEPT_BYTES else _upload)(values, dtype, device)


def line_window(ndim: int, axis: int, size: int, before: int) -> Window:
    after = ndim - axis - 1
    return Window((1,) * axis + (size,) + (1,) * after, (0,) * axis + (before,) + (0,) * after)


def _merged(shape: Shape, window: Window) -> list[_Axis]:
    """The axes, with neighbours that are not filtered as one."""
    axes: list[_Axis] = []
    for axis in map(_Axis, shape, window.shape, window.before):
        if axes and axes[-1].window == axis.window == 1:
            axes[-1] = _Axis(axes[-1].length * axis.length, 1, 0)
        elif axis.length > 1 or axis.window > 1:
            axes.append(axis)
    return axes or [_Axis(1, 1, 0)]


class _Tile:
    """A shape of results, and how they and their sources lie in a block's memory."""

    def __init__(self, axes: list[_Axis], extents: list[int], along: int, sizes: Shape) -> None:
        self.extents = extents
        self.spans = [extent + axis.window - 1 for extent, axis in zip(extents, axes, strict=True)]
        self.results = math.prod(extents)
        self.lines = self.results // extents[along]
        # Where a warp's threads are in different rows, an odd pitch keeps them on different banks.
        odd = int(along == len(axes) - 1)
        self.source, self.source_strides = _matrix(self.spans, odd, along)
        self.result, self.result_strides = _matrix(extents, odd, along)
        (rows, width, pitch, _), (result_rows, _, result_pitch, _) = self.source, self.result
        self.results_at = rows + result_rows + width + divided_up(rows * pitch * sizes[0], 8)
        self.words = self.results_at + divided_up(result_rows * result_pitch * sizes[1], 8)
        self.fits = 8 * self.words <= _SHARED_BYTES


def _matrix(shape: list[int], odd: int, along: int) -> tuple[Shape, list[int]]:
    """The kernel's Matrix, and the stride of each axis in it."""
    padded = [*shape[:-1], shape[-1] | odd]
    strides = [math.prod(padded[axis + 1 :]) for axis in range(len(shape))]
    return (math.prod(shape[:-1]), shape[-1], padded[-1], strides[along]), strides


def _grown(
    axes: list[_Axis], along: int, run: int, sizes: Shape, lines: int, may_spill: bool = False
) -> _Tile:
    """A tile of at least so many lines, doubled where that saves most loads while it fits."""
    last = len(axes) - 1

    def doubled(tile: _Tile, candidates: Sequence[int]) -> _Tile | None:
        short = [i for i in candidates if tile.extents[i] < axes[i].length]
        if not short:
            return None
        if last in short and tile.extents[last] < lines:  # so that accesses coalesce
            best = last
        else:
            best = max(short, key=lambda i: (tile.spans[i] / tile.extents[i], i))
        extents = tile.extents.copy()
        extents[best] = min(2 * extents[best], _whole(axes[best].length, best == along, run))
        return _Tile(axes, extents, along, sizes)

    tile = _Tile(axes, [run if i == along else 1 for i in range(len(axes))], along, sizes)
    across = [i for i in range(len(axes)) if i != along]
    while tile.lines < lines and (larger := doubled(tile, across)):
        tile = larger
    while 2 * tile.results <= _RESULTS * 9 // 8 and (larger := doubled(tile, range(len(axes)))):
        if not (larger.fits or may_spill):
            break
        tile = larger
    return tile


def _whole(length: int, is_along: bool, run: int) -> int:
    return run * divided_up(length, run) if is_along else length


def _chosen_tile(axes: list[_Axis], along: int, run: int, sizes: Shape) -> tuple[_Tile, int]:
    """With few lines, neighbouring threads share one: an odd run keeps them on different banks."""
    size = math.prod(axis.length for axis in axes)
    if 2 * size // axes[along].length < _WARP:
        run |= 1
    for lines, own_run in (_WARP, run), (_WARP // 4, run | 1), (1, run | 1):
        tile = _grown(axes, along, own_run, sizes, lines)
        if tile.fits and tile.results >= min(size, _FEWEST_RESULTS):
            return tile, own_run
    return _grown(axes, along, run, sizes, _WARP, may_spill=True), run


def _items(tile: _Tile, along: int, run: int) -> np.ndarray[Any, Any]:
    """Where each run's window and results begin. Neighbouring threads take neighbouring lines."""
    counts = tile.extents.copy()
    counts[along] //= run
    starts = np.moveaxis(np.indices(counts), (1 + along, 0), (0, -1)).reshape(-1, len(counts))
    starts[:, along] *= run
    return np.column_stack([starts @ tile.source_strides, starts @ tile.result_strides])


@_kept
def _plan(shape: Shape, window: Window, run: int, sizes: Shape, device: Device) -> _Plan:
    axes = _merged(shape, window)
    along = max((i for i, axis in enumerate(axes) if axis.window > 1), default=len(axes) - 1)
    tile, run = _chosen_tile(axes, along, run, sizes)
    counts = [divided_up(axis.length, n) for axis, n in zip(axes, tile.extents, strict=True)]
    tiles = math.prod(counts)
    require_supported(tile.words < 2**28 and tiles < 2**31)  # the kernel counts them in 32 bits
    lengths, windows, befores = zip(*axes, strict=True)
    items = _items(tile, along, run)
    parts = [np.column_stack([lengths, tile.extents, tile.spans, befores, counts]), items]
    if window.footprint is not None:
        places = np.argwhere(np.frombuffer(window.footprint, bool).reshape(windows))
        parts.append(places @ tile.source_strides)
    table = _core.asarray(np.concatenate(parts, axis=None, dtype=np.int64), device=device)
    numbers = (tiles, len(axes), len(items), *tile.source, *tile.result, tile.results_at)
    return _Plan(table, (*numbers, tile.words), run, tiles, tile.words)


def slide(
    kernel: Kernel,
    array: ndarray,
    dtype: np.dtype[Any],
    window: Window,
    border: tuple[int, float],
    numbers: Sequence[float],
    taps: ndarray | None = None,
    flag: ndarray | None = None,
) -> ndarray:
    """A new array of this dtype with a filter's results. `border` is the mode and its constant."""
    result = new_like(array, dtype)
    if result.size == 0:
        return result
    plan = _plan(array.shape, window, kernel.run, (kernel.itemsize, dtype.itemsize), array.device)
    outputs = [result] if flag is None else [result, flag]
    blocks, shared_bytes, spills = plan.tiles, 8 * plan.words, 0
    if shared_bytes > _SHARED_BYTES:
        blocks = min(blocks, _MOST_SPILLING_BLOCKS, divided_up(_SPILLED_BYTES, shared_bytes))
        shared_bytes, spills = 0, 3 + len(outputs)
        outputs.append(_core.empty(blocks * plan.words, np.int64, "C", array.device))
    launch(
        kernel.name,
        (blocks, _THREADS),
        (array, plan.table, plan.table if taps is None else taps),
        outputs,
        (OUTPUT_DTYPES[dtype], plan.run, spills, *kernel.constants),
        (*plan.numbers, *border, *numbers),
        shared_bytes,
    )
    return result
