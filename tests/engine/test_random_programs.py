"""Random programs of ops, views and overlapping writes give NumPy's results however they are fused.

GPUARR_TEST_PROGRAMS sets how many run in all, and GPUARR_TEST_SEED draws other ones.
"""

import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from programs.captured import Capturable, CapturableSteps, check_script, generate_script
from programs.generator import generate
from programs.interpreter import MODES, check, run_on_gpuarr
from programs.placed import PLACEMENTS, Placed, generate_placed
from programs.shortages import Shortage
from programs.stepped import draw_mode, generate_stepped
from support import ON_STANDIN, assert_same, budgets, counted

import gpuarr as ga

SHARDS = 32


def on_cpu():
    return ga.default_device().kind == "cpu"


def programs_in(shard):
    default = 1280 if on_cpu() else 4 if ON_STANDIN else 64
    return len(range(shard, int(os.environ.get("GPUARR_TEST_PROGRAMS", default)), SHARDS))


def draw_program(seed, generate=generate):
    random = Random(seed)
    # Large arrays have kernels of their own on a GPU, but mostly cost time on the CPU.
    large = random.random() < (0.04 if on_cpu() else 0.25)
    # Each round costs about two new kernels.
    return generate(random, large=large, rounds=1 if ON_STANDIN else random.randint(1, 4))


@pytest.mark.standin
@pytest.mark.parametrize("shard", range(SHARDS))
def test_random_programs_agree_with_numpy(shard):
    count = programs_in(shard)
    if count == 0:
        pytest.skip("there are fewer programs than shards")

    # The interpreter shrinks by dropping lines, which takes far fewer runs than shrinking a seed.
    @settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.integers(0, 2**64))
    def agrees(seed):
        check(draw_program(f"{os.environ.get('GPUARR_TEST_SEED', '')}/{shard}/{seed}"))

    agrees()


@pytest.mark.standin
@pytest.mark.parametrize("shard", range(SHARDS))
def test_random_time_steps_agree_with_numpy(shard):
    for random in draws(f"steps/{shard}", programs_in(shard)):
        source = draw_program(random.random(), generate_stepped)
        check(source, draw_mode(random))


@pytest.mark.standin
def test_running_out_of_memory_loses_no_write_and_repeats_none():
    before = Shortage.errors
    for random in draws("shortages", 3 * programs_in(0)):
        source = generate_stepped(random, 1 if ON_STANDIN else 3)
        check(source, {"short of memory": {"shortage": random.randrange(1000)}})
    assert Shortage.errors > before


@pytest.mark.standin
@pytest.mark.parametrize("writer", [Capturable, CapturableSteps])
@pytest.mark.parametrize("mode", ["fused"] if ON_STANDIN else MODES)
def test_replays_of_random_functions_agree_with_numpy(mode, writer):
    for random in draws(mode, programs_in(0)):
        rounds = 1 if ON_STANDIN else random.randint(1, 3)
        check_script(generate_script(random, rounds, writer), mode)


@pytest.mark.standin
@pytest.mark.gpu
@pytest.mark.parametrize("shard", range(SHARDS))
def test_random_programs_give_the_same_bits_on_any_kernel(shard):
    for random in draws(f"kernels/{shard}", programs_in(shard)):
        source = draw_program(random.random(), random.choice([generate, generate_stepped]))
        own = run_on_gpuarr(source, {"general_launches": 0})
        for general_launches in sys.maxsize, random.randint(1, 12):
            for name, got in run_on_gpuarr(source, {"general_launches": general_launches}).items():
                assert_same(got, own[name])


def draws(purpose, count):
    for number in range(count):
        yield Random(f"{os.environ.get('GPUARR_TEST_SEED', '')}/{purpose}/{number}")


@pytest.mark.standin
def test_random_programs_agree_with_numpy_wherever_work_is_placed():
    with counted() as counts:
        for random in draws("placed", 4 * programs_in(0)):
            check(generate_placed(random, 2 if ON_STANDIN else random.randint(2, 7)), PLACEMENTS)
    assert counts["host_ops"] > 0 and counts["launches"] > 0


@pytest.mark.standin
def test_random_programs_agree_with_numpy_on_several_threads():
    # Budgets belong to the process, so no thread may change them.
    omitted = {Placed.read_on_device, Placed.write_on_device}
    sources = [generate_placed(random, 3, omitted) for random in draws("threads", programs_in(0))]
    sources += [
        generate_stepped(random, 1 if ON_STANDIN else 3, omitted=omitted)
        for random in draws("threaded steps", programs_in(0))
    ]
    with budgets(**PLACEMENTS["a limit of 20"]), ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda source: check(source, {"threads": {}}), sources))


@pytest.mark.standin
@pytest.mark.parametrize("mode", ["the default limit", "a limit of 6"])
def test_replays_agree_with_numpy_among_small_work(mode):
    with counted() as counts:
        for random in draws(mode, programs_in(0)):
            writer = random.choice([Capturable, CapturableSteps])
            check_script(generate_script(random, 1 if ON_STANDIN else 2, writer), mode, PLACEMENTS)
    assert counts["host_ops"] > 0 and counts["launches"] > 0


@pytest.mark.parametrize(
    "wrong",
    ["v0 + {}", "rounded(xp.exp(v0) * (1 + 1e-12 * {}))", "summed(xp.sum, v0 + 1e-9 * {})"],
)
def test_a_wrong_result_is_reported_as_a_shrunk_program(wrong):
    needed = "v0 = xp.array(sample((5,), 'float64', 0))\n"
    needed += "v1 = " + wrong.format("(xp.__name__ == 'gpuarr')")
    with pytest.raises(AssertionError, match="fused, v1") as caught:
        check(f"{needed}\nv2 = v0 * 2")
    assert f'check("""\n{needed}\n""")' in str(caught.value)


def test_a_leak_is_reported(monkeypatch):
    gc.collect()  # the garbage of other tests would hide it
    kept = []
    monkeypatch.setattr(ga, "evaluate", kept.append)
    with pytest.raises(AssertionError, match="bytes have leaked"):
        check("evaluate(xp.array(sample((99,), 'int8', 0)))", {"fused": {"small_size": 0}})
