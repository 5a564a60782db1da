"""Libraries that take a generator as `random_state` or `rng` go on to use its draws as NumPy's."""

import sys
from types import ModuleType
from typing import Any

from gpuarr._core import ndarray

_MAKERS = {"default_rng", "Generator", "RandomState"}

# Packages that ask for our generators themselves, and so expect what those give.
_knowing = {"gpuarr"}
_other_modules: set[str] = set()


def _package(name: object) -> str:
    return str(name).partition(".")[0]


def note_maker() -> None:
    """The caller's caller is making a generator: on purpose, unless it only opens a pickle."""
    frame = sys._getframe(1).f_back
    if frame is not None and not _MAKERS.isdisjoint(frame.f_code.co_names):
        _knowing.add(_package(frame.f_globals.get("__name__")))


def _knows_gpuarr(module: dict[str, Any]) -> bool:
    name = str(module.get("__name__"))
    package = _package(name)
    if package not in _knowing and name not in _other_modules:
        imported = (_package(x.__name__) for x in list(module.values()) if type(x) is ModuleType)
        if "gpuarr" in imported:
            _knowing.add(package)
        else:
            _other_modules.add(name)
    return package in _knowing


def for_caller(generator: Any, values: ndarray) -> Any:
    """A draw as the installed library that is calling a method needs it."""
    # A library can hardly have the module's functions without knowing where they are from.
    if generator._is_shared or _knows_gpuarr(sys._getframe(1).f_globals):
        return values
    return values.get()
