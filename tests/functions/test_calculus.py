"""Differences, gradients, integrals and interpolation, against NumPy."""

import functools

import pytest
from analysis_checks import matches
from oracle import both_raise, on_standin
from snippets import SIGNALS
from support import assert_close


@pytest.mark.parametrize(
    "code",
    [
        "xp.diff(a), xp.diff(i, 3, 0), xp.diff(a > 0), xp.diff(a, 9), xp.diff(a, 0) is a",
        "xp.diff(i, 2), xp.diff(a.ravel(), 4), xp.diff(a.ravel(), 9), xp.diff(a.T > 0, 2)",
        "xp.gradient(i.T), xp.gradient(a[:2].T), xp.gradient(a[:3, :3].T, edge_order=2)",
        "xp.diff(f, prepend=0), xp.diff(i, axis=0, prepend=i[:2], append=1)",
        "xp.ediff1d(a), xp.ediff1d(i, 1, [[2, 3]]), xp.ediff1d([]), xp.ediff1d([], 1)",
        "xp.unwrap(i, period=4), xp.unwrap(i, axis=0, period=5), xp.unwrap([])",
        "xp.gradient(a), xp.gradient(f, 0.3, axis=1, edge_order=2), xp.gradient(i, 2, 3)",
        "xp.gradient(odd, xp.arange(6)), xp.gradient([1, 3]), xp.gradient(3)",
        on_standin("xp.interp(a, x, a[0])"),
        "xp.interp(x, x, i[0]), xp.interp(0.5, [0, 1], [2, 4]), xp.interp(a, x, x, -9, 9)",
        "xp.interp(odd, x, x), xp.interp(odd, [1], [2]), xp.interp(a, [0, 1, 1, 2], [0, 1, 5, 6])",
        "xp.interp(a, [0, 1, 2, 3], [np.inf, np.inf, 1, np.nan]), xp.interp([], x, x)",
        "xp.interp(a, x, a[0], period=3), xp.interp(a, [-np.inf, 0], [1, 2])",
    ],
)
def test_exact_results(code):
    matches(code, **SIGNALS)


@pytest.mark.parametrize(
    "code",
    [
        "xp.unwrap(a * 3), xp.unwrap(f * 3, 5, 0), xp.unwrap([0, np.pi, 0]), xp.unwrap(i)",
        "xp.gradient(a, 2, x), xp.gradient(z.T, x, axis=0, edge_order=2), xp.gradient(f[0], x)",
        "xp.trapezoid(f), xp.trapezoid(i, x), xp.trapezoid(a, a, axis=0), xp.trapezoid([])",
        "xp.trapezoid(a.T, x, axis=0), xp.trapezoid(x, dx=0.1), xp.interp(a, x, z[0], 1j)",
    ],
)
def test_close_results(code):
    matches(code, functools.partial(assert_close, ulps=64), **SIGNALS)


@pytest.mark.parametrize(
    "code",
    [
        "xp.diff(3)",
        "xp.diff(a, -1)",
        "xp.diff(a, axis=2)",
        "xp.ediff1d(i, 1.5)",
        "xp.gradient([1])",
        "xp.gradient(a, 1, 2, 3)",
        "xp.gradient(a, x, x)",
        "xp.gradient(a, edge_order=3)",
        "xp.interp(1, x, x[1:])",
        "xp.interp(1, [], [])",
        "xp.interp(z, x, x)",
        "xp.interp(1, a, a)",
        "xp.interp(1, x, x, left=1j)",
        "xp.interp(1, x, x, period=0)",
    ],
)
def test_bad_input(code):
    both_raise(code, **SIGNALS)
