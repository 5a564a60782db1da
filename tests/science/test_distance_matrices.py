"""spatial.distance's cdist, pdist and squareform."""

import numpy as np
import pytest
import scipy.spatial
from scipy_oracle import both, check, check_refusal
from support import assert_close, counted

import gpuarr as ga
from gpuarr.scipy import spatial
from gpuarr.scipy.spatial.distance import _matrices, _metrics

pytestmark = pytest.mark.usefixtures("composed")

CDIST, PDIST, SQUAREFORM = (f"spatial.distance.{name}" for name in ("cdist", "pdist", "squareform"))
WEIGHTED = [*_metrics._WEIGHTED, "minkowski"]


def points(count, length=7, seed=0):
    """With zeros and repeats, for the metrics that count."""
    return np.random.default_rng(seed).choice([0, 0, 1, 0.25, 0.7, 0.9], (count, length))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # SciPy's, for a row of zeros
@pytest.mark.parametrize("metric", WEIGHTED)
def test_metrics_with_and_without_weights(metric):
    x, y = points(12), points(9, seed=1) - 0.25
    for options in {}, {"w": np.arange(7) / 3}:
        check(CDIST, x, y, metric, ulps=32, **options)
        check(PDIST, x > 0.5, metric, ulps=32, **options)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("metric", [*WEIGHTED, "jensenshannon", "seuclidean"])
def test_rows_of_zeros_and_values_that_are_not_finite(metric):
    x = points(9)
    x[0], x[1, 3], x[2, 0], x[3, 5], x[4], x[5, 0] = 0, np.nan, np.inf, -1, np.nan, np.nan
    check(CDIST, x, x, metric, ulps=32)
    if metric in WEIGHTED:
        check(CDIST, x, x, metric, ulps=32, w=np.arange(7) % 3)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        *(("minkowski", {"p": p, "w": np.arange(7.0)}) for p in (0.5, 1, 3, np.inf)),
        ("JS", {}),
        ("seuclidean", {}),
        ("seuclidean", {"V": np.arange(1, 8)}),
        ("mahalanobis", {}),
        ("mahalanobis", {"VI": np.eye(7) + np.tri(7) / 4}),
    ],
)
def test_parameters(metric, options):
    x, y = points(20), points(9, seed=1)
    check(CDIST, x, y, metric, ulps=64, **options)
    check(PDIST, x, metric, ulps=64, **options)


def test_aliases():
    for alias in _metrics._NAMES:
        check(PDIST, points(10), alias, ulps=256)


def test_long_vectors_take_a_product_unless_they_are_whole_numbers():
    x = points(10, 200) + 1000
    x[1] = x[0] + 1e-9
    got, want = (pdist(x) for pdist in both(PDIST))
    np.testing.assert_allclose(got.get(), want, 2.0**-41)
    check(CDIST, x.astype(np.float32), x[:3], "sqeuclidean", ulps=2048)
    check(PDIST, (x * 4).astype(np.int16), "sqeuclidean")


def test_pdist_goes_by_bands(monkeypatch):
    monkeypatch.setattr(_matrices, "_BAND", 25)
    for count in 1, 2, 30:
        check(PDIST, points(count), ulps=4)


def test_out():
    x = points(6)
    for name, args, shape in (CDIST, (x, x), (6, 6)), (PDIST, (x,), (15,)):
        ours, theirs = both(name)
        for out in ga.empty(shape), np.empty(shape):
            assert ours(*map(ga.array, args), out=out) is out
            assert_close(ga.asarray(out), theirs(*args))
        check_refusal(name, *args, out=np.empty(shape, np.float32))
        check_refusal(name, *args, out=np.empty(3))
        with pytest.raises(ValueError, match="ontiguous"):
            ours(*map(ga.array, args), out=ga.empty((*shape, 2))[..., 0])


def test_squareform():
    for vector in np.arange(1, 22, dtype=np.int16), np.ones(1, bool):
        check(SQUAREFORM, vector)
        check(SQUAREFORM, scipy.spatial.distance.squareform(vector))
    check(SQUAREFORM, points(7), checks=False)
    check(SQUAREFORM, np.zeros((1, 1)))
    for bad in points(7), points(3), np.ones(4), np.ones((2, 2, 2)):
        check_refusal(SQUAREFORM, bad)
    check_refusal(SQUAREFORM, np.ones(3), "tovector")


def test_bad_calls_raise_scipys_errors():
    x = points(5)
    check_refusal(CDIST, x, x[:, :3])
    check_refusal(PDIST, x[0])
    check_refusal(PDIST, x, "nearness")
    check_refusal(PDIST, x, "mahalanobis")
    for options in {"w": -np.ones(7)}, {"w": np.ones(3)}, {"p": 3}:
        check_refusal(PDIST, x, **options)


def test_callables_and_other_names_are_scipys():
    x = points(5)
    with counted() as growth:
        got = spatial.distance.pdist(ga.array(x), lambda u, v: abs(u - v).sum())
    assert growth["fallbacks"] == 1
    assert_close(got, scipy.spatial.distance.pdist(x, "cityblock"))
    assert spatial.KDTree is scipy.spatial.KDTree


@pytest.mark.real_gpu
@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "cosine", "jaccard"])
def test_many_points(metric, monkeypatch):
    monkeypatch.setattr(_matrices, "_BAND", 2**18)
    check(PDIST, points(900, 40), metric, ulps=32)
    check(CDIST, points(300, 130), points(500, 130, 1), metric, ulps=2048)
