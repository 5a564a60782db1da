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
from gpuarr._runtime._warnings import HostFallbackWarning, warn

# A function that looks for one of these has a way of its own with other libraries' arrays.
_PROTOCOLS = frozenset(
    """__array__ __array_function__ __array_interface__ __array_namespace__
    __cuda_array_interface__ __dlpack__""".split()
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


def class_for_library(array: ndarray) -> type:
    """`array.__class__` in a host library."""
    frame = sys._getframe(1)
    module = frame.f_globals["__name__"]
    knows = module.partition(".")[0] in _KNOWING and not module.startswith("numpy.testing")
    return np.ndarray if not knows and frame.f_lasti in _class_tests(frame.f_code) else type(array)


def hand_over(result: ndarray, is_new: bool) -> ndarray | NDArray[Any]:
    """What a library with compiled parts gets for an array that it has computed, or a view."""
    if result.size > LARGE and not is_new:
        return result
    report_download(result)
    if result.size > LARGE:
        package = sys._getframe(1).f_globals["__name__"].partition(".")[0]
        warn(HostFallbackWarning(f"{package} gets NumPy's arrays, so its work moves to the host"))
    return result.get() if is_new else result._alias()


def refuse_as_dtype(self: ndarray) -> np.dtype[Any]:
    """NumPy would take any object's `dtype`, so an `output=` could pass for one, and stay empty."""
    if not self._is_scalar:
        raise TypeError("Cannot construct a dtype from an array")
    return self.dtype
