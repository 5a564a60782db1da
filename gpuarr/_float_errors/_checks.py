"""Reporting a call's floating-point errors.

A GPU raises no flags. So the device looks for the traces that errors leave in the result, and NumPy
repeats the work that left one, on host copies. It then raises, warns or calls, in its own words.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from gpuarr import _core, _ufuncs
from gpuarr._compose._nesting import leaves, map_leaves
from gpuarr._compose._operands import device_of, on_device, on_host
from gpuarr._core import ndarray
from gpuarr._float_errors._settings import watched
from gpuarr._runtime._operators import python_operator
from gpuarr._runtime._recording import state
from gpuarr._runtime._warnings import is_ours

_Function = TypeVar("_Function", bound=Callable[..., Any])

# These only pass the user's call on. Other modules compute values that they then discard, such as
# both sides of a `where`, whose errors are not the user's.
_PASSING_ON = frozenset(
    f"gpuarr.{name}"
    for name in """_array._methods _capture._graph _compose._asarray _creation._converting
    _creation._filled _exchange._dispatch _exchange._routing _float_errors._checks
    _joining._concatenating _subclassing._by_ufuncs _subclassing._function_calls
    _subclassing._ufunc_calls""".split()
)

_DIVIDING = frozenset("divmod floor_divide fmod reciprocal remainder".split())
_VANISHING = frozenset(
    "arctan2 divide exp exp2 float_power ldexp multiply power reciprocal square".split()
)
_NEVER_VANISHING = frozenset("cumsum diff ediff1d nancumsum nansum ptp sum trace".split())


def is_users_call() -> bool:
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__") in _PASSING_ON:
        frame = frame.f_back
    return not is_ours(frame)


def refuse_in_graph() -> None:
    raise ValueError(
        f"a graph cannot look for floating-point errors, as errstate asks for {watched()}:"
        " capture and call it inside errstate(all='ignore')"
    )


def _traces(result: ndarray, may_vanish: bool, has_underflow: bool) -> ndarray:
    """Where an inexact result is what an error could have made of it."""
    found = ~_ufuncs.isfinite(result)
    if has_underflow:
        is_tiny = abs(result) < np.finfo(result.dtype).tiny
        found = found | (is_tiny if may_vanish else is_tiny & (result != 0))
    return found


def _suspects(name: str, inputs: list[Any], result: ndarray, has_underflow: bool) -> Any:
    """The elements of a ufunc's result that may have come with an error, or False."""
    in_integers = name in _DIVIDING and (inputs[-1] == 0) | (inputs[-1] == -1)
    if result.dtype.kind not in "fc":
        return in_integers
    found = _traces(result, name in _VANISHING, has_underflow)
    for operand in inputs:
        found = found & ((operand != 0) | (result != 0))  # a zero makes an exact one
        if result.dtype.kind == "f":
            found = found & (operand == operand)  # NaN spreads in silence
    return found | in_integers


def _elements(operand: Any, where: ndarray) -> Any:
    """On the host, an operand's elements wherever a mask is true. A number stays itself."""
    if not isinstance(operand, ndarray):
        return operand
    return _core.broadcast_to(operand, where.shape)[where].get()


def _kept(value: Any) -> Any:
    """A value as it is now, since the call may write to it."""
    return value.copy("K") if isinstance(value, ndarray | np.ndarray) else value


def _call_ufunc(name: str, inputs: Any, options: dict[str, Any], is_operator: bool) -> Any:
    has_underflow = "under" in watched()
    with np.errstate(all="ignore"):
        before = [_kept(x) for x in inputs]
        mask = _kept(options.get("where", True))
        returned = _core.ufuncs[name](*inputs, **options)
        device = device_of(*leaves((inputs, options, returned)))
        before = [x if np.isscalar(x) else _core.asarray(x, device=device) for x in before]
        results = [_core.asarray(x, device=device) for x in leaves(returned)]
        suspects = sum(_suspects(name, before, result, has_underflow) for result in results)
        if options.get("casting") == "unsafe" and any(x.dtype.kind not in "fc" for x in results):
            suspects = True  # a cast to integers wipes the traces out
        where = _ufuncs.logical_and(on_device(suspects, results[0]), mask)
        is_suspect = results[0].size > 0 and where.any()  # the mask may be far the smaller
        where = _core.broadcast_to(where, results[0].shape)
        picked = [_elements(x, where) for x in before] if is_suspect else None
    if is_operator and results[0].dtype.kind in "iu" and all(map(_is_scalar, inputs)):
        python_operator(name)(*map(on_host, inputs))
    elif picked is not None:
        shape = np.broadcast_shapes(*map(np.shape, picked))
        rules = {key: options[key] for key in ("dtype", "casting") if key in options}
        getattr(np, name)(*picked, out=tuple(np.empty(shape, x.dtype) for x in results), **rules)
    return returned


def _is_scalar(value: object) -> bool:
    return value._is_scalar if isinstance(value, ndarray) else np.isscalar(value)


def _host_copy(value: Any) -> Any:
    if isinstance(value, _core.ufunc):
        return getattr(np, value.__name__)
    return value.get() if isinstance(value, ndarray) else value


def _call_function(ours: Any, numpys: Any, args: Any, options: dict[str, Any]) -> Any:
    has_underflow = "under" in watched()
    may_vanish = numpys.__name__ not in _NEVER_VANISHING
    with np.errstate(all="ignore"):
        before = map_leaves(_kept, (args, options))
        returned = ours(*args, **options)
        # What returns nothing, as ufunc.at does, has changed an argument.
        results = [x for x in leaves(args if returned is None else returned) if _is_array(x)]
        # Integers leave no trace of a division by zero.
        divides = any(getattr(x, "__name__", None) in _DIVIDING for x in args[:1])
        is_suspect = divides or any(
            _traces(on_device(x), may_vanish, has_underflow).any()
            for x in results
            if x.dtype.kind in "fc"
        )
    if is_suspect:
        host_args, host_options = map_leaves(_host_copy, before)
        host_options.pop("device", None)
        numpys(*host_args, **host_options)
    return returned


def _is_array(value: object) -> bool:
    return isinstance(value, ndarray | np.ndarray)


def call_checked(name: str, args: Any, options: dict[str, Any], is_operator: bool) -> Any:
    """Call one of the extension's ufuncs or functions. Options that are None are not given."""
    if state.recorder is not None:
        refuse_in_graph()
    given = {key: value for key, value in options.items() if value is not None}
    if name in _core.ufuncs:
        return _call_ufunc(name, args, given, is_operator)
    return _call_function(getattr(_core, name), getattr(np, name), args, given)


def check_cast(array: ndarray, dtype: np.dtype[Any]) -> None:
    """Report the errors of a cast that is about to be made."""
    if dtype.kind == "b" or np.can_cast(array.dtype, dtype):
        return
    if array.dtype.kind in "iu" and dtype != np.float16:
        return
    if state.recorder is not None:
        refuse_in_graph()
    has_underflow = "under" in watched()
    with np.errstate(all="ignore"):
        source = array if dtype.kind == "c" else array.real
        result = source._cast(dtype)
        if dtype.kind in "iu":
            where = result != _ufuncs.trunc(source)
        else:
            where = _traces(result, True, has_underflow) & (result != source) & (source == source)
        picked = _elements(source, where) if where.any() else None
    if picked is not None:
        picked.astype(dtype)


def reporting(ours: _Function, numpys: Callable[..., Any], module: str = "gpuarr") -> _Function:
    """A function of ours that reports the errors which its counterpart in NumPy does."""

    @functools.wraps(ours)
    def call(*args: Any, **options: Any) -> Any:
        if not _core.checks_float_errors():
            return ours(*args, **options)
        if state.recorder is not None:
            refuse_in_graph()
        return _call_function(ours, numpys, args, options)

    # Pickle finds a function by these, and a method is not the function that it may be made of.
    call.__module__ = module
    call.__qualname__ = getattr(numpys, "__qualname__", numpys.__name__)
    return cast(_Function, call)
