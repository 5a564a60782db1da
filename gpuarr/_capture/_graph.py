"""`capture`, and the graphs that it makes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

from gpuarr import _core
from gpuarr._capture import _drawing
from gpuarr._capture._reach import Reach, search
from gpuarr._capture._replay import Replay
from gpuarr._compose._operands import device_of
from gpuarr._float_errors._checks import refuse_in_graph
from gpuarr._runtime._devices import default_device
from gpuarr._runtime._recording import refuse_in_capture
from gpuarr._runtime._warnings import warn

# Enough for two buffers that swap beside three that rotate.
_KEPT_CAPTURES = 8
_CAPTURES_IN_A_ROW_TO_WARN = 100


class Graph:
    """A function's work on one device, which a call replays. `capture` makes one."""

    def __init__(self, fn: Callable[..., Any], /, *example_args: Any) -> None:
        refuse_in_capture("capture another")
        example_args = tuple(map(_core.lazy_scalar, example_args))
        self._function = fn
        self._name = str(getattr(fn, "__name__", type(fn).__name__))
        self._device = device_of(*example_args) or default_device()
        self._lock = threading.Lock()
        self._captures_in_a_row = 0
        reach = self._search(example_args)
        # What the function takes from an iterator cannot be put back, so it must wait for a call.
        is_ready = reach.source is None
        self._latest = Replay(fn if is_ready else _do_nothing, example_args, self._device, reach)
        self._latest.check_arguments(example_args)
        self._latest.check_sharing(example_args)
        # Those that may serve again, the last used first.
        self._replays = [self._latest] if is_ready else []
        self._cause = reach.source

    def __call__(self, *args: Any) -> Any:
        """Run the graph on arguments like the examples, and return what the function would."""
        refuse_in_capture("call a graph; call that graph's function instead")
        if _core.checks_float_errors():
            refuse_in_graph()
        args = tuple(map(_core.lazy_scalar, args))
        self._latest.check_arguments(args)
        with self._lock:
            replay = self._latest = self._find_replay(args) or self._capture_again(args)
            replay.check_sharing(args)
            if not replay.recorder.is_repeatable:
                self._replays.remove(replay)
            return replay(args)

    def _search(self, args: Sequence[Any]) -> Reach:
        return search([self._function, *(x for x in args if callable(x) or type(x) is tuple)])

    def _find_replay(self, args: Sequence[Any]) -> Replay | None:
        replays = self._replays
        for index, replay in enumerate(replays):
            change = replay.find_change(args)
            if change is None:
                if index:
                    replays.insert(0, replays.pop(index))
                self._captures_in_a_row = 0
                return replay
            if index == 0:
                self._cause = change
        return None

    def _capture_again(self, args: Sequence[Any]) -> Replay:
        self._captures_in_a_row += 1
        if self._captures_in_a_row == _CAPTURES_IN_A_ROW_TO_WARN:
            warn(
                f"the graph of {self._name} is captured again at every call, which is slow, because"
                f" of {self._cause or 'a new object or fresh entropy'}; pass what changes as a"
                " float or array argument, or keep it in a device array that is updated in place"
            )
        examples = [x.example_from(args[x.number]) for x in self._latest.arguments]
        del self._replays[_KEPT_CAPTURES - 1 :]
        try:
            replay = self._capture(examples)
        except MemoryError:
            if len(self._replays) < 2 or self._search(examples).source is not None:
                raise
            self._replays.clear()
            replay = self._capture(examples)
        self._replays.insert(0, replay)
        return replay

    def _capture(self, examples: Sequence[Any]) -> Replay:
        reach = self._search(examples)
        replay = Replay(self._function, examples, self._device, reach)
        if reach.source is not None:
            replay.recorder.is_repeatable = False
        return replay

    def to_dot(self) -> str:
        """Return the tasks, and what each waits for, as Graphviz text."""
        return _drawing.to_dot(self._name, self._latest.recorder.tasks.tasks())

    def __repr__(self) -> str:
        count = len(self._latest.recorder.tasks.tasks())
        return f"<gpuarr.Graph of {self._name!r} on {self._device}: {count} tasks>"

    def _repr_svg_(self) -> str | None:
        return _drawing.to_svg(self.to_dot())


def _do_nothing(*args: object) -> None:
    pass


def capture(fn: Callable[..., Any], /, *example_args: Any) -> Graph:
    """Record what ``fn(*example_args)`` does on the device, and run none of it.

    Calling the graph replays that work, as one CUDA graph on a GPU. Its arguments are arrays of the
    examples' shapes and dtypes, on the device or the host, and floats; any other argument must
    equal its example. Device arrays that `fn` closes over are kept alive, and used where they lie.
    If anything else that `fn` can see has changed, a call captures it again first.
    `fn` must not read an array's value, though it may return what `asnumpy` gives it.
    """
    return Graph(fn, *example_args)
