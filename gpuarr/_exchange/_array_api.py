"""How code written for several array libraries finds and inspects this one."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime._callers import note_device_library
from gpuarr._runtime._devices import Device, DeviceLike, default_device, devices

__array_api_version__ = "2025.12"

_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", __array_api_version__)
_STANDARD_DTYPES = "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16".split()


def array_namespace(self: ndarray, /, *, api_version: str | None = None) -> ModuleType:
    """Return the gpuarr module, which follows the array API standard."""
    if api_version is not None and api_version not in _VERSIONS:
        raise ValueError(f"array API version {api_version!r} is not one of {_VERSIONS}")
    _note_asker()
    return sys.modules["gpuarr"]


def _note_asker() -> None:
    """An installed library that asks expects the standard's 0-d arrays, and fails on a scalar."""
    frame = sys._getframe(2)
    askers = []
    while frame.f_back is not None and "array_api_" in frame.f_globals.get("__name__", ""):
        if frame.f_code.co_name == "is_lazy_array":
            return  # SciPy asks this with its dispatch off too, and never sees the namespace
        askers.append(frame)  # array-api-compat and its like ask for their callers
        frame = frame.f_back
    for asker in (*askers, frame):
        note_device_library(asker.f_globals)


def get_array_module(*args: object) -> ModuleType:
    """Return gpuarr if any argument is one of its arrays or scalars, else numpy."""
    is_ours = any(isinstance(_core.lazy_scalar(x), ndarray) for x in args)
    return sys.modules["gpuarr"] if is_ours else np


def _check_device(device: DeviceLike | None) -> None:
    if device is not None:
        Device(device)


class __array_namespace_info__:
    """The array API standard's questions about gpuarr. Every device has the same answers."""

    def capabilities(self) -> dict[str, Any]:
        """Return which of the standard's optional features there are."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> Device:
        """Return the device on which this thread would now create an array."""
        return default_device()

    def devices(self) -> tuple[Device, ...]:
        """Return the visible GPUs, then the CPU."""
        return devices()

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, np.dtype[Any]]:
        """Return the dtype that each kind of number gets."""
        _check_device(device)
        return {
            "real floating": np.dtype(np.float64),
            "complex floating": np.dtype(np.complex128),
            "integral": np.dtype(np.int64),
            "indexing": np.dtype(np.int64),
        }

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, np.dtype[Any]]:
        """Return the standard's dtypes, or those of some kinds, by name."""
        _check_device(device)
        every = map(np.dtype, _STANDARD_DTYPES)
        return {item.name: item for item in every if kind is None or np.isdtype(item, kind)}
