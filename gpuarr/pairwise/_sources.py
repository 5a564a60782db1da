"""The inputs: matrices of any kind, from which blocks are read onto a device."""

from __future__ import annotations

import errno
import os
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

import gpuarr as ga
from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device
from gpuarr.pairwise._planning import length_of, spans
from gpuarr.pairwise._text import CSV_ADVICE, is_csv, is_text, read_csv

# What is not read straight into pinned memory passes through the host in slabs of this size.
SLAB_BYTES = 2**26

_START_BYTES = 2**16  # enough of a file to tell what it holds


def slabs(rows: int, row_bytes: int) -> list[slice]:
    return list(spans(0, rows, max(1, SLAB_BYTES // row_bytes)))


def shifted(span: slice, by: int) -> slice:
    return slice(span.start + by, span.stop + by)


def file_behind(array: object) -> str | None:
    """The file that holds a memmap, a view of one, or an HDF5 dataset."""
    while isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
        array = array.base
    if isinstance(array, np.memmap):
        name = None if array.mode == "c" else array.filename
    else:
        name = getattr(getattr(array, "file", None), "filename", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) and os.path.isfile(name) else None


def file_stamp(path: str | None) -> list[int] | None:
    if path is None or not os.path.exists(path):
        return None
    status = os.stat(path)
    return [status.st_size, status.st_mtime_ns]


class Source:
    """Anything that slices like a matrix."""

    def __init__(self, name: str, array: Any, by_columns: bool = False) -> None:
        self.name = name
        self.array = array
        self.path = file_behind(array)
        self._by_columns = by_columns
        self._describe(tuple(array.shape), array.dtype)

    def _describe(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        if len(shape) != 2:
            raise ValueError(
                f"{self.name} must have 2 dimensions, a vector in each row, but has shape {shape}"
            )
        if dtype.kind not in "biuf" or dtype.itemsize > 8:
            raise TypeError(f"{self.name} must hold real numbers of up to 64 bits, not {dtype}")
        if shape[1] == 0:
            raise ValueError(f"the vectors of {self.name} have no elements: its shape is {shape}")
        self.shape = (int(shape[0]), int(shape[1]))
        self.dtype = dtype.newbyteorder("=")

    def read(self, rows: slice, columns: slice) -> NDArray[Any]:
        """A block on the host."""
        block = ga.asnumpy(part) if isinstance(part := self.array[rows, columns], ndarray) else part
        _refuse_mask(block, self.name)
        block = np.asarray(block)
        if block.shape != (length_of(rows), length_of(columns)):
            raise ValueError(
                f"{self.name}[{rows.start}:{rows.stop}, {columns.start}:{columns.stop}] gave shape"
                f" {block.shape}: it must slice like a dense array"
            )
        if not np.can_cast(block.dtype, self.dtype):
            raise TypeError(
                f"{self.name} has dtype {self.dtype}, but its slices have {block.dtype}: pass"
                f" {self.name}[:], or an object whose dtype is that of its slices"
            )
        return block

    def _direct(self, rows: slice, columns: slice) -> NDArray[Any] | tuple[int, int, int] | None:
        """Where the extension can read a block by itself, in the order in which it is stored."""
        if not isinstance(self.array, np.ndarray) or self.array.dtype != self.dtype:
            return None
        block = self.array[rows, columns].T if self._by_columns else self.array[rows, columns]
        return block if block.strides[1] == block.itemsize else None

    def reserve(self, rows: slice, columns: slice, device: Device) -> ndarray | None:
        """Allocate what `load` will fill, if anything. The device must be waited for in between."""
        if device.kind == "cpu" or self._is_on(device):
            return None
        shape = length_of(rows), length_of(columns)
        block = ga.empty(shape, self.dtype, "F" if self._by_columns else "C", device=device)
        ga.evaluate(block)
        return block

    def load(self, rows: slice, columns: slice, device: Device, block: ndarray | None) -> ndarray:
        """A block on a device. A GPU's kernels run on meanwhile."""
        if self._is_on(device):
            view: ndarray = self.array[rows, columns]
            return view
        if block is None:
            return ga.asarray(self.read(rows, columns), self.dtype, device=device)
        stored = block.T if self._by_columns else block
        if (origin := self._direct(rows, columns)) is not None:
            _core.upload_rows(stored, origin)
            return block
        for slab in slabs(len(stored), stored.shape[1] * block.itemsize):
            if self._by_columns:
                part = self.read(rows, shifted(slab, columns.start)).T
            else:
                part = self.read(shifted(slab, rows.start), columns)
            _core.upload_rows(stored[slab], np.ascontiguousarray(part, self.dtype))
        return block

    def fetch(self, rows: slice, columns: slice, device: Device) -> ndarray:
        """A block on a device that has nothing else to do."""
        room = self.reserve(rows, columns, device)
        ga.wait(ga.empty(0, device=device))
        return self.load(rows, columns, device, room)

    def _is_on(self, device: Device) -> bool:
        return isinstance(self.array, ndarray) and self.array.device is device


@dataclass(frozen=True)
class RawFile:
    """A file with no header, of vectors one after another."""

    path: str
    dtype: np.dtype[Any]
    length: int


class FileSource(Source):
    """A file, which is read and not mapped, so that a failure is an exception and not a signal."""

    def __init__(self, file: BinaryIO, raw: RawFile | None) -> None:
        self.name = self.path = file.name
        self.array = None
        self._descriptor = file.fileno()
        if not file.seekable():
            raise ValueError(f"{self.name} must be a regular file: it is read out of order")
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        shape, self._by_columns, self._stored_dtype = (
            _read_header(file) if raw is None else _measure(raw, size)
        )
        self._start = file.tell()
        self._describe(shape, self._stored_dtype)
        needed = self._start + shape[0] * shape[1] * self.dtype.itemsize
        if size < needed:
            raise ValueError(
                f"{self.name} is truncated: shape {shape} of {self.dtype} takes {needed} bytes, and"
                f" the file has {size}"
            )

    def _locate(self, rows: slice, columns: slice) -> tuple[int, int]:
        """The position of a block's first element, and the bytes from one run to the next."""
        outer, inner = (columns, rows) if self._by_columns else (rows, columns)
        pitch = self.shape[0 if self._by_columns else 1] * self.dtype.itemsize
        return self._start + outer.start * pitch + inner.start * self.dtype.itemsize, pitch

    def _direct(self, rows: slice, columns: slice) -> tuple[int, int, int] | None:
        if self._stored_dtype != self.dtype:
            return None
        return self._descriptor, *self._locate(rows, columns)

    def read(self, rows: slice, columns: slice) -> NDArray[Any]:
        shape = length_of(rows), length_of(columns)
        block = np.empty(shape, self._stored_dtype, "F" if self._by_columns else "C")
        runs = (block.T if self._by_columns else block).view(np.uint8)
        position, pitch = self._locate(rows, columns)
        for index, run in enumerate(runs.reshape(1, -1) if runs.shape[1] == pitch else runs):
            done = 0
            while done < len(run):
                rest = run[done:].data
                count = os.preadv(self._descriptor, [rest], position + index * pitch + done)
                if count == 0:
                    raise OSError(errno.ENODATA, os.strerror(errno.ENODATA))
                done += count
        return block

    def load(self, rows: slice, columns: slice, device: Device, block: ndarray | None) -> ndarray:
        try:
            return super().load(rows, columns, device, block)
        except OSError as error:
            is_short = error.errno == errno.ENODATA
            cause = "the file was truncated while in use" if is_short else error.strerror
            raise OSError(error.errno, cause, self.path) from None


_Header = tuple[tuple[int, ...], bool, np.dtype[Any]]


def _read_header(file: BinaryIO) -> _Header:
    formats = np.lib.format
    start = file.read(_START_BYTES)
    if not start or not formats.MAGIC_PREFIX.startswith(start[: len(formats.MAGIC_PREFIX)]):
        hint = "For raw binary data, pass a numpy.memmap, or --dtype and --dim on the command line"
        if start.startswith(b"PK"):
            hint = "Save one array of this archive with numpy.save"
        elif is_text(file.name, start):
            hint = CSV_ADVICE
        raise ValueError(f"{file.name} is {'not a .npy file' if start else 'empty'}. {hint}")
    file.seek(0)
    try:
        is_first = formats.read_magic(file) == (1, 0)
        header = (formats.read_array_header_1_0 if is_first else formats.read_array_header_2_0)(
            file
        )
    except Exception as error:  # NumPy lets its tokenizer's errors through
        raise ValueError(f"{file.name} has a truncated or damaged header: {error}") from None
    if any(extent < 0 for extent in header[0]):
        raise ValueError(f"{file.name} has a damaged header: the shape is {header[0]}")
    return header


def _measure(raw: RawFile, size: int) -> _Header:
    with open(raw.path, "rb") as file:
        start = file.read(_START_BYTES)
    if start.startswith(np.lib.format.MAGIC_PREFIX):
        raise ValueError(f"{raw.path} is a .npy file, not raw data: drop --dtype and --dim")
    if is_text(raw.path, start):
        raise ValueError(f"{raw.path} is text, not raw data: drop --dtype and --dim. {CSV_ADVICE}")
    row_bytes = raw.length * raw.dtype.itemsize
    if size == 0 or size % row_bytes:
        raise ValueError(
            f"{raw.path} is truncated, or does not hold vectors of {raw.length} {raw.dtype}: its"
            f" {size} bytes are not a positive multiple of {row_bytes}"
        )
    return (size // row_bytes, raw.length), False, raw.dtype


def open_source(value: Any, name: str, files: ExitStack) -> Source:
    if isinstance(value, RawFile):
        return FileSource(files.enter_context(open(value.path, "rb")), value)
    if isinstance(value, str | os.PathLike) and is_csv(path := os.fspath(value)):
        source = Source(path, read_csv(path))
        source.path = path
        return source
    if isinstance(value, str | os.PathLike):
        return FileSource(files.enter_context(open(os.fspath(value), "rb")), None)
    if isinstance(value, ndarray) or hasattr(value, "__cuda_array_interface__"):
        array = ga.asarray(value)
        ga.evaluate(array)
        return Source(name, array)
    _refuse_mask(value, name)
    if isinstance(value, np.ndarray) or not isinstance(getattr(value, "dtype", None), np.dtype):
        host = np.asarray(value)
        return Source(name, host, host.ndim == 2 and _lies_by_columns(host))
    return Source(name, value)


def open_pair(x: Any, y: Any, files: ExitStack) -> list[Source]:
    """The source of x, and that of y unless it is None."""
    sources = [open_source(x, "x", files), *([] if y is None else [open_source(y, "y", files)])]
    if sources[0].shape[1] != sources[-1].shape[1]:
        raise ValueError(
            f"the rows of x and y must be equally long, but the shapes are {sources[0].shape} and"
            f" {sources[-1].shape}"
        )
    return sources


def _refuse_mask(value: object, name: str) -> None:
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise TypeError(f"{name} would lose its mask: pass {name}[:].filled(value) instead")


def _lies_by_columns(array: NDArray[Any]) -> bool:
    return array.strides[0] == array.itemsize != array.strides[1]
