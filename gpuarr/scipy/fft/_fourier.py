"""scipy.fft's Fourier transforms, shifts and frequencies, by those of gpuarr.fft."""

from collections.abc import Callable
from typing import Any

import scipy.fft

from gpuarr._compose._operands import on_device
from gpuarr._core import ndarray
from gpuarr.fft import _frequencies, _transforms
from gpuarr.scipy._serving import Served, read_integer, require_valid, serves
from gpuarr.scipy.fft._arguments import (
    as_inexact,
    as_several,
    check_options,
    integers,
    lengths_and_axes,
    one_axis,
    serve_transform,
)

_OPPOSITE_NORMS = {None: "forward", "backward": "forward", "ortho": "ortho", "forward": "backward"}


def _hfftn(x: ndarray, s: Any, axes: Any, norm: Any) -> ndarray:
    opposite: Any = _OPPOSITE_NORMS[norm]
    return _transforms.irfftn(x.conj(), s, axes, opposite)


def _ihfftn(x: ndarray, s: Any, axes: Any, norm: Any) -> ndarray:
    opposite: Any = _OPPOSITE_NORMS[norm]
    return _transforms.rfftn(x, s, axes, opposite).conj()


def _family(name: str, transform: Callable[..., ndarray]) -> list[Served[Callable[..., Any]]]:
    """The functions for one axis, for two and for any number."""

    def along_several(
        x: Any,
        s: Any = None,
        axes: Any = None,
        norm: Any = None,
        overwrite_x: Any = False,
        workers: Any = None,
        *,
        plan: Any = None,
    ) -> ndarray:
        check_options(norm, workers, plan)
        array = as_inexact(x)
        lengths, axes = lengths_and_axes(array, s, axes)
        require_valid(name not in ("rfft", "ihfft") or array.dtype.kind == "f")
        require_valid(name not in ("irfft", "hfft") or s is not None or lengths[-1] > 1)
        return transform(array, None if s is None else lengths, axes, norm)

    def along_one(x: Any, n: Any = None, axis: Any = -1, *rest: Any, **options: Any) -> ndarray:
        return along_several(x, *as_several(n, axis), *rest, **options)

    def along_two(
        x: Any, s: Any = None, axes: Any = (-2, -1), *rest: Any, **options: Any
    ) -> ndarray:
        return along_several(x, s, axes, *rest, **options)

    return [
        serve_transform(name, along_one),
        serve_transform(f"{name}2", along_two),
        serve_transform(f"{name}n", along_several),
    ]


fft, fft2, fftn = _family("fft", _transforms.fftn)
ifft, ifft2, ifftn = _family("ifft", _transforms.ifftn)
rfft, rfft2, rfftn = _family("rfft", _transforms.rfftn)
irfft, irfft2, irfftn = _family("irfft", _transforms.irfftn)
hfft, hfft2, hfftn = _family("hfft", _hfftn)
ihfft, ihfft2, ihfftn = _family("ihfft", _ihfftn)


def _shifted(shift: Callable[..., ndarray], x: Any, axes: Any) -> ndarray:
    array = on_device(x)
    require_valid(array.ndim > 0)
    return shift(array, None if axes is None else [one_axis(n, array.ndim) for n in integers(axes)])


@serves(scipy.fft.fftshift)
def fftshift(x: Any, axes: Any = None) -> ndarray:
    return _shifted(_frequencies.fftshift, x, axes)


@serves(scipy.fft.ifftshift)
def ifftshift(x: Any, axes: Any = None) -> ndarray:
    return _shifted(_frequencies.ifftshift, x, axes)


def _count(n: int, d: Any = 1.0) -> int:
    return n


@serves(scipy.fft.fftfreq, size=_count)
def fftfreq(n: Any, d: Any = 1.0) -> ndarray:
    require_valid(read_integer(n) > 0)
    return _frequencies.fftfreq(n, d)


@serves(scipy.fft.rfftfreq, size=_count)
def rfftfreq(n: Any, d: Any = 1.0) -> ndarray:
    require_valid(read_integer(n) > 0)
    return _frequencies.rfftfreq(n, d)
