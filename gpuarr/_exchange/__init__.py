"""Working with NumPy, other GPU libraries, pickles and files."""

from gpuarr import _core
from gpuarr._exchange import (
    _dispatch,
    _dlpack,
    _files,
    _interface,
    _objects,
    _pickling,
    _snapshots,
    _transfers,
)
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
from gpuarr._exchange._vectorize import vectorize
from gpuarr._typing import Methods

METHODS: Methods = {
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
_core.set_hook("copy_view", _snapshots.copy_view)
_core.set_hook("operate_on_object", _objects.operate)
_transfers.connect()

__all__ = [
    "HostFallbackWarning", "from_dlpack", "fromfile", "genfromtxt", "load", "loadtxt", "save",
    "savetxt", "savez", "savez_compressed", "vectorize",
]  # fmt: skip
