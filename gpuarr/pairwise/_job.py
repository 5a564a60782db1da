"""Setting a job up: its devices, memory limit, plan and destination."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

import gpuarr as ga
from gpuarr._compose._operands import device_of
from gpuarr._core import DeviceError, ndarray
from gpuarr._runtime._devices import Device, DeviceLike
from gpuarr._runtime._memory import parse_size
from gpuarr.pairwise import _checksums, _format_1
from gpuarr.pairwise._disk import reserve_space
from gpuarr.pairwise._formulas import Formula
from gpuarr.pairwise._journal import Checkpoint, Journal, Unusable
from gpuarr.pairwise._pipeline import Position, Queue, Work
from gpuarr.pairwise._planning import Plan, Problem, choose_plan
from gpuarr.pairwise._progress import Progress, counting
from gpuarr.pairwise._recomputing import Recomputer
from gpuarr.pairwise._sources import FileSource, Source, file_behind, file_stamp

_CPU_LIMIT = 2**30


def compute(
    sources: list[Source],
    formula: Formula,
    out: Any,
    devices: DeviceLike | Iterable[DeviceLike] | None,
    memory_limit: float | str | None,
    progress: Progress,
) -> Any:
    """`sources` holds x, and y unless that is x."""
    if not (progress is None or isinstance(progress, bool | np.bool_) or callable(progress)):
        raise TypeError(f"progress must be True, False, None or a function, not {progress!r}")
    home = device_of(*(source.array for source in sources))
    chosen = _choose_devices(devices, home)
    shape = sources[0].shape[0], sources[-1].shape[0]
    is_single = all(source.dtype.kind == "f" and source.dtype.itemsize <= 4 for source in sources)
    dtype = np.dtype(np.float32 if is_single else np.float64)
    is_path = isinstance(out, str | os.PathLike)
    if out is not None:
        _refuse_input_as_output(sources, out, os.fspath(out) if is_path else None)
    if out is None:
        out = np.empty(shape, dtype) if home is None else ga.empty(shape, dtype, device=home)
    elif not is_path:
        _check_output(out, shape)
        dtype = np.dtype(np.float64) if out.dtype.itemsize > 4 else dtype
    if isinstance(out, ndarray):
        ga.evaluate(out)
    job = _Job(sources, formula, dtype, chosen, _choose_limit(memory_limit, chosen), progress)
    if is_path:
        return job.save(os.fspath(out))
    job.fill(out)
    return out


class _Job:
    def __init__(
        self,
        sources: list[Source],
        formula: Formula,
        dtype: np.dtype[Any],
        devices: list[Device],
        limit: int,
        progress: Progress,
    ) -> None:
        self._sources = sources
        self._formula = formula
        self._dtype = dtype
        self._devices = devices
        self._limit = limit
        self._progress = progress
        self._stamps = [file_stamp(source.path) for source in sources]
        self._shape = sources[0].shape[0], sources[-1].shape[0]
        self._plan = choose_plan(self._problem(), limit) if all(self._shape) else None

    def _problem(self) -> Problem:
        sources = self._sources
        working = self._formula.working_dtype(self._dtype)
        is_converted = self._formula.sums_squares or any(x.dtype != working for x in sources)
        is_function = self._formula.measure == "function"
        # A kernel function gets room for two temporary copies of its blocks.
        copies = is_converted + 2 * is_function
        return Problem(
            *self._shape,
            length=sources[0].shape[1],
            symmetric=len(sources) == 1,
            raw_bytes=max(source.dtype.itemsize for source in sources),
            working_bytes=copies * working.itemsize,
            splits=not is_function,
        )

    def fill(self, out: Any) -> None:
        def write(rows: slice, columns: slice, values: ndarray) -> None:
            is_device = isinstance(out, ndarray)
            out[rows, columns] = values.to_device(out.device) if is_device else values.get()

        if self._plan is not None:
            self._run(self._plan, [Position()], write, None)
        # The file of a dataset or a memmap may hold `out` too.
        for source in self._changed_files():
            if isinstance(source, FileSource):
                raise ValueError(f"{source.path} changed during the job")

    def save(self, path: str) -> Any:
        with Journal(path, self._shape, self._dtype) as journal:
            if self._plan is None:
                journal.start_afresh()
            else:
                plan = journal.open(self._describe(), self._plan, self._limit, self._verify)
                journal.record_devices(self._devices)
                self._run(plan, [journal.position(self._devices[0])], journal.write, journal)
            for source in self._changed_files():
                journal.forget()
                raise ValueError(f"{source.path} changed during the job; {path} is not written")
            return journal.publish()

    def _changed_files(self) -> list[Source]:
        pairs = zip(self._sources, self._stamps)
        return [source for source, stamp in pairs if file_stamp(source.path) != stamp]

    def _describe(self) -> dict[str, Any]:
        formula = self._formula
        inputs = [{"shape": list(x.shape), "dtype": x.dtype.name} for x in self._sources]
        return {
            "x": inputs[0],
            "y": inputs[1] if len(inputs) > 1 else None,
            "kernel": None if callable(formula.kernel) else formula.kernel,
            "metric": formula.measure,
            "gamma": formula.gamma,
            "degree": formula.degree,
            "coef0": formula.coef0,
        }

    def _verify(self, checkpoint: Checkpoint) -> _checksums.Checksums:
        """Hold the finished tasks against the inputs and the kernel as they are now."""
        plan, done, result, sums, recorded, crcs, model = checkpoint
        x, y, device = self._sources[0], self._sources[-1], self._devices[0]
        for name, source, crc in zip("xy", self._sources, crcs):
            if not _format_1.matches(source, *crc):
                raise Unusable(f"{name} changed")
        checksums = _checksums.of_tasks(plan, done, x, y, device)
        for name, now, then in zip("xx" if y is x else "xy", checksums, recorded or ()):
            if now != then:
                raise Unusable(f"{name} changed")
        recomputer = Recomputer(plan, self._formula, x, y, self._dtype, device)
        if callable(self._formula.kernel) and model == device.name:
            is_same = recomputer.repeats_last_tile(result, done)
        else:
            is_same = recomputer.confirms_last_piece(result, done)
        # Checksums and parameters settle a named kernel's values. Only samples speak for the rest.
        if is_same and (recorded is None or callable(self._formula.kernel)):
            is_same = recomputer.confirms_samples(result, done)
            is_same = is_same and (not sums or recomputer.confirms_sums(sums, done))
        if not is_same:
            raise Unusable("finished tiles differ from what the kernel gives now")
        return checksums

    def _run(
        self,
        plan: Plan,
        start: list[Position],
        write: Callable[[slice, slice, ndarray], None],
        journal: Journal | None,
    ) -> None:
        """`start` is emptied, so that no caller keeps restored sums on the device."""
        finished = itertools.islice(plan.tasks(), start[0].done)
        steps_done = sum(1 for task in finished for _ in plan.stretches(task))
        x, y = self._sources[0], self._sources[-1]
        after_task = (lambda position: None) if journal is None else journal.save_if_due
        with counting(self._progress, steps_done, plan.step_count()) as after_step:
            work = Work(
                plan,
                self._formula,
                x,
                y,
                self._dtype,
                write,
                after_step,
                after_task,
                takes_checksums=journal is not None,
            )
            queue = Queue(work, start.pop())
            try:
                queue.run(self._devices)
            except BaseException:
                if journal is not None:
                    with suppress(OSError, DeviceError, MemoryError):  # the first error matters
                        journal.save(queue.position)
                raise


def _choose_devices(
    devices: DeviceLike | Iterable[DeviceLike] | None, home: Device | None
) -> list[Device]:
    if devices is None:
        return [home or ga.default_device()]
    if isinstance(devices, str) and devices == "all":
        gpus = [device for device in ga.devices() if device.kind == "cuda"]
        return gpus or [ga.default_device()]
    if isinstance(devices, str) or not isinstance(devices, Iterable):
        return [Device(devices)]
    chosen = list(dict.fromkeys(map(Device, devices)))
    if not chosen:
        raise ValueError("devices is empty: name at least one, or pass 'all' or None")
    return chosen


def _choose_limit(memory_limit: float | str | None, devices: list[Device]) -> int:
    free = min(device.memory_info()[0] for device in devices)
    # A power of two, so that small changes in free memory change neither the plan nor the bits.
    available = 2 ** (max(1, free * 9 // 10).bit_length() - 1)
    if memory_limit is not None:
        limit = parse_size(memory_limit)
        return limit if limit <= free else available
    return min(available, _CPU_LIMIT) if Device("cpu") in devices else available


def _refuse_input_as_output(sources: list[Source], out: Any, path: str | None) -> None:
    for source in sources:
        array = source.array
        is_same = out is array
        if isinstance(out, ndarray) and isinstance(array, ndarray):
            is_same = ga.shares_memory(out, array)
        elif isinstance(out, np.ndarray) and isinstance(array, np.ndarray):
            is_same = np.shares_memory(out, array)
        elif type(out) is type(array) and out.shape == array.shape:
            is_same = is_same or (out == array) is True  # two handles of one dataset
        file = file_behind(out) if isinstance(out, np.ndarray) else path
        if file is not None and source.path is not None and os.path.exists(file):
            is_same = is_same or os.path.samefile(file, source.path)
        if is_same:
            raise ValueError(f"out would overwrite the input {source.name}")


def _check_output(out: Any, shape: tuple[int, int]) -> None:
    if not (isinstance(getattr(out, "dtype", None), np.dtype) and hasattr(out, "__setitem__")):
        raise TypeError(f"out must be an array or a path, not {type(out).__name__}")
    if tuple(out.shape) != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the result has shape {shape}")
    if out.dtype.kind != "f":
        raise TypeError(f"out must have a floating-point dtype, not {out.dtype}")
    if isinstance(out, ndarray | np.ndarray) and not out.flags.writeable:
        raise ValueError("out is read-only")
    if isinstance(out, np.ndarray) and (path := file_behind(out)) is not None:
        # A new memmap is sparse, and filling one on a full disk would kill the process.
        with open(path, "r+b") as file:
            reserve_space(file.fileno(), os.path.getsize(path), path)
