"""mean, var and std against NumPy."""

import numpy as np
import pytest
from oracle import assert_same_kind
from support import DTYPES, assert_close, assert_same, counted, sample

import gpuarr as ga

each_statistic = pytest.mark.parametrize("name", ["mean", "var", "std"])


def check(name, host, **options):
    want = getattr(np, name)(host, **options)
    got = getattr(ga.asarray(host), name)(**options)
    assert_close(got, want)
    assert_same_kind(got, want)


@each_statistic
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dtypes(name, dtype):
    check(name, sample((5, 12), dtype), axis=1)


@each_statistic
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()], ids=str)
def test_axes(name, axis):
    for keepdims in (False, True):
        check(name, sample((4, 5, 6), "f8") + 9, axis=axis, keepdims=keepdims)


@each_statistic
def test_host_input_and_no_axes(name):
    assert_close(getattr(ga, name)([1, 2, 6]), getattr(np, name)([1, 2, 6]))
    check(name, np.array(2.5))


@each_statistic
@pytest.mark.parametrize(("source", "dtype"), [("f4", "f8"), ("f8", "f4"), ("i2", "f4")])
def test_the_dtype_of_the_sum(name, source, dtype):
    check(name, sample((5, 12), source), axis=1, dtype=dtype)


def test_an_integer_mean_truncates():
    check("mean", sample((5, 3), "i4"), axis=1, dtype="i4")


def test_sums_do_not_overflow_a_small_dtype():
    assert_same(ga.full(1000, 200, "u1").mean(), np.float64(200))
    assert_same(ga.full(70_000, 2, "f2").mean(), np.float16(2))


def test_the_variance_survives_a_large_offset():
    assert_same(ga.var(1e9 + np.array([1.0, 2, 3, 6])), np.float64(3.5))


@each_statistic
@pytest.mark.parametrize("axis", [None, 1])
def test_where(name, axis):
    host = sample((4, 6), "f8") + 9
    host[:, 2] = np.nan
    mask = np.array([True, True, False, True, False, True])
    check(name, host, axis=axis, where=mask)
    got = getattr(ga, name)(host, axis, keepdims=True, where=ga.asarray(host) > 7)
    assert_close(got, getattr(np, name)(host, axis, keepdims=True, where=host > 7))


@each_statistic
def test_out(name):
    host = sample((4, 6), "f8")
    out = ga.empty(4, "f4")
    assert getattr(ga, name)(host, 1, out=out) is out
    assert_close(out, getattr(np, name)(host, 1, out=np.zeros(4, "f4")))


@pytest.mark.parametrize("name", ["var", "std"])
def test_ddof_correction_and_a_known_mean(name):
    host = sample((4, 6), "f4")
    check(name, host, axis=1, ddof=1)
    check(name, host, axis=1, correction=1.5)
    check(name, host, axis=1, ddof=1, where=np.arange(6) > 1)
    check(name, host, axis=1, mean=np.ones((4, 1), "f4"))
    with pytest.raises(ValueError, match="ddof and correction"):
        getattr(ga, name)(host, ddof=1, correction=1)


def test_too_few_elements_warn_at_the_callers_line():
    with pytest.warns(RuntimeWarning, match="Mean of empty slice") as caught:
        assert_same(ga.zeros((2, 0)).mean(axis=1), np.full(2, np.nan))
    assert caught[0].filename == __file__
    with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
        assert_same(ga.std([1.0, 2.0], ddof=3), np.float64(np.inf))


@each_statistic
def test_bad_axes(name):
    function = getattr(ga, name)
    with pytest.raises(np.exceptions.AxisError):
        function(ga.ones((2, 2)), axis=2)
    with pytest.raises(ValueError):
        function(ga.ones((2, 2)), axis=(0, -2))
    with pytest.raises(TypeError):
        function(ga.ones((2, 2)), axis=0.5)


@pytest.mark.standin
@pytest.mark.parametrize(("name", "dtype", "launches"), [("mean", "f8", 2), ("std", "c16", 4)])
@pytest.mark.on_device
def test_no_full_size_temporary_and_only_the_result_is_downloaded(name, dtype, launches):
    host = sample(20_000, dtype) + 9
    x = ga.asarray(host)
    with counted() as counts:
        got = ga.wait(getattr(x, name)())
    assert counts["launches"] <= launches
    assert counts["peak_bytes"] < host.nbytes / 4
    assert counts["bytes_downloaded"] == got.itemsize
    assert_close(got, getattr(host, name)())
