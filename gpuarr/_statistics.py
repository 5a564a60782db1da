"""Mean, variance and standard deviation, composed from sums so that they fuse."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core, _ufuncs
from gpuarr._core import ndarray
from gpuarr._manipulation import size
from gpuarr._operands import as_result, cast, on_device, squared_magnitudes
from gpuarr._outputs import check_fits, deliver, widened_for
from gpuarr._typing import Axes
from gpuarr._warnings import warn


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
