"""bincount and the histograms against NumPy. Edges and counts must be exactly its own."""

import numpy as np
import pytest
from analysis_checks import DTYPES, matches, with_nan
from oracle import LARGE, both_raise, on_standin
from support import assert_close, assert_same, counted, sample

import gpuarr as ga

ARRAYS = {
    "x": sample(200, "f8"),
    "f": sample(200, "f4", 1),
    "n": with_nan(200),
    "i": sample(200, "u1"),
    "p": sample((200, 3), "f8", 2),
}


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dtypes(dtype):
    matches("xp.histogram(a, 6)", a=sample(50, dtype).real.astype(dtype))


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_complex_values_off_the_real_line():
    a = np.random.default_rng(0).integers(0, 10, (200, 2)) @ [1, 1j]
    matches("xp.histogram(a, 9), xp.histogram(a, [0, 2, 5, 9])", a=a)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_values_on_and_beside_the_edges(dtype):
    edges = np.linspace(0.1, 0.8, 30, dtype=dtype)
    a = np.concatenate([edges, np.nextafter(edges, 1), np.nextafter(edges, 0)])
    matches("xp.histogram(a, 29, (0.1, 0.8)), xp.histogram(a, edges)", a=a, edges=edges)


@pytest.mark.parametrize("rule", "auto doane fd rice scott sqrt stone sturges".split())
def test_rules(rule):
    skewed = np.random.default_rng(0).gamma(2, size=256)
    code = "xp.histogram_bin_edges(a, rule, limits)"
    for a, limits in [(skewed, None), (skewed, (1, 5)), (skewed.astype("i8"), None)]:
        matches(code, a=a, rule=rule, limits=limits)
    for a in ([], [2.0], [1.0, 1.0, 1.0]):
        matches(code, a=a, rule=rule, limits=None)


@pytest.mark.parametrize(
    "code",
    [
        on_standin("xp.bincount(i)"),
        "xp.bincount(i, minlength=20), xp.bincount(i > 3), xp.bincount(i.astype('u8'), i)",
        "xp.bincount([]), xp.bincount([], [], 2)",
        "xp.histogram(p), xp.histogram([]), xp.histogram([3, 3]), xp.histogram(2.5, 3)",
        "xp.histogram(n, 5, (-1, 2)), xp.histogram(n, [-np.inf, 0, 1, np.inf])",
        "xp.histogram(i, [0, 3, 3, 9, 9]), xp.histogram(i, [1]), xp.histogram(i, [])",
        "xp.histogram(x, 4, (x.min(), x.max())), xp.histogram(f, 4, (np.float64(0), 3))",
        "xp.histogram(x, 4, weights=i.astype('i4')), xp.histogram(x, 4, density=True)",
        "xp.histogram2d(x, f), xp.histogram2d(f, f, (2, 3)), xp.histogram2d(x, i, [0, 1, 4])",
        "xp.histogram2d(x, n, [[0, 1, 2], 3], [None, (-1, 1)]), xp.histogram2d([], [], 2)",
        "xp.histogramdd(p, (2, 3, 4)), xp.histogramdd(f, 3), xp.histogramdd([1, 2, 5], 2)",
        "xp.histogramdd([x, f], 3, np.array([[0, 1], [-1, 2]]), weights=i)",
    ],
)
def test_exact_results(code):
    matches(code, **ARRAYS)


@pytest.mark.parametrize(
    "code",
    [
        on_standin("xp.bincount(i, x)"),
        "xp.histogram(x, 5, weights=f), xp.histogram(x, 5, weights=x + 1j * f)",
        "xp.histogram(n, 5, (-1, 1), weights=n), xp.histogram(x, [-3, 0, 1], None, True, abs(x))",
        "xp.histogramdd(p, [[-3, 0, 1], 2, 3], density=True, weights=abs(x))",
    ],
)
def test_weighted_results(code):
    matches(code, assert_close, **ARRAYS)


def test_a_large_array_stays_on_the_device():
    host = sample(LARGE, "f8")
    array = ga.asarray(host)
    with counted() as growth:
        counts, _ = ga.wait(ga.histogram(array, 50))
    assert growth["bytes_downloaded"] == 16  # the extremes
    assert_same(counts, np.histogram(host, 50)[0])


@pytest.mark.parametrize(
    "code",
    [
        "xp.bincount([1, -1])",
        "xp.bincount(x)",
        "xp.bincount([[1]])",
        "xp.bincount(i, x[1:])",
        "xp.bincount(i, x * 1j)",
        "xp.bincount(i, minlength=-1)",
        "xp.histogram(n)",
        "xp.histogram(x, 0)",
        "xp.histogram(x, 2.5)",
        "xp.histogram(x, [2, 1])",
        "xp.histogram(x, p)",
        "xp.histogram(x, 'best')",
        "xp.histogram(x, 'auto', weights=x)",
        "xp.histogram(x, range=(2, 1))",
        "xp.histogram(x, range=(0, np.inf))",
        "xp.histogram(x, weights=x[1:])",
        "xp.histogram([1e16, 1e16 + 2])",
        "xp.histogram2d(x, x[1:])",
        "xp.histogramdd(p, (2, 3))",
        "xp.histogramdd(p, 0)",
        "xp.histogramdd(p, range=[(0, 1)])",
        "xp.histogramdd(p[None])",
    ],
)
def test_bad_input(code):
    both_raise(code, **ARRAYS)
