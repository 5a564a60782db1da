"""Running on the host what NumPy has and gpuarr lacks, and users' vectorized functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._nesting import leaves, map_leaves
from gpuarr._compose._operands import device_of
from gpuarr._compose._outputs import check_output
from gpuarr._core import ndarray
from gpuarr._exchange._transfers import report_download
from gpuarr._runtime._warnings import HostFallbackWarning, warn

_LONG_DOUBLES = "gG"


def fits_device(value: object) -> bool:
    """Whether this is a NumPy array or scalar that a device array can stand for."""
    if type(value) is not np.ndarray and not isinstance(value, np.generic):
        return False
    return value.dtype.kind in "biufc" and value.dtype.char not in _LONG_DOUBLES


def lost_write(name: str) -> TypeError:
    return TypeError(
        f"gpuarr lacks {name}, which changes its argument: on the host it would change only a"
        " copy. Call it on gpuarr.asnumpy(x), and assign that to x[...]"
    )


class _HostCall:
    """The host copies for one call. Only those given as `out=` can be written."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        given = list(leaves((args, kwargs)))
        self._device = device_of(*given)
        self._arrays = {id(leaf): leaf for leaf in given if isinstance(leaf, ndarray)}
        self._outputs = [leaf for leaf in leaves(kwargs.get("out")) if isinstance(leaf, ndarray)]
        self._host_arrays = [leaf for leaf in given if isinstance(leaf, np.ndarray)]
        self._host_outputs = list(leaves(kwargs.get("out")))
        for output in self._outputs:
            check_output(output)
        self._copies: dict[int, NDArray[Any]] = {}

    def report(self) -> None:
        for array in self._arrays.values():
            report_download(array)

    def download(self, value: object) -> object:
        if not isinstance(value, ndarray):
            return value
        if id(value) not in self._copies:
            copy = self._copies[id(value)] = value.get()
            copy.flags.writeable = any(value is output for output in self._outputs)
        return self._copies[id(value)][()] if value._is_scalar else self._copies[id(value)]

    def write_back(self) -> None:
        for output in self._outputs:
            output[...] = _core.asarray(self._copies[id(output)], device=output.device)

    def upload(self, value: Any) -> object:
        for key, copy in self._copies.items():
            if value is copy:
                return self._arrays[key]
        if not fits_device(value) or any(value is output for output in self._host_outputs):
            return value
        array = _core.asarray(value, device=self._device)
        if isinstance(value, np.generic):
            return _core.as_scalar(array)
        # What NumPy gives as a view is a copy here, and a write to it would be lost.
        sources = [*self._copies.values(), *self._host_arrays]
        if any(np.may_share_memory(value, source) for source in sources):
            array.setflags(write=False)
        return array


def call_on_host(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Call a function on host copies, because what it makes or changes belongs on the host."""
    call = _HostCall(args, kwargs)
    return function(*map_leaves(call.download, args), **map_leaves(call.download, kwargs))


def change_on_host(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Call a function that writes device data into a NumPy array."""
    _HostCall(args, kwargs).report()
    return call_on_host(function, args, kwargs)


def fall_back(
    name: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Call a function on host copies, with a warning, and bring its results to the device."""
    call = _HostCall(args, kwargs)
    call.report()
    warn(HostFallbackWarning(f"gpuarr cannot run {name} on the device, so it runs on the host"))
    host_args, host_kwargs = map_leaves(call.download, (args, kwargs))
    try:
        result = function(*host_args, **host_kwargs)
    except ValueError as error:
        if "read-only" in str(error):
            raise lost_write(name) from error
        raise
    call.write_back()
    return map_leaves(call.upload, result)


class vectorize:
    """Wrap a Python function of numbers so that it takes arrays. The arguments are NumPy's.

    A Python function can only run on the host, so each call gives a HostFallbackWarning, fetches
    its arguments, and sends the result to the device. Without `pyfunc` this is a decorator.
    """

    def __init__(self, pyfunc: Callable[..., Any] | None = None, *args: Any, **kwargs: Any) -> None:
        self.pyfunc = pyfunc
        self._options = kwargs
        if pyfunc is not None:
            self._on_host = np.vectorize(pyfunc, *args, **kwargs)
            self.__doc__ = self._on_host.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.pyfunc is None:
            return vectorize(args[0], **self._options)
        return fall_back("a vectorized Python function", self._on_host, args, kwargs)
