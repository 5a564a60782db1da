"""The three kinds of code that handle our arrays, which expect different things of them."""

from __future__ import annotations

import enum
import sys
from typing import Any

from gpuarr import _core


class Kind(enum.IntEnum):
    """The numbers are those of ga_py_caller_kind."""

    USERS_CODE = 0  # and Python's own library
    HOST_LIBRARY = 1  # installed, and written for NumPy's arrays: its exports are aliases
    DEVICE_LIBRARY = 2  # gpuarr, and what has asked for the array API: its scalars are lazy


_device_libraries = {"gpuarr"}


def _package(module: dict[str, Any]) -> str:
    return str(module.get("__name__")).partition(".")[0]


def kind_of_module(module: dict[str, Any]) -> Kind:
    """The kind of the module with these globals. A program is the user's, wherever it lies."""
    if _package(module) in _device_libraries:
        return Kind.DEVICE_LIBRARY
    is_installed = "-packages" in str(module.get("__file__")) and _package(module) != "__main__"
    return Kind.HOST_LIBRARY if is_installed else Kind.USERS_CODE


def kind_of_caller() -> Kind:
    """The kind of the nearest code outside gpuarr."""
    frame = sys._getframe(1)
    while frame.f_back is not None and _package(frame.f_globals) == "gpuarr":
        frame = frame.f_back
    return kind_of_module(frame.f_globals)


def note_device_library(module: dict[str, Any]) -> None:
    """From now on this module's package counts as one, if it is installed."""
    if kind_of_module(module) is Kind.HOST_LIBRARY:
        _device_libraries.add(_package(module))
        _core.forget_callers()
