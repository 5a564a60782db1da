"""numpy.fft's transforms: their arguments, and the device that runs them."""

import functools
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuarr import _core
from gpuarr._compose._axes import axis_index
from gpuarr._compose._operands import on_device
from gpuarr._compose._outputs import check_output, deliver_as_ufunc
from gpuarr._core import ndarray
from gpuarr._runtime._warnings import warn
from gpuarr.fft import _cufft
from gpuarr.fft._steps import Kind, Norm, Request, Step, Transform, default_length, describe

_Integers: TypeAlias = Sequence[int] | None

_OPPOSITE_NORMS: dict[Norm, Norm] = {
    None: "forward",
    "backward": "forward",
    "ortho": "ortho",
    "forward": "backward",
}
_NORMS = tuple(_OPPOSITE_NORMS)


def _check_norm(norm: Norm) -> None:
    if norm not in _NORMS:
        raise ValueError(f"norm must be 'backward', 'ortho' or 'forward', not {norm!r}")


def _opposite(norm: Norm) -> Norm:
    _check_norm(norm)
    return _OPPOSITE_NORMS[norm]


def _check_out(out: ndarray, transform: Transform) -> None:
    check_output(out)
    # The other axes may broadcast.
    if out.ndim != len(transform.shape) or any(
        out.shape[step.axis] != transform.shape[step.axis] for step in transform.steps
    ):
        raise ValueError(f"out has shape {out.shape}, but the result has {transform.shape}")


def _take_steps(steps: list[Step], norm: Norm, values: NDArray[Any], result: NDArray[Any]) -> None:
    with np.errstate(all="ignore"):
        for count, (kind, length, axis) in enumerate(steps, 1):
            out = result if count == len(steps) else None
            values = getattr(np.fft, kind)(values, length, axis, norm, out)


def _run_on_numpy(a: ndarray, transform: Transform, norm: Norm) -> ndarray:
    result = _core.empty(transform.shape, transform.dtype, a, a.device)
    _core.run_on_host("fft", functools.partial(_take_steps, transform.steps, norm), (a,), (result,))
    return result


def _transformed(a: ndarray, requests: list[Request], norm: Norm, out: ndarray | None) -> ndarray:
    transform = describe(a.shape, a.dtype, requests)
    _check_norm(norm)
    if out is not None:
        _check_out(out, transform)
    if not transform.steps:
        return a
    if a.size == 0:
        return _core.full(transform.shape, 0, transform.dtype, a, a.device)
    return (_run_on_numpy if a.device.kind == "cpu" else _cufft.run)(a, transform, norm)


@functools.lru_cache(maxsize=256)
def _remembered(
    kind: Kind, shape: tuple[int, ...], dtype: np.dtype[Any], axes: _Integers, norm: Norm
) -> _cufft.Direct | None:
    transform = describe(shape, dtype, _requests(kind, shape, None, axes))
    return _cufft.find_direct(shape, dtype, transform, norm) if transform.steps else None


def _direct(kind: Kind, a: ndarray, axes: Any, norm: Norm) -> _cufft.Direct | None:
    """The short way for whole axes, if any. Finding it takes longer than a middling transform."""
    # Only plain values may be keys: 1.0 equals 1, but is no axis.
    is_plain = axes is None or (type(axes) is tuple and {*map(type, axes)} == {int})
    if is_plain and norm in _NORMS and a.device.kind == "cuda" and a._c_contiguous and a.size:
        return _remembered(kind, a.shape, a.dtype, axes, norm)
    return None


def _along_one(
    kind: Kind,
    a: ArrayLike,
    n: SupportsIndex | None,
    axis: SupportsIndex,
    norm: Norm,
    out: ndarray | None,
) -> ndarray:
    a = on_device(a, out)
    if n is None and out is None and (direct := _direct(kind, a, (axis,), norm)):
        return direct.run(a)
    return deliver_as_ufunc(_transformed(a, [(kind, n, axis)], norm, out), out)


def _warn_of_deprecation(message: str) -> None:
    warn(DeprecationWarning(f"{message} is deprecated, as in NumPy 2"))


def _requests(kind: Kind, shape: tuple[int, ...], s: _Integers, axes: _Integers) -> list[Request]:
    """The steps of an n-dimensional transform in NumPy's order, which shows if axes repeat."""
    if axes is None:
        if s is not None:
            _warn_of_deprecation("giving `s` without `axes`")
        axes = range(-len(shape if s is None else s), 0)
    extents = [shape[axis_index(axis, len(shape))] for axis in axes]
    if len(extents) == 0 and kind in ("rfft", "irfft"):
        raise IndexError("a real transform needs at least one axis")
    if s is None:
        s = extents[:-1] + [default_length(kind, extent) for extent in extents[-1:]]
    if len(s) != len(axes):
        raise ValueError(f"s and axes have different lengths, {len(s)} and {len(axes)}")
    if any(n is None for n in s):
        _warn_of_deprecation("None in `s`")
    inner: Kind = "ifft" if kind in ("ifft", "irfft") else "fft"
    kinds = [inner] * (len(axes) - 1) + [kind]
    lengths = [extent if n == -1 else n for n, extent in zip(s, extents)]
    requests: list[Request] = list(zip(kinds, lengths, axes))
    return requests if kind == "irfft" else requests[::-1]


def _along_several(
    kind: Kind, a: ArrayLike, s: _Integers, axes: _Integers, norm: Norm, out: ndarray | None
) -> ndarray:
    a = on_device(a, out)
    if s is None and out is None and (direct := _direct(kind, a, axes, norm)):
        return direct.run(a)
    result = _transformed(a, _requests(kind, a.shape, s, axes), norm, out)
    return result if out is None else deliver_as_ufunc(result, out)  # a 0-d array stays one


def fft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the Fourier transform along an axis, first cut or padded with zeros to n points."""
    return _along_one("fft", a, n, axis, norm, out)


def ifft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the inverse of `fft`."""
    return _along_one("ifft", a, n, axis, norm, out)


def rfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the n // 2 + 1 terms of a real signal's `fft` that have no negative frequency."""
    return _along_one("rfft", a, n, axis, norm, out)


def irfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the inverse of `rfft`: n real points, by default 2 * (m - 1) for m terms."""
    return _along_one("irfft", a, n, axis, norm, out)


def hfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the real spectrum, of n points, of a Hermitian signal given by its first half."""
    return _along_one("irfft", on_device(a, out).conj(), n, axis, _opposite(norm), out)


def ihfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the inverse of `hfft`."""
    requests: list[Request] = [("rfft", n, axis)]
    return deliver_as_ufunc(
        _transformed(on_device(a, out), requests, _opposite(norm), out).conj(), out
    )


def fftn(
    a: ArrayLike,
    s: _Integers = None,
    axes: _Integers = None,
    norm: Norm = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the `fft` along several axes, by default all, with the lengths in s."""
    return _along_several("fft", a, s, axes, norm, out)


def ifftn(
    a: ArrayLike,
    s: _Integers = None,
    axes: _Integers = None,
    norm: Norm = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the inverse of `fftn`."""
    return _along_several("ifft", a, s, axes, norm, out)


def rfftn(
    a: ArrayLike,
    s: _Integers = None,
    axes: _Integers = None,
    norm: Norm = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the `rfft` along the last of the axes, and then the `fft` along the others."""
    return _along_several("rfft", a, s, axes, norm, out)


def irfftn(
    a: ArrayLike,
    s: _Integers = None,
    axes: _Integers = None,
    norm: Norm = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return the inverse of `rfftn`. An odd last length must be given in s."""
    return _along_several("irfft", a, s, axes, norm, out)


def fft2(
    a: ArrayLike,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: Norm = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return `fftn`, by default along the last two axes."""
    return _along_several("fft", a, s, axes, norm, out)


def ifft2(
    a: ArrayLike,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: Norm = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return `ifftn`, by default along the last two axes."""
    return _along_several("ifft", a, s, axes, norm, out)


def rfft2(
    a: ArrayLike,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: Norm = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return `rfftn`, by default along the last two axes."""
    return _along_several("rfft", a, s, axes, norm, out)


def irfft2(
    a: ArrayLike,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: Norm = None,
    out: ndarray | None = None,
) -> ndarray:
    """Return `irfftn`, by default along the last two axes."""
    return _along_several("irfft", a, s, axes, norm, out)
