"""What the functions on signals share: reading arguments, keeping tables, and extending rows."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._dtypes import is_device_dtype
from gpuarr._compose._gathering import numbered
from gpuarr._compose._operands import cast, on_device, on_host
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import concatenate
from gpuarr._padding._pad import pad
from gpuarr._runtime._devices import Device
from gpuarr._views._transposing import moveaxis
from gpuarr.scipy._serving import InvalidCallError, require_supported
from gpuarr.scipy.fft._arguments import one_axis
from gpuarr.scipy.ndimage._tiles import uploaded

_Result = TypeVar("_Result")

_LARGEST_KEPT_TABLE = 2**18  # bytes

# upfirdn's names for them.
EXTENSIONS = (
    *("constant", "edge", "wrap", "symmetric", "reflect"),
    *("antisymmetric", "antireflect", "smooth", "line"),
)


def on_trial(function: Callable[..., _Result], *args: Any, **kwargs: Any) -> _Result:
    """A step on the host that SciPy takes too. If it fails, SciPy is left to say why."""
    try:
        return function(*args, **kwargs)
    except (TypeError, ValueError, IndexError, ArithmeticError):
        raise InvalidCallError from None


def host_numbers(values: Any) -> NDArray[Any]:
    """Coefficients or a window. A small array that was made on the host still has a copy there."""
    array: NDArray[Any] = on_trial(np.asarray, on_host(values))
    require_supported(is_device_dtype(array.dtype))
    return array


def as_rows(x: Any, axis: Any) -> tuple[ndarray, int]:
    """A device array with this axis last, and where it was."""
    array = on_device(x)
    place = one_axis(axis, array.ndim)
    return (array if place == array.ndim - 1 else moveaxis(array, place, -1)), place


def from_rows(rows: ndarray, axis: int) -> ndarray:
    return rows if axis == rows.ndim - 1 else moveaxis(rows, -1, axis)


def remembering(design: Callable[..., _Result]) -> Callable[..., _Result]:
    """Keeps a design's last few results. Any arguments will do, but only plain ones are kept."""
    kept = functools.lru_cache(maxsize=16, typed=True)(design)

    def is_plain(value: object) -> bool:
        if type(value) is tuple:
            return all(map(is_plain, value))
        return isinstance(value, str | float | np.dtype) or (
            isinstance(value, int) and abs(value) <= _LARGEST_KEPT_TABLE
        )

    return lambda *args: (kept if is_plain(args) else design)(*args)


def table(values: NDArray[Any], device: Device) -> ndarray:
    """On a device, and only for reading: calls with the same values share one upload."""
    if values.nbytes > _LARGEST_KEPT_TABLE:
        return _core.asarray(values, device=device)
    return uploaded(values.tobytes(), values.dtype, device).reshape(values.shape)


def _along_lines(rows: ndarray, before: int, after: int, run: int) -> ndarray:
    """Continued at each end by the line through the sample there and another, `run` inwards."""
    first, last = rows[..., :1], rows[..., -1:]
    rise, fall = rows[..., run : run + 1] - first, last - rows[..., -run - 1 :][..., :1]
    start = first + cast(numbered((before,), rows.device, -before), rows.dtype) * (rise / run)
    end = last + cast(numbered((after,), rows.device, 1), rows.dtype) * (fall / run)
    return concatenate([start, rows, end], -1)


def extended(rows: ndarray, before: int, after: int, mode: str, value: Any = 0) -> ndarray:
    """With so many more samples at each end of the last axis, by one of the EXTENSIONS."""
    if before == after == 0:
        return rows
    length = rows.shape[-1]
    widths = [(0, 0)] * (rows.ndim - 1) + [(before, after)]
    if mode in ("smooth", "line"):
        return _along_lines(rows, before, after, 1 if mode == "smooth" else length - 1)
    if mode == "antisymmetric":
        even = pad(rows, widths, "symmetric")
        periods = numbered(even.shape[-1:], rows.device, -before) // length
        return _core.where(periods % 2 == 0, even, -even)
    if mode == "antireflect":
        signed = rows.astype(np.int64) if rows.dtype.kind == "b" else rows
        return pad(signed, widths, "reflect", reflect_type="odd")
    if mode == "constant":
        return pad(rows, widths, constant_values=value)
    named: Any = mode
    return pad(rows, widths, named)
