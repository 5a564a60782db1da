"""The nan* reductions, weighted means and covariances against NumPy."""

import numpy as np
import pytest
from analysis_checks import matches, with_nan
from oracle import LARGE, both_raise
from support import assert_close, budgets, counted, sample

import gpuarr as ga

ARRAYS = {
    "a": sample((3, 8), "f8"),
    "f": sample((3, 8), "f4", 1),
    "i": sample((3, 8), "u1") + 1,
    "z": sample((3, 8), "c16"),
    "n": np.vstack([with_nan((3, 8)), np.full(8, np.nan)]),
}


@pytest.mark.parametrize("name", "sum prod min max mean var std cumsum cumprod".split())
def test_passing_over_nan(name):
    for dtype in ("i2", "f4", "c16"):
        matches(f"xp.nan{name}(a, 1)", assert_close, a=with_nan((5, 4), dtype))
    code = f"out = xp.nan{name}(n, 1) * 0; xp.nan{name}(n, 1, out=out) is out, out"
    matches(code, assert_close, **ARRAYS)


@pytest.mark.parametrize(
    "code",
    [
        "xp.nanargmax(n), xp.nanargmin(n, 0, keepdims=True), xp.nanargmax(i, 1)",
        "xp.nansum(n, None, 'f4', initial=2, where=n < 1), xp.nansum([]), xp.nanmean([])",
        "xp.nanmax(n), xp.nanmin(n, 1, initial=0, where=n > -1), xp.nanmean(n, where=n > 0)",
        "xp.nanvar(n, 0, ddof=2), xp.nanstd(n, correction=1), xp.nanvar([1.0, 2], ddof=3)",
        "xp.nanstd(n, 0, mean=xp.nanmean(n, 0, keepdims=True)), xp.nanmean(f.astype('f2'))",
        "xp.ptp(a), xp.ptp(i, 1, keepdims=True)",
        "xp.average(a), xp.average(i, 0, returned=True), xp.average(f, weights=i, returned=True)",
        "xp.average(i, 1, i[0], True, keepdims=True), xp.average(z, (1, 0), i.T)",
        "xp.cov(a), xp.cov(f, rowvar=False, bias=True), xp.cov(z, ddof=2), xp.cov(a[0])",
        "xp.cov(a, i), xp.cov(a[0], f[0], False), xp.cov(f, dtype='f4'), xp.cov(a[:0])",
        "xp.cov(a, fweights=i[0]), xp.cov(z, aweights=i[1]), xp.cov(a[:, :1]), xp.cov([])",
        "xp.cov(a, fweights=i[0], aweights=abs(f[0]), ddof=2), xp.cov(a.T, a[:1].T, False)",
        "xp.corrcoef(a), xp.corrcoef(z), xp.corrcoef(a[0], f[0]), xp.corrcoef(a[0])",
    ],
)
def test_results(code):
    matches(code, assert_close, **ARRAYS)


@pytest.mark.on_device
def test_the_test_for_nan_is_fused():
    array = ga.asarray(with_nan(LARGE))
    with counted() as growth:
        functions = ga.nansum, ga.nanmean, ga.nanstd, ga.nanmax
        ga.wait([function(array, keepdims=True) for function in functions])
    assert growth["peak_bytes"] < LARGE
    assert growth["bytes_downloaded"] == 0


@pytest.mark.parametrize(
    "code",
    [
        "xp.nanargmax(n, 1)",
        "xp.nanargmin([])",
        "xp.nanmin([])",
        "xp.nanmean(n, dtype=int)",
        "xp.nanvar(n, 0, out=xp.empty(8, int))",
        "xp.ptp(a > 0)",
        "xp.average(a, weights=a[0])",
        "xp.average(a, 0, a[0])",
        "xp.average([1, 2], weights=[1, -1])",
        "xp.cov(a[None])",
        "xp.cov(a, ddof=0.5)",
        "xp.cov(a, fweights=abs(a[0]))",
        "xp.cov(a, aweights=a[0])",
        "xp.cov(a, aweights=i)",
        "xp.cov(a, a[:, 1:])",
    ],
)
def test_bad_input(code):
    both_raise(code, **ARRAYS)


@pytest.mark.standin
def test_nanargmin_takes_one_launch_and_one_read():
    values = sample(20_000, "f8")
    values[::3] = np.nan
    array = ga.wait(ga.asarray(values) + 0)
    with budgets(small_size=2**14), counted() as growth:
        place = ga.nanargmin(array)
    assert (growth["launches"], growth["bytes_downloaded"]) == (1, 8)
    assert place == np.nanargmin(values)
