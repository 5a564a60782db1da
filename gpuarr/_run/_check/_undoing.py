"""Putting back the files that a run has changed, so that the next starts as it did.

Python's audit events announce each change before it happens. Every process of the run adds to one
folder: for each path, a note of what was there, and for a file a copy.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import stat
import sys
import threading
from pathlib import Path
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

# The places, among an event's arguments, of each path that changes and of its folder's descriptor.
_EVENTS: dict[str, list[tuple[int, int | None]]] = {
    "open": [(0, None)],
    "os.link": [(1, 3)],
    "os.mkdir": [(0, 2)],
    "os.remove": [(0, 1)],
    "os.rename": [(0, 2), (1, 3)],
    "os.rmdir": [(0, 1)],
    "os.symlink": [(1, 2)],
    "os.truncate": [(0, None)],
    "sqlite3.connect": [(0, None)],
}
_FOLLOWING_LINKS = {"open", "os.truncate", "sqlite3.connect"}
_LEFT_ALONE = ("/dev/", "/proc/", "/sys/")


def _absolute(path: Any, folder_descriptor: int | None, follows_links: bool) -> str:
    has_folder = folder_descriptor is not None and folder_descriptor >= 0
    full = os.path.join(
        f"/proc/self/fd/{folder_descriptor}" if has_folder else "", os.fsdecode(path)
    )
    if follows_links:
        return os.path.realpath(full)
    folder, name = os.path.split(full.rstrip(os.sep))
    return os.path.join(os.path.realpath(folder), name)


class _Journal:
    def __init__(self, folder: Path, left_alone: Path) -> None:
        self._folder = folder
        self._state = threading.local()
        self._left_alone = (*_LEFT_ALONE, os.path.realpath(left_alone) + os.sep)

    def _save(self, path: str) -> None:
        if path.startswith(self._left_alone) or "__pycache__" in path:
            return
        note = self._folder / hashlib.sha256(os.fsencode(path)).hexdigest()
        try:
            file = note.open("xb")
        except FileExistsError:
            return
        # It is written last, so that a copy which fails leaves a note that undoes nothing.
        with file:
            mode = os.lstat(path).st_mode if os.path.lexists(path) else 0
            if stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                shutil.copy2(path, note.with_suffix(".copy"), follow_symlinks=False)
            file.write(b"%d %s" % (mode, os.fsencode(path)))

    def _save_renamed_folder(self, old: str, new: str) -> None:
        for folder, folders, files in os.walk(old) if not os.path.islink(old) else ():
            for path in (os.path.join(folder, name) for name in folders + files):
                self._save(path)
                self._save(new + path.removeprefix(old))

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        paths = [
            _absolute(arguments[i], None if j is None else arguments[j], event in _FOLLOWING_LINKS)
            for i, j in _EVENTS[event]
            if not isinstance(arguments[i], int)
        ]
        for path in paths:
            self._save(path)
        if event == "os.rename":
            self._save_renamed_folder(*paths)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or (event == "open" and not arguments[2] & _WRITING):
            return
        if not getattr(self._state, "is_busy", False):
            self._state.is_busy = True
            # The program must meet its own error, not ours.
            with contextlib.suppress(OSError, TypeError, ValueError):
                self._note(event, arguments)
            self._state.is_busy = False


def keep_journal(folder: Path, left_alone: Path) -> None:
    sys.addaudithook(_Journal(folder, left_alone).hear)


def _clear(path: str, mode: int) -> None:
    """Remove what is not as it was. A folder stays if it holds files that the journal lacks."""
    if os.path.lexists(path):
        now = os.lstat(path).st_mode
        if stat.S_ISDIR(now) and not stat.S_ISDIR(mode):
            with contextlib.suppress(OSError):
                os.rmdir(path)
        elif stat.S_ISLNK(now) or (stat.S_ISREG(now) and not stat.S_ISREG(mode)):
            os.remove(path)


def _is_unchanged(copy: Path, path: str) -> bool:
    marks = [(x.st_size, x.st_mtime_ns) for x in (os.lstat(copy), os.lstat(path))]
    return marks[0] == marks[1]


def undo(folder: Path) -> None:
    notes = []
    for note in folder.iterdir():
        if not note.suffix and (text := note.read_bytes()):
            mode, _, name = text.partition(b" ")
            notes.append((os.fsdecode(name), int(mode), note.with_suffix(".copy")))
    notes.sort()
    for path, kind, _ in reversed(notes):
        _clear(path, kind)
    for path, kind, copy in notes:
        if stat.S_ISDIR(kind):
            os.makedirs(path, stat.S_IMODE(kind), exist_ok=True)
        elif os.path.lexists(copy) and not (os.path.lexists(path) and _is_unchanged(copy, path)):
            shutil.copy2(copy, path, follow_symlinks=False)
