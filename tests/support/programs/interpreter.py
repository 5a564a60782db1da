"""Runs a program on NumPy and, in several modes, on gpuarr, and compares what it leaves behind.

A program is Python source, one statement a line, over the module `xp` and the helpers here. Its
results are the variables that it still holds at the end, and they must have NumPy's bits unless
they came through `rounded` or `summed`. A mode is a set of budgets, and perhaps the seed of a
`shortage` of memory.
"""

import ctypes
import functools
import gc
import io
import pickle
import threading
from dataclasses import dataclass

import numpy as np
from support import assert_same, budgets, sample

import gpuarr as ga
from gpuarr import _core
from programs.shortages import Shortage

MODES = {
    "fused": {"fusion": True},
    "unfused": {"fusion": False},
    "tiny budgets": {
        "fusion": True,
        "cost": 6,
        "leaves": 3,
        "constants": 2,
        "reduction_depth": 1,
        "orphan_bytes": 0,
    },
}


@dataclass
class Inexact:
    """A result that may lie within `tolerance` of `value`, and be anything where `unsure`."""

    value: np.ndarray
    tolerance: np.ndarray
    unsure: np.ndarray
    dtype: np.dtype
    repeatable: bool  # whether all modes must give the same bits


def widen(array):
    return np.asarray(array).astype(np.result_type(array, np.longdouble))


class NumPyHelpers:
    xp = np

    def rounded(self, value):
        """Marks an elementwise result that another library may round differently."""
        info = np.finfo(value.dtype)
        size = abs(widen(value))
        tolerance = 8 * info.eps * size + info.smallest_normal
        # Near overflow the last place decides; complex infinities depend on the formula.
        unsure = (size > info.max / 4) & np.isfinite(size)
        unsure |= ~np.isfinite(size) & (value.dtype.kind == "c")
        return Inexact(widen(value), tolerance, unsure, value.dtype, repeatable=True)

    def summed(self, function, *operands):
        """Calls a function that adds up its operands, or their products, in any order."""
        value = function(*operands)
        info = np.finfo(value.dtype)
        wide = [widen(np.asarray(operand).astype(value.dtype)) for operand in operands]
        exact = function(*wide)
        size = function(*map(abs, wide))
        # A library may add a few hundred products in a row, in float32 or better.
        share = 16 * float(info.eps) + 128 * float(min(info.eps, np.finfo(np.float32).eps))
        tolerance = 2 * abs(value - exact) + share * size + info.smallest_normal
        return Inexact(exact, tolerance, ~(size < info.max / 4), value.dtype, repeatable=False)

    def snapshot(self, value):
        """An operand of a write, where NumPy might read a view of the target while writing."""
        return np.array(value, order="C") if isinstance(value, np.ndarray) else value

    def evaluate(self, *arrays):
        pass

    def synchronize(self):
        pass

    def export(self, array):
        """A read-only buffer, which later writes must not change."""
        return np.array(array)

    def read_into(self, array, seed):
        """Fills a contiguous array through a writable buffer."""
        io.BytesIO(sample(array.shape, array.dtype, seed).tobytes()).readinto(array)

    def share(self, array):
        """Gives an array to outside code, and returns what that code would write through."""
        return array

    def alias(self, array):
        """What an installed library gets from `np.asarray`."""
        return array

    def to_numpy(self, array):
        return np.array(array)

    def by_pickle(self, array):
        return pickle.loads(pickle.dumps(array))

    def by_dlpack(self, array):
        return np.array(array)

    def on_device(self, function, *arguments):
        """Makes a call that is not small work, whatever its size."""
        return function(*arguments)


class GpuarrHelpers(NumPyHelpers):
    xp = ga

    def __init__(self):
        self.shared = []

    def rounded(self, value):
        return value

    def summed(self, function, *operands):
        return function(*operands)

    def snapshot(self, value):
        return value

    def evaluate(self, *arrays):
        ga.evaluate(*arrays)

    def synchronize(self):
        ga.synchronize()

    def export(self, array):
        return np.asarray(memoryview(array))

    def read_into(self, array, seed):
        try:
            super().read_into(array, seed)
        except TypeError as error:  # which readinto raises in place of a MemoryError
            raise MemoryError from error

    def by_dlpack(self, array):
        return np.from_dlpack(
            array, device="cpu", copy=min(array.strides, default=0) < 0 or None
        ).copy()

    def on_device(self, function, *arguments):
        with budgets(small_size=0):
            return function(*arguments)

    def alias(self, array):
        return array._alias()

    def share(self, array):
        address = _core.share(array)
        self.shared.append((array, address))
        if array.device.kind != "cpu":
            return array
        # On the CPU, the program really can write behind the engine's back.
        first = np.frombuffer((ctypes.c_char * array.itemsize).from_address(address), array.dtype)
        return np.lib.stride_tricks.as_strided(first, array.shape, array.strides)


_remembered_sample = functools.lru_cache(maxsize=8)(sample)


def _sample(shape, dtype, seed):
    """Each program draws the same few at each of its runs."""
    return _remembered_sample(shape, dtype, seed).copy()


def namespace(helpers):
    """The globals that a program runs in."""
    names = "xp rounded summed snapshot evaluate synchronize export read_into share".split()
    names += "alias to_numpy by_pickle by_dlpack on_device".split()
    return {"sample": _sample, **{name: getattr(helpers, name) for name in names}}


@functools.lru_cache(maxsize=4)
def _compiled(source):
    return compile(source, "<program>", "exec")


def execute(source, helpers, shortage=None):
    variables = {}
    with np.errstate(all="ignore"):
        if shortage:
            shortage.execute(source, namespace(helpers), variables)
        else:
            exec(_compiled(source), namespace(helpers), variables)
    return without_counters(variables)


def without_counters(variables):
    return {name: value for name, value in variables.items() if name not in ("i", "_")}


def _run_on_gpuarr(source, shortage=None, **limits):
    helpers = GpuarrHelpers()
    shortage = None if shortage is None else Shortage(shortage)
    fetch = functools.partial(shortage.insist, ga.asnumpy) if shortage else ga.asnumpy
    with budgets(**limits):
        variables = execute(source, helpers, shortage)
        # Newest first, so that what they are computed from is still pending.
        results = {name: fetch(variables[name]) for name in reversed(variables)}
        for array, address in helpers.shared:
            assert _core.share(array) == address, "shared memory has moved"
    return results


def _bytes_in_use():
    return _core.counters()["bytes_in_use"]


def run_on_gpuarr(source, limits):
    """The results, once all the memory is back. On a thread, others' arrays would count too."""
    before = _bytes_in_use()
    results = _run_on_gpuarr(source, **limits)
    if threading.current_thread() is threading.main_thread() and _bytes_in_use() > before:
        gc.collect()
        assert _bytes_in_use() <= before, f"{_bytes_in_use() - before} bytes have leaked"
    return results


def compare(got, want, fused):
    if not isinstance(want, Inexact):
        want = np.asarray(want)
        if (got.shape, got.dtype, got.tobytes()) != (want.shape, want.dtype, want.tobytes()):
            assert_same(got, want)
        return
    assert (got.shape, got.dtype) == (want.value.shape, want.dtype)
    with np.errstate(all="ignore"):
        near = np.isfinite(want.value) & (abs(got - want.value) <= want.tolerance)
    same = (got == want.value) | (np.isnan(got) & np.isnan(want.value))
    wrong = ~(near | same | want.unsure)
    assert not wrong.any(), f"got {got[wrong][:4]}, expected {np.asarray(want.value)[wrong][:4]}"
    if want.repeatable:
        assert_same(got, fused)


def _small_size(limits):
    return limits.get("small_size", _core.set_budgets()["small_size"])


def find_fault(source, wanted, modes):
    """Says how gpuarr departs from NumPy's results, or returns None."""
    fused = None
    for mode, limits in modes.items():
        place = mode
        try:
            results = run_on_gpuarr(source, limits)
            # The host's library rounds otherwise than a GPU's.
            fused = fused if fused and _small_size(limits) == 0 else results
            for name, want in wanted.items():
                place = f"{mode}, {name}"
                compare(results[name], want, fused[name])
        except Exception as error:
            return f"{place}: {type(error).__name__}: {error}"
    return None


def shrink(source, fault, modes):
    """Drops each line that the failure does not need."""
    lines = source.splitlines()
    for index in reversed(range(len(lines))):
        shorter = "\n".join(lines[:index] + lines[index + 1 :])
        try:
            wanted = execute(shorter, NumPyHelpers())
        except (NameError, ValueError, IndexError, TypeError, OverflowError, SyntaxError, Warning):
            continue
        if found := find_fault(shorter, wanted, modes):
            lines, fault = shorter.splitlines(), found
    return "\n".join(lines), fault


def describe(source, fault, modes):
    source, fault = shrink(source, fault, modes)
    rest = "" if modes is MODES else f", {modes}"
    script = f'from programs.interpreter import check\ncheck("""\n{source}\n"""{rest})'
    return f"{fault}\n\nTo reproduce it, run this in tests/support:\n\n{script}\n"


def check(source, modes=MODES):
    if fault := find_fault(source, execute(source, NumPyHelpers()), modes):
        raise AssertionError(describe(source.strip(), fault, modes))
