"""Finding the elements that are not zero."""

from __future__ import annotations

from typing import Literal

from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._asarray import viewable
from gpuarr._compose._axes import normalize_axes
from gpuarr._compose._dtypes import INT64
from gpuarr._compose._gathering import gather, numbered
from gpuarr._compose._operands import on_device
from gpuarr._compose._typing import Axes
from gpuarr._core import ndarray
from gpuarr._indexing._positions import unraveled
from gpuarr._joining._concatenating import stack


def _truth(a: ArrayLike) -> ndarray:
    return on_device(a).astype(bool, copy=False)


def flatnonzero(a: ArrayLike) -> ndarray:
    """Return the flat positions of the elements that are not zero. It waits for their count."""
    return _core.find_true(_truth(a).reshape(-1))


def nonzero(a: ArrayLike) -> tuple[ndarray, ...]:
    """Return the positions of the elements that are not zero, as one array an axis."""
    array = on_device(a)
    if array.ndim == 0:
        raise ValueError("Calling nonzero on 0d arrays is not allowed; give the array an axis")
    return tuple(unraveled(flatnonzero(array), array.shape))


def argwhere(a: ArrayLike) -> ndarray:
    """Return the positions of the elements that are not zero, as one row an element."""
    array = on_device(a)
    if array.ndim == 0:
        return _core.empty((int(bool(array)), 0), INT64, "C", array.device)
    return stack(nonzero(array), axis=1)


def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    """Return how many elements are not zero, in all or along some axes."""
    return _truth(a).sum(axis, INT64, keepdims=keepdims)


def _occupied_span(mask: ndarray, axis: int) -> ndarray:
    """Where the true elements start and stop along an axis; 0 and 0 if there are none."""
    occupied = mask.any(tuple(other for other in range(mask.ndim) if other != axis))
    stop = _core.where(occupied, numbered(occupied.shape, mask.device) + 1, 0).max()
    return stack([occupied.argmax(), stop])


def trim_zeros(
    filt: ArrayLike, trim: Literal["f", "b", "fb", "bf"] = "fb", axis: Axes = None
) -> ndarray:
    """Return a view without the slices of zeros at the front ("f") and back ("b") of some axes."""
    if isinstance(filt, list | tuple) and not any(isinstance(x, ndarray) for x in filt):
        raise _core.HostOnlyError("NumPy trims a list to a list")
    array = viewable(filt)
    ends = trim.lower()
    if ends not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim must be 'f', 'b' or 'fb', not {trim!r}")
    axes = normalize_axes(axis, array.ndim)
    if not axes:
        return array
    spans = [[0, 0]] * len(axes)
    if array.size:
        spans = stack([_occupied_span(_truth(array), along) for along in axes]).tolist()
    key = [slice(None)] * array.ndim
    for along, (start, stop) in zip(axes, spans, strict=True):
        key[along] = slice(start if "f" in ends else 0, stop if "b" in ends or not stop else None)
    return array[tuple(key)]


def kept(vector: ndarray, mask: ndarray) -> ndarray:
    """The elements where the mask is true. It waits for their number."""
    return gather(vector, [flatnonzero(mask)])
