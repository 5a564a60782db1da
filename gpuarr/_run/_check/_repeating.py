"""Making a program repeat itself: each run has the same seeds, and the first's clock readings."""

from __future__ import annotations

import atexit
import os
import pickle
import random
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gpuarr._run._sides import is_users, users_frame
from gpuarr._run._switch import amend

_CLOCKS = "time monotonic perf_counter process_time thread_time".split()
# Others wait by the clock, and must see it move.
_MEASURING_MODULES = {"timeit", "logging"}
_MOST_READINGS = 1_000_000


def fix_seeds(name: str) -> None:
    """Seed the shared streams, and whatever asks NumPy for fresh entropy. Processes differ."""
    entropy = random.Random(name)
    forks = random.Random(f"forks of {name}")
    next_fork = [0]

    def count_fork() -> None:
        next_fork[0] = forks.getrandbits(64)

    def seed_child() -> None:
        forks.seed(next_fork[0])
        entropy.seed(forks.getrandbits(64))
        random.seed(forks.getrandbits(64))

    np.random.bit_generator.randbits = entropy.getrandbits  # type: ignore[attr-defined]
    np.random.seed(entropy.getrandbits(32))  # noqa: NPY002
    random.seed(entropy.getrandbits(64))
    os.register_at_fork(before=count_fork, after_in_child=seed_child)


def _place_of_reading() -> tuple[str, int] | None:
    """The user's line that wants the reading, unless a library does."""
    caller = sys._getframe(1).f_back
    if caller is None:
        return None
    wants_it = caller.f_globals.get("__name__") in _MEASURING_MODULES or is_users(caller.f_globals)
    frame = users_frame() if wants_it else None
    return frame and (frame.f_code.co_filename, frame.f_lineno)


def _amend_clocks(amendment: Callable[[str], Callable[[Any, object], Any]]) -> None:
    for name in (*_CLOCKS, *(f"{clock}_ns" for clock in _CLOCKS)):
        amend(time, name, amendment(name))


def record_clocks(path: Path) -> None:
    readings: dict[object, deque[float]] = defaultdict(deque)
    process = os.getpid()

    def recorder(clock: str) -> Callable[[Any, object], Any]:
        def record(now: float, _: object) -> float:
            if (place := _place_of_reading()) and len(readings[clock, place]) < _MOST_READINGS:
                readings[clock, place].append(now)
            return now

        return record

    _amend_clocks(recorder)
    atexit.register(lambda: os.getpid() == process and path.write_bytes(pickle.dumps(readings)))


def replay_clocks(path: Path) -> None:
    readings = pickle.loads(path.read_bytes()) if path.exists() else {}

    def player(clock: str) -> Callable[[Any, object], Any]:
        shift = 0

        def replay(now: Any, _: object) -> Any:
            """Past the last reading, time goes on from there."""
            nonlocal shift
            if (place := _place_of_reading()) is None:
                return now
            if not (recorded := readings.get((clock, place))):
                return now + shift
            shift = recorded[0] - now
            return recorded.popleft()

        return replay

    _amend_clocks(player)
