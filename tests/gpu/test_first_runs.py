"""Work starts on the general kernels, while each plan's own compiles in the background."""

import os
import shutil
import textwrap

import pytest
from support import ON_STANDIN, run_python

pytestmark = [pytest.mark.gpu, pytest.mark.standin]

PRELUDE = """
import os, random, signal, sys, threading, warnings
import numpy as np, gpuarr as ga
from gpuarr import _core
from support import assert_same, counted

host = np.linspace(1, 2, 300)

def formula(x, steps=3):
    for step in range(steps):
        x = x * x - step if step % 2 else x / 3 + 1
    return x

def check(steps=3):
    assert_same(formula(ga.asarray(host), steps), formula(host, steps))
"""


def run(code, cache, processors=2, **variables):
    """With few processors, nothing is compiled just in case but the first general kernel."""
    allowed = sorted(os.sched_getaffinity(0))[:processors]
    start = f"import os; os.sched_setaffinity(0, {allowed})\n"
    settings = {"GPUARR_KERNELS": None, "GPUARR_SMALL": "0", "GPUARR_CACHE_DIR": str(cache)}
    done = run_python(start + PRELUDE + textwrap.dedent(code), settings | variables)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def general_cache(tmp_path_factory):
    cache = tmp_path_factory.mktemp("general")
    run("ga.empty(1); assert _core.finish_compiling() == 0", cache)
    return cache


@pytest.fixture
def cache(general_cache, tmp_path):
    """It has the general kernels alone."""
    return shutil.copytree(general_cache, tmp_path / "cache")


def test_a_plan_starts_at_once_and_moves_to_its_own_kernel(cache):
    code = """
        with counted() as first:
            check()
        assert (first["general_launches"], first["compiles"]) == (1, 0)
        check()
        _core.finish_compiling()
        with counted() as later:
            check()
        assert (later["launches"], later["general_launches"], later["compiles"]) == (1, 0, 0)
        assert first["compile_waits"] == later["compile_waits"] == 0
    """
    run(code, cache)


@pytest.mark.standin_only
def test_two_gpus_that_take_turns_both_move_to_their_own_kernels(cache):
    code = """
        for _ in range(2):
            _core.finish_compiling()
            with counted() as used:
                for device in 0, 1, 0, 1:
                    with ga.Device(device):
                        check()
        assert (used["launches"], used["general_launches"]) == (4, 0)
    """
    run(code, cache)


def test_damaged_entries_are_made_again(cache):
    general = set(cache.iterdir())
    run("check(); check(); _core.finish_compiling()", cache)
    (own,) = set(cache.iterdir()) - general
    own.write_bytes(b"")
    run("check(); check(); _core.finish_compiling()", cache)
    assert own.stat().st_size > 0


def test_with_an_empty_cache_a_plan_waits_only_for_itself(tmp_path):
    code = """
        with counted() as used:
            check()
        assert used["compile_waits"] + used["general_launches"] == 1
    """
    run(code, tmp_path)


def test_a_short_script_leaves_its_kernels_for_the_next_run(cache):
    run("check(); check()", cache)
    run(
        "check(); assert _core.counters()['general_launches'] == ga.stats()['compiles'] == 0", cache
    )


def test_a_loop_of_ever_new_expressions_never_waits_and_seldom_compiles(cache):
    code = """
        def loop(xp, x, v):
            choices = random.Random(0)
            for _ in range(3000):
                v = v - x / 7.0 if choices.random() < 0.5 else xp.sqrt(abs(v)) * 0.5
                x = x + 0.01 * v
            return x

        with counted() as used:
            got = ga.wait(loop(ga, ga.asarray(host[:8]), ga.asarray(host[:8])))
        assert_same(got, loop(np, host[:8], host[:8]))
        assert used["compile_waits"] == 0 and used["compiles"] < used["launches"] / 10
    """
    run(code, cache)


def test_timers_profiles_and_captures_take_the_final_kernels(cache):
    code = """
        x, seen = ga.asarray(host), []
        def timed():
            seen.append(_core.counters()["general_launches"])
            return formula(x)
        ga.timeit(timed, repeat=2)
        assert seen == [0, 1, 1, 1]
        steps = iter([3, 7])
        ga.timeit(lambda: formula(x, next(steps)), repeat=1)
        with ga.profile():
            check(4)
        assert _core.counters()["general_launches"] == 1
        check(6)
        assert _core.counters()["general_launches"] == 2
        assert_same(ga.capture(lambda x: formula(x, 5), x)(x), formula(host, 5))
    """
    run(code, cache)


def test_threads_forks_and_an_exit_among_compiles(cache):
    code = """
        def work(first):
            for steps in range(first, 7, 3):
                check(steps), check(steps)
        threads = [threading.Thread(target=work, args=(first,)) for first in (1, 2, 3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        warnings.simplefilter("ignore", DeprecationWarning)
        if (child := os.fork()) == 0:
            sys.exit(7)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        assert _core.finish_compiling() == 0
        with counted() as used:
            work(1), work(2), work(3)
        assert used["general_launches"] == used["compile_waits"] == 0
        check(8), check(8)
    """
    assert run(code, cache).stderr == ""


def test_compiling_leaves_the_signal_handlers_alone(cache):
    code = """
        import ctypes
        def handler_and_flags():
            action = (ctypes.c_uint32 * 38)()
            ctypes.CDLL(None).sigaction(signal.SIGINT, None, action)
            return action[:2], action[34]
        before = handler_and_flags()
        check(), check()
        _core.finish_compiling()
        assert handler_and_flags() == before
    """
    run(code, cache)


def test_a_child_that_forks_again_has_no_compiles_to_wait_for(cache):
    code = """
        for steps in 1, 2, 3:
            check(steps), check(steps)
        warnings.simplefilter("ignore", DeprecationWarning)
        if (child := os.fork()) == 0:
            signal.alarm(10)
            if os.fork() == 0:
                os._exit(0)
            _core.finish_compiling()
            sys.exit(7)
        os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != 7)
    """
    run(code, cache)


def test_a_cache_that_cannot_be_written_costs_only_speed(tmp_path):
    (tmp_path / "file").touch()
    code = """
        check()
        assert _core.finish_compiling() > 0
        with counted() as used:
            check(4)
        assert (used["general_launches"], used["compile_waits"]) == (1, 0)
    """
    run(code, tmp_path / "file" / "cache")


@pytest.mark.standin_only
def test_a_failed_compile_is_reported_once_and_the_work_goes_on(cache):
    code = """
        import standin
        check(1)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            with standin.failing("nvrtcCompileProgram", times=2):
                check(2), check(2), check(3), check(3)
                assert _core.finish_compiling() == 2
            check(2), check(3), check(2)
        assert ["in the background" in str(warning.message) for warning in caught] == [True]
        assert ga.stats()["compile_waits"] == 0
    """
    run(code, cache)


@pytest.mark.skipif(ON_STANDIN, reason="it would take the host's compiler a minute")
def test_warm_leaves_nothing_to_wait_for(tmp_path):
    run("from gpuarr.__main__ import main; assert main(['warm']) == 0", tmp_path, processors=8)
    code = """
        x = ga.random.default_rng(0).gamma(2.0, size=100_000)
        ga.wait([ga.sort(x), x.argsort(), x.cumsum(), x[x > 1], ga.arcsinh(x * 1j).sum()])
        ga.wait([ga.histogram(x), ga.bincount(x.astype(int)), ga.convolve(x, x[:99]), x.nonzero()])
        ga.wait([ga.bincount(x.astype(int), x), ga.convolve(x, x[:499])])
        a, b = ga.wait([x[:90_000].reshape(-1, 3, 3), x.reshape(-1, 4, 4)])
        ga.wait([ga.linalg.det(a), ga.linalg.eigvalsh(a), ga.linalg.eigh(a), ga.linalg.svd(a)])
        for m in a, b:
            ga.wait([ga.linalg.inv(m), ga.linalg.solve(m, m[..., :1])])
        for y in x, ga.wait(x.astype("f4")):
            ga.wait([ga.median(y), ga.partition(y, 9), y[x > 1]])
        ga._core.set_budgets(split_products=1)
        ga.wait(y[:400].reshape(20, 20) @ y[:400].reshape(20, 20))
        assert ga.stats()["compile_waits"] == 0
    """
    run(code, tmp_path)
