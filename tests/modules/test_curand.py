"""cuRAND's engines as bit generators."""

import copy
import ctypes
import gc
import pickle

import numpy as np
import pytest
from scipy import stats
from support import FIXTURES, ON_STANDIN, assert_close, assert_same, budgets, counted, run_python

import gpuarr as ga
from gpuarr.random import XORWOW, CurandPhilox, Generator, MRG32k3a, Sobol

if ON_STANDIN:
    import standin

PSEUDO = [XORWOW, MRG32k3a, CurandPhilox]
ENGINES = [*PSEUDO, Sobol]
CURAND_TYPES = {XORWOW: 101, MRG32k3a: 121, CurandPhilox: 161}
LEGACY_ORDERING = 103

# Each engine is made with 3, as its seed or its dimensions. Every size is a whole number of points.
DRAWS = [
    lambda rng: rng.standard_normal((5, 3), "f4"),
    lambda rng: rng.random((100_001, 3)),
    lambda rng: rng.bit_generator.random_raw((7, 3)),
    lambda rng: rng.standard_normal((3001, 3)),
    lambda rng: rng.random((1, 3), "f4"),
    lambda rng: rng.lognormal(0.5, 0.25, (9, 3)),
    lambda rng: rng.bit_generator.random_raw((100_001, 3)),
]


def on_gpu(test):
    return pytest.mark.gpu(pytest.mark.standin(test))


def from_host_generator(engine, seed, offset, routine, dtype, count, *parameters):
    """What cuRAND's generator for the CPU gives."""
    from cuda.pathfinder import load_nvidia_dynamic_lib

    curand = ctypes.CDLL(load_nvidia_dynamic_lib("curand").abs_path)
    handle = ctypes.c_void_p()
    values = np.empty(count + count % 2, dtype)
    output = ctypes.c_void_p(values.ctypes.data), ctypes.c_size_t(values.size)
    scalar = np.ctypeslib.as_ctypes_type(dtype)
    statuses = [
        curand.curandCreateGeneratorHost(ctypes.byref(handle), CURAND_TYPES[engine]),
        curand.curandSetPseudoRandomGeneratorSeed(handle, ctypes.c_uint64(seed)),
        curand.curandSetGeneratorOrdering(handle, LEGACY_ORDERING),
        curand.curandSetGeneratorOffset(handle, ctypes.c_uint64(offset)),
        getattr(curand, routine)(handle, *output, *map(scalar, parameters)),
        curand.curandDestroyGenerator(handle),
    ]
    assert not any(statuses)
    return values[:count]


@pytest.mark.real_gpu
@pytest.mark.parametrize("engine", PSEUDO)
def test_raw_words_equal_the_host_generators(engine):
    seed = 2**63 + 12345
    source = engine(seed)
    for count in 300_001, 5, 8192:
        offset = source.state["state"]["offset"]
        want = from_host_generator(engine, seed, offset, "curandGenerate", "u4", count)
        assert_same(source.random_raw(count), want)


@pytest.mark.real_gpu
@pytest.mark.parametrize("engine", PSEUDO)
@pytest.mark.parametrize(
    ("method", "arguments", "routine", "dtype", "parameters"),
    [
        ("random", (1001, "f4"), "Uniform", "f4", ()),
        ("random", (1001,), "UniformDouble", "f8", ()),
        ("standard_normal", (1001, "f4"), "Normal", "f4", (0, 1)),
        ("standard_normal", (1001,), "NormalDouble", "f8", (0, 1)),
        ("lognormal", (0.5, 0.25, 1001), "LogNormalDouble", "f8", (0.5, 0.25)),
    ],
)
def test_draws_are_curands_own(engine, method, arguments, routine, dtype, parameters):
    want = from_host_generator(engine, 7, 0, f"curandGenerate{routine}", dtype, 1001, *parameters)
    assert_close(getattr(Generator(engine(7)), method)(*arguments), want, ulps=256)


@on_gpu
@pytest.mark.parametrize("engine", ENGINES)
def test_goodness_of_fit(engine):
    rng = Generator(engine(3))
    size = (10_001, 3)
    cases = [(rng.lognormal(0.5, 0.25, size), "f8", stats.lognorm(0.25, scale=np.exp(0.5)))]
    for dtype in "f4", "f8":
        cases.append((rng.random(size, dtype), dtype, stats.uniform()))
        cases.append((rng.standard_normal(size, dtype), dtype, stats.norm()))
    for draws, dtype, distribution in cases:
        assert (draws.shape, draws.dtype, draws._c_contiguous) == (size, dtype, True)
        assert stats.kstest(draws.get().ravel(), distribution.cdf).pvalue > 1e-4


@pytest.mark.real_gpu
@pytest.mark.parametrize("engine", PSEUDO)
def test_other_distributions_fit(engine):
    rng = Generator(engine(3))
    assert stats.kstest(rng.gamma(2.5, size=20_001).get(), stats.gamma(2.5).cdf).pvalue > 1e-4
    assert stats.kstest(rng.exponential(size=20_001).get(), stats.expon().cdf).pvalue > 1e-4
    assert stats.chisquare(np.bincount(rng.integers(7, size=20_001).get())).pvalue > 1e-4


@on_gpu
def test_uniform_draws_stay_below_one():
    # Enough for cuRAND to give 1 about eight times.
    draws = Generator(XORWOW(1)).random(2**15 if ON_STANDIN else 2**28, "f4")
    assert float(draws.max()) == np.nextafter(np.float32(1), np.float32(0))


@on_gpu
@pytest.mark.parametrize("engine", [XORWOW, Sobol])
@pytest.mark.parametrize("size", [None, (), 1, 7, 0, (2, 0), (3, 1, 5)], ids=str)
def test_sizes(engine, size):
    draws = Generator(engine(1)).standard_normal(size)
    want = np.random.default_rng(1).standard_normal(size)
    assert (np.shape(draws), type(draws) is float) == (np.shape(want), size is None)
    assert np.isfinite(ga.asnumpy(draws)).all()


@on_gpu
@pytest.mark.parametrize("engine", ENGINES)
def test_a_restored_generator_continues_the_stream(engine):
    rng = Generator(engine(3))
    for index, draw in enumerate(DRAWS):
        restored = pickle.loads(pickle.dumps(rng)) if index % 2 else copy.deepcopy(rng)
        assert_same(draw(restored), draw(rng))
        assert restored.bit_generator.state == rng.bit_generator.state


@on_gpu
@pytest.mark.parametrize("engine", ENGINES)
def test_assigning_a_state_rewinds(engine):
    source = engine(3)
    source.random_raw((5, 3))
    state = source.state
    first, second = source.random_raw((5, 3)), source.random_raw((5, 3))
    source.state = state
    assert_same(source.random_raw((5, 3)), first)
    assert not np.array_equal(first.get(), second.get())


RUNS = [
    lambda rng: rng.random(),
    lambda rng: rng.uniform(-1, 2, 40),
    lambda rng: rng.standard_normal((3, 5), "f4"),
    lambda rng: rng.lognormal(0.5, 0.25, 3),
    lambda rng: rng.lognormal(0.5, 0.75, 3),
    lambda rng: rng.standard_normal(1000),
    lambda rng: rng.random(7, "f4"),
    lambda rng: rng.bit_generator.random_raw(5),
    lambda rng: rng.integers(100, size=5),
]


@pytest.mark.gpu
@pytest.mark.parametrize("engine", [pytest.param(XORWOW, marks=pytest.mark.standin), *PSEUDO[1:]])
def test_drawing_ahead_leaves_the_stream_as_it_is(engine, monkeypatch):
    monkeypatch.setattr("gpuarr.random._curand._PATIENCE", 2)
    monkeypatch.setattr("gpuarr.random._curand._MOST_ROWS", 4)
    ahead, plain = Generator(engine(3)), Generator(engine(3))
    for draw in RUNS:
        for turn in range(8):
            with budgets(small_size=2**14), counted() as used:
                got = ga.asnumpy(draw(ahead))
            assert turn not in (3, 4, 5, 7) or draw is RUNS[-1] or used["launches"] == 0
            with budgets(small_size=0):
                assert_same(ga.asarray(draw(plain)), got)
            assert ahead.bit_generator.state == plain.bit_generator.state
    restored = pickle.loads(pickle.dumps(ahead))
    assert_same(ahead.random(9000), restored.random(9000))


@pytest.mark.real_gpu
@pytest.mark.parametrize("engine", PSEUDO)
@pytest.mark.parametrize("method", ["random", "standard_normal"])
def test_small_draws_are_the_starts_of_the_rounds_of_one_large_draw(engine, method):
    want = getattr(Generator(engine(3)), method)((400, engine._ROUND))[:, :5].get()
    draw = getattr(Generator(engine(3)), method)
    with budgets(small_size=2**14):
        assert_same(ga.asarray([draw(5).get() for _ in range(400)]), want)


@pytest.fixture
def stored():
    """A pickle of format 1, which every release must open. Never write it again."""
    return pickle.loads((FIXTURES / "curand_engines_1.pickle").read_bytes())


def test_stored_pickles_open(stored):
    assert [(type(source), source.state["state"]) for source in stored] == [
        (XORWOW, {"seed": 11, "offset": 3 * 2**18}),
        (MRG32k3a, {"seed": 12, "offset": 3 * 2**18}),
        (CurandPhilox, {"seed": 2**64 - 1, "offset": 2**40}),
        (Sobol, {"dimensions": 3, "offset": 5}),
    ]


@pytest.mark.real_gpu
def test_stored_pickles_continue_their_streams(stored):
    assert [source.random_raw(3).tolist() for source in stored] == [
        [830447134, 2936876629, 1003936631],
        [2595830787, 861793930, 2535274679],
        [2035766961, 2679892673, 3600659893],
        [3758096384, 3758096384, 536870912],
    ]


def test_a_later_format_is_refused():
    kind, arguments, state = XORWOW(1).__reduce__()
    with pytest.raises(ValueError, match="format 99"):
        kind(*arguments).__setstate__({**state, "version": 99})


@pytest.mark.parametrize(
    ("engine", "field", "value"),
    [(XORWOW, "offset", 5), (XORWOW, "offset", -8192), (XORWOW, "seed", 2**64),
     (Sobol, "offset", -1), (Sobol, "dimensions", 4)],
)  # fmt: skip
def test_a_bad_state_changes_nothing(engine, field, value):
    source = engine(3)
    state = source.state
    with pytest.raises(ValueError, match=field):
        source.state = {**state, "state": {**state["state"], field: value}}
    assert source.state == state


@on_gpu
@pytest.mark.parametrize("engine", PSEUDO)
def test_spawned_streams_are_unrelated(engine):
    parent = engine(3)
    sources = [parent, *parent.spawn(2)]
    assert {type(source) for source in sources} == {engine}
    correlations = np.corrcoef([source.random_raw(10_000).get() for source in sources])
    assert abs(correlations - np.eye(3)).max() < 0.05


@pytest.mark.real_gpu
def test_sobol_points_are_scipys():
    rng = Generator(Sobol(5))
    got = [rng.random((3, 5)), rng.random(5), rng.random((4, 255, 5))]
    points = np.concatenate([part.get().reshape(-1, 5) for part in got])
    assert_close(points, stats.qmc.Sobol(5, scramble=False).random(1024))


@on_gpu
def test_sobol_points_do_not_depend_on_the_sizes_drawn():
    whole = Generator(Sobol(3)).random((9, 3)).get()
    rng = Generator(Sobol(3))
    assert_same(rng.random((2, 3)), whole[:2])
    assert_same(rng.random(3), whole[2])
    assert_same(rng.random((2, 3, 3)), whole[3:].reshape(2, 3, 3))


@on_gpu
@pytest.mark.parametrize("size", [None, 6, (3, 2)], ids=str)
def test_sobol_draws_only_whole_points(size):
    with pytest.raises(ValueError, match=r"\(n, 3\)"):
        Generator(Sobol(3)).random(size)


def test_what_sobol_refuses():
    for dimensions in 0, 20_001:
        with pytest.raises(ValueError, match="1 to 20000 dimensions"):
            Sobol(dimensions)
    with pytest.raises(TypeError, match="cannot spawn"):
        Sobol(3).spawn(2)
    with pytest.raises(TypeError, match="Sobol cannot draw from"):
        Generator(Sobol(3)).poisson(2, (4, 3))


@pytest.mark.parametrize("engine", ENGINES)
def test_the_cpu_device_is_refused(engine):
    with ga.Device("cpu"), pytest.raises(ValueError, match="needs a GPU"):
        Generator(engine(3)).random((2, 3))


@on_gpu
def test_generators_die_quietly_after_a_fork_and_at_exit():
    result = run_python(
        """
        import os, warnings
        import gpuarr as ga
        source = ga.random.XORWOW(1)
        source.random_raw(8192)
        warnings.simplefilter("ignore", DeprecationWarning)
        if os.fork() == 0:
            del source
            os._exit(0)
        print(os.wait()[1], source.random_raw(8192).get().any())
        """
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "0 True\n", "")


def live_generators():
    return standin.calls("curandCreateGenerator") - standin.calls("curandDestroyGenerator")


@pytest.mark.standin_only
def test_a_generator_is_set_up_once_and_dies_with_its_object():
    gc.collect()
    alive, seedings = live_generators(), standin.calls("curandGenerateSeeds")
    rng = Generator(XORWOW(3))
    for draw in DRAWS:
        last = draw(rng)
    assert standin.calls("curandGenerateSeeds") == seedings + 1
    del rng
    assert live_generators() == alive
    assert last.get().any()


@pytest.mark.standin_only
def test_a_failure_that_curand_has_kept_does_not_stop_a_new_generator():
    with standin.failing("curandGenerateSeeds", error=202):
        words = XORWOW(3).random_raw(8192)
    assert_same(words, XORWOW(3).random_raw(8192))


@pytest.mark.standin_only
def test_the_stream_follows_from_gpu_to_gpu():
    moving, staying = XORWOW(3), XORWOW(3)
    for device in "cuda:0", "cuda:1", "cuda:0":
        words = moving.random_raw(8192, device=device)
        assert words.device == ga.Device(device)
        assert_same(words, staying.random_raw(8192))


@pytest.mark.standin_only
@pytest.mark.parametrize("function", ["curandSetStream", "curandGenerateSeeds", "curandGenerate"])
@pytest.mark.parametrize(("code", "error"), [(102, MemoryError), (999, ga.DeviceError)])
def test_a_failed_draw_loses_nothing(function, code, error):
    want = XORWOW(3).random_raw(8192)
    gc.collect()
    alive = live_generators()
    source = XORWOW(3)
    with standin.failing(function, error=code, times=None), pytest.raises(error, match=str(code)):
        source.random_raw(8192)
    assert_same(source.random_raw(8192), want)
    gc.collect()
    assert live_generators() == alive + 1
