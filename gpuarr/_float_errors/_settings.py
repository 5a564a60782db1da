"""NumPy's error settings, and which of their warnings the user has really asked for.

NumPy warns by default, and a device that looked for errors could fuse nothing. So "warn" counts
only where it was asked for, which NumPy's own state does not show.
"""

from __future__ import annotations

import contextlib
from contextvars import ContextVar
from typing import Any, Self

import numpy as np

_KINDS = ("divide", "over", "under", "invalid")

_asked: ContextVar[frozenset[str]] = ContextVar("asked", default=frozenset())


class ByDefault(str):
    """A "warn" that nobody asked for, so that ``seterr(**old)`` does not ask for it either."""

    __slots__ = ()


def _asked_after(modes: dict[str, Any]) -> frozenset[str]:
    given = {kind: modes.get(kind) or modes.get("all") for kind in _KINDS}
    return frozenset(
        kind
        for kind, mode in given.items()
        if (kind in _asked.get() if mode is None else type(mode) is str and mode == "warn")
    )


def geterr() -> dict[str, Any]:
    """Return how each kind of floating-point error is handled."""
    modes: dict[str, Any] = dict(np.geterr())
    # NumPy ignores underflow by default, so this one shows that someone asked for all.
    asked = _KINDS if modes["under"] == "warn" else _asked.get()
    return {
        kind: ByDefault(mode) if mode == "warn" and kind not in asked else mode
        for kind, mode in modes.items()
    }


def watched() -> list[str]:
    """The kinds of error that work on a device must look for."""
    return [kind for kind, mode in geterr().items() if type(mode) is str and mode != "ignore"]


def seterr(
    all: Any = None, divide: Any = None, over: Any = None, under: Any = None, invalid: Any = None
) -> dict[str, Any]:
    """Set how floating-point errors are handled, as numpy.seterr does; return the old settings."""
    old = geterr()
    modes = {"all": all, "divide": divide, "over": over, "under": under, "invalid": invalid}
    np.seterr(**modes)
    _asked.set(_asked_after(modes))
    return old


class errstate(contextlib.ContextDecorator):
    """Set how floating-point errors are handled in a block or a function, as numpy.errstate does.

    With any mode but "ignore", each call in it waits for the device, and is not fused.
    """

    def __init__(self, **modes: Any) -> None:
        self._modes = modes
        self._numpy = np.errstate(**modes)

    def _recreate_cm(self) -> Self:
        return type(self)(**self._modes)

    def __enter__(self) -> None:
        self._numpy.__enter__()
        self._token = _asked.set(_asked_after(self._modes))

    def __exit__(self, *exception: Any) -> None:
        _asked.reset(self._token)
        self._numpy.__exit__(*exception)
