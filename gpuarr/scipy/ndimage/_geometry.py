"""The geometric transforms: each reads its arguments into a mapping, and resamples by it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import scipy.ndimage
import scipy.special
from numpy.typing import NDArray

from gpuarr._compose._dtypes import FLOAT64
from gpuarr._compose._operands import cast, on_host
from gpuarr._compose._templates import packed
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr._runtime._warnings import warn
from gpuarr._views._transposing import moveaxis
from gpuarr.scipy._serving import read_integer, require_supported, require_valid, serves
from gpuarr.scipy.ndimage._arguments import (
    Output,
    one_each,
    read_axes,
    read_host_array,
    read_input,
    read_output,
    read_real,
)
from gpuarr.scipy.ndimage._resampling import (
    AFFINE,
    LISTED,
    SCALED,
    Mapping,
    Spline,
    read_spline,
    resampled,
)


def _target(array: ndarray, output: Any, shape: Shape) -> Output:
    require_valid(shape and min(shape) >= 0)
    return read_output(output, array.dtype, shape, is_complex=array.dtype.kind == "c")


def _transform(array: ndarray, mapping: Mapping, spline: Spline, output: Any) -> Any:
    target = _target(array, output, mapping.shape)
    return target.deliver(resampled(array, mapping, spline, target.dtype))


def _scaled(shape: Shape, steps: list[tuple[float, float, float]]) -> Mapping:
    return Mapping(SCALED, len(shape), shape, [number for step in steps for number in step])


def _affine(shape: Shape, matrix: NDArray[Any], offsets: Any) -> Mapping:
    rows = zip(offsets, matrix.tolist(), strict=True)
    return Mapping(AFFINE, len(matrix), shape, [x for offset, row in rows for x in (offset, *row)])


@serves(scipy.ndimage.map_coordinates)
def map_coordinates(
    input: Any,
    coordinates: Any,
    output: Any = None,
    order: Any = 3,
    mode: Any = "constant",
    cval: Any = 0.0,
    prefilter: Any = True,
) -> Any:
    array = read_input(input, allow_complex=True)
    spline = read_spline(array, order, mode, cval, prefilter)
    listed = read_input(coordinates)
    require_valid(listed.shape[:1] == (array.ndim,))
    mapping = Mapping(LISTED, array.ndim, listed.shape[1:], listed=cast(listed, FLOAT64))
    return _transform(array, mapping, spline, output)


def _read_affine(matrix: NDArray[Any], offset: Any, ndim: int, shape: Shape) -> Mapping:
    if matrix.shape in ((ndim, ndim + 1), (ndim + 1, ndim + 1)):  # homogeneous
        require_valid(matrix[ndim:].tolist() in ([], [[0] * ndim + [1]]))
        matrix, offset = matrix[:ndim, :ndim], matrix[:ndim, ndim]
    offsets = [read_real(x) for x in one_each(offset, ndim)]
    if matrix.shape == (ndim,) == (len(shape),):
        steps = zip(np.divide(offsets, matrix).tolist(), matrix.tolist(), strict=True)
        return _scaled(shape, [(before, factor, 0.0) for before, factor in steps])
    require_valid(matrix.shape == (ndim, len(shape)))
    return _affine(shape, matrix, offsets)


def _affine_size(
    input: Any, matrix: Any, offset: Any = 0, output_shape: Any = (), *_: Any, **__: Any
) -> int:
    return int(math.prod(output_shape))


@serves(scipy.ndimage.affine_transform, _affine_size)
def affine_transform(
    input: Any,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Any = None,
    output: Any = None,
    order: Any = 3,
    mode: Any = "constant",
    cval: Any = 0.0,
    prefilter: Any = True,
) -> Any:
    array = read_input(input, allow_complex=True)
    spline = read_spline(array, order, mode, cval, prefilter)
    if output_shape is None:
        output_shape = (output if isinstance(output, ndarray | np.ndarray) else array).shape
    require_valid(np.iterable(output_shape))
    shape = tuple(map(read_integer, on_host(output_shape)))
    mapping = _read_affine(read_host_array(matrix, FLOAT64), offset, array.ndim, shape)
    return _transform(array, mapping, spline, output)


@serves(scipy.ndimage.shift)
def shift(
    input: Any,
    shift: Any,
    output: Any = None,
    order: Any = 3,
    mode: Any = "constant",
    cval: Any = 0.0,
    prefilter: Any = True,
) -> Any:
    array = read_input(input, allow_complex=True)
    spline = read_spline(array, order, mode, cval, prefilter)
    steps = [(read_real(-distance), 1.0, 0.0) for distance in one_each(shift, array.ndim)]
    return _transform(array, _scaled(array.shape, steps), spline, output)


def _zoomed_size(input: Any, zoom: Any, *_: Any, **__: Any) -> int:
    factors = on_host(zoom)
    is_one = isinstance(factors, int | float | np.generic)
    return int(input.size * (float(factors) ** input.ndim if is_one else math.prod(factors)))


def _zoom_step(old: int, new: int, grid_mode: Any) -> tuple[float, float, float]:
    """The ends that stay in place are those of the outer cells, or else their centres."""
    if grid_mode:
        return 0.5, old / max(new, 1), -0.5
    return 0.0, (old - 1) / max(new - 1, 1), 0.0


@serves(scipy.ndimage.zoom, _zoomed_size)
def zoom(
    input: Any,
    zoom: Any,
    output: Any = None,
    order: Any = 3,
    mode: Any = "constant",
    cval: Any = 0.0,
    prefilter: Any = True,
    *,
    grid_mode: Any = False,
) -> Any:
    array = read_input(input, allow_complex=True)
    spline = read_spline(array, order, mode, cval, prefilter)
    factors = one_each(zoom, array.ndim)
    require_valid(all(math.isfinite(read_real(factor)) for factor in factors))
    shape = tuple(round(old * x) for old, x in zip(array.shape, factors, strict=True))
    if prefilter and all(factor == 1 for factor in factors):
        target = _target(array, output, shape)
        return target.deliver(array.astype(target.dtype, order="C"))
    require_supported(not grid_mode or array.dtype.kind != "c")  # SciPy then ignores it
    if grid_mode and mode in ("constant", "wrap"):
        warn(UserWarning(f"It is recommended to use mode 'grid-{mode}' with grid_mode=True"))
    steps = [_zoom_step(old, new, grid_mode) for old, new in zip(array.shape, shape, strict=True)]
    return _transform(array, _scaled(shape, steps), spline, output)


def _rotation(plane: Shape, angle: Any, reshape: Any) -> Mapping:
    """About the centres. The products are NumPy's, as SciPy's are, so that they round alike."""
    cosine, sine = scipy.special.cosdg(angle), scipy.special.sindg(angle)
    matrix = np.array([[cosine, sine], [-sine, cosine]])
    shape = plane
    if reshape:
        require_valid(math.isfinite(cosine))
        corners = matrix @ (np.indices((2, 2)).reshape(2, 4) * np.array(plane)[:, None])
        shape = tuple(int(extent + 0.5) for extent in np.ptp(corners, axis=1))
    old_centre, new_centre = (np.array([plane, shape]) - 1) / 2
    return _affine(shape, matrix, (old_centre - matrix @ new_centre).tolist())


@serves(scipy.ndimage.rotate)
def rotate(
    input: Any,
    angle: Any,
    axes: Any = (1, 0),
    reshape: Any = True,
    output: Any = None,
    order: Any = 3,
    mode: Any = "constant",
    cval: Any = 0.0,
    prefilter: Any = True,
) -> Any:
    array = read_input(input, allow_complex=True)
    spline = read_spline(array, order, mode, cval, prefilter)
    angle = on_host(angle)
    read_real(angle)  # only a check: a float32 angle has a float32 sine
    plane = sorted(read_axes(on_host(axes), array.ndim))
    require_valid(axes is not None and len(plane) == 2)
    images = moveaxis(array, plane, (-2, -1))
    mapping = _rotation(images.shape[-2:], angle, reshape)
    shape = list(array.shape)
    shape[plane[0]], shape[plane[1]] = mapping.shape
    target = _target(array, output, tuple(shape))
    turned = resampled(images, mapping, spline, target.dtype)
    return target.deliver(turned if array.ndim == 2 else packed(moveaxis(turned, (-2, -1), plane)))
