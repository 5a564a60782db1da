"""One run of the program, in a process of its own, and the input that all runs share."""

from __future__ import annotations

import ast
import contextlib
import os
import select
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from gpuarr._run._check import CHECK_VARIABLE

_POLL_SECONDS = 0.02


def _input_is_a_file() -> bool:
    return sys.stdin is not None and stat.S_ISREG(os.fstat(0).st_mode)


class _Feed:
    """Passes our own input on to the first run as it comes, and keeps a copy for the others."""

    def __init__(self, pipe: IO[bytes], copy: IO[bytes]) -> None:
        self._pipe, self._copy = pipe, copy

    def _can_read(self) -> bool:
        """A job in the background would be stopped for it."""
        with contextlib.suppress(OSError):
            if os.tcgetpgrp(0) != os.getpgrp():
                return False
        return bool(select.select([0], [], [], _POLL_SECONDS)[0])

    def advance(self) -> bool:
        """Whether it has passed anything on."""
        if self._pipe.closed or not select.select([], [self._pipe], [], 0)[1]:
            return False
        if sys.stdin is not None and not self._can_read():
            return False
        try:
            data = os.read(0, select.PIPE_BUF) if sys.stdin is not None else b""
            self._copy.write(data)
            os.write(self._pipe.fileno(), data)
        except OSError:  # the program has closed its input, or nohup ours
            data = b""
        if not data:
            self._pipe.close()
        return bool(data)


class Run:
    def __init__(self, folder: Path, words: list[str]) -> None:
        self.folder = folder
        self.status = 0
        self._words = words
        self._input = folder.parent / "input"
        (folder / "journal").mkdir(parents=True)

    @contextlib.contextmanager
    def _process(self, given: object, errors: object) -> Iterator[subprocess.Popen[bytes]]:
        flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
        command = [sys.executable, *flags, "-m", "gpuarr", "run", *self._words]
        variables = {"PYTHONHASHSEED": "0", **os.environ, CHECK_VARIABLE: str(self.folder)}
        start = os.lseek(0, 0, os.SEEK_CUR) if _input_is_a_file() else None
        with open(self.folder / "output", "ab") as output:
            streams: dict[str, Any] = {"stdin": given if start is None else None, "stderr": errors}
            with subprocess.Popen(command, stdout=output, env=variables, **streams) as process:
                try:
                    yield process
                    self.status = process.wait()
                except BaseException:
                    process.terminate()
                    raise
        if start is not None:
            os.lseek(0, start, os.SEEK_SET)

    def in_sight(self) -> None:
        """With our own input, output and errors."""
        with self._process(subprocess.PIPE, None) as process, self._input.open("wb") as copy:
            feed = process.stdin and _Feed(process.stdin, copy)
            with open(self.folder / "output", "rb") as output:
                has_ended = False
                while not has_ended:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(0 if feed and feed.advance() else _POLL_SECONDS)
                        has_ended = True
                    shutil.copyfileobj(output, sys.stdout.buffer)
                    sys.stdout.flush()

    def out_of_sight(self) -> None:
        with self._input.open("rb") as given, open(self.folder / "errors", "wb") as errors:
            with self._process(given, errors):
                pass

    def read(self, name: str) -> bytes:
        path = self.folder / name
        return path.read_bytes() if path.exists() else b""

    @property
    def ending(self) -> str:
        if error := self.read("error"):
            return f"raised {ast.literal_eval(error.decode())}"
        if self.status < 0:
            return f"was killed by signal {-self.status}"
        return f"ended with status {self.status}"

    def _log(self) -> Iterator[list[str]]:
        return (line.split(" ", 3) for line in self.read("places").decode().splitlines())

    def has_several_writers(self) -> bool:
        return len({writer for _, writer, _, _ in self._log()}) > 1

    def place_of(self, offset: int) -> tuple[str, int] | None:
        """The user's file and line that printed this byte."""
        found = None
        for start, _, line, path in self._log():
            found = (path, int(line)) if int(start) <= offset else found
        return (ast.literal_eval(found[0]), found[1]) if found and found[1] else None
