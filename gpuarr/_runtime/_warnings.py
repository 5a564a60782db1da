"""Warnings that point at the caller's line, however deep in the package they arise."""

from __future__ import annotations

import inspect
import warnings
from types import FrameType


def is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__package__")).partition(".")[0] == "gpuarr"


def warn(message: str | Warning) -> None:
    """Issue a warning from the nearest frame outside gpuarr. Plain text is a RuntimeWarning."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and is_ours(frame):
        frame = frame.f_back
        level += 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


class HostFallbackWarning(RuntimeWarning):
    """A large array has gone to the host, for a call that no device can make."""


def warn_of_failed_compile(message: str) -> None:
    warn(f"gpuarr could not compile a kernel in the background, so it may run slower: {message}")
