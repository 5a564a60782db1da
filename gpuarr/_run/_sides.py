"""Whose code is whose: the user's gets gpuarr, and arrays cross to a library's."""

from __future__ import annotations

import enum
import functools
import os
import sys
from collections.abc import Collection
from types import FrameType
from typing import Any

from gpuarr import _core
from gpuarr._runtime._callers import Kind, is_users_code, kind_of_module, package_of


class Side(enum.IntEnum):
    """The numbers are those of ga_py_side."""

    NO_CROSSING = 0
    LIBRARY = 1
    COMPILER = 2
    HEIR = 3
    PARTIAL = 4


_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_FIRST_FOLDER = os.getcwd() + os.sep

_TAKING_DEVICE_ARRAYS = {"gpuarr", "cupy", "cupyx", "dask", "distributed"}
_COMPILERS = {"numba"}
# Of Python's own: those that need host memory, or that give arrays or NumPy itself.
_STANDARD_WITH_CROSSING = {"ctypes", "_ctypes", "importlib", "_pickle"}
# Compiled functions whose types name no module that can be imported.
_COMPILED_FUNCTIONS = {"cython_function_or_method", "fused_cython_function"}

# The installed package that `run -m` names.
_own_packages: set[str] = set()


def is_users(module: dict[str, Any]) -> bool:
    """Whether the module with these globals, or just this name and file, is the user's own."""
    return _is_users(str(module.get("__name__")), str(module.get("__file__") or ""))


@functools.lru_cache(maxsize=4096)
def _is_users(name: str, path: str) -> bool:
    package = package_of(name)
    if package in ("__main__", "__mp_main__"):
        return not path.startswith(_OURS)
    if not is_users_code({"__name__": name, "__file__": path}):
        return package in _own_packages
    return bool(path) and not path.startswith((_STANDARD_LIBRARY, _OURS))


def is_users_call(frame: FrameType | None) -> bool:
    """Text that runs in globals of its own belongs to whoever runs it."""
    while frame is not None and "__file__" not in frame.f_globals and not is_users(frame.f_globals):
        frame = frame.f_back
    return frame is not None and is_users(frame.f_globals)


def add_own_packages(names: Collection[str]) -> None:
    _own_packages.update(names)
    _is_users.cache_clear()


def users_frame() -> FrameType | None:
    """The innermost frame of the user's code."""
    frame = sys._getframe().f_back
    while frame is not None and not is_users(frame.f_globals):
        frame = frame.f_back
    return frame


def short_path(path: str) -> str:
    """From the folder in which the program started, if it lies there."""
    return path.removeprefix(_FIRST_FOLDER)


def _nearest_with_file(name: str) -> dict[str, Any] | None:
    while name:
        module = getattr(sys.modules.get(name), "__dict__", {})
        if module.get("__file__"):
            return module
        name = name.rpartition(".")[0]
    return None


@functools.cache
def side_of_module(name: str) -> Side:
    package = package_of(name)
    if package in _TAKING_DEVICE_ARRAYS or name.endswith("dlpack"):
        return Side.NO_CROSSING
    if package in _COMPILERS:
        return Side.COMPILER
    if package in _STANDARD_WITH_CROSSING:
        return Side.LIBRARY
    module = _nearest_with_file(name)
    if module is None:
        return Side.NO_CROSSING
    if is_users(module):
        return Side.LIBRARY if module["__file__"].endswith(".so") else Side.NO_CROSSING
    takes_ours = kind_of_module(module) is Kind.USERS_CODE  # Python's own, or it imports gpuarr
    return Side.NO_CROSSING if takes_ours else Side.LIBRARY


def _module_of(kind: type) -> str:
    return str(getattr(kind, "__module__", ""))


def _side_of_own_class(kind: type) -> Side:
    module = _module_of(kind)
    is_nameless = module == "builtins" and _core.is_from_extension(kind)  # as SciPy's SuperLU is
    if is_nameless or kind.__name__ in _COMPILED_FUNCTIONS:
        return Side.LIBRARY
    return side_of_module(module)


def side_of_class(kind: type) -> Side:
    if kind is functools.partial:
        return Side.PARTIAL
    if side := _side_of_own_class(kind):
        return side
    bases = kind.__mro__ or ()  # None while the class is being made
    is_ours = any(package_of(_module_of(base)) == "gpuarr" for base in bases)
    is_heir = not is_ours and any(map(_side_of_own_class, bases))
    return Side.HEIR if is_heir else Side.NO_CROSSING
