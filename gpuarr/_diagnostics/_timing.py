"""Timing that counts the work which a lazy, asynchronous call leaves for later."""

import contextlib
import operator
from collections.abc import Callable, Iterable, Iterator
from time import perf_counter

import numpy as np

from gpuarr import _core
from gpuarr._core import wait
from gpuarr._runtime._tables import format_seconds
from gpuarr._runtime._warnings import warn

_LEAST_CALLS = 5
_LEAST_SECONDS = 0.2


class Timing:
    """What `timeit` measured, in seconds: `times` has each call, `warmup` the uncounted first."""

    __slots__ = ("times", "warmup")

    def __init__(self, times: Iterable[float], warmup: float) -> None:
        self.times = tuple(times)
        self.warmup = warmup

    @property
    def best(self) -> float:
        """The quickest call."""
        return min(self.times)

    @property
    def median(self) -> float:
        """The typical call."""
        return float(np.median(self.times))

    def __repr__(self) -> str:
        return (
            f"{format_seconds(self.median)} per call (median of {len(self.times)};"
            f" best {format_seconds(self.best)}, first call {format_seconds(self.warmup)})"
        )


def _time_call(fn: Callable[[], object]) -> float:
    start = perf_counter()
    was_keeping = _core.keep_dropped_work(True)
    try:
        result = fn()
    finally:
        _core.keep_dropped_work(was_keeping)
    wait(result)
    _core.synchronize()  # for arrays that fn stored somewhere, or returned inside an object
    del result
    return perf_counter() - start


@contextlib.contextmanager
def own_kernels() -> Iterator[None]:
    """Launches wait for their own kernels, unless GPUARR_KERNELS has decided."""
    is_automatic = _core.set_budgets()["general_launches"] < 0
    try:
        if is_automatic:
            _core.set_budgets(general_launches=0)
        yield
    finally:
        if is_automatic:
            _core.set_budgets(general_launches=-1)


def timeit(fn: Callable[[], object], *, repeat: int | None = None) -> Timing:
    """Time ``fn()`` until all arrays that it makes are computed, even those that it drops unread.

    The first call is timed apart, and if it ran on general kernels, another waits for the final
    ones. Then come `repeat` timed calls: by default, at least 5 and enough to fill 0.2 s. The
    result prints a summary and has ``median``, ``best``, ``times`` and ``warmup`` (the first call),
    all in seconds.
    """
    if not callable(fn):
        raise TypeError(
            f"timeit takes a function, as in timeit(lambda: a @ b), not {type(fn).__name__}"
        )
    if repeat is not None and operator.index(repeat) < 1:
        raise ValueError(f"repeat must be at least 1, not {repeat}")
    general_launches = _core.counters()["general_launches"]
    warmup = _time_call(fn)
    was_general = _core.counters()["general_launches"] != general_launches
    with own_kernels():
        if was_general:
            _time_call(fn)
        deadline = perf_counter() + _LEAST_SECONDS
        times = [_time_call(fn) for _ in range(repeat or _LEAST_CALLS)]
        while repeat is None and perf_counter() < deadline:
            times.append(_time_call(fn))
    return Timing(times, warmup)


def warn_of_dropped_results() -> None:
    warn(
        "gpuarr never computed several large results, because they were dropped unused. If this is"
        " a timing loop, it measures nothing: use ga.timeit(fn) or %ga_timeit, or pass each result"
        " to ga.wait."
    )
