"""Pickles of arrays. They hold no device, and open on the selected one."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping
from typing import Any, SupportsIndex

import numpy as np

from gpuarr import _core
from gpuarr._compose._operands import kept_order
from gpuarr._core import ndarray

_FORMAT = 1


def _check_format(version: int) -> None:
    if version != _FORMAT:
        raise ValueError(
            f"this array was pickled in format {version!r}, and this version of gpuarr reads"
            f" format {_FORMAT}: upgrade gpuarr"
        )


# Pickles from release 0.1.0 name this module. Were it to move, _startup.py must keep the name.
def rebuild(version: int, *fields: Any) -> ndarray:
    _check_format(version)
    type_code, shape, order, is_scalar, data = fields
    dtype = np.dtype(type_code)
    elements = np.frombuffer(data, np.uint8)
    if elements.size != math.prod(shape) * dtype.itemsize:
        raise ValueError(
            f"the pickle is damaged: it has {elements.size} bytes for {dtype} of shape {shape}"
        )
    array = _core.asarray(elements.view(dtype).reshape(shape, order=order))
    return _core.real_scalar(_core.as_scalar(array)) if is_scalar else array


def rebuild_subclass(version: int, kind: Any) -> Any:
    """An empty instance, for `__setstate__` to fill."""
    _check_format(version)
    base: Any = ndarray if issubclass(kind, ndarray) else np.ndarray
    return base.__new__(kind, (0,), np.int8)


def reduce(self: ndarray, /) -> tuple[Any, ...]:
    """A subclass's has a state like NumPy's, since programs add their attributes to that."""
    if type(self) is ndarray:
        return _reduce_plain(self, 2)
    return rebuild_subclass, (_FORMAT, type(self)), self.get().__reduce__()[2]


def reduce_ex(self: ndarray, protocol: SupportsIndex, /) -> str | tuple[Any, ...]:
    return _reduce_plain(self, protocol) if type(self) is ndarray else self.__reduce__()


def _reduce_plain(self: ndarray, protocol: SupportsIndex) -> tuple[Callable[..., ndarray], Any]:
    import pickle

    order = kept_order(self)
    data: bytes | pickle.PickleBuffer
    if protocol.__index__() >= 5:  # the buffer can travel beside the pickle, with no further copy
        host = _core.asarray(self, order=order).get()
        data = pickle.PickleBuffer(host.ravel(order).view(np.uint8).data)
    else:
        data = (self.copy(order) if self._was_swapped else self).tobytes(order)
    return rebuild, (_FORMAT, self.dtype.str, self.shape, order, self._is_scalar, data)


def dumps(self: ndarray) -> bytes:
    """Return the array's pickle."""
    import pickle

    return pickle.dumps(self)


def dump(self: ndarray, file: Any) -> None:
    """Write the array's pickle to a binary file, or to a path."""
    data = dumps(self)
    if hasattr(file, "write"):
        file.write(data)
        return
    with open(os.fspath(file), "wb") as opened:
        opened.write(data)


def check_version(owner: object, stored: Mapping[str, Any], newest: int) -> None:
    """Refuse a pickle that a later release wrote in a format of its own."""
    if stored["version"] > newest:
        raise ValueError(
            f"this {type(owner).__name__} was pickled in format {stored['version']}, and this"
            f" release of gpuarr reads formats up to {newest}; upgrade gpuarr"
        )
