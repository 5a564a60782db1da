"""An array's memory: its order, views in other dtypes, and whether two arrays share any."""

from __future__ import annotations

import builtins
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuarr import _core
from gpuarr._compose._operands import is_fortran
from gpuarr._core import ndarray


def view(self: ndarray, dtype: Any = None, type: Any = None) -> Any:
    """Return a view of the same bytes, in another dtype or class if one is given.

    With another item size the last axis, which must be contiguous, changes its length. A view in
    one of NumPy's classes is on the host.
    """
    if _is_array_class(dtype):
        if type is not None:
            raise ValueError("Cannot specify output type twice.")
        dtype, type = None, dtype
    if type is not None and not _is_array_class(type):
        raise ValueError(f"the type of a view must be a subclass of ndarray, not {type!r}")
    if type is not None and not issubclass(type, ndarray):
        return self._alias().view(self.dtype if dtype is None else dtype, type)
    kind = type or builtins.type(self)
    plain = _in_dtype(_core.strip(self), dtype)
    return plain if kind is ndarray else _core.retyped(plain[...], kind, self)


def _is_array_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, ndarray | np.ndarray)


def _in_dtype(self: ndarray, dtype: Any) -> ndarray:
    target = self.dtype if dtype is None else np.dtype(dtype)
    if target.kind not in "biufc" or not target.isnative:
        raise _core.HostOnlyError(f"gpuarr cannot view an array as {target!r}")
    if target != self.dtype:
        self._check_byte_order()
    if target.itemsize == self.itemsize:
        return self._reinterpret(target, self.shape, self.strides, 0)
    change = f"cannot view {self.dtype} as {target}"
    if self.ndim == 0:
        raise ValueError(f"{change}: a 0-d array must keep its item size")
    if self.size and self.shape[-1] != 1 and self.strides[-1] != self.itemsize:
        raise ValueError(f"{change}: the last axis must be contiguous")
    length, spare = divmod(self.shape[-1] * self.itemsize, target.itemsize)
    if spare:
        raise ValueError(f"{change}: a last axis of {self.shape[-1]} holds no whole number of them")
    shape, strides = (*self.shape[:-1], length), (*self.strides[:-1], target.itemsize)
    return self._reinterpret(target, shape, strides, 0)


def byteswap(self: ndarray, inplace: bool = False) -> ndarray:
    """Return the elements with their bytes reversed; of complex numbers, those of each part."""
    width = self.real.itemsize
    swapped = self.flatten().view(np.uint8).reshape(-1, width)[:, ::-1].copy()
    result = swapped.ravel().view(self.dtype).reshape(self.shape)
    if not inplace:
        return _core.as_scalar(result) if self._is_scalar else result
    self[...] = result
    return self


def _outline(array: ndarray) -> NDArray[Any]:
    """A NumPy array with the same layout, for NumPy's overlap solver. It must never be read."""
    interface = {
        "version": 3,
        "shape": array.shape,
        "strides": array.strides,
        "typestr": array.dtype.str,
        "data": (array._locate()[1] + 2**12, True),  # NumPy takes 0 for no address
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def _share(test: Any, a: ArrayLike, b: ArrayLike, max_work: int) -> bool:
    if isinstance(a, ndarray) and isinstance(b, ndarray):
        if a._is_scalar or b._is_scalar or a._locate()[0] != b._locate()[0]:
            return False
        return bool(test(_outline(a), _outline(b), max_work=max_work))
    if isinstance(b, ndarray):
        return _share(test, b, a, max_work)
    if isinstance(a, ndarray):
        # Libraries ask this of what numpy.asarray gave them, before they overwrite it.
        return _core.is_alias(b) and bool(test(a._alias(), b, max_work=max_work))
    return bool(test(a, b, max_work=max_work))


def _may_be_snapshot(host: object, array: object) -> bool:
    return (
        isinstance(host, np.ndarray)
        and isinstance(array, ndarray)
        and isinstance(host.base, memoryview)
        and host.base.readonly
        and (host.shape, host.dtype) == (array.shape, array.dtype)
    )


def shares_memory(a: ArrayLike, b: ArrayLike, /, max_work: int = -1) -> bool:
    """Return whether two arrays have a byte in common."""
    return _share(np.shares_memory, a, b, max_work)


def may_share_memory(a: ArrayLike, b: ArrayLike, /, max_work: int = 0) -> bool:
    """Return whether the stretches of memory that two arrays span overlap."""
    if _may_be_snapshot(a, b) or _may_be_snapshot(b, a):
        return True  # so that NumPy's `permutation` and its like copy it before they write
    return _share(np.may_share_memory, a, b, max_work)


def isfortran(a: ndarray) -> bool:
    """Return whether an array is in Fortran order and not in C order too."""
    return is_fortran(a) if isinstance(a, ndarray) else np.isfortran(a)
