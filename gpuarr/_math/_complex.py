"""The parts and angles of complex numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._asarray import viewable
from gpuarr._compose._operands import on_device
from gpuarr._core import ndarray


def _with_parts(value: Any) -> ndarray:
    """A number's parts are numbers of its own kind."""
    return value if isinstance(value, int | float | complex | np.generic) else viewable(value)  # type: ignore[return-value]


def real(val: ArrayLike) -> ndarray:
    """Return the real part of an array, as a view."""
    return _with_parts(val).real


def imag(val: ArrayLike) -> ndarray:
    """Return the imaginary part of an array: a view if it is complex, else zeros."""
    return _with_parts(val).imag


def angle(z: ArrayLike, deg: bool = False) -> ndarray:
    """Return the angle of each complex number from the real axis, in radians or degrees."""
    array = on_device(z)
    radians = _ufuncs.arctan2(array.imag if array.dtype.kind == "c" else 0, array.real)
    return radians * (180 / math.pi) if deg else radians


def isreal(x: ArrayLike) -> ndarray:
    """Return where the imaginary part is zero."""
    return on_device(x).imag == 0


def iscomplex(x: ArrayLike) -> ndarray:
    """Return where the imaginary part is not zero."""
    return on_device(x).imag != 0


def real_if_close(a: ArrayLike, tol: float = 100) -> ndarray:
    """Return the real part if all imaginary parts are under `tol`; above 1 it counts epsilons."""
    array = _core.asarray(viewable(a))
    if array.dtype.kind != "c":
        return array
    limit = float(np.finfo(array.dtype).eps) * tol if tol > 1 else tol
    return array.real if (abs(array.imag) < limit).all() else array
