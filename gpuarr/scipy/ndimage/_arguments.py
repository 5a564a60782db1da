"""The arguments that ndimage's functions share: input, output, modes, axes and sequences."""

from __future__ import annotations

import numbers
from typing import Any, NamedTuple

import numpy as np

from gpuarr import _core
from gpuarr._compose._operands import cast, on_device, on_host
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr._runtime._warnings import warn
from gpuarr.scipy._serving import read_integer, require_supported, require_valid

NEAREST, WRAP, REFLECT, MIRROR, CONSTANT = range(5)  # as in borders.cuh

# As filters take them. To interpolation, "wrap" and "constant" differ from their "grid-" forms.
_MODES = {
    "nearest": NEAREST,
    "wrap": WRAP,
    "grid-wrap": WRAP,
    "reflect": REFLECT,
    "grid-mirror": REFLECT,
    "mirror": MIRROR,
    "constant": CONSTANT,
    "grid-constant": CONSTANT,
}
_REAL_CODES = "?bBhHiIlLqQfd"  # SciPy's loops have no float16


def read_input(value: Any, *, allow_complex: bool = False) -> ndarray:
    """A device array, of a dtype for which SciPy has loops."""
    if not isinstance(value, ndarray):
        value = np.asarray(value)
    require_valid(value.dtype.char in _REAL_CODES + "FD" * allow_complex)
    return on_device(value)


def read_host_array(value: Any, dtype: Any = None) -> np.ndarray[Any, Any]:
    """A small parameter, such as a footprint, as NumPy's array. Reading a device array waits."""
    return np.asarray(on_host(value), dtype)


def read_real(value: Any) -> float:
    """A number that SciPy takes as a C double, such as `cval`."""
    if type(value) is float:
        return value
    value = on_host(value)
    require_valid(isinstance(value, numbers.Real | np.bool_ | np.ndarray))
    return float(value)


def read_mode(mode: Any) -> int:
    require_valid(isinstance(mode, str) and mode in _MODES)
    return _MODES[mode]


def read_axis(axis: Any, ndim: int) -> int:
    index = read_integer(axis)
    require_valid(-ndim <= index < ndim)
    return index % ndim


def read_axes(axes: Any, ndim: int) -> tuple[int, ...]:
    """Distinct axes, none negative, in the order given. None means all."""
    if axes is None:
        return tuple(range(ndim))
    found = tuple(read_axis(axis, ndim) for axis in (axes if np.iterable(axes) else (axes,)))
    require_valid(len(set(found)) == len(found))
    return found


def one_each(value: Any, count: int) -> list[Any]:
    """The items of a sequence of this length, or a single value so many times."""
    if value is None or isinstance(value, int | float | str):
        return [value] * count
    value = on_host(value)
    items = [on_host(item) for item in value] if np.iterable(value) else [value] * count
    require_valid(len(items) == count)
    return items


def truncated(values: ndarray, dtype: np.dtype[Any]) -> ndarray:
    """Values as SciPy's filters store them: by C's cast of a double, where a bool is a byte."""
    if values.dtype == dtype or dtype.kind in "fc":
        return cast(values, dtype)
    if dtype.kind == "b":
        return values.astype(np.uint8).astype(dtype)
    return values.astype(dtype)


class Output(NamedTuple):
    """What an `output` argument asks for."""

    dtype: np.dtype[Any]
    array: Any = None  # the caller's own, on a device or on the host

    def deliver(self, result: ndarray) -> Any:
        """What to return for a result that nothing else refers to, `truncated` if need be."""
        result = truncated(result, self.dtype)
        if self.array is None:
            return result
        self.array[...] = result if isinstance(self.array, ndarray) else result.get()
        return self.array


def read_output(
    output: Any, dtype: np.dtype[Any], shape: Shape, *, is_complex: bool = False
) -> Output:
    """`dtype` is for an output of None. Nothing is written before `deliver`, so it may overlap."""
    if output is None:
        return Output(np.promote_types(dtype, np.complex64) if is_complex else dtype)
    if isinstance(output, type | np.dtype | str):
        found = Output(_named_dtype(output, is_complex))
    else:
        require_supported(isinstance(output, ndarray | np.ndarray))
        require_valid(output.shape == shape and output.flags.writeable)
        found = Output(output.dtype, output)
    require_supported(found.dtype.isnative and (is_complex or found.dtype.kind != "c"))
    require_valid(found.dtype.char in ("FD" if is_complex else _REAL_CODES))
    return found


def read_output_for(output: Any, array: ndarray) -> Output:
    """For a result of the array's shape, which is complex if the array is."""
    return read_output(output, array.dtype, array.shape, is_complex=array.dtype.kind == "c")


def read_output_as_given(output: Any, array: ndarray) -> Output:
    """For the functions that refuse a real dtype for complex input, where others promote it."""
    if array.dtype.kind == "c" and isinstance(output, type | np.dtype):
        require_valid(np.dtype(output).kind == "c")
    return read_output_for(output, array)


def _named_dtype(name: Any, is_complex: bool) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(name)
    if isinstance(name, str):
        require_valid(dtype.kind != "b")
    elif is_complex and dtype.kind != "c":
        warn(UserWarning("promoting specified output dtype to complex"))  # as users filter it
        return np.promote_types(dtype, np.complex64)
    return dtype


def new_like(array: ndarray, dtype: np.dtype[Any]) -> ndarray:
    """An uninitialised C-contiguous array of the same shape, on the same device."""
    return _core.empty(array.shape, dtype, "C", array.device)
