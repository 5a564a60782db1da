"""take, put, nonzero and the other functions that are built on indexing."""

import numpy as np
import pytest
from oracle import agree, both_raise, on_standin, run
from support import DTYPES, assert_same, sample

import gpuarr as ga

INPUTS = {
    "a": sample((3, 4), "i8"),
    "v": sample(6, "f8"),
    "i": np.array([2, -1, 0, 2]),
    "e": np.zeros((0, 3), int),
}

READS = """
xp.take(a, i); a.take(i, 1); a.take([[0], [2]], axis=0); a.T.take(5); xp.take([1, 2, 3], i)
a.take(i * 9, mode='wrap'); a.take(i * 9, 1, mode='clip'); e.take([], 0); e.take([7], 1)
a.take(i > 0); a.take(i, out=xp.zeros(4, int)); xp.take(a.sum(), [0, 0]); a.take(1, axis=1)
xp.take_along_axis(a, a % 4); xp.take_along_axis(a, i[None], 0); xp.take_along_axis(a, i, None)
xp.take_along_axis(a[:1], i[:, None], 1); xp.take_along_axis(e, e, 1)
xp.flatnonzero(a > 0); xp.argwhere(a > 0); xp.argwhere(a[0, 0]); xp.argwhere(e)
xp.stack(a.T.nonzero()); xp.stack(xp.where(a > 99)); xp.stack(xp.nonzero([0, 2, np.nan]))
xp.count_nonzero(a > 0); xp.count_nonzero(a % 2, 1, keepdims=True); xp.count_nonzero(e, (0, 1))
xp.compress([0, 1], a, 0); a.compress(i); a.compress([1, 0, 1, 0, 0], 0); xp.extract(a > 0, a)
xp.repeat(a, 2); a.repeat(3, 0); a.repeat(i + 1, 1); a.repeat([2, 0, 1], 0); xp.repeat(3, 4)
a.repeat(0, 1); a.repeat(i[:1], 1); e.repeat([], 0); e.repeat(2, 1); v.repeat(v > 0)
xp.choose(a % 3, [a, 5, i]); (i % 3).choose(a); xp.choose(1, [1.5, 2]); xp.choose(i > 0, (1, 2))
xp.choose(a, [i, -i], mode='clip'); xp.choose(a, a, mode='wrap'); xp.choose(a * 0, [7])
xp.select([a > 3, a > 0], [a, i], -1.5); xp.select([v > 0], [v.astype('f4')])
xp.select([True], [1])
xp.piecewise(v, [v < 0, v > 2], [abs, 7, lambda x: x * x]); xp.piecewise(v, v > 0, [1])
xp.piecewise(a, [a > 99, a > 0], [xp.sqrt, lambda x: x / 2]); xp.piecewise(v[0], [True], [abs])
xp.piecewise(v, [v > 0], [lambda x, k, m: x * k + m], 2, m=1)
xp.piecewise(2.0, [False, True], [1, 2])
xp.delete(a, 1, 0); xp.delete(a, i, 1); xp.delete(a, slice(1, None, 3)); xp.delete(v, v > 0)
xp.delete(a, slice(1, 3), 1); xp.delete(v, slice(3, 1)); xp.delete(v, -1); xp.delete(v, slice(9))
xp.delete(v, []); xp.delete(v, i[1]); xp.delete(a, [[0], [2]], 0); xp.delete(e, -1, 1)
xp.insert(a, 1, 5); xp.insert(a, 1, [7, 8, 9], 1); xp.insert(a, [1], [[7], [8], [9]], 1)
xp.insert(a, [1], [7, 8, 9], 1); xp.insert(v, i, [1, 2, 3, 4]); xp.insert(a, [3, 0], i, 0)
xp.insert(v, slice(2, 4), 0); xp.insert(v, [], []); xp.insert(v, -1, v); xp.insert(i, 4, 2.5)
xp.insert(v, v > 0, 9); xp.insert(e, 0, 1, 0); xp.insert(v[:0], [0, 0], [1, 2])
xp.trim_zeros(xp.array([0, 1, 0, 2, 0])); xp.trim_zeros(i[2:], 'b'); xp.trim_zeros(i * 0, 'f')
xp.trim_zeros(a * (a > 5)); xp.trim_zeros(a * (a > 5), 'B', 1); xp.trim_zeros(e)
a[xp.ix_([0, 2], i > 0)]; xp.ix_([], i)[0]; xp.ravel_multi_index((i % 3, [1]), (3, 4))
xp.ravel_multi_index((i, i), (2, 3), ('clip', 'wrap'), 'F'); xp.ravel_multi_index((1, 2), (3, 4))
xp.ravel_multi_index(abs(a), (10, 10, 10)); xp.stack(xp.unravel_index(i + 9, (2, 3, 4)))
xp.stack(xp.unravel_index([5, 7], (3, 4), 'F')); xp.unravel_index(a.argmax(), a.shape)[1]
xp.stack(xp.tril_indices(4, -1, 3)); xp.stack(xp.triu_indices(3)); xp.stack(xp.diag_indices(2, 3))
a[xp.tril_indices_from(a, 1)]; a[xp.triu_indices_from(a, 2)]; a[xp.diag_indices_from(a[:, :3])]
xp.stack(xp.mask_indices(3, xp.triu, 1)); a.T.flat[5]; a.T.flat[-2::-3]; a.flat[a % 5]
a.T.flat[...]; a.flat[a.ravel() > 0]; a.T.flat.copy(); a.flat > 0; xp.array(a.T.flat); e.flat[:]
"""

WRITES = """
xp.put(a, i, [7, 8]); a.T.put([1, 5], v); a.put(i * 9, 1, mode='clip'); a.put(-13, 1, 'wrap')
a.put(i, []); xp.put_along_axis(a, a % 2, -a, 1); xp.put_along_axis(a, i[None], 99, 0)
xp.put_along_axis(a, i, i, None); xp.place(a, a > 0, [70, 80]); xp.place(a.T, a < 0, 5)
xp.place(a, a > 99, []); xp.putmask(a, a > 0, -a); xp.putmask(a.T, a > 0, [70, 80, 90, 60, 50])
xp.putmask(v, v > 0, 0); xp.fill_diagonal(a, 5); xp.fill_diagonal(a.T, [1, 2])
xp.fill_diagonal(e, 1)
xp.fill_diagonal(a.reshape(6, 2), i, wrap=True); xp.fill_diagonal(a.reshape(6, 2), 99)
xp.fill_diagonal(a[:2].reshape(2, 2, 2), v); a.flat = [1, 2, 3, 4, 5]; a.T.flat[::5] = 0
a.T.flat[i] = v; a.flat[-1] = 3; a.T.flat[a.ravel() > 0] = [1, 2]; a.flat[a % 3] = a
"""

ERRORS = """
a.take(12); a.take(i * 2, 0); a.take(v); a.take(0, 2); a.take(0, mode='x'); e.take([0], 0)
a.take(i, out=xp.zeros(3, int)); a.put(12, 1); e.put(0, 1); xp.put([1], 0, 1); a.put(v, 1)
xp.take_along_axis(a, i); xp.take_along_axis(a, a * 1.0); xp.take_along_axis(a, a)
xp.take_along_axis(a, a[:2] * 0); xp.put_along_axis(a, a * 0, v, 0); xp.nonzero(a[0, 0])
a.compress(a); a.compress([0, 0, 0, 1], 0); a.repeat(-1); a.repeat(i, 1); a.repeat([1, 2], 0)
a.repeat(a); v.repeat(v); xp.choose(i, [1, 2, 3]); xp.choose(v, [1]); xp.choose(0, [])
xp.choose(i * 0, [v]); xp.select([], []); xp.select([a], [a]); xp.select([a > 0], [1, 2])
xp.piecewise(v, [v > 0], [1, 2, 3]); xp.place(a, a > 0, []); xp.place(a, i, 1); xp.putmask(a, a, v)
xp.delete(v, 6); xp.delete(v, i * 9); xp.delete(v, [True]); xp.delete(v, [1.5, 2])
xp.delete(v, 0, 1)
xp.insert(v, 7, 0); xp.insert(v, [0, 9], 0); xp.insert(v, a, 0); xp.insert(v, [0, 1], [1, 2, 3])
xp.trim_zeros(v, 'x'); xp.ix_(a); xp.ravel_multi_index((i, i), (3, 3)); xp.unravel_index(i, 5)
xp.ravel_multi_index((i,), (3, 3)); xp.ravel_multi_index((v,), 9); xp.unravel_index(1.5, 5)
xp.unravel_index(0, 5, 'K'); xp.unravel_index(0, (2**40, 2**40)); xp.fill_diagonal(v, 0)
xp.fill_diagonal(a[None], 0); xp.diag_indices_from(a); xp.tril_indices_from(v); a.flat[12]
a.flat[0, 1]; a.flat[i * 9]; a.flat[v]; xp.broadcast_to(a, a.shape).flat[0] = 1
"""

ON_STANDIN = {"xp.argwhere(a > 0)", "a.repeat(i + 1, 1)"}


def snippets(table):
    codes = [code for line in table.strip().splitlines() for code in line.split("; ")]
    return [on_standin(code) if code in ON_STANDIN else code for code in codes]


@pytest.mark.parametrize("code", snippets(READS))
def test_reads(code):
    # The copy hides the order in memory, which NumPy leaves open.
    agree(f"({code}).copy()", **INPUTS)


@pytest.mark.parametrize("code", snippets(WRITES))
def test_writes(code):
    agree(code, **INPUTS)


@pytest.mark.parametrize("code", snippets(ERRORS))
def test_errors(code):
    both_raise(code, **INPUTS)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_nonzero_of_every_dtype(dtype):
    agree("xp.flatnonzero(a)", a=sample(50, dtype) * sample(50, "?", 1))


@pytest.mark.parametrize(
    "code", ["a.repeat(1, 0)", "xp.delete(a, [], 0)", "a.flat[:]", "xp.unravel_index(i[2:], 9)[0]"]
)
def test_results_are_copies(code):
    agree(f"b = {code}; b[...] = 77", **INPUTS)


def test_insert_and_delete_keep_fortran_order():
    agree("xp.delete(a.T, 0, 0), xp.insert(a.T, 1, 0, 1), xp.insert(a.T, [0, 2], 0, 0)", **INPUTS)


def test_flat_iterates():
    code = "f = a.T.flat; next(f); len(f), f.index, f.coords, f.base.shape, [int(x) for x in f]"
    assert run(ga, code, INPUTS)[0] == run(np, code, INPUTS)[0]


def test_a_failed_put_writes_nothing():
    array = ga.zeros(3)
    with pytest.raises(IndexError, match="index 3 is out of bounds for axis 0 with size 3"):
        array.put(ga.asarray([0, 3]), 1)
    assert_same(array, np.zeros(3))
