"""Arrays from iterables and buffers, arrays in a required layout, and copying into one."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core, _ufuncs
from gpuarr._asarray import asarray, viewable
from gpuarr._core import ndarray
from gpuarr._creation import array
from gpuarr._devices import DeviceLike
from gpuarr._everyday._memory import construct
from gpuarr._indexing._selection import fit_values
from gpuarr._operands import chosen_device, is_fortran, is_python_number, on_device
from gpuarr._outputs import check_cast, check_output
from gpuarr._typing import Casting, Order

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
    """Return `asarray` of the input: ndarray has no subclasses to let through."""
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
    result = asanyarray(a, dtype, None if order == "A" else order, like=like)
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
        return viewable(np.frombuffer(buffer, dtype, count, offset), device)
    remaining = buffer.nbytes - operator.index(offset)
    whole, spare = divmod(remaining, np.dtype(dtype).itemsize)
    wanted = operator.index(count)
    if not 0 <= remaining <= buffer.nbytes or wanted > whole or (wanted < 0 and spare):
        raise ValueError(
            f"a buffer of {buffer.nbytes} bytes does not hold count={count} items of"
            f" {np.dtype(dtype)} from offset {offset}"
        )
    return construct(whole if wanted < 0 else wanted, dtype, buffer, offset, device=device)


def isfortran(a: ndarray) -> bool:
    """Return whether an array is in Fortran order and not in C order too."""
    return is_fortran(a) if isinstance(a, ndarray) else np.isfortran(a)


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
