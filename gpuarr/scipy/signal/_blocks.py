"""Convolution through spectra. Where one operand is much the longer, it is cut into blocks."""

import functools
import math
from typing import NamedTuple

import scipy.fft

from gpuarr import _core
from gpuarr._compose._templates import divided_up
from gpuarr._core import ndarray
from gpuarr.fft._transforms import fftn, ifftn, irfftn, rfftn

_SHORTEST_BLOCK = 128
_LEAST_BLOCK_PER_TAP = 4
_BLOCK_CHOICES = 4
# A whole axis also needs the taps' spectrum at that length, which is seldom a power of two.
_COST_OF_WHOLE = 1.5


class _Cut(NamedTuple):
    """Of one axis. Each block's circular convolution has `step` right values, from `skip` on."""

    blocks: int
    points: int
    origin: int  # where the first block starts in the signal
    skip: int
    step: int


@functools.lru_cache(maxsize=256)
def _cut(length: int, taps: int, wanted: range) -> _Cut:
    # What wraps around may land on results that are not wanted.
    least = max(wanted.stop, length + taps - 1 - wanted.start)
    whole = _Cut(1, scipy.fft.next_fast_len(least, real=True), 0, wanted.start, len(wanted))
    shortest = 1 << (max(_LEAST_BLOCK_PER_TAP * (taps - 1), _SHORTEST_BLOCK) - 1).bit_length()
    choices = []
    for points in (shortest << shift for shift in range(_BLOCK_CHOICES)):
        step = points - taps + 1
        choices.append(
            _Cut(divided_up(len(wanted), step), points, wanted.start - taps + 1, taps - 1, step)
        )
    best = min(choices, key=lambda cut: cut.blocks * cut.points)
    is_better = best.blocks > 1 and best.blocks * best.points < _COST_OF_WHOLE * whole.points
    return best if is_better else whole


def framed(x: ndarray, frames: dict[int, range]) -> ndarray:
    """A new array with these indices along these axes, and zeros where x has no such element."""
    spans = [frames.get(axis, range(extent)) for axis, extent in enumerate(x.shape)]
    result = _core.full([*map(len, spans)], 0, x.dtype, "C", x.device)
    source = [slice(max(span.start, 0), span.stop) for span in spans]
    common = x[tuple(source)]
    starts = [max(-span.start, 0) for span in spans]
    result[tuple(slice(a, a + n) for a, n in zip(starts, common.shape, strict=True))] = common
    return result


def _split(signal: ndarray, cuts: dict[int, _Cut]) -> ndarray:
    """Overlapping blocks, with a new leading axis for each that is cut."""
    frames = {
        axis: range(cut.origin, cut.origin + (cut.blocks - 1) * cut.step + cut.points)
        for axis, cut in cuts.items()
    }
    padded = framed(signal, frames)
    shape = [cuts[axis].points if axis in cuts else n for axis, n in enumerate(padded.shape)]
    counts = [cut.blocks for cut in cuts.values()]
    if max(counts) == 1:
        return padded.reshape(counts + shape)
    steps = [cut.step * padded.strides[axis] for axis, cut in cuts.items()]
    return _core.strided(padded, counts + shape, (*steps, *padded.strides), False).copy("C")


def _joined(blocks: ndarray, cuts: dict[int, _Cut], wanted: dict[int, range]) -> ndarray:
    """Undoes `_split`, with each block's right values."""
    lead = len(cuts)
    right, kept, order, shape = [], [], [], []
    for axis, extent in enumerate(blocks.shape[lead:]):
        cut = cuts.get(axis, _Cut(1, extent, 0, 0, extent))
        right.append(slice(cut.skip, cut.skip + cut.step))
        kept.append(slice(len(wanted[axis]) if axis in cuts else extent))
        order += [list(cuts).index(axis), lead + axis] if axis in cuts else [lead + axis]
        shape.append(cut.blocks * cut.step)
    return blocks[(slice(None),) * lead + tuple(right)].transpose(order).reshape(shape)[tuple(kept)]


def convolve_spectra(
    first: ndarray, second: ndarray, wanted: dict[int, range], spreads_nan: bool
) -> ndarray:
    """Those elements of the full convolution that are wanted along each of its axes, as a view.

    The operands have one inexact dtype, and broadcast along the other axes. With `spreads_nan`,
    one block's NaN or infinity reaches all, as if there were no blocks.
    """
    signal, taps = sorted((first, second), key=lambda x: -math.prod(x.shape[n] for n in wanted))
    cuts = {axis: _cut(signal.shape[axis], taps.shape[axis], wanted[axis]) for axis in wanted}
    axes = tuple(axis - signal.ndim for axis in cuts)
    points = [cut.points for cut in cuts.values()]
    forward, backward = (fftn, ifftn) if signal.dtype.kind == "c" else (rfftn, irfftn)
    spectra = forward(_split(signal, cuts), None, axes)
    response = forward(framed(taps, {n: range(cut.points) for n, cut in cuts.items()}), None, axes)
    response = response * (1 / math.prod(points))
    if spreads_nan and any(cut.blocks > 1 for cut in cuts.values()):
        zero_frequency = [slice(1 if axis in cuts else None) for axis in range(signal.ndim)]
        totals = spectra[(slice(None),) * len(cuts) + tuple(zero_frequency)]
        response = response + (totals * 0).sum(tuple(range(len(cuts))))
    spectra = spectra * response
    return _joined(backward(spectra, points, axes, "forward"), cuts, wanted)
