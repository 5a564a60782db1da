"""The methods of ndarray that belong to no other topic."""

from numpy.typing import ArrayLike

from gpuarr import _ufuncs
from gpuarr._compose._typing import Order
from gpuarr._core import ndarray
from gpuarr._views import _reshaping


def conjugate(self: ndarray) -> ndarray:
    """Return the complex conjugate. An array that is not complex is its own."""
    return _ufuncs.conjugate(self) if self.dtype.kind == "c" else self


def flatten(self: ndarray, order: Order = "C") -> ndarray:
    """Return a copy of the elements along one axis."""
    return self.ravel(order).copy()


def fill(self: ndarray, value: ArrayLike) -> None:
    """Set every element to one value."""
    if shape := _reshaping.shape(value):
        raise ValueError(f"fill takes a scalar, not a sequence of shape {shape}")
    self[...] = value


def copy(self: ndarray, memo: object = None) -> ndarray:
    return self if self._is_scalar else ndarray.copy(self, "K")
