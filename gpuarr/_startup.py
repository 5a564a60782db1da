"""What cannot wait for _namespace.py: the names and hooks that open a device, and old pickles."""

import functools
import os
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._asarray import asarray
from gpuarr._runtime import _callers, _devices, _libraries
from gpuarr._runtime._loading import SubmoduleFinder, load_namespace
from gpuarr._runtime._names import publish

# A program that begins with one of these loads the rest while the driver starts.
_FIRST_NAMES: tuple[Any, ...] = (
    functools.update_wrapper(
        _core.Function(
            asarray, shortcut="asarray", numpys=np.asarray, parameters=("x", "dtype", "order")
        ),
        asarray,
    ),
    _devices.Device,
    _devices.NoGpuError,
    _devices.default_device,
    _devices.devices,
    _devices.set_default_device,
)

# Pickles from release 0.1.0 name classes in these modules. The package itself has them now.
_FORMER_MODULES = """
    _analysis _analysis._sets _devices _everyday _everyday._flags _everyday._grids _profile _timing
""".split()


class _FormerModule(ModuleType):
    def __getattr__(self, name: str) -> object:
        if not name.removeprefix("_")[:1].isupper():  # tools probe all modules for other names
            raise AttributeError(name)
        return getattr(sys.modules["gpuarr"], name.removeprefix("_"))


def _is_off(variable: str) -> bool:
    value = os.environ.get(variable, "")
    if value not in ("", "0", "1"):
        raise ValueError(f"{variable} must be '0', '1' or unset, not {value!r}")
    return value == "0"


def _general_launches() -> int:
    counts = {"": -1, "specialised": 0, "general": sys.maxsize}
    value = os.environ.get("GPUARR_KERNELS", "")
    if value not in counts:
        raise ValueError(f"GPUARR_KERNELS must be 'general', 'specialised' or unset, not {value!r}")
    return counts[value]


def _once_loaded(module: str, function: str, *args: Any) -> Any:
    load_namespace()
    return getattr(import_module(f"gpuarr._exchange.{module}"), function)(*args)


def connect(package: dict[str, Any]) -> None:
    package.update({value.__name__: value for value in _FIRST_NAMES})
    publish("gpuarr", _FIRST_NAMES)
    for name in _FORMER_MODULES:
        sys.modules[f"gpuarr.{name}"] = _FormerModule(f"gpuarr.{name}")
    sys.meta_path.append(SubmoduleFinder(functools.partial(_once_loaded, "_mirrors", "mirror")))
    for hook in "needs_numpy", "may_start_again", "lacks_keyword", "fall_through":
        _core.set_hook(hook, functools.partial(_once_loaded, "_routing", hook))  # for asarray
    _core.set_hook("resolve_device", _devices.resolve)
    _core.set_hook("device_object", _devices.opened.__getitem__)
    _core.set_hook("find_path", _libraries.find_path)
    _core.set_hook("install_advice", _libraries.install_advice)
    _core.set_hook("kind_of_module", _callers.kind_of_module)
    _core.set_budgets(general_launches=_general_launches())
    if _is_off("GPUARR_FUSION"):
        _core.set_budgets(fusion=False)
    if _is_off("GPUARR_SMALL"):
        _core.set_budgets(small_size=0)
    # A bad setting is an error of the import. And Dask's workers unpickle our functions on one
    # thread while others compute, whose imports could then deadlock.
    if "GPUARR_TRANSFERS" in os.environ or "dask" in sys.modules:
        load_namespace()
