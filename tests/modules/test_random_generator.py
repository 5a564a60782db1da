"""The Generator's interface, against NumPy's: shapes, dtypes, errors, devices and `out`."""

import inspect
import pickle

import numpy as np
import pytest
from oracle import public_type
from support import assert_close, assert_same, counted

import gpuarr as ga
from gpuarr.random import Generator, default_rng

PARAMETERS = {
    "random": (),
    "standard_normal": (),
    "standard_exponential": (),
    "uniform": (1, 3.0),
    "normal": (1, 2.0),
    "lognormal": (1, 0.5),
    "exponential": (2,),
    "standard_gamma": (2,),
    "gamma": (2, 0.5),
    "beta": (2, 0.5),
    "chisquare": (3,),
    "standard_t": (3,),
    "poisson": (4,),
    "binomial": (9, 0.5),
    "integers": (1, 9),
    "laplace": (1, 2.0),
    "logistic": (1, 2.0),
    "gumbel": (1, 2.0),
    "rayleigh": (2,),
    "weibull": (2,),
    "pareto": (2,),
    "power": (2,),
    "standard_cauchy": (),
    "triangular": (1, 2, 4),
    "wald": (2, 3),
    "f": (3, 5),
    "geometric": (1,),
    "negative_binomial": (3, 0.5),
    "vonmises": (1, 2.0),
    "zipf": (2,),
    "logseries": (0,),
    "noncentral_chisquare": (3, 2.0),
    "noncentral_f": (3, 5, 2.0),
    "hypergeometric": (5, 7, 6),
}
WITH_PARAMETERS = [name for name, parameters in PARAMETERS.items() if parameters]
WITH_OUT = ["random", "standard_normal", "standard_exponential", "standard_gamma"]


def call(rng, name, **options):
    return getattr(rng, name)(*PARAMETERS[name], **options)


@pytest.mark.parametrize("kind", ["Generator", "RandomState"])
def test_every_method_of_numpys_is_replaced_and_takes_its_parameters(kind):
    ours, theirs = getattr(ga.random, kind), getattr(np.random, kind)
    for name in (name for name in dir(theirs) if not name.startswith("_")):
        assert getattr(ours, name) is not getattr(theirs, name), name
        try:
            wanted = [*inspect.signature(getattr(theirs, name)).parameters]
        except (TypeError, ValueError):  # a property, or a NumPy that does not give signatures
            continue
        got = [*inspect.signature(getattr(ours, name)).parameters]
        assert "args" in wanted or got[: len(wanted)] == wanted


def test_the_module_has_every_name_of_numpys():
    assert {*np.random.__all__, "get_bit_generator", "set_bit_generator"} <= {*ga.random.__all__}
    assert ga.random.mtrand.RandomState is ga.random.RandomState
    assert ga.random.mtrand._rand is ga.random.rand.__self__


@pytest.mark.parametrize("name", PARAMETERS)
def test_sizes_give_numpys_shapes_and_dtypes(name):
    rng = default_rng(1)
    for size in (None, (), 0, 1, np.int8(5), [2, 3], (2, 0, 3), np.array([3, 1])):
        got, want = call(rng, name, size=size), call(np.random.default_rng(1), name, size=size)
        if size is None:
            assert type(got) is type(want)
            continue
        assert (got.shape, got.dtype, got._is_scalar) == (want.shape, want.dtype, False)
        assert got._c_contiguous
        assert np.isfinite(got.get()).all()


@pytest.mark.parametrize("name", WITH_PARAMETERS)
def test_array_parameters_broadcast_and_give_what_scalars_do(name):
    want = call(default_rng(2), name, size=(2, 3)).get()
    first, *rest = PARAMETERS[name]
    for convert in (np.asarray, ga.asarray, np.ndarray.tolist):
        draw = getattr(default_rng(2), name)
        assert_same(draw(convert(np.full(3, first, np.int8)), *rest, size=(2, 3)), want)
        columns = [convert(np.full((2, 1), value)) for value in rest]
        shape = 3 if rest else (2, 3)
        assert_same(getattr(default_rng(2), name)(convert(np.full(shape, first)), *columns), want)
    scalar = getattr(default_rng(2), name)(ga.asarray(first), *rest)
    assert np.isscalar(scalar)
    assert_close(ga.asarray(scalar), want[0, 0])


def test_a_draw_keeps_the_parameters_that_it_was_given():
    on_host, on_device = np.full(4, 2.0), ga.asarray(np.full(4, 2.0))
    draws = [default_rng(3).poisson(on_host), default_rng(3).poisson(on_device)]
    on_host[:] = on_device[:] = 1e6
    for got in draws:
        assert_same(got, default_rng(3).poisson(2.0, 4).get())


def test_host_parameters_are_checked_without_the_device():
    with counted() as used:
        draws = default_rng(4).gamma([1, 2], np.array([3.0, 4]))
    assert used["launches"] == used["bytes_downloaded"] == 0
    assert draws.shape == (2,)


BAD_VALUES = [
    ("uniform", (2, 1)),
    ("uniform", (0, np.inf)),
    ("uniform", (np.nan, 1)),
    ("uniform", (-1e308, 1e308)),
    ("normal", (0, -1)),
    ("lognormal", (0, -1)),
    ("exponential", (-1,)),
    ("standard_gamma", (-1,)),
    ("gamma", (-1, 1)),
    ("gamma", (1, -1)),
    ("beta", (0, 1)),
    ("beta", (1, -1)),
    ("chisquare", (0,)),
    ("standard_t", (0,)),
    ("poisson", (-1,)),
    ("poisson", (np.nan,)),
    ("poisson", (1e19,)),
    ("binomial", (-1, 0.5)),
    ("binomial", (1, 1.5)),
    ("binomial", (1, -0.5)),
    ("binomial", (1, np.nan)),
    ("integers", (0,)),
    ("integers", (3, 3)),
    ("integers", (4, 3)),
    ("normal", (1j, 1)),
    *[(name, (0, -1)) for name in ("laplace", "logistic", "gumbel")],
    *[(name, (-1,)) for name in ("rayleigh", "weibull", "pareto", "power", "geometric")],
    *[(name, (1, 0)) for name in ("wald", "f", "negative_binomial")],
    ("triangular", (1, 5, 4)),
    ("triangular", (1, 1, 1)),
    ("negative_binomial", (1, 1e-19)),
    ("vonmises", (0, -1)),
    *[(name, (value,)) for name in ("zipf", "logseries") for value in (-1, 1, np.nan)],
    *[("noncentral_chisquare", values) for values in [(0, 1), (1, -1)]],
    *[("noncentral_f", values) for values in [(0, 1, 1), (1, 0, 1), (1, 1, -1)]],
    *[("hypergeometric", counts) for counts in [(-1, 5, 1), (5, 5, -1), (2, 3, 6), (1, 10**9, 1)]],
]


@pytest.mark.parametrize(("name", "parameters"), BAD_VALUES, ids=str)
def test_bad_parameters_raise_at_the_call_and_draw_nothing(name, parameters):
    with pytest.raises(Exception) as wanted, np.errstate(all="ignore"):
        getattr(np.random.default_rng(), name)(*parameters)
    rng = default_rng(5)
    good = PARAMETERS[name][-len(parameters) :]
    for convert in (lambda pair: pair[1], np.array, ga.asarray):
        with pytest.raises(public_type(wanted.value), match=name):
            getattr(rng, name)(*map(convert, zip(good, parameters)))
    assert rng.bit_generator.state == default_rng(5).bit_generator.state


def test_an_error_names_the_bad_value():
    with pytest.raises(ValueError, match=r"normal: scale must be non-negative, not -2\.5"):
        default_rng().normal(0, ga.asarray([1, -2.5, -3]))


BAD_CALLS = [
    "random(-1)",
    "random((2, -1))",
    "random(2.0)",
    "random('a')",
    "random(2**62)",
    "random(2, dtype='f2')",
    "standard_normal(2, dtype=int)",
    "normal([1, 2], [1, 2, 3])",
    "normal([1, 2], size=3)",
    "normal([[1], [2]], size=3)",
    "normal([1, 2], size=())",
    "poisson(None)",
    "binomial(np.array([1.5]), 0.5)",
    "binomial(2**63, 0.5)",
    "integers(5, dtype=float)",
    "integers(5, dtype='>i4')",
    "integers(None)",
    "integers(np.nan)",
    "integers(-1, 5, dtype='u1')",
    "integers(0, 257, dtype='u1')",
    "integers(0, 256, dtype='u1', endpoint=True)",
    "integers(256, 256, dtype='u1')",
    "integers(0, 0, dtype='u8')",
    "integers(0, [5, 2**64 + 1], dtype='u8')",
    "integers(2**64, 2**64, dtype='u8')",
    "integers(-(2**63) - 1, 0)",
    "integers(0, 3, dtype=bool)",
    "integers(4, 3, endpoint=True)",
    "hypergeometric(np.array([1.5]), 2, 1)",
    *(
        f"multivariate_hypergeometric({text})"
        for text in [
            "[1, 2], 4",
            "[1, 2], -1",
            "[1, 2], 1.0",
            "[1.0, 2], 1",
            "[-1, 2], 1",
            "[[1]], 1",
            "3, 1",
            "[10**9], 1",
            "[2**63], 1",
            "[1], 1, method='all'",
            "[2**62] * 2, 1, method='count'",
        ]
    ),
    "dirichlet([1, -1])",
    "dirichlet([[1, 1]])",
    "multinomial(-1, [1])",
    "multinomial(1, [])",
    "multinomial(1, [0.7, 0.7, 0])",
    "multinomial(1, [np.nan, 0])",
    "multinomial([1, 2], [1], size=3)",
    "multivariate_normal([[0, 0]], np.eye(2))",
    "multivariate_normal([0, 0], np.eye(3))",
    "multivariate_normal([0, 0], [1, 1])",
    "multivariate_normal([0, 0], np.eye(2) * 1j)",
    "multivariate_normal([0, 0], np.eye(2), method='qr')",
    "multivariate_normal([0, 0], np.eye(2), check_valid='no')",
    "multivariate_normal([0, 0], [[1, 2], [2, 1]], check_valid='raise')",
    "multivariate_normal([0, 0], [[1, 2], [2, 1]], check_valid='raise', method='eigh')",
    "multivariate_normal([0, 0], [[1, 2], [2, 1]], method='cholesky')",
]


@pytest.mark.parametrize("text", BAD_CALLS)
def test_bad_calls_raise_what_numpy_does(text):
    with pytest.raises(Exception) as wanted:
        eval(f"rng.{text}", {"rng": np.random.default_rng(), "np": np})
    with pytest.raises(public_type(wanted.value)):
        eval(f"rng.{text}", {"rng": default_rng(), "np": np})


def test_a_nan_passes_where_it_does_in_numpy():
    rng = default_rng(6)
    for draws in (
        rng.normal(0, np.nan),
        rng.gamma(np.nan),
        rng.beta(np.nan, 0.5),
        rng.vonmises(0, np.nan),
        rng.vonmises(np.nan, 1),
        rng.noncentral_chisquare(0.5, np.nan),
        rng.noncentral_chisquare(np.nan, 1e30),
    ):
        assert np.isnan(float(draws))


def test_integer_bounds_may_be_arrays_of_any_dtype():
    rng = default_rng(7)
    top = 2**64
    draws = rng.integers([0, top - 2], [2, top], (99, 2), np.uint64).get()
    assert [set(column.tolist()) for column in draws.T] == [{0, 1}, {top - 2, top - 1}]
    low, high = ga.asarray([-128, 126], np.int8), ga.asarray([0, 128], np.uint64)
    draws = rng.integers(low, high, (2000, 2), np.int8).get()
    assert (draws.min(axis=0).tolist(), draws.max(axis=0).tolist()) == ([-128, 126], [-1, 127])
    assert set(rng.integers(1.9, ga.asarray([3.9]), 99).tolist()) == {1, 2}
    assert set(rng.integers(ga.asarray([True]), size=99, endpoint=True).tolist()) == {0, 1}
    assert rng.integers(0, 0, size=0).shape == (0,)
    with pytest.raises(ValueError, match="finite"):
        rng.integers(ga.asarray([np.inf]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", WITH_OUT)
def test_out_receives_the_draws(name, dtype):
    want = call(default_rng(8), name, size=(2, 3), dtype=dtype).get()
    whole = ga.zeros((2, 6), dtype)
    out = whole[:, ::2]
    assert call(default_rng(8), name, dtype=dtype, out=out) is out
    assert_same(whole[:, ::2], want)
    assert not whole[:, 1::2].any()
    on_host = np.zeros((2, 3), dtype)
    assert call(default_rng(8), name, dtype=dtype, out=on_host) is on_host
    assert_same(out, on_host)


def test_a_bad_out_is_refused():
    rng = default_rng(9)
    with pytest.raises(TypeError, match="float64, not float32"):
        rng.random(out=ga.empty(3, np.float32))
    with pytest.raises(TypeError, match="must be an array"):
        rng.random(out=[0.0])
    with pytest.raises(ValueError, match="must match"):
        rng.random(4, out=ga.empty(3))
    with pytest.raises(ValueError, match="read-only"):
        rng.random(out=ga.broadcast_to(ga.empty(1), 3))
    with pytest.raises(ValueError, match="broadcast"):
        rng.standard_gamma([1, 2], out=ga.empty(3))
    with pytest.raises(ValueError, match="'zig' or 'inv'"):
        rng.standard_exponential(method="polar")
    assert rng.bit_generator.state == default_rng(9).bit_generator.state


@pytest.mark.gpu
@pytest.mark.standin
def test_the_device_is_the_generators_then_the_arguments_then_the_selected_one():
    gpu, on_cpu = ga.default_device(), ga.ones(2, device="cpu")
    free, fixed = default_rng(10), default_rng(10, device=gpu)
    assert free.random(2).device == gpu
    assert free.normal([1, 2], on_cpu).device == free.random(out=on_cpu).device == "cpu"
    with ga.Device("cpu"):
        assert free.poisson([1, 2]).device == "cpu"
        assert fixed.poisson([1, 2]).device == fixed.normal([1, 2]).device == gpu
    with pytest.raises(ValueError, match="generator is on cuda.* argument on cpu"):
        fixed.normal(on_cpu)


def test_multivariate_normal_has_numpys_shapes():
    for size in (None, 0, 3, (2, 1)):
        arguments = ([1, 2], [[2, 1], [1, 2]], size)
        want = np.random.default_rng().multivariate_normal(*arguments)
        assert default_rng(11).multivariate_normal(*arguments).shape == want.shape


@pytest.mark.parametrize("method", ["svd", "eigh"])
def test_multivariate_normal_uses_the_symmetric_root(method):
    root = np.array([[2.0, 1, 0], [1, 3, -1], [0, -1, 1]])
    want = default_rng(12).standard_normal((5, 3)).get() @ root
    got = default_rng(12).multivariate_normal(np.zeros(3), root @ root, 5, method=method)
    assert_close(got, want, ulps=200)


def test_a_singular_covariance_passes_and_an_indefinite_one_warns():
    rng = default_rng(13)
    x, y = rng.multivariate_normal([0, 0], np.ones((2, 2)), 9).get().T
    np.testing.assert_allclose(x, y, atol=1e-6)
    with pytest.warns(RuntimeWarning, match="positive-semidefinite"):
        rng.multivariate_normal([0, 0], [[1, 2], [2, 1]])
    assert rng.multivariate_normal([0, 0], [[1, 2], [2, 1]], check_valid="ignore").shape == (2,)


def test_numpys_bit_generators_give_numpys_numbers():
    ours, theirs = Generator(np.random.PCG64(14)), np.random.default_rng(14)
    for name in PARAMETERS:
        for size in (None, (), (2, 3)):
            got, want = call(ours, name, size=size), call(theirs, name, size=size)
            assert type(got) is (type(want) if size is None else ga.ndarray)
            assert_same(ga.asarray(got), np.asarray(want))
    assert_same(ours.poisson(ga.asarray([1.0, 50])), theirs.poisson([1.0, 50]))
    normal = ([0, 1], [[2, 1], [1, 2]], 3)
    assert_same(ours.multivariate_normal(*normal), theirs.multivariate_normal(*normal))
    out = ga.empty((2, 3), np.float32, order="F")
    assert ours.random(None, np.float32, out) is out
    assert_same(out, theirs.random(None, np.float32, np.empty((2, 3), np.float32, order="F")))
    assert_same(ours.spawn(1)[0].random(3), theirs.spawn(1)[0].random(3))
    assert ours.bit_generator.state == theirs.bit_generator.state


def test_default_rng_takes_numpys_generators():
    assert_same(
        default_rng(np.random.default_rng(15)).random(3), np.random.default_rng(15).random(3)
    )
    want = np.random.RandomState(15).random(3)
    assert_same(default_rng(np.random.RandomState(15)).random(3), want)


@pytest.mark.parametrize("size", [None, (), 0, (2, 3)], ids=str)
def test_shares_have_numpys_shapes_and_dtypes(size):
    for name, parameters in [
        ("dirichlet", ([1, 2, 3],)),
        ("multinomial", (5, [0.2, 0.3, 0.5])),
        ("multivariate_hypergeometric", ([4, 0, 3], 5)),
        ("multivariate_hypergeometric", ([], 0)),
    ]:
        got = getattr(default_rng(1), name)(*parameters, size)
        want = getattr(np.random.default_rng(1), name)(*parameters, size)
        assert (got.shape, got.dtype) == (want.shape, want.dtype)


def test_a_random_state_draws_and_goes_back():
    state = ga.random.RandomState(17)
    assert_same(state.randn(2, 3), default_rng(17).standard_normal((2, 3)).get())
    saved, twin = state.get_state(), pickle.loads(pickle.dumps(state))
    want = state.rand(4).get()
    state.set_state(saved)
    assert_same(state.rand(4), want)
    assert_same(twin.rand(4), want)


def test_a_state_is_five_items_or_a_dict():
    rng = ga.random.RandomState(2**40 + 17)
    rng.rand(3)
    name, key, *rest = rng.get_state()
    assert (name, key.dtype, key.tolist(), rest) == ("Philox", np.uint32, [17, 256], [6, 0, 0])
    as_released = {"bit_generator": "Philox", "state": {"key": 2**40 + 17, "position": 6}}
    assert rng.get_state(legacy=False) == as_released
    want = rng.rand()
    for state in [as_released, [name, key.tolist(), *rest], (name, ga.asarray(key), rest[0])]:
        rng.set_state(state)
        assert rng.rand() == want
    before = rng.get_state(legacy=False)
    for bad in [("PCG64", key, *rest), (name, key[:1], *rest), (name, key, -1), (name, key)]:
        with pytest.raises(ValueError, match="state"):
            rng.set_state(bad)
    assert rng.get_state(legacy=False) == before


def test_the_older_integers_and_bytes():
    rng = ga.random.RandomState(18)
    with pytest.warns(DeprecationWarning, match="randint") as caught:
        many, one = rng.random_integers(3, size=99), rng.random_integers(-1, 1)
    assert (set(many.tolist()), type(one), type(rng.tomaxint())) == ({1, 2, 3}, int, int)
    assert caught[0].filename == __file__
    assert 0 <= rng.tomaxint(99).min() < 2**62 < rng.tomaxint(99).max()
    assert default_rng(19).bytes(7) == ga.random.Philox(19).random_raw(2).get().tobytes()[:7]
    assert rng.bytes(0) == b""
    with pytest.raises(ValueError, match="nsample"):
        rng.hypergeometric(1, 1, 0)


def test_the_modules_bit_generator_can_be_replaced():
    before = ga.random.get_bit_generator()
    try:
        ga.random.set_bit_generator(ga.random.PCG64(20))
        assert_same(ga.random.randn(3), np.random.RandomState(np.random.PCG64(20)).randn(3))
    finally:
        ga.random.set_bit_generator(before)
    assert ga.random.get_bit_generator() is before


def test_every_bit_generator_is_found_where_its_pickle_looks():
    for name in ("Philox", "XORWOW", "MRG32k3a", "CurandPhilox", "Sobol"):
        assert name in ga.random.__all__
        assert getattr(ga.random, name).__module__ == "gpuarr.random"


def test_the_modules_functions_share_one_seeded_generator():
    ga.random.seed(16)
    rng = default_rng(16)
    for name in PARAMETERS.keys() - {"integers"}:
        assert_same(call(ga.random, name, size=3), call(rng, name, size=3).get())
    for got, want in [
        (ga.random.rand(2, 3), rng.random((2, 3))),
        (ga.random.randn(2, 3), rng.standard_normal((2, 3))),
        (ga.random.random_sample(3), rng.random(3)),
        (ga.random.randint(9, size=3), rng.integers(9, size=3)),
        (ga.random.randint(2, 9, 3, np.int8), rng.integers(2, 9, 3, np.int8)),
        (ga.random.uniform(1, 0, 3), 1 - rng.random(3)),
    ]:
        assert_same(got, want.get())
    assert ga.random.multivariate_normal([0, 0], np.eye(2), 3).shape == (3, 2)
    ga.random.seed()
    first = float(ga.random.rand())
    ga.random.seed()
    assert float(ga.random.rand()) != first


def test_every_form_of_one_integer_is_the_same_seed():
    first = ga.random.default_rng(42)
    want = first.random(3).tolist()
    for seed in [42], np.random.SeedSequence(42), first.bit_generator.seed_seq:
        assert ga.random.default_rng(seed).random(3).tolist() == want
    assert first.spawn(1)[0].random(3).tolist() != want


def test_binomial_takes_counts_that_are_floats_but_no_array_of_them():
    rng = ga.random.default_rng(0)
    assert rng.binomial([10.0, 5.0], 1).tolist() == [10, 5]
    assert int(rng.binomial(np.float64(10), 1)) == int(rng.binomial(ga.ones(10).sum(), 1)) == 10
    with pytest.raises(TypeError, match="float64"):
        rng.binomial(np.ones(2), 0.5)
