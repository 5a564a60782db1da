"""Seeded goodness-of-fit tests of each distribution, against SciPy."""

import numpy as np
import pytest
from scipy import special, stats
from support import DTYPES, ON_STANDIN

import gpuarr as ga
from gpuarr.random import default_rng

COUNT = 20_001 if ON_STANDIN else 200_001

# With about a hundred tests, a sound sampler would fail one for one set of seeds in a hundred.
LEAST_P_VALUE = 1e-4

# Narrower towards the ends, where samplers go wrong.
QUANTILES = np.concatenate([[1e-3, 3e-3], np.linspace(0.01, 0.99, 50), [0.997, 0.999]])

INTEGER_DTYPES = [dtype for dtype in DTYPES if dtype.kind in "biu"]


def assert_fits(draws, edges, cdf):
    """A chi-square test of the counts up to and including each edge."""
    draws = ga.asnumpy(draws).ravel()
    edges = np.unique(edges)
    expected = np.diff(cdf(edges), prepend=0, append=1) * draws.size
    observed = np.bincount(np.searchsorted(edges, draws), minlength=expected.size)
    possible = expected > 0
    assert not observed[~possible].any()
    assert stats.chisquare(observed[possible], expected[possible]).pvalue > LEAST_P_VALUE


def assert_follows(draws, distribution):
    assert_fits(draws, distribution.ppf(QUANTILES), distribution.cdf)


CASES = [
    ("random", (), stats.uniform()),
    ("uniform", (-3, 5), stats.uniform(-3, 8)),
    ("standard_normal", (), stats.norm()),
    ("normal", (3, 0.25), stats.norm(3, 0.25)),
    ("lognormal", (1, 0.5), stats.lognorm(0.5, scale=np.e)),
    ("lognormal", ([1], [0.5]), stats.lognorm(0.5, scale=np.e)),
    ("standard_exponential", (), stats.expon()),
    ("exponential", (4,), stats.expon(scale=4)),
    ("gamma", (2.5, 3), stats.gamma(2.5, scale=3)),
    *[("standard_gamma", (a,), stats.gamma(a)) for a in (0.02, 0.5, 0.999, 1, 1.3, 40, 1e5)],
    *[("beta", ab, stats.beta(*ab)) for ab in [(0.5, 0.5), (0.05, 2), (3, 0.4), (1, 1), (2, 700)]],
    *[("chisquare", (df,), stats.chi2(df)) for df in (0.3, 1, 9)],
    *[("standard_t", (df,), stats.t(df)) for df in (0.5, 1, 4.5, 1e6)],
    *[("poisson", (lam,), stats.poisson(lam)) for lam in (0.01, 1, 7.3, 19.99, 20, 33.7, 4e3, 1e5)],
    *[
        ("binomial", (n, p), stats.binom(n, p))
        for n, p in [(1, 0.3), (9, 0.5), (39, 0.5), (40, 0.5), (45, 0.53), (200, 0.97), (1000, 0.3)]
    ],
    ("binomial", (10**6, 3e-5), stats.binom(10**6, 3e-5)),
    ("binomial", (10**18, 5e-18), stats.poisson(5)),
    ("binomial", (10**18, 5e-17), stats.poisson(50)),
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("logistic", (1, 2), stats.logistic(1, 2)),
    ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
    ("rayleigh", (3,), stats.rayleigh(0, 3)),
    ("weibull", (1.7,), stats.weibull_min(1.7)),
    ("pareto", (2.5,), stats.lomax(2.5)),
    ("power", (2.5,), stats.powerlaw(2.5)),
    ("standard_cauchy", (), stats.cauchy()),
    ("triangular", (1, 2, 5), stats.triang(0.25, 1, 4)),
    ("wald", (2, 5), stats.invgauss(0.4, scale=5)),
    ("f", (3, 11), stats.f(3, 11)),
    ("geometric", (0.15,), stats.geom(0.15)),
    ("negative_binomial", (2.5, 0.2), stats.nbinom(2.5, 0.2)),
    *[("vonmises", (0, kappa), stats.vonmises(kappa)) for kappa in (1e-9, 0.3, 4, 45)],
    ("vonmises", (2, 0), stats.uniform(-np.pi, 2 * np.pi)),
    *[("vonmises", (0, kappa), stats.norm(0, kappa**-0.5)) for kappa in (1e7, 1e30, 1.7e308)],
    *[("logseries", (p,), stats.logser(p)) for p in (0.01, 0.5, 0.99)],
    *[
        ("noncentral_chisquare", pair, stats.ncx2(*pair))
        for pair in [(0.2, 0.5), (1, 3), (0.7, 500), (1.1, 2), (8, 1e4)]
    ],
    ("noncentral_chisquare", (0.5, 0), stats.chi2(0.5)),
    *[("noncentral_chisquare", (0.5, x), stats.norm(x, 2 * x**0.5)) for x in (1e18, 1e20)],
    ("noncentral_f", (3, 11, 2.5), stats.ncf(3, 11, 2.5)),
    *[
        ("hypergeometric", (good, bad, sample), stats.hypergeom(good + bad, good, sample))
        for good, bad, sample in [
            (1, 1, 1),
            (12, 28, 10),
            (28, 12, 33),
            (19, 20, 19),
            (20, 20, 20),
            (300, 70, 90),
            (10, 10**4, 10**4),
            (100, 900, 100),
            (700, 900, 1200),
        ]
    ],
    ("hypergeometric", (3 * 10**8, 9 * 10**8, 50), stats.binom(50, 0.25)),
    ("integers", (-3, 14), stats.randint(-3, 14)),
]


@pytest.mark.parametrize(
    ("name", "parameters", "distribution"), CASES, ids=[f"{c[0]}{c[1]}" for c in CASES]
)
def test_draws_follow_their_distribution(name, parameters, distribution):
    assert_follows(getattr(default_rng(1), name)(*parameters, size=COUNT), distribution)


@pytest.mark.parametrize(
    ("name", "parameters", "distribution"),
    [
        ("random", (), stats.uniform()),
        ("standard_normal", (), stats.norm()),
        ("standard_exponential", (), stats.expon()),
        ("standard_gamma", (0.6,), stats.gamma(0.6)),
    ],
    ids=["random", "normal", "exponential", "gamma"],
)
def test_float32_draws_follow_theirs(name, parameters, distribution):
    draws = getattr(default_rng(2), name)(*parameters, size=COUNT, dtype=np.float32)
    assert draws.dtype == np.float32
    assert_follows(draws, distribution)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_normals_of_one_block_are_independent(dtype):
    draws = default_rng(3).standard_normal((COUNT // 4, 4), dtype).get()
    quartiles = np.searchsorted(stats.norm.ppf([0.25, 0.5, 0.75]), draws)
    cells = np.bincount(quartiles @ [1, 4, 16, 64], minlength=256)
    assert stats.chisquare(cells).pvalue > LEAST_P_VALUE


@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_far_tails_have_their_mass(dtype):
    rng, count = default_rng(4), 2**30
    beyond = [
        (abs(rng.standard_normal(count, dtype)) > 5, 2 * stats.norm.sf(5)),
        (rng.standard_exponential(count, dtype) > 17, np.exp(-17)),
        (rng.poisson(1.0, count) > 8, stats.poisson.sf(8, 1)),
        (rng.poisson(25.0, count) < 5, stats.poisson.cdf(4, 25)),
    ]
    for flags, chance in beyond:
        assert stats.binomtest(int(flags.sum()), count, chance).pvalue > LEAST_P_VALUE
    assert float(rng.random(count, dtype).max()) < 1


def assert_normal_with_random_low_bits(draws, mean, variance):
    draws = draws.get()
    assert_follows((draws - mean) / variance**0.5, stats.norm())
    assert stats.chisquare(np.bincount(draws % 64, minlength=64)).pvalue > LEAST_P_VALUE


@pytest.mark.parametrize("mean", [10**10, 10**14, 2**55, 9 * 10**18])
def test_poisson_is_right_for_huge_means(mean):
    assert_normal_with_random_low_bits(default_rng(5).poisson(float(mean), COUNT), mean, mean)


@pytest.mark.parametrize("trials", [10**10, 10**16, 2**63 - 1])
def test_binomial_is_right_for_huge_counts(trials):
    draws = default_rng(6).binomial(trials, 0.75, COUNT)
    assert_normal_with_random_low_bits(draws, trials * 3 // 4, trials * 3 / 16)


@pytest.mark.parametrize("good", [10**10, 2**62, 2**63 - 1])
def test_the_older_hypergeometric_is_right_for_huge_counts(good):
    draws = ga.random.RandomState(6).hypergeometric(good, good, good // 2, COUNT)
    assert_normal_with_random_low_bits(draws, good // 4, good * 3 / 32)


def test_von_mises_angles_wrap_around():
    draws = default_rng(6).vonmises(3 + 4 * np.pi, 2, COUNT).get()
    assert abs(draws).max() <= np.pi
    assert_follows((draws - 3 + np.pi) % (2 * np.pi) - np.pi, stats.vonmises(2))


@pytest.mark.parametrize("a", [1 + 1e-6, 1.05, 1.5, 2, 6])
def test_zipf_follows_its_law_up_to_the_end_of_int64(a):
    edges = np.array([1, 2, 3, 5, 10, *(30**power for power in range(1, 13))])
    edges = edges[edges ** (1.0 - a) > 1e-4]
    mass = lambda last: special.zeta(a) - special.zeta(a, last + 1.0)  # noqa: E731
    assert_fits(default_rng(6).zipf(a, COUNT), edges, lambda x: mass(x) / mass(2.0**63))


def test_logseries_is_right_for_a_chance_next_to_one():
    gap, edges = 2.0**-53, 10 ** np.arange(4, 17)
    draws = default_rng(6).logseries(1 - gap, COUNT)
    assert_fits(draws, edges, lambda x: 1 + special.exp1(x * gap) / np.log(gap))


def test_huge_counts_of_long_tails_have_random_low_bits():
    rng = default_rng(6)
    for draws in rng.zipf(1.001, COUNT).get(), rng.logseries(1 - 2.0**-53, COUNT).get():
        assert stats.chisquare(np.bincount(draws[draws > 2**50] % 8)).pvalue > LEAST_P_VALUE


def test_multivariate_hypergeometric_has_hypergeometric_marginals():
    colors = [10, 45, 0, 30, 15]
    draws = default_rng(16).multivariate_hypergeometric(colors, 60, COUNT // 20).get()
    assert set(draws.sum(1)) == {60}
    assert not draws[:, 2].any()
    for columns in ([0], [1], [3], [4], [0, 4]):
        good = sum(colors[column] for column in columns)
        assert_follows(draws[:, columns].sum(1), stats.hypergeom(100, good, 60))
    assert default_rng(16).multivariate_hypergeometric(ga.asarray(colors), 100).tolist() == colors


def test_gamma_is_right_for_a_huge_shape():
    draws = default_rng(7).standard_gamma(1e20, COUNT).get()
    assert_follows((draws - 1e20) / 1e10, stats.norm())


def test_gamma_is_right_for_a_tiny_shape():
    edges = 10.0 ** np.array([-300, -200, -100, -30, -5, -1])
    draws = default_rng(8).standard_gamma(1e-3, COUNT)
    assert_fits(draws, edges, lambda x: special.gammainc(1e-3, x))


def test_beta_is_right_for_tiny_shapes():
    edges = np.array([1e-300, 1e-100, 1e-10, 0.5, 1 - 1e-10])
    assert_fits(default_rng(9).beta(1e-3, 2e-3, COUNT), edges, stats.beta(1e-3, 2e-3).cdf)


@pytest.mark.parametrize("scale", [1e-30, 1e-300, 5e-324])
def test_beta_of_vanishing_shapes_is_a_coin(scale):
    draws = default_rng(10).beta(scale, 3 * scale, COUNT).get()
    assert set(np.unique(draws)) == {0, 1}
    assert stats.binomtest(int(draws.sum()), COUNT, 0.25).pvalue > LEAST_P_VALUE


def test_degenerate_parameters_give_their_one_value():
    rng = default_rng(11)
    for draws, value in [
        (rng.poisson(0, 99), 0),
        (rng.poisson(1e-300, 99), 0),
        (rng.binomial(0, 0.5, 99), 0),
        (rng.binomial(2**62 + 1, 0, 99), 0),
        (rng.binomial(2**62 + 1, 1, 99), 2**62 + 1),
        (rng.gamma(0, 1, 99), 0),
        (rng.gamma(np.inf, 1, 99), np.inf),
        (rng.beta(1.7e308, 1.7e308, 99), 0.5),
        (rng.normal(2, 0, 99), 2),
        (rng.uniform(2, 2, 99), 2),
        (rng.exponential(0, 99), 0),
        (rng.integers(4, 5, 99), 4),
        (rng.weibull(0, 99), 0),
        (rng.geometric(1, 99), 1),
        (rng.geometric(1e-300, 99), 2**63 - 1),
        (rng.negative_binomial(3, 1, 99), 0),
        (rng.vonmises(1, np.inf, 99), 1),
        (rng.zipf(2000, 99), 1),
        (rng.zipf(np.inf, 99), 1),
        (rng.logseries(0, 99), 1),
        (rng.noncentral_chisquare(0.5, np.inf, 99), np.inf),
        (rng.hypergeometric(0, 0, 0, 99), 0),
        (rng.hypergeometric(7, 0, 3, 99), 3),
        (rng.hypergeometric(70, 90, 160, 99), 70),
        (rng.dirichlet([0, 0]), 0),
        (rng.multinomial(5, [0.3]), 5),
    ]:
        assert set(draws.tolist()) == {value}


def test_dirichlet_has_beta_marginals():
    alpha = np.array([0.4, 2, 0, 5])
    draws = default_rng(15).dirichlet(alpha, COUNT // 4).get()
    assert not draws[:, 2].any()
    for column in (0, 1, 3):
        assert_follows(draws[:, column], stats.beta(alpha[column], alpha.sum() - alpha[column]))
    np.testing.assert_allclose(default_rng(15).dirichlet([1e-5] * 4, 99).get().sum(1), 1)


def test_multinomial_has_binomial_marginals():
    chances = [0.1, 0.45, 0, 0.3, 0.15]
    draws = default_rng(16).multinomial(60, chances, COUNT // 20).get()
    assert set(draws.sum(1)) == {60}
    assert not draws[:, 2].any()
    for column in (0, 1, 3, 4):
        assert_follows(draws[:, column], stats.binom(60, chances[column]))
    counts = default_rng(16).multinomial([[3], [7]], ga.eye(3)[::2])
    assert counts.tolist() == [[[3, 0, 0], [0, 0, 3]], [[7, 0, 0], [0, 0, 7]]]


def test_each_element_follows_its_own_parameters():
    rng = default_rng(12)
    means, shapes = [0.5, 50, 3], [0.3, 8]
    for column, mean in zip(rng.poisson(means, (COUNT // 4, 3)).get().T, means):
        assert_follows(column, stats.poisson(mean))
    for row, shape in zip(rng.gamma(ga.asarray(shapes)[:, None], 1, (2, COUNT // 4)).get(), shapes):
        assert_follows(row, stats.gamma(shape))


@pytest.mark.parametrize("dtype", INTEGER_DTYPES, ids=str)
def test_integers_cover_the_whole_dtype_and_reach_both_ends(dtype):
    rng = default_rng(13)
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for low, high in [(least, least + 1), (most - 1, most)]:
        assert set(rng.integers(low, high, 99, dtype, endpoint=True).tolist()) == {low, high}
        assert set(rng.integers(low, high + 1, 99, dtype).tolist()) == {low, high}
    draws = rng.integers(least, most + 1, 20_000, dtype).get()
    assert draws.dtype == dtype
    for byte in draws.view(np.uint8).reshape(draws.size, -1).T:
        counts = np.bincount(byte, minlength=2 if dtype.kind == "b" else 256)
        assert stats.chisquare(counts).pvalue > LEAST_P_VALUE


def test_integers_have_no_bias():
    """Taking a remainder would double a third of this range, and scaling every third value."""
    draws = default_rng(14).integers(0, 3 * 2**62, COUNT, np.uint64).get()
    for thirds in (draws >> 62, draws % 3):
        assert stats.chisquare(np.bincount(thirds.astype(int))).pvalue > LEAST_P_VALUE


@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_multivariate_normals_whiten_to_independent_ones(method):
    mean = np.array([1.0, -2, 30])
    cov = np.array([[4, 1.5, -1], [1.5, 1, 0], [-1, 0, 9]])
    draws = default_rng(15).multivariate_normal(mean, cov, COUNT // 4, method=method).get()
    white = np.linalg.solve(np.linalg.cholesky(cov), (draws - mean).T)
    assert_follows((white**2).sum(axis=0), stats.chi2(3))
    assert abs(np.cov(white) - np.eye(3)).max() < 12 / COUNT**0.5


def test_an_odd_count_of_normals_fills_its_last_slot():
    rng = default_rng(31)
    arrays = [rng.standard_normal(shape) for shape in ((1,), (7,), (5, 3), (100_001,))]
    assert all(0 < abs(float(x.ravel()[-1])) < 7 for x in arrays)
    assert abs(float(arrays[-1].mean())) < 0.02
    assert abs(float(arrays[-1].std()) - 1) < 0.02


def test_poisson_moments_hold_when_fused():
    rng = default_rng(32)
    for lam in (2e4, 3e7, 6e10):
        scores = (rng.poisson(lam, size=50_000) - lam) / lam**0.5
        assert abs(float(scores.mean())) < 0.03
        assert abs(float(scores.var()) - 1) < 0.04


def test_endpoint_includes_the_top():
    rng = default_rng(33)
    for endpoint, top in [(False, 3), (True, 4)]:
        draws = rng.integers(-3, 4, size=5000, endpoint=endpoint)
        assert (int(draws.min()), int(draws.max())) == (-3, top)


@pytest.mark.standin
@pytest.mark.on_device
def test_dirichlet_stores_its_gammas_before_it_passes_over_rows():
    with ga.profile() as profile:
        ga.wait(default_rng(0).dirichlet([0.1, 0.2, 3], 10_000))
    [drawing] = [launch for launch in profile.launches if "random_gamma" in launch.name]
    assert any("exp" in launch.name for launch in profile.launches if launch is not drawing)
