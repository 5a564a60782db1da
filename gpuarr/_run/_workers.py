"""The processes that a program starts: forked ones get its arrays, and spawned ones `run`."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Callable
from typing import Any

from gpuarr import _core
from gpuarr._dask._imports import when_imported
from gpuarr._run._sides import users_frame
from gpuarr._runtime import _devices, _running
from gpuarr._runtime._warnings import HostFallbackWarning

# By each thread that is forking: the GPUs that it holds meanwhile.
_held: dict[int, list[int]] = {}
_has_warned = False


def _warn_once() -> None:
    global _has_warned
    if not _has_warned and (frame := users_frame()):
        _has_warned = True
        warnings.warn_explicit(
            "a forked process cannot use its parent's GPU, so gpuarr runs it on the CPU, with"
            " copies of the arrays. Workers that multiprocessing starts by 'spawn' use the GPU",
            HostFallbackWarning,
            frame.f_code.co_filename,
            frame.f_lineno,
        )


def _before_fork() -> None:
    gpus = [number for number, device in _devices.opened.items() if device.kind == "cuda"]
    held = _held[threading.get_ident()] = []
    if gpus and _running.is_on:
        try:
            _warn_once()
        finally:  # Python forks even if that was made an error
            for number in sorted(gpus):
                _core.prepare_fork(number)
                held.append(number)


def _after_fork(is_child: bool) -> None:
    for number in _held.pop(threading.get_ident(), ()):
        _core.finish_fork(number, is_child)
        if is_child:
            _devices.become_cpu(_devices.opened[number])


os.register_at_fork(
    before=_before_fork,
    after_in_parent=lambda: _after_fork(is_child=False),
    after_in_child=lambda: _after_fork(is_child=True),
)


class _Call:
    """It is made when its pickle is opened."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self._parts = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._parts


_first_calls: list[_Call] = []


def _send_first_calls() -> None:
    from multiprocessing import spawn

    def add(data: dict[str, Any], _: object) -> dict[str, Any]:
        return data | {"gpuarr": _first_calls} if _first_calls else data

    spawn.get_preparation_data = _core.Amended(spawn.get_preparation_data, add)


when_imported("multiprocessing.spawn", _send_first_calls)


def call_in_workers(function: Callable[..., object], *arguments: object) -> None:
    """Have each process that multiprocessing spawns make this call before it imports the script."""
    _first_calls.append(_Call(function, *arguments))
