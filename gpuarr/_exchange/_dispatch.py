"""NumPy's protocols for calling its own functions and ufuncs on our arrays."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._nesting import leaves
from gpuarr._compose._operands import device_of
from gpuarr._core import ndarray
from gpuarr._exchange._fallback import call_on_host, change_on_host, fall_back
from gpuarr._exchange._guests import hand_over_output
from gpuarr._exchange._transfers import report_download
from gpuarr._subclassing import _function_calls
from gpuarr._subclassing._instances import is_subclass

# Where each of NumPy's modules has its counterpart, below gpuarr.
_MODULES = {
    "numpy": (),
    "numpy.fft": ("fft",),
    "numpy.linalg": ("linalg",),
    "numpy.lib.stride_tricks": ("lib", "stride_tricks"),
}

# What these make is text or a description, so the host is their proper place.
_DESCRIBING = frozenset(
    f"numpy.{name}"
    for name in "array2string array_repr array_str common_type einsum_path min_scalar_type".split()
)

# These write to their first argument, whose name is given.
_WRITING = {
    "numpy.copyto": "dst",
    "numpy.fill_diagonal": "a",
    "numpy.place": "arr",
    "numpy.put": "a",
    "numpy.put_along_axis": "arr",
    "numpy.putmask": "a",
}

_ALLOCATING = frozenset(f"numpy.{name}_like" for name in "empty full ones zeros".split())


@functools.cache
def _find(*path: str) -> Any:
    """What gpuarr has under these names, or None."""
    found: Any = importlib.import_module("gpuarr")
    for name in path:
        found = getattr(found, name, None)
    return found


@functools.cache
def _counterpart(module: str, name: str) -> Any:
    found = _find(*_MODULES[module], name) if module in _MODULES else None
    # A function that gpuarr takes from NumPy would only lead back here.
    return None if found is getattr(sys.modules.get(module), name, None) else found


def _call(ours: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call one of our functions. A NumPy array as `out=` is filled through a device copy."""
    out = kwargs.get("out")
    if not isinstance(out, np.ndarray):
        return ours(*args, **kwargs)
    proxy = _core.asarray(out, device=device_of(*leaves((args, kwargs))))
    report_download(proxy)
    ours(*args, **{**kwargs, "out": proxy})
    return proxy.get(out)


def _has_own(protocol: str, kind: type) -> bool:
    """Whether a type is another library's, with its own answer to one of the protocols."""
    plain = getattr(np.ndarray, protocol)
    return not issubclass(kind, ndarray) and getattr(kind, protocol, plain) is not plain


def _is_dask_asking(function: str) -> bool:
    """It learns what type an argmin's chunks will have from trials, and a scalar means NumPy's."""
    frame = sys._getframe(1).f_back
    return (
        frame is not None
        and frame.f_code.co_name == function
        and frame.f_globals["__name__"].startswith("dask.")
    )


def array_function(
    self: ndarray,
    func: Callable[..., Any],
    types: Collection[type],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """Run a NumPy function: as gpuarr's of that name, or else on the host with a warning."""
    if any(_has_own("__array_function__", kind) for kind in types):
        return NotImplemented
    if any(map(is_subclass, types)) or type(self) is not ndarray:
        return _function_calls.array_function(self, func, types, args, kwargs)
    name = f"{func.__module__}.{func.__name__}"
    if name in _WRITING:
        target = args[0] if args else kwargs.get(_WRITING[name])
        if isinstance(target, np.ndarray):
            return change_on_host(func, args, kwargs)
    ours = _counterpart(func.__module__, func.__name__)
    if ours is None and name in _DESCRIBING:
        return call_on_host(func, args, kwargs)
    if func is np.argmin and _is_dask_asking("arg_reduction"):
        return self.argmin(keepdims=True)
    if func is np.empty_like and _is_dask_asking("arg_chunk"):
        # It asks for records, and needs our refusal to do without.
        ours = _find("empty_like").__wrapped__
    if ours is not None and args and args[0] is self:
        result = _call(ours, args, kwargs)
        if name in _ALLOCATING and isinstance(result, ndarray):
            return hand_over_output(result, sys._getframe(1).f_globals)
        return result
    with self.device:  # it may have been given as `like=`, and so be no argument
        return fall_back(name, func, args, kwargs) if ours is None else _call(ours, args, kwargs)


def _home(ufunc: np.ufunc) -> str | None:
    """The module that has this ufunc, if gpuarr has a counterpart of that."""
    for module in ("numpy", "scipy.special"):
        if getattr(sys.modules.get(module), ufunc.__name__, None) is ufunc:
            return module
    # NumPy's arrays have a ufunc behind their clip method.
    return "numpy" if (ufunc.__name__, ufunc.nin) == ("clip", 3) else None


def _ufunc_counterpart(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...]) -> Any:
    if any(isinstance(x, np.matrix) for x in inputs):
        return None
    home = _home(ufunc)
    if home == "numpy":
        return getattr(_counterpart(home, ufunc.__name__), method, None)
    if home is None or method != "__call__":
        return None
    return _special_counterpart(ufunc.__name__)


@functools.cache
def _special_counterpart(name: str) -> Any:
    ours = getattr(importlib.import_module("gpuarr.scipy.special"), name)
    return ours if hasattr(ours, "on_device") else None


def array_ufunc(values: tuple[Any, ...], keywords: tuple[str, ...]) -> Any:
    """Run what the extension passes on: the methods of ufuncs, and ufuncs that it does not have.

    The values are the ufunc, the method's name, the inputs, and then those of the keywords.
    """
    count = len(values) - len(keywords)
    ufunc, method, inputs = values[0], values[1], values[2:count]
    kwargs = dict(zip(keywords, values[count:], strict=True))
    outputs = kwargs.get("out", ())
    if any(_has_own("__array_ufunc__", type(x)) for x in (*inputs, *outputs)):
        return NotImplemented
    if method == "at" and not isinstance(inputs[0], ndarray):
        return change_on_host(ufunc.at, inputs, kwargs)
    if ufunc is np.isnat and isinstance(inputs[0], ndarray):  # numpy.testing asks, and catches this
        raise TypeError(f"isnat is only defined for dates and durations, not {inputs[0].dtype}")
    if len(outputs) == 1:
        kwargs["out"] = outputs[0]
    ours = _ufunc_counterpart(ufunc, method, inputs)
    if ours is not None:
        return _call(ours, inputs, kwargs)
    home = _home(ufunc)
    name = f"{home}.{ufunc.__name__}" if home else ufunc.__name__
    if method == "at":  # NumPy's writes even to a read-only array
        inputs[0]._check_writeable("the array")
    if method != "__call__":
        name = f"{name}.{method}"
    return fall_back(name, getattr(ufunc, method), inputs, kwargs)
