"""GPUARR_TRANSFERS: reporting the copies between host and device that nobody asked for."""

from __future__ import annotations

import inspect
import os
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._nesting import leaves
from gpuarr._core import ndarray
from gpuarr._runtime._warnings import is_ours, warn

# To call one of these is to ask for an upload.
_EXPLICIT = frozenset(
    "array asanyarray asarray asarray_chkfinite ascontiguousarray asfortranarray copy from_dlpack"
    " frombuffer fromiter require".split()
)

# These frames only pass the user's call on.
_DISPATCH = "gpuarr._exchange._dispatch"

_mode = ""


def watch(mode: str) -> None:
    """Start or stop reporting, as a value of GPUARR_TRANSFERS says."""
    global _mode
    if mode not in ("", "warn", "raise"):
        raise ValueError(f"GPUARR_TRANSFERS must be 'warn', 'raise' or unset, not {mode!r}")
    _mode = mode
    _core.watch_transfers(bool(mode))


def watch_as_set() -> None:
    watch(os.environ.get("GPUARR_TRANSFERS", ""))


def _report(copy: str, array: ndarray | NDArray[Any], cure: str) -> None:
    message = (
        f"implicit {copy} of {array.nbytes} bytes ({array.dtype}, shape {array.shape});"
        f" {cure} (GPUARR_TRANSFERS={_mode})"
    )
    if _mode == "raise":
        raise RuntimeError(message)
    warn(message)


def report_download(array: ndarray) -> None:
    if _mode:
        _report("download", array, "use gpuarr.asnumpy if it is meant")


def _entry(frame: FrameType | None) -> FrameType | None:
    """The frame of the package's function that outside code called, if one is running."""
    entry = None
    while frame is not None and is_ours(frame):
        if frame.f_globals["__name__"] != _DISPATCH:
            entry = frame
        frame = frame.f_back
    return entry


def _is_argument(source: object, frame: FrameType) -> bool:
    """Whether this is, or is a view of, something that the frame's function was given."""
    names, rest, keywords, values = inspect.getargvalues(frame)
    given = [values.get(name) for name in (*names, rest, keywords) if name]
    if not isinstance(source, np.ndarray):
        return any(leaf is source for leaf in leaves(given))
    return any(
        isinstance(leaf, np.ndarray) and np.may_share_memory(leaf, source) for leaf in leaves(given)
    )


def on_transfer(source: object, array: ndarray | NDArray[Any], is_operand: bool) -> None:
    """The extension is about to copy `source`, which it sees as `array`, to the other side."""
    frame = inspect.currentframe()
    entry = _entry(frame and frame.f_back)
    del frame  # a frame that refers to itself would keep the arrays alive
    if isinstance(array, ndarray):
        if entry is None:
            report_download(array)
        return
    if array.ndim == 0 or isinstance(source, list | tuple | range):
        return
    if entry is None:
        is_implicit = is_operand
    else:
        is_implicit = entry.f_code.co_name not in _EXPLICIT and _is_argument(source, entry)
    if is_implicit:
        _report("upload", array, "convert it once with gpuarr.asarray")
