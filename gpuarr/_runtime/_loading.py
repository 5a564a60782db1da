"""Loading what the import has put off, and doing so while the driver starts."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from importlib import import_module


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
