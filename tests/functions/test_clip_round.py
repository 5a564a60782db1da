"""clip and round against NumPy, bit for bit."""

import math

import numpy as np
import pytest
from support import DTYPES, assert_same, counted, sample

import gpuarr as ga

SPECIAL = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 0.5, 1.5, 2.5, -0.4, 2.675, 1e308, 5e-324])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_clip_of_each_dtype(dtype):
    host = sample(30, dtype)
    assert_same(ga.clip(ga.asarray(host), 1, 3), np.clip(host, 1, 3))


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("f4", None, 1),
        ("f4", -1, None),
        ("f4", None, None),
        ("f4", 2, -2),
        ("f4", 0.1, np.float64(2)),
        ("f4", [-1, 0, 1], [[2], [0.5]]),
        ("u1", -5, 300),
        ("u1", 2, 10**30),
        ("u1", -5, 4.5),
        ("i1", np.uint8(2), np.float16(5)),
    ],
    ids=repr,
)
def test_clip_bounds(dtype, low, high):
    host = sample((2, 3), dtype)
    x, want = ga.asarray(host), host.clip(low, high)
    assert_same(ga.clip(x, low, high), want)
    assert_same(ga.clip(x, min=low, max=high), want)
    assert_same(ga.clip(x, low, max=high), want)  # the array API allows these two
    assert_same(ga.clip(x, low), host.clip(low, None))
    assert_same(x.clip(max=high, min=low), want)
    assert x.clip(low, high) is not x


def test_clip_spreads_nan():
    x = ga.asarray(SPECIAL)
    for low, high in ((-1, 1), (np.nan, 1), (-1, np.nan), (SPECIAL[::-1] - 1, 3)):
        assert_same(x.clip(low, high), SPECIAL.clip(low, high))


def test_clip_of_a_number_is_a_scalar():
    got = ga.clip(5, 0, ga.asarray(np.int8(3)))
    assert isinstance(got, np.generic)
    assert_same(got, np.clip(5, 0, np.int8(3)))


@pytest.mark.standin
@pytest.mark.on_device
def test_clip_in_place_is_one_launch():
    host = sample(30, "f8")
    x = ga.asarray(host)
    with counted() as counts:
        assert ga.clip(x, -1, 1, out=x) is x
        ga.wait(x)
    assert counts["launches"] == 1
    assert_same(x, host.clip(-1, 1))


def test_clip_takes_a_ufuncs_keywords():
    host = sample(30, "f8")
    options = {"where": host > 0, "casting": "unsafe"}
    got = ga.clip(host, 1.5, 2.5, ga.zeros(30, "i4"), **options)
    assert_same(got, np.clip(host, 1.5, 2.5, np.zeros(30, "i4"), **options))
    assert_same(ga.clip(host, 0.1, 2, dtype="f4"), np.clip(host, 0.1, 2, dtype="f4"))


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype.kind != "b"], ids=str)
def test_round_of_each_dtype(dtype):
    host = sample((4, 10), dtype).T * 13
    x = ga.asarray(host)
    for decimals in (0, 1, -1):
        got, want = x.round(decimals), host.round(decimals)
        assert_same(got, want)
        assert got.strides == want.strides
        assert got is not x


@pytest.mark.parametrize("decimals", [0, 2, 15, 25, 308, 400, -3, -25, -400])
def test_round_of_special_values(decimals):
    reals = np.concatenate([SPECIAL, sample(50, "f8") * 10.0 ** np.arange(-25, 25)])
    pairs = np.stack([reals, reals[::-1]], axis=1).view(complex)
    for host in (reals, pairs):
        with np.errstate(all="ignore"):
            want = np.round(host, decimals)
        assert_same(ga.around(host, decimals), want)


def test_round_of_booleans_gives_floats():
    assert_same(ga.round([True, False]), np.round([True, False]))


@pytest.mark.on_device
def test_round_is_lazy_and_can_write_in_place():
    host = sample(30, "f8")
    x = ga.asarray(host)
    with counted() as counts:
        assert x.round(2)._is_pending
        assert x.round(2, out=x) is x
        ga.wait(x)
    assert counts["launches"] == 1
    assert_same(x, host.round(2))


def test_the_builtin_rounds_scalars():
    x = ga.asarray([2.5, 3.14159])
    assert (round(x[0]), type(round(x[0]))) == (2, int)
    assert_same(round(x[1], 2), round(np.float64(3.14159), 2))
    for value in (x[1], 1.25 + 2j, 17):
        assert isinstance(ga.round(value, 1), np.generic)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp: xp.clip(xp.ones(2), 0, 1, max=2)),
        (ValueError, lambda xp: xp.clip(xp.ones(2), xp.ones(3), 2)),
        (OverflowError, lambda xp: xp.clip(xp.ones(2, "u1"), 300, 400)),
        (TypeError, lambda xp: xp.clip(xp.ones(2), 0, 1, out=xp.ones(2, int))),
        (TypeError, lambda xp: xp.round(xp.ones(2), 1.0)),
        (TypeError, lambda xp: xp.round(xp.ones(2, bool), 1)),
        (ValueError, lambda xp: xp.round(xp.ones(2), 1, xp.ones((2, 2)))),
        (TypeError, lambda xp: xp.round(xp.ones(2), 1, xp.ones(2, int))),
        (TypeError, lambda xp: round(xp.ones(2))),
    ],
)
def test_bad_input_gets_numpys_exception(error, call):
    for xp in (np, ga):
        with pytest.raises(error):
            call(xp)


def test_math_trunc_takes_scalars_only():
    x = ga.asarray([-2.75])
    assert math.trunc(x[0]) == -2
    with pytest.raises(TypeError, match="scalar"):
        math.trunc(x)
