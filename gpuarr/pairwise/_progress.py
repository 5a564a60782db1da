"""Telling the user how far a job has come."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = bool | Callable[[int, int], object] | None

_QUIET_SECONDS = 2


@contextmanager
def _reporter(progress: Progress, done: int, total: int) -> Iterator[Callable[[int, int], object]]:
    if callable(progress):
        yield progress
    elif progress or (progress is None and _is_watched()):
        from tqdm import tqdm

        delay = 0 if progress else _QUIET_SECONDS
        with tqdm(total=total, initial=done, unit="block", delay=delay) as bar:
            yield lambda done, total: bar.update()
    else:
        yield lambda done, total: None


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def counting(progress: Progress, done: int, total: int) -> Iterator[Callable[[], None]]:
    """Yields the function that any thread calls after a step."""
    lock = threading.Lock()
    with _reporter(progress, done, total) as report:

        def count_step() -> None:
            nonlocal done
            with lock:
                done += 1
                report(done, total)

        yield count_step
