"""SciPy's rules for the operands of its dense routines, and what their device versions share."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from gpuarr import _ufuncs
from gpuarr._compose._operands import cast, on_device
from gpuarr._core import ndarray
from gpuarr.linalg._matrices import from_lower_triangle
from gpuarr.scipy._serving import InvalidCallError, require_supported, require_valid


def numbers(value: Any) -> ndarray:
    """SciPy is withdrawing bool and float16, and has its own answer for each empty case."""
    require_valid(not hasattr(value, "tocsr"))
    array = on_device(value)
    require_supported(array.size > 0 and array.dtype not in (np.bool, np.float16))
    return array


def lapack_dtype(*arrays: ndarray) -> np.dtype[Any]:
    """Unlike NumPy, SciPy takes integers of up to 16 bits for float32."""
    return np.result_type(*(np.promote_types(array.dtype, np.float32) for array in arrays))


def matrices(value: Any) -> ndarray:
    array = numbers(value)
    require_supported(array.ndim >= 2)
    return cast(array, lapack_dtype(array))


def square(value: Any) -> ndarray:
    array = matrices(value)
    require_valid(array.shape[-2] == array.shape[-1])
    return array


def require_finite(*arrays: ndarray, is_checked: bool = True) -> None:
    """Unchecked, infinities and NaN are valid, and only LAPACK knows what it makes of them."""
    require = require_valid if is_checked else require_supported
    for array in arrays:
        require(_ufuncs.isfinite(array).all())


@contextlib.contextmanager
def failing_as_scipy() -> Iterator[None]:
    """A matrix that cannot be factorised goes to SciPy, which says where it failed."""
    try:
        yield
    except LinAlgError:
        raise InvalidCallError from None


def hermitian(a: ndarray, is_lower: bool) -> ndarray:
    """The matrices that one triangle stands for."""
    return from_lower_triangle(a) if is_lower else from_lower_triangle(a.mT).mT


def one_norm(a: ndarray) -> ndarray:
    return abs(a).sum(-2).max(-1)
