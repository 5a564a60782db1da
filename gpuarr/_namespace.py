"""Importing this completes the package: its names, ndarray's methods and the extension's hooks.

That takes about half as long as NumPy's import, so it is put off until a name is asked for or the
first device opens, when it can overlap the driver's start. Wherever an array exists, it is done.
"""

import sys

import numpy as np

from gpuarr import (
    _analysis,
    _basics,
    _borrowed,
    _capture,
    _core,
    _dask,
    _everyday,
    _exchange,
    _float_errors,
    _indexing,
    _ipython,
    _methods,
    _profile,
    _profile_compiles,
    _scans,
    _sorting,
    _timing,
    _ufunc_help,
    _ufuncs,
    _user_kernels,
)

# __init__.py lists the same modules for type checkers.
_SOURCES = (
    _analysis,
    _basics,
    _borrowed,
    _capture,
    _everyday,
    _exchange,
    _float_errors,
    _indexing,
    _profile,
    _scans,
    _sorting,
    _user_kernels,
)


def _publish() -> None:
    values = {name: getattr(source, name) for source in _SOURCES for name in source.__all__}
    values |= {name: value for name, value in vars(_ufuncs).items() if not name.startswith("_")}
    for name in _float_errors.REPORTING.intersection(dir(np)):  # an old NumPy lacks a few
        values[name] = _float_errors.reporting(values[name], getattr(np, name))
    values["around"] = values["round"]
    package = vars(sys.modules["gpuarr"])
    values["__all__"] = sorted(
        name for name in {*values, *package["_LOADED_ON_USE"]} if not name.startswith("_")
    )
    values["load_ipython_extension"] = _ipython.load_ipython_extension
    for name, value in values.items():
        package.setdefault(name, value)  # what has been patched in meanwhile stays


_core.set_hook("warn_dropped", _timing.warn_of_dropped_results)
_core.set_hook("note_compile", _profile_compiles.note_compile)
_core.set_hook("memory_advice", _ipython.add_memory_advice)
_methods.add_methods()
for _name in _float_errors.REPORTING.intersection(dir(_core.ndarray)):
    _method = _float_errors.reporting(getattr(_core.ndarray, _name), getattr(np.ndarray, _name))
    setattr(_core.ndarray, _name, _method)
for _name in ("accumulate", "at", "outer", "reduce", "reduceat"):
    _method = _float_errors.reporting(getattr(_core.ufunc, _name), getattr(np.ufunc, _name))
    setattr(_core.ufunc, _name, _method)
_ufunc_help.describe_ufuncs()
_dask.connect()
_publish()
