"""NumPy's bit generators, which give NumPy's own numbers."""

import pickle

import numpy as np
import pytest
from support import assert_same, budgets, run_python

import gpuarr as ga

SHARED_CALLS = [
    "random()", "random(3)", "normal(1, 2)", "normal([1, 2], 3)", "standard_normal(3)",
    "uniform(1, 3, (2, 2))", "poisson(lam=4)", "binomial(9, 0.5, 3)", "gamma(0.5, size=5000)",
    "choice(9)", "choice(9, 4)", "choice([1.5, 2, 4])", "choice(9, 4, replace=False)",
    "choice(3, p=[0.5, 0.2, 0.3])", "choice([4, 5, 6], 2, False, [0.5, 0.2, 0.3])",
    "choice(20_000, 3, False)", "permutation(9)", "permutation(np.eye(5))",
    "multinomial(9, [0.5, 0.2, 0.3], 2)", "dirichlet([1, 2])", "laplace()", "bytes(5)[-1]",
    "multivariate_normal([0, 1], [[2, 1], [1, 2]], 3)",
]  # fmt: skip
CALLS = {
    "Generator": ["integers(9)", "integers(9, size=3, dtype='i1')", "permuted(np.eye(4), axis=1)"],
    "RandomState": ["rand()", "rand(2, 3)", "randn()", "randint(9)", "randint(2, 9, 4)"],
}


def assert_draws_alike(ours, theirs, calls):
    for call in calls:
        got, want = (eval(f"rng.{call}", {"rng": rng, "np": np}) for rng in (ours, theirs))
        assert isinstance(got, ga.ndarray if isinstance(want, np.ndarray) else type(want)), call
        assert_same(ga.asarray(got), np.asarray(want))


@pytest.mark.parametrize("small_size", [0, 2**14])
@pytest.mark.parametrize("kind", CALLS)
@pytest.mark.parametrize("engine", ["PCG64", "PCG64DXSM", "MT19937", "SFC64"])
def test_named_bit_generators_give_numpys_numbers(engine, kind, small_size):
    ours, theirs = (getattr(xp.random, kind)(getattr(xp.random, engine)(1)) for xp in (ga, np))
    assert isinstance(ours.bit_generator, ga.random.BitGenerator)
    with budgets(small_size=small_size):
        assert_draws_alike(ours, theirs, SHARED_CALLS + CALLS[kind])
    for make in (lambda xp: xp.arange(12).reshape(6, 2), lambda xp: list(range(7))):
        got, want = make(ga), make(np)
        ours.shuffle(got)
        theirs.shuffle(want)
        assert_same(ga.asarray(got), np.asarray(want))


def test_a_random_state_keeps_numpys_spare_normal_in_states_and_pickles():
    ours, theirs = (xp.random.RandomState(xp.random.MT19937()) for xp in (ga, np))
    for rng in ours, theirs:
        rng.seed(2)
        rng.randn()
    state, want = ours.get_state(), theirs.randn(2)
    assert_same(pickle.loads(pickle.dumps(ours)).randn(2), want)
    assert_same(ours.randn(2), want)
    ours.set_state(state)
    assert_same(ours.randn(2), want)


def test_a_state_of_numpys_is_continued_until_a_seed_or_a_state_of_ours():
    ours, theirs = ga.random.RandomState(3), np.random.RandomState(3)
    own_state, own = ours.get_state(), ours.rand()
    for go_back in (lambda: ours.seed(3), lambda: ours.set_state(own_state)):
        ours.set_state(theirs.get_state())
        assert_same(ours.randn(3), theirs.randn(3))
        go_back()
        assert ours.rand() == own


def test_following_numpy_gives_its_numbers_from_every_seed():
    result = run_python(
        """
        import numpy as np, gpuarr as ga
        from gpuarr.random import _numpy_draws, rand

        def draws(random):
            random.seed(4)
            yield from (random.randn(3), np.random.rand(2), random.permutation(5))
            yield random.RandomState([5, 6]).randint(9, size=4)
            yield random.default_rng(7).spawn(1)[0].random(2)
            yield random.Generator(random.Philox(key=8)).random(2)

        _numpy_draws.follow_numpy()
        ours, theirs = ([x.tolist() for x in draws(xp.random)] for xp in (ga, np))
        print(ours == theirs, isinstance(rand(2), ga.ndarray))
        """
    )
    assert result.stdout == "True True\n", result.stderr
