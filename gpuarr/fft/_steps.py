"""A transform as a checked list of one-dimensional steps, which either device can run."""

import operator
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeAlias

import numpy as np

from gpuarr._compose._axes import axis_index
from gpuarr._compose._dtypes import real_dtype

# NumPy's function for the step.
Kind: TypeAlias = Literal["fft", "ifft", "rfft", "irfft"]
Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
# A step as a user gives it: its kind, its length if any, and its axis.
Request: TypeAlias = tuple[Kind, SupportsIndex | None, SupportsIndex]


class Step(NamedTuple):
    kind: Kind
    length: int
    axis: int

    @property
    def is_inverse(self) -> bool:
        return self.kind in ("ifft", "irfft")

    @property
    def is_real(self) -> bool:
        return self.kind in ("rfft", "irfft")

    @property
    def input_extent(self) -> int:
        return self.length // 2 + 1 if self.kind == "irfft" else self.length

    @property
    def output_extent(self) -> int:
        return self.length // 2 + 1 if self.kind == "rfft" else self.length


class Transform(NamedTuple):
    """The steps in their order, and the result's shape and dtype."""

    steps: list[Step]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def default_length(kind: Kind, extent: int) -> int:
    return 2 * (extent - 1) if kind == "irfft" else extent


def _dtype_after(kind: Kind, dtype: np.dtype[Any]) -> np.dtype[Any]:
    if kind == "rfft" and dtype.kind == "c":
        raise TypeError(f"this transform takes real input, not {dtype}; use fft, fft2 or fftn")
    if kind == "irfft":
        return real_dtype(np.result_type(dtype, 1.0))
    return np.result_type(dtype, 1j)


def describe(
    extents: tuple[int, ...], dtype: np.dtype[Any], requests: Iterable[Request]
) -> Transform:
    """Check the requests against an array's shape and dtype, and fill in their defaults."""
    steps = []
    shape = list(extents)
    for kind, n, given_axis in requests:
        axis = axis_index(given_axis, len(shape))
        length = default_length(kind, shape[axis]) if n is None else operator.index(n)
        if length < 1:
            raise ValueError(f"a transform needs at least 1 point, not {length}, along axis {axis}")
        steps.append(Step(kind, length, axis))
        shape[axis] = steps[-1].output_extent
        dtype = _dtype_after(kind, dtype)
    return Transform(steps, tuple(shape), dtype)
