"""Making a call on the host: device arrays go down, and writes and numeric results come back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._asarray import is_shared_by_view
from gpuarr._compose._dtypes import is_device_dtype
from gpuarr._compose._operands import device_of
from gpuarr._core import ndarray
from gpuarr._exchange._transfers import report_download
from gpuarr._runtime._devices import DeviceLike
from gpuarr._runtime._memory import count_fallback
from gpuarr._runtime._public import public
from gpuarr._runtime._warnings import HostFallbackWarning, warn

# A call that takes more elements than this from a device warns.
LARGE = 2**16

# What turns SciPy's sparse results into ours, by their class, once gpuarr.scipy.sparse is loaded.
sparse_converters: dict[type, Callable[[Any, Any], Any]] = {}

_SEQUENCES = (list, tuple)
# Arguments of these types hold no memory on the host that a result could be.
_PLAIN_TYPES = frozenset([ndarray, bool, int, float, str, list, tuple, type(None)])


def fits_device(value: object) -> bool:
    """Whether this is a NumPy array or scalar that a device array can stand for."""
    if type(value) is not np.ndarray and not isinstance(value, np.generic):
        return False
    return is_device_dtype(value.dtype)


def _can_remake(sequence: Any) -> bool:
    """Many of SciPy's results are tuples with more attributes than items."""
    is_named = hasattr(sequence, "_make") and not getattr(sequence, "__dict__", None)
    return type(sequence) in _SEQUENCES or is_named


def _replaced(convert: Callable[[Any], object], value: Any, is_result: bool = False) -> Any:
    """With every leaf converted. A list in which nothing changes stays itself."""
    if not isinstance(value, _SEQUENCES):
        return convert(value)
    if is_result and not _can_remake(value):
        return value
    items = [_replaced(convert, item, is_result) for item in value]
    if all(new is old for new, old in zip(items, value, strict=True)):
        return value
    return items if isinstance(value, list) else getattr(value, "_make", tuple)(items)


def _is_numbers(value: object) -> bool:
    """Whether it is a list or tuple of NumPy's scalars, or of more such sequences."""
    return isinstance(value, list | tuple) and all(
        isinstance(item, np.generic) or _is_numbers(item) for item in value
    )


class _HostCall:
    """One call's device arrays, and what stands for them on the host."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._args, self._kwargs = args, kwargs
        given = _core.arrays_among((*args, *kwargs.values()))
        self._arrays: dict[int, ndarray] = {}
        self._host_arrays: list[NDArray[Any]] = []
        for array in given:
            if isinstance(array, ndarray):
                self._arrays[id(array)] = array
            else:
                self._host_arrays.append(array)
        self._stand_ins: dict[int, NDArray[Any]] = {}
        # The first values of those that are mere copies, since another library shares the array.
        self._originals: dict[int, NDArray[Any]] = {}
        self._writes_later = False  # than its return, and so must not be given a mere copy
        self._is_scipys = False
        self.device: DeviceLike | None = device_of(*given)

    def report(self) -> None:
        for array in self._arrays.values():
            report_download(array)

    def is_large(self) -> bool:
        return sum(array.size for array in self._arrays.values()) > LARGE

    def _stand_in(self, array: ndarray) -> NDArray[Any]:
        host = array._alias()
        if host.flags.writeable or not array._writeable or self._writes_later:
            return host
        self._originals[id(array)] = host
        return host.copy("K")

    def _download(self, value: object) -> object:
        if not isinstance(value, ndarray):
            return value
        if value._is_scalar:
            return value.get()[()]
        if id(value) not in self._stand_ins:
            self._stand_ins[id(value)] = self._stand_in(value)
        return self._stand_ins[id(value)]

    def _for_numpy(self, argument: object) -> Any:
        if not isinstance(argument, _SEQUENCES):
            return self._download(argument)
        return _replaced(self._download, argument) if _core.arrays_among(argument) else argument

    def _write_back(self) -> None:
        for key, original in self._originals.items():
            copy = self._stand_ins[key]
            if copy.tobytes("A") != original.tobytes("A"):
                self._arrays[key][...] = _core.asarray(copy, device=self.device)

    def run(self, function: Callable[..., Any]) -> Any:
        if not self._arrays:
            return function(*self._args, **self._kwargs)
        self._writes_later = function is np.nditer or function is np.nested_iters
        args = map(self._for_numpy, self._args)
        kwargs = {name: self._for_numpy(value) for name, value in self._kwargs.items()}
        try:
            return function(*args, **kwargs)
        finally:
            self._write_back()

    def run_and_bring_back(self, function: Callable[..., Any]) -> Any:
        count_fallback()
        self._is_scipys = str(getattr(function, "__module__", "")).startswith("scipy.")
        result = _core.call_as_fallback(self.run, function)
        if self._is_scipys and type(result) in (list, tuple) and any(map(_is_numbers, result)):
            # Positions stay on the host. So deep in a result, lazy scalars would not become real.
            items = (x if _is_numbers(x) else _replaced(self.bring_back, x) for x in result)
            return type(result)(items)
        return _replaced(self.bring_back, result, is_result=True)

    def _is_view(self, result: NDArray[Any]) -> bool:
        """Whether a write to it must show in other memory."""
        is_new = result.base is None and not self._host_arrays
        if is_new and _PLAIN_TYPES.issuperset(map(type, self._args)):
            return False
        # A masked array also has its mask, and a labelled one keeps its elements in `data`.
        masks = [getattr(x, "_mask", None) for x in self._host_arrays]
        others = (x for x in self._args if not isinstance(x, ndarray | np.ndarray | np.generic))
        parts = [*masks, *(getattr(x, "data", None) for x in others)]
        sources = [*self._stand_ins.values(), *self._host_arrays]
        sources += [part for part in parts if isinstance(part, np.ndarray)]
        return is_shared_by_view(result) or any(
            result is source or np.may_share_memory(result, source) for source in sources
        )

    def bring_back(self, value: Any) -> object:
        if self._is_scipys and type(value) in sparse_converters:
            is_given = any(value is x for x in (*self._args, *self._kwargs.values()))
            return value if is_given else sparse_converters[type(value)](value, self.device)
        if isinstance(value, np.ndarray):
            for key, stand_in in self._stand_ins.items():
                if value is stand_in:
                    return self._arrays[key]
                if key in self._originals and np.may_share_memory(value, stand_in):
                    value.flags.writeable = False  # a later write would reach only the copy
        if not fits_device(value) or not value.dtype.isnative:
            return value
        if isinstance(value, np.generic):  # only a caller with device arrays may want a lazy one
            scalar = _core.adopt_scalar(value, self.device)
            return _core.lazy_scalar(scalar) if self._arrays else scalar
        return value if self._is_view(value) else _core.asarray(value, device=self.device)


def call_on_host(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Call a function on the host, because what it makes or changes belongs there."""
    return _HostCall(args, kwargs).run(function)


def change_on_host(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Call a function that writes device data into a NumPy array."""
    call = _HostCall(args, kwargs)
    call.report()
    return call.run(function)


def fall_back(
    name: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Call a function on the host for want of a device version, and bring its results back."""
    call = _HostCall(args, kwargs)
    call.report()
    if call.is_large():
        warn(HostFallbackWarning(f"gpuarr cannot run {name} on the device, so it runs on the host"))
    return call.run_and_bring_back(function)


def leave_to_host(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """The same with no warning, for a call that is best made there."""
    return _HostCall(args, kwargs).run_and_bring_back(function)


class vectorize(np.vectorize):
    """NumPy's `vectorize`. A Python function runs on the host, so the arguments go there."""

    @public
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return fall_back("a vectorized Python function", super().__call__, args, kwargs)
