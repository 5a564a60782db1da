"""Loading what the import has put off, and doing so while the driver starts."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# These compute nothing, and so are NumPy's very modules.
_AS_THEY_ARE = frozenset("core dtypes exceptions f2py typing version".split())


def load_namespace() -> None:
    """Complete the package. Python's lock on that module makes other threads wait for the end."""
    import_module("gpuarr._namespace")


@contextlib.contextmanager
def meanwhile(prepare: Callable[[], object]) -> Iterator[None]:
    """Run `prepare` on a thread that ends with the block, so that no fork or exit meets it.

    It only saves time. It may fail or not run at all, and whoever needs its work must ask again.
    """

    def attempt() -> None:
        with contextlib.suppress(Exception):
            prepare()

    thread = threading.Thread(target=attempt, name="gpuarr-loading")
    if not sys.is_finalizing():
        with contextlib.suppress(RuntimeError):  # at exit, or at the limit of threads
            thread.start()
    try:
        yield
    finally:
        if thread.is_alive():
            thread.join()


def _numpys(name: str) -> ModuleType:
    if name.startswith("gpuarr.scipy."):
        return import_module(name.removeprefix("gpuarr."))
    name = name.replace("gpuarr", "numpy", 1)
    return import_module("numpy.lib.scimath" if name == "numpy.emath" else name)


class SubmoduleFinder:
    """Imports as gpuarr's each of NumPy's submodules that has no file here: `import gpuarr.ma`.

    Likewise SciPy's, under `gpuarr.scipy`.

    It comes last on sys.meta_path, so the package's own files go first.
    """

    def __init__(self, fill: Callable[[dict[str, Any], ModuleType], None]) -> None:
        self._fill = fill

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("gpuarr.") or "._" in name or name.startswith("gpuarr.random."):
            return None
        try:
            is_package = hasattr(_numpys(name), "__path__")
        except ModuleNotFoundError:
            return None
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__.split(".")[1] in _AS_THEY_ARE:
            sys.modules[module.__name__] = _numpys(module.__name__)
        else:
            self._fill(vars(module), _numpys(module.__name__))
