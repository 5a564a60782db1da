"""Our arrays in libraries that were written for NumPy's. See also src/python/guests.c."""

from __future__ import annotations

import dis
import functools
import sys
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr._core import ndarray
from gpuarr._exchange._fallback import LARGE
from gpuarr._exchange._transfers import report_download
from gpuarr._runtime._callers import Kind, kind_of_module, package_of
from gpuarr._runtime._recording import state
from gpuarr._runtime._warnings import HostFallbackWarning, warn

# A function that looks for one of these has a way of its own with other libraries' arrays.
_PROTOCOLS = frozenset(
    """__array__ __array_function__ __array_interface__ __array_namespace__
    __cuda_array_interface__ __dlpack__ gpuarr""".split()
)

# These have such ways throughout. NumPy's masked arrays would take our type for a subclass.
_KNOWING = frozenset(("dask", "distributed", "numpy"))


@functools.lru_cache(maxsize=1024)
def _class_tests(code: CodeType) -> frozenset[int]:
    """The offsets of the instructions that may take our array for NumPy's.

    Those are the code's own calls of isinstance. Compiled code that asks during any other call
    must hear the truth, since it may go on to read the object as NumPy's struct.
    """
    if _PROTOCOLS.intersection((*code.co_names, *(c for c in code.co_consts if type(c) is str))):
        return frozenset()
    instructions = [(i, i.positions) for i in dis.get_instructions(code) if i.positions]
    # A call starts where the name of its function does.
    starts = {(at.lineno, at.col_offset) for i, at in instructions if i.argval == "isinstance"}
    return frozenset(
        i.offset
        for i, at in instructions
        if i.opname == "MATCH_CLASS" or (at.lineno, at.col_offset) in starts
    )


def _knows_other_arrays(module: dict[str, Any], kind: int) -> bool:
    if package_of(module["__name__"]) in _KNOWING:
        return not module["__name__"].startswith(("numpy.ctypeslib", "numpy.testing"))
    # Much of such a library is still written for NumPy alone. The rest imports `array_namespace`.
    return kind == Kind.DEVICE_LIBRARY and "namespace" in " ".join(module)


def class_for_library(array: ndarray, kind: int) -> type:
    """`array.__class__` in a library of this kind."""
    frame = sys._getframe(1)
    is_test = frame.f_lasti in _class_tests(frame.f_code)
    return np.ndarray if is_test and not _knows_other_arrays(frame.f_globals, kind) else type(array)


def hand_over(result: ndarray, is_new: bool, is_needed: bool) -> ndarray | NDArray[Any]:
    """What a library with compiled parts gets for a result. Large work stays on the device."""
    if result.size > LARGE and not is_needed:
        return result
    report_download(result)
    if result.size > LARGE:
        warn(HostFallbackWarning("this library needs NumPy's array, so its work moves to the host"))
    return result.get() if is_new else result._alias()


def hand_over_output(output: ndarray, module: dict[str, Any]) -> ndarray | NDArray[Any]:
    """What a module gets of `zeros_like` and its kin, which make what compiled parts fill."""
    is_needed = output.size > LARGE and kind_of_module(module) is Kind.COMPILED_LIBRARY
    return hand_over(output, True, True) if is_needed and state.recorder is None else output


def refuse_as_dtype(self: ndarray) -> np.dtype[Any]:
    """NumPy would take any object's `dtype`, so an `output=` could pass for one, and stay empty."""
    if not self._is_scalar:
        raise TypeError("Cannot construct a dtype from an array")
    return self.dtype
