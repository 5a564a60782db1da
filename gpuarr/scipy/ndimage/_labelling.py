"""Numbering the connected regions of an image, by kernels/regions.cuh, and boxing them."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.ndimage

import gpuarr as ga
from gpuarr import _core
from gpuarr._compose._gathering import gather, gather_along, numbered, positions_along, scatter
from gpuarr._compose._layout import dense_strides
from gpuarr._compose._operands import cast, on_host
from gpuarr._compose._templates import divided_up, launch, packed
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr.scipy._serving import read_integer, require_supported, require_valid, serves
from gpuarr.scipy.ndimage._arguments import (
    new_like,
    read_host_array,
    read_input,
    read_output,
)

_THREADS = 256
_FEWEST_WIDE = 2**31 - 2  # pixels, from which SciPy's labels have 64 bits


def _earlier_steps(structure: Any, ndim: int) -> list[list[int]]:
    """The steps to one of each pair of opposite neighbours."""
    if structure is None:
        return [[-(other == axis) for other in range(ndim)] for axis in range(ndim)]
    flags = read_host_array(structure, bool)
    require_valid(flags.shape == (3,) * ndim and np.array_equal(flags, np.flip(flags)))
    return [step for step in (np.argwhere(flags) - 1).tolist() if step < [0] * ndim]


def _link(step: list[int], shape: Shape) -> list[int]:
    """A neighbour as the kernel's table has it. The step may be either of the pair."""
    distance = sum(move * stride for move, stride in zip(step, dense_strides(shape, 1)))
    before, after = (
        sum(1 << bit for bit, move in enumerate(reversed(step)) if move == way) for way in (-1, 1)
    )
    return [-distance, before, after] if distance < 0 else [distance, after, before]


def _roots(mask: ndarray, steps: list[list[int]], dtype: np.dtype[Any]) -> ndarray:
    """The flat position of the first pixel of each pixel's region, or -1."""
    axes = [axis for axis, extent in enumerate(mask.shape) if extent > 1]
    shape = tuple(mask.shape[axis] for axis in axes) or (1,)
    links = [
        _link([step[axis] for axis in axes], shape)
        for step in steps
        if all(extent > 1 for move, extent in zip(step, mask.shape) if move)
    ]
    along_row = [1, 1, 0]
    others = [link for link in links if link != along_row]
    entries = [*reversed(shape), *(entry for link in others for entry in link)]
    inputs = [_core.asarray(np.array(entries, dtype), device=mask.device), packed(mask)]
    grid = divided_up(mask.size, _THREADS), _THREADS
    numbers = mask.size, shape[-1], along_row in links, len(shape), len(others)
    parents, roots = new_like(mask, dtype), new_like(mask, dtype)
    launch("regions::plant", grid, inputs, [parents], (), numbers)
    if others:
        launch("regions::join", grid, inputs, [parents], (), numbers)
    launch("regions::find_roots", grid, inputs, [parents, roots], (), numbers)
    return roots


def _labelled(mask: ndarray, steps: list[list[int]], dtype: np.dtype[Any]) -> tuple[ndarray, int]:
    """Regions are numbered in the order of their first pixels."""
    roots = _roots(mask, steps, dtype)
    is_root = roots.reshape(-1) == numbered((mask.size,), mask.device)
    numbers = ga.cumsum(is_root, dtype=dtype)
    labels = ga.where(roots < 0, 0, gather(numbers, [ga.maximum(roots, 0)]))
    _core.evaluate(labels)
    return labels, int(numbers[-1])


def _row_axis(output: Any, ndim: int) -> int:
    """SciPy scans along the axis on which the caller's output is densest."""
    if output is None:
        return ndim - 1
    strides = output.strides
    least = next((stride for stride in strides if stride), 0)
    denser = [stride for stride in strides if 0 < stride < least]
    return int(strides.index(min(denser))) if denser else 0


def _largest_label(dtype: np.dtype[Any]) -> int:
    if dtype.kind == "f":
        return 2 << np.finfo(dtype).nmant
    return 255 if dtype.kind == "b" else int(np.iinfo(dtype).max)


@serves(scipy.ndimage.label)
def label(input: Any, structure: Any = None, output: Any = None) -> Any:
    image = read_input(input)
    require_supported(image.ndim and image.size)
    steps = _earlier_steps(structure, image.ndim)
    dtype = np.dtype(np.int32 if image.size < _FEWEST_WIDE else np.int64)
    wanted = read_output(output, dtype, image.shape)
    mask = cast(image, np.dtype(bool))
    axis = _row_axis(wanted.array, image.ndim)
    if axis == image.ndim - 1:
        labels, count = _labelled(mask, steps, dtype)
    else:
        steps = [[*step[:axis], *step[axis + 1 :], step[axis]] for step in steps]
        labels, count = _labelled(ga.moveaxis(mask, axis, -1), steps, dtype)
        labels = ga.moveaxis(labels, -1, axis)
    require_valid(count <= _largest_label(wanted.dtype))
    result = wanted.deliver(labels)
    return (result, count) if wanted.array is None else count


def _reaches(labels: ndarray, count: int) -> ndarray:
    """For each axis and label: one past its last position, and the same from the far end."""
    reaches = ga.zeros((labels.ndim, 2, count), np.int64)
    numbers = cast(labels, np.dtype(np.int64))
    for axis, extent in enumerate(labels.shape):
        along = positions_along(labels, axis)
        for side, (step, reach) in enumerate([(1, along + 1), (-1, extent - along)]):
            # Only a pixel on its region's rim can be the furthest, which spares most atomics.
            beside = ga.clip(along + step, 0, extent - 1)
            is_rim = (gather_along(labels, beside, axis) != labels) | (beside == along)
            counts = is_rim & (numbers > 0) & (numbers <= count)
            scatter(reaches[axis, side], [numbers - 1], reach, counts, "maximum")
    return reaches


@serves(scipy.ndimage.find_objects)
def find_objects(input: Any, max_label: Any = 0) -> list[tuple[slice, ...] | None]:
    labels = read_input(input)
    require_supported(labels.ndim and labels.size)
    count = read_integer(on_host(max_label))
    if count < 1:
        require_valid(labels.dtype.kind in "iu")
        count = int(labels.max())
    if count < 1:
        return []
    require_valid(count < 2**56)
    reaches = _reaches(labels, count).get()
    slices = [
        map(slice, (extent - backs).tolist(), stops.tolist())
        for extent, (stops, backs) in zip(labels.shape, reaches)
    ]
    return [box if box[0].stop else None for box in zip(*slices)]
