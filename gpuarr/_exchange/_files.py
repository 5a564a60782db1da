"""NumPy's files. NumPy reads and writes them, and the arrays go to and come from the device."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._compose._nesting import map_leaves
from gpuarr._compose._operands import chosen_device
from gpuarr._core import ndarray
from gpuarr._exchange._fallback import fits_device
from gpuarr._runtime._devices import Device, DeviceLike, default_device


def _to_host(value: Any) -> Any:
    if isinstance(value, ndarray):
        return value.get()
    return map_leaves(_to_host, value) if isinstance(value, list | tuple) else value


def _to_device(value: Any, device: DeviceLike | None) -> Any:
    """What no device can hold, such as text, records and masks, stays a NumPy array."""
    plain = np.asarray(value) if isinstance(value, np.memmap) else value
    return _core.asarray(plain, device=device) if fits_device(plain) else value


def _columns_to_device(value: Any, device: DeviceLike | None) -> Any:
    """With ``unpack=True``, a table of several dtypes is a list of columns."""
    return map_leaves(lambda column: _to_device(column, device), value)


class Archive(np.lib.npyio.NpzFile):
    """An open .npz file, whose arrays are read and uploaded when they are asked for."""

    _device: Device

    def __getitem__(self, name: str) -> Any:
        return _to_device(super().__getitem__(name), self._device)


def load(
    file: Any,
    mmap_mode: Any = None,
    allow_pickle: bool = False,
    fix_imports: bool = True,
    encoding: Any = "ASCII",
    *,
    max_header_size: int = 10000,
    device: DeviceLike | None = None,
) -> Any:
    """Read a .npy file into a device array, or open a .npz file as a mapping of them.

    With ``mmap_mode="r"`` or ``"c"`` the file is uploaded without being read into host memory
    first. The modes that write to the file give NumPy's `memmap`.
    """
    target = default_device() if device is None else Device(device)
    loaded = np.load(
        file, mmap_mode, allow_pickle, fix_imports, encoding, max_header_size=max_header_size
    )
    if isinstance(loaded, np.lib.npyio.NpzFile):
        loaded.__class__, loaded._device = Archive, target  # type: ignore[attr-defined]
        return loaded
    writes = isinstance(loaded, np.memmap) and loaded.mode in ("r+", "w+")
    return loaded if writes else _to_device(loaded, target)


def loadtxt(fname: Any, *args: Any, device: DeviceLike | None = None, **kwargs: Any) -> Any:
    """Read a text table into a device array. The other arguments are those of numpy.loadtxt."""
    return _columns_to_device(np.loadtxt(fname, *args, **kwargs), device)


def genfromtxt(fname: Any, *args: Any, device: DeviceLike | None = None, **kwargs: Any) -> Any:
    """Read a text table with gaps. The other arguments are those of numpy.genfromtxt."""
    return _columns_to_device(np.genfromtxt(fname, *args, **kwargs), device)


def fromfile(
    file: Any,
    dtype: DTypeLike = float,
    count: int = -1,
    sep: str = "",
    offset: int = 0,
    *,
    device: DeviceLike | None = None,
    like: ArrayLike | None = None,
) -> Any:
    """Read raw elements, or text with this separator, into a device array of one axis."""
    return _to_device(np.fromfile(file, dtype, count, sep, offset), chosen_device(device, like))


def save(file: Any, arr: ArrayLike, allow_pickle: bool = True) -> None:
    """Write an array to a .npy file."""
    np.save(file, _to_host(arr), allow_pickle)


def _named_on_host(arrays: dict[str, Any]) -> dict[str, Any]:
    return {name: _to_host(array) for name, array in arrays.items()}


def savez(file: Any, *args: ArrayLike, **kwds: Any) -> None:
    """Write arrays to a .npz file, under their keywords or else as arr_0, arr_1 and so on."""
    np.savez(file, *map(_to_host, args), **_named_on_host(kwds))


def savez_compressed(file: Any, *args: ArrayLike, **kwds: Any) -> None:
    """Write arrays to a compressed .npz file, named as by `savez`."""
    np.savez_compressed(file, *map(_to_host, args), **_named_on_host(kwds))


def savetxt(fname: Any, X: ArrayLike, *args: Any, **kwargs: Any) -> None:
    """Write a text table. The other arguments are those of numpy.savetxt."""
    np.savetxt(fname, _to_host(X), *args, **kwargs)


def tofile(self: ndarray, fid: Any, /, sep: str = "", format: str = "%s") -> None:
    """Write the elements in C order: raw, or as text with this separator and format."""
    if not sep:
        self._check_byte_order()
    self.get().tofile(fid, sep, format)
