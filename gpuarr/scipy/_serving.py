"""Who makes a call of one of SciPy's functions: a device version of ours, or SciPy itself."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable
from types import ModuleType
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from gpuarr import _core
from gpuarr._compose._operands import device_of
from gpuarr._core import HostOnlyError, ndarray
from gpuarr._exchange._fallback import fall_back, fits_device, leave_to_host
from gpuarr._exchange._mirrors import mirror
from gpuarr._exchange._routing import fall_through, has_hooks, takes
from gpuarr._runtime._devices import Device, default_device
from gpuarr._runtime._recording import state

_Function = TypeVar("_Function", bound=Callable[..., Any])

# How the parameters begin with which SciPy writes to an argument, at times even a read-only one.
_WRITING = ("overwrite", "out", "distances", "indices")


class InvalidCallError(Exception):
    """SciPy refuses these arguments too, and will be asked so that the error is its own."""


class Served(Protocol[_Function]):
    __call__: _Function
    on_device: _Function  # for other device versions to compose


def require_valid(condition: object) -> None:
    if not condition:
        raise InvalidCallError


def require_supported(condition: object) -> None:
    """Otherwise SciPy makes the call, with a warning if it is large. Nothing may be written yet."""
    if not condition:
        raise HostOnlyError("there is no device version of this call")


def read_integer(value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise InvalidCallError from None


def is_for_scipy(device: Device, size: int) -> bool:
    """Whether work on so many elements is best left to SciPy. A capture cannot hold its calls."""
    is_small = size <= _core.set_budgets()["small_size"] != 0
    return device.kind == "cpu" or (is_small and state.recorder is None)


def _is_plain(array: Any) -> bool:
    return type(array) is ndarray or (fits_device(array) and array.dtype.isnative)


def _is_foreign(value: object) -> bool:
    """Whether it is another library's object with rules of its own, such as a Series."""
    is_ours = type(value).__module__.startswith("gpuarr")
    return not is_ours and not isinstance(value, np.ndarray | np.generic) and has_hooks(value)


def _size(function: Callable[..., Any] | None, args: Any, kwargs: Any) -> int:
    """Arguments that the function cannot make sense of are left for others to refuse."""
    try:
        return 0 if function is None else int(function(*args, **kwargs))
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError):
        return 0


def _largest(size: Any, arrays: list[Any], args: Any, kwargs: Any) -> int:
    largest = _size(size, args, kwargs)
    for array in arrays:
        largest = max(largest, array.size)
    return largest


def _twin(theirs: Any, size: Any) -> Callable[..., Any]:
    """SciPy's function as the extension offers it small calls: see src/python/twins.c."""
    names = [*inspect.signature(theirs).parameters]
    writing = {name for name in names if name.startswith(_WRITING)}
    most_arguments = min(map(names.index, writing), default=len(names))

    def twin(*args: Any, **kwargs: Any) -> Any:
        require_supported(len(args) <= most_arguments and writing.isdisjoint(kwargs))
        arrays = _core.arrays_among((*args, *kwargs.values()))
        require_supported(_largest(size, arrays, args, kwargs) <= _core.set_budgets()["small_size"])
        return theirs(*args, **kwargs)

    return twin


def _serve(
    ours: Any, theirs: Any, size: Any, classes: tuple[type, ...], args: Any, kwargs: Any
) -> Any:
    given = (*args, *kwargs.values())
    arrays = _core.arrays_among(given)
    device = device_of(*arrays) or default_device()
    if is_for_scipy(device, _largest(size, arrays, args, kwargs)):
        return leave_to_host(theirs, args, kwargs)
    has_foreign = any(_is_foreign(x) and not isinstance(x, classes) for x in given)
    if has_foreign or not all(map(_is_plain, arrays)):
        return fall_through(None, theirs, args, kwargs)
    try:
        with device:
            return ours(*args, **kwargs)
    except InvalidCallError:
        is_invalid = True
    except HostOnlyError:
        is_invalid = False
    except TypeError:
        if takes(ours, args, kwargs):
            raise
        is_invalid = not takes(theirs, args, kwargs)  # or it has a keyword that ours lacks
    if is_invalid:
        return leave_to_host(theirs, args, kwargs)
    return fall_back(f"SciPy's {theirs.__name__}", theirs, args, kwargs)


def serves(
    theirs: Any, size: Callable[..., int] | None = None, classes: tuple[type, ...] = ()
) -> Callable[[_Function], Served[_Function]]:
    """Makes a device version public, in place of SciPy's function.

    It is called only on a GPU, which is then the default device, and if no array is host-only.
    Arrays may still be NumPy's, or lists. A call is small if all its arrays are, and so is what
    `size` gives for its arguments. Of other libraries' objects, it takes those of `classes`.
    """

    def publish(ours: _Function) -> Served[_Function]:
        def call(*args: Any, **kwargs: Any) -> Any:
            return _serve(ours, theirs, size, classes, args, kwargs)

        call.__qualname__ = theirs.__name__  # for its repr
        if isinstance(theirs, np.ufunc):
            function = _core.Function(call)
        else:
            function = _core.Function(call, _twin(theirs, size), theirs.__name__)
        functools.update_wrapper(function, theirs, updated=())
        vars(function).update(on_device=ours, __qualname__=theirs.__name__)
        return cast(Served[_Function], function)

    return publish


def complete(module: dict[str, Any], theirs: ModuleType) -> None:
    """Give the module with these globals all other names of SciPy's, and be the home of its own."""
    for name, value in module.items():
        if not name.startswith("_") and hasattr(value, "on_device"):
            value.__module__ = module["__name__"]  # for pickles
    mirror(module, theirs)
