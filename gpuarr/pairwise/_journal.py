"""A result on its way to a .npy file, and the checkpoints from which its job resumes.

All lies in a folder beside the final name, in the format of docs/features/pairwise.md. A
checkpoint is made durable before the state that names it, and the state and the result appear by
renaming.
"""

from __future__ import annotations

import errno
import fcntl
import io
import json
import os
import time
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

import gpuarr as ga
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device
from gpuarr._runtime._warnings import warn
from gpuarr.pairwise import _format_1
from gpuarr.pairwise._checksums import Checksums
from gpuarr.pairwise._disk import copy_permissions, naming, reserve_space, sync_folder
from gpuarr.pairwise._pipeline import Position
from gpuarr.pairwise._planning import Plan, format_need
from gpuarr.pairwise._sources import FileSource, Source

FORMAT = 2

# A checkpoint is due after this long, and after so many times what the last one took.
CHECKPOINT_SECONDS = 2.0
CHECKPOINT_RATIO = 20

_PLAN_FIELDS = ("rows", "columns", "width", "stretch", "task_length")
_SUMS_DTYPE = np.dtype("<f8")


class Unusable(Exception):
    """Why a checkpoint cannot be resumed."""


class Checkpoint(NamedTuple):
    plan: Plan
    done: int
    result: Source
    sums: list[list[NDArray[Any]]]  # those of each piece of an unfinished tile
    checksums: Checksums | None
    crcs: list[tuple[int, list[int] | None]]  # what format 1 has instead
    model: str | None  # of the devices that ran the tasks, if they had the same


# Raises Unusable, or returns the checksums with which to go on.
Verify = Callable[[Checkpoint], Checksums]


class Journal:
    """As a context manager it locks the output, and leaves nothing behind but a checkpoint."""

    def __init__(self, path: str, shape: tuple[int, int], dtype: np.dtype[Any]) -> None:
        self._path = Path(os.path.realpath(path))
        self._folder = self._path.with_name(f"{self._path.name}.partial")
        self._result_path = self._folder / "result"
        self._state_path = self._folder / "state.json"
        self._row_bytes = shape[1] * dtype.itemsize
        self._itemsize = dtype.itemsize
        header = io.BytesIO()
        fields = {"descr": dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(header, fields)
        self._header = header.getvalue()
        self._size = len(self._header) + shape[0] * self._row_bytes
        self._files = ExitStack()
        self._result = -1
        self._state: dict[str, Any] = {}
        self._due = 0.0

    def __enter__(self) -> Self:
        if self._path.exists() and not self._path.is_file():
            raise ValueError(f"out must name a regular file, and {self._path} is not one")
        if self._path.exists() and not os.access(self._path, os.W_OK):
            raise PermissionError(errno.EACCES, "out exists and is read-only", str(self._path))
        if not self._path.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, "out's folder is missing", str(self._path.parent))
        if self._folder.is_symlink():
            raise ValueError(f"the job needs {self._folder} for a folder: remove that link")
        while not self._lock():
            pass
        return self

    def _lock(self) -> bool:
        """False if a job that was just ending has removed the folder meanwhile."""
        path = self._folder / "lock"
        with ExitStack() as files, naming(self._path, self._size):
            # The work must be no more open than an earlier result is.
            is_private = self._path.exists()
            self._folder.mkdir(0o700 if is_private else 0o777, exist_ok=True)
            try:
                lock = files.enter_context(open(path, "ab"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if not os.path.samestat(os.fstat(lock.fileno()), path.stat()):
                    return False
            except FileNotFoundError:
                return False
            except BlockingIOError:
                raise OSError(errno.EBUSY, "another job is writing", str(self._path)) from None
            if is_private:
                with suppress(PermissionError):  # another user's job, or a file system's one mode
                    self._folder.chmod(0o700)
            self._files = files.pop_all()
        return True

    def __exit__(self, *exception: object) -> None:
        with self._files, suppress(OSError):
            if not self._state_path.exists():
                self._remove_spare_files()
                self._result_path.unlink(missing_ok=True)
                (self._folder / "lock").unlink()
                self._folder.rmdir()

    def open(self, job: dict[str, Any], plan: Plan, limit: int, verify: Verify) -> Plan:
        """Resume the same job with the plan that it had, or else start with this one."""
        try:
            earlier = self._resumable(job, plan, limit, verify)
        except Unusable as reason:
            warn(f"{self._path}: starting again instead of resuming, since {reason}")
            earlier = None
        self._due = time.monotonic() + CHECKPOINT_SECONDS
        if earlier is not None:
            self._open_result(0)
            return earlier
        self.start_afresh()
        sizes = {name: getattr(plan, name) for name in _PLAN_FIELDS}
        self._state = {"format": FORMAT, "job": job, "plan": sizes, "done": 0, "sums": None}
        self._state["inputs"] = (0, 0)
        return plan

    def _resumable(
        self, job: dict[str, Any], plan: Plan, limit: int, verify: Verify
    ) -> Plan | None:
        if not (self._state_path.exists() and self._result_path.exists()):
            return None
        state = self._read_state()
        if changed := [name for name in job if job[name] != state["job"].get(name)]:
            raise Unusable(f"{' and '.join(changed)} changed")
        earlier = replace(plan, **state["plan"])
        if earlier.peak_bytes() > limit:
            raise Unusable(f"its blocks need a memory limit of {format_need(earlier.peak_bytes())}")
        if self._result_path.stat().st_size != self._size:
            raise Unusable(f"{self._result_path} is damaged")
        if state["sums"] is not None:
            path = self._sums_path(state["done"])
            if not path.exists() or _checksum_of(path) != state["sums"]["checksum"]:
                raise Unusable(f"{path} is damaged")
        with open(self._result_path, "rb") as file:
            try:
                result = FileSource(file, None)
            except ValueError:
                raise Unusable(f"{self._result_path} is damaged") from None
            checksums = tuple(state["inputs"]) if "inputs" in state else None
            sums, crcs = self._stored_sums(state), state.pop("crcs", [])
            done, model = state["done"], state.get("model")
            inputs = verify(Checkpoint(earlier, done, result, sums, checksums, crcs, model))
        self._state = {**state, "format": FORMAT, "inputs": inputs}
        return earlier

    def _read_state(self) -> dict[str, Any]:
        try:
            state: dict[str, Any] = json.loads(self._state_path.read_bytes())
            version = state["format"]
            is_known = version in (1, FORMAT)
            is_intact = not is_known or state.pop("checksum") == _checksum_of_state(state)
        except (ValueError, KeyError, TypeError):
            is_intact = False
        if not is_intact:
            raise Unusable(f"{self._state_path} is damaged")
        if not is_known:
            raise ValueError(
                f"{self._folder} has format {version}, and this gpuarr reads up to {FORMAT}."
                " Finish the job with the version that started it, or delete the folder"
            )
        if version == 1:
            _format_1.upgrade(state)
        return state

    def record_devices(self, devices: list[Device]) -> None:
        """Those that run the tasks from here on."""
        models: set[str | None] = {device.name for device in devices}
        if self._state["done"]:
            models.add(self._state.get("model"))
        self._state["model"] = models.pop() if len(models) == 1 else None

    def forget(self) -> None:
        self._state_path.unlink(missing_ok=True)

    def start_afresh(self) -> None:
        self.forget()
        sync_folder(self._folder)
        self._remove_spare_files()
        self._open_result(os.O_CREAT | os.O_TRUNC)
        reserve_space(self._result, self._size, self._path)
        with naming(self._path, self._size):
            self._write_at(0, memoryview(self._header))

    def _open_result(self, flags: int) -> None:
        self._result = os.open(self._result_path, os.O_RDWR | os.O_NOFOLLOW | flags, 0o666)
        self._files.callback(os.close, self._result)

    def _sums_path(self, done: int) -> Path:
        return self._folder / f"sums-{done}"

    def _remove_spare_files(self, but: Path | None = None) -> None:
        for path in [*self._folder.glob("sums-[0-9]*"), self._folder / "state.new"]:
            if path != but:
                path.unlink(missing_ok=True)

    def _stored_sums(self, state: dict[str, Any]) -> list[list[NDArray[Any]]]:
        if state["sums"] is None:
            return []
        rest: NDArray[Any] = np.memmap(self._sums_path(state["done"]), _SUMS_DTYPE, "r")

        def take(rows: int, columns: int) -> NDArray[Any]:
            nonlocal rest
            values, rest = np.split(np.asarray(rest), [rows * columns])
            return values.reshape(rows, columns)

        return [[take(*shape) for shape in piece] for piece in state["sums"]["shapes"]]

    def position(self, device: Device) -> Position:
        """Where to go on, with any saved sums on the device."""
        pieces = self._stored_sums(self._state)
        sums = [[ga.array(array, device=device) for array in piece] for piece in pieces]
        return Position(self._state["done"], sums or None, self._state["inputs"])

    def write(self, rows: slice, columns: slice, values: ndarray) -> None:
        """Writing, unlike storing to a mapping, reports a full disk as an error."""
        runs = np.ascontiguousarray(values.get()).view(np.uint8)
        start = len(self._header) + rows.start * self._row_bytes + columns.start * self._itemsize
        with naming(self._path, self._size):
            is_dense = runs.shape[1] == self._row_bytes
            for index, run in enumerate(runs.reshape(1, -1) if is_dense else runs):
                self._write_at(start + index * self._row_bytes, run.data)

    def _write_at(self, position: int, data: memoryview) -> None:
        done = 0
        while done < len(data):
            done += os.pwrite(self._result, data[done:], position + done)

    def save_if_due(self, position: Position) -> None:
        start = time.monotonic()
        if start >= self._due:
            self.save(position)
            now = time.monotonic()
            self._due = now + max(CHECKPOINT_SECONDS, CHECKPOINT_RATIO * (now - start))

    def save(self, position: Position) -> None:
        if position.done == self._state["done"]:
            return
        state = {**self._state, "done": position.done, "inputs": position.checksums, "sums": None}
        sums_bytes = sum(array.nbytes for piece in position.sums or [] for array in piece)
        with naming(self._folder, sums_bytes or self._size):
            if position.sums is not None:
                state["sums"] = _save_sums(self._sums_path(position.done), position.sums)
            os.fsync(self._result)
            with open(self._folder / "state.new", "w") as file:
                json.dump({**state, "checksum": _checksum_of_state(state)}, file, indent=1)
                file.flush()
                os.fsync(file.fileno())
            os.replace(file.name, self._state_path)
        sync_folder(self._folder)
        self._state = state
        self._remove_spare_files(but=self._sums_path(position.done))

    def publish(self) -> Any:
        """Give the finished result its name, and map it."""
        copy_permissions(self._path, self._result_path)
        with naming(self._path, self._size):
            os.fsync(self._result)
        os.replace(self._result_path, self._path)
        sync_folder(self._path.parent)
        self.forget()
        return np.load(self._path, mmap_mode="r")


def _save_sums(path: Path, sums: list[list[ndarray]]) -> dict[str, Any]:
    checksum = 0
    with open(path, "wb") as file:
        for array in (array for piece in sums for array in piece):
            data = np.ascontiguousarray(array.get(), _SUMS_DTYPE).data
            checksum = zlib.crc32(data, checksum)
            file.write(data)
        file.flush()
        os.fsync(file.fileno())
    return {"shapes": [[array.shape for array in piece] for piece in sums], "checksum": checksum}


def _checksum_of(path: Path) -> int:
    checksum = 0
    with open(path, "rb") as file:
        while data := file.read(2**24):
            checksum = zlib.crc32(data, checksum)
    return checksum


def _checksum_of_state(state: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(state, sort_keys=True).encode())
