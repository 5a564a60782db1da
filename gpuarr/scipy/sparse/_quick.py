"""Calls that programs repeat in loops, made by SciPy without the cost of a general call."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device
from gpuarr._runtime._memory import count_fallback
from gpuarr._runtime._recording import state
from gpuarr.scipy import _serving
from gpuarr.scipy.sparse._fresh import APART, copy_to_read, fresh_twin, kept_copy, make_fresh
from gpuarr.scipy.sparse._patterns import known, pattern_of
from gpuarr.scipy.sparse._storage import Matrix, arrays_of, is_resident, warn_of_download
from gpuarr.scipy.sparse._visits import PLAIN, Visit

DECLINED: Any = object()

_INDEXING = frozenset(("__getitem__", "getrow", "getcol"))
# These leave a canonical matrix as it is, and use none of its attributes but the arrays and shape.
_READING = APART - set(
    """__imul__ __itruediv__ __setitem__ __str__ eliminate_zeros sort_indices
    sum_duplicates""".split()
)

_REALS = (float, int, np.floating, np.integer)
_LONGEST_SEARCH = 256

# A large matrix is copied to the host once its reads have taken about as long as that will.
_FEWEST_READS = 16
_ENTRIES_A_READ = 2**16


def _plain(value: Any) -> Any:
    """A number, a slice or a pair of those, for SciPy."""
    if type(value) in PLAIN or isinstance(value, np.generic):
        return value
    if type(value) is tuple and len(value) == 2:
        first, second = _plain(value[0]), _plain(value[1])
        return DECLINED if first is DECLINED or second is DECLINED else (first, second)
    return value.get()[()] if type(value) is ndarray and value._is_scalar else DECLINED


def _device(matrix: Matrix) -> Device | None:
    data = matrix.__dict__["data"]
    return data.device if type(data) is ndarray and len(matrix._shape) == 2 else matrix._fresh_for


def _is_small(name: str, matrix: Matrix, device: Device) -> bool:
    rows, columns = matrix._shape
    extent = rows * columns if name in ("toarray", "todense") else max(rows, columns)
    return _serving.is_for_scipy(device, max(matrix.__dict__["data"].size, extent))


def _is_within_a_line(name: str, matrix: Matrix, key: Any) -> bool:
    """Then SciPy's time does not depend on the matrix's size, unless it has to insert."""
    if name in ("getrow", "getcol"):
        return matrix._format == ("csr" if name == "getrow" else "csc")
    if name not in ("__getitem__", "__setitem__") or matrix._format not in ("csr", "csc"):
        return False
    line = (key if type(key) is tuple else (key, None))[matrix._format == "csc"]
    return isinstance(line, int | np.integer)


def _has_been_read_often(matrix: Matrix) -> bool:
    pattern_of(matrix)
    last, data = known(matrix), matrix.__dict__["data"]
    if last is None or not data._version:
        return False
    last.reads += 1
    return bool(last.reads > _FEWEST_READS + data.size // _ENTRIES_A_READ)


def _for_scipy(name: str, matrix: Matrix, is_small: bool = True) -> Any:
    if matrix._fresh_for is not None:
        return fresh_twin(matrix)
    if name == "__setitem__" and is_resident(matrix) and make_fresh(matrix):
        held = matrix.__dict__
        warn_of_download("SciPy's sparse __setitem__", held["data"].size, held["_fresh_for"])
        return fresh_twin(matrix)
    if name not in _READING:
        return DECLINED
    theirs = kept_copy(matrix)
    if theirs is None:
        if not (is_resident(matrix) and (is_small or _has_been_read_often(matrix))):
            return DECLINED
        theirs = copy_to_read(matrix)
    is_safe = name in _INDEXING or (matrix._format != "dia" and theirs.has_canonical_format)
    return theirs if is_safe else DECLINED


def _operand(name: str, value: Any, device: Device) -> Any:
    if not isinstance(value, Matrix):
        return _plain(value)
    if name in _READING and _device(value) is device and _is_small(name, value, device):
        return _for_scipy("copy", value)
    return DECLINED


def _is_integer(value: object) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def _stored_at(matrix: Matrix, key: Any) -> int | None:
    """Where in `data` an element is, if it is stored just once."""
    if type(key) is not tuple or matrix._format not in ("csr", "csc"):
        return None
    line, place = key if matrix._format == "csr" else key[::-1]
    if not (_is_integer(line) and _is_integer(place)):
        return None
    if matrix._fresh_for is None:
        if not is_resident(matrix):
            return None
        pattern_of(matrix)  # which checks the indices
    _, indices, indptr = arrays_of(matrix)
    if not 0 <= line < len(indptr) - 1:
        return None
    start, end = indptr[line : int(line) + 2].tolist()
    if end - start > _LONGEST_SEARCH:
        return None
    places = indices[start:end].tolist()
    return start + places.index(place) if places.count(place := int(place)) == 1 else None


def _use_element(name: str, matrix: Matrix, given: list[Any]) -> Any:
    """Reads or writes a stored one where it lies. SciPy would be slower, and need all of them."""
    data = matrix.__dict__["data"]
    is_write = name == "__setitem__" and isinstance(given[-1], _REALS)
    if not (is_write or name == "__getitem__") or data.dtype.kind not in "fc":
        return DECLINED
    if (at := _stored_at(matrix, given[0])) is None:
        return DECLINED
    if not is_write:
        return data.dtype.type(data.item(at) + 0)  # SciPy takes a sum, which has no negative zero
    data[at] = given[1]
    return None


def _by_scipy(function: Any, name: str, matrix: Matrix, given: list[Any], is_small: bool) -> Any:
    theirs = _for_scipy(name, matrix, is_small)
    if theirs is DECLINED:
        return DECLINED
    count_fallback()
    result = _core.call_as_fallback(function, theirs, *given)
    return matrix if result is theirs else result


def quick_call(function: Any, args: Any, kwargs: dict[str, Any], by_library: bool) -> Any:
    """For a method whose results are apart from the matrix. It may give DECLINED."""
    name, matrix, given = function.__name__, args[0], []
    device = _device(matrix)
    if device is None or state.recorder is not None:
        return DECLINED
    is_small = _is_small(name, matrix, device)
    if not (is_small or (len(args) > 1 and _serving.is_for_scipy(device, 1))):
        return DECLINED
    for value in args[1:]:
        given.append(_operand(name, value, device) if is_small else _plain(value))
        if given[-1] is DECLINED:
            return DECLINED
    if kwargs:
        if not PLAIN.issuperset(map(type, kwargs.values())):
            return DECLINED
        function = functools.partial(function, **kwargs)
    if not (is_small or _is_within_a_line(name, matrix, given[0])):
        return DECLINED
    result = _use_element(name, matrix, given)
    if result is DECLINED:
        result = _by_scipy(function, name, matrix, given, is_small)
    if result is DECLINED or result is None or result is matrix:
        return result
    if type(result) is np.float64 and not by_library:
        return _core.adopt_scalar(result, device)
    return Visit(device, by_library, False, True).bring_back(result)
