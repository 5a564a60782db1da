"""Uploads that stand where NumPy would share host memory, and so must not lose writes."""

from __future__ import annotations

import array
import ctypes
import mmap
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime._recording import state

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

    from gpuarr._compose._typing import Order
    from gpuarr._runtime._devices import DeviceLike

_HOST_MEMORY = (np.ndarray, bytearray, memoryview, array.array, mmap.mmap, ctypes.Array)


def _owner(memory: Any) -> Any:
    while True:
        below = memory.obj if isinstance(memory, memoryview) else getattr(memory, "base", None)
        if below is None:
            return memory
        memory = below


def is_shared_by_view(host: object) -> bool:
    """Whether it is writable, and part of a file, of shared or C memory, or of records.

    Programs write to views of those, so NumPy's own view must stand where it would give one.
    """
    if not isinstance(host, np.ndarray) or host.base is None or not host.flags.writeable:
        return False
    owner = _owner(host)
    if isinstance(owner, np.ndarray):
        return owner.dtype.names is not None
    return isinstance(owner, mmap.mmap | ctypes.Array)


def _leave_to_numpy(host: object) -> None:
    if is_shared_by_view(host):
        raise _core.HostOnlyError("a device cannot view a writable file, C memory or records")


def _tie(copy: ndarray, host: np.ndarray[Any, Any]) -> None:
    """Make a copy read-only for as long as its original can be seen."""
    if not host.flags.writeable:  # NumPy's view would take no write either
        return
    owner = _owner(host)
    if isinstance(owner, np.ndarray) and owner.flags.owndata:
        copy._tie(weakref.ref(owner))
    else:
        # Files, and other libraries' memory, may outlive the object that shows them.
        copy._tie(owner if isinstance(owner, bytearray | array.array) else None)


def viewable(value: Any, device: DeviceLike | None = None) -> ndarray:
    """The operand of a function that returns views: a device array as it is, else an upload."""
    if isinstance(value, ndarray):
        return value
    _leave_to_numpy(value)
    copy = _core.asarray(value, device=device)
    if isinstance(value, _HOST_MEMORY):
        _tie(copy, np.asarray(value))
    return copy


def viewable_or_host(host: np.ndarray[Any, Any], device: DeviceLike | None) -> Any:
    """The same, but NumPy's array itself where no upload can stand for it."""
    try:
        return viewable(host, device)
    except _core.HostOnlyError:
        return host


def _tie_if_shared(copy: ndarray, source: Any, dtype: Any, order: Any) -> None:
    """For `asarray`, where a NumPy array is the way to upload, but a file or a buffer is shared."""
    if isinstance(source, np.ndarray) and not isinstance(_owner(source), mmap.mmap):
        return
    try:
        host = np.asarray(source, dtype, order, copy=False)
    except ValueError:  # NumPy would copy too
        return
    _tie(copy, host)


def asarray(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    like: ArrayLike | None = None,
    blocking: bool = True,
) -> _core.ndarray:
    # As with the NumPy array that it stands for, writes to the result must not reach the caller's.
    if copy is None and state.recorder is not None and state.recorder.stands_for_host(x):
        copy = True
    if not copy and device is None and isinstance(x, np.ndarray):
        _leave_to_numpy(x if dtype is None or x.dtype == dtype else None)
    result = _core.asarray(x, dtype, order, device=device, copy=copy, like=like, blocking=blocking)
    if result is not x and copy is None and isinstance(x, _HOST_MEMORY):
        _tie_if_shared(result, x, dtype, order)
    return result


asarray.__doc__ = _core.asarray.__doc__
