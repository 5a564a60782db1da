"""choice, permutation, permuted and shuffle."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from oracle import agree, both_raise, on_standin
from support import assert_close, assert_same

import gpuarr as ga
from gpuarr.random import _sampling

TABLE = np.arange(12.0).reshape(3, 4)
WEIGHTS = np.array([0.5, 0, 0.3, 0.2])
CALLS = [
    "choice(9, ())", "choice(9, (2, 3))", "choice(a[0])", "choice(a[0], ())",
    "choice(a)", "choice(a, 5, axis=1).copy()", "choice([1, 2], 0)", "choice(0, 0)",
    "choice(9, (2, 3), replace=False)", "choice(10**12, 3, replace=False)", "choice(4, 7, p=p)",
    "choice(a[1], 3, False, p)", "choice(a[0], replace=False, p=[0.25] * 4)",
    "choice(9, 4, replace=False, shuffle=False)", "permutation(7)", "permutation(0)",
    "permutation([1.5, 2, 3])", "permutation(a, axis=1).copy()", "permuted(a)",
    "permuted(a, axis=0)", "permuted(a, axis=-1, out=a)", "shuffle(a)", "shuffle(a.T[1:], axis=1)",
]  # fmt: skip
ON_STANDIN = {"choice(4, 7, p=p)", "permutation(7)"}


def assert_frequencies(outcomes, chances):
    """Each count is within five standard deviations of its mean."""
    counts = Counter(outcomes)
    assert counts.keys() <= chances.keys()
    for outcome, chance in chances.items():
        mean = chance * counts.total()
        assert abs(counts[outcome] - mean) <= 5 * math.sqrt(mean), outcome


@pytest.mark.parametrize("call", CALLS)
def test_results_have_numpys_form(call):
    agree(f"xp.random.default_rng(1).{call}", None, a=TABLE, p=WEIGHTS)


@pytest.mark.parametrize("call", CALLS)
def test_numpys_bit_generator_gives_numpys_results(call):
    agree(f"xp.random.Generator(np.random.PCG64(1)).{call}", a=TABLE, p=WEIGHTS)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "call",
    [
        on_standin("permutation(999)"),
        on_standin("choice(999, 500, p=p)"),
        "choice(999, 500, replace=False, p=p)",
        "choice(10**12, 500, replace=False)",
    ],
)
def test_every_device_gives_the_same(call):
    weights = np.random.default_rng(0).dirichlet(np.ones(999))
    on_gpu, on_cpu = (
        eval(f"rng.{call}", {"rng": ga.random.default_rng(5, device), "p": weights})
        for device in (ga.default_device(), "cpu")
    )
    assert_same(on_gpu, on_cpu)


def test_one_integer_is_a_scalar():
    drawn = ga.random.choice(9, p=np.eye(9)[4])
    assert (type(drawn), drawn) == (int, 4)


def test_every_order_is_as_likely():
    rows = ga.random.default_rng(2).permuted(np.tile(np.arange(4), (24_000, 1)), axis=1)
    orders = dict.fromkeys(itertools.permutations(range(4)), 1 / 24)
    assert_frequencies(map(tuple, rows.tolist()), orders)


def test_weights_with_replacement():
    drawn = ga.random.default_rng(3).choice(4, 100_000, p=ga.asarray(WEIGHTS, "f4"))
    assert_frequencies(drawn.tolist(), dict(enumerate(WEIGHTS)))


def test_weights_without_replacement():
    rng = ga.random.default_rng(4)
    pairs = [tuple(rng.choice(4, 2, False, WEIGHTS).tolist()) for _ in range(1000)]
    chances = {
        (first, second): WEIGHTS[first] * WEIGHTS[second] / (1 - WEIGHTS[first])
        for first, second in itertools.permutations(range(4), 2)
    }
    assert_frequencies(pairs, chances)


@pytest.mark.parametrize("population", [5000, 40_000, 10**15])
def test_a_sample_without_replacement_is_distinct_and_spread(population):
    drawn = ga.random.default_rng(5).choice(population, 5000, replace=False).get()
    assert np.unique(drawn).size == 5000
    assert_frequencies(drawn[:1000] * 5 // population, dict.fromkeys(range(5), 0.2))


def test_the_portable_logarithm():
    values = np.array([2.0**-53, 1e-9, 0.3, 0.5, 0.75, 1 - 1e-12])
    assert_close(_sampling._portable_log(ga.asarray(values)) / np.log(values), np.ones(6))


def test_the_modules_functions_shuffle_whole_rows_and_host_sequences():
    order = ga.random.default_rng(6).permutation(20).get()
    rows = np.arange(40).reshape(20, 2)
    for sequence in (ga.asarray(rows), rows.copy(), rows.tolist()):
        ga.random.seed(6)
        ga.random.shuffle(sequence)
        assert_same(sequence, rows[order])
    ga.random.seed(6)
    assert_same(ga.random.permutation(rows), rows[order])


def test_strings_stay_on_the_host():
    assert ga.random.choice(["heads", "tails"], p=[0, 1]) == "tails"
    assert sorted(ga.random.permutation(["a", "b", "c"])) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "call",
    [
        "choice(0)", "choice(-1, 2)", "choice(2.5)", "choice([], 1)", "choice(a, axis=2)",
        "choice(3, -1)", "choice(3, 4, replace=False)", "choice(3, p=p)", "choice(4, p=p * 2)",
        "choice(2, p=[1.5, -0.5])", "choice(4, p=p * np.nan)", "choice(4, 4, False, p)",
        "permutation(a, 2)", "shuffle(3)", "shuffle(a, 2)", "shuffle((1, 2, 3))",
        "shuffle(xp.broadcast_to(a, a.shape))", "shuffle([[1]], axis=1)", "permuted(a, axis=2)",
        "permuted(a, out=a.T)", "permuted(a, out=a.astype(int))",
    ],
)  # fmt: skip
def test_errors(call):
    both_raise(f"xp.random.default_rng(1).{call}", a=TABLE, p=WEIGHTS)


@pytest.mark.parametrize("method", ["choice", "permutation", "permuted", "shuffle"])
def test_a_capture_refuses_positions_that_numpy_draws(method):
    generator = ga.random.Generator(np.random.PCG64(1))
    with pytest.raises(ValueError, match="cannot draw"):
        ga.capture(getattr(generator, method), ga.arange(5))


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.parametrize(("count", "has_ties"), [(5000, False), (200_000, True)])
def test_sorting_by_halves_gives_the_same_permutation(count, has_ties, monkeypatch):
    def draw():
        rng = ga.random.default_rng(3)
        return rng.random(5), rng.permutation(count), rng.random(5)

    with ga.Device("cpu"):
        wanted = [part.get() for part in draw()]
    sorted_dtypes, argsort = [], _sampling.argsort

    def noting(keys, **options):
        sorted_dtypes.append(keys.dtype)
        return argsort(keys, **options)

    monkeypatch.setattr(_sampling, "_SORTED_BY_HALVES", [count])
    monkeypatch.setattr(_sampling, "argsort", noting)
    for got, want in zip(draw(), wanted, strict=True):
        assert_same(got, want)
    assert sorted_dtypes == [np.uint32, np.uint64][: 1 + has_ties]
