"""A NumPy-like GPU array that fuses plain NumPy code by itself.

>>> import gpuarr as ga
>>> a = ga.linspace(0, 1, 1_000_000)
>>> total = float(ga.exp(-(a**2)).sum())  # fused: no temporary arrays
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

try:
    _import_module("gpuarr._core")
except ModuleNotFoundError as error:
    if error.name != "gpuarr._core":
        raise
    raise ImportError(
        f"gpuarr's C extension is not built for this Python in {__path__[0]}. In the checkout, run"
        " `make demo` and use .venv/bin/python, or run `pip install -e .`. If gpuarr is installed"
        " already, leave the checkout, which hides it."
    ) from None

from gpuarr import _startup
from gpuarr._asarray import asarray as asarray
from gpuarr._devices import Device as Device
from gpuarr._devices import default_device as default_device
from gpuarr._devices import devices as devices
from gpuarr._devices import set_default_device as set_default_device
from gpuarr._loading import load_namespace as _load_namespace
from gpuarr._missing import missing_name as _missing_name

__version__ = "0.1.0"

_LOADED_ON_USE = {
    **{
        name: f"gpuarr.{name}"
        for name in ("blas", "fft", "lib", "linalg", "pairwise", "random", "special")
    },
    **{name: f"numpy.{name}" for name in ("dtypes", "exceptions", "typing")},
    "testing": "gpuarr.testing",
}

# Type checkers see neither __getattr__ nor __all__: each star's own list tells them what is public.
if TYPE_CHECKING:
    from numpy import dtypes as dtypes
    from numpy import exceptions as exceptions
    from numpy import typing as typing

    from gpuarr import blas as blas
    from gpuarr import fft as fft
    from gpuarr import lib as lib
    from gpuarr import linalg as linalg
    from gpuarr import pairwise as pairwise
    from gpuarr import random as random
    from gpuarr import special as special
    from gpuarr import testing as testing
    from gpuarr._analysis import *
    from gpuarr._basics import *
    from gpuarr._borrowed import *
    from gpuarr._capture import *
    from gpuarr._everyday import *
    from gpuarr._exchange import *
    from gpuarr._float_errors import *
    from gpuarr._indexing import *
    from gpuarr._ipython import load_ipython_extension as load_ipython_extension
    from gpuarr._profile import *
    from gpuarr._scans import *
    from gpuarr._sorting import *
    from gpuarr._ufuncs import *
    from gpuarr._user_kernels import *
else:

    def __getattr__(name: str) -> object:
        # Private names are our own modules, on their way in, and the probes of other tools.
        if not name.startswith("_") or name.startswith(("__all__", "__array_")):
            _load_namespace()
        if name in globals():
            return globals()[name]
        if name in _LOADED_ON_USE:
            return _import_module(_LOADED_ON_USE[name])
        raise _missing_name(__name__, name)

    def __dir__() -> list[str]:
        _load_namespace()
        return sorted({*globals(), *_LOADED_ON_USE})

    del TYPE_CHECKING

_startup.connect()
