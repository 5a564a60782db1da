"""The methods that NumPy makes of ufuncs, for a subclass whose `__array_ufunc__` must see them."""

from __future__ import annotations

import functools
from typing import Any

from gpuarr import _core, _ufuncs


def _reduce(ufunc: str, names: str, a: Any, /, *args: Any, **kwargs: Any) -> Any:
    options: dict[str, Any] = {"axis": None, "dtype": None, "keepdims": False}
    options.update(zip(names.split(), args, strict=False), **kwargs)
    return _core.ufuncs[ufunc].reduce(a, **options)


def _accumulate(ufunc: str, a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return _core.ufuncs[ufunc].accumulate(a.ravel() if axis is None else a, axis or 0, dtype, out)


def _count(a: Any, axis: Any, keepdims: bool, where: Any) -> Any:
    plain = _core.strip(a)
    mask = _core.asarray(where, device=plain.device)
    return _core.broadcast_to(mask, plain.shape).sum(axis, keepdims=keepdims)


def _average(terms: Any, count: Any, axis: Any, dtype: Any, **options: Any) -> Any:
    dtype = float if dtype is None and terms.dtype.kind in "biu" else dtype
    total = _ufuncs.add.reduce(terms, axis=axis, dtype=dtype, **options)
    if not isinstance(total, _core.ndarray) or total._is_scalar:
        return total / count.astype(getattr(total, "dtype", float))
    return _ufuncs.divide(total, count, out=total, casting="unsafe")


def _mean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    count = _count(a, axis, keepdims, where)
    return _average(a, count, axis, dtype, out=out, keepdims=keepdims, where=where)


def _var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Any:
    centre = _mean(a, axis, dtype, keepdims=True, where=where) if mean is None else mean
    offsets = _ufuncs.subtract(a, centre)
    squares = _ufuncs.square(abs(offsets) if a.dtype.kind == "c" else offsets)
    count = _ufuncs.maximum(_count(a, axis, keepdims, where) - (correction or ddof), 0)
    return _average(squares, count, axis, dtype, out=out, keepdims=keepdims, where=where)


def _std(a: Any, *args: Any, **kwargs: Any) -> Any:
    variance = _var(a, *args, **kwargs)
    is_array = isinstance(variance, _core.ndarray) and not variance._is_scalar
    return _ufuncs.sqrt(variance, out=variance if is_array else None)


def _ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    most = _ufuncs.maximum.reduce(a, axis, keepdims=keepdims)
    return _ufuncs.subtract(most, _ufuncs.minimum.reduce(a, axis, keepdims=keepdims), out)


_TYPED, _UNTYPED = "axis dtype out keepdims initial where", "axis out keepdims initial where"

METHODS: dict[str, Any] = {
    "all": functools.partial(_reduce, "logical_and", _UNTYPED),
    "any": functools.partial(_reduce, "logical_or", _UNTYPED),
    "cumprod": functools.partial(_accumulate, "multiply"),
    "cumsum": functools.partial(_accumulate, "add"),
    "max": functools.partial(_reduce, "maximum", _UNTYPED),
    "mean": _mean,
    "min": functools.partial(_reduce, "minimum", _UNTYPED),
    "prod": functools.partial(_reduce, "multiply", _TYPED),
    "ptp": _ptp,
    "std": _std,
    "sum": functools.partial(_reduce, "add", _TYPED),
    "var": _var,
}
