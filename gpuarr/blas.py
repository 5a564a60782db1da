"""The common BLAS routines, on vectors and matrices of any strides.

They are ordinary gpuarr expressions, so they fuse with what feeds them. Indices count from 0.
"""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._dtypes import FLOAT64, inexact_dtype, real_dtype
from gpuarr._compose._operands import (
    as_result,
    cast,
    device_of,
    is_python_number,
    on_device,
    result_type,
)
from gpuarr._compose._outputs import check_cast, check_output
from gpuarr._core import ndarray
from gpuarr._runtime._public import public
from gpuarr._runtime._shortcuts import with_shortcut
from gpuarr._views import _reshaping

__all__ = ["asum", "axpy", "dot", "gemm", "gemv", "iamax", "iamin", "nrm2", "scal"]


def __dir__() -> list[str]:
    return __all__


_Transposition: TypeAlias = Literal["N", "T", "C"]


# nrm2 scales by a power of two, which is exact. This one brings the square of every float64 that
# is too large, or too small, to well within range.
_SCALE = 2.0**600
# In a sum of squares above this, those that underflowed are far below the last bit.
_SAFE_SUM = 2.0**-800


def _operand(value: ArrayLike, name: str, ndim: int, *others: object) -> ndarray:
    array = on_device(value, *others)
    if array.ndim != ndim:
        kind = "vector" if ndim == 1 else "matrix"
        raise ValueError(f"{name} must be a {kind}, not an array of shape {array.shape}")
    return array


def _vector_pair(x: ArrayLike, y: ArrayLike, *others: object) -> tuple[ndarray, ndarray]:
    first, second = _operand(x, "x", 1, y, *others), _operand(y, "y", 1, x, *others)
    if first.size != second.size:
        raise ValueError(f"x and y must have one length, not {first.size} and {second.size}")
    return first, second


def _factor(value: Any, name: str) -> Any:
    """A Python number, a NumPy scalar or a device scalar."""
    if shape := _reshaping.shape(value):
        raise ValueError(f"{name} must be a scalar, not an array of shape {shape}")
    if isinstance(value, ndarray) or is_python_number(value):
        return value
    scalar = np.asarray(value)
    if scalar.dtype.kind not in "biufc":
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return scalar[()]


def _scaled(factor: Any, array: ndarray) -> ndarray:
    """The product, but zero for a factor of zero even where the array is not finite."""
    if isinstance(factor, ndarray):
        product = factor * array
        return _core.where(factor == 0, product.dtype.type(0), product)
    dtype = result_type(factor, array)
    if factor == 0:
        return _core.full(array.shape, 0, dtype, "C", array.device)
    # Multiplying by a complex 1 would turn an infinite part into NaN.
    return cast(array, dtype) if factor == 1 else array * factor


def _parts(vector: ndarray) -> list[ndarray]:
    return [vector.real, vector.imag] if vector.dtype.kind == "c" else [vector]


def _magnitudes(x: ArrayLike) -> ndarray:
    vector = x if type(x) is ndarray and x.ndim == 1 else _operand(x, "x", 1)
    kind = vector.dtype.kind
    if kind == "c":
        return abs(vector.real) + abs(vector.imag)
    if kind == "i":  # The magnitude of the most negative integer needs the sign bit.
        return abs(vector).astype(f"u{vector.itemsize}")
    return abs(vector)


def _norm_dtype(vector: ndarray) -> np.dtype[Any]:
    return real_dtype(inexact_dtype(vector.dtype))


def _sum_of_squares(parts: list[ndarray]) -> ndarray:
    first, *others = map(_ufuncs.square, parts)
    return sum(others, first).sum()


@public
@with_shortcut("iamax")
def iamax(x: ArrayLike, /) -> ndarray:
    """Return the index of the first element of largest magnitude, ``|re| + |im|`` if complex.

    The first NaN wins. An empty vector raises ValueError.
    """
    return _magnitudes(x).argmax()


@public
@with_shortcut("iamin")
def iamin(x: ArrayLike, /) -> ndarray:
    """Return the index of the first element of smallest magnitude, ``|re| + |im|`` if complex.

    The first NaN wins. An empty vector raises ValueError.
    """
    return _magnitudes(x).argmin()


@public
@with_shortcut("asum")
def asum(x: ArrayLike, /) -> ndarray:
    """Return the sum of the magnitudes, ``|re| + |im|`` if complex. Integers give float64."""
    magnitudes = _magnitudes(x)
    return magnitudes.sum() if magnitudes.dtype.kind == "f" else magnitudes.sum(dtype=FLOAT64)


@public
@with_shortcut("norm")
def nrm2(x: ArrayLike, /) -> ndarray:
    """Return the Euclidean norm, with no overflow or underflow on the way. Integers give float64.

    It reads the vector once.
    """
    vector = _operand(x, "x", 1)
    parts = [cast(part, FLOAT64) for part in _parts(vector)]
    plain = _sum_of_squares(parts)
    norm = _ufuncs.sqrt(plain)
    if vector.dtype in (np.float64, np.complex128):  # Narrower types' squares all fit in float64.
        # The three sums share one launch, and at least one of them stays in range.
        large = _ufuncs.sqrt(_sum_of_squares([part * (1 / _SCALE) for part in parts])) * _SCALE
        small = _ufuncs.sqrt(_sum_of_squares([part * _SCALE for part in parts])) * (1 / _SCALE)
        norm = _core.where(plain == np.inf, large, _core.where(plain < _SAFE_SUM, small, norm))
    return as_result(norm, _norm_dtype(vector))


@public
@with_shortcut("vector_dot")
def dot(x: ArrayLike, y: ArrayLike, /, *, conjugate: bool = False) -> ndarray:
    """Return the dot product of two vectors, with `x` conjugated on request (BLAS's dotc)."""
    first, second = _vector_pair(x, y)
    return _core.matmul(first.conj() if conjugate else first, second)


def scal(alpha: ArrayLike, x: ndarray, /) -> ndarray:
    """Multiply the vector `x` by `alpha` in place, and return it."""
    check_output(x, "x")
    return _ufuncs.multiply(_operand(x, "x", 1), _factor(alpha, "alpha"), out=x)


def axpy(alpha: ArrayLike, x: ArrayLike, y: ndarray, /) -> ndarray:
    """Add ``alpha * x`` to the vector `y` in place, and return it. A zero `alpha` ignores `x`."""
    check_output(y, "y")
    source, _ = _vector_pair(x, y)
    widened = cast(source, result_type(source, y))
    return _ufuncs.add(y, _scaled(_factor(alpha, "alpha"), widened), out=y)


def _transposed(matrix: ndarray, flag: _Transposition, name: str) -> ndarray:
    if flag not in ("N", "T", "C"):
        raise ValueError(f"{name} must be 'N', 'T' or 'C', not {flag!r}")
    if flag == "N":
        return matrix
    return matrix.T if flag == "T" else matrix.conj().T


def _update(
    alpha: Any, left: ndarray, right: ndarray, beta: Any, target: ndarray | None, name: str
) -> ndarray:
    """``alpha * left @ right + beta * target``, written to the target if there is one."""
    alpha, beta = _factor(alpha, "alpha"), _factor(beta, "beta")
    device_of(alpha, left, right, beta, target)
    adds_target = isinstance(beta, ndarray) or beta != 0
    if target is None:
        if adds_target:
            raise ValueError(f"a beta other than the number 0 needs {name}")
        return _scaled(alpha, _core.matmul(left, right))
    check_output(target, name)
    shape = left.shape[:1] + right.shape[1:]
    if target.shape != shape:
        raise ValueError(f"{name} has shape {target.shape}, but the product has shape {shape}")
    dtype = result_type(left, right, target)
    check_cast(result_type(dtype, alpha, beta), target.dtype, "same_kind")
    result = _scaled(alpha, _core.matmul(left, right, dtype=dtype))
    target[...] = result + _scaled(beta, target) if adds_target else result
    return target


def gemv(
    a: ArrayLike,
    x: ArrayLike,
    /,
    y: ndarray | None = None,
    *,
    alpha: ArrayLike = 1,
    beta: ArrayLike = 0,
    trans: _Transposition = "N",
) -> ndarray:
    """Return ``alpha * op(a) @ x + beta * y``, written to `y` if that is given.

    `trans` chooses op: "N" for none, "T" to transpose, "C" to conjugate too. A term whose factor
    is zero is left out, so NaN in it does not spread.
    """
    matrix = _transposed(_operand(a, "a", 2, x, y, alpha, beta), trans, "trans")
    return _update(alpha, matrix, _operand(x, "x", 1, matrix), beta, y, "y")


def gemm(
    a: ArrayLike,
    b: ArrayLike,
    /,
    c: ndarray | None = None,
    *,
    alpha: ArrayLike = 1,
    beta: ArrayLike = 0,
    trans_a: _Transposition = "N",
    trans_b: _Transposition = "N",
) -> ndarray:
    """Return ``alpha * op(a) @ op(b) + beta * c``, written to `c` if that is given.

    `trans_a` and `trans_b` choose each op: "N" for none, "T" to transpose, "C" to conjugate too.
    A term whose factor is zero is left out, so NaN in it does not spread.
    """
    left = _transposed(_operand(a, "a", 2, b, c, alpha, beta), trans_a, "trans_a")
    right = _transposed(_operand(b, "b", 2, left), trans_b, "trans_b")
    return _update(alpha, left, right, beta, c, "c")
