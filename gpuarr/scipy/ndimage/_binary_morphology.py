"""Erosion and dilation of masks, and what is made of them."""

from __future__ import annotations

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
import scipy.ndimage

from gpuarr import _core
from gpuarr._compose._gathering import gather, scatter
from gpuarr._compose._operands import cast
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr._runtime._recording import state
from gpuarr.scipy._serving import read_integer, require_valid, serves
from gpuarr.scipy.ndimage._arguments import (
    CONSTANT,
    Output,
    one_each,
    read_axes,
    read_host_array,
    read_input,
    read_output,
)
from gpuarr.scipy.ndimage._extremes import under_footprint
from gpuarr.scipy.ndimage._labelling import label
from gpuarr.scipy.ndimage._tiles import Window
from gpuarr.scipy.ndimage._windows import mirrored, read_window

_BOOL = np.dtype(bool)
_STEPS_PER_CHECK = 16  # for a change, which takes a wait that a capture cannot hold


class _Step(NamedTuple):
    """One erosion or dilation."""

    window: Window
    is_dilation: bool
    border: bool
    mask: ndarray | None

    def of(self, array: ndarray) -> ndarray:
        if self.window.flagged:
            border = (CONSTANT, float(self.border))
            result = under_footprint(array, _BOOL, self.window, border, self.is_dilation)
        else:
            result = _core.full(array.shape, not self.is_dilation, _BOOL, "C", array.device)
        return result if self.mask is None else _core.where(self.mask, result, array)

    def repeated(self, array: ndarray, count: int) -> ndarray:
        """So many times, or until nothing changes if `count` is not positive."""
        if count < 1 and (links := self._links()) is not None:
            return self._flooded(array, links)
        for done in itertools.count(1):
            earlier, array = array, self.of(array)
            is_due = done % _STEPS_PER_CHECK == 0 and (count < 1 or state.recorder is None)
            if done == count or (is_due and not (earlier != array).any()):
                break
        return array

    def _links(self) -> np.ndarray[Any, Any] | None:
        """The footprint as `label` takes it, if it has its middle and links neighbours mutually."""
        shape, before, footprint = self.window
        if not shape or not set(zip(shape, before, strict=True)) <= {(1, 0), (3, 1)}:
            return None
        flags = np.frombuffer(footprint or b"", bool).reshape(shape)
        if not flags[before] or not np.array_equal(flags, np.flip(flags)):
            return None
        return np.pad(flags, [(1 - n, 1 - n) for n in before])

    def _flooded(self, array: ndarray, links: np.ndarray[Any, Any]) -> ndarray:
        """The end of all steps at once: each region of the mask that one step reaches is filled."""
        if array.size == 0:
            return array.copy()
        everywhere = _core.full(array.shape, True, _BOOL, "C", array.device)
        regions, count = label.on_device(everywhere if self.mask is None else self.mask, links)
        places = cast(regions, np.dtype(np.int64))
        is_seed = (self.of(array) == self.is_dilation) & (regions > 0)
        is_reached = _core.full(count + 1, False, _BOOL, "C", array.device)
        scatter(is_reached, [places], _core.full((), True, _BOOL, "C", array.device), is_seed)
        return _core.where(gather(is_reached, [places]), self.is_dilation, array)


@functools.cache
def _cross(ndim: int) -> np.ndarray[Any, Any]:
    return np.asarray(scipy.ndimage.generate_binary_structure(ndim, 1))


def _read_flags(value: Any) -> ndarray:
    return cast(read_input(value), _BOOL)


def _read_structure(structure: Any, axes: Shape) -> np.ndarray[Any, Any]:
    return _cross(len(axes)) if structure is None else read_host_array(structure, bool)


def _read_step(
    array: ndarray,
    structure: Any,
    origin: Any,
    axes: Any,
    is_dilation: bool,
    border_value: Any = 0,
    mask: Any = None,
) -> _Step:
    chosen = read_axes(axes, array.ndim)
    flags = _read_structure(structure, chosen)
    if is_dilation:
        require_valid(flags.ndim == len(chosen))
        flags, origin = (
            np.flip(flags),
            list(map(mirrored, flags.shape, one_each(origin, flags.ndim))),
        )
    box = read_window(flags.shape, origin, chosen, array.ndim)
    if mask is not None:
        mask = _read_flags(mask)
        require_valid(mask.shape == array.shape)
    window = Window(box.shape, box.before, flags.tobytes())
    return _Step(window, is_dilation, read_integer(border_value) != 0, mask)


def _read_output(output: Any, array: ndarray) -> Output:
    """SciPy heeds only an array."""
    return read_output(
        output if isinstance(output, ndarray | np.ndarray) else None, _BOOL, array.shape
    )


def _morphed(
    dilations: tuple[bool, ...],
    input: Any,
    structure: Any,
    iterations: Any,
    mask: Any,
    output: Any,
    border_value: Any,
    origin: Any,
    axes: Any,
) -> Any:
    array = _read_flags(input)
    out, count = _read_output(output, array), read_integer(iterations)
    for is_dilation in dilations:
        step = _read_step(array, structure, origin, axes, is_dilation, border_value, mask)
        array = step.repeated(array, count)
    return out.deliver(array)


@serves(scipy.ndimage.binary_erosion)
def binary_erosion(
    input: Any,
    structure: Any = None,
    iterations: Any = 1,
    mask: Any = None,
    output: Any = None,
    border_value: Any = 0,
    origin: Any = 0,
    brute_force: Any = False,
    *,
    axes: Any = None,
) -> Any:
    return _morphed(
        (False,), input, structure, iterations, mask, output, border_value, origin, axes
    )


@serves(scipy.ndimage.binary_dilation)
def binary_dilation(
    input: Any,
    structure: Any = None,
    iterations: Any = 1,
    mask: Any = None,
    output: Any = None,
    border_value: Any = 0,
    origin: Any = 0,
    brute_force: Any = False,
    *,
    axes: Any = None,
) -> Any:
    return _morphed((True,), input, structure, iterations, mask, output, border_value, origin, axes)


@serves(scipy.ndimage.binary_opening)
def binary_opening(
    input: Any,
    structure: Any = None,
    iterations: Any = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: Any = 0,
    brute_force: Any = False,
    *,
    axes: Any = None,
) -> Any:
    steps = (False, True)
    return _morphed(steps, input, structure, iterations, mask, output, border_value, origin, axes)


@serves(scipy.ndimage.binary_closing)
def binary_closing(
    input: Any,
    structure: Any = None,
    iterations: Any = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: Any = 0,
    brute_force: Any = False,
    *,
    axes: Any = None,
) -> Any:
    steps = (True, False)
    return _morphed(steps, input, structure, iterations, mask, output, border_value, origin, axes)


@serves(scipy.ndimage.binary_hit_or_miss)
def binary_hit_or_miss(
    input: Any,
    structure1: Any = None,
    structure2: Any = None,
    output: Any = None,
    origin1: Any = 0,
    origin2: Any = None,
    *,
    axes: Any = None,
) -> Any:
    array = _read_flags(input)
    out, hits = (
        _read_output(output, array),
        _read_structure(structure1, read_axes(axes, array.ndim)),
    )
    misses = ~hits if structure2 is None else structure2
    inside = _read_step(array, hits, origin1, axes, False)
    outside = _read_step(array, misses, origin1 if origin2 is None else origin2, axes, False)
    result = out.deliver(inside.of(array) & ~outside._replace(is_dilation=True).of(array))
    return result if out.array is None else None


@serves(scipy.ndimage.binary_propagation)
def binary_propagation(
    input: Any,
    structure: Any = None,
    mask: Any = None,
    output: Any = None,
    border_value: Any = 0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    return _morphed((True,), input, structure, -1, mask, output, border_value, origin, axes)


@serves(scipy.ndimage.binary_fill_holes)
def binary_fill_holes(
    input: Any, structure: Any = None, output: Any = None, origin: Any = 0, *, axes: Any = None
) -> Any:
    array = _read_flags(input)
    out, step = (
        _read_output(output, array),
        _read_step(array, structure, origin, axes, True, 1, ~array),
    )
    outside = step.repeated(_core.full(array.shape, False, _BOOL, "C", array.device), -1)
    result = out.deliver(~outside)
    return result if out.array is None else None
