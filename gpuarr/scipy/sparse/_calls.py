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
from gpuarr._runtime._recording import state
from gpuarr.scipy import _serving
from gpuarr.scipy.sparse._fresh import APART
from gpuarr.scipy.sparse._lending import is_library
from gpuarr.scipy.sparse._storage import (
    FIELDS,
    Matrix,
    arrays_of,
    is_resident,
    settle,
    upload_rest,
    warn_of_download,
)
from gpuarr.scipy.sparse._visits import PLAIN, Visit, may_hold_operands

Size = Callable[..., int]


class HostIsQuickerError(Exception):
    """The device could make this call, but the matrix would have to travel for very little."""


class _Operands:
    """The arrays of a call, those of its matrices too."""

    def __init__(self, by_library: bool, is_apart: bool) -> None:
        self.by_library, self.is_apart = by_library, is_apart
        self.fresh: list[Matrix] = []
        self.device_arrays: list[ndarray] = []
        self.size = 0
        self.is_host_only = False

    def add(self, values: Iterable[Any]) -> None:
        for value in values:
            if type(value) in PLAIN:
                continue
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
        self.is_apart &= len(matrix._shape) == 2
        if matrix._fresh_for is not None:
            self.fresh.append(matrix)
        elif not is_resident(matrix):
            if not self.by_library:
                upload_rest(matrix)
            self.is_host_only |= not is_resident(matrix)
        for array in arrays_of(matrix):
            self.size = max(self.size, array.size)
            if isinstance(array, ndarray):
                self.device_arrays.append(array)

    def device(self) -> Device:
        found = device_of(*self.device_arrays)
        return found or (self.fresh and self.fresh[0]._fresh_for) or default_device()

    def settle(self) -> None:
        while self.fresh:
            settle(self.fresh[-1])
            self.device_arrays += arrays_of(self.fresh.pop())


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
        self._is_apart = theirs.__name__ in APART

    def make(self, args: tuple[Any, ...], kwargs: dict[str, Any], by_library: bool) -> Any:
        operands = _Operands(by_library, self._is_apart)
        operands.add((*args, *kwargs.values()))
        device = operands.device()
        size = max(operands.size, _serving._size(self._size, args, kwargs))
        is_for_scipy = _serving.is_for_scipy(device, size) and not self._is_captured()
        if not (is_for_scipy and operands.is_apart):
            operands.settle()
        # A library's NumPy arrays must stay the matrix's own.
        if not is_for_scipy and (operands.device_arrays or not by_library):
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
        visit = Visit(device, by_library, self._checks, is_for_scipy and operands.is_apart)
        return visit.run(self._theirs, args, kwargs)

    def _is_captured(self) -> bool:
        """Then even the CPU device needs the device version."""
        return state.recorder is not None and self._ours is not None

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

        def make(*args: Any, **kwargs: Any) -> Any:
            return call.make(args, kwargs, is_library(sys._getframe(1)))

        make.__qualname__ = theirs.__name__  # for its repr
        function = functools.update_wrapper(_core.Function(make), theirs, updated=())
        vars(function).update(on_device=ours)
        return function

    return publish
