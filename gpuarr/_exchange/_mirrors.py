"""NumPy's names and modules that gpuarr has no version of, made ready for device arrays."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from types import ModuleType
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._exchange._routing import fall_through


def _on_host(numpys: Any, module: str, name: str) -> Any:
    def call(*args: Any, **kwargs: Any) -> Any:
        return fall_through(function, numpys, args, kwargs)

    call.__qualname__ = name  # for its repr
    function = functools.update_wrapper(_core.Function(call), numpys, updated=())
    # Pickle finds it by the first two.
    vars(function).update(__module__=module, __qualname__=name, _is_mirror=True)
    return function


def _for_series(value: Any, numpys: ModuleType, home: str) -> Any:
    from gpuarr._exchange import _polynomial  # few programs need it

    return _polynomial.on_device(value, numpys, home)


def bmat(obj: Any, ldict: Any = None, gdict: Any = None) -> Any:
    """Return NumPy's `matrix` of these blocks. Text names them by the caller's variables."""
    if isinstance(obj, str) and gdict is None:
        frame = sys._getframe(1)
        ldict, gdict = frame.f_locals, frame.f_globals
    return fall_through(None, np.bmat, (obj, ldict, gdict), {})


def mirrored(module: dict[str, Any], numpys: ModuleType, name: str) -> Any:
    """What NumPy's module has under a name, as the module with these globals will have it.

    Classes, ufuncs and constants are NumPy's own. A function takes and gives device arrays.
    """
    home, value = module["__name__"], getattr(numpys, name)
    if isinstance(value, ModuleType) and value.__name__ == f"{numpys.__name__}.{name}":
        value = importlib.import_module(f"{home}.{name}")
    elif home.startswith("gpuarr.polynomial") and (ours := _for_series(value, numpys, home)):
        value = ours
    elif inspect.isroutine(value):
        value = _on_host(value, home, name)
    return module.setdefault(name, value)


def mirror(module: dict[str, Any], numpys: ModuleType) -> None:
    """Give the module with these globals each name of NumPy's counterpart that it lacks."""

    def find(name: str) -> Any:
        if name.startswith("__") or not hasattr(numpys, name):
            raise AttributeError(f"module {module['__name__']!r} has no attribute {name!r}")
        return getattr(numpys, name) if name[0] == "_" else mirrored(module, numpys, name)

    names = getattr(numpys, "__all__", None) or [x for x in dir(numpys) if x[0] != "_"]
    module.update(__getattr__=find, __all__=list(names), __dir__=lambda: module["__all__"])
    module["__doc__"] = module.get("__doc__") or numpys.__doc__
