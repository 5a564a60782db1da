"""Fourier transforms in captured functions."""

import functools
import gc

import numpy as np
import pytest
from support import ON_STANDIN, assert_close, counted, sample

import gpuarr as ga
from gpuarr import _core

if ON_STANDIN:
    import standin

pytestmark = pytest.mark.standin
close = functools.partial(assert_close, ulps=64)
CACHED_PLANS = 32

CALLS = {
    "complex": lambda xp, x: xp.fft.ifft(xp.fft.fft(x) * 2j),
    "leading axis": lambda xp, x: xp.fft.fft(x + 1j, axis=0),
    "round trip": lambda xp, x: xp.fft.irfft2(xp.fft.rfft2(x), x.shape),
    "padded": lambda xp, x: xp.fft.irfft(x, 32, norm="ortho"),
    "misaligned": lambda xp, x: xp.fft.rfft(x[0, 1:]),
    "branches of one plan": lambda xp, x: xp.fft.fft2(x) + xp.fft.fft2(x * x),
}


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("name", CALLS)
def test_each_replay_transforms_its_own_argument(name, dtype):
    ga.free_memory()  # so that the capture must make its plans
    graph = ga.capture(functools.partial(CALLS[name], ga), ga.zeros((6, 15), dtype))
    for seed in range(3):
        x = sample((6, 15), dtype, seed)
        close(graph(ga.asarray(x)), CALLS[name](np, x))
        close(CALLS[name](ga, ga.asarray(-x)), CALLS[name](np, -x))


def test_steps_update_a_closed_over_array():
    host = sample((12, 10), "f8")
    u = ga.asarray(host)

    def step(xp, u):
        u[...] = xp.fft.irfft2(xp.fft.rfft2(u) * xp.exp(-xp.fft.rfftfreq(10)))

    graph = ga.capture(lambda: step(ga, u))
    for _ in range(3):
        graph()
        step(np, host)
    close(u, host)


@pytest.mark.real_gpu
@pytest.mark.parametrize("shape", [(2**20,), (100_003,), (600, 700), (64, 64, 64)], ids=str)
def test_large_branches_that_share_a_plan(shape):
    def branches(xp, z):
        return [xp.fft.fftn(z * scale) for scale in (1, 2, 3)]

    graph = ga.capture(functools.partial(branches, ga), ga.zeros(shape, "c16"))
    ga.free_memory()
    for seed in range(2):
        z = sample(shape, "c16", seed)
        for got, want in zip(graph(ga.asarray(z)), branches(np, z), strict=True):
            close(got, want)


def test_a_graph_keeps_more_plans_than_the_cache_does():
    host = sample(2 * CACHED_PLANS + 8, "c16")
    z, lengths = ga.asarray(host), range(2, CACHED_PLANS + 4)
    graph = ga.capture(lambda: [ga.fft.fft(z[:n]) for n in lengths])
    for n in lengths:
        ga.fft.fft(z[: n + CACHED_PLANS + 2])
    ga.free_memory()
    for n, got in zip(lengths, graph(), strict=True):
        close(got, np.fft.fft(host[:n]))


def live_plans():
    gc.collect()
    ga.free_memory()
    return standin.calls("cufftCreate") - standin.calls("cufftDestroy")


@pytest.mark.on_device
@pytest.mark.standin_only
def test_a_plan_and_its_work_area_go_with_the_last_graph_even_in_mid_replay():
    host = sample(12, "c16")
    z, alive = ga.asarray(host), live_plans()
    with counted() as growth:
        first, second = (ga.capture(ga.fft.fft, z) for _ in range(2))
        del first
        assert live_plans() == alive + 1
        result = second(z)
        del second
        assert live_plans() == alive
        close(result, np.fft.fft(host))
        del result
    assert growth["bytes_in_use"] == 0


@pytest.mark.standin_only
@pytest.mark.parametrize(
    ("function", "code", "error"),
    [
        ("cufftMakePlanMany64", 2, MemoryError),
        ("cufftXtExec", 6, ga.DeviceError),
        ("cuStreamBeginCapture", 1, ga.DeviceError),
        ("cuGraphAddChildGraphNode", 1, ga.DeviceError),
    ],
)
def test_a_failed_capture_holds_no_plan(function, code, error):
    host = sample(12, "c16")
    z, alive = ga.asarray(host), live_plans()
    with standin.failing(function, error=code, times=None), pytest.raises(error):
        ga.capture(ga.fft.fft, z)
    assert live_plans() == alive
    close(ga.capture(ga.fft.fft, z)(z), np.fft.fft(host))


@pytest.mark.gpu
@pytest.mark.parametrize("skipped", range(3))
def test_a_failed_allocation_does_not_break_the_capture(skipped):
    host = sample(12, "c16")
    z = ga.asarray(host)
    ga.fft.fft(z[:7])  # a plan that the shortage could destroy
    _core.fail_allocations(skipped, 1)
    try:
        graph = ga.capture(ga.fft.fft, z)
    finally:
        _core.fail_allocations(0, 0)
    close(graph(z), np.fft.fft(host))
