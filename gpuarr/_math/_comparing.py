"""Whether arrays are equal, or close."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._operands import device_of, is_python_number, result_type
from gpuarr._core import ndarray


def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> ndarray:
    """Return where `a` equals `b`, or is within ``atol + rtol * abs(b)`` of a finite `b`."""
    given: list[Any] = [a, b, rtol, atol]
    device = device_of(*given)
    # Python's numbers stay as they are, to take the precision of the arrays.
    got, wanted, relative, absolute = (
        x if is_python_number(x) else _core.asarray(x, device=device) for x in given
    )
    if isinstance(wanted, ndarray):
        wanted = wanted.astype(result_type(wanted, 1.0), copy=False)
    else:
        wanted = wanted * 1.0
        got = _core.asarray(got, device=device)
    near = (abs(got - wanted) <= absolute + relative * abs(wanted)) & _is_finite(wanted)
    result: ndarray = near | (got == wanted)
    return result | ((got != got) & (wanted != wanted)) if equal_nan else result


def _is_finite(value: Any) -> Any:
    return _ufuncs.isfinite(value) if isinstance(value, ndarray) else np.isfinite(value)


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> bool:
    """Return whether `isclose` holds everywhere."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def _comparable(a1: ArrayLike, a2: ArrayLike) -> list[ndarray]:
    """Both on one device, or nothing if one of them is no array of numbers."""
    device = device_of(a1, a2)
    try:
        arrays = [_core.asarray(x, device=device) for x in (a1, a2)]
    except (TypeError, ValueError):
        # Host arrays of a dtype that we lack may well be equal, and False would be wrong.
        if device is None or isinstance(a1, np.ndarray) or isinstance(a2, np.ndarray):
            raise
        return []
    return arrays


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Return whether two arrays have the same shape and the same values."""
    arrays = _comparable(a1, a2)
    if not arrays or arrays[0].shape != arrays[1].shape:
        return False
    same = arrays[0] == arrays[1]
    if equal_nan:
        same = same | (_ufuncs.isnan(arrays[0]) & _ufuncs.isnan(arrays[1]))
    return bool(same.all())


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Return whether two arrays broadcast together, and then have the same values."""
    arrays = _comparable(a1, a2)
    try:
        np.broadcast_shapes(*(array.shape for array in arrays))
    except ValueError:
        return False
    return bool(arrays and (arrays[0] == arrays[1]).all())
