"""Where small work runs, and that an array's host copy and its device memory never disagree."""

import contextlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import ON_STANDIN, assert_same, budgets, counted, run_python

import gpuarr as ga
from gpuarr import _core

pytestmark = pytest.mark.standin

LIMIT = 16384
PAGE = 16384


@pytest.fixture(autouse=True)
def _small_work():
    with budgets(small_size=LIMIT, page_shift=14):
        yield


def stored(values):
    """An array that only the device has."""
    with budgets(small_size=0):
        return ga.array(values)


def on_device(array):
    with budgets(small_size=0):
        return ga.asnumpy(array.copy())


def moved(counts):
    return counts["launches"], counts["bytes_uploaded"], counts["bytes_downloaded"]


def test_small_work_never_touches_the_device():
    def program(xp):
        x, m = xp.arange(4.0), xp.array(np.eye(4)[::-1].copy())
        for i in range(50):
            x = m @ x + x.max()
            x[i % 4] = 1
            x[1:] -= x[:-1]
            x %= 7
        return np.array(x)

    with counted() as counts:
        got = program(ga)
    assert_same(got, program(np))
    assert moved(counts) == (0, 0, 0) and counts["host_ops"] >= 250


@pytest.mark.parametrize("kind", [list, np.array])
@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x: xp.median(x),
        lambda xp, x: xp.percentile(x, 30),
        lambda xp, x: xp.unique(x),
        lambda xp, x: xp.cross(x, x[::-1]),
        lambda xp, x: xp.interp(x, [0, 9], x[:2]),
    ],
)
def test_a_small_call_on_host_data_is_one_call_of_numpys(call, kind):
    x = kind([4.0, 1.0, 2.5])
    with counted() as counts:
        got = call(ga, x)
    assert counts["host_ops"] == 1 and got.device == ga.zeros(1).device
    assert_same(got, call(np, x))


def test_a_small_call_neither_keeps_nor_changes_its_host_operand():
    host = np.array([3.0, 1.0, 2.0])
    same = ga.diff(host, 0)
    assert ga.median(host, overwrite_input=True) == 2
    assert host.tolist() == [3, 1, 2] and host.flags.writeable
    host[0] = 9
    assert same.tolist() == [3, 1, 2]


def test_a_small_loop_leaves_the_device_once():
    x = stored(np.arange(8))
    with counted() as counts:
        for _ in range(2000):
            x += 1
    assert_same(x, np.arange(8) + 2000)
    assert 0 < counts["launches"] < 50 and moved(counts)[1:] == (0, 64)


def test_large_work_stays_on_the_device_and_its_small_operand_goes_up_once():
    x, row = stored(np.zeros((LIMIT // 2, 4))), ga.array([1.0, 2, 3, 4])
    with counted() as counts:
        for _ in range(20):
            x += row
            ga.evaluate(x)
    assert moved(counts) == (20, 32, 0) and counts["host_ops"] == 0
    assert x[-1, -1] == 80


def test_an_element_loop_moves_only_the_pages_that_it_touches():
    want = np.arange(1 << 17)
    x = stored(want)
    with counted() as counts:
        for array in x, want:
            for i in range(PAGE // 8, 3 * PAGE // 8):
                array[i] += 1
        x *= 2
        ga.evaluate(x)
    assert_same(x, want * 2)
    launches, up, down = moved(counts)
    assert (launches, up) == (1, 2 * PAGE) and 2 * PAGE <= down <= 3 * PAGE


@pytest.mark.parametrize("size", [4, 4 * LIMIT])
def test_pending_readers_do_not_see_a_write_on_the_host(size):
    want = np.arange(size)
    x = stored(want)
    with budgets(small_size=0):
        before = x + 1
    x[1] += 100
    with budgets(small_size=0):
        after = x + 1
    assert_same(on_device(before), want + 1)
    want[1] += 100
    assert_same(on_device(after), want + 1)


@pytest.mark.parametrize("size", [4, 4 * LIMIT])
def test_a_failed_allocation_loses_no_write(size):
    for skipped in range(12):
        x = stored(np.arange(size))
        with budgets(small_size=0):
            before = x + 0
        x[1] += 10
        _core.fail_allocations(skipped, 1)
        try:
            with contextlib.suppress(MemoryError):
                on_device(x)
                x[-1].item()
        finally:
            _core.fail_allocations(0, 0)
        assert (x[1], on_device(x)[1], before[1], x[-1]) == (11, 11, 1, size - 1)


def test_views_that_cannot_all_be_kept_on_the_host_are_served_by_the_device():
    result = run_python(
        """
        import gpuarr as ga, numpy as np
        ga._core.set_budgets(small_size=8, page_shift=4)
        want = np.arange(8 * 16000).reshape(8, -1)
        x = ga.array(want)
        for _ in range(100):
            got = ga.concatenate([row[::15999] for row in x])
            assert got.tolist() == want[:, ::15999].ravel().tolist()
        """,
        timeout=60,
    )
    assert result.returncode == 0, result.stderr


def test_a_value_that_overlaps_its_destination_is_read_before_the_write():
    x = ga.array([1, 2, 3, 4, 5])
    x[x > 1] = x[:4]
    assert x.tolist() == [1, 1, 2, 3, 4]


def test_threads_that_share_pages_lose_no_writes():
    def count(lane):
        for i in range(60):
            x[lane] += 1
            x[lane::4] += 1
            x[lane::4][:3] += x[lane::4][:3] * 0 + 1
            assert x[lane] == 3 * i + 3 and x[lane - 4] == i + 1

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        x = stored(np.zeros(4 * (LIMIT + 1), int))
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(count, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert_same(x, np.array([180] * 4 + [120] * 8 + [60] * (x.size - 12)))


@pytest.mark.skipif(ON_STANDIN, reason="its device memory is resident too")
@pytest.mark.skipif(
    "ASAN_OPTIONS" in os.environ, reason="AddressSanitizer holds on to freed memory"
)
def test_pages_that_a_device_write_has_outdated_are_given_back():
    def resident():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * 4096

    x = stored(np.zeros(1 << 22))
    start = resident()
    for i in range(0, x.size, PAGE // 8):
        x[i].item()
    assert resident() - start > x.nbytes / 2
    x += 1
    assert resident() - start < x.nbytes / 4


def test_a_graph_that_first_meets_an_empty_view_has_its_writes_seen():
    def step():
        ga.wait(state[:0])
        state[...] += 1

    with budgets(small_size=16384):
        state = ga.asarray(np.zeros(4))
        graph = ga.capture(step)
        for turn in range(1, 4):
            graph()
            assert state[0] == turn


def test_a_graph_sees_element_writes_and_its_own_are_seen():
    def step():
        state[...] += 1

    with budgets(small_size=16384):
        state = ga.asarray(np.zeros(50))
        graph = ga.capture(step)
        want, earlier = np.zeros(50), []
        for turn in range(3):
            earlier.append((ga.broadcast_to(state, (400, 50)) + 1, want + 1))  # stays pending
            with counted() as used:
                for i in range(50):
                    state[i] += turn * i
            assert used["launches"] < 10
            graph()
            want += turn * np.arange(50) + 1
            assert list(state) == list(want)
        for rows, row in earlier:
            assert (rows.get() == row).all()
