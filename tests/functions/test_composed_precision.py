"""Composed functions keep as much range and as many digits on the way as NumPy's do."""

import numpy as np
import pytest
from analysis_checks import matches
from support import assert_close, sample


@pytest.mark.parametrize("call", ["norm(a)", "norm(a, 'fro', keepdims=True)", "norm(a.ravel(), 2)"])
def test_float16_squares_do_not_underflow(call):
    matches(f"xp.linalg.{call}", a=np.full((60, 60), 2.0**-13, "f2"))


@pytest.mark.parametrize(
    "call",
    [
        "add.reduceat(a, [0])",
        "gradient(a, np.array([0.0, 4, 12, 16, 32]))",
        "add.at(a, [3, 3], a[1:3].copy())",
    ],
)
def test_float16_terms_do_not_overflow(call):
    matches(f"xp.{call}", assert_close, a=np.array([0, 4e4, 4e4, -4e4, -4e4], "f2"))


@pytest.mark.standin
def test_at_starts_from_the_target():
    code = "xp.multiply.at(a, [0, 1, 0, 1], 2.0**600)"
    matches(code, a=np.array([0, 2.0**-900]))


@pytest.mark.parametrize("dtype", ["f2", "f4", "i1"])
@pytest.mark.parametrize(
    "call",
    [
        "nanvar(a, 1", "nanstd(a, 1, ddof=1", "nanmean(a, 1", "var(a, 1", "median(a, 1",
        "quantile(a, 0.5, 1", "ptp(a, 1",
    ],
)  # fmt: skip
def test_a_wider_out_takes_part(call, dtype):
    # Two terms have one sum in any order, and these deviations' squares overflow a float16 sum.
    a = np.array([[200.3, -190.6], [1.1, 300.7]]).astype("i8" if dtype == "i1" else dtype)
    matches(f"xp.{call}, out=out)", assert_close, a=a.astype(dtype), out=np.zeros(2))


def test_round_divides_in_out():
    matches("xp.round(a, 1, out=out)", a=sample(9, "f4"), out=np.zeros(9))


@pytest.mark.parametrize(
    "knots", [[np.nan, 3], [1, np.nan], [np.nan, 2, 3], [1, np.nan, 3], [1, 2, np.nan], [np.nan]]
)
def test_interp_beside_a_nan_knot(knots):
    heights = np.array([40.0, 80, 70])[: len(knots)]
    matches("xp.interp(x, k, y)", x=np.arange(0, 4, 0.5), k=np.array(knots, float), y=heights)


@pytest.mark.parametrize("optimize", [True, "optimal"])
@pytest.mark.parametrize("arguments", ["'...np,...nq->pq', a, a", "'...p->p', a", "a, [...], []"])
def test_an_optimized_einsum_sums_the_ellipsis(arguments, optimize):
    matches(f"xp.einsum({arguments}, optimize=how)", a=sample((3, 4, 6, 2), "i8"), how=optimize)
