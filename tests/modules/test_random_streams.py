"""The Philox stream: its words, how draws use them, seeds, state, pickles and fusion."""

import copy
import ctypes
import pickle
import pickletools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import FIXTURES, ON_STANDIN, assert_close, assert_same, budgets, counted, run_python

import gpuarr as ga
from gpuarr import _core
from gpuarr.random import Generator, Philox, SeedSequence, default_rng

FIXTURE = FIXTURES / "generator_1.pickle"

# Large enough for a GPU's vectorised kernels, and odd.
LONG = 2**14 + 5

DRAWS = {
    "raw": lambda rng, size: rng.bit_generator.random_raw(size, device=rng._device),
    "random": lambda rng, size: rng.random(size),
    "random32": lambda rng, size: rng.random(size, np.float32),
    "integers": lambda rng, size: rng.integers(-5, 3 * 2**61, size),
    "normal": lambda rng, size: rng.standard_normal(size),
    "normal32": lambda rng, size: rng.standard_normal(size, np.float32),
    "exponential": lambda rng, size: rng.exponential(2, size),
    "poisson": lambda rng, size: rng.poisson(3.5, size),
    "large poisson": lambda rng, size: rng.poisson(1e6, size),
    "binomial": lambda rng, size: rng.binomial(30, 0.2, size),
    "large binomial": lambda rng, size: rng.binomial(10**6, 0.7, size),
    "gamma": lambda rng, size: rng.gamma(0.7, 1, size),
    "beta": lambda rng, size: rng.beta(0.5, 3, size),
    "von mises": lambda rng, size: rng.vonmises(2, 40, size),
    "zipf law": lambda rng, size: rng.zipf(1.8, size),
    "log series": lambda rng, size: rng.logseries(0.99, size),
    "noncentral chisquare": lambda rng, size: rng.noncentral_chisquare(0.8, 30, size),
    "small urn": lambda rng, size: rng.hypergeometric(30, 12, 25, size),
    "large urn": lambda rng, size: rng.hypergeometric(10**5, 10**6, 4000, size),
}

# A seed keeps its numbers from release to release. These are seed 2024's first.
PINNED = {
    "raw": [2592828275, 1153470534, 4228819385],
    "random": [0.26856328700755017, 0.08359602535716226, 0.6314867267612269],
    "random32": [0.6036898493766785, 0.26856327056884766, 0.984598696231842],
    "integers": [1857794333633431623, 578277932003590048, 722000159634663978],
    "normal": [0.21231460032418453, 1.6075633376331548, 0.9202835960440042],
    "normal32": [-0.9166027903556824, -0.4113743007183075, -0.1746710240840912],
    "exponential": [0.625489158042963, 0.17459598235291252, 1.996557096715097],
    "poisson": [2, 1, 4],
    "large poisson": [1000546, 1000947, 1000297],
    "binomial": [5, 3, 7],
    "large binomial": [699750, 699566, 699864],
    "gamma": [1.3712224120543617, 0.21132711204053325, 0.30837522521278593],
    "beta": [0.38741748728499753, 0.07266502157746484, 0.06893781675430605],
    "von mises": [2.104682054018571, 2.2164481438786243, 2.053772498821934],
    "zipf law": [2, 1, 1],
    "log series": [26, 5, 2],
    "noncentral chisquare": [21.208817398473915, 28.355331998097128, 33.598966126679194],
    "small urn": [20, 20, 17],
    "large urn": [362, 356, 385],
}


def philox_words(key, start, count):
    """The stream as the paper defines it, with cuRAND's order of counters."""
    blocks = np.arange(start // 4, (start + count) // 4 + 1, dtype=np.uint64)
    mask = 0xFFFFFFFF
    x = [blocks >> 16 & mask, blocks >> 48, blocks & 0xFFFF, blocks * 0]
    keys = [key & mask, key >> 32]
    for _ in range(10):
        left, right = x[0] * 0xD2511F53, x[2] * 0xCD9E8D57
        x = [right >> 32 ^ x[1] ^ keys[0], right & mask, left >> 32 ^ x[3] ^ keys[1], left & mask]
        keys = [keys[0] + 0x9E3779B9 & mask, keys[1] + 0xBB67AE85 & mask]
    return np.stack(x, axis=1).ravel()[start % 4 :][:count].astype(np.uint32)


def philox_at(key, position):
    source = Philox()
    source.state = {"bit_generator": "Philox", "state": {"key": key, "position": position}}
    return source


def test_the_first_block_is_the_published_one():
    assert Philox(0).random_raw(4).tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


@pytest.mark.standin
@pytest.mark.parametrize("start", [0, 2**18 - 7, 2**34 - 4, 2**50 - 9, 2**63 - 2**15])
def test_words_follow_the_paper(start):
    key = 0xFEDCBA9876543210
    assert_same(philox_at(key, start).random_raw(LONG), philox_words(key, start, LONG))


@pytest.mark.toolkit
@pytest.mark.skipif(ON_STANDIN, reason="needs the real cuRAND")
@pytest.mark.parametrize("seed", [0, 1234, 2**64 - 1])
def test_words_equal_curands(seed):
    from cuda import pathfinder

    try:
        curand = ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("curand").abs_path)
    except pathfinder.DynamicLibNotFoundError:
        pytest.skip("needs cuRAND")
    philox4_32_10 = 161
    want = np.empty(600_001, np.uint32)
    handle = ctypes.c_void_p()
    assert curand.curandCreateGeneratorHost(ctypes.byref(handle), philox4_32_10) == 0
    assert curand.curandSetPseudoRandomGeneratorSeed(handle, ctypes.c_uint64(seed)) == 0
    address = ctypes.c_void_p(want.ctypes.data)
    assert curand.curandGenerate(handle, address, ctypes.c_size_t(want.size)) == 0
    assert curand.curandDestroyGenerator(handle) == 0
    source = Philox(seed)
    parts = [source.random_raw(count).get() for count in (3, 10, want.size - 13)]
    assert_same(np.concatenate(parts), want)


def test_uniforms_are_the_top_bits_of_the_words():
    words = philox_words(7, 0, 2 * LONG)
    assert_same(default_rng(7).random(LONG), (words.view(np.uint64) >> 11) * 2.0**-53)
    singles = ((words[:LONG] >> 8) * 2.0**-24).astype(np.float32)
    assert_same(default_rng(7).random(LONG, np.float32), singles)


@pytest.mark.parametrize(("dtype", "bits"), [(np.float64, 64), (np.float32, 32)])
def test_normals_are_box_and_mullers_to_the_last_digits(dtype, bits):
    pairs = 50_000
    first, second = philox_words(8, 0, pairs * bits // 16).view(f"u{bits // 8}").reshape(-1, 2).T
    if bits == 64:
        uniform = (first >> 1 | 1) * 2.0**-63
        angle = (second.view(np.int64) >> 11 | 1) * 2.0**-54 * np.pi
    else:
        uniform = (first.astype(np.float32) + 0.5).astype(np.float64) * 2.0**-32
        angle = (second.view(np.int32) >> 7 | 1) * 2.0**-26 * np.pi
    radius = np.where(second & 2, -1, 1) * np.sqrt(-2 * np.log(uniform))
    sides = np.array([np.cos(angle), np.sin(angle)])
    want = (radius * np.where(second & 1, sides[::-1], sides)).T
    got = default_rng(8).standard_normal((pairs, 2), dtype).get()
    np.testing.assert_allclose(got, want, rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("name", DRAWS)
def test_first_values_are_pinned(name):
    got = DRAWS[name](default_rng(2024), 3)
    assert_close(got, np.array(PINNED[name], got.dtype))


@pytest.mark.gpu
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.standin) if " " in name or name == "beta" else name
        for name in DRAWS
    ],
)
def test_a_gpu_draws_what_the_cpu_does(name):
    got = DRAWS[name](default_rng(5), LONG)
    want = DRAWS[name](default_rng(5, device="cpu"), LONG).get()
    if name.startswith("random"):
        assert_same(got, want)
    else:
        assert_close(got, want, ulps=64)


@pytest.mark.parametrize("name", DRAWS)
def test_a_value_depends_only_on_its_position(name):
    whole = DRAWS[name](default_rng(6), LONG).get()
    for size in (1, 7, (3, 5), (2, 3, 3)):
        assert_same(DRAWS[name](default_rng(6), size), whole[: np.prod(size)].reshape(size))
    with budgets(fusion=False):
        assert_same(DRAWS[name](default_rng(6), LONG), whole)


def test_views_of_a_pending_draw_see_the_same_values():
    whole = default_rng(6).standard_normal((130, 131)).get()
    draw = lambda: default_rng(6).standard_normal((130, 131))  # noqa: E731
    assert_same(draw().T.copy(), whole.T)
    assert_same(draw()[::-1, 1::2] + 0, whole[::-1, 1::2])
    assert_same(draw().max(axis=0), whole.max(axis=0))
    assert_same(draw().argmin(axis=1), whole.argmin(axis=1))


def test_successive_draws_share_no_words():
    rng = default_rng(9)
    words = []
    for size in (1, 3, 17, 2, 40):
        words += rng.bit_generator.random_raw(size).tolist()
        pairs = rng.integers(0, 2**64, size, np.uint64).get()
        words += pairs.view(np.uint32).tolist()
    assert len(set(words)) == len(words)
    assert set(words) <= set(philox_words(9, 0, 1000).tolist())


def test_the_order_of_evaluation_does_not_matter():
    eager, lazy = default_rng(10), default_rng(10)
    want = [eager.random(9).get() for _ in range(3)]
    pending = [lazy.random(9) for _ in range(3)]
    lazy.bit_generator.state = Philox(11).state
    for got, values in zip(pending[::-1], want[::-1]):
        assert_same(got, values)


@pytest.mark.standin
def test_a_monte_carlo_mean_stores_no_samples():
    rng = default_rng(12)
    count = 2**16 if ON_STANDIN else 2**21
    with counted() as used:
        inside = float((rng.random(count) ** 2 + rng.random(count) ** 2 < 1).mean())
    assert abs(4 * inside - np.pi) < 7 / count**0.5
    assert used["launches"] == 1
    assert used["peak_bytes"] < count // 4


@budgets(small_size=0)
def test_a_held_draw_is_stored_only_on_its_second_use():
    rng = default_rng(12)
    x, y = rng.uniform(-1, 1, 1000), rng.lognormal(0, 1, 1000)
    with counted() as used:
        largest = float((x * y).max())
    assert used["peak_bytes"] == 8
    assert float((x * y).max()) == largest
    assert not x._is_pending
    assert (x.get() * y.get()).max() == largest


@pytest.mark.gpu
def test_a_loop_of_draws_repeats_one_kernel():
    rng = default_rng(13)
    ga.wait(rng.standard_normal(LONG))
    with counted() as used:
        for extra in range(5):
            ga.wait(rng.standard_normal(LONG + extra))
    assert used["kernels"] == 0


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, -1.0, -0.0, 5e-324, 1.7e308])
def test_samplers_end_whatever_their_parameters(value):
    def apply(name, dtype, *parameters):
        positions = _core.positions((64,), 0, (1,), None)
        return _core.apply(name, dtype, None, (np.uint64(1), positions, *parameters)).get()

    value = np.float64(value)
    assert (apply("random_poisson", np.int64, value) >= 0).all()
    for trials in (0, 5, 2**63 - 1):
        counts = apply("random_binomial", np.int64, np.int64(trials), value)
        assert ((counts >= 0) & (counts <= trials)).all()
    assert apply("random_gamma", np.float64, value).shape == (64,)
    assert apply("random_beta", np.float64, value, value).shape == (64,)


def test_the_cpu_refuses_operands_that_its_loop_would_overrun():
    narrow = ga.ones(9, np.int8, device="cpu")
    with pytest.raises(ga.DeviceError, match="no loop"):
        _core.apply("random_word", np.uint32, "cpu", (np.uint64(1), narrow)).get()


def key_of(seed):
    return default_rng(seed).bit_generator.state["state"]["key"]


def test_a_small_seed_is_the_key_and_others_are_hashed():
    assert [key_of(seed) for seed in (0, np.uint8(5), 2**64 - 1)] == [0, 5, 2**64 - 1]
    for seed in (2**64, 10**50, [1, 2, 3], np.array([1, 2]), [5, 0, 1]):
        assert key_of(seed) == SeedSequence(seed).generate_state(1, np.uint64)[0]
        assert key_of(SeedSequence(seed)) == key_of(seed)
    assert key_of(ga.asarray([1, 2])) == key_of([1, 2])
    assert key_of(ga.asarray([3, 4]).sum()) == 7
    assert key_of(None) != key_of(None)


@pytest.mark.parametrize(
    ("seed", "error"), [(-1, ValueError), ([1, -2], ValueError), (1.5, TypeError), ("1", TypeError)]
)
def test_bad_seeds_are_refused(seed, error):
    with pytest.raises(error):
        default_rng(seed)


def test_default_rng_continues_a_given_stream():
    rng = default_rng(14)
    assert default_rng(rng) is rng
    assert default_rng(rng.bit_generator).bit_generator is rng.bit_generator
    moved = default_rng(rng, device="cpu")
    assert moved.bit_generator is rng.bit_generator
    assert repr(moved) == "Generator(Philox, device='cpu')"
    with pytest.raises(TypeError, match="default_rng takes a seed"):
        Generator(14)


def test_spawned_streams_are_repeatable_and_unrelated():
    parent = default_rng(15, device="cpu")
    children = parent.spawn(2) + parent.spawn(1)
    family = [parent, *children, *children[0].spawn(1)]
    draws = [rng.standard_normal(10_000) for rng in family]
    assert all(draw.device == "cpu" for draw in draws)
    assert abs(np.corrcoef([draw.get() for draw in draws]) - np.eye(5)).max() < 0.04
    assert_same(default_rng(15, device="cpu").spawn(3)[2].standard_normal(10_000), draws[3].get())
    with pytest.raises(ValueError, match="-1"):
        parent.spawn(-1)


def test_a_state_repeats_the_draws_from_there():
    rng = default_rng(16)
    rng.random(5)
    state = rng.bit_generator.state
    assert state == {"bit_generator": "Philox", "state": {"key": 16, "position": 10}}
    want = rng.random(5).get()
    other = default_rng()
    other.bit_generator.state = state
    assert_same(other.random(5), want)


@pytest.mark.parametrize(
    ("state", "error"),
    [
        (5, TypeError),
        ({}, ValueError),
        (np.random.Philox(1).state, ValueError),
        (np.random.PCG64(1).state, ValueError),
        ({"bit_generator": "Philox", "state": {"key": 2**64, "position": 0}}, ValueError),
        ({"bit_generator": "Philox", "state": {"key": 1, "position": -1}}, ValueError),
        ({"bit_generator": "Philox", "state": {"key": 1, "position": 0.5}}, TypeError),
    ],
)
def test_a_bad_state_changes_nothing(state, error):
    source = philox_at(17, 3)
    with pytest.raises(error):
        source.state = state
    assert source.state == philox_at(17, 3).state


def test_a_stream_does_not_wrap_around():
    with pytest.raises(ValueError, match="end of this Philox stream"):
        Generator(philox_at(1, 2**63 - 64)).random(100)


def test_threads_never_get_the_same_positions():
    rng = default_rng(18)
    with ThreadPoolExecutor(4) as pool:
        draws = list(pool.map(lambda _: rng.random(16).get(), range(200)))
    assert_same(np.sort(draws, axis=None), np.sort(default_rng(18).random(3200).get()))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda rng: pickle.loads(pickle.dumps(rng))])
@pytest.mark.parametrize("seed", [19, [1, 2], np.array([3, 4]), np.random.PCG64(1)], ids=type)
def test_a_copy_keeps_the_stream_the_children_and_the_device(clone, seed):
    rng = default_rng(seed, device="cpu")
    rng.random(3)
    rng.spawn(1)
    twin = clone(rng)
    assert twin.random(1).device == rng.random(1).device == "cpu"
    assert_same(twin.random(4), rng.random(4).get())
    assert_same(twin.spawn(1)[0].random(4), rng.spawn(1)[0].random(4).get())


def test_a_stored_pickle_opens_without_its_gpu():
    """It holds default_rng(2024, device="cuda:63"), after random(5) and spawn(1)."""
    with pytest.warns(RuntimeWarning, match="cuda:63 is not available"):
        rng = pickle.loads(FIXTURE.read_bytes())
    draws = rng.random(2)
    assert draws.device == ga.default_device()
    assert draws.tolist() == [0.4504104388998057, 0.22420433881348345]
    assert rng.spawn(1)[0].random(2).tolist() == [0.6320879871589655, 0.8885932415847837]


def test_a_pickle_names_only_public_classes():
    stream = pickle.dumps(default_rng(np.array([1, 2])), protocol=2)
    names = {name for code, name, _ in pickletools.genops(stream) if code.name == "GLOBAL"}
    assert names == {"gpuarr.random Generator", "gpuarr.random Philox"}


@pytest.mark.parametrize("original", [default_rng(1), Philox(1)], ids=type)
def test_a_pickle_of_a_later_format_is_refused(original):
    maker, arguments, stored = original.__reduce__()
    with pytest.raises(ValueError, match="format 2.*upgrade"):
        maker(*arguments).__setstate__(stored | {"version": 2})


def test_seeding_opens_no_device():
    code = """
import gpuarr as ga, pickle
pickle.loads(pickle.dumps(ga.random.default_rng(1).spawn(2)))
ga.random.seed(1)
assert not ga._runtime._devices.opened
"""
    done = run_python(code)
    assert done.returncode == 0, done.stderr


def test_a_key_is_a_seed_and_a_counter_an_advance():
    assert Philox(key=7).state == Philox(key=[7, 0]).state == Philox(7).state
    assert Philox(key=[1, 2]).state == Philox(key=1 + (2 << 64)).state != Philox(key=1).state
    assert Philox(7, [3, 0, 0, 1]).state == Philox(7).advance(3 + 2**192).state
    for bad in [{"seed": 1, "key": 1}, {"key": 2**128}, {"counter": -1}, {"counter": [1, 2]}]:
        with pytest.raises(ValueError, match=[*bad][-1]):
            Philox(**bad)


def test_a_step_skips_sixteen_draws_and_steps_add_up():
    assert_same(default_rng(Philox(7).advance(2)).random(5), default_rng(7).random(37).get()[32:])
    far = Philox(7).advance(2**64 - 1).advance(2**128).advance(1 - 2**64)
    assert far.state == Philox(7).jumped().state
    assert far.jumped(2).state == Philox(7).jumped(3).state


def test_jumps_and_counters_give_streams_and_children_of_their_own():
    source = Philox(7)
    sources = [source, *(source.jumped(jumps) for jumps in (1, 2, 2**64))]
    sources += [each.spawn(1)[0] for each in sources]
    sources += [Philox(key=7, counter=counter) for counter in (1, 2, 2**64, 2**193, 2**256 - 1)]
    assert source.state == Philox(7).state
    assert len({default_rng(each).random() for each in sources}) == len(sources)


def test_numpy_draws_the_same_stream_through_the_capsule():
    source = Philox(8)
    assert_same(default_rng(8).random(16), np.random.Generator(source).random(16))
    words = np.random.Generator(source).integers(2**32, size=3, dtype=np.uint32)
    assert [*words, source.random_raw()] == [*philox_words(8, 32, 4)]


@budgets(small_size=0)
def test_only_kernels_with_a_rare_draw_include_its_code():
    rng = default_rng(9)
    for draws, is_rare in [(rng.gamma(2, 1, 99), False), (rng.zipf(2, 99), True)]:
        [source] = ga._core.kernel_sources(draws)
        assert ("ops_random_rare.cuh" in source) == is_rare
