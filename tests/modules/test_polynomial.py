"""numpy.polynomial's series and poly1d, evaluated on the device."""

import pickle

import numpy as np
import pytest
from oracle import LARGE
from support import counted, sample

import gpuarr as ga

FAMILIES = {
    "poly": "Polynomial",
    "cheb": "Chebyshev",
    "leg": "Legendre",
    "herm": "Hermite",
    "herme": "HermiteE",
    "lag": "Laguerre",
}


def function(xp, family, kind):
    module = FAMILIES[family].lower().replace("tee", "te_e")
    return getattr(getattr(xp.polynomial, module), family + kind)


def assert_agrees(got, want):
    assert isinstance(got, ga.ndarray)
    np.testing.assert_allclose(got.get(), want, rtol=1e-12, atol=1e-12, strict=True)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("kind", "points", "terms", "options"),
    [
        ("val", [(2, 3)], (), {}),
        ("val", [(2, 3)], (1,), {}),
        ("val", [(2, 3)], (2,), {}),
        ("val", [(2, 3)], (6,), {}),
        ("val", [(3,)], (4, 3), {}),
        ("val", [(3,)], (4, 3), {"tensor": False}),
        ("val2d", [(5,), (5,)], (3, 4, 2), {}),
        ("val3d", [(5,)] * 3, (2, 3, 2), {}),
        ("grid2d", [(2, 2), (5,)], (3, 4, 2), {}),
        ("grid3d", [(2,), (3,), (4,)], (2, 3, 2), {}),
    ],
)
def test_functions(family, kind, points, terms, options):
    xs = [sample(shape, "f8") / (i + 9) for i, shape in enumerate(points)]
    c = np.arange(1, 1 + np.prod(terms, dtype=int)).reshape(terms)
    want = function(np, family, kind)(*xs, c, **options)
    with counted() as counts:
        for given in c, ga.asarray(c):
            assert_agrees(function(ga, family, kind)(*map(ga.asarray, xs), given, **options), want)
    assert counts["fallbacks"] == 0


@pytest.mark.on_device
@pytest.mark.parametrize("name", [*FAMILIES.values(), "poly1d"])
def test_a_fitted_series_is_one_kernel(name):
    def fit(xp):
        x = xp.arange(9.0)
        if name == "poly1d":
            return xp.poly1d(xp.polyfit(x, xp.sqrt(x), 3))
        return getattr(xp.polynomial, name).fit(x, xp.sqrt(x), 3)

    series, x = pickle.loads(pickle.dumps(fit(ga))), ga.wait(ga.linspace(0, 8, LARGE))
    with counted() as counts:
        values = ga.wait(series(x) + 1)
    assert (counts["launches"], counts["fallbacks"], counts["bytes_downloaded"]) == (1, 0, 0)
    assert_agrees(values, fit(np)(x.get()) + 1)


def test_ours_and_numpys_mix():
    ours, numpys = ga.polynomial.Chebyshev(ga.arange(3.0)), np.polynomial.Chebyshev([0, 1, 2])
    assert ga.polynomial.Chebyshev is ga.polynomial.chebyshev.Chebyshev
    assert ours + numpys == numpys + ours == 2 * numpys
    assert (repr(ours), ours(0.5), ours(ours)) == (repr(numpys), numpys(0.5), numpys(numpys))
    assert ours.convert(kind=ga.polynomial.Polynomial) == numpys.convert(
        kind=np.polynomial.Polynomial
    )
    assert not isinstance(ours, ga.polynomial.Legendre)
