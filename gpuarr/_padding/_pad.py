"""`pad`, in all its modes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._axes import stretch
from gpuarr._compose._gathering import gather
from gpuarr._compose._operands import is_python_number, kept_order, on_device
from gpuarr._core import asnumpy, ndarray
from gpuarr._creation._ranges import linspace
from gpuarr._joining._concatenating import concatenate
from gpuarr._statistics._quantiles import median
from gpuarr._views._transposing import moveaxis

# For each axis, what applies before it and after it.
_Pairs: TypeAlias = list[tuple[Any, Any]]

# Each joined axis triples the pieces. Past this many, one gather is the smaller kernel.
_MOST_JOINED_AXES = 3

_STATISTICS = ("maximum", "mean", "median", "minimum")
_OPTIONS = {
    "constant": "constant_values",
    "edge": None,
    "empty": None,
    "linear_ramp": "end_values",
    "reflect": "reflect_type",
    "symmetric": "reflect_type",
    "wrap": None,
    **dict.fromkeys(_STATISTICS, "stat_length"),
}


def _pairs(values: Any, ndim: int) -> _Pairs:
    """One value, one pair, or a pair an axis. Values on the device stay there."""
    if isinstance(values, ndarray):
        return [(row[0], row[1]) for row in _core.broadcast_to(values, (ndim, 2))]
    if is_python_number(values):
        return [(np.asarray(values)[()],) * 2] * ndim
    return [(row[0], row[1]) for row in np.broadcast_to(values, (ndim, 2))]


def _lengths(values: Any, ndim: int, name: str) -> _Pairs:
    if type(values) is int and values >= 0:
        return [(values, values)] * ndim
    if isinstance(values, dict):
        table: list[Any] = [(0, 0)] * ndim
        for axis, width in values.items():
            table[axis] = np.broadcast_to(width, 2)
        values = table
    lengths = asnumpy(values)
    if lengths.dtype.kind not in "iu":
        raise TypeError(f"`{name}` must be of integral type, not {lengths.dtype}")
    if min(lengths.flat, default=0) < 0:
        raise ValueError(f"`{name}` cannot contain negative values: {lengths.tolist()}")
    if lengths.shape != (ndim, 2):
        lengths = np.broadcast_to(lengths, (ndim, 2))
    return [(before, after) for before, after in lengths.tolist()]


def _as_element(value: Any, dtype: np.dtype[Any]) -> Any:
    """A host value as an assignment converts it, with that assignment's errors."""
    if isinstance(value, ndarray):
        return value
    element = np.empty(1, dtype)
    element[:] = value
    return element[0]


def _thick(layer: ndarray, axis: int, count: int) -> tuple[int, ...]:
    """The shape of `count` layers along an axis."""
    return (*layer.shape[:axis], count, *layer.shape[axis + 1 :])


def _joined(array: ndarray, widths: _Pairs, margin: Callable[..., ndarray]) -> ndarray:
    """Pad one axis after another, with `margin(padded, axis, width, is_after)` on each side."""
    padded = array
    for axis, (before, after) in enumerate(widths):
        if before or after:
            head = [margin(padded, axis, before, False)] if before else []
            tail = [margin(padded, axis, after, True)] if after else []
            padded = concatenate([*head, padded, *tail], axis)
    return _core.asarray(padded, order=kept_order(array), copy=True if padded is array else None)


def _framed(array: ndarray, widths: _Pairs, values: Any = 0) -> ndarray:
    """The array within a frame of constants."""
    dtype, order, device = array.dtype, kept_order(array), array.device
    constants = [[_as_element(x, dtype) for x in pair] for pair in _pairs(values, array.ndim)]

    def margin(padded: ndarray, axis: int, width: int, is_after: bool) -> ndarray:
        shape = _thick(padded, axis, width)
        return _core.full(shape, constants[axis][is_after], dtype, order, device)

    return _joined(array, widths, margin)


def _edge(array: ndarray, axis: int, width: int, is_after: bool) -> ndarray:
    layer = stretch(array, axis, -1, None) if is_after else stretch(array, axis, None, 1)
    return layer if width == 1 else _core.broadcast_to(layer, _thick(layer, axis, width))


def _wrapped(array: ndarray, axis: int, width: int, is_after: bool) -> ndarray:
    return stretch(array, axis, None, width) if is_after else stretch(array, axis, -width, None)


def _mirrored(skip: int, array: ndarray, axis: int, width: int, is_after: bool) -> ndarray:
    """`skip` is 1 if the mirror image leaves the edge out."""
    if is_after:
        backwards = slice(-1 - skip, -1 - skip - width, -1)
    else:
        backwards = slice(skip + width - 1, 0 if skip else None, -1)
    return array[(slice(None),) * axis + (backwards,)]


# The modes whose margins are views of the array, as long as they are no wider than it.
_MARGINS: dict[str, Callable[..., ndarray]] = {
    "edge": _edge,
    "reflect": functools.partial(_mirrored, 1),
    "symmetric": functools.partial(_mirrored, 0),
    "wrap": _wrapped,
}


def _suits_joins(shape: tuple[int, ...], widths: _Pairs, mode: str) -> bool:
    if len(widths) - widths.count((0, 0)) > _MOST_JOINED_AXES:
        return False
    skip = mode == "reflect"
    return mode == "edge" or all(max(width) + skip <= n for width, n in zip(widths, shape))


def _sources(array: ndarray, axis: int, width: tuple[int, int], mode: str) -> ndarray:
    """Which element of an axis each place of the padded one shows."""
    length = array.shape[axis]
    shape = [length + sum(width) if other == axis else 1 for other in range(array.ndim)]
    place = _core.positions(shape, -width[0], [1] * array.ndim, array.device)
    if width == (0, 0):
        return place
    if mode == "edge" or length == 1:
        return place.clip(0, length - 1)
    if mode == "wrap":
        return place % length
    repeated = int(mode == "symmetric")  # whether the mirror image shows the edge again
    period = 2 * (length - 1 + repeated)
    phase = place % period
    return _ufuncs.minimum(phase, period - repeated - phase)


def _by_axis(
    array: ndarray, widths: _Pairs, options: _Pairs, extend: Callable[..., ndarray]
) -> ndarray:
    """Pad one axis after another. `extend` sees that axis as the first."""
    padded = array
    for axis, (width, option) in enumerate(zip(widths, options, strict=True)):
        if width != (0, 0):
            padded = moveaxis(extend(moveaxis(padded, axis, 0), width, option), 0, axis)
    return array.copy("A") if padded is array else padded


def _flanked(before: ndarray, lanes: ndarray, after: ndarray) -> ndarray:
    return concatenate([before, lanes, after], dtype=lanes.dtype, casting="unsafe")


def _with_ramps(lanes: ndarray, width: tuple[int, int], ends: tuple[Any, Any]) -> ndarray:
    before = linspace(ends[0], lanes[0], width[0], endpoint=False, dtype=lanes.dtype)
    after = linspace(ends[1], lanes[-1], width[1], endpoint=False, dtype=lanes.dtype)
    return _flanked(before, lanes, after[::-1])


def _statistic(lanes: ndarray, mode: str, count: int) -> ndarray:
    """`count` rows that hold a statistic of the rows given."""
    methods: dict[str, Callable[..., ndarray]] = {
        "maximum": ndarray.max,
        "mean": ndarray.mean,
        "median": median,
        "minimum": ndarray.min,
    }
    value = methods[mode](lanes, axis=0)
    if lanes.dtype.kind in "iu" and value.dtype.kind == "f":
        value = _ufuncs.rint(value)
    return _core.broadcast_to(value, (count, *lanes.shape[1:]))


def _with_statistics(
    mode: str, lanes: ndarray, width: tuple[int, int], spans: tuple[int, int]
) -> ndarray:
    last = lanes[max(len(lanes) - spans[1], 0) :]
    before = _statistic(lanes[: spans[0]], mode, width[0])
    return _flanked(before, lanes, _statistic(last, mode, width[1]))


def _with_odd_images(lanes: ndarray, width: tuple[int, int], skips: tuple[int, int]) -> ndarray:
    """Mirror through the edge's value, whole periods at a time, until the width is reached."""
    if len(lanes) == 1:
        return _core.broadcast_to(lanes, (1 + sum(width), *lanes.shape[1:])).copy()
    skip = skips[0]
    period = len(lanes) - skip
    before, after = width
    while before or after:
        usable = (len(lanes) - skip) // period * period
        head, tail = lanes[skip:][: min(before, usable)], lanes[::-1][skip:][: min(after, usable)]
        before, after = before - len(head), after - len(tail)
        lanes = _flanked(2 * lanes[:1] - head[::-1], lanes, 2 * lanes[-1:] - tail)
    return lanes


def _by_function(array: ndarray, widths: _Pairs, function: Any, options: dict[str, Any]) -> ndarray:
    result = _framed(array, widths)
    for axis, width in enumerate(widths):
        lanes = moveaxis(result, axis, -1)
        for index in np.ndindex(lanes.shape[:-1]):
            function(lanes[index], width, axis, options)
    return result


def _from_elements(array: ndarray, widths: _Pairs, mode: str, options: dict[str, Any]) -> ndarray:
    """The modes that compute the padding from the array, which is not empty."""
    if mode == "linear_ramp":
        ends = _pairs(options.get("end_values", 0), array.ndim)
        return _by_axis(array, widths, ends, _with_ramps)
    if mode in _STATISTICS:
        given = options.get("stat_length")
        spans = _lengths(array.size if given is None else given, array.ndim, "stat_length")
        return _by_axis(array, widths, spans, functools.partial(_with_statistics, mode))
    if options.get("reflect_type") == "odd":
        skips = _pairs(int(mode == "reflect"), array.ndim)
        return _by_axis(array, widths, skips, _with_odd_images)
    if _suits_joins(array.shape, widths, mode):
        return _joined(array, widths, _MARGINS[mode])
    return gather(array, [_sources(array, axis, width, mode) for axis, width in enumerate(widths)])


def pad(
    array: ArrayLike, pad_width: Any, mode: str | Callable[..., Any] = "constant", **kwargs: Any
) -> ndarray:
    """Return an array with `pad_width` more elements before and after each axis.

    The modes are "constant" (`constant_values`), "empty", "edge", "wrap", "reflect" and
    "symmetric" (`reflect_type`), "linear_ramp" (`end_values`), and "maximum", "mean", "median"
    and "minimum" (`stat_length`). A function is called on each padded lane, to fill it in place.
    """
    source = on_device(array)
    widths = _lengths(pad_width, source.ndim, "pad_width")
    if callable(mode):
        return _by_function(source, widths, mode, kwargs)
    if mode not in _OPTIONS:
        raise ValueError(f"mode {mode!r} is not supported; the modes are {sorted(_OPTIONS)}")
    if unknown := kwargs.keys() - {_OPTIONS[mode]}:
        raise ValueError(f"unsupported keyword arguments for mode {mode!r}: {sorted(unknown)}")
    if mode == "constant":
        return _framed(source, widths, kwargs.get("constant_values", 0))
    if mode == "empty":
        return _framed(source, widths)
    if source.size == 0 or source.ndim == 0:
        for axis, width in enumerate(widths):
            if source.shape[axis] == 0 and any(width):
                raise ValueError(f"cannot extend empty axis {axis} in mode {mode!r}")
        return _framed(source, widths)
    padded = _from_elements(source, widths, mode, kwargs)
    return _core.asarray(padded, order=kept_order(source))
