"""Who is asking for a matrix's arrays, and lending those to code that needs NumPy's."""

from __future__ import annotations

import dis
import functools
import sys
import weakref
from types import CodeType, FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._exchange._fallback import fits_device
from gpuarr._runtime import _running
from gpuarr._runtime._callers import Kind, kind_of_module
from gpuarr._runtime._devices import Device

_LOAD_ATTRIBUTE = dis.opmap["LOAD_ATTR"]

# By the modules' names. Compiled code has no frame, and so seems to be the code that called it.
_is_library: dict[object, bool] = {"gpuarr._exchange._fallback": True}

# By the id of each alias that is alive: a reference to it, and the array that it stands for.
_lent: dict[int, tuple[object, ndarray]] = {}


def is_library(frame: FrameType) -> bool:
    """Whether this code is written for SciPy's matrices. All libraries' sparse code is."""
    name = frame.f_globals.get("__name__")
    answer = _is_library.get(name)
    if answer is None:
        kind = kind_of_module(frame.f_globals)
        answer = _is_library[name] = kind not in (Kind.USERS_CODE, Kind.OWN_CODE)
    return answer


@functools.lru_cache(maxsize=1024)
def _calls(code: CodeType) -> frozenset[int]:
    """The offsets of its calls, except those that only ask for an attribute."""
    instructions = [(i, i.positions) for i in dis.get_instructions(code) if i.positions]
    asking = ("getattr", "hasattr", "setattr")
    starts = {(at.lineno, at.col_offset) for i, at in instructions if i.argval in asking}
    calls = [(i.offset, at) for i, at in instructions if "CALL" in i.opname]
    # A call starts where the name of its function does, and so does a later call of its result.
    firsts = {(at.lineno, at.col_offset): at for _, at in reversed(calls)}
    asks = {firsts.get(start) for start in starts}
    return frozenset(offset for offset, at in calls if at not in asks)


def is_library_asking(frame: FrameType) -> bool:
    """For an attribute. If the frame is making a call, it is compiled code that asks."""
    if is_library(frame):
        return True
    code, offset = frame.f_code, frame.f_lasti
    return code.co_code[offset] != _LOAD_ATTRIBUTE and offset in _calls(code)


def shares_numpys(by_library: bool) -> bool:
    """Whether this caller expects a matrix to share the NumPy arrays that it is given."""
    return by_library or _running.is_on


def _references(holder: Any, key: Any) -> int:
    return sys.getrefcount(holder[key])


_ONLY_ONE = _references([object()], 0)


def is_shared(holder: Any, key: Any) -> bool:
    """Whether anything but `holder[key]` leads to that array's memory, or to that tuple's."""
    if _references(holder, key) > _ONLY_ONE:
        return True
    value = holder[key]
    if type(value) is tuple:
        return any(is_shared(value, i) for i in range(len(value)))
    while isinstance(value, np.ndarray | ndarray):
        box = [value.base]
        if box[0] is None:
            return False
        if _references(box, 0) > _ONLY_ONE + 1:
            return True
        value = box.pop()
    return type(value).__name__ not in ("bytes", "PyCapsule")


def lend(array: ndarray) -> NDArray[Any]:
    """An alias, which `take_back` will know."""
    alias = array._alias()
    key = id(alias)
    _lent[key] = weakref.ref(alias, functools.partial(_lent.pop, key)), array
    return alias


def _address(host: NDArray[Any]) -> int:
    return int(host.__array_interface__["data"][0])


def _viewed(host: NDArray[Any]) -> ndarray | None:
    """The device's view of the same elements, if these lie in an alias."""
    alias: Any = host
    while id(alias) not in _lent:
        alias = alias.base
        if not isinstance(alias, np.ndarray):
            return None
    array = _lent[id(alias)][1]
    is_alike = (host.shape, host.strides, host.dtype) == (array.shape, array.strides, array.dtype)
    if is_alike and (host is alias or array._c_contiguous):
        return array
    if host.size == 0:
        return _core.asarray(host, device=array.device)
    return array._reinterpret(
        host.dtype, host.shape, host.strides, _address(host) - _address(alias)
    )


def take_back(value: Any, device: Device | None, uploads: bool = True) -> Any:
    """The device array for NumPy's, if there can be one. Only an alias needs no upload."""
    if type(value) is not np.ndarray or not fits_device(value) or not value.dtype.isnative:
        return value
    array = _viewed(value)
    if array is not None:
        return array
    return _core.asarray(value, device=device) if uploads else value
