"""Working with NumPy, other GPU libraries, pickles and files."""

from collections.abc import Callable
from typing import Any

from gpuarr import _core
from gpuarr._exchange import _dispatch, _dlpack, _files, _interface, _pickling, _transfers
from gpuarr._exchange._dlpack import from_dlpack
from gpuarr._exchange._fallback import HostFallbackWarning
from gpuarr._exchange._files import (
    fromfile,
    genfromtxt,
    load,
    loadtxt,
    save,
    savetxt,
    savez,
    savez_compressed,
)

METHODS: dict[str, Callable[..., Any] | property] = {
    "__array_function__": _dispatch.array_function,
    "__cuda_array_interface__": property(_interface.interface),
    "__dlpack__": _dlpack.to_dlpack,
    "__dlpack_device__": _dlpack.dlpack_device,
    "__reduce__": _pickling.reduce,
    "__reduce_ex__": _pickling.reduce,
    "_from_interface": staticmethod(_interface.from_interface),  # the extension calls it
    "dump": _pickling.dump,
    "dumps": _pickling.dumps,
    "tofile": _files.tofile,
}

_core.set_hook("array_ufunc", _dispatch.array_ufunc)
_transfers.connect()

__all__ = [
    "HostFallbackWarning",
    "from_dlpack",
    "fromfile",
    "genfromtxt",
    "load",
    "loadtxt",
    "save",
    "savetxt",
    "savez",
    "savez_compressed",
]
