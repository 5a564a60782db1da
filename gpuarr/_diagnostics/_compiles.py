"""The warning for a loop that keeps compiling.

Varied work compiles much too, even from one line, as a sweep over dtypes or functions does. What
gives a loop away is that one chain of calls keeps arranging the same typed ops in new ways.
"""

from __future__ import annotations

import inspect

from gpuarr._runtime._warnings import warn

_TOO_MANY = 32

_arrangements: dict[tuple[int, int], set[int]] = {}
_has_warned = False


def _call_chain() -> int:
    places = []
    frame = inspect.currentframe()
    while frame is not None:
        places.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return hash(tuple(places))


def note_compile(ops: int, steps: int) -> None:
    """Called for each kernel that is compiled, with hashes of its set of ops and of its steps."""
    global _has_warned
    if _has_warned:
        return
    seen = _arrangements.setdefault((_call_chain(), ops), set())
    seen.add(steps)
    if len(seen) >= _TOO_MANY:
        _has_warned = True
        warn(
            f"gpuarr keeps compiling: this line has needed {len(seen)} different kernels for the"
            " same operations. Sizes and scalar values may vary freely, but an expression that"
            " changes in length or form each round is a new kernel. Call ga.evaluate(x) on the"
            " values that it is built from, so that every round repeats the same steps."
            " `with ga.profile() as p:` shows what is launched and why."
        )
