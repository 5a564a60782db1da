"""What Numba's compiler asks of the functions that jitted code calls."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from gpuarr import _core


def numba_type(function: Any) -> Any:
    """The attribute `_numba_type_`: that of NumPy's function, which Numba then compiles instead."""
    registry = sys.modules.get("numba.core.registry")
    is_ufunc = isinstance(function, _core.ufunc)
    numpys = getattr(np, function.__name__) if is_ufunc else function._numpys
    try:
        if registry is not None and numpys is not None:
            return registry.cpu_target.typing_context.resolve_value_type(numpys)
    except ValueError:
        pass
    raise AttributeError(f"Numba has no counterpart of {function.__name__}")
