"""The modules that the user's code gets for NumPy's and SciPy's: their names, with our values."""

from __future__ import annotations

import copyreg
import functools
import importlib
import operator
import sys
from types import ModuleType
from typing import Any

import numpy as np

import gpuarr
from gpuarr import _core
from gpuarr._compose._dtypes import is_device_dtype
from gpuarr._runtime import _running

_PYLABS = ("pylab", "matplotlib.pylab")
# The names of the modules that may be replaced start so.
HOMES = ("numpy", "scipy", *_PYLABS)

# These may give a view, and so must leave an array on the host where it is.
_VIEWING = frozenset(
    """
    array_split as_strided asanyarray asarray asarray_chkfinite ascontiguousarray asfortranarray
    atleast_1d atleast_2d atleast_3d broadcast_arrays broadcast_to diagonal dsplit einsum
    expand_dims flip fliplr flipud frombuffer hsplit imag ix_ matrix_transpose moveaxis permute_dims
    ravel real real_if_close require reshape rollaxis rot90 sliding_window_view split squeeze
    swapaxes transpose trim_zeros unstack vsplit
    """.split()
)
_VIEWING_IF_ASKED = ("array", "astype", "meshgrid", "nan_to_num")  # by `copy=`
_ARRAY_TYPES = (_core.ndarray, np.ndarray)

# By the name of each of NumPy's modules: what stands for it, which may be itself.
_shown: dict[str, ModuleType] = {}
# The extension knows them by their addresses, so none may die.
_stand_ins: list[object] = []


def _note_counterpart(stand_in: object, numpys: object) -> None:
    _stand_ins.append(stand_in)
    _core.counterparts.setdefault(id(stand_in), numpys)


class _BothArrayTypes(type):
    def __new__(cls, name: str, bases: tuple[type, ...], *rest: Any, **options: Any) -> Any:
        """A subclass is one of NumPy's class alone."""
        if not any(isinstance(base, cls) for base in bases):
            return super().__new__(cls, name, bases, *rest, **options)
        bases = tuple(np.ndarray if isinstance(base, cls) else base for base in bases)
        return type(name, bases, *rest, **options)

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, _ARRAY_TYPES)

    def __subclasscheck__(cls, kind: type) -> bool:
        return issubclass(kind, _ARRAY_TYPES)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is np.ndarray

    def __hash__(cls) -> int:
        return hash(np.ndarray)

    def __call__(cls, shape: Any, dtype: Any = None, buffer: Any = None, *a: Any, **k: Any) -> Any:
        is_host = not (buffer is None or isinstance(buffer, _core.ndarray))
        is_ours = not is_host and is_device_dtype(np.dtype(dtype))
        kind: Any = _core.ndarray if is_ours and np.dtype(dtype).isnative else np.ndarray
        return kind(shape, dtype, buffer, *a, **k)

    def __getattribute__(cls, name: str) -> Any:
        """A method that is taken from the class, as in ``np.ndarray.sum(x)``, serves both."""
        found = super().__getattribute__(name)
        is_method = callable(found) and hasattr(vars(np.ndarray).get(name), "__objclass__")
        return _method_of_both(name) if is_method else found


@functools.cache
def _method_of_both(name: str) -> Any:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        kind = _core.ndarray if isinstance(self, _core.ndarray) else np.ndarray
        return getattr(kind, name)(self, *args, **kwargs)

    return functools.update_wrapper(_core.Function(method), getattr(np.ndarray, name))


def _plain_repr(self: Any) -> str:
    """Its only instances come from ``x.view(np.ndarray)``, and alias `x` on the host."""
    return repr(np.asarray(self))


_MEMBERS = {"__module__": "numpy", "__doc__": np.ndarray.__doc__, "__repr__": _plain_repr}
ndarray = _BothArrayTypes("ndarray", (np.ndarray,), _MEMBERS)
_note_counterpart(ndarray, np.ndarray)


def _only_mirrors_scipy(ours: Any) -> bool:
    """Then SciPy's own is better: arrays cross to it and from it, as for any library."""
    if isinstance(ours, ModuleType):
        return ours.__name__.startswith("gpuarr.scipy.") and not hasattr(ours, "__file__")
    return hasattr(ours, "_is_mirror") and ours.__module__.startswith("gpuarr.scipy")


def _stand_in(name: str, numpys: Any, ours: Any) -> Any:
    if ours is numpys or _only_mirrors_scipy(ours):
        return numpys
    if isinstance(numpys, ModuleType):
        return _shown.get(numpys.__name__) or _new_module(numpys, ours)
    if numpys is np.ndarray:
        return ndarray
    if name in _VIEWING:
        ours = functools.update_wrapper(_core.Viewing(numpys, ours), numpys)
    elif name in _VIEWING_IF_ASKED:
        ours = functools.update_wrapper(_core.Viewing(numpys, ours, "copy"), numpys)
    if callable(ours):
        _note_counterpart(ours, numpys)
    return ours


def _reduce_to_numpys(stand_in: Any) -> Any:
    """A pickle names NumPy's object, and so opens without gpuarr."""
    numpys = _core.counterparts.get(id(stand_in))
    return stand_in.__reduce__() if numpys is None else (operator.getitem, ((numpys,), 0))


for _kind in _BothArrayTypes, _core.Function, _core.ufunc, _core.Viewing:
    copyreg.pickle(_kind, _reduce_to_numpys)


def _new_module(numpys: ModuleType, ours: ModuleType) -> ModuleType:
    """It is of the plain type, since Python reads those quickest and cloudpickle knows them."""
    module = ModuleType(numpys.__name__)
    names = vars(module)
    names.update({name: getattr(numpys, name) for name in names})

    def replace(value: Any, arguments: tuple[Any, ...]) -> Any:
        (name,) = arguments
        if not name.startswith("_"):
            value = _stand_in(name, value, getattr(ours, name, value))
        return names.setdefault(name, value)

    look_up = _core.Amended(functools.partial(getattr, numpys), replace)
    names.update(__getattr__=look_up, __dir__=lambda: dir(numpys), __file__=numpys.__file__)
    _note_counterpart(module, numpys)
    return _shown.setdefault(numpys.__name__, module)


_new_module(np, gpuarr)


class _ShownFunctions:
    """The gate through which the user's `__array_ufunc__` and `__array_function__` get NumPy's
    function, so that it is the one that their module calls `np.add` or `np.sum`."""

    def __getitem__(self, function: Any) -> Any:
        home = sys.modules.get(getattr(function, "__module__", None) or "numpy", np)
        name = getattr(function, "__name__", "")
        is_numpys = getattr(home, name, None) is function
        return getattr(shown_module(home), name) if is_numpys else function


shown_functions = _ShownFunctions()


def _new_pylab(pylab: ModuleType) -> ModuleType:
    """Matplotlib's module, which passes on NumPy's names among its own."""
    module = ModuleType(pylab.__name__)
    for name, value in vars(pylab).items():
        homes = (x for x in (np, np.fft, np.linalg, np.random) if vars(x).get(name) is value)
        if isinstance(value, ModuleType):
            value = shown_module(value)
        elif not name.startswith("_") and value is not None and (home := next(homes, None)):
            value = getattr(shown_module(home), name)
        setattr(module, name, value)
    return module


def shown_module(module: ModuleType) -> ModuleType:
    """What the user's code gets for a module. Only NumPy's and SciPy's are replaced."""
    name = getattr(module, "__name__", "")
    if not _running.is_on or sys.modules.get(name) is not module:
        return module
    if name not in _shown and name.startswith(("numpy.", "scipy.")):
        parent, _, last = name.rpartition(".")
        getattr(shown_module(sys.modules[parent]), last, None)
    elif name not in _shown and name == "scipy":
        _new_module(module, importlib.import_module("gpuarr.scipy"))
    elif name not in _shown and name in _PYLABS:
        _shown[name] = _new_pylab(module)
    return _shown.get(name, module)


def shown_array_type() -> type:
    """A worker of joblib's runs the user's functions on NumPy itself."""
    return ndarray if _running.is_on else np.ndarray
