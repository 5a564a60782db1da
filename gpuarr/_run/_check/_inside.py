"""What each of the check's runs does before the program starts."""

from __future__ import annotations

import atexit
import io
import os
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

from gpuarr._run import _workers
from gpuarr._run._check import _repeating, _undoing
from gpuarr._run._sides import is_users, short_path, users_frame
from gpuarr.random._numpy_draws import follow_numpy

ON_GPUARR = "gpuarr"  # the folder of the first run; the others are NumPy's


class _Output(io.TextIOWrapper):
    """Standard output, a file. It logs at which byte each of the user's lines starts to write."""

    def __init__(self, log: Path) -> None:
        plain: Any = sys.stdout
        options = plain.encoding, plain.errors
        super().__init__(plain.detach(), *options, line_buffering=True)
        vars(self)["mode"] = "w"
        self._log = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._last = ""

    def _note_place(self) -> None:
        frame = users_frame()
        place = f"{frame.f_lineno} {frame.f_code.co_filename!a}" if frame else "0 ''"
        entry = f"{os.getpid()}.{threading.get_ident()} {place}\n"
        if entry != self._last:
            self._last = entry
            self.flush()
            os.write(self._log, f"{os.fstat(self.fileno()).st_size} {entry}".encode())

    def write(self, text: str, /) -> int:
        if text not in (" ", "\n"):  # half of what `print` writes
            self._note_place()
        return super().write(text)


def _note_error(path: Path, process: int) -> None:
    error = getattr(sys, "last_value", None)
    if error is not None and os.getpid() == process:
        places = [
            f" at {short_path(frame.f_code.co_filename)}:{line}"
            for frame, line in traceback.walk_tb(sys.last_traceback)
            if is_users(frame.f_globals)
        ]
        kind = next(x for x in type(error).__mro__ if not x.__name__.startswith("_"))
        path.write_text(ascii(kind.__name__ + "".join(places[-1:])))


def _prepare_process(folder: Path, name: str) -> None:
    follow_numpy()
    _repeating.fix_seeds(name)
    _undoing.keep_journal(folder / "journal", left_alone=folder.parent)
    sys.stdout = sys.__stdout__ = _Output(folder / "places")  # type: ignore[misc]
    _workers.call_in_workers(_prepare_process, folder, _WorkersName(name))


class _WorkersName:
    """It is pickled once for each worker, and gives another name each time."""

    def __init__(self, parent: str) -> None:
        self._parent = parent
        self._count = 0

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        self._count += 1
        return str, (f"{self._parent}.{self._count}",)


def prepare(path: str) -> bool:
    """Whether this is the run on gpuarr."""
    folder = Path(path)
    _prepare_process(folder, "main")
    keep_time = _repeating.record_clocks if folder.name == ON_GPUARR else _repeating.replay_clocks
    keep_time(folder.parent / "clocks")
    atexit.register(_note_error, folder / "error", os.getpid())
    return folder.name == ON_GPUARR
