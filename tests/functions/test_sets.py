"""Searches in sorted arrays, distinct elements and set operations against NumPy."""

import numpy as np
import pytest
from analysis_checks import DTYPES, matches, with_nan
from oracle import LARGE, both_raise, on_standin
from support import assert_same, counted, sample

import gpuarr as ga

ARRAYS = {
    "a": sample((6, 5), "i8"),
    "b": sample(12, "i8", 1),
    "bits": sample((12, 2, 2), "u1") // 5,
    "n": np.round(with_nan(20)) + 0.5,
    "z": np.array([complex(np.nan, 1), 2, complex(1, np.nan), 2, 1j]),
}


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dtypes(dtype):
    code = "xp.unique(a), xp.sort(a).searchsorted(a, 'right')"
    matches(code, a=np.tile(sample(9, dtype), 2))


@pytest.mark.parametrize(
    "code",
    [
        "xp.searchsorted(xp.sort(n), n), xp.searchsorted(xp.sort(b), a + 0.5)",
        "xp.searchsorted(b, 2, sorter=xp.argsort(b)), xp.searchsorted([], [1])",
        "xp.searchsorted(np.float32([0.7]), 0.7), xp.searchsorted(np.int8([1]), 300)",
        "xp.digitize(a, [-3, 0, 0, 4]), xp.digitize(a, [-3, 0, 0, 4], True), xp.digitize(1, [])",
        "xp.digitize(n, [2.5, 0.5]), xp.digitize(n, [2.5, 0.5], True), xp.digitize(1, [3, 1])",
        "xp.digitize(1, [np.nan, 1]), xp.digitize(a, [2, 2])",
        on_standin("xp.unique(a, True, True, True)"),
        "xp.unique(3, True, True, True), xp.unique([], True, True, True)",
        "xp.unique(n, True, True, True), xp.unique(n, equal_nan=False), xp.unique(n, axis=0)",
        "xp.unique(z, True, True, True)",
        "xp.unique(bits, True, True, True, 0), xp.unique(bits, True, True, True, -1)",
        "xp.unique(a[:, :0], True, True, True, 0), xp.unique(a[:0], True, True, True, 0)",
        "xp.unique([[1, np.nan], [1, np.nan]], axis=0)",
        "xp.unique_all(n), xp.unique_counts(a), xp.unique_inverse(a), xp.sort(xp.unique_values(n))",
        "xp.isin(a, b), xp.isin(a, b, invert=True), xp.isin(n, n), xp.isin(a, n - 0.5)",
        "xp.isin(a, []), xp.isin([], a), xp.isin(1, b), xp.isin(b, 1), xp.isin(1, [], invert=True)",
        "xp.isin(np.uint64([2**63 - 1, 2**64 - 1, 3]), np.int64([2**63 - 2, -1, 3]))",
        "xp.isin(np.int64([2**63 - 1, -1, 3]), np.uint64([2**63 - 2, 2**64 - 1, 3]))",
        "xp.intersect1d(a, b, return_indices=True), xp.intersect1d(n, n), xp.intersect1d(a, [])",
        "xp.intersect1d([3, 1, 2], [2.0, 3, 5], True, True)",
        "xp.union1d(a, n), xp.setxor1d(a, b), xp.setxor1d(n, n[:9]), xp.setxor1d([], [])",
        "xp.setdiff1d(a, b), xp.setdiff1d(n, n[:4]), xp.setdiff1d([3, 1, 2], [1], True)",
    ],
)
def test_results(code):
    matches(code, **ARRAYS)


def test_a_large_array():
    a = np.random.default_rng(0).integers(0, 50_000, LARGE)
    matches("xp.unique(a, True, True, True), xp.isin(a, a[:999])", a=a)


@pytest.mark.parametrize(
    "code",
    [
        "xp.searchsorted(a, 1)",
        "xp.searchsorted(b, 1, 'middle')",
        "xp.searchsorted(b, 1, sorter=[0, 1])",
        "xp.searchsorted(b, 1, sorter=b * 0.5)",
        "xp.searchsorted(b, 1, sorter=b + 99)",
        "xp.digitize(1, [1, 3, 2])",
        "xp.digitize(z, [1])",
        "xp.digitize(1, a)",
        "xp.unique(a, axis=2)",
        "xp.isin(n, n, kind='table')",
        "xp.isin(a, b, kind='hash')",
    ],
)
def test_bad_input(code):
    both_raise(code, **ARRAYS)


@pytest.mark.parametrize("shared_columns", [0, 20, 290])
def test_unique_long_rows(shared_columns):
    rows = np.random.default_rng(0).integers(0, 50, (6, 300))
    rows[:, :shared_columns] = 1
    with counted() as used:
        got = ga.unique(ga.asarray(rows), axis=0, return_index=True)
    for ours, numpys in zip(got, np.unique(rows, axis=0, return_index=True), strict=True):
        assert_same(ours, numpys)
    assert shared_columns or used["launches"] < 150
