"""One call of a Generator's method: its device, shape and parameters, and its result."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuarr import _core
from gpuarr._compose._dtypes import FLOAT64
from gpuarr._compose._operands import device_of
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device, default_device
from gpuarr._runtime._recording import check_later
from gpuarr.random._arguments import Drawn, read_size, shaped_result
from gpuarr.random._bit_generator import BitGenerator


def choose_device(name: str, fixed: Device | None, *arguments: object) -> Device:
    """The generator's own device, or else that of the arguments, or else the selected one."""
    found = device_of(*arguments)
    if fixed is None:
        return found or default_device()
    if found is not None and found is not fixed:
        raise ValueError(
            f"{name}: the generator is on {fixed} and an argument on {found};"
            " move it with to_device"
        )
    return fixed


def read_parameter(name: str, value: Any, dtype: np.dtype[Any] = FLOAT64) -> Any:
    """A NumPy scalar, a host array or a device array of this dtype.

    Host values stay on the host for now, where checking them does not wait for the device.
    """
    if type(value) in (int, float):
        return dtype.type(value)
    array = _core.strip(value) if isinstance(value, ndarray) else np.asarray(value)
    # NumPy takes floats for a count, unless they come as an array.
    is_loose = not isinstance(value, np.ndarray | ndarray) or getattr(value, "_is_scalar", False)
    target = FLOAT64 if is_loose else dtype
    if not (np.can_cast(array.dtype, target, "same_kind") or _holds_only_numbers(array)):
        raise TypeError(f"{name}: cannot cast a parameter from {array.dtype} to {dtype}")
    converted = array.astype(dtype, copy=False)
    return converted if isinstance(converted, ndarray) else converted[()]


def _holds_only_numbers(array: Any) -> bool:
    """True of an empty list, and of one with integers too large for any dtype."""
    if array.dtype != object:
        return bool(array.size == 0 and array.dtype.kind == "f")
    return all(type(item) in (int, float) for item in array.flat)


def read_float_dtype(name: str, dtype: DTypeLike) -> np.dtype[Any]:
    """The dtype of a draw that comes in two precisions."""
    chosen = np.dtype(dtype)
    if chosen != FLOAT64 and chosen != np.float32:
        raise TypeError(f"{name}: unsupported dtype {chosen}; it takes float32 or float64")
    return chosen


class Draw:
    """Settles where a draw happens and in what shape, before it takes anything from the stream."""

    __slots__ = ("_out", "_size", "device", "name", "shape")

    def __init__(
        self,
        name: str,
        device: Device | None,
        size: Any,
        *parameters: Any,
        out: ndarray | None = None,
        dtype: np.dtype[Any] = FLOAT64,
    ) -> None:
        self.name = name
        self.device = choose_device(name, device, out, *parameters)
        if out is not None:
            self._check_out(out, size, dtype)
            size = out.shape
        self._out = out
        self._size = size
        self.shape = self._broadcast(
            [value.shape for value in parameters if getattr(value, "ndim", 0)]
        )

    def _check_out(self, out: object, size: Any, dtype: np.dtype[Any]) -> None:
        if not isinstance(out, ndarray | np.ndarray):
            raise TypeError(f"{self.name}: out must be an array, not {type(out).__name__}")
        if out.dtype != dtype:
            raise TypeError(f"{self.name}: out must be of dtype {dtype}, not {out.dtype}")
        if isinstance(out, ndarray):
            out._check_writeable(f"{self.name}: out")
        if size is not None and read_size(size) != out.shape:
            raise ValueError(f"{self.name}: size {size} must match the shape of out, {out.shape}")

    def _broadcast(self, shapes: list[Shape]) -> Shape:
        wanted = read_size(self._size)
        if not shapes:
            return wanted
        try:
            shape = np.broadcast_shapes(wanted, *shapes)
        except ValueError:
            shape = None
        if shape is None or (self._size is not None and shape != wanted):
            target = "each other" if self._size is None else f"size {wanted}"
            listed = " and ".join(map(str, shapes))
            raise ValueError(
                f"{self.name}: parameters of shape {listed} cannot be broadcast to {target}"
            )
        return shape

    def refuse(
        self, is_bad: Any, values: Any, rule: str, error: type[Exception] = ValueError
    ) -> None:
        """Raise if any value is bad, naming the first. For a device array this waits."""
        is_found = is_bad.any() if getattr(is_bad, "ndim", 0) else is_bad
        if isinstance(is_found, ndarray):
            is_found = check_later(is_found, error, f"{self.name}: {rule}")
        if not is_found:
            return
        flags, offenders = np.broadcast_arrays(np.asarray(is_bad), np.asarray(values))
        raise error(f"{self.name}: {rule}, not {offenders[flags][0]}")

    def require_non_negative(self, **parameters: Any) -> None:
        """As in NumPy, a NaN passes, and gives NaN."""
        for name, values in parameters.items():
            self.refuse(values < 0, values, f"{name} must be non-negative")

    def require_positive(self, **parameters: Any) -> None:
        for name, values in parameters.items():
            self.refuse(values <= 0, values, f"{name} must be positive")

    def sample(self, source: BitGenerator, op: str, dtype: DTypeLike, *parameters: Any) -> ndarray:
        """Record a random op, at positions that are this draw's alone."""
        return self.apply(
            op, dtype, *source._reserve(self.name, self.shape, self.device), *parameters
        )

    def apply(self, op: str, dtype: DTypeLike, *values: Any) -> ndarray:
        """Record an op on the draw's device."""
        operands = tuple(
            _core.asarray(value, device=self.device) if isinstance(value, np.ndarray) else value
            for value in values
        )
        return _core.apply(op, dtype, self.device, operands)

    def finish(self, values: ndarray, keeps_dtype: bool = False) -> Drawn:
        """The values as the method returns them."""
        if self._out is None:
            return shaped_result(values, self._size, keeps_dtype)
        self._out[...] = values if isinstance(self._out, ndarray) else values.get()
        return self._out
