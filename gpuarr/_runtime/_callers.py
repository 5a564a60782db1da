"""The kinds of code that handle our arrays, which expect different things of them."""

from __future__ import annotations

import enum
import functools
import os
import sys
from types import FunctionType, ModuleType
from typing import Any

from gpuarr import _core


class Kind(enum.IntEnum):
    """The numbers are those of ga_py_caller_kind. A library's exports are aliases, and ours pass
    for NumPy's arrays where it knows no others."""

    USERS_CODE = 0  # and Python's own library, and installed modules that import from gpuarr
    HOST_LIBRARY = 1  # installed, and written for NumPy's arrays
    COMPILED_LIBRARY = 2  # the same with compiled parts: its small results are NumPy's
    DEVICE_LIBRARY = 3  # it has asked for the array API: its scalars are lazy
    OWN_CODE = 4  # so are gpuarr's


_INSTALLATION_FOLDERS = frozenset(("site-packages", "dist-packages"))

_device_libraries: set[str] = set()


def package_of(module_name: object) -> str:
    return str(module_name).partition(".")[0]


def is_installed_file(path: object) -> bool:
    return not _INSTALLATION_FOLDERS.isdisjoint(str(path).split(os.sep))


def _package(module: dict[str, Any]) -> str:
    return package_of(module.get("__name__"))


def _is_installed(module: dict[str, Any]) -> bool:
    """A program is the user's, wherever it lies."""
    return is_installed_file(module.get("__file__")) and _package(module) != "__main__"


def is_users_code(module: dict[str, Any]) -> bool:
    return _package(module) != "gpuarr" and not _is_installed(module)


@functools.cache
def _has_compiled_parts(package: str) -> bool:
    """NumPy does not count: its Python code hands our arrays back to us."""
    folders = () if package == "numpy" else getattr(sys.modules.get(package), "__path__", ())
    files = (name for top in folders for _, _, names in os.walk(top) for name in names)
    return any(name.endswith(".so") for name in files)


def _origin(value: object) -> str:
    """The package that a module or a function is from. No code of the value's may run."""
    if type(value) is ModuleType:
        return _package(vars(value))
    if type(value) is FunctionType:
        return package_of(value.__module__)
    is_ours = value is _core.ndarray or type(value) in (_core.Function, _core.ufunc)
    return "gpuarr" if is_ours else ""


def _imported_packages(module: dict[str, Any]) -> set[str]:
    return set(map(_origin, list(module.values())))


def kind_of_module(module: dict[str, Any]) -> Kind:
    """The kind of the module with these globals."""
    if is_users_code(module):
        return Kind.USERS_CODE
    if _package(module) == "gpuarr":
        return Kind.OWN_CODE
    if _package(module) in _device_libraries:
        return Kind.DEVICE_LIBRARY
    imported = _imported_packages(module)
    if "gpuarr" in imported:
        return Kind.USERS_CODE
    # With its array API on, SciPy refuses a mix of NumPy's arrays and ours.
    if "scipy" in imported and os.environ.get("SCIPY_ARRAY_API"):
        return Kind.HOST_LIBRARY
    return Kind.COMPILED_LIBRARY if _has_compiled_parts(_package(module)) else Kind.HOST_LIBRARY


def note_device_library(module: dict[str, Any]) -> None:
    """From now on this module's package counts as one, if it is installed."""
    if _package(module) not in _device_libraries and _is_installed(module):
        _device_libraries.add(_package(module))
        _core.forget_callers()
