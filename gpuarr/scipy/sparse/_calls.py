"""Who makes a call with sparse matrices: a device version of ours, or SciPy.

The rules, and the ways in which a device version declines, are those of gpuarr/scipy/_serving.py.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from gpuarr import _core
from gpuarr._compose._operands import device_of
from gpuarr._core import HostOnlyError, ndarray
from gpuarr._exchange._routing import takes
from gpuarr._exchange._transfers import report_download
from gpuarr._runtime._devices import Device, default_device
from gpuarr.scipy import _serving
from gpuarr.scipy.sparse._lending import is_library
from gpuarr.scipy.sparse._storage import (
    FIELDS,
    Matrix,
    arrays_of,
    is_resident,
    upload_rest,
    warn_of_download,
)
from gpuarr.scipy.sparse._visits import Visit, may_hold_operands

Size = Callable[..., int]


class HostIsQuickerError(Exception):
    """The device could make this call, but the matrix would have to travel for very little."""


class _Operands:
    """The arrays of a call, those of its matrices too."""

    def __init__(self, by_library: bool) -> None:
        self.by_library = by_library
        self.device_arrays: list[ndarray] = []
        self.size = 0
        self.is_host_only = False

    def add(self, values: Iterable[Any]) -> None:
        for value in values:
            if isinstance(value, ndarray):
                self.device_arrays.append(value)
                self.size = max(self.size, value.size)
                self.is_host_only |= type(value) is not ndarray
            elif isinstance(value, Matrix):
                self._add_matrix(value)
            elif may_hold_operands(value):
                self.add(value.flat if isinstance(value, np.ndarray) else value)
            elif isinstance(value, np.ndarray):
                self.size = max(self.size, value.size)
            elif issparse(value):
                self.size = max(self.size, value.data.size if value.format in FIELDS else value.nnz)

    def _add_matrix(self, matrix: Matrix) -> None:
        if not is_resident(matrix):
            if not self.by_library:
                upload_rest(matrix)
            self.is_host_only |= not is_resident(matrix)
        self.add(arrays_of(matrix))


def delivered(result: Any, by_library: bool, out: object = None) -> Any:
    """A device version's result, as this caller gets it."""
    if type(result) is tuple:
        return tuple(delivered(item, by_library) for item in result)
    if not isinstance(result, ndarray) or result is out:
        return result
    if not by_library:
        return _core.real_scalar(result) if result._is_scalar else result
    report_download(result)
    if result.base is not None and not result._is_scalar:  # it may show a matrix's own array
        return result._alias()
    return result.get()[()] if result._is_scalar else result.get()


class Call:
    """One of SciPy's functions or methods, and the device version if there is one."""

    def __init__(
        self,
        theirs: Callable[..., Any],
        ours: Callable[..., Any] | None,
        size: Size | None = None,
        checks: bool = True,
    ) -> None:
        self._theirs, self._ours, self._size, self._checks = theirs, ours, size, checks

    def make(self, args: tuple[Any, ...], kwargs: dict[str, Any], by_library: bool) -> Any:
        operands = _Operands(by_library)
        operands.add((*args, *kwargs.values()))
        device = device_of(*operands.device_arrays) or default_device()
        size = max(operands.size, _serving._size(self._size, args, kwargs))
        # A library's NumPy arrays must stay the matrix's own.
        is_librarys = by_library and not operands.device_arrays
        if not is_librarys and not _serving.is_for_scipy(device, size):
            try:
                _serving.require_supported(not operands.is_host_only)
                result = self._on_device(device, args, kwargs)
                return delivered(result, by_library, kwargs.get("out"))
            except (_serving.InvalidCallError, HostIsQuickerError):
                pass
            except HostOnlyError:
                for array in operands.device_arrays:
                    report_download(array)
                moved = sum(array.size for array in operands.device_arrays)
                warn_of_download(f"SciPy's sparse {self._theirs.__name__}", moved, device)
        return Visit(device, by_library, self._checks).run(self._theirs, args, kwargs)

    def _on_device(self, device: Device, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._ours is None:
            raise HostOnlyError("there is no device version of this call")
        try:
            with device:
                return self._ours(*args, **kwargs)
        except TypeError:
            if takes(self._ours, args, kwargs):
                raise
        _serving.require_valid(takes(self._theirs, args, kwargs))
        raise HostOnlyError("the device version lacks a keyword")


def serves(theirs: Any, size: Size | None = None) -> Callable[[Any], Any]:
    """Makes a device version public, in place of one of the module's functions."""

    def publish(ours: Any) -> Any:
        call = Call(theirs, ours, size)

        @functools.wraps(theirs)
        def function(*args: Any, **kwargs: Any) -> Any:
            return call.make(args, kwargs, is_library(sys._getframe(1)))

        vars(function).update(on_device=ours)
        return function

    return publish
