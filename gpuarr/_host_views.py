"""Uploads that stand where NumPy would view host memory, and so must not take writes in silence."""

from __future__ import annotations

import array
import ctypes
import mmap
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray

if TYPE_CHECKING:
    from gpuarr._devices import DeviceLike

HOST_MEMORY = (np.ndarray, bytearray, memoryview, array.array, mmap.mmap, ctypes.Array)


def _owner(memory: Any) -> Any:
    while True:
        below = memory.obj if isinstance(memory, memoryview) else getattr(memory, "base", None)
        if below is None:
            return memory
        memory = below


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
    copy = _core.asarray(value, device=device)
    if isinstance(value, HOST_MEMORY):
        _tie(copy, np.asarray(value))
    return copy


def tie_if_shared(copy: ndarray, source: Any, dtype: Any, order: Any) -> None:
    """For `asarray`, where a NumPy array is the way to upload, but a file or a buffer is shared."""
    if isinstance(source, np.ndarray) and not isinstance(_owner(source), mmap.mmap):
        return
    try:
        host = np.asarray(source, dtype, order, copy=False)
    except ValueError:  # NumPy would copy too
        return
    _tie(copy, host)
