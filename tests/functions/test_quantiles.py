"""Medians and quantiles against NumPy."""

import numpy as np
import pytest
from analysis_checks import DTYPES, matches, with_nan
from oracle import LARGE, both_raise, on_standin
from support import assert_same, counted, sample

import gpuarr as ga

METHODS = """inverted_cdf averaged_inverted_cdf closest_observation interpolated_inverted_cdf hazen
weibull linear median_unbiased normal_unbiased lower higher midpoint nearest""".split()


@pytest.mark.parametrize("method", METHODS)
def test_methods(method):
    code = "xp.quantile(a, q, 1, method=method), xp.nanquantile(b, q, 1, method=method)"
    for length in (1, 2, 5, 8, 20):
        a, b = sample((3, length), "f8"), with_nan((6, length))
        matches(code, a=a, b=b, q=np.arange(41) / 40, method=method)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dtypes(dtype):
    matches("xp.median(a), xp.percentile(a, 37)", may_raise=True, a=sample(10, dtype))


@pytest.mark.parametrize(
    "code",
    [
        on_standin("xp.nanmedian(b, 1)"),
        "xp.median(a, (2, 0), keepdims=True), xp.median(a, ()), xp.median(b, -1), xp.median(3)",
        "xp.median(a > 0, 0), xp.median(a + 1j, 1), xp.median(a[:, :0], 1), xp.median(a[:0], 1)",
        "xp.median([1.7e308]), xp.median([np.inf, 1]), xp.nanmedian([np.nan]), xp.nanmedian(i)",
        "xp.quantile(a, [[0.1], [0.7]], (0, 2), keepdims=True), xp.quantile(a, [])",
        "xp.quantile(b, [0, 0.5], 1), xp.quantile([1, 2, np.inf], [0, 0.5, 1])",
        "xp.quantile(f, [0.3]), xp.quantile(f, np.float64(0.3)), xp.quantile(f, np.float32(0.3))",
        "xp.quantile(i, [0, 1]), xp.quantile(i, 1, method='hazen'), xp.percentile(i, 100)",
        "xp.quantile(i > 0, 0.5, method='lower'), xp.quantile(a[:0], [0.2, 0.4], 1)",
        "xp.nanpercentile(b, [10, 80], 0), xp.nanquantile([], 0.5), xp.nanquantile([np.nan], 0.5)",
        "out = xp.empty((2, 4, 6)); xp.quantile(a, [0.1, 0.2], 1, out) is out, out",
        "out = xp.empty((4, 6), 'f4'); xp.median(i[:4, :5, :6], 1, out) is out, out",
    ],
)
def test_axes_and_corners(code):
    shape = (4, 5, 6)
    a, f, i = (sample(shape, dtype) for dtype in ("f8", "f4", "i4"))
    matches(code, a=a, b=with_nan(shape), f=f, i=i)


@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
def test_weights(name):
    code = f"xp.{name}(a, [0, 0.25, 0.5, 0.9, 1], axis, weights=w, method='inverted_cdf')"
    a, w = sample((6, 9), "f8"), sample((6, 9), "u1") // 2
    a[2, 3] = np.nan
    cases = [(None, w), (0, w), (1, w)]
    if name == "quantile":  # NumPy's nanquantile fails on these
        cases += [(1, w[0]), (0, w[:, 0]), ((1, 0), w.T)]
    for axis, weights in cases:
        matches(code, a=a, w=weights, axis=axis)


@pytest.mark.parametrize("wobble", [1e-15, -1e-15])
def test_no_element_without_weight_is_picked_when_running_sums_wobble(monkeypatch, wobble):
    def reassociated(*arguments):
        return ga.cumsum(*arguments) * ga.asarray([1, 1, 1 + wobble, 1, 1 + wobble, 1 - wobble])

    monkeypatch.setattr("gpuarr._statistics._quantiles.cumsum", reassociated)
    a, weights = [-9, 1, 2, 3, 8, 9], [0, 1, 0, 1, 0, 0]
    picked = ga.quantile(a, [0, 0.5, 1], weights=weights, method="inverted_cdf")
    assert picked.tolist() == [1, 1, 3]


def test_an_interpolated_quantile_is_not_truncated_into_integers():
    for xp in np, ga:
        a = xp.arange(9).reshape(3, 3)
        with pytest.raises(TypeError, match="same_kind"):
            xp.percentile(a, 30, 0, out=a[0])
        assert xp.percentile(a, 60, 0, out=a[0], method="lower").tolist() == [3, 4, 5]


@pytest.mark.real_gpu
def test_weights_of_zero_hide_outliers_in_long_rows():
    a, weights = ga.arange(10**6), ga.random.default_rng(1).random((8, 10**6))
    weights[:, 900_000:] = 0
    rows = ga.broadcast_to(a, weights.shape)
    assert (ga.quantile(rows, 1.0, 1, weights=weights, method="inverted_cdf") == 899_999).all()


@pytest.mark.real_gpu
def test_a_large_array_stays_on_the_device():
    host = sample(LARGE, "f8")
    array = ga.asarray(host)
    with counted() as growth:
        results = ga.wait([ga.median(array), ga.percentile(array, [5, 95])])
    assert growth["bytes_downloaded"] == results[0].itemsize
    assert_same(results[0], np.median(host))
    assert_same(results[1], np.percentile(host, [5, 95]))


def test_the_gap_between_integers_does_not_overflow():
    assert_same(ga.quantile(np.array([-100, 100], "i1"), 0.5), np.float64(0))


@pytest.mark.parametrize(
    "code",
    [
        "xp.quantile(a, 1.5)",
        "xp.percentile(a, [50, np.nan])",
        "xp.quantile(a, [[[0.5]]])",
        "xp.quantile(a, 0.5, method='best')",
        "xp.quantile(a, 0.5, 2)",
        "xp.quantile([], 0.5)",
        "xp.quantile(a, 0.5, weights=a)",
        "xp.quantile(a, 0.5, weights=a, method='inverted_cdf')",
        "xp.quantile(a, 0.5, weights=0 * a, method='inverted_cdf')",
        "xp.median(a, 0, xp.empty(3))",
    ],
)
def test_bad_input(code):
    both_raise(code, a=sample((3, 4), "f8"))
