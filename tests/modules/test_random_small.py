"""Draws without a size, and small draws on the host."""

import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import on_standin
from support import assert_same, budgets, counted

import gpuarr as ga
from gpuarr.random import RandomState, default_rng

SMALL_SIZE = 2**14

# Each has a way of its own in the extension.
DIRECT = [
    "random(size)",
    "random(size, np.float32)",
    "random_sample(size)",
    "standard_normal(size=size)",
    "standard_normal(size, dtype='float32')",
    "uniform(size=size)",
    "uniform(-3, np.float64(0.1), size)",
    "normal(0.3, 7, size)",
    "normal(scale=np.int8(3), size=size)",
    "lognormal(0.1, 0.7, size)",
    "exponential(size=size)",
    "exponential(2.5, size)",
    "gamma(0.4, 3, size)",
    "standard_exponential(size)",
    "standard_gamma(3, size)",
    "chisquare(3, size)",
    "beta(2, 0.5, size)",
    "poisson(3.5, size)",
    "poisson(1e6, size)",
    "binomial(1000, 0.3, size)",
    "integers(7, size=size)",
    "integers(-(2**63), 2**63 - 1, size, np.int64, endpoint=True)",
    "randint(-5, 2**62 + 1, size)",
    "randint(2, size=size, dtype=bool)",
    "integers(-128, 127, size, 'i1', True)",
    "integers(5, 2**16, size, np.uint16)",
    "randint(-(2**31), 9, size, np.int32)",
    "integers(2**63 - 1, size=size, dtype=np.uint64)",
    "choice(11, size)",
    *(f"{name}(0.3, 1.7, size)" for name in ("laplace", "logistic", "gumbel", "wald", "f")),
    *(f"{name}(0.7, size)" for name in ("rayleigh", "weibull", "pareto", "power", "standard_t")),
    "standard_cauchy(size)",
    "vonmises(3, 0.5, size)",
    "noncentral_chisquare(0.5, 3, size)",
    "noncentral_f(3, 4, 2, size)",
    "zipf(2, size)",
    "permutation(int(np.prod(size or 2)))",
    "dirichlet([0.01, 3, 1], size)",
    "multinomial(40, np.array([0.1, 0, 0.3, 0.25, 0.1]), size)",
    "multinomial(3, (1,), size)",
    "logseries(0.9, size)",
    "hypergeometric(70, 50, 60, size)",
    "triangular(-1, 0.3, 4, size)",
    "geometric(0.01, size)",
    "negative_binomial(2.5, 0.1, size)",
]


@pytest.fixture(params=[0, SMALL_SIZE], ids=["device", "host"])
def either_side(request):
    with budgets(small_size=request.param):
        yield


def draw(rng, call, size=None):
    return eval(f"rng.{call}", {"np": np, "rng": rng, "size": size})


@pytest.mark.usefixtures("either_side")
def test_a_draw_without_a_size_has_numpys_type():
    calls = ["random()", "normal()", "poisson()", "choice(4)", "choice(2, p=[0.5, 0.5])"]
    calls += ["choice([1.5, 2])", "choice(np.int8([1, 2]))", "choice([True])", "choice(['a'])"]
    dtypes = ["int", "bool", "np.int64", "np.uint8", "np.bool_", "'int64'"]
    newer = ["integers(5)", "random(dtype=np.float32)", "standard_gamma(2, dtype=np.float32)"]
    for call in calls + newer + [f"integers(2, dtype={dtype})" for dtype in dtypes]:
        assert type(draw(default_rng(1), call)) is type(draw(np.random.default_rng(1), call)), call
    older = ["rand()", "randn()", "randint(5)", "random_sample()", "uniform(2, 1)"]
    for call in calls + older + [f"randint(2, dtype={dtype})" for dtype in dtypes]:
        assert type(draw(ga.random, call)) is type(draw(np.random.RandomState(1), call)), call
    assert 2 ** ga.random.randint(70, 80) in [2**power for power in range(70, 80)]


@pytest.mark.parametrize("call", [on_standin(c) if "normal(0" in c else c for c in DIRECT])
def test_a_seed_gives_the_same_draws_on_either_side(call):
    host, device = RandomState(2**63 + 5), RandomState(2**63 + 5)
    is_exact = ga.default_device() == "cpu" or call.startswith(("random", "uniform"))
    is_exact = is_exact and "dirichlet" not in call  # whose sums may reorder
    for size in (None, 1, (3, 5), 128, 601):
        with budgets(small_size=SMALL_SIZE), counted() as used:
            got = draw(host, call, size)
        assert (used["host_ops"], used["launches"]) == (1, 0)
        with budgets(small_size=0):
            want = draw(device, call, size)
            assert type(got) is type(want)
            if is_exact:
                assert_same(ga.asarray(got), np.asarray(want))
            else:
                np.testing.assert_allclose(
                    ga.asnumpy(got), ga.asnumpy(want), 1e-5 if "32" in call else 1e-11, 1e-13
                )
        assert host.get_state(False) == device.get_state(False)


@pytest.mark.parametrize("a", [4, [2.5, 1, 7, 3], np.int8([4, 3, 2, 1]), list("wxyz")], ids=str)
@pytest.mark.parametrize("p", [None, [0.1, 0, 0.6, 0.3]], ids=str)
def test_one_choice_from_the_host_is_the_first_of_many_and_launches_nothing(a, p):
    one, many = default_rng(7), default_rng(7)
    with budgets(small_size=SMALL_SIZE), counted() as used:
        got = [one.choice(a, p=p) for _ in range(20)]
    assert used["launches"] == 0
    with budgets(small_size=0):
        assert got == [many.choice(a, 2, p=p)[0] for _ in range(20)]


@pytest.mark.usefixtures("either_side")
@pytest.mark.parametrize("p", [None, [0.1, 0, 0.6, 0.3]], ids=str)
def test_one_choice_from_device_arrays_is_the_same(p):
    a, one, other = np.float32([2.5, 1, 7, 3]), default_rng(7), default_rng(7)
    got = [one.choice(ga.asarray(a), p=p and ga.asarray(p)) for _ in range(20)]
    assert got == [other.choice(a, p=p) for _ in range(20)]
    assert all(isinstance(x, np.float32) and x.device is ga.default_device() for x in got)


@pytest.mark.usefixtures("either_side")
def test_extents_as_arguments_give_what_a_size_does():
    first, second = RandomState(3), RandomState(3)
    assert_same(first.rand(2, 3), second.random((2, 3)).get())
    assert_same(first.randn(5), second.standard_normal(5).get())


@pytest.mark.usefixtures("either_side")
@pytest.mark.parametrize(
    "call",
    [
        *("normal(0, -1)", "uniform(1, 0)", "uniform(-1e308, 1e308)", "poisson(np.nan)"),
        *("integers(3, 3)", "integers(2**64)", "integers()", "choice(0)", "binomial(-1, 0.5)"),
        *("integers(3, dtype=bool)", "integers(129, dtype='i1')", "integers(-1, 2, dtype='u8')"),
        *("integers(-129, 0, dtype='i1')", "integers(2, dtype=float)", "integers(2, dtype='>i4')"),
        *("random(-1)", "random(2.0)", "random(1, int)", "random(sise=1)", "beta(1)"),
        *("permutation()", "dirichlet([1, -1])", "dirichlet([[1]])", "dirichlet([1j])"),
        *("multinomial(1, [])", "multinomial(1, [0.7, 0.7, 0])", "multinomial(1, [0, 2])"),
    ],
)
def test_a_bad_call_raises_as_numpy_does_and_takes_nothing(call):
    with pytest.raises((ValueError, TypeError, OverflowError)) as wanted:
        draw(np.random.default_rng(1), call)
    rng = default_rng(1)
    with pytest.raises(wanted.type):
        draw(rng, call)
    assert rng.bit_generator.state["state"]["position"] == 0


@pytest.mark.usefixtures("either_side")
def test_the_end_of_the_stream_is_refused():
    rng = RandomState(1)
    rng.set_state({"bit_generator": "Philox", "state": {"key": 1, "position": 2**63 - 1}})
    with pytest.raises(ValueError, match="end of this Philox stream"):
        rng.random()


@pytest.mark.usefixtures("either_side")
def test_a_captured_draw_without_a_size_is_new_in_each_replay():
    rng, twin = default_rng(4), default_rng(4)
    x = ga.zeros(3)
    step = ga.capture(lambda x: x + rng.random(), x)
    twin.bit_generator.state = rng.bit_generator.state
    assert [float(step(x)[0]) for _ in range(3)] == [twin.random() for _ in range(3)]


def test_threads_that_share_a_generator_get_each_draw_once():
    rng, twin = default_rng(5), default_rng(5)

    def work(size):  # an empty shape takes the long way
        return [float(rng.random(size)) for _ in range(100)]

    with budgets(small_size=SMALL_SIZE), ThreadPoolExecutor(3) as pool:
        drawn = np.concatenate(list(pool.map(work, [None, (), None])))
        assert sorted(drawn) == sorted(twin.random() for _ in range(300))


def test_methods_keep_their_signatures_and_pickle():
    rng = default_rng(6)
    assert list(inspect.signature(rng.normal).parameters) == ["loc", "scale", "size"]
    assert pickle.loads(pickle.dumps(rng.normal))() == rng.normal()
