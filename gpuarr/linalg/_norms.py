"""Norms, which fuse like any other reduction unless they need singular values, and `cond`."""

import math
import operator
from typing import SupportsIndex, TypeAlias

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._axes import axis_index, with_new_axes
from gpuarr._compose._dtypes import real_dtype
from gpuarr._compose._operands import as_result, on_device, squared_magnitudes
from gpuarr._compose._typing import Axes
from gpuarr._core import ndarray
from gpuarr._runtime._shortcuts import with_shortcut
from gpuarr.linalg._factors import svdvals
from gpuarr.linalg._matrices import as_matrices, as_square, identities, inexact
from gpuarr.linalg._systems import inv, slogdet

_Order: TypeAlias = float | str | None

_FROBENIUS = (None, "fro", "f")


def _floating(x: ArrayLike) -> ndarray:
    array = on_device(x)
    return array if array.dtype.kind in "fc" else array._cast(np.float64)


def _euclidean(x: ndarray, axis: Axes, keepdims: bool) -> ndarray:
    squares = x * x if x.dtype.kind == "f" else squared_magnitudes(x)
    return _ufuncs.sqrt(squares.sum(axis, None, None, keepdims))


def _of_all_elements(x: ndarray, keepdims: bool) -> ndarray:
    """NumPy takes this one from a dot product, which does not round each square to float16."""
    if x.dtype != np.float16:
        return _euclidean(x, None, keepdims)
    squares = _ufuncs.square(x, dtype=np.float32)
    return _ufuncs.sqrt(as_result(squares.sum(keepdims=keepdims), x.dtype))


def _of_vectors(x: ndarray, order: _Order, axis: Axes, keepdims: bool) -> ndarray:
    if order is None or order == 2:
        return _euclidean(x, axis, keepdims)
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order '{order}' for vectors")
    if order == math.inf:
        return abs(x).max(axis, keepdims=keepdims, initial=0)
    if order == -math.inf:
        return abs(x).min(axis, keepdims=keepdims)
    if order == 0:
        return (x != 0).sum(axis, keepdims=keepdims)._cast(real_dtype(x.dtype))
    if order == 1:
        return abs(x).sum(axis, keepdims=keepdims)
    return (abs(x) ** float(order)).sum(axis, keepdims=keepdims) ** (1 / float(order))


def _of_last_two_axes(x: ndarray, order: _Order) -> ndarray:
    if order in _FROBENIUS:
        return _euclidean(x, (-2, -1), False)
    if order == "nuc":
        return svdvals(x).sum(-1)
    if order in (2, -2):
        sizes = svdvals(x)
    elif order in (1, -1):
        sizes = abs(x).sum(-2)
    elif order in (math.inf, -math.inf):
        sizes = abs(x).sum(-1)
    else:
        raise ValueError(f"Invalid norm order {order!r} for matrices.")
    return sizes.max(-1, initial=0) if order in (1, 2, math.inf) else sizes.min(-1)


def _of_matrices(
    x: ndarray, order: _Order, axes: tuple[SupportsIndex, ...], keepdims: bool
) -> ndarray:
    pair = [axis_index(axis, x.ndim) for axis in axes]
    if pair[0] == pair[1]:
        raise ValueError(f"Duplicate axes given: {axes}")
    others = [axis for axis in range(x.ndim) if axis not in pair]
    result = _of_last_two_axes(x.transpose(others + pair), order)
    return with_new_axes(result, pair) if keepdims else result


@with_shortcut("norm")
def norm(x: ArrayLike, ord: _Order = None, axis: Axes = None, keepdims: bool = False) -> ndarray:
    """Return the norm of vectors along one axis, or of matrices along two.

    With neither `ord` nor `axis`, it is the Euclidean norm of all elements. `vector_norm` and
    `matrix_norm` list the orders.
    """
    array = _floating(x)
    if axis is None and (ord is None or (ord, array.ndim) in ((2, 1), ("fro", 2), ("f", 2))):
        return _of_all_elements(array, keepdims)
    if axis is None:
        axis = tuple(range(array.ndim))
    axes = axis if isinstance(axis, tuple) else (operator.index(axis),)
    if len(axes) == 1:
        return _of_vectors(array, ord, axes, keepdims)
    if len(axes) == 2:
        return _of_matrices(array, ord, axes, keepdims)
    raise ValueError(f"Improper number of dimensions to norm: {len(axes)}, not 1 or 2")


def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> ndarray:
    """Return ``sum(abs(x) ** ord) ** (1 / ord)`` over some axes, by default all.

    Orders inf and -inf give the largest and smallest magnitude, and 0 counts nonzero elements.
    """
    return _of_vectors(_floating(x), ord, axis, keepdims)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: _Order = "fro") -> ndarray:
    """Return the norm of each matrix.

    Order "fro" is the Euclidean norm of the elements, and "nuc" the sum of the singular values.
    1, inf and 2 give the largest column sum, row sum and singular value; negated, the smallest.
    """
    return _of_matrices(_floating(x), ord, (-2, -1), keepdims)


def _inverses(x: ndarray) -> ndarray:
    """The inverses, with NaN in place of those that do not exist."""
    try:
        return inv(x)
    except LinAlgError:
        is_singular = slogdet(x).sign[..., None, None] == 0
        return _core.where(is_singular, math.nan, inv(_core.where(is_singular, identities(x), x)))


def _finite_or_zero(x: ndarray) -> ndarray:
    """Zeros in place of each matrix that is not finite."""
    return _core.where(_ufuncs.isfinite(x).all((-2, -1), keepdims=True), x, 0)


def cond(x: ArrayLike, p: _Order = None) -> ndarray:
    """Return each matrix's condition number in the norm `p`, by default 2. Singular ones give inf.

    It is the norm times that of the inverse. Only for 2 and -2 need the matrices not be square.
    """
    matrices = inexact(as_matrices(x))
    if 0 in matrices.shape[-2:]:
        raise LinAlgError("cond is not defined on empty arrays")
    usable = _finite_or_zero(matrices)
    if p is None or p in (2, -2):
        values = svdvals(usable)
        largest, smallest = values[..., 0], values[..., -1]
        ratio = smallest / largest if p == -2 else largest / smallest
    else:
        inverse_norm = _of_last_two_axes(_finite_or_zero(_inverses(as_square(usable))), p)
        ratio = _core.where(inverse_norm > 0, _of_last_two_axes(usable, p) * inverse_norm, math.nan)
    is_unbounded = _ufuncs.isnan(ratio) & ~_ufuncs.isnan(matrices).any((-2, -1))
    return as_result(_core.where(is_unbounded, math.inf, ratio), ratio.dtype)
