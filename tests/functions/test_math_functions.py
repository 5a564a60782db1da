"""sinc, angle, i0, cross and nan_to_num, against NumPy."""

import functools

import numpy as np
import pytest
from analysis_checks import matches
from oracle import both_raise
from snippets import SIGNALS
from support import assert_close, assert_same, counted

import gpuarr as ga


@pytest.mark.parametrize(
    "code",
    [
        "xp.nan_to_num(odd), xp.nan_to_num(odd.astype('f2'), True, 1, 2, 3), xp.nan_to_num(i)",
        "xp.nan_to_num(odd * (1 + 1j)), xp.nan_to_num(np.nan), xp.nan_to_num(3)",
        "xp.nan_to_num(odd, copy=False) is odd, xp.nan_to_num(i) is i",
        "xp.cross(a[:, :3], i[0, :3]), xp.cross(a[:3], a[2:], axis=0)",
        "xp.cross(a[:3], a.T[:, :3], 0, 1, 0)",
    ],
)
def test_exact_results(code):
    matches(code, **SIGNALS)


@pytest.mark.parametrize(
    "code",
    [
        "xp.sinc(f), xp.sinc(i), xp.sinc(0), xp.angle(z), xp.angle(f, True), xp.angle(-1)",
        "xp.i0(f), xp.i0(i), xp.i0(1), xp.i0(odd), xp.kaiser(9, 14), xp.kaiser(1, 3)",
    ],
)
def test_close_results(code):
    matches(code, functools.partial(assert_close, ulps=64), **SIGNALS)


@pytest.mark.parametrize(
    "code",
    [
        "xp.i0(z)",
        "xp.nan_to_num(odd, nan=1j)",
        "xp.cross(x, x)",
    ],
)
def test_bad_input(code):
    both_raise(code, **SIGNALS)


@pytest.mark.standin
@pytest.mark.on_device
def test_i0_is_accurate_across_its_range():
    x = np.concatenate([np.linspace(-30, 30, 601), np.linspace(30, 700, 99)])
    assert_close(ga.i0(x) / np.i0(x), np.ones(700), ulps=16)


@pytest.mark.standin
@pytest.mark.on_device
def test_i0_overflows_where_numpys_does():
    x = np.array([0, 710, -712, 1e308, np.inf, -np.inf, np.nan])
    with np.errstate(all="ignore"):
        assert_same(ga.i0(ga.array(x)), np.i0(x))


@pytest.mark.standin
@pytest.mark.on_device
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_i0_is_one_launch(dtype):
    host = np.linspace(-9, 9, 20_000).astype(dtype)
    x = ga.wait(ga.array(host))
    with counted() as growth:
        result = ga.wait(ga.i0(x))
    assert growth["launches"] == 1
    assert_close(result, np.i0(host.astype("f8")).astype(dtype), ulps=16)


@pytest.mark.standin
@pytest.mark.on_device
def test_kaiser_peaks_at_one():
    window = ga.kaiser(20_001, 8.6).get()
    assert window[10_000] == 1
    assert_close(window, np.kaiser(20_001, 8.6), ulps=64)


def test_nan_to_num_without_a_copy_changes_a_host_array():
    host = np.array([np.nan, 1, np.inf])
    ga.nan_to_num(host, copy=False, posinf=2)
    assert host.tolist() == [0, 1, 2]
