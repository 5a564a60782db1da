"""Polynomials: values, arithmetic, roots and fits, against NumPy."""

import functools

import numpy as np
import pytest
from analysis_checks import matches
from oracle import both_raise
from snippets import SIGNALS
from support import assert_close, assert_same, budgets, sample

import gpuarr as ga


@pytest.mark.parametrize(
    "code",
    [
        "xp.polyval(x, a), xp.polyval([1, 2], f), xp.polyval(i[0], 2), xp.polyval([], f)",
        "xp.polyval(a, x), xp.polyval([x[0], 1], x)",
        "xp.polyadd(x, [1, 2]), xp.polysub(1, i[0]), xp.polymul([0, 1, 2], [0, 3, 4])",
        "xp.polymul([0], [1, 2]), xp.polyder(f[0], 2), xp.polyder([1]), xp.polyder([1, 2], 3)",
        "xp.polyint(f[0]), xp.polyint(i[0], 2, [1, 2]), xp.polyint(x, 2, 3), xp.polyint(x, 0)",
        "xp.polydiv(x, [1, 2]), xp.polydiv([1], [1, 2]), xp.polydiv([1, 0, -1], [1, 1])",
        "xp.vander(i[0]), xp.vander(i[0], 3, True), xp.vander(x, 0), xp.poly([1, 2]), xp.poly([])",
    ],
)
def test_exact_results(code):
    matches(code, **SIGNALS)


@pytest.mark.parametrize(
    "code",
    [
        "xp.vander(f[0], 4), xp.poly(x), xp.poly([1j, -1j]), xp.poly(z[0]), xp.poly(a[:2, :2])",
        "xp.sort(xp.roots([0, 1, -3, 2, 0])), xp.roots([0]), xp.roots([2, 0]), xp.roots([1, 1j])",
        "xp.polyfit(x, a[0], 2), xp.polyfit(x, a.T, 1, w=abs(x)), xp.polyfit(x, z[0], 0)",
        "xp.polyfit(x, a[0], 2, full=True)[:4], xp.polyfit(x, a.T, 1, cov=True)",
        "xp.polyfit(x, a[0], 2, cov='unscaled'), xp.polyfit(x, a[0], 1, cov=True)",
    ],
)
def test_close_results(code):
    matches(code, functools.partial(assert_close, ulps=64), **SIGNALS)


@pytest.mark.parametrize(
    "code",
    [
        "xp.polyder(x, -1)",
        "xp.polyint(x, 3, [1, 2])",
        "xp.polyfit(x, x[1:], 1)",
        "xp.polyfit(x, x, -1)",
        "xp.polyfit(x[:2], x[:2], 1, cov=True)",
        "xp.vander(a)",
        "xp.roots(a)",
        "xp.poly(a)",
    ],
)
def test_bad_input(code):
    both_raise(code, **SIGNALS)


def test_an_underdetermined_fit_warns():
    with pytest.warns(np.exceptions.RankWarning):
        ga.polyfit([1, 2], [3, 4], 3)


@pytest.mark.gpu
@pytest.mark.standin
def test_coefficients_go_up_together():
    terms, points = sample(16, "i8"), sample(20_000, "i8")
    array = ga.wait(ga.asarray(points) + 0)
    with budgets(small_size=2**14), ga.profile() as profile:
        values = ga.wait(ga.polyval(ga.asarray(terms), array))
    assert [launch.name for launch in profile.launches] == ["upload", "multiply, add"]
    assert_same(values, np.polyval(terms, points))
