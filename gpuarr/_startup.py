"""Joins the extension module to the package, once, on import."""

import os

from gpuarr import _core, _dask, _devices, _libraries, _methods, _timing


def connect() -> None:
    _core.set_hook("resolve_device", _devices.resolve)
    _core.set_hook("device_object", _devices.opened.__getitem__)
    _core.set_hook("find_path", _libraries.find_path)
    _core.set_hook("warn_dropped", _timing.warn_of_dropped_results)
    _methods.add_methods()
    _dask.connect()
    if os.environ.get("GPUARR_FUSION") == "0":
        _core.set_budgets(fusion=False)
