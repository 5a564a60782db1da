"""NumPy's rules for the shapes and dtypes of matrices, and small expressions over stacks."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._dtypes import inexact_dtype
from gpuarr._compose._gathering import diagonal_numbers
from gpuarr._compose._operands import cast, on_device, real_part
from gpuarr._compose._typing import Axes
from gpuarr._core import ndarray
from gpuarr._creation._matrices import eye


def as_matrices(value: ArrayLike, *others: object) -> ndarray:
    """A matrix or a stack of them, on the device of the other operands."""
    array = on_device(value, *others)
    if array.ndim < 2:
        raise LinAlgError(
            f"{array.ndim}-dimensional array given. Array must be at least two-dimensional"
        )
    return array


def as_square(value: ArrayLike, *others: object) -> ndarray:
    """The same, for square matrices."""
    array = as_matrices(value, *others)
    if array.shape[-2] != array.shape[-1]:
        raise LinAlgError(f"Last 2 dimensions of the array must be square, not {array.shape[-2:]}")
    return array


def common_dtype(*arrays: ndarray) -> np.dtype[Any]:
    """The dtype of the results. Integers of every width count as float64."""
    if any(array.dtype == np.float16 for array in arrays):
        raise TypeError("array type float16 is unsupported in linalg")
    return np.result_type(*(inexact_dtype(array.dtype) for array in arrays))


def inexact(array: ndarray) -> ndarray:
    """The array in the dtype of its results."""
    return cast(array, common_dtype(array))


def scaled(a: ndarray, axis: Axes) -> tuple[ndarray, ndarray]:
    """An array over powers of two near its largest elements along some axes, and those powers.

    The quotients are exact, and sums of their squares neither overflow nor vanish.
    """
    tiny = np.finfo(a.dtype).tiny
    largest = _ufuncs.minimum(abs(a).max(axis, keepdims=True, initial=tiny), 0.25 / tiny)
    scales = largest / _ufuncs.frexp(largest)[0]
    _core.evaluate(scales)
    return a * (1 / scales), scales


def identities(like: ndarray) -> ndarray:
    """Identity matrices of a square stack's shape, dtype and device, as a read-only view."""
    identity = eye(like.shape[-1], dtype=like.dtype, device=like.device)
    return _core.broadcast_to(identity, like.shape)


def from_lower_triangle(a: ndarray) -> ndarray:
    """The Hermitian matrices that the lower triangles stand for. Diagonals are taken as real."""
    offset = diagonal_numbers(a.shape[-2:], a.device)
    lower = a
    if a.dtype.kind == "c":
        lower = _core.where(offset == 0, real_part(a), a)
    return _core.where(offset <= 0, lower, a.mT.conj())


def require_finite(a: ndarray, message: str) -> None:
    """Keeps NaN and infinity from the iterative routines, some of which would never finish."""
    if not _ufuncs.isfinite(a).all():
        raise LinAlgError(message)
