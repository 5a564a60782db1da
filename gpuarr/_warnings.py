"""Warnings that point at the caller's line, however deep in the package they arise."""

import inspect
import warnings


def warn(message: str) -> None:
    """Issue a RuntimeWarning from the nearest frame outside gpuarr."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_globals.get("__package__") == "gpuarr":
        frame = frame.f_back
        level += 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)
