"""reduce, accumulate, reduceat, outer and at."""

import itertools

import numpy as np
import pytest
from oracle import LARGE, agree, agree_or_raise, both_raise, on_standin
from support import assert_close, assert_same, counted, sample

import gpuarr as ga
from gpuarr import _core

BINARY = [
    name for name, function in _core.ufuncs.items() if (function.nin, function.nout) == (2, 1)
]
INPUTS = {"a": sample((3, 4, 5), "i8"), "i": np.array([2, 0, -1, 2, 2]), "e": np.zeros((0, 3))}


def on_cpu():
    return ga.default_device().kind == "cpu"


def roughly(got, want):
    assert_close(got, want, ulps=64)


class Folding:
    """A NumPy ufunc whose methods take their values from one plain call for each step.

    NumPy's own methods give only the dtype, the layout and the exceptions: with AVX-512, its
    `reduce` and `reduceat` of `arctan2` and `power` are wrong.
    """

    def __init__(self, ufunc):
        self.ufunc = ufunc

    def fold(self, rows, dtype):
        running = rows[0].astype(dtype)
        for row in rows[1:]:
            running = self.ufunc(running, row).astype(dtype)
        return running

    def reduce(self, array):
        result = self.ufunc.reduce(array)
        result[...] = self.fold(array, result.dtype)
        return result

    def accumulate(self, array):
        result = self.ufunc.accumulate(array)
        for last in range(len(array)):
            result[last] = self.fold(array[: last + 1], result.dtype)
        return result

    def reduceat(self, array, starts):
        result = self.ufunc.reduceat(array, starts)
        for run, (start, stop) in enumerate(itertools.pairwise([*starts, len(array)])):
            result[run] = self.fold(array[start : max(stop, start + 1)], result.dtype)
        return result

    def at(self, array, positions, rows):
        self.ufunc.at(array.copy(), positions, rows)
        for position, row in zip(positions, rows, strict=True):
            array[position] = self.ufunc(array[position], row)


@pytest.mark.parametrize("name", BINARY)
def test_every_op(name):
    # On a GPU each pair of op and dtype compiles kernels of its own.
    if not on_cpu() and name not in ("add", "maximum", "subtract", "logical_xor", "gcd"):
        pytest.skip("a few ops stand for the rest on a GPU")
    ufuncs = {np: Folding(getattr(np, name)), ga: getattr(ga, name)}
    for dtype in ["?", "i1", "u8", "f4", "c16"] if on_cpu() else ["i2", "f4"]:
        array = sample((4, 2), dtype)
        for call in (
            "reduce(a)",
            "accumulate(a)",
            "reduceat(a, [0, 3, 1])",
            "at(a, [1, 3, 1], a[:3].copy())",
        ):
            agree_or_raise(f"ufuncs[xp].{call}", roughly, a=array, ufuncs=ufuncs)


@pytest.mark.parametrize(
    "code",
    [
        "add.reduce(a, (0, 2), keepdims=True)", "add.reduce(a, None, 'i1')", "add.reduce([1, 2])",
        "add.reduce(a, ())", "add.reduce(a[0, 0, 0])", "multiply.reduce(e)",
        "add.reduce(a > 0, -1)",
        "add.reduce(a, 1, out=xp.zeros((3, 5)))", "add.reduce(a, out=(a[0],))",
        "add.reduce(a, where=i > 0, initial=7)", "bitwise_and.reduce(a, 2, where=i > 0)",
        "maximum.reduce(a, 2, where=i < 0, initial=-3)", "minimum.reduce(e, initial=2)",
        "logical_and.reduce(a, None)", "fmax.reduce(e, 1)", "subtract.reduce(a, 1, keepdims=True)",
        "subtract.reduce(a, 2, initial=1, where=i > 0)", "subtract.reduce(e, initial=4)",
        "subtract.reduce(i)", "subtract.reduce(i[:1])", "subtract.reduce(a, ())",
        "divide.reduce(i + 5)", "power.reduce(i, initial=2, where=i > 0)",
        "add.reduce(i, initial=None)",
        "add.accumulate(a, -1)", "add.accumulate(i, dtype='f4')", "add.accumulate(i, out=i)",
        "maximum.accumulate(e)", "subtract.accumulate(a, 1)", "add.accumulate(i, None)",
        "add.reduceat(a, i % 4, 1)", "add.reduceat(xp.arange(99), [0, 1, 50, 7, 7, 98])",
        "add.reduceat(a, [])", "subtract.reduceat(a, [3, 0], 2)",
        "add.reduceat(i, [0], dtype='f4')",
        "multiply.outer(a[0], i)", "subtract.outer(2, [1, 2])", "add.outer(1, 2)",
        "add.reduce(i, out=...)",
        "divmod.outer(i, i + 2)", "add.outer(i, i, out=xp.zeros((5, 5)))",
    ],
)  # fmt: skip
def test_arguments(code):
    agree(f"xp.{code}", **INPUTS)


@pytest.mark.parametrize(
    "code",
    [
        "add.at(a, i, 1)", "add.at(a, (i, 1, i), i)", "add.at(a, (..., i), a)", "add.at(a, 1, 5)",
        "add.at(a, (slice(1, None), i), i)", "add.at(a, a > 0, 2)", "add.at(a, (), 1)",
        "add.at(a, [], 1)", "add.at(a.T, i, 1.5)", "subtract.at(a, i, i)", "negative.at(a, i)",
        "multiply.at(a, (i, slice(None), i), -2)", "floor_divide.at(a, (0, i), 2)",
        "add.at(i, i, i)",
        "minimum.at(a, (i[:, None], i), i)", "maximum.at(a, (1, 2, 3), 99)",
        "add.at(a[0, 0, 0, ...], (), 1)", "logical_xor.at(a, i, i)",
    ],
)  # fmt: skip
def test_at(code):
    agree(f"xp.{code}", **INPUTS)


@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "u8", "f4"])
@pytest.mark.parametrize("code", ["add.at(a, i, 1)", "maximum.at(a, i, [1, 2**32 + 3, 5])"])
def test_at_casts_each_result(dtype, code):
    agree(f"xp.{code}", a=np.ones(3, dtype), i=np.array([2, 0, 0]))


@pytest.mark.parametrize(
    ("name", "dtype", "bins"),
    [
        on_standin("add", "i8", 7),
        ("add", "u4", 60_000),
        ("maximum", "i4", 7),
        ("add", "f8", 7),
        ("add", "f8", 60_000),
        ("minimum", "f8", 100),
    ],
)
def test_at_with_many_repeats(name, dtype, bins):
    index = np.random.default_rng(0).integers(0, bins, LARGE)
    values = sample(LARGE, dtype) - (20 if name == "maximum" else 0)
    start = np.full(bins, -99).astype(dtype)
    agree(f"xp.{name}.at(a, i, v)", lambda *x: assert_close(*x, 500), a=start, i=index, v=values)


def test_float_sums_repeat_their_bits():
    index, values = ga.asarray(np.arange(LARGE) % 7), ga.asarray(sample(LARGE, "f8"))
    first, second = ga.zeros(7), ga.zeros(7)
    ga.add.at(first, index, values)
    ga.add.at(second, index, values)
    assert_same(first, second)


def test_reduce_and_outer_fuse():
    array = ga.asarray(sample(500, "f8"))
    with counted() as growth:
        ga.wait(ga.maximum.reduce(ga.subtract.outer(array, array), axis=1))
    assert growth["launches"] == 1
    assert growth["peak_bytes"] < 500 * 500


@pytest.mark.parametrize(
    "code",
    [
        "sin.reduce(a)", "divmod.reduce(a)", "add.reduce(a, 3)", "subtract.reduce(a, None)",
        "maximum.reduce(e)", "add.reduce(e, initial=None)", "maximum.reduce(a, where=i > 0)",
        "add.reduce(a, where=i)", "add.reduce(a, where=i[:2] > 0)", "add.reduce(a, out=i)",
        "add.reduce(a, initial=[1, 2])", "less.reduce(a)", "add.accumulate(a[0, 0, 0])",
        "add.accumulate(a, (0, 1))", "add.accumulate(a, out=i)", "add.reduceat(a, i)",
        "add.reduceat(a, [3])", "add.reduceat(a, [[0]])", "sin.outer(a, a)", "add.at(a, i)",
        "sin.at(a, i, 1)", "add.at(a, i * 2, 1)", "add.at(a, i, [1, 2])", "add.at([1], 0, 1)",
        "divmod.at(a, i, 1)", "bitwise_or.at(e, [], 1)", "power.at(a, i, -1)",
    ],
)  # fmt: skip
def test_errors(code):
    both_raise(f"xp.{code}", **INPUTS)
