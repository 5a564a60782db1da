"""Joins the extension module to the package, once, on import."""

import os
import sys

from gpuarr import _core, _devices, _libraries
from gpuarr._loading import load_namespace


def connect() -> None:
    _core.set_hook("resolve_device", _devices.resolve)
    _core.set_hook("device_object", _devices.opened.__getitem__)
    _core.set_hook("find_path", _libraries.find_path)
    _core.set_hook("install_advice", _libraries.install_advice)
    fusion = os.environ.get("GPUARR_FUSION", "")
    if fusion not in ("", "0", "1"):
        raise ValueError(f"GPUARR_FUSION must be '0', '1' or unset, not {fusion!r}")
    if fusion == "0":
        _core.set_budgets(fusion=False)
    # A bad setting is an error of the import. And Dask's workers unpickle our functions on one
    # thread while others compute, whose imports could then deadlock.
    if "GPUARR_TRANSFERS" in os.environ or "dask" in sys.modules:
        load_namespace()
