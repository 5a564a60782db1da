"""numpy.polynomial's functions and classes that evaluate a series, for points on a device."""

from __future__ import annotations

import functools
import importlib
import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._core import ndarray
from gpuarr._exchange._routing import fall_through
from gpuarr._math._series import FAMILIES, evaluate
from gpuarr._runtime._public import public

_EVALUATOR = re.compile(f"({'|'.join(FAMILIES)})(val|val[23]d|grid[23]d)")


def _evaluator(numpys: Callable[..., Any], family: str, kind: str) -> Callable[..., Any]:
    signature = inspect.signature(numpys)

    @functools.wraps(numpys)
    def call(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        points = [given[name] for name in "xyz" if name in given]
        if not any(isinstance(x, ndarray) for x in points):
            return fall_through(None, numpys, args, kwargs)
        tensor = given.get("tensor", True)
        return evaluate(family, points, given["c"], tensor=tensor, grid=kind.startswith("grid"))

    return call


def _series_class(numpys: Any, home: str) -> type:
    family = numpys._val.__name__.removesuffix("val")

    def call(self: Any, arg: Any) -> Any:
        if not isinstance(arg, ndarray) or self.coef.dtype.kind not in "fc":
            return fall_through(None, numpys.__call__, (self, arg), {})
        offset, scale = self.mapparms()
        return evaluate(family, [offset + scale * arg], self.coef)

    def fit(cls: type, *args: Any, **kwargs: Any) -> Any:
        return fall_through(None, numpys.fit.__func__, (cls, *args), kwargs)

    def includes(cls: type, other: type) -> Any:
        """NumPy's own instances count as ours, so that the two mix in arithmetic."""
        return True if cls is ours and numpys in other.__mro__ else NotImplemented

    members = {
        "__module__": home,
        "__doc__": numpys.__doc__,
        "__call__": public(call),
        "__subclasshook__": classmethod(includes),
        "fit": classmethod(functools.wraps(numpys.fit.__func__)(fit)),
    }
    ours: type = type(numpys)(numpys.__name__, (numpys,), members)
    return ours


def on_device(value: Any, numpys: object, home: str) -> Any:
    """Our version of something in one of numpy.polynomial's modules, or None."""
    if isinstance(value, type) and issubclass(value, np.polynomial._polybase.ABCPolyBase):
        own_home = value.__module__.replace("numpy", "gpuarr", 1)
        if home == own_home:
            return _series_class(value, home)
        return getattr(importlib.import_module(own_home), value.__name__)
    match = _EVALUATOR.fullmatch(getattr(value, "__name__", ""))
    if match is None:
        return None
    function = _evaluator(value, *match.groups())
    function.__module__ = home
    return public(function, numpys)
