"""Running a transform on cuFFT, which wants packed data, and scales nothing."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuarr import _core
from gpuarr._compose._axes import inverse_order
from gpuarr._core import ndarray
from gpuarr._joining._rolling import roll
from gpuarr._views._transposing import flip
from gpuarr.fft._steps import Norm, Step, Transform

_MAX_RANK = 3


def run(a: ndarray, transform: Transform, norm: Norm) -> ndarray:
    """Return the transform of a non-empty array, with its axes in the same order in memory."""
    order = _memory_order(a)
    steps = [Step(kind, length, order.index(axis)) for kind, length, axis in transform.steps]
    a = _permuted(a, order)
    for index, group in enumerate(_grouped(steps)):
        a = _run_group(a, group, is_ours=index > 0)
    a = a.astype(a.dtype, order="C", copy=False)
    scale = _scale(steps, norm)
    if scale != 1:
        a = a * scale
    return _restored(a.astype(transform.dtype, copy=False), order)


class Direct(NamedTuple):
    """A transform that is one call of cuFFT on a C-contiguous array as it is."""

    transform: Transform
    numbers: tuple[int, ...]
    scale: float

    def run(self, a: ndarray) -> ndarray:
        result = _core.empty(self.transform.shape, self.transform.dtype, "C", a.device)
        _execute_apart(a, result, self.numbers)
        return result if self.scale == 1 else result * self.scale


def find_direct(
    shape: tuple[int, ...], dtype: np.dtype[Any], transform: Transform, norm: Norm
) -> Direct | None:
    """None unless the steps, which neither cut nor pad, take the last axes and need no cast."""
    group, *others = _grouped(transform.steps)
    first, last = len(shape) - len(group), group[-1]
    if (
        others
        or [step.axis for step in group] != list(range(first, len(shape)))
        or min(shape[first:]) == 1
        or dtype.char not in {"rfft": "fd", "irfft": ""}.get(last.kind, "FD")
    ):
        return None
    return Direct(transform, _numbers(group, False, math.prod(shape[:first])), _scale(group, norm))


def _numbers(group: list[Step], is_interleaved: bool, batch: int) -> tuple[int, ...]:
    """What src/cuda/routines/fft.c makes a plan from."""
    lengths = [step.length for step in group] + [0] * (_MAX_RANK - len(group))
    return (group[-1].is_inverse, is_interleaved, batch, *lengths)


def _scale(steps: list[Step], norm: Norm) -> float:
    if norm == "ortho":
        return 1 / math.sqrt(math.prod(step.length for step in steps))
    return 1 / math.prod(step.length for step in steps if step.is_inverse != (norm == "forward"))


def _memory_order(a: ndarray) -> list[int]:
    """The axes from the slowest to the fastest."""
    if a._c_contiguous:
        return list(range(a.ndim))
    if a._f_contiguous:
        return list(reversed(range(a.ndim)))
    return sorted(range(a.ndim), key=lambda axis: -abs(a.strides[axis]))


def _permuted(a: ndarray, order: list[int]) -> ndarray:
    return a if order == sorted(order) else a.transpose(order)


def _restored(a: ndarray, order: list[int]) -> ndarray:
    return _permuted(a, inverse_order(order))


def _can_join(group: list[Step], step: Step) -> bool:
    return (
        len(group) < _MAX_RANK
        and all(step.axis != other.axis for other in group)
        and group[0].length > 1
    )


def _grouped(steps: list[Step]) -> list[list[Step]]:
    """Runs of steps that one plan can do, each with its axes in order and any real one last."""
    # The real step ends an inverse transform, and starts a forward one.
    direction = -1 if steps[-1].kind == "irfft" else 1
    groups: list[list[Step]] = []
    for step in steps[::direction]:
        if groups and _can_join(groups[-1], step):
            groups[-1].append(step)
        else:
            groups.append([step])
    return [sorted(g, key=lambda step: (step.is_real, step.axis)) for g in groups[::direction]]


def _resized(a: ndarray, group: list[Step], dtype: np.dtype[Any]) -> ndarray:
    """`a` cut to the extents that the steps read, or a new array if it must be padded."""
    shape = list(a.shape)
    for step in group:
        shape[step.axis] = step.input_extent
    if tuple(shape) == a.shape:
        return a
    common = tuple(slice(min(extents)) for extents in zip(shape, a.shape))
    if all(wanted <= present for wanted, present in zip(shape, a.shape)):
        return a[common]
    padded = _core.full(shape, 0, dtype, "C", a.device)
    padded[common] = a[common]
    return padded


def _run_group(a: ndarray, group: list[Step], is_ours: bool) -> ndarray:
    """Transform along the group's axes into a new array, or into `a` if it `is_ours` to destroy."""
    kind = group[-1].kind
    complex_dtype = np.result_type(a.dtype, 1j)
    real_dtype = np.finfo(complex_dtype).dtype
    source_dtype = real_dtype if kind == "rfft" else complex_dtype
    result_dtype = real_dtype if kind == "irfft" else complex_dtype

    is_ours = is_ours or any(step.input_extent > a.shape[step.axis] for step in group)
    a = _resized(a, group, source_dtype)
    # A step of one point changes no value, and cuFFT does not take them all.
    group = [step for step in group if step.length > 1]
    if not group:
        return (a.real if kind == "irfft" else a).astype(result_dtype)

    axes = [step.axis for step in group]
    others = [axis for axis in range(a.ndim) if axis not in axes]
    batch = math.prod(a.shape[axis] for axis in others)
    # cuFFT's own strides spare leading axes two transpositions.
    is_interleaved = batch > 1 and not group[-1].is_real and axes == list(range(len(axes)))
    order = axes + others if is_interleaved else others + axes
    a = _permuted(a, order)
    if a.dtype != source_dtype or not a._c_contiguous or (kind == "irfft" and not is_ours):
        a = a.astype(source_dtype, order="C")
        is_ours = True

    numbers = _numbers(group, is_interleaved, batch)
    return _restored(_execute(a, group, result_dtype, numbers, is_ours), order)


def _execute(
    source: ndarray,
    group: list[Step],
    dtype: np.dtype[Any],
    numbers: tuple[int, ...],
    is_ours: bool,
) -> ndarray:
    last = group[-1]
    device = source.device
    if last.is_real:
        result = _core.empty((*source.shape[:-1], last.output_extent), dtype, "C", device)
    else:
        result = source if is_ours else _core.empty(source.shape, dtype, "C", device)
    if last.kind == "irfft":
        _make_hermitian(source, last.length, range(-len(group), -1))
    if last.kind == "irfft" or result is source:
        _core.run_routine("fft_overwriting", device, (), (source, result), numbers)
    else:
        _execute_apart(source, result, numbers)
    return result


def _execute_apart(source: ndarray, result: ndarray, numbers: tuple[int, ...]) -> None:
    if not _core.run_routine("fft", source.device, (source,), (result,), numbers):
        aligned = source.copy()
        _core.run_routine("fft_overwriting", source.device, (), (aligned, result), numbers)


def _make_hermitian(spectrum: ndarray, length: int, other_axes: Sequence[int]) -> None:
    """Drop what NumPy ignores, and what cuFFT's result is undefined for.

    Along the last axis, the zero and Nyquist frequencies are their own mirror images. So in a real
    signal's spectrum, those terms equal their conjugates at the other axes' opposite frequencies.
    """
    edges = spectrum[..., :1] if length % 2 else spectrum[..., :: length // 2]
    if not other_axes:
        edges.imag = 0
        return
    flipped = flip(edges, tuple(other_axes))
    edges[...] = 0.5 * edges + 0.5 * roll(flipped, 1, tuple(other_axes)).conj()
