"""Which calls of our functions NumPy makes in their place, and handing those over.

The extension asks, about the arguments that are no plain arrays or numbers (fall_through.c).
"""

from __future__ import annotations

import contextlib
import inspect
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._asarray import is_shared_by_view
from gpuarr._compose._nesting import leaves
from gpuarr._compose._operands import device_of
from gpuarr._core import ndarray
from gpuarr._exchange._fallback import fall_back, fits_device, leave_to_host
from gpuarr._exchange._wrappers import offer
from gpuarr._runtime._devices import Device
from gpuarr._subclassing import _function_calls
from gpuarr._subclassing._instances import is_instance

# To call one of these is to ask for an upload, whoever owns the data.
_UPLOADING = frozenset(
    """array asanyarray asarray asarray_chkfinite ascontiguousarray asfortranarray fromiter
    require""".split()
)

# NumPy merely converts the operands of these, so a table of numbers may as well be uploaded.
_CONVERTING = frozenset(
    """bincount cholesky concatenate convolve corrcoef correlate cov det digitize dot eigh
    eigvalsh einsum fft fft2 fftn histogram histogram2d ifft ifft2 ifftn inner interp inv
    irfft irfft2 irfftn isin lstsq median norm percentile pinv polyfit qr quantile rfft rfft2 rfftn
    slogdet solve sort svd svdvals unique""".split()
)

_CALLING_BACK = frozenset(
    "apply_along_axis apply_over_axes fromfunction mask_indices pad piecewise".split()
)

# By these, and by a method of the function's name, an object changes what NumPy does with it.
_HOOKS = ("__array_function__", "__array_ufunc__", "__array_wrap__", "__array_priority__")
_METHOD_NAMES = {"amax": "max", "amin": "min", "around": "round"}

_READABLE = ("__array__", "__array_interface__", "__array_struct__", "__index__", "__getitem__")
_UFUNC_KEYWORDS = frozenset("casting dtype order out subok where".split())


def has_hooks(value: object) -> bool:
    return any(hasattr(type(value), name) for name in _HOOKS)


def is_readable(value: object) -> bool:
    """Whether NumPy would take it for an array or a number, and not for one Python object."""
    return isinstance(value, float | complex) or any(hasattr(type(value), x) for x in _READABLE)


def _is_table(value: object) -> bool:
    """Whether it converts to an array, and NumPy's other functions cannot tell it from one."""
    kind = type(value)
    is_told = hasattr(kind, "__array_function__") or hasattr(kind, "__array_wrap__")
    return hasattr(kind, "__array__") and not is_told


def _suits_device(value: Any, function_name: str) -> bool:
    if isinstance(value, str | bytes | np.dtype) or is_instance(value):
        return False
    if function_name in _UPLOADING:
        return True
    if isinstance(value, type):
        return issubclass(value, ndarray | numbers.Number | np.bool)
    if isinstance(value, np.ndarray | np.generic):
        plain = np.asarray(value) if type(value) is np.memmap else value
        return fits_device(plain) and plain.dtype.isnative
    if isinstance(value, np.poly1d):
        return function_name == "polyval"
    if hasattr(value, "__cuda_array_interface__"):
        return True
    if function_name in _CONVERTING and _is_table(value):
        return True
    if has_hooks(value) or hasattr(type(value), _METHOD_NAMES.get(function_name, function_name)):
        return False
    return callable(value) or is_readable(value)


def needs_numpy(numpys: Any, oddities: list[Any]) -> bool:
    """Whether one of these arguments is host-only data, or has rules of its own for NumPy."""
    return not all(_suits_device(value, numpys.__name__) for value in oddities)


def may_start_again(ours: Any, numpys: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """After a refusal, which comes before any write: whether no callback can have run either."""
    given = (*args, *kwargs.values())
    if numpys.__name__ not in _CALLING_BACK or any(map(is_shared_by_view, given)):
        return True
    return not any(map(callable, leaves(given)))


def takes(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | None:
    """Whether the arguments fit a function's signature, or None if it shows none."""
    try:
        signature = inspect.signature(function)
    except ValueError:
        return None
    try:
        signature.bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def lacks_keyword(ours: Any, numpys: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """After a TypeError: whether the call never began, for a keyword that NumPy may know."""
    if isinstance(numpys, np.ufunc) and not kwargs.keys() <= _UFUNC_KEYWORDS:
        return True
    known = {name: value for name, value in kwargs.items() if name != "device"}
    return takes(ours, args, kwargs) is False and takes(numpys, args, known) is not False


def _full_name(numpys: Any) -> str:
    owner = getattr(numpys, "__self__", None)
    if isinstance(owner, np.ufunc):
        return f"numpy.{owner.__name__}.{numpys.__name__}"
    if hasattr(numpys, "__objclass__"):
        return f"numpy.{numpys.__qualname__}"
    module = getattr(numpys, "__module__", None) or "numpy"
    if module.startswith("scipy."):  # its functions name the private modules that define them
        module = module.partition("._")[0]
    return f"{module}.{numpys.__name__}"


def _is_on_cpu(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    device = device_of(*_core.arrays_among((*args, *kwargs.values())))
    return device is not None and device.kind == "cpu"


def _method_of(name: str) -> Callable[..., Any]:
    return lambda self, /, *args, **kwargs: getattr(self, name)(*args, **kwargs)


def fall_through(ours: Any, numpys: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Have NumPy's function make a call of ours. Numeric results go where ours would be."""
    if ours is not None and any(map(is_instance, _core.arrays_among((*args, *kwargs.values())))):
        return _function_calls.call(ours, numpys, args, kwargs)
    owner = getattr(numpys, "__objclass__", None)
    if owner is np.ufunc:
        numpys, args = getattr(getattr(np, args[0].__name__), numpys.__name__), args[1:]
    if kwargs.get("device") is not None and numpys.__name__ in _UPLOADING:
        return ours.__wrapped__(*args, **kwargs)  # that device is the point, so let it refuse
    if numpys is np.asarray and not isinstance(kwargs.pop("blocking", True), bool | np.bool):
        raise TypeError("blocking must be True or False")
    device = kwargs.pop("device", None)
    if isinstance(kwargs.get("like"), ndarray):
        device = device or kwargs["like"].device
        del kwargs["like"]
    answer = offer(numpys, args, kwargs)
    if answer is not NotImplemented:
        return answer
    function = _method_of(numpys.__name__) if owner is np.ndarray else numpys
    with contextlib.nullcontext() if device is None else Device(device):
        name = _full_name(numpys)
        if name.startswith("scipy.") and _is_on_cpu(args, kwargs):  # where all of SciPy is its own
            return leave_to_host(function, args, kwargs)
        return fall_back(name, function, args, kwargs)
