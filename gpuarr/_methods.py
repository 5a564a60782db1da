"""The methods of ndarray that are written in Python. _core.pyi declares them."""

from numpy.typing import ArrayLike

from gpuarr import (
    _analysis,
    _clipping,
    _everyday,
    _exchange,
    _indexing,
    _manipulation,
    _printing,
    _products,
    _rounding,
    _scans,
    _sorting,
    _statistics,
    _triangles,
    _ufuncs,
)
from gpuarr._core import ndarray
from gpuarr._typing import Methods, Order


def _conjugate(self: ndarray) -> ndarray:
    """Return the complex conjugate. An array that is not complex is its own."""
    return _ufuncs.conjugate(self) if self.dtype.kind == "c" else self


def _flatten(self: ndarray, order: Order = "C") -> ndarray:
    """Return a copy of the elements along one axis."""
    return self.ravel(order).copy()


def _fill(self: ndarray, value: ArrayLike) -> None:
    """Set every element to one value."""
    if shape := _manipulation.shape(value):
        raise ValueError(f"fill takes a scalar, not a sequence of shape {shape}")
    self[...] = value


def _copy(self: ndarray, memo: object = None) -> ndarray:
    return self if self._is_scalar else self.copy("K")


_METHODS: Methods = {
    "__copy__": _copy,
    "__deepcopy__": _copy,
    "__repr__": _printing.array_repr,
    "__str__": _printing.array_str,
    "clip": _clipping.clip_method,
    "conj": _conjugate,
    "conjugate": _conjugate,
    "diagonal": _triangles.diagonal,
    "dot": _products.dot,
    "fill": _fill,
    "flatten": _flatten,
    "mean": _statistics.mean,
    "round": _rounding.round,
    "squeeze": _manipulation.squeeze,
    "std": _statistics.std,
    "swapaxes": _manipulation.swapaxes,
    "trace": _triangles.trace,
    "var": _statistics.var,
}


def add_methods() -> None:
    topics = (_analysis, _everyday, _exchange, _indexing, _scans, _sorting)
    for methods in (_METHODS, *(topic.METHODS for topic in topics)):
        for name, function in methods.items():
            setattr(ndarray, name, function)
