"""scipy.fft's cosine and sine transforms: their arguments, axes and norms."""

from collections.abc import Callable
from typing import Any

from gpuarr import _core
from gpuarr._compose._axes import stretch
from gpuarr._compose._operands import map_parts
from gpuarr._compose._templates import packed
from gpuarr._core import ndarray
from gpuarr._views._transposing import moveaxis
from gpuarr.scipy._serving import Served, read_integer, require_valid
from gpuarr.scipy.fft._arguments import (
    as_inexact,
    as_several,
    check_options,
    lengths_and_axes,
    serve_transform,
)
from gpuarr.scipy.fft._cosines import Variant, transform_rows

_INVERSE_TYPES = {1: 1, 2: 3, 3: 2, 4: 4}


def with_length(x: ndarray, axis: int, length: int) -> ndarray:
    """Cut, or padded with zeros, at the end of an axis."""
    if length <= x.shape[axis]:
        return stretch(x, axis, 0, length)
    shape = (*x.shape[:axis], length, *x.shape[axis + 1 :])
    padded = _core.full(shape, 0, x.dtype, "C", x.device)
    stretch(padded, axis, 0, x.shape[axis])[...] = x
    return padded


def _transformed(x: ndarray, lengths: dict[int, int], variant: Variant, power: float) -> ndarray:
    """Each axis in turn becomes the last in memory, so after all of them the order is C again."""
    for axis, length in sorted(lengths.items()):
        x = moveaxis(with_length(x, axis, length), axis, -1)
        x = moveaxis(transform_rows(x, variant, variant.period(length) ** -power), -1, axis)
    return packed(x)


def _family(name: str) -> list[Served[Callable[..., Any]]]:
    """The functions for one axis and for any number."""
    is_inverse, is_sine = name.startswith("i"), name.endswith("st")

    def along_several(
        x: Any,
        type: Any = 2,
        s: Any = None,
        axes: Any = None,
        norm: Any = None,
        overwrite_x: Any = False,
        workers: Any = None,
        orthogonalize: Any = None,
    ) -> ndarray:
        check_options(norm, workers)
        array, number = as_inexact(x), read_integer(type)
        lengths, axes = lengths_and_axes(array, s, axes)
        require_valid(number in _INVERSE_TYPES and orthogonalize in (None, False, True))
        if orthogonalize is None or array.dtype.kind == "c":  # for which SciPy ignores it
            orthogonalize = norm == "ortho"
        variant = Variant(_INVERSE_TYPES[number] if is_inverse else number, is_sine, orthogonalize)
        require_valid(variant.period(min(lengths)) > 0 and array.size > 0)
        power = 0.5 if norm == "ortho" else float(is_inverse != (norm == "forward"))
        by_axis = dict(zip(axes, lengths, strict=True))
        if array.dtype.kind == "f":
            return _transformed(array, by_axis, variant, power)
        for axis, length in by_axis.items():
            array = with_length(array, axis, length)
        return map_parts(lambda part: _transformed(part, by_axis, variant, power), array)

    def along_one(
        x: Any, type: Any = 2, n: Any = None, axis: Any = -1, *rest: Any, **options: Any
    ) -> ndarray:
        return along_several(x, type, *as_several(n, axis), *rest, **options)

    return [serve_transform(name, along_one), serve_transform(f"{name}n", along_several)]


dct, dctn = _family("dct")
idct, idctn = _family("idct")
dst, dstn = _family("dst")
idst, idstn = _family("idst")
