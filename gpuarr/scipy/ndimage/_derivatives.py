"""Edge filters, Laplacians and the magnitudes of gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.ndimage

from gpuarr import _core, _ufuncs
from gpuarr._compose._operands import cast, on_device
from gpuarr._compose._templates import divided_up, launch
from gpuarr._core import HostOnlyError, ndarray
from gpuarr.scipy._serving import require_supported, serves
from gpuarr.scipy.ndimage._arguments import (
    CONSTANT,
    new_like,
    one_each,
    read_axes,
    read_axis,
    read_input,
    read_mode,
    read_output_as_given,
    read_real,
)
from gpuarr.scipy.ndimage._correlation import correlate1d, correlate_lines, line_of
from gpuarr.scipy.ndimage._smoothing import gaussian_filter
from gpuarr.scipy.ndimage._windows import Pass, holds, spread

_EDGE_THREADS = 128
_EDGE_RUN = 8  # of rows, for a thread


def _edges_of_matrix(
    array: ndarray, axis: int, middle: float, modes: list[int], constant: float
) -> ndarray:
    result = new_like(array, array.dtype)
    height, width = array.shape
    blocks = divided_up(height, _EDGE_RUN) * divided_up(width, _EDGE_THREADS)
    launch(
        "linear_filters::edges",
        (blocks, _EDGE_THREADS),
        (array,),
        (result,),
        (_EDGE_RUN, axis, CONSTANT in modes),
        (height, width, *modes, middle, constant),
    )
    return result


def _edges(input: Any, axis: Any, output: Any, mode: Any, cval: Any, middle: float) -> Any:
    """Differences along the axis, and then sums of three along each other one."""
    array = read_input(input, allow_complex=True)
    along, out = read_axis(axis, array.ndim), read_output_as_given(output, array)
    modes = list(map(read_mode, one_each(mode, array.ndim)))
    if array.ndim == 2 and array.dtype == out.dtype and out.dtype.kind == "f":
        constant = read_real(cval)
        is_suited = array.shape[0] >= _EDGE_RUN and array.shape[1] >= _EDGE_THREADS // 4
        if is_suited and array.size < 2**30 and holds(out.dtype, constant):
            return out.deliver(_edges_of_matrix(array, along, middle, modes, constant))
    passes = [Pass(along, 3, 1, modes[along], line_of([-1, 0, 1]))]
    smoothing = line_of([1, middle, 1])
    passes += [Pass(i, 3, 1, modes[i], smoothing) for i in range(array.ndim) if i != along]
    return out.deliver(correlate_lines(array, passes, out.dtype, cval))


@serves(scipy.ndimage.sobel)
def sobel(
    input: Any, axis: Any = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0
) -> Any:
    return _edges(input, axis, output, mode, cval, 2.0)


@serves(scipy.ndimage.prewitt)
def prewitt(
    input: Any, axis: Any = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0
) -> Any:
    return _edges(input, axis, output, mode, cval, 1.0)


def _combined(
    input: Any, derivative: Callable[..., Any], output: Any, mode: Any, axes: Any, is_norm: bool
) -> Any:
    """The sum or the norm of `derivative(array, axis, output, mode)`, in the output's dtype."""
    array = read_input(input, allow_complex=True)
    out, chosen = read_output_as_given(output, array), read_axes(axes, array.ndim)
    if not chosen:
        return out.deliver(array.astype(out.dtype, order="C"))
    total: Any = None
    for axis, own_mode in zip(chosen, one_each(mode, len(chosen)), strict=True):
        term: Any = cast(derivative(array, axis, out.dtype, own_mode), out.dtype)
        term = term * term if is_norm else term
        total = term if total is None else total + term
    return out.deliver(cast(_ufuncs.sqrt(total), out.dtype) if is_norm else total)


def _callers(function: Any, cval: Any, args: Any, keywords: Any) -> Callable[..., Any]:
    """A derivative of the caller's. It fills an array for the first axis, and then gets a dtype."""
    is_first = True

    def call(array: ndarray, axis: int, output: Any, mode: Any) -> Any:
        try:
            return function(array, axis, output, mode, cval, *args, **(keywords or {}))
        except MemoryError:
            raise
        except Exception as refusal:  # if the kind of array is not the cause, SciPy meets it too
            raise HostOnlyError("the derivative refuses device arrays") from refusal

    def derivative(array: ndarray, axis: int, dtype: np.dtype[Any], mode: Any) -> Any:
        nonlocal is_first
        if not is_first:
            return on_device(call(array, axis, dtype, mode)).copy()  # the caller may keep it
        is_first = False
        output = _core.full(array.shape, 0, dtype, "C", array.device)
        returned = call(array, axis, output, mode)
        # One that answers and leaves the array alone may fill only NumPy's.
        require_supported(returned is None or returned is output or output.any())
        return output.copy()

    return derivative


@serves(scipy.ndimage.generic_laplace)
def generic_laplace(
    input: Any,
    derivative2: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    extra_arguments: Any = (),
    extra_keywords: Any = None,
    *,
    axes: Any = None,
) -> Any:
    derivative = _callers(derivative2, cval, extra_arguments, extra_keywords)
    return _combined(input, derivative, output, mode, axes, is_norm=False)


@serves(scipy.ndimage.generic_gradient_magnitude)
def generic_gradient_magnitude(
    input: Any,
    derivative: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    extra_arguments: Any = (),
    extra_keywords: Any = None,
    *,
    axes: Any = None,
) -> Any:
    own = _callers(derivative, cval, extra_arguments, extra_keywords)
    return _combined(input, own, output, mode, axes, is_norm=True)


@serves(scipy.ndimage.laplace)
def laplace(
    input: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *, axes: Any = None
) -> Any:
    def derivative(array: ndarray, axis: int, dtype: np.dtype[Any], own_mode: Any) -> Any:
        return correlate1d.on_device(array, [1, -2, 1], axis, dtype, own_mode, cval)

    return _combined(input, derivative, output, mode, axes, is_norm=False)


def _gaussian_derivative(
    sigma: Any, order: int, cval: Any, options: dict[str, Any]
) -> Callable[..., Any]:
    require_supported(options.keys() <= {"truncate", "radius"})

    def derivative(array: ndarray, axis: int, dtype: np.dtype[Any], mode: Any) -> Any:
        orders = spread([order], [axis], array.ndim, 0)
        return gaussian_filter.on_device(array, sigma, orders, dtype, mode, cval, **options)

    return derivative


@serves(scipy.ndimage.gaussian_laplace)
def gaussian_laplace(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Any:
    array = read_input(input, allow_complex=True)
    chosen = read_axes(axes, array.ndim)
    sigmas = one_each(sigma, len(chosen))
    if len(chosen) < array.ndim:
        sigmas = spread(sigmas, chosen, array.ndim, 0)
    derivative = _gaussian_derivative(sigmas, 2, cval, kwargs)
    return _combined(array, derivative, output, mode, chosen, is_norm=False)


@serves(scipy.ndimage.gaussian_gradient_magnitude)
def gaussian_gradient_magnitude(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Any:
    derivative = _gaussian_derivative(sigma, 1, cval, kwargs)
    return _combined(input, derivative, output, mode, axes, is_norm=True)
