"""Describing a job's inputs and parameters, so that a later run can tell whether it is the same."""

from __future__ import annotations

import functools
import hashlib
import os
import pickle
import sys
import types
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuarr._core import ndarray
from gpuarr.pairwise._formulas import Formula
from gpuarr.pairwise._planning import spans
from gpuarr.pairwise._sources import SLAB_BYTES, Source, slabs

# Stored inputs up to this size are read whole. Of larger ones, runs along a diagonal are sampled.
WHOLE_BYTES = 2**28
_SAMPLES = 64
_SAMPLE_LENGTH = 1024

# The functions of these are known by name; their code and their caches are not looked into.
_LIBRARIES = {"gpuarr", "numpy", "scipy", "sklearn", *sys.stdlib_module_names}


def describe_job(sources: list[Source], formula: Formula) -> dict[str, Any]:
    kernel = _digest(formula.kernel) if callable(formula.kernel) else formula.kernel
    inputs = [_describe_input(source) for source in sources]
    return {
        "x": inputs[0],
        "y": inputs[1] if len(inputs) > 1 else None,
        "kernel": kernel,
        "metric": formula.measure,
        "gamma": formula.gamma,
        "degree": formula.degree,
        "coef0": formula.coef0,
    }


def file_stamp(path: str | None) -> list[int] | None:
    if path is None or not os.path.exists(path):
        return None
    status = os.stat(path)
    return [status.st_size, status.st_mtime_ns]


def _describe_input(source: Source) -> dict[str, Any]:
    rows, length = source.shape
    itemsize = source.dtype.itemsize
    is_in_memory = source.path is None and isinstance(source.array, ndarray | np.ndarray)
    is_whole = is_in_memory or rows * length * itemsize <= WHOLE_BYTES
    checksum = 0
    for place in _all_blocks(rows, length, itemsize) if is_whole else _samples(rows, length):
        block = np.ascontiguousarray(source.read(*place), source.dtype)
        checksum = zlib.crc32(block.data, checksum)
    return {
        "shape": [rows, length],
        "dtype": source.dtype.name,
        "checksum": checksum,
        "file": None if is_whole else file_stamp(source.path),
    }


def _all_blocks(rows: int, length: int, itemsize: int) -> Iterator[tuple[slice, slice]]:
    for slab in slabs(rows, length * itemsize):
        for span in spans(0, length, max(1, SLAB_BYTES // itemsize)):
            yield slab, span


def _samples(rows: int, length: int) -> Iterator[tuple[slice, slice]]:
    run = min(length, _SAMPLE_LENGTH)
    for index in range(_SAMPLES):
        row = index * (rows - 1) // (_SAMPLES - 1)
        start = index * (length - run) // (_SAMPLES - 1)
        yield slice(row, row + 1), slice(start, start + run)


def _digest(function: object) -> str:
    """A hash of a function's code and of all that it refers to."""
    digest = hashlib.sha256()
    seen: dict[int, object] = {}  # holding each object keeps its id from being used again
    remaining = [function]
    while remaining:
        item = remaining.pop()
        if isinstance(item, str | bytes | int | float | complex | None):
            digest.update(repr(item).encode() + b"\0")
        elif id(item) in seen:
            digest.update(b"again %d\0" % list(seen).index(id(item)))
        else:
            seen[id(item)] = item
            parts = _parts(item)
            digest.update(f"{type(item).__name__} {len(parts)}\0".encode())
            remaining.extend(parts)
    return digest.hexdigest()


def _parts(item: Any) -> list[object]:
    if isinstance(item, tuple | list):
        return list(item)
    if isinstance(item, set | frozenset):
        return sorted(item, key=repr)
    if isinstance(item, dict):
        return [*item.keys(), *item.values()]
    if isinstance(item, ndarray | np.ndarray | np.generic) and item.dtype != object:
        return [str(item.dtype), *item.shape, hashlib.sha256(item.tobytes()).digest()]
    if isinstance(item, types.CodeType):
        return [item.co_code, *item.co_names, *item.co_consts]
    if isinstance(item, types.ModuleType):
        return [item.__name__]
    if isinstance(item, functools.partial):
        return [item.func, item.args, item.keywords]
    if isinstance(item, types.MethodType):
        return [item.__func__, item.__self__]
    module = str(getattr(item, "__module__", type(item).__module__))
    if _is_library(module) and hasattr(item, "__name__"):
        return [module, item.__name__]
    if isinstance(item, types.FunctionType):
        return _parts_of_function(item)
    if isinstance(item, type):
        members = [member for base in item.__mro__ for member in vars(base).values()]
        members = [
            getattr(member, "fget", getattr(member, "__func__", member)) for member in members
        ]
        kinds = (types.FunctionType, int, float, str, tuple, ndarray, np.ndarray)
        return [item.__name__, *(member for member in members if isinstance(member, kinds))]
    if hasattr(item, "__dict__") and type(item).__module__ != "logging":
        return [type(item), vars(item)]
    try:
        return [type(item), pickle.dumps(item)]
    except (pickle.PickleError, TypeError, AttributeError):
        return [type(item)]  # such as a lock or a stream


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def _parts_of_function(function: types.FunctionType) -> list[object]:
    names = sorted(set(_names(function.__code__)))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    for cell in function.__closure__ or ():
        if cell != types.CellType():  # not empty
            values.append(cell.cell_contents)
    # Settings and helpers that it takes from the user's other modules, as in `config.gamma`.
    modules = [vars(value) for value in values if isinstance(value, types.ModuleType)]
    modules = [module for module in modules if not _is_library(module["__name__"])]
    values += [module[name] for module in modules for name in names if name in module]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, *values]


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
