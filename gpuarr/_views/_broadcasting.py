"""Views that repeat an array to fill a shape."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._compose._asarray import viewable
from gpuarr._compose._operands import device_of, on_device
from gpuarr._compose._typing import ShapeLike
from gpuarr._core import ndarray


def broadcast_to(array: ArrayLike, shape: ShapeLike, subok: bool = False) -> ndarray:
    """Return a read-only view of an array, repeated to fill a shape."""
    return _core.broadcast_to(on_device(array), shape)


class broadcast:
    """The common shape of some arrays. Iterating gives a tuple of their elements at each place."""

    def __init__(self, *arrays: ArrayLike) -> None:
        self._arrays = broadcast_arrays(*arrays)
        self.shape = self._arrays[0].shape if arrays else ()
        self.ndim = self.nd = len(self.shape)
        self.size = math.prod(self.shape)
        self.numiter = len(arrays)

    def __iter__(self) -> Iterator[tuple[ndarray, ...]]:
        for index in np.ndindex(self.shape):
            yield tuple(_core.real_scalar(x[index]) for x in self._arrays)


def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[ndarray, ...]:
    """Return views of the arrays in their common shape. Those that grow are read-only."""
    device = device_of(*args)
    arrays = [_core.asarray(viewable(x, device)) for x in args]
    shape = np.broadcast_shapes(*(x.shape for x in arrays))
    return tuple(x if x.shape == shape else _core.broadcast_to(x, shape) for x in arrays)
