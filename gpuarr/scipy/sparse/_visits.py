"""Having SciPy make a call, on matrices of its own whose arrays are aliases of ours."""

from __future__ import annotations

from collections.abc import Callable
from types import GeneratorType
from typing import Any

import numpy as np
from scipy.sparse import issparse

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._exchange._fallback import fits_device
from gpuarr._runtime._devices import Device
from gpuarr._runtime._memory import count_fallback
from gpuarr.scipy.sparse import _patterns
from gpuarr.scipy.sparse._fresh import as_fresh, fresh_twin, may_be_fresh
from gpuarr.scipy.sparse._host_formats import as_ours
from gpuarr.scipy.sparse._lending import lend, shares_numpys, take_back
from gpuarr.scipy.sparse._storage import (
    FIELDS,
    Matrix,
    arrays_of,
    counterparts,
    from_scipy,
    is_resident,
    store,
    to_scipy,
)

# Arguments of these types need no look.
PLAIN = frozenset((int, float, bool, str, slice, type(None)))


def may_hold_operands(value: object) -> bool:
    """A long list that starts with a number is data, and is not worth searching."""
    if type(value) is np.ndarray:
        return bool(value.dtype.kind == "O")
    if type(value) is not list and type(value) is not tuple:
        return False
    return len(value) < 100 or not isinstance(value[0], int | float | complex | np.generic)


class Visit:
    def __init__(self, device: Device, by_library: bool, checks: bool, is_apart: bool) -> None:
        self._leaves_fresh = is_apart and not by_library
        self._device, self._by_library, self._checks = device, by_library, checks
        self._uploads = not shares_numpys(by_library)
        # By the id of each matrix: itself, SciPy's, the first attributes of that, and whether its
        # indices are known to be good.
        self._guests: dict[int, tuple[Matrix, Any, dict[str, Any], bool]] = {}
        self._only_reads = False  # its dense arguments, as an operator does
        # Each argument and its stand-in, by the latter's id.
        self._given: dict[int, tuple[Any, Any]] = {}

    def _twin(self, matrix: Matrix) -> Any:
        if matrix._fresh_for is not None:
            return fresh_twin(matrix)
        if id(matrix) not in self._guests:
            is_good = _patterns.known(matrix) is not None
            # A library that holds the index arrays answers for them, as with SciPy's matrices.
            is_held = self._by_library and None in _patterns.stamp_of(matrix)
            self._uploads &= is_resident(matrix)  # results may share its NumPy arrays
            twin = to_scipy(matrix, lend)
            if self._checks and not is_good and not is_held:
                is_good = bool(_patterns.check(twin, arrays_of(twin)))
            self._guests[id(matrix)] = matrix, twin, dict(twin.__dict__), is_good and self._checks
        return self._guests[id(matrix)][1]

    def _for_scipy(self, value: Any) -> Any:
        if type(value) in PLAIN:
            return value
        if isinstance(value, Matrix):
            host = self._twin(value)
        elif isinstance(value, ndarray):
            is_read = value._is_scalar or self._only_reads
            host = value.get()[()] if is_read else lend(value)
        elif may_hold_operands(value) and type(value) is not np.ndarray:
            return type(value)(map(self._for_scipy, value))
        else:
            host = value
            self._leaves_fresh &= not issparse(value)  # its indices have not been checked
        self._given[id(host)] = value, host
        return host

    def _views_numpys_argument(self, array: Any) -> bool:
        """As the result of `todense(out=)` does."""
        given = (x for x, _ in self._given.values() if isinstance(x, np.ndarray))
        return array.base is not None and any(np.may_share_memory(array, x) for x in given)

    def bring_back(self, value: Any) -> Any:
        if type(value) in counterparts and id(value) not in self._given:
            if self._leaves_fresh and may_be_fresh(value):
                return as_fresh(value, self._device)
            return from_scipy(value, self._device, self._uploads)
        if type(value) is tuple:
            return tuple(map(self.bring_back, value))
        if type(value) is GeneratorType:
            return map(Visit(self._device, self._by_library, False, False).bring_back, value)
        if isinstance(value, np.generic):
            is_kept = self._by_library or not fits_device(value)
            return value if is_kept else _core.adopt_scalar(value, self._device)
        if id(value) in self._given:
            return self._given[id(value)][0]
        if type(value) is np.ndarray and self._views_numpys_argument(value):
            return value
        return value if self._by_library else as_ours(take_back(value, self._device))

    def _write_back(self) -> list[tuple[Matrix, _patterns.Pattern]]:
        """SciPy may have sorted the entries in place, so no more is known than that they fit."""
        good = []
        for matrix, twin, before, is_good in self._guests.values():
            for name, value in twin.__dict__.items():
                if name in before and value is before[name]:
                    continue
                if name in FIELDS[matrix._format]:
                    store(matrix, name, value, self._device, self._uploads)
                else:
                    matrix.__dict__[name] = value
            if is_good and matrix._format != "dia":
                count = twin.data.size if matrix._format == "coo" else twin.indptr.item(-1)
                good.append((matrix, _patterns.Pattern(count)))
        self._guests.clear()
        self._given.clear()
        return good

    def _call(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        options = {name: self._for_scipy(value) for name, value in kwargs.items()}
        return self.bring_back(function(*map(self._for_scipy, args), **options))

    def run(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        count_fallback()
        self._only_reads = function.__name__.startswith("__") and function.__name__ != "__init__"
        try:
            result = _core.call_as_fallback(self._call, function, args, kwargs)
        finally:
            good = self._write_back()
        for matrix, pattern in good:  # only now, since the end of an alias counts as a write
            _patterns.remember(matrix, pattern, is_on_host=True)
        return result
