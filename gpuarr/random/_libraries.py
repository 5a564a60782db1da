"""Libraries that take a generator as `random_state` or `rng` go on to use its draws as NumPy's."""

import sys
from typing import Any

from gpuarr._core import ndarray
from gpuarr._runtime._callers import package_of

_MAKERS = {"default_rng", "Generator", "RandomState"}

# Packages that ask for our generators themselves, and so expect what those give.
_knowing = {"gpuarr"}


def note_maker() -> None:
    """The caller's caller is making a generator: on purpose, unless it only opens a pickle."""
    frame = sys._getframe(1).f_back
    if frame is not None and not _MAKERS.isdisjoint(frame.f_code.co_names):
        _knowing.add(package_of(frame.f_globals.get("__name__")))


def for_caller(generator: Any, values: ndarray) -> Any:
    """A draw as the calling library needs it. A module that imports gpuarr does not get here."""
    package = package_of(sys._getframe(1).f_globals.get("__name__"))
    # A library can hardly have the module's functions without knowing where they are from.
    if generator._is_shared or package in _knowing:
        return values
    return values.get()
