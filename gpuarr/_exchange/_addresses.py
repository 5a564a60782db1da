"""`data`, `ctypes` and `__array_interface__`: an array's memory on the host, which is an alias."""

from __future__ import annotations

import weakref
from typing import Any

from numpy.typing import NDArray

from gpuarr._core import is_alias, ndarray
from gpuarr._exchange._transfers import report_download

# The aliases of the arrays whose addresses have been given out, until they die. The key has an id
# and the memory's number, since `resize` gives an array other memory.
_lasting: dict[tuple[int, int], NDArray[Any]] = {}


def _alias(array: ndarray) -> NDArray[Any]:
    array._check_byte_order()
    report_download(array)
    return array._alias()


def _lasting_alias(array: ndarray) -> NDArray[Any]:
    """Nobody can see who holds an address, so its memory stays until the array and its views go."""
    alias = _alias(array)
    base = array if array.base is None else array.base
    key = id(base), array._locate()[0]
    if array.size and key not in _lasting:
        if not is_alias(alias):
            raise BufferError(
                "a scalar, and an array that is shared with another library, have no lasting"
                " address on the host: take that of gpuarr.asnumpy(x)"
            )
        _lasting[key] = base._alias() if base._locate()[0] == key[1] else alias
        weakref.finalize(base, _lasting.pop, key, None)
    return alias


def data(self: ndarray) -> memoryview:
    """A memoryview of the elements. It follows writes to the array, and its writes come back."""
    return _alias(self).data


def ctypes(self: ndarray) -> Any:
    """The elements' address on the host, and the shape and strides, for calls through ctypes."""
    return _lasting_alias(self).ctypes


class _Interface(dict[str, Any]):
    """Most readers want only the layout, so the address is made when Python code asks for it.

    Any other reader finds None, which in the protocol means the array's buffer.
    """

    array: ndarray

    def __getitem__(self, key: str) -> Any:
        value = super().__getitem__(key)
        if key == "data" and value is None:
            return _lasting_alias(self.array).__array_interface__[key]
        return value

    def get(self, key: str, default: Any = None, /) -> Any:
        return self[key] if key == "data" else super().get(key, default)


def array_interface(array: ndarray) -> dict[str, Any]:
    interface = _Interface(
        data=None,
        strides=None if array._c_contiguous else array.strides,
        descr=array.dtype.descr,
        typestr=array.dtype.str,
        shape=array.shape,
        version=3,
    )
    interface.array = array
    return interface
