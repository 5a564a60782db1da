"""Views that repeat an array to fill a shape."""

from __future__ import annotations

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


def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[ndarray, ...]:
    """Return views of the arrays in their common shape. Those that grow are read-only."""
    device = device_of(*args)
    arrays = [_core.asarray(viewable(x, device)) for x in args]
    shape = np.broadcast_shapes(*(x.shape for x in arrays))
    return tuple(x if x.shape == shape else _core.broadcast_to(x, shape) for x in arrays)
