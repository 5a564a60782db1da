"""Which code the search for a function's state does not enter, and what that code's objects are."""

from __future__ import annotations

import functools
import io
import queue
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from types import FunctionType

import numpy as np

from gpuarr._runtime._callers import is_installed_file, package_of

CONSTRUCTORS = ("__init__", "__new__", "__post_init__")
_LIBRARIES = sys.stdlib_module_names | {"numpy", "gpuarr"}
_HOLDERS = (Collection, functools.partialmethod, functools.cached_property, np.vectorize, np.poly1d)
_SOURCES = (Iterator, queue.Queue, queue.SimpleQueue)
# All of pandas would take seconds to search.
_FUNCTIONS_TO_SEARCH = 100


class LargePackageError(Exception):
    """Its argument names an installed package in which the search has met too many functions."""


class Libraries:
    """Python's own, NumPy, gpuarr, and these large packages."""

    def __init__(self, large_packages: set[str]) -> None:
        self._large_packages = large_packages
        # In each package, of which the captured function's own comes first.
        self._functions_met: Counter[str] = Counter()

    def include(self, module_name: object) -> bool:
        return package_of(module_name) in _LIBRARIES or self._is_large(module_name)

    def _is_large(self, module_name: object) -> bool:
        return package_of(module_name) in self._large_packages

    def is_foreign(self, kind: type) -> bool:
        """Whether a large package's methods, which are not searched, work on such an object."""
        return any(self._is_large(base.__module__) for base in kind.__mro__)

    def is_holder(self, value: object) -> bool:
        """The same for those of a library's collections."""
        return isinstance(value, _HOLDERS) and any(
            self.include(base.__module__)
            and base.__dictoffset__
            and vars(base).keys() & CONSTRUCTORS
            for base in type(value).__mro__
        )

    def is_source(self, value: object) -> bool:
        """Whether it hands out values from a state that cannot be seen. Files are mostly logs."""
        is_drained = isinstance(value, _SOURCES) and not isinstance(value, io.IOBase)
        return is_drained and self.include(type(value).__module__)

    def count(self, function: FunctionType) -> None:
        package = package_of(function.__globals__.get("__name__"))
        self._functions_met[package] += 1
        is_installed = is_installed_file(function.__code__.co_filename)
        is_own = package == next(iter(self._functions_met))
        if is_installed and not is_own and self._functions_met[package] > _FUNCTIONS_TO_SEARCH:
            raise LargePackageError(package)
