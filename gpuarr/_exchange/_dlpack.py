"""DLPack, both ways. The extension makes and reads the capsules."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._layout import dense_strides
from gpuarr._core import ndarray
from gpuarr._exchange import _producers
from gpuarr._exchange._memory import LEGACY_STREAM, Memory, array_on, check_stream, is_reversed
from gpuarr._runtime._devices import Device, DeviceLike

_VERSION = (1, 0)

# Types of device.
_CPU = 1
_CUDA = 2
_PINNED = 3
_MANAGED = 13

# Flags.
_READ_ONLY = 1
_COPIED = 2

_NO_ORDERING = -1

_TYPE_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_DTYPES = {
    (_TYPE_CODES[dtype.kind], 8 * dtype.itemsize, 1): dtype
    for dtype in map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split())
}


def _device_at(place: tuple[int, int]) -> Device:
    kind, index = place
    if kind in (_CUDA, _MANAGED):
        return Device(index)
    if kind in (_CPU, _PINNED):
        return Device("cpu")
    raise BufferError(f"gpuarr has no device of DLPack's type {int(kind)}, only the CPU and CUDA")


def dlpack_device(self: ndarray) -> tuple[int, int]:
    """Return DLPack's type of the array's device, and its index."""
    index = self.device.index
    return (_CPU, 0) if index is None else (_CUDA, index)


def _reason_to_copy(array: ndarray, device: Device, is_versioned: bool) -> str | None:
    if device is not array.device:
        return f"it is on {array.device}, not on {device}"
    if not array._writeable and not is_versioned:
        return "it is read-only, which DLPack before 1.0 cannot say"
    if is_reversed(array):
        return "it has negative strides, which crash some consumers"
    return None


def _consumer_stream(stream: object, device: Device) -> int | None:
    """The stream that must wait for our work, if any."""
    if stream == _NO_ORDERING:
        return None
    if device.kind == "cuda":
        return LEGACY_STREAM if stream is None else check_stream(stream)
    if stream is not None:
        raise ValueError(f"the CPU has no streams, so stream must be None, not {stream!r}")
    return None


def _pack(array: ndarray, stream: int | None, flags: int | None) -> Any:
    address = _core.share(array) if array.size else 0
    device = array.device
    drained = None
    if device.kind == "cuda":
        ours = _core.cuda_stream(device)
        if stream not in (None, ours):
            _core.order_streams(device, ours, stream)
        # Work on the legacy stream comes before our next use of the memory by itself.
        drained = None if stream in (LEGACY_STREAM, ours) else device
    element = (_TYPE_CODES[array.dtype.kind], 8 * array.itemsize)
    steps = tuple(abs(stride) // array.itemsize for stride in array.strides)
    place = dlpack_device(array)
    return _core.pack_dlpack(array, address, place, element, array.shape, steps, flags, drained)


def to_dlpack(
    self: ndarray,
    /,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """Return a DLPack capsule of the array's memory, computed and ready for use on `stream`.

    It holds a copy if `copy` is true, for another device, or of a read-only array that cannot be
    shared. Otherwise, or with ``copy=False``, what cannot be shared raises BufferError.
    """
    device = self.device if dl_device is None else _device_at(dl_device)
    consumer = _consumer_stream(stream, device)
    is_versioned = max_version is not None and max_version[0] >= _VERSION[0]
    reason = _reason_to_copy(self, device, is_versioned)
    would_lose_writes = self._writeable and device is self.device
    if reason is not None and (copy is False or (copy is None and would_lose_writes)):
        raise BufferError(
            f"the array cannot be exported without a copy: {reason}. Pass copy=True, or export"
            " x.copy()"
        )
    # Not every consumer respects the flag that would keep a scalar immutable.
    if reason is not None or copy or (self._is_scalar and copy is None):
        array, flags = _core.asarray(self, device=device, copy=True), _COPIED
    else:
        array, flags = self, 0 if self._writeable else _READ_ONLY
    return _pack(array, consumer, flags if is_versioned else None)


def _request(source: Any, device: Device, **options: Any) -> Any:
    """A capsule that is ready for use on our stream."""
    stream = _core.cuda_stream(device) if device.kind == "cuda" else None
    try:
        return source.__dlpack__(stream=stream, max_version=_VERSION, **options)
    except TypeError:  # a producer from before DLPack 1.0
        return source.__dlpack__(stream=stream)


def _describe(source: Any, **options: Any) -> tuple[Memory, Device]:
    """The memory behind an object with `__dlpack__`, and where it is."""
    device = _device_at(source.__dlpack_device__())
    with _producers.on_its_gpu(source):
        capsule = _request(source, device, **options)
    owner, address, place, element, shape, steps, flags = _core.unpack_dlpack(capsule)
    if _device_at(place) is not device:
        raise BufferError(
            f"the DLPack tensor is on {_device_at(place)}, but was said to be on {device}"
        )
    if element not in _DTYPES:
        code, bits, lanes = element
        raise BufferError(
            f"gpuarr has no dtype for DLPack's type code {code} with {bits} bits and {lanes} lanes"
        )
    dtype = _DTYPES[element]
    if steps is None:
        strides = dense_strides(shape, dtype.itemsize)
    else:
        # CuPy has divided negative strides as unsigned numbers, which wrapping around undoes.
        strides = tuple((step * dtype.itemsize + 2**63) % 2**64 - 2**63 for step in steps)
    return Memory(owner, address, dtype, shape, strides, not flags & _READ_ONLY), device


def borrow(source: Any, may_copy: bool, writeable: bool = True) -> ndarray:
    """An array on the memory of an object with `__dlpack__`, or else a read-only copy."""
    if _producers.has_pending_sign(source):
        if not may_copy:
            raise ValueError(
                "unable to avoid a copy, as copy=False asks: the tensor is a negated or conjugated"
                " view. Pass tensor.resolve_conj().resolve_neg()"
            )
        return borrow(_producers.with_sign_applied(source), may_copy, writeable=False)
    memory, device = _describe(source, **({} if may_copy else {"copy": False}))
    if not writeable or _producers.is_immutable(source):
        memory = memory._replace(writeable=False)
    return array_on(memory, device, may_copy)


def from_dlpack(
    x: object, /, *, device: DeviceLike | None = None, copy: bool | None = None
) -> ndarray:
    """Return an array that shares the memory of an object with `__dlpack__`.

    It is on x's device, which for a NumPy array is the CPU, unless `device` asks for a copy on
    another. ``copy=True`` always copies, and ``copy=False`` raises ValueError rather than copy.
    """
    x = _core.as_scalar(_core.asarray(x)) if isinstance(x, np.bool) else _core.lazy_scalar(x)
    if isinstance(x, ndarray):
        if not x._is_scalar:
            return _core.asarray(x[...], device=device, copy=copy)
        return x.to_device(x.device if device is None else device)
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack needs an object with __dlpack__, not {type(x).__name__}")
    return _core.asarray(borrow(x, copy is not False), device=device, copy=copy)
