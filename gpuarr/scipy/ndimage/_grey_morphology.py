"""Erosion and dilation of grey levels, and what is made of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.ndimage

from gpuarr._compose._operands import cast
from gpuarr._core import ndarray
from gpuarr.scipy._serving import require_valid, serves
from gpuarr.scipy.ndimage._arguments import Output, read_axes, read_input, read_output_for
from gpuarr.scipy.ndimage._extremes import extremes, read_element
from gpuarr.scipy.ndimage._windows import between_passes


class _Call:
    """The arguments, which are the same for all these functions."""

    def __init__(
        self,
        input: Any,
        size: Any,
        footprint: Any,
        structure: Any,
        output: Any,
        mode: Any,
        cval: Any,
        origin: Any,
        axes: Any,
    ) -> None:
        self.array = read_input(input)
        self.out = read_output_for(output, self.array)
        self.axes = read_axes(axes, self.array.ndim)
        self.element = read_element(size, footprint, structure, origin)
        self.mode, self.cval = mode, cval
        self.between = between_passes(self.array.dtype)

    def eroded(self, array: ndarray, dtype: np.dtype[Any]) -> ndarray:
        return extremes(array, self.element, dtype, self.mode, self.cval, self.axes, False)

    def dilated(self, array: ndarray, dtype: np.dtype[Any]) -> ndarray:
        element = self.element.turned(len(self.axes))
        return extremes(array, element, dtype, self.mode, self.cval, self.axes, True)

    def erosion(self) -> ndarray:
        return self.eroded(self.array, self.out.dtype)

    def dilation(self) -> ndarray:
        return self.dilated(self.array, self.out.dtype)

    def opening(self) -> ndarray:
        return self.dilated(self.eroded(self.array, self.between), self.out.dtype)

    def closing(self) -> ndarray:
        return self.eroded(self.dilated(self.array, self.between), self.out.dtype)

    def both(self) -> tuple[Any, Any]:
        """The dilation and the erosion. Of outputs, SciPy then heeds only an array."""
        if self.out.array is None:
            self.out = Output(self.array.dtype)
        return self.dilated(self.array, self.array.dtype), self.erosion()

    def kept(self, values: Any) -> Any:
        """As a ufunc writes them to the output."""
        require_valid(np.can_cast(values.dtype, self.out.dtype, "same_kind"))
        return cast(values, self.out.dtype)

    def gradient(self) -> Any:
        dilation, erosion = self.both()
        return self.kept(dilation - erosion)

    def laplace(self) -> Any:
        dilation, erosion = self.both()
        return self.kept(self.kept(self.kept(dilation + erosion) - self.array) - self.array)

    def difference(self, larger: Any, smaller: Any) -> Any:
        are_flags = larger.dtype.kind == smaller.dtype.kind == "b"
        return self.kept(larger ^ smaller if are_flags else larger - smaller)

    def white_tophat(self) -> Any:
        return self.difference(self.array, self.opening())

    def black_tophat(self) -> Any:
        return self.difference(self.closing(), self.array)


def _served(theirs: Any, compute: Callable[[_Call], ndarray]) -> Any:
    @serves(theirs)
    def function(
        input: Any,
        size: Any = None,
        footprint: Any = None,
        structure: Any = None,
        output: Any = None,
        mode: Any = "reflect",
        cval: Any = 0.0,
        origin: Any = 0,
        *,
        axes: Any = None,
    ) -> Any:
        call = _Call(input, size, footprint, structure, output, mode, cval, origin, axes)
        result = compute(call)
        return call.out.deliver(result)

    return function


grey_erosion = _served(scipy.ndimage.grey_erosion, _Call.erosion)
grey_dilation = _served(scipy.ndimage.grey_dilation, _Call.dilation)
grey_opening = _served(scipy.ndimage.grey_opening, _Call.opening)
grey_closing = _served(scipy.ndimage.grey_closing, _Call.closing)
morphological_gradient = _served(scipy.ndimage.morphological_gradient, _Call.gradient)
morphological_laplace = _served(scipy.ndimage.morphological_laplace, _Call.laplace)
white_tophat = _served(scipy.ndimage.white_tophat, _Call.white_tophat)
black_tophat = _served(scipy.ndimage.black_tophat, _Call.black_tophat)
