"""The CUDA array interface, version 3, both ways."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._layout import dense_strides
from gpuarr._core import ndarray
from gpuarr._exchange._dlpack import borrow
from gpuarr._exchange._memory import Memory, array_on, check_stream, is_reversed
from gpuarr._exchange._producers import on_its_gpu
from gpuarr._runtime._devices import Device, default_device

_NAME = "__cuda_array_interface__"


def interface(self: ndarray) -> dict[str, Any]:
    """The array's memory, for another GPU library to share. Reading this waits for the GPU."""
    device = self.device
    if device.kind != "cuda":
        raise AttributeError(f"an array on the CPU device has no {_NAME}")
    address = _core.share(self) if self.size else 0
    _core.cuda_stream(device)
    # Some consumers would ignore a stream, and nothing tells us which one they use.
    _core.wait(self)
    _core.lend_to_any_stream(self)
    return {
        "version": 3,
        "shape": self.shape,
        "typestr": self.dtype.str,
        "descr": self.dtype.descr,
        # The flag makes PyTorch refuse a reversed view. CuPy and Numba can use one, and ignore it.
        "data": (address, not self._writeable or is_reversed(self)),
        "strides": None if self._c_contiguous else self.strides,
        "stream": None,
    }


def _read(source: object, fields: Mapping[str, Any]) -> Memory:
    if missing := [key for key in ("shape", "typestr", "data") if key not in fields]:
        raise ValueError(f"the {_NAME} of {type(source).__name__} lacks {', '.join(missing)}")
    if fields.get("mask") is not None:
        raise TypeError(f"gpuarr has no masked arrays, and this {_NAME} has a mask")
    dtype = np.dtype(fields["typestr"])
    if dtype.kind not in "biufc" or not dtype.isnative:
        raise TypeError(f"gpuarr cannot share memory of dtype {dtype}")
    shape = tuple(map(operator.index, fields["shape"]))
    given = fields.get("strides")
    strides = (
        dense_strides(shape, dtype.itemsize) if given is None else tuple(map(operator.index, given))
    )
    if len(strides) != len(shape) or min(shape, default=0) < 0:
        raise ValueError(f"no array has shape {shape} and strides {strides}")
    address, read_only = fields["data"]
    return Memory(source, operator.index(address or 0), dtype, shape, strides, not read_only)


def _locate(memory: Memory) -> Device:
    """The GPU that holds the memory. A kernel's stray access would be fatal, so check both ends."""
    first, last = memory.ends()
    is_valid = first > 0 and last < 2**63
    index = _core.locate_pointer(first) if is_valid else None
    if index is None or _core.locate_pointer(last) != index:
        raise ValueError(
            f"the {_NAME} of {type(memory.owner).__name__} describes the addresses {first:#x} to"
            f" {last:#x}, which are not the memory of one GPU"
        )
    return Device(index)


def from_interface(source: object, may_copy: bool) -> ndarray | None:
    """An array on the memory of an object with the interface, or None if it has none."""
    with on_its_gpu(source):
        fields = getattr(source, _NAME, None)
    if fields is None:
        return None
    if not isinstance(fields, Mapping):
        raise TypeError(f"{_NAME} must be a dict, not {type(fields).__name__}")
    memory = _read(source, fields)
    if "stream" not in fields and hasattr(source, "__dlpack__"):
        # PyTorch names no stream here, but through DLPack it orders ours after its current one.
        return borrow(source, may_copy, memory.writeable)
    if memory.is_empty:
        return array_on(memory, default_device(), may_copy)
    device = _locate(memory)
    ours = _core.cuda_stream(device)
    if (stream := fields.get("stream")) is not None:
        _core.order_streams(device, check_stream(stream), ours)
    return array_on(memory, device, may_copy)
