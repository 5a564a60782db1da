"""Products of vectors, which lie along one axis of a stack."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._compose._axes import axis_index, with_new_axes
from gpuarr._compose._operands import all_on_device, cast, device_of, on_device
from gpuarr._compose._outputs import check_output
from gpuarr._compose._typing import Casting, Order, ShapeLike
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import concatenate
from gpuarr._products._contractions import sum_of_products
from gpuarr._views._transposing import moveaxis


def _vector_axes(axes: Sequence[Any] | None, axis: SupportsIndex | None, keep: bool) -> list[int]:
    """The axis of the vectors in each operand, then the one that `keepdims` leaves."""
    if axes is None:
        return [-1 if axis is None else operator.index(axis)] * 3
    if axis is not None:
        raise TypeError("vecdot cannot take both 'axis' and 'axes'")
    if not isinstance(axes, list):
        raise TypeError(f"axes should be a list, not {type(axes).__name__}")
    entries = [entry if isinstance(entry, tuple) else (entry,) for entry in axes]
    if [len(entry) for entry in entries] not in ([1, 1], [1, 1, int(keep)]):
        raise ValueError(f"axes should name one axis of each operand, not {axes}")
    return [*(operator.index(entry[0]) for entry in entries if entry), -1][:3]


def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: ndarray | None = None,
    *,
    axes: Sequence[ShapeLike] | None = None,
    axis: SupportsIndex | None = None,
    keepdims: bool = False,
    casting: Casting = "same_kind",
    order: Order = "K",
    dtype: DTypeLike | None = None,
) -> ndarray:
    """Return the dot products of vectors along an axis, by default the last, with `x1` conjugated.

    The other axes broadcast.
    """
    left, right = on_device(x1, x2, out), on_device(x2, x1, out)
    if out is not None:
        check_output(out)
        device_of(left, out)
    common = np.vecdot.resolve_dtypes(
        (left.dtype, right.dtype, None if out is None else out.dtype),
        signature=(None, None, None if dtype is None else np.dtype(dtype)),
        casting=casting,
    )[-1]
    if left.ndim == 0 or right.ndim == 0:
        raise ValueError(f"vecdot needs vectors, not shapes {left.shape} and {right.shape}")
    ours, theirs, kept = _vector_axes(axes, axis, keepdims)
    left, right = moveaxis(left, ours, -1), moveaxis(right, theirs, -1)
    if left.shape[-1] != right.shape[-1]:
        raise ValueError(
            f"vecdot needs vectors of one length, not {left.shape[-1]} and {right.shape[-1]}"
        )
    result = sum_of_products(cast(left, common).conj(), cast(right, common), -1)
    if keepdims:
        result = with_new_axes(result, [axis_index(kept, result.ndim + 1)])
    if out is None:
        return _core.asarray(result, order=order) if result.ndim else result
    out[...] = result
    return out


def _product(
    left: ndarray, right: ndarray, axis: int, out: ndarray | None, **options: Any
) -> ndarray:
    """A matrix product, less the axis of length 1 that made a matrix of the vectors."""
    if out is None:
        return _core.matmul(left, right, **options).squeeze(axis)
    check_output(out)
    _core.matmul(left, right, moveaxis(out[..., None], -1, axis), **options)
    return out


def _check_ranks(matrices: ndarray, vectors: ndarray, name: str) -> None:
    if matrices.ndim < 2 or vectors.ndim < 1:
        raise ValueError(
            f"{name} needs matrices and vectors, not shapes {matrices.shape} and {vectors.shape}"
        )


def matvec(x1: ArrayLike, x2: ArrayLike, /, out: ndarray | None = None, **kwargs: Any) -> ndarray:
    """Return the products of matrices and vectors, whose stacks broadcast. Options are matmul's."""
    matrices, vectors = all_on_device(x1, x2, beside=out)
    _check_ranks(matrices, vectors, "matvec")
    return _product(matrices, vectors[..., None], -1, out, **kwargs)


def vecmat(x1: ArrayLike, x2: ArrayLike, /, out: ndarray | None = None, **kwargs: Any) -> ndarray:
    """Return the products of conjugated vectors and matrices. Options are matmul's."""
    vectors, matrices = all_on_device(x1, x2, beside=out)
    _check_ranks(matrices, vectors, "vecmat")
    return _product(vectors.conj()[..., None, :], matrices, -2, out, **kwargs)


def _moved(array: ndarray, source: SupportsIndex, place: SupportsIndex) -> ndarray:
    """`moveaxis`, at no cost where the last axis stays."""
    return array if source == place == -1 and array.ndim else moveaxis(array, source, place)


def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: SupportsIndex = -1,
    axisb: SupportsIndex = -1,
    axisc: SupportsIndex = -1,
    axis: SupportsIndex | None = None,
) -> ndarray:
    """Return the cross products of vectors of three elements. The other axes broadcast.

    The vectors lie along `axisa`, `axisb` and, in the result, `axisc`; `axis` sets all three.
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    left, right = all_on_device(a, b)
    left, right = _moved(left, axisa, -1), _moved(right, axisb, -1)
    if left.shape[-1] != 3 or right.shape[-1] != 3:
        raise ValueError(
            "Both input arrays must be (arrays of) 3-dimensional vectors, but they are"
            f" {left.shape[-1]} and {right.shape[-1]} dimensional instead."
        )
    u, v = ([vectors[..., i : i + 1] for i in range(3)] for vectors in (left, right))
    parts = [u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return _moved(_core.asarray(concatenate(parts, -1), order="C"), -1, axisc)
