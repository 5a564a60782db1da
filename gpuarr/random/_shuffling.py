"""The methods of a Generator that pick and reorder the elements of an array."""

from __future__ import annotations

from collections.abc import MutableSequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._axes import axis_index
from gpuarr._compose._dtypes import is_device_dtype
from gpuarr._compose._gathering import gather_along
from gpuarr._compose._outputs import check_cast, check_output
from gpuarr._compose._typing import Shape, ShapeLike
from gpuarr._core import ndarray
from gpuarr._indexing._selection import along_axis
from gpuarr._runtime._devices import Device, default_device
from gpuarr._runtime._recording import state as capturing
from gpuarr.random._arguments import Drawn, read_size, shaped_result
from gpuarr.random._bit_generator import BitGenerator
from gpuarr.random._draw import choose_device
from gpuarr.random._methods import draw_method
from gpuarr.random._numpy_draws import on_host, refuse_capture
from gpuarr.random._philox import Philox
from gpuarr.random._sampling import random_orders, sample_positions, weighted_position

_MOST_WEIGHTS_TO_DOWNLOAD = 4096
_MOST_SMALL_DRAWS = 4096  # as in src/python/draws.h


def _read_population(name: str, x: Any, axis: SupportsIndex) -> tuple[Any, int, int]:
    """The array or None, its axis, and the axis's length. An integer stands for a range."""
    array = x if isinstance(x, ndarray) else np.asarray(x)
    if array.ndim:
        along = axis_index(axis, array.ndim)
        return array, along, array.shape[along]
    if not isinstance(count := array.item(), int):
        raise ValueError(f"{name} takes a sequence or an integer, not {x!r}")
    return None, 0, count


def _gathered(array: Any, orders: ndarray, axis: int) -> Any:
    if not is_device_dtype(array.dtype):
        return np.take_along_axis(array, orders.get(), axis)
    return gather_along(_core.asarray(array, device=orders.device), orders, axis)


def _picked(array: Any, positions: ndarray, axis: int) -> Any:
    if not is_device_dtype(array.dtype):
        return array.take(positions.get(), axis)
    return along_axis(_core.asarray(array, device=positions.device), positions, axis).read()


def _reordered(array: Any, order: ndarray, axis: int) -> Any:
    """Indexing checks the positions, which could wait for a device, but it can be small work."""
    is_short = type(array) is ndarray and array.ndim == 1 and array.size <= _MOST_SMALL_DRAWS
    return array[order] if is_short and capturing.recorder is None else _picked(array, order, axis)


class Shuffling:
    """A part of `Generator`. With one of NumPy's bit generators, NumPy draws the positions."""

    _source: BitGenerator
    _numpy: np.random.Generator | np.random.RandomState | None
    _device: Device | None

    @draw_method
    def choice(
        self,
        a: ArrayLike,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: SupportsIndex = 0,
        shuffle: bool = True,
    ) -> Drawn:
        """Draw slices of `a` along an axis, or integers below it, with probabilities `p`.

        The sample is in random order whatever `shuffle` says.
        """
        device = choose_device("choice", self._device, a, p)
        array, along, population = _read_population("choice", a, axis)
        if size is None and replace and population > 0 and self._picks_on_host(array, p):
            position = (
                self.choice(population)
                if p is None
                else weighted_position(on_host(p), population, self.choice)
            )
            return position if array is None else _core.real_scalar(array[position])
        shape = read_size(size)
        if self._numpy is None:
            positions = sample_positions(
                self._source, self._order, population, shape, replace, p, device
            )
        else:
            refuse_capture()
            options: dict[str, Any] = {} if shuffle else {"shuffle": False}
            drawn = self._numpy.choice(population, shape, replace, on_host(p), **options)
            positions = _core.asarray(drawn, device=device)
        picked = positions if array is None else _picked(array, positions, along)
        return (
            shaped_result(picked, size, array is not None)
            if isinstance(picked, ndarray)
            else picked
        )

    @draw_method
    def permutation(self, x: ArrayLike, axis: SupportsIndex = 0) -> ndarray:
        """Return the slices of `x` along an axis, or the integers below it, in random order."""
        device = choose_device("permutation", self._device, x)
        array, along, count = _read_population("permutation", x, axis)
        if array is None:
            return self._orders((max(count, 0),), 0, device)
        picked: ndarray = _reordered(array, self._order(count, device), along)
        return picked

    @draw_method
    def shuffle(self, x: ndarray | MutableSequence[Any], axis: SupportsIndex = 0) -> None:
        """Put the slices along an axis in random order, in place. Host sequences serve too."""
        count = len(x)
        if isinstance(x, ndarray):
            check_output(x, "the array")
            along = axis_index(axis, x.ndim)
            device = choose_device("shuffle", self._device, x)
            x[...] = _reordered(x, self._order(x.shape[along], device), along)
        elif isinstance(x, np.ndarray):
            along = axis_index(axis, x.ndim)
            x[...] = x.take(self.permutation(x.shape[along]).get(), along)
        elif axis != 0:
            raise NotImplementedError(f"shuffle: a {type(x).__name__} has no axis {axis}")
        else:
            items = [x[position] for position in self.permutation(count).tolist()]
            for position, item in enumerate(items):
                x[position] = item

    @draw_method
    def permuted(
        self, x: ArrayLike, *, axis: SupportsIndex | None = None, out: ndarray | None = None
    ) -> ndarray:
        """Return `x` with each line along an axis in its own random order, or all of it in one."""
        device = choose_device("permuted", self._device, x, out)
        array = x if isinstance(x, ndarray) else np.asarray(x)
        if out is not None:
            if not isinstance(out, np.ndarray):
                check_output(out)
            if out.shape != array.shape:
                raise ValueError(f"out has shape {out.shape}, but x has shape {array.shape}")
            check_cast(array.dtype, out.dtype, "safe")
        if axis is None:
            result = self.permutation(array.reshape(-1)).reshape(array.shape)
        else:
            along = axis_index(axis, array.ndim)
            result = _gathered(array, self._orders(array.shape, along, device), along)
        if out is None:
            return result
        out[...] = result if isinstance(out, ndarray) else on_host(result)
        return out

    def _picks_on_host(self, array: Any, p: Any) -> bool:
        """Whether one element or weighted position follows from a plain integer, with no device."""
        if (
            self._numpy is not None
            or type(self._source) is not Philox
            or capturing.recorder is not None
        ):
            return False
        if isinstance(p, ndarray) and p.size > _MOST_WEIGHTS_TO_DOWNLOAD:
            return False
        return p is not None if array is None else array.ndim == 1

    def _order(self, count: int, device: Device) -> ndarray:
        """One permutation, by way of the method, so that the extension makes a short one."""
        if device is (self._device or default_device()):
            return self.permutation(count)
        with device:
            return self.permutation(count)

    def _orders(self, shape: Shape, axis: int, device: Device) -> ndarray:
        if self._numpy is None:
            return random_orders(self._source, shape, axis, device)
        refuse_capture()
        if isinstance(self._numpy, np.random.RandomState):
            return _core.asarray(self._numpy.permutation(shape[axis]), device=device)
        ordered = np.broadcast_to(np.indices(shape, sparse=True)[axis], shape)
        return _core.asarray(self._numpy.permuted(ordered.copy(), axis=axis), device=device)
