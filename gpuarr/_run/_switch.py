"""Turning it all on in a process: imports of NumPy, loading the user's files, and pickles."""

from __future__ import annotations

import builtins
import copyreg
import functools
import runpy
import sys
from collections.abc import Collection
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from gpuarr import _core
from gpuarr._dask._imports import when_imported
from gpuarr._run import _compilers, _numpy, _sides, _workers
from gpuarr._run import _gates as _gates
from gpuarr._run._rewriting import rewrite
from gpuarr._run._sides import is_users, is_users_call
from gpuarr._runtime import _running


def amend(owner: object, name: str, amendment: Any) -> None:
    """Pass a function's results through `amendment(result, arguments)`."""
    function = getattr(owner, name)
    if not isinstance(function, _core.Amended):
        setattr(owner, name, functools.update_wrapper(_core.Amended(function, amendment), function))


def _for_importer(module: Any, _: object) -> Any:
    if type(module) is ModuleType and vars(module).get("__name__", "").startswith(_numpy.HOMES):
        is_users_import = is_users_call(sys._getframe().f_back)
        return _numpy.shown_module(module) if is_users_import else module
    return module


def _rewritten(code: CodeType, name: str, path: str) -> CodeType:
    """Python has compiled and cached the file as it is. What is made here stays in memory."""
    if not (_running.is_on and is_users({"__name__": name, "__file__": path})):
        return code
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError:  # a pipe, or a loader with files of its own
        return code
    return rewrite(source, code)


def _for_loader(code: CodeType | None, arguments: tuple[Any, ...]) -> CodeType | None:
    return code and _rewritten(code, arguments[0].name, arguments[0].path)


def _for_run_path(result: Any, _: object) -> Any:
    """Older Pythons give the file's name too."""
    if isinstance(result, tuple):
        return _for_run_path(result[0], None), *result[1:]
    return _rewritten(result, "", result.co_filename)


def _reduce_as_numpys(array: _core.ndarray) -> Any:
    host = array.get()
    return (host[()] if array._is_scalar else host).__reduce__()


def _serve_torch_compile() -> None:
    if hasattr(sys.modules["torch"], "compile"):
        amend(sys.modules["torch"], "compile", _compilers.remove_gates)


def turn_on(own_packages: Collection[str] = ()) -> None:
    """`own_packages` are the user's although they are installed."""
    if not isinstance(builtins.__import__, _core.Amended):
        _workers.call_in_workers(turn_on, own_packages)
        when_imported("torch", _serve_torch_compile)
    _sides.add_own_packages(own_packages)
    amend(builtins, "__import__", _for_importer)
    amend(SourceFileLoader, "get_code", _for_loader)
    amend(runpy, "_get_code_from_file", _for_run_path)
    copyreg.pickle(_core.ndarray, _reduce_as_numpys)
    _running.is_on = True


def turn_off() -> None:
    copyreg.dispatch_table.pop(_core.ndarray, None)
    _running.is_on = False
