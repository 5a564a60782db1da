"""Our generators as the `random_state` or `rng` of other libraries."""

import pickle

import numpy as np
import pytest
from scipy import optimize, sparse, stats
from scipy.stats import sampling
from support import run_python

import gpuarr as ga
from gpuarr.random import PCG64, Generator, RandomState, default_rng

DATA = np.linspace(0, 1, 24) ** 2
POINTS = np.stack([DATA, np.cos(40 * DATA)], 1)


def sample_rows(rng):
    return pytest.importorskip("pandas").Series(DATA).sample(5, weights=DATA, random_state=rng)


def split(rng):
    selection = pytest.importorskip("sklearn.model_selection")
    return selection.train_test_split(DATA, stratify=np.arange(24) % 2, random_state=rng)[0]


def forest(rng):
    model = pytest.importorskip("sklearn.ensemble").RandomForestRegressor(2, random_state=rng)
    return model.fit(POINTS, DATA).predict(POINTS)


def clusters(rng):
    model = pytest.importorskip("sklearn.cluster").KMeans(8, n_init=1, random_state=rng)
    return model.fit(POINTS).cluster_centers_


USES = {
    "rvs": lambda rng: stats.truncnorm.rvs(0, 1, size=5, random_state=rng),
    "counts": lambda rng: stats.hypergeom.rvs(50, 20, 20, size=9, random_state=rng),
    "matrices": lambda rng: stats.wishart.rvs(3, np.eye(2), random_state=rng),
    "bootstrap": lambda rng: (
        stats.bootstrap([DATA], np.mean, n_resamples=30, rng=rng).standard_error
    ),
    "sparse": lambda rng: sparse.random_array((5, 5), density=0.3, rng=rng).toarray(),
    "evolution": lambda rng: (
        optimize.differential_evolution(
            optimize.rosen, [(0, 2)] * 2, maxiter=1, popsize=3, polish=False, rng=rng
        ).x
    ),
    "compiled": lambda rng: sampling.DiscreteAliasUrn(DATA, random_state=rng).rvs(9),
    "pandas": sample_rows,
}
OLDER_USES = {"split": split, "forest": forest, "clusters": clusters}


def assert_repeats_and_advances(use, make):
    rng = make(1)
    first = use(rng)
    assert not isinstance(first, ga.ndarray)
    assert np.array_equal(first, use(make(1)))
    assert rng.bit_generator.state != make(1).bit_generator.state
    assert not np.array_equal(first, use(rng))


@pytest.mark.parametrize("name", USES)
def test_libraries_draw_from_a_generator(name):
    assert_repeats_and_advances(USES[name], default_rng)


@pytest.mark.parametrize("name", ["rvs", "compiled", "pandas", *OLDER_USES])
def test_libraries_draw_from_a_random_state(name):
    assert_repeats_and_advances((USES | OLDER_USES)[name], RandomState)


@pytest.mark.parametrize("name", USES)
def test_numpys_bit_generators_give_a_library_numpys_numbers(name):
    assert np.array_equal(USES[name](Generator(PCG64(2))), USES[name](np.random.default_rng(2)))


def test_a_library_gets_the_numbers_that_the_program_would():
    want = default_rng(3).standard_normal(5).get()
    assert np.array_equal(stats.norm.rvs(size=5, random_state=default_rng(3)), want)


def test_quasi_random_engines_spawn_from_a_generator_and_copy_it():
    engine = stats.qmc.LatinHypercube(2, rng=default_rng(4))
    first = engine.random(4)
    assert np.array_equal(pickle.loads(pickle.dumps(engine)).reset().random(4), first)


@pytest.mark.parametrize(
    ("name", "source", "kind"),
    [
        ("plain", "def draw(rng): return rng.random(3)", np.ndarray),
        ("opening", "def draw(rng): return loads(dumps(rng)).random(3)", np.ndarray),
        ("filling", "def draw(rng): return rng.random(out=out)", ga.ndarray),
        ("importing", "import gpuarr\ndef draw(rng): return rng.random(3)", ga.ndarray),
        ("making", "from gpuarr.random import default_rng\n"
         "def draw(rng): return default_rng(rng).random(3)", ga.ndarray),
    ],
)  # fmt: skip
def test_an_installed_package_gets_device_arrays_if_it_knows_of_them(name, source, kind):
    module = {"__name__": f"{name}_library", "__file__": f"/site-packages/{name}.py"}
    module.update(loads=pickle.loads, dumps=pickle.dumps, out=ga.empty(3))
    exec(source, module)
    assert type(module["draw"](default_rng(5))) is kind


def test_a_seed_reaches_numpys_shared_generator_unless_the_program_has_numpy():
    result = run_python(
        """
        import sys, gpuarr as ga
        ga.random.seed(6)
        first = sys.modules["numpy"].random.rand()
        import numpy as np
        ga.random.seed(6)
        print([first, np.random.rand()] == np.random.RandomState(6).rand(2).tolist())
        """
    )
    assert result.stdout == "True\n", result.stderr
