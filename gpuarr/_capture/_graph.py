"""`capture`, and the graphs that it makes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._capture import _drawing
from gpuarr._capture._arguments import Argument, DeviceArray, HostArray, argument_for
from gpuarr._capture._copies import copy_into
from gpuarr._capture._floats import Floats, note_arithmetic, note_launch
from gpuarr._capture._results import Builder, builder_for, download_later
from gpuarr._core import ndarray
from gpuarr._devices import default_device
from gpuarr._everyday import may_share_memory
from gpuarr._operands import device_of
from gpuarr._recording import Recorder, check_later, refuse_in_capture, state

_core.set_hook("download_later", download_later)
_core.set_hook("check_later", check_later)
_core.set_hook("note_arithmetic", note_arithmetic)
_core.set_hook("note_launch", note_launch)


class Graph:
    """A function's work on one device, which a call replays. `capture` makes one."""

    __module__ = "gpuarr"

    def __init__(self, fn: Callable[..., Any], /, *example_args: Any) -> None:
        refuse_in_capture("capture another")
        self._name = str(getattr(fn, "__name__", type(fn).__name__))
        self._lock = threading.Lock()
        self._is_running = False
        recorder = self._recorder = Recorder(device_of(*example_args) or default_device(), Floats())
        state.recorder = recorder
        try:
            with recorder.device:
                self._record(fn, example_args)
        finally:
            state.recorder = None
            recorder.tasks.finish()
        self._written = [argument for argument in self._arguments if argument.is_written]
        labels = {label for label, _ in recorder.tasks.tasks()}
        self._uploads = "upload" in labels
        self._waits = "download" in labels
        self._check_arguments(example_args)

    def _record(self, fn: Callable[..., Any], examples: Sequence[Any]) -> None:
        recorder = self._recorder
        self._arguments: list[Argument] = [
            argument_for(number, example, recorder) for number, example in enumerate(examples)
        ]
        result = fn(*(argument.stand_in for argument in self._arguments))
        self._build: Builder = builder_for(result, self._arguments, recorder)
        for argument in self._arguments:
            argument.settle(recorder)
        recorder.floats.settle()
        self._failure = None if recorder.failure is None else recorder.download(recorder.failure)

    def __call__(self, *args: Any) -> Any:
        """Run the graph on arguments like the examples, and return what the function would."""
        refuse_in_capture("call a graph; call that graph's function instead")
        self._check_arguments(args)
        with self._lock:
            self._run(args)
            for argument in self._written:
                argument.write_back(args[argument.number])
            for out, received in self._recorder.deliveries:
                copy_into(out, received)
            return self._build(args)

    def _run(self, values: Sequence[Any]) -> None:
        recorder = self._recorder
        if self._is_running:
            recorder.tasks.wait()
        for argument in self._arguments:
            argument.load(values[argument.number])
        if recorder.floats.launches:
            recorder.floats.update(recorder.tasks)
        for supply, places in recorder.suppliers:
            for place, number in zip(places, supply(), strict=True):
                place[()] = number
        # Until a replay is known to be over, the memory that it uploads must stay as it is.
        self._is_running = self._uploads
        recorder.tasks.replay()
        if self._waits:
            recorder.tasks.wait()
            self._is_running = False
        if self._failure is not None and self._failure:
            error, message = recorder.errors[int(self._failure) - 1]
            raise error(message)

    def _check_arguments(self, values: Sequence[Any]) -> None:
        if len(values) != len(self._arguments):
            raise TypeError(f"this graph takes {len(self._arguments)} arguments, not {len(values)}")
        for argument in self._arguments:
            value = values[argument.number]
            argument.check(value)
            if type(argument) is DeviceArray:
                self._check_not_captured(argument, value)
        for argument in self._written:
            self._check_not_repeated(argument, values)

    def _check_not_captured(self, argument: Argument, value: ndarray) -> None:
        writes = self._recorder.tasks.count_writes(value)
        if writes > 0 or (writes == 0 and argument.is_written):
            raise ValueError(
                f"argument {argument.number} shares memory with an array that the function closes"
                " over, and the graph writes to one of them"
            )

    def _check_not_repeated(self, written: Argument, values: Sequence[Any]) -> None:
        shares = np.may_share_memory if type(written) is HostArray else may_share_memory
        for other in self._arguments:
            is_alike = other is not written and type(other) is type(written)
            if is_alike and shares(values[other.number], values[written.number]):
                raise ValueError(
                    f"arguments {written.number} and {other.number} share memory, and the graph"
                    " writes to the first"
                )

    def to_dot(self) -> str:
        """Return the tasks, and what each waits for, as Graphviz text."""
        return _drawing.to_dot(self._name, self._recorder.tasks.tasks())

    def __repr__(self) -> str:
        count = len(self._recorder.tasks.tasks())
        return f"<gpuarr.Graph of {self._name!r} on {self._recorder.device}: {count} tasks>"

    def _repr_svg_(self) -> str | None:
        return _drawing.to_svg(self.to_dot())


def capture(fn: Callable[..., Any], /, *example_args: Any) -> Graph:
    """Record what ``fn(*example_args)`` does on the device, and run none of it.

    Calling the graph replays that work, as one CUDA graph on a GPU. Its arguments are arrays of the
    examples' shapes and dtypes, on the device or the host, and floats; any other argument must
    equal its example. Device arrays that `fn` closes over are kept alive, and used where they lie.
    `fn` must not read an array's value, though it may return what `asnumpy` gives it.
    """
    return Graph(fn, *example_args)
