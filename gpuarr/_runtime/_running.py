"""What other parts must know of `gpuarr run`."""

from __future__ import annotations

import weakref
from types import CodeType

import numpy as np

from gpuarr import _core

# Whether the user's code takes our arrays for NumPy's.
is_on = False

# For each function that has been rewritten, its code as Python compiles it.
originals: weakref.WeakKeyDictionary[CodeType, CodeType] = weakref.WeakKeyDictionary()


def is_array_type(value: object) -> bool:
    """Whether it is our array type, or what the user's code has for NumPy's."""
    return value is _core.ndarray or _core.counterparts.get(id(value)) is np.ndarray
