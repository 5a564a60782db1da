"""Copies from one GPU to another."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gpu_scripts import check
from support import ON_STANDIN, assert_same, budgets, counted

import gpuarr as ga

if ON_STANDIN:
    import standin

pytestmark = [pytest.mark.gpu, pytest.mark.standin, pytest.mark.on_device]

HOST = np.arange(2400, dtype=np.int32).reshape(40, 60)


@pytest.fixture(autouse=True)
def _two_gpus():
    if len(ga.devices()) < 3:
        pytest.skip("needs two GPUs")


VALUES = {
    "stored": lambda a: a,
    "pending": lambda a: a * 2,
    "transposed": lambda a: a.T,
    "rows": lambda a: a[3:9],
    "strided": lambda a: (a + 1)[::-2, 1::3],
    "one element": lambda a: a[1, 2, ...],
    "empty": lambda a: a[:0],
}


@pytest.mark.parametrize("value", VALUES.values(), ids=VALUES)
@pytest.mark.parametrize(("source", "destination"), [(0, 1), (1, 0)])
def test_no_byte_passes_through_the_host(value, source, destination):
    x = ga.asarray(HOST, device=source)
    with counted() as growth:
        moved = value(x).to_device(destination)
    assert growth["bytes_uploaded"] == growth["bytes_downloaded"] == 0
    assert moved.device.index == destination
    assert moved.flags.f_contiguous == value(HOST).copy("K").flags.f_contiguous
    assert_same(moved, value(HOST))


def test_the_dtype_and_order_may_change():
    moved = ga.asarray(ga.asarray(HOST, device=0), "f4", "F", device=1)
    assert moved.flags.fnc and moved.device == "cuda:1"
    assert_same(moved, HOST.astype("f4"))


def test_a_copy_keeps_its_place_among_both_gpus_work():
    x = ga.asarray(HOST, device=0)
    total = ga.asarray(HOST * 0, device=1)
    for _ in range(4):
        # The next copy gets this memory while the kernel that reads it is still queued.
        total += x.to_device(1)
        x += 1
        ga.evaluate(total, x)
    assert_same(x, HOST + 4)
    assert_same(total, HOST * 4 + 6)


def test_a_copy_waits_for_an_upload_under_way():
    host = ga.empty_like_pinned(HOST)
    host[...] = HOST
    assert_same(ga.asarray(host, device=0, blocking=False).to_device(1), HOST)


def test_threads_copy_both_ways_at_once():
    def bounce(first):
        x = ga.asarray(HOST, device=first)
        for step in range(1, 9):
            x = x.to_device((first + step) % 2)
        return np.array_equal(x.get(), HOST)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(bounce, [0, 1] * 4))


def test_a_small_array_stays_on_the_host():
    with budgets(small_size=HOST.size), counted() as growth:
        assert_same(ga.asarray(HOST, device=0).to_device(1), HOST)
    assert growth["launches"] == growth["bytes_uploaded"] == 0


def test_a_profile_shows_the_copy():
    x = ga.asarray(HOST, device=0)
    with ga.profile() as profile:
        x.to_device(1)
    rows = [(each.name, each.device, each.bytes) for each in profile.launches]
    assert rows == [("copy to a GPU", "cuda:0", HOST.nbytes)]


@pytest.mark.standin_only
@pytest.mark.parametrize(("setting", "grants"), [("", 2), ("peers=0", 0), ("pools=0", 0)])
def test_pools_are_opened_once_where_they_can_be_and_the_host_never_waits(setting, grants):
    check(f"""
        standin.configure({setting})
        ga._core.set_budgets(small_size=0)
        x, _ = ga.asarray(host, device=0), ga.asarray(host, device=1)
        with standin.held():
            there = x.to_device(1)
            back = there.to_device(0)
        assert standin.calls("cuMemPoolSetAccess") == {grants}
        assert (back.get() == host).all()
        standin.assert_clean()
    """)


@pytest.mark.standin_only
@pytest.mark.parametrize("names", ["cuEvent[CR]*", "cuStreamWaitEvent", "cuMemcpyPeerAsync"])
def test_a_failed_copy_leaves_nothing_behind(names):
    x = ga.asarray(HOST, device=0)
    for nth in range(1, 100):
        events = standin.live()["events"]
        with counted() as growth, standin.failing(names, nth=nth, error=999) as outcome:
            try:
                x.to_device(1)
            except ga.DeviceError as error:
                assert "code 999" in str(error)
        assert (growth["bytes_in_use"], standin.live()["events"]) == (0, events)
        heir = ga.wait(ga.full_like(HOST, 7, device=1))
        ga.synchronize()
        assert_same(heir, HOST * 0 + 7)
        del heir
        ga.free_memory()
        if outcome.count == 0:
            break
    assert nth > 1
