"""Arrays from other arrays, iterables and buffers, and copying into an array."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._asarray import asarray, viewable_or_host
from gpuarr._compose._dtypes import is_device_dtype
from gpuarr._compose._layout import as_shape, dense_strides, restrided
from gpuarr._compose._operands import chosen_device, is_python_number, on_device
from gpuarr._compose._outputs import check_cast, check_output, fit_values
from gpuarr._compose._typing import Casting, Order, ShapeLike
from gpuarr._core import ndarray
from gpuarr._creation._filled import empty
from gpuarr._runtime._devices import Device, DeviceLike
from gpuarr._runtime._shortcuts import with_shortcut


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike | None = None
) -> ndarray:
    """Return an array cast to a dtype. With ``copy=False``, one that needs no change is kept."""
    if not isinstance(x, ndarray):
        return asarray(x, device=device, copy=copy or None).astype(dtype, copy=False)
    result = x.astype(dtype, copy=copy)
    return result if device is None else result.to_device(device)


def _keep_subclass(value: object) -> None:
    if isinstance(value, np.ndarray) and type(value) not in (np.ndarray, np.memmap):
        raise _core.HostOnlyError(f"a device array cannot be a {type(value).__name__}")


@with_shortcut("array")
def array(
    object: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: Order = "K",
    subok: bool = False,
    ndmin: SupportsIndex = 0,
    device: DeviceLike | None = None,
    like: ArrayLike | None = None,
) -> ndarray:
    """Return a device array with these values and at least `ndmin` axes; by default a copy."""
    if subok:
        _keep_subclass(object)
    result = asarray(object, dtype, order, device=chosen_device(device, like), copy=copy)
    missing = operator.index(ndmin) - result.ndim
    return result.reshape((1,) * missing + result.shape) if missing > 0 else result


def copy(a: ArrayLike, order: Order = "K", subok: bool = False) -> ndarray:
    """Return a copy of an array."""
    return array(a, order=order)


_REQUIREMENTS = {
    **{letter: letter for letter in "CFAWOE"},
    **dict.fromkeys(("C_CONTIGUOUS", "CONTIGUOUS"), "C"),
    **dict.fromkeys(("F_CONTIGUOUS", "FORTRAN"), "F"),
    **{word: word[0] for word in ("ALIGNED", "WRITEABLE", "OWNDATA", "ENSUREARRAY")},
}


def asanyarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    like: ArrayLike | None = None,
) -> ndarray:
    """Return `asarray` of the input, but let an instance of a subclass through."""
    _keep_subclass(a)
    return asarray(a, dtype, order, device=chosen_device(device, like), copy=copy)


def ascontiguousarray(
    a: ArrayLike, dtype: DTypeLike | None = None, *, like: ArrayLike | None = None
) -> ndarray:
    """Return an array in C order with at least one axis, copied only if need be."""
    return array(a, dtype, copy=None, order="C", ndmin=1, like=like)


def asfortranarray(
    a: ArrayLike, dtype: DTypeLike | None = None, *, like: ArrayLike | None = None
) -> ndarray:
    """Return an array in Fortran order with at least one axis, copied only if need be."""
    return array(a, dtype, copy=None, order="F", ndmin=1, like=like)


def asarray_chkfinite(a: ArrayLike, dtype: DTypeLike | None = None, order: Order = None) -> ndarray:
    """Return `asarray` of the input, or raise ValueError if it holds an infinity or a NaN."""
    result = asarray(a, dtype, order)
    if result.dtype.kind in "fc" and not _ufuncs.isfinite(result).all():
        raise ValueError("array must not contain infs or NaNs")
    return result


def require(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    requirements: Iterable[str] | None = None,
    *,
    like: ArrayLike | None = None,
) -> ndarray:
    """Return an array with these flags, such as "C", "F", "W" or "O", copied only if need be."""
    wanted = {_REQUIREMENTS[name.upper()] for name in requirements or ()}
    if wanted >= {"C", "F"}:
        raise ValueError('cannot require both "C" and "F" order')
    order: Order = "F" if "F" in wanted else "C" if "C" in wanted else "A"
    convert = asarray if "E" in wanted else asanyarray
    result = convert(a, dtype, None if order == "A" else order, like=like)
    if "O" in wanted and (result.base is not None or (result is not a and not result._writeable)):
        return result.copy(order)
    if "W" in wanted and not result._writeable:
        if result is not a:  # NumPy would share the memory, and a copy would lose the writes
            result._check_writeable("the required array")
        return result.copy(order)
    return result


def fromiter(
    iter: Iterable[Any],
    dtype: DTypeLike,
    count: SupportsIndex = -1,
    *,
    device: DeviceLike | None = None,
    like: ArrayLike | None = None,
) -> ndarray:
    """Return an array of the first `count` items of an iterable, by default all."""
    return _core.asarray(np.fromiter(iter, dtype, count), dtype, device=chosen_device(device, like))


def frombuffer(
    buffer: Any,
    dtype: DTypeLike | None = None,
    count: SupportsIndex = -1,
    offset: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
    like: ArrayLike | None = None,
) -> ndarray:
    """Return the bytes of a buffer as a vector: a copy of host memory, a view of a device array."""
    device = chosen_device(device, like)
    if not isinstance(buffer, ndarray):
        return viewable_or_host(np.frombuffer(buffer, dtype, count, offset), device)  # type: ignore[no-any-return]
    remaining = buffer.nbytes - operator.index(offset)
    whole, spare = divmod(remaining, np.dtype(dtype).itemsize)
    wanted = operator.index(count)
    if not 0 <= remaining <= buffer.nbytes or wanted > whole or (wanted < 0 and spare):
        raise ValueError(
            f"a buffer of {buffer.nbytes} bytes does not hold count={count} items of"
            f" {np.dtype(dtype)} from offset {offset}"
        )
    return construct(whole if wanted < 0 else wanted, dtype, buffer, offset, device=device)


def _number_for(number: complex, destination: ndarray, casting: Casting) -> ndarray:
    """A Python number, which promotes weakly, in the dtype of the destination."""
    value = np.empty((), destination.dtype)
    np.copyto(value, number, casting)
    return _core.full((), value[()], value.dtype, "C", destination.device)


def copyto(
    dst: ndarray, src: ArrayLike, casting: Casting = "same_kind", where: ArrayLike = True
) -> None:
    """Copy `src`, broadcast, into `dst`, wherever `where` is true."""
    check_output(dst, "dst")
    source = _number_for(src, dst, casting) if is_python_number(src) else on_device(src, dst)  # type: ignore[arg-type]
    check_cast(source.dtype, dst.dtype, casting)
    if where is True:
        dst[...] = source
        return
    mask = on_device(where, dst)
    if isinstance(where, ndarray | np.ndarray):
        check_cast(mask.dtype, np.dtype(bool), "safe")
    _core.assign_where(dst, mask, fit_values(source.astype(dst.dtype, copy=False), dst.shape))


def construct(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    buffer: Any = None,
    offset: SupportsIndex = 0,
    strides: ShapeLike | None = None,
    order: Order = None,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """`ndarray(...)`: an unfilled array, a view of a device array, or a copy of host memory."""
    extents, item = as_shape(shape), np.dtype(dtype)
    if not is_device_dtype(item) or not item.isnative:
        memory = buffer._alias() if isinstance(buffer, ndarray) else buffer
        return np.ndarray(extents, item, memory, offset, strides, order)  # type: ignore[return-value]
    if buffer is None:
        buffer = empty(extents, item, order, device=device)
        if strides is None:
            return buffer  # type: ignore[no-any-return]
        offset = 0
    elif not isinstance(buffer, ndarray):
        host = np.ndarray(extents, item, buffer, offset, strides, order)
        return viewable_or_host(host, device)  # type: ignore[no-any-return]
    elif not (buffer._c_contiguous or buffer._f_contiguous):
        raise ValueError(f"the buffer must be contiguous, but has strides {buffer.strides}")
    elif device is not None and Device(device) is not buffer.device:
        raise ValueError(f"the buffer is on {buffer.device}, not on {device}")
    if strides is None:
        if operator.index(offset) + math.prod(extents) * item.itemsize > buffer.nbytes:
            raise TypeError(f"a buffer of {buffer.nbytes} bytes is too small for shape {extents}")
        strides = dense_strides(extents, item.itemsize, order)
    return restrided(buffer[...], item, extents, strides, operator.index(offset))
