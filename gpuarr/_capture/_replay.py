"""One capture of a function, and its replays."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gpuarr._capture._arguments import Argument, DeviceArray, HostArray, argument_for, is_scalar
from gpuarr._capture._copies import copy_into
from gpuarr._capture._reach import Reach
from gpuarr._capture._results import Results
from gpuarr._capture._surroundings import Effects, guard_for, take_back_changes
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device
from gpuarr._runtime._recorded_floats import Floats
from gpuarr._runtime._recording import Recorder, state
from gpuarr._views._memory import may_share_memory


@contextlib.contextmanager
def _noting_entropy(recorder: Recorder) -> Iterator[None]:
    """An unseeded generator that the function makes is in no place that a guard could watch."""

    def note(frame: object, event: str, function: object) -> None:
        if function is os.urandom:
            recorder.is_repeatable = False

    is_free = sys.getprofile() is None
    if is_free:
        sys.setprofile(note)
    try:
        yield
    finally:
        if is_free:
            sys.setprofile(None)


def _order(array: Any) -> tuple[bool, bool]:
    if type(array) is ndarray:
        return array._c_contiguous, array._f_contiguous
    return array.flags.c_contiguous, array.flags.f_contiguous


class Replay:
    def __init__(
        self, fn: Callable[..., Any], examples: Sequence[Any], device: Device, reach: Reach
    ) -> None:
        self._is_running = False
        recorder = self.recorder = Recorder(device, Floats())
        state.recorder = recorder
        try:
            with device:
                self._record(fn, examples, reach)
        finally:
            state.recorder = None
            recorder.tasks.finish()
        self._written = [argument for argument in self.arguments if argument.is_written]
        self._written_on_device = [x.number for x in self._written if type(x) is DeviceArray]
        self._may_be_captured = [
            x for x in self.arguments if x.is_written or type(x) is DeviceArray
        ]
        self._scalars = [x.number for x in self.arguments if x.is_scalar]
        arrays = [x.number for x in self.arguments if isinstance(x, DeviceArray | HostArray)]
        self._orders = [(n, _order(examples[n])) for n in arrays if reach.minds_order]
        labels = {label for label, _ in recorder.tasks.tasks()}
        self._uploads = "upload" in labels
        self._waits = "download" in labels

    def _record(self, fn: Callable[..., Any], examples: Sequence[Any], reach: Reach) -> None:
        recorder = self.recorder
        self.arguments: list[Argument] = [
            argument_for(number, example, recorder) for number, example in enumerate(examples)
        ]
        recorder.outside = {*reach.objects, *(id(x.stand_in) for x in self.arguments)}
        try:
            with _noting_entropy(recorder):
                result = fn(*(argument.stand_in for argument in self.arguments))
        finally:
            changes = take_back_changes(reach)
        results = Results(self.arguments, recorder, reach.objects)
        effects = Effects(reach, changes, results, recorder)
        self._build = results.builder_for(result)
        effects.settle()
        self._effects, self._made = effects.builders, results.made
        targets = [out for out, _ in recorder.deliveries] + results.returned_targets
        self._guard = guard_for(reach, changes, targets)
        for argument in self.arguments:
            argument.settle(recorder)
        recorder.floats.settle()
        self._failure = None if recorder.failure is None else recorder.download(recorder.failure)

    def __call__(self, values: Sequence[Any]) -> Any:
        """Takes checked arguments. All that may run out of memory comes before any write."""
        self._run(values)
        try:
            result = self._build(values)
            left = self._effects and [(place, build(values)) for place, build in self._effects]
        finally:
            self._made.clear()
        for argument in self._written:
            argument.write_back(values[argument.number])
        for out, received in self.recorder.deliveries:
            copy_into(out, received)
        for place, value in left or ():
            place.write(value)
        return result

    def _run(self, values: Sequence[Any]) -> None:
        recorder = self.recorder
        if self._is_running:
            recorder.tasks.wait()
        for argument in self.arguments:
            argument.load(values[argument.number])
        if recorder.floats.are_needed:
            recorder.floats.update(recorder.tasks)
        for number in self._written_on_device:
            recorder.tasks.make_way(values[number])
        self._launch()
        if self._waits:
            recorder.tasks.wait()
            self._is_running = False
        if self._failure is not None and self._failure:
            error, message = recorder.errors[int(self._failure) - 1]
            raise error(message)

    def _launch(self) -> None:
        undoings = []
        try:
            for supply, places in self.recorder.suppliers:
                numbers, undo = supply()
                undoings.append(undo)
                for place, number in zip(places, numbers, strict=True):
                    place[()] = number
            # Until a replay is known to be over, the memory that it uploads must stay as it is.
            self._is_running = self._uploads
            self.recorder.tasks.replay()
        except Exception:
            for undo in reversed(undoings):
                undo()
            raise

    def find_change(self, values: Sequence[Any]) -> str | None:
        """What would make the function do something else now, if anything."""
        for number in self._scalars:
            if not is_scalar(values[number]):
                return f"argument {number}"
        for number, order in self._orders:
            if _order(values[number]) != order:
                return f"the memory order of argument {number}"
        return self._guard.find_change()

    def check_arguments(self, values: Sequence[Any]) -> None:
        if len(values) != len(self.arguments):
            raise TypeError(f"this graph takes {len(self.arguments)} arguments, not {len(values)}")
        for argument in self.arguments:
            argument.check(values[argument.number])

    def check_sharing(self, values: Sequence[Any]) -> None:
        """The graph works on copies of its arguments, which would part arrays that overlap."""
        for argument in self._may_be_captured:
            self._check_not_captured(argument, values[argument.number])
        for argument in self._written:
            if not values[argument.number].flags.writeable:
                raise ValueError(
                    f"argument {argument.number} is read-only, and this graph writes to it"
                )
            self._check_not_repeated(argument, values)

    def _check_not_captured(self, argument: Argument, value: Any) -> None:
        if type(value) is ndarray:
            writes = self.recorder.tasks.count_writes(value)
            is_shared = writes > 0 or (writes == 0 and argument.is_written)
        else:
            is_shared = any(np.may_share_memory(value, host) for host in self._guard.host_arrays)
        if is_shared:
            raise ValueError(
                f"argument {argument.number} shares memory with an array that the function closes"
                " over, and the graph writes to one of them"
            )

    def _check_not_repeated(self, written: Argument, values: Sequence[Any]) -> None:
        shares = np.may_share_memory if type(written) is HostArray else may_share_memory
        for other in self.arguments:
            is_alike = other is not written and type(other) is type(written)
            if is_alike and shares(values[other.number], values[written.number]):
                raise ValueError(
                    f"arguments {written.number} and {other.number} share memory, and the graph"
                    " writes to the first"
                )
