"""Host copies of views with gaps, repeats or reversed axes, which keep the view's strides."""

from __future__ import annotations

import contextlib
import mmap
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr._core import ndarray, strip

# Up to here, fetching the gaps too is quicker than gathering the elements.
_SMALL_SPAN = 64 << 10

_MAP_NORESERVE = 0x4000  # Linux's; the module has it from Python 3.13


class _Pages:
    """Host memory for a stretch of an array's bytes. A page costs nothing until it is written.

    The columns of a matrix lie in the same pages, so their copies share them, and later copies
    reuse them. Otherwise each column would cost as much as the matrix.
    """

    def __init__(self, low: int, high: int) -> None:
        self.low, self.high = low, high
        try:
            self._memory = mmap.mmap(-1, high - low, mmap.MAP_PRIVATE | _MAP_NORESERVE)
        except OSError as error:
            raise MemoryError(
                f"no host addresses for a view that spans {high - low} bytes ({error}):"
                " gpuarr.asnumpy(x) makes a compact copy"
            ) from None
        with contextlib.suppress(OSError):  # only advice
            self._memory.madvise(mmap.MADV_NOHUGEPAGE)
        self._lent: weakref.ref[NDArray[Any]] | None = None
        self._version = 0

    def lend(self, low: int, high: int, version: int) -> NDArray[Any] | None:
        """The bytes, unless they miss this stretch, or copies of other contents still use them."""
        lent = None if self._lent is None else self._lent()
        is_same = version != 0 and version == self._version
        if low < self.low or high > self.high or not (lent is None or is_same):
            return None
        if lent is None:
            lent = np.frombuffer(self._memory, np.uint8)
            self._lent, self._version = weakref.ref(lent), version
        return lent


# The latest pages for the views of each array, by its id, until it dies.
_latest: dict[int, _Pages] = {}


def _memory_for(view: ndarray, low: int, high: int, version: int) -> tuple[NDArray[Any], int]:
    """Memory for these bytes of the view's base, and the number of the byte that it starts at."""
    base = view if view.base is None else view.base
    # The count of writes starts again in the memory that `resize` gives an array.
    version = version and hash((version, view._locate()[0], base._changes))
    pages = _latest.get(id(base))
    if pages is None:
        weakref.finalize(base, _latest.pop, id(base), None)
    while pages is None or (memory := pages.lend(low, high, version)) is None:
        row = max(abs(stride) for stride, n in zip(view.strides, view.shape) if n > 1)
        pages = _latest[id(base)] = _Pages(low - row, high + row)
    return memory, pages.low


def copy_view(view: ndarray) -> NDArray[Any]:
    """A NumPy array with the values and strides of a view that is not empty."""
    view = strip(view)
    reaches = [stride * (extent - 1) for stride, extent in zip(view.strides, view.shape)]
    low = sum(reach for reach in reaches if reach < 0)
    high = sum(reach for reach in reaches if reach > 0) + view.itemsize
    distinct = view[tuple(slice(None if stride else 1) for stride in view.strides)]
    if not view._is_pending and high - low <= max(2 * distinct.nbytes, _SMALL_SPAN):
        span = view._reinterpret(view.dtype, (high - low) // view.itemsize, view.itemsize, low)
        return np.ndarray(view.shape, view.dtype, span.get(), -low, view.strides)
    version = view._version
    values = distinct.get()
    first = view._locate()[1]
    version = version if view._version == version else 0  # another thread may have written
    memory, start = _memory_for(view, first + low, first + high, version)
    np.ndarray(values.shape, view.dtype, memory, first - start, view.strides)[...] = values
    return np.ndarray(view.shape, view.dtype, memory, first - start, view.strides)
