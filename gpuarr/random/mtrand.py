"""Where NumPy keeps RandomState, the module's functions, and the generator that they share."""

from typing import Any

from gpuarr import random as _random
from gpuarr.random._functions import generator as _generator

_rand = _generator


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_random, name)
