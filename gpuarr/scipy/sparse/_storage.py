"""How our matrices hold their arrays.

A matrix has the attributes of SciPy's, under the same names. Its arrays are device arrays, except
those that a library, or a program under `run`, has given it: these stay NumPy's for as long as
anything else refers to them, and so may write to them. So do those of a dtype that no device holds.

A result that SciPy has computed is *fresh*: its arrays are NumPy's, valid, and held by nothing
else. They are uploaded only when somebody asks for one, or could come to share it.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from gpuarr._core import ndarray
from gpuarr._exchange._fallback import LARGE
from gpuarr._exchange._transfers import report_download
from gpuarr._runtime._devices import Device
from gpuarr._runtime._recording import refuse_in_capture, state
from gpuarr._runtime._warnings import HostFallbackWarning, warn
from gpuarr.scipy.sparse._lending import (
    is_library_asking,
    is_shared,
    lend,
    shares_numpys,
    take_back,
)

# The attributes of each format that hold arrays. `coords` is a tuple of them.
FIELDS = {
    "csr": ("data", "indices", "indptr"),
    "csc": ("data", "indices", "indptr"),
    "coo": ("data", "coords"),
    "dia": ("data", "offsets"),
}

# Our class for each of SciPy's, and for each format and whether it is an array.
counterparts: dict[type, Any] = {}
classes: dict[tuple[str, bool], Any] = {}


class Matrix:
    """The base of our classes, of the arrays too."""

    _scipy_class: ClassVar[Any]
    _is_array: ClassVar[bool]
    _format: str
    _shape: tuple[int, ...]
    _known: Any = None  # see _patterns.py
    _fresh_for: Device | None = None  # the device of a fresh matrix
    _takes_device_arrays = True  # so their operators leave the work to ours

    if TYPE_CHECKING:  # the rest comes from SciPy's class

        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: Any) -> None: ...


def mapped(convert: Callable[[Any], Any], field: Any) -> Any:
    return tuple(map(convert, field)) if isinstance(field, tuple | list) else convert(field)


def arrays_of(matrix: Any) -> tuple[Any, ...]:
    """As they are held, by our matrix or by SciPy's: the values, and then the index arrays."""
    held = matrix.__dict__
    if "indptr" in held:
        return held["data"], held["indices"], held["indptr"]
    return (held["data"], *held["coords"]) if "coords" in held else (held["data"], held["offsets"])


def home_of(matrix: Matrix) -> Device | None:
    for name in FIELDS[matrix._format]:
        field = matrix.__dict__.get(name)
        for array in field if isinstance(field, tuple) else (field,):
            if isinstance(array, ndarray):
                return array.device
    return None


def is_resident(matrix: Matrix) -> bool:
    return set(map(type, arrays_of(matrix))) == {ndarray}


def _has_shared_numpys(matrix: Matrix) -> bool:
    held = matrix.__dict__
    for name in held.keys() & FIELDS[matrix._format]:
        kinds = set(map(type, held[name])) if name == "coords" else {type(held[name])}
        if np.ndarray in kinds and is_shared(held, name):
            return True
    return False


def upload_rest(matrix: Matrix) -> None:
    """While one of NumPy's arrays is shared, SciPy makes all calls, and so needs the others too."""
    held, device = matrix.__dict__, matrix._fresh_for or home_of(matrix)
    if state.recorder is not None and not is_resident(matrix):  # only replays would fill them
        refuse_in_capture("upload a sparse matrix's arrays: read its `data` beforehand")
    if matrix._fresh_for is None and _has_shared_numpys(matrix):
        return
    for name in held.keys() & FIELDS[matrix._format]:
        held[name] = mapped(lambda array: take_back(array, device), held[name])
    held.pop("_fresh_for", None)


def settle(matrix: Matrix) -> None:
    """It is no longer fresh after this."""
    if matrix._fresh_for is not None:
        upload_rest(matrix)


def store(matrix: Matrix, name: str, field: Any, device: Device | None, uploads: bool) -> None:
    held = matrix.__dict__
    field = mapped(lambda array: take_back(array, device, uploads), field)
    if name != "data" and field is not held.get(name):
        held.pop("_known", None)
    held[name] = field


def warn_of_download(what: str, size: int, device: Device) -> None:
    if size > LARGE and device.kind != "cpu":
        warn(HostFallbackWarning(f"gpuarr cannot run {what} on the device, so it runs on the host"))


def for_library(array: Any) -> Any:
    if not isinstance(array, ndarray):
        return array
    report_download(array)
    warn_of_download("this library's work on a sparse matrix", array.size, array.device)
    return lend(array)


def _as_array(value: Any) -> Any:
    return value if isinstance(value, ndarray | np.ndarray) else np.asarray(value)


class Field:
    """An attribute that holds arrays: device arrays, but NumPy's to a library."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, matrix: Matrix | None, owner: type | None = None) -> Any:
        if matrix is None:
            return self
        if self._name not in matrix.__dict__:
            raise AttributeError(self._name)
        return self.read(matrix, is_library_asking(sys._getframe(1)))

    def read(self, matrix: Matrix, by_library: bool) -> Any:
        settle(matrix)
        held = matrix.__dict__
        if by_library:
            return mapped(for_library, held[self._name])
        if type(held[self._name]) is not ndarray:
            upload_rest(matrix)
        return held[self._name]

    def __set__(self, matrix: Matrix, value: Any) -> None:
        settle(matrix)
        field = tuple(map(_as_array, value)) if self._name == "coords" else _as_array(value)
        shares = shares_numpys(is_library_asking(sys._getframe(1)))
        store(matrix, self._name, field, home_of(matrix), not shares)


class Coordinate:
    """`row` or `col`, which is one of `coords`."""

    def __init__(self, axis: int) -> None:
        self._axis = axis

    def __get__(self, matrix: Matrix | None, owner: type | None = None) -> Any:
        if matrix is None:
            return self
        by_library = is_library_asking(sys._getframe(1))
        if not by_library or matrix._fresh_for:
            upload_rest(matrix)
        coords = matrix.__dict__["coords"]
        if len(coords) < -self._axis:
            array = coords[-1] * 0
            array.setflags(write=False)
        else:
            array = coords[self._axis]
        return for_library(array) if by_library else array

    def __set__(self, matrix: Matrix, value: Any) -> None:
        settle(matrix)
        coords = list(matrix.__dict__["coords"])
        if len(coords) < -self._axis:
            raise ValueError("cannot set row attribute of a 1-dimensional sparse array")
        coords[self._axis] = _as_array(value).astype(coords[self._axis].dtype, copy=False)
        shares = shares_numpys(is_library_asking(sys._getframe(1)))
        store(matrix, "coords", coords, home_of(matrix), not shares)


def blank(kind: Any, shape: tuple[int, ...], **attributes: Any) -> Matrix:
    """An instance, with no check of anything."""
    matrix: Matrix = object.__new__(kind)
    matrix.__dict__.update({"_shape": shape, "maxprint": 50, **attributes})
    return matrix


def from_scipy(theirs: Any, device: Device | None, uploads: bool = True) -> Matrix:
    matrix: Matrix = object.__new__(counterparts[type(theirs)])
    matrix.__dict__.update(theirs.__dict__)
    for name in FIELDS[matrix._format]:
        store(matrix, name, theirs.__dict__[name], device, uploads)
    return matrix


def to_scipy(matrix: Matrix, convert: Callable[[ndarray], Any]) -> Any:
    """SciPy's matrix, with each device array converted."""
    theirs = object.__new__(matrix._scipy_class)
    held = theirs.__dict__
    held.update(matrix.__dict__)
    held.pop("_known", None)
    for name in FIELDS[matrix._format]:
        if isinstance(field := held[name], ndarray):
            held[name] = convert(field)
        elif name == "coords":
            held[name] = tuple(convert(x) if isinstance(x, ndarray) else x for x in field)
    return theirs
