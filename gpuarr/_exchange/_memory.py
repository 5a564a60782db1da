"""Arrays on another library's memory, whichever protocol has described it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device

LEGACY_STREAM = 1

_BYTE = np.dtype(np.uint8)


class Memory(NamedTuple):
    """Elements that stay valid for as long as `owner` lives. Strides count bytes."""

    owner: object
    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    writeable: bool

    @property
    def is_empty(self) -> bool:
        return 0 in self.shape

    @property
    def is_aligned(self) -> bool:
        used = [stride for extent, stride in zip(self.shape, self.strides) if extent > 1]
        return self.is_empty or all(n % self.dtype.itemsize == 0 for n in (self.address, *used))

    def ends(self) -> tuple[int, int]:
        """The addresses of the first and of the last byte."""
        reaches = [(extent - 1) * stride for extent, stride in zip(self.shape, self.strides)]
        return (
            self.address + sum(min(reach, 0) for reach in reaches),
            self.address + sum(max(reach, 0) for reach in reaches) + self.dtype.itemsize - 1,
        )


def is_reversed(array: ndarray) -> bool:
    """Whether it has negative strides, on which PyTorch aborts the process."""
    return array.size > 0 and any(step < 0 for n, step in zip(array.shape, array.strides) if n > 1)


def check_stream(stream: object) -> int:
    """The handle of a CUDA stream, as both protocols write it."""
    if not isinstance(stream, int) or isinstance(stream, bool):
        raise TypeError(f"a stream is an integer or None, not {stream!r}")
    if not 0 < stream < 2**64:
        raise ValueError(
            "a stream is 1 (the legacy default stream), 2 (the per-thread one) or a handle,"
            f" not {stream}"
        )
    return stream


def array_on(memory: Memory, device: Device, may_copy: bool) -> ndarray:
    """An array that shares the memory or, if its elements are misaligned, a copy.

    The copy is read-only, since its owner would not see a write.
    """
    owner, address, dtype, shape, strides, writeable = memory
    if memory.is_empty:
        return _core.empty(shape, dtype, "C", device)
    if address == 0:
        raise ValueError(f"the data of an array of shape {shape} cannot be at address 0")
    strides = tuple(step if extent > 1 else dtype.itemsize for extent, step in zip(shape, strides))
    if memory.is_aligned:
        return _core.adopt(owner, address, dtype, shape, strides, device, writeable)
    if not may_copy:
        raise ValueError(
            f"unable to avoid a copy, as copy=False asks: {dtype} at address {address:#x} with"
            f" strides {strides} is misaligned"
        )
    as_bytes = _core.adopt(
        owner, address, _BYTE, (*shape, dtype.itemsize), (*strides, 1), device, False
    )
    copy = _core.empty(shape, dtype, "C", device)
    copy[..., None].view(_BYTE)[...] = as_bytes
    copy._writeable = False
    return copy
