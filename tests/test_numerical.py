"""Differences, interpolation, convolution, polynomials, windows and the like, against NumPy."""

import functools

import numpy as np
import pytest
from analysis_checks import DTYPES, matches
from oracle import LARGE, both_raise, on_standin
from support import assert_close, assert_same, counted, sample

import gpuarr as ga

ARRAYS = {
    "a": sample((5, 7), "f8"),
    "f": sample((5, 7), "f4", 1),
    "i": sample((5, 7), "i2"),
    "z": sample((5, 7), "c16"),
    "x": np.sort(sample(7, "f8", 3)),
    "odd": np.array([np.nan, np.inf, -np.inf, 0, 1, 2.5]),
}


@pytest.mark.parametrize(
    "code",
    [
        "xp.diff(a), xp.diff(i, 3, 0), xp.diff(a > 0), xp.diff(a, 9), xp.diff(a, 0) is a",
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
        "xp.convolve([1, 2, 3, 4], [np.inf, 1, 1]), xp.convolve(2, 3)",
        "xp.convolve([2**60 + 1, 3], [1, 2])",
        "xp.polyval(x, a), xp.polyval([1, 2], f), xp.polyval(i[0], 2), xp.polyval([], f)",
        "xp.polyval(a, x), xp.polyval([x[0], 1], x)",
        "xp.polyadd(x, [1, 2]), xp.polysub(1, i[0]), xp.polymul([0, 1, 2], [0, 3, 4])",
        "xp.polymul([0], [1, 2]), xp.polyder(f[0], 2), xp.polyder([1]), xp.polyder([1, 2], 3)",
        "xp.polyint(f[0]), xp.polyint(i[0], 2, [1, 2]), xp.polyint(x, 2, 3), xp.polyint(x, 0)",
        "xp.polydiv(x, [1, 2]), xp.polydiv([1], [1, 2]), xp.polydiv([1, 0, -1], [1, 1])",
        "xp.vander(i[0]), xp.vander(i[0], 3, True), xp.vander(x, 0), xp.poly([1, 2]), xp.poly([])",
        "xp.nan_to_num(odd), xp.nan_to_num(odd.astype('f2'), True, 1, 2, 3), xp.nan_to_num(i)",
        "xp.nan_to_num(odd * (1 + 1j)), xp.nan_to_num(np.nan), xp.nan_to_num(3)",
        "xp.nan_to_num(odd, copy=False) is odd, xp.nan_to_num(i) is i",
        "xp.cross(a[:, :3], i[0, :3]), xp.cross(a[:3], a[2:], axis=0)",
        "xp.cross(a[:3], a.T[:, :3], 0, 1, 0)",
    ],
)
def test_exact_results(code):
    matches(code, **ARRAYS)


@pytest.mark.parametrize(
    "code",
    [
        "xp.unwrap(a * 3), xp.unwrap(f * 3, 5, 0), xp.unwrap([0, np.pi, 0]), xp.unwrap(i)",
        "xp.gradient(a, 2, x), xp.gradient(z.T, x, axis=0, edge_order=2), xp.gradient(f[0], x)",
        "xp.trapezoid(f), xp.trapezoid(i, x), xp.trapezoid(a, a, axis=0), xp.trapezoid([])",
        "xp.trapezoid(a.T, x, axis=0), xp.trapezoid(x, dx=0.1), xp.interp(a, x, z[0], 1j)",
        "xp.sinc(f), xp.sinc(i), xp.sinc(0), xp.angle(z), xp.angle(f, True), xp.angle(-1)",
        "xp.vander(f[0], 4), xp.poly(x), xp.poly([1j, -1j]), xp.poly(z[0]), xp.poly(a[:2, :2])",
        "xp.sort(xp.roots([0, 1, -3, 2, 0])), xp.roots([0]), xp.roots([2, 0]), xp.roots([1, 1j])",
        "xp.polyfit(x, a[0], 2), xp.polyfit(x, a.T, 1, w=abs(x)), xp.polyfit(x, z[0], 0)",
        "xp.polyfit(x, a[0], 2, full=True)[:4], xp.polyfit(x, a.T, 1, cov=True)",
        "xp.polyfit(x, a[0], 2, cov='unscaled'), xp.polyfit(x, a[0], 1, cov=True)",
        "xp.i0(f), xp.i0(i), xp.i0(1), xp.i0(odd), xp.kaiser(9, 14), xp.kaiser(1, 3)",
    ],
)
def test_close_results(code):
    matches(code, functools.partial(assert_close, ulps=64), **ARRAYS)


def test_i0_is_accurate_across_its_range():
    x = np.concatenate([np.linspace(-30, 30, 601), np.linspace(30, 700, 99)])
    assert_close(ga.i0(x) / np.i0(x), np.ones(700), ulps=16)


@pytest.mark.parametrize("name", ["bartlett", "blackman", "hamming", "hanning"])
def test_windows(name):
    for length in (-1, 0, 1, 2, 11, 12):
        assert_close(getattr(ga, name)(length) + 1, getattr(np, name)(length) + 1)


@pytest.mark.parametrize("mode", ["valid", on_standin("same"), "full"])
def test_convolution_modes(mode):
    for lengths in [(9, 4), (9, 3), (4, 9), (3, 8), (4, 4), (5, 1)]:
        a, v = (sample(length, "i8", length) for length in lengths)
        matches("xp.convolve(a, v, mode), xp.correlate(a, v, mode)", a=a, v=v, mode=mode)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_correlation_dtypes(dtype):
    matches("xp.correlate(a, v, 'full')", assert_close, a=sample(4, dtype), v=sample(9, dtype, 1))


def test_a_convolution_stores_no_windows():
    signal, kernel = sample(LARGE, "i8"), sample(40, "i8")
    operands = ga.asarray(signal), ga.asarray(kernel)
    with counted() as growth:
        result = ga.wait(ga.convolve(*operands))
    assert growth["peak_bytes"] < 3 * signal.nbytes
    assert_same(result, np.convolve(signal, kernel))


def test_an_underdetermined_fit_warns():
    with pytest.warns(np.exceptions.RankWarning):
        ga.polyfit([1, 2], [3, 4], 3)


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
        "xp.convolve(x, [])",
        "xp.convolve(a, x)",
        "xp.convolve(x, x, 'wide')",
        "xp.correlate(2, 3)",
        "xp.polyder(x, -1)",
        "xp.polyint(x, 3, [1, 2])",
        "xp.polyfit(x, x[1:], 1)",
        "xp.polyfit(x, x, -1)",
        "xp.polyfit(x[:2], x[:2], 1, cov=True)",
        "xp.vander(a)",
        "xp.roots(a)",
        "xp.poly(a)",
        "xp.i0(z)",
        "xp.nan_to_num(odd, nan=1j)",
        "xp.cross(x, x)",
    ],
)
def test_bad_input(code):
    both_raise(code, **ARRAYS)


def test_nan_to_num_without_a_copy_changes_a_host_array():
    host = np.array([np.nan, 1, np.inf])
    ga.nan_to_num(host, copy=False, posinf=2)
    assert host.tolist() == [0, 1, 2]
