"""Statistics of an image by label. Each has two forms: of one selection, and by an index."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.ndimage

import gpuarr as ga
from gpuarr._compose._dtypes import FLOAT64
from gpuarr._compose._gathering import gather, numbered, positions_along
from gpuarr._compose._operands import cast, on_device, on_host
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr._statistics._counting import bin_numbers
from gpuarr.scipy._serving import (
    InvalidCallError,
    read_integer,
    require_supported,
    require_valid,
    serves,
)
from gpuarr.scipy.ndimage._arguments import read_real
from gpuarr.scipy.ndimage._groups import Groups


def _read(value: Any) -> ndarray:
    array = value if isinstance(value, ndarray) else np.asarray(value)
    require_supported(array.dtype.kind in "biuf")
    return on_device(array)


def _is_scalar(index: Any) -> bool:
    return index._is_scalar if isinstance(index, ndarray) else bool(np.isscalar(index))


class _Selection:
    """One set of pixels: those under a mask, or all."""

    def __init__(self, image: ndarray, mask: ndarray | None) -> None:
        self.image, self._mask = image, mask

    def of(self, array: ndarray) -> ndarray:
        return array if self._mask is None else array[self._mask]

    @property
    def values(self) -> ndarray:
        return self.of(self.image)

    def extreme(self, is_maximum: bool) -> ndarray:
        values = self.values
        require_valid(values.size)
        return values.max() if is_maximum else values.min()

    def first_place(self, value: ndarray) -> ndarray:
        size = self.image.size
        places = numbered(self.image.shape, self.image.device)
        place = self.of(ga.where(self.image == value, places, size)).min()
        require_valid(place < size)  # nothing equals NaN
        return place


def _pixels(image: ndarray, labels: Any, index: Any) -> _Selection | Groups:
    require_supported(image.ndim and image.size)
    if labels is None:
        return _Selection(image, None)
    try:
        image, labels = ga.broadcast_arrays(image, _read(labels))
    except ValueError:
        raise InvalidCallError from None
    require_supported(image.size)
    if index is None:
        return _Selection(image, labels > 0)
    if _is_scalar(index):
        return _Selection(image, labels == (index if type(index) in (int, float) else _read(index)))
    listed = _read(index)
    require_supported(listed.ndim and listed.size)
    return Groups(image, labels, listed)


def _sum(input: Any, labels: Any, index: Any) -> ndarray:
    pixels = _pixels(_read(input), labels, index)
    if isinstance(pixels, _Selection):
        return pixels.values.sum()
    return pixels.by_index(pixels.sums(pixels.values))


@serves(scipy.ndimage.sum_labels)
def sum_labels(input: Any, labels: Any = None, index: Any = None) -> ndarray:
    return _sum(input, labels, index)


@serves(scipy.ndimage.sum)
def sum(input: Any, labels: Any = None, index: Any = None) -> ndarray:
    return _sum(input, labels, index)


@serves(scipy.ndimage.mean)
def mean(input: Any, labels: Any = None, index: Any = None) -> ndarray:
    pixels = _pixels(_read(input), labels, index)
    values = pixels.values
    if isinstance(pixels, _Selection):
        return values.sum() / np.float64(values.size)
    return pixels.by_index(pixels.sums(values)) / pixels.by_index(pixels.counts)


@serves(scipy.ndimage.variance)
def variance(input: Any, labels: Any = None, index: Any = None) -> ndarray:
    pixels = _pixels(_read(input), labels, index)
    values = pixels.values
    if isinstance(pixels, _Selection):
        return ga.square(values - values.mean()).sum() / np.float64(values.size)
    means = pixels.sums(values) / ga.maximum(pixels.counts, 1)
    squares = pixels.sums(ga.square(values - pixels.by_pixel(means)))
    return pixels.by_index(squares) / pixels.by_index(pixels.counts)


@serves(scipy.ndimage.standard_deviation)
def standard_deviation(input: Any, labels: Any = None, index: Any = None) -> ndarray:
    return ga.sqrt(variance.on_device(input, labels, index))


@serves(scipy.ndimage.median)
def median(input: Any, labels: Any = None, index: Any = None) -> Any:
    pixels = _pixels(_read(input), labels, index)
    return ga.median(pixels.values) if isinstance(pixels, _Selection) else pixels.medians()


def _extreme(input: Any, labels: Any, index: Any, is_maximum: bool) -> ndarray:
    pixels = _pixels(_read(input), labels, index)
    if isinstance(pixels, _Selection):
        return pixels.extreme(is_maximum)
    return pixels.extreme(is_maximum)[0]


@serves(scipy.ndimage.minimum)
def minimum(input: Any, labels: Any = None, index: Any = None) -> ndarray:
    return _extreme(input, labels, index, False)


@serves(scipy.ndimage.maximum)
def maximum(input: Any, labels: Any = None, index: Any = None) -> ndarray:
    return _extreme(input, labels, index, True)


def _positions(places: ndarray, shape: Shape) -> Any:
    """A tuple on the host for each flat place."""
    axes = np.unravel_index(places.get().reshape(-1), shape)
    tuples = list(zip(*axes))
    return tuples if places.ndim else tuples[0]


def _located(input: Any, labels: Any, index: Any, *ends: bool) -> list[tuple[ndarray, Any]]:
    """The values and positions of the maxima for each true end, and of the minima for a false."""
    image = _read(input)
    if labels is not None:
        labels = _read(labels)
        fits = all(n in (1, m) for n, m in zip(labels.shape[::-1], image.shape[::-1]))
        require_supported(fits and labels.ndim <= image.ndim)
    pixels = _pixels(image, labels, index)
    if isinstance(pixels, _Selection):
        found = [(value, pixels.first_place(value)) for value in map(pixels.extreme, ends)]
    else:
        found = [pixels.extreme(end) for end in ends]
    return [(values, _positions(places, image.shape)) for values, places in found]


@serves(scipy.ndimage.minimum_position)
def minimum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    return _located(input, labels, index, False)[0][1]


@serves(scipy.ndimage.maximum_position)
def maximum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    return _located(input, labels, index, True)[0][1]


@serves(scipy.ndimage.extrema)
def extrema(input: Any, labels: Any = None, index: Any = None) -> tuple[Any, ...]:
    (least, least_at), (greatest, greatest_at) = _located(input, labels, index, False, True)
    return least, greatest, least_at, greatest_at


@serves(scipy.ndimage.center_of_mass)
def center_of_mass(input: Any, labels: Any = None, index: Any = None) -> Any:
    image = _read(input)
    labels = None if labels is None else _read(labels)
    pixels = _pixels(image, labels, index)
    shape = image.shape if labels is None else np.broadcast_shapes(image.shape, labels.shape)
    grids = [
        ga.broadcast_to(cast(positions_along(image, axis), FLOAT64), shape)
        for axis in range(image.ndim)
    ]
    if isinstance(pixels, _Selection):
        moments = ga.stack([pixels.of(pixels.image * grid).sum() for grid in grids])
        return tuple((moments / pixels.values.sum()).get())
    places = ga.unravel_index(pixels.places, shape)
    terms = [pixels.values, *(pixels.values * gather(grid, places) for grid in grids)]
    masses, *sums = (pixels.by_index(pixels.sums(term)) for term in terms)
    return [tuple(centre) for centre in (ga.stack(sums) / masses).get().T]


@serves(scipy.ndimage.histogram)
def histogram(
    input: Any, min: Any, max: Any, bins: Any, labels: Any = None, index: Any = None
) -> Any:
    count = read_integer(bins)
    require_valid(labels is not None or index is None)
    require_supported(count > 0 and -np.inf < read_real(min) <= read_real(max) < np.inf)
    edges = on_device(np.linspace(on_host(min), on_host(max), count + 1))
    if index is not None:
        labels, listed = _read(labels), _read(index)
        require_supported(listed.ndim == 1 or _is_scalar(index))
        require_valid((listed.astype(labels.dtype).astype(listed.dtype) == listed).all())
        listed = listed.astype(labels.dtype)
        index = listed if listed.ndim else listed[()]
    pixels = _pixels(_read(input), labels, index)
    values = pixels.values
    if isinstance(pixels, _Selection):
        return ga.histogram(values, edges)[0] if values.size or index is None else None
    table = pixels.histograms(bin_numbers(edges, values), count + 2)
    result = np.full(len(table), None, object)
    for row in np.flatnonzero(table.any(axis=1)):
        result[row] = table[row, 1:-1]
    return result
