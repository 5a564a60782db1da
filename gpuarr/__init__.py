"""A NumPy-like GPU array that fuses plain NumPy code by itself.

>>> import gpuarr as ga
>>> a = ga.linspace(0, 1, 1_000_000)
>>> total = float(ga.exp(-(a**2)).sum())  # fused: no temporary arrays
"""

from collections.abc import Callable as _Callable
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
from gpuarr._runtime._loading import load_namespace as _load_namespace
from gpuarr._runtime._names import missing_name as _missing_name

__version__ = "0.1.0"

# _namespace.py fills this with a maker of each public module, and of each name that is NumPy's.
_loaded_on_use: dict[str, _Callable[[str], object]] = {}

if TYPE_CHECKING:
    from gpuarr._namespace import *
    from gpuarr._namespace import __array_api_version__ as __array_api_version__
    from gpuarr._namespace import __array_namespace_info__ as __array_namespace_info__
else:

    def __getattr__(name: str) -> object:
        # Private names are our own modules, on their way in, and the probes of other tools.
        if not name.startswith("_") or name.startswith(("__all__", "__array_")):
            _load_namespace()
        if name in globals():
            return globals()[name]
        if name in _loaded_on_use:
            return _loaded_on_use[name](name)
        raise _missing_name(__name__, name)

    def __dir__() -> list[str]:
        _load_namespace()
        return [*globals()["_listed"], *(name for name in globals() if name.startswith("_"))]

    del TYPE_CHECKING

_startup.connect(globals())
