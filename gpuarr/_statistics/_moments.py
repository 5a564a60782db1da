"""Means, variances and ranges, composed from reductions so that they fuse."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._axes import inverse_order, normalize_axes, with_new_axes
from gpuarr._compose._dtypes import inexact_dtype
from gpuarr._compose._operands import as_result, cast, on_device, squared_magnitudes
from gpuarr._compose._outputs import check_fits, deliver, widened_for
from gpuarr._compose._typing import Axes
from gpuarr._core import ndarray
from gpuarr._creation._filled import full
from gpuarr._runtime._shortcuts import with_shortcut
from gpuarr._runtime._warnings import warn
from gpuarr._views._reshaping import size


class _Sample:
    """The elements that a statistic covers: an array, along some axes, under a mask."""

    def __init__(self, array: ndarray, axis: Axes, where: ArrayLike) -> None:
        self.array = array
        self.axis = axis
        self.mask = None if where is True else on_device(where, array)

    def count(self, keepdims: bool) -> ndarray | int:
        """How many elements each result covers. Under a mask, only the device knows."""
        if self.mask is None:
            return size(self.array, self.axis)
        return _core.broadcast_to(self.mask, self.array.shape).sum(self.axis, keepdims=keepdims)

    def average(
        self,
        values: ndarray,
        divisor: ndarray | float,
        dtype: DTypeLike | None,
        out: ndarray | None,
        keepdims: bool,
    ) -> ndarray:
        """The sum over the divisor, in the dtype of the sum or of `out`, which is not yet written.

        Like NumPy, it divides in float64.
        """
        if dtype is None and out is not None:
            dtype = widened_for(values.dtype, out)
        where = True if self.mask is None else self.mask
        total = values.sum(self.axis, dtype, None, keepdims, where=where)
        if out is not None:
            check_fits(out, total.shape)
            total = cast(total, out.dtype)
        strong = divisor if isinstance(divisor, ndarray) else np.float64(divisor)
        return as_result(total / strong, total.dtype)


def _sum_dtype(array: ndarray, dtype: DTypeLike | None) -> DTypeLike | None:
    return np.float64 if dtype is None and array.dtype.kind in "biu" else dtype


@with_shortcut("mean")
def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Return the arithmetic mean along some axes, by default all, of the elements in `where`.

    Integers are summed in float64 and float16 in float32, unless `dtype` says otherwise.
    """
    array = on_device(a, out, where)
    sample = _Sample(array, axis, where)
    count = sample.count(keepdims)
    if isinstance(count, int) and count == 0:
        warn("Mean of empty slice")
    if dtype is None and array.dtype == np.float16:
        result = sample.average(array, count, np.float32, out, keepdims)
        return as_result(result, array.dtype) if out is None else deliver(result, out)
    return deliver(sample.average(array, count, _sum_dtype(array, dtype), out, keepdims), out)


def _squared_deviations(array: ndarray, center: ArrayLike) -> ndarray:
    deviations = array - center
    if array.dtype.kind != "c":
        return _ufuncs.square(deviations)
    return squared_magnitudes(deviations)


def _degrees_of_freedom(count: ndarray | int, ddof: Any) -> ndarray | float:
    if isinstance(count, ndarray):
        return _ufuncs.maximum(count - ddof, 0)
    degrees = count - float(ddof)
    if degrees <= 0:
        warn("Degrees of freedom <= 0 for slice")
    return max(degrees, 0)


def variance(
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike | None,
    out: ndarray | None,
    ddof: float,
    keepdims: bool,
    where: ArrayLike,
    mean: ArrayLike | None,
    correction: float | None,
) -> ndarray:
    """What `var` gives, lazily. `out` only sets the dtype, so that callers can write it once."""
    if correction is not None:
        if ddof != 0:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        ddof = correction
    array = on_device(a, out, where, mean)
    sample = _Sample(array, axis, where)
    dtype = _sum_dtype(array, dtype)
    degrees = _degrees_of_freedom(sample.count(keepdims), ddof)
    if mean is None:
        mean = sample.average(array, sample.count(True), dtype, None, True)
    return sample.average(_squared_deviations(array, mean), degrees, dtype, out, keepdims)


def deliver_root(squares: ndarray, out: ndarray | None) -> ndarray:
    """The standard deviation from a `variance`, in its dtype."""
    if out is not None:
        return _ufuncs.sqrt(squares, out=out)
    return as_result(_ufuncs.sqrt(squares), squares.dtype)


def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> ndarray:
    """Return the variance: the summed squared distances from the mean, over the count less `ddof`.

    `correction` is another name for `ddof`. A `mean` that is known already must have been computed
    with ``keepdims=True``.
    """
    return deliver(variance(a, axis, dtype, out, ddof, keepdims, where, mean, correction), out)


def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> ndarray:
    """Return the standard deviation: the square root of `var`, which has the same parameters."""
    return deliver_root(variance(a, axis, dtype, out, ddof, keepdims, where, mean, correction), out)


def ptp(
    a: ArrayLike, axis: Axes = None, out: ndarray | None = None, keepdims: bool = False
) -> ndarray:
    """Return the largest element less the smallest, in the dtype of the array or of `out`."""
    array = on_device(a, out)
    largest, smallest = array.max(axis, keepdims=keepdims), array.min(axis, keepdims=keepdims)
    if out is not None:
        check_fits(out, largest.shape)
        largest = cast(largest, out.dtype)
    return _ufuncs.subtract(largest, smallest, out=out)


def weights_along(array: ndarray, weights: ArrayLike, axis: Axes) -> ndarray:
    """Weights for each element, or for each place along some axes, shaped to broadcast."""
    given = on_device(weights, array)
    if given.shape == array.shape:
        return given
    if axis is None:
        raise TypeError(
            "Axis must be specified when shapes of a and weights differ:"
            f" {array.shape} and {given.shape}"
        )
    axes = normalize_axes(axis, array.ndim)
    if given.shape != tuple(array.shape[k] for k in axes):
        raise ValueError(
            f"weights of shape {given.shape} do not match axis {axis} of shape {array.shape}"
        )
    in_order = given.transpose(inverse_order(axes))
    return with_new_axes(in_order, [k for k in range(array.ndim) if k not in axes])


def _require_weight(total: ndarray) -> None:
    if (total == 0).any():
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")


def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """Return the weighted mean along some axes, and with `returned` the sum of the weights too.

    The weights have the shape of `a`, or of its axes `axis`.
    """
    array = on_device(a, weights)
    axes = normalize_axes(axis, array.ndim)
    if weights is None:
        result = array.mean(axes, keepdims=keepdims)
        total = full((), size(array, axes), result.dtype, device=array.device)
    else:
        shares = weights_along(array, weights, axis)
        dtype = np.promote_types(inexact_dtype(array.dtype), shares.dtype)
        total = shares.sum(axes, dtype, keepdims=keepdims)
        _require_weight(total)
        result = _ufuncs.multiply(array, shares, dtype=dtype).sum(axes, keepdims=keepdims) / total
    if not returned:
        return result
    return result, as_result(_core.broadcast_to(total, result.shape).copy(), total.dtype)
