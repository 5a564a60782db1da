"""Threads may share arrays and devices."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, budgets, sample

import gpuarr as ga

THREADS = 8
ROUNDS = 12

# Large enough that the CPU device, too, lets other threads run during a launch.
LENGTH = 70_000


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def in_threads(work):
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, range(THREADS)))


@pytest.mark.standin
def test_separate_arrays_on_all_devices():
    devices = sorted({*ga.devices(), ga.default_device()}, key=str)
    host = sample(LENGTH, "i8")

    def program(x, thread):
        for _ in range(ROUNDS):
            x = x * 3 + thread
            x[1:] -= x[:-1]
        return x

    def work(thread):
        with devices[thread % len(devices)] as device:
            result = program(ga.asarray(host), thread)
        assert result.device == device
        return ga.asnumpy(result)

    for thread, result in enumerate(in_threads(work)):
        assert_same(result, program(host, thread))


@pytest.mark.standin
def test_one_pending_value_and_one_output_shared_by_all():
    host = sample(LENGTH, "i8")
    shared = ga.asarray(host) * 5 + 1
    rows = ga.zeros((THREADS, LENGTH), dtype="i8")

    def work(thread):
        earlier = []
        for _ in range(ROUNDS):
            earlier.append(rows[thread].sum())
            rows[thread] += shared + thread
        return [int(total) for total in earlier]

    totals = in_threads(work)
    step = (host * 5 + 1) + np.arange(THREADS)[:, None]
    assert_same(rows, ROUNDS * step)
    assert totals == (step.sum(axis=1)[:, None] * np.arange(ROUNDS)).tolist()


def test_readers_see_whole_writes():
    counter = ga.zeros(LENGTH, dtype="i8")

    def work(thread):
        for _ in range(ROUNDS):
            ga.add(counter, 1, out=counter)
            seen = counter.copy()
            assert int(seen.min()) == int(seen.max())

    in_threads(work)
    assert_same(counter, np.full(LENGTH, THREADS * ROUNDS))


def test_arrays_dropped_during_another_threads_launch_are_freed():
    a = ga.asarray(sample(LENGTH, "f8"))
    in_use = ga.stats()["bytes_in_use"]
    doomed = [[ga.wait(a + i) for i in range(ROUNDS)] for _ in range(THREADS)]

    def work(thread):
        while doomed[thread]:
            ga.wait(doomed[thread].pop() + 1)

    in_threads(work)
    assert ga.stats()["bytes_in_use"] <= in_use


@pytest.mark.parametrize(
    "write",
    """x[mask] = v; ga.copyto(x, v, where=mask); ga.putmask(x, mask, [v, v]); ga.place(x, mask, [v])
    ga.place(x, mask, [v, v]); ga.add(v, 0, out=x, where=mask); ga.modf(v, spare, x, where=mask)
    """.strip()
    .replace("\n", ";")
    .split(";"),
)
def test_threads_keep_their_writes_through_disjoint_masks(write):
    size = 100_000
    x, spare = ga.zeros(size), ga.zeros(size)

    def work(number):
        scope = {"ga": ga, "x": x, "spare": spare, "mask": ga.wait(ga.arange(size) % 4 == number)}
        for value in range(1, 16):
            exec(write.strip(), scope, {"v": float(value)})
            assert x[number] == value

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.mark.standin_only
def test_a_write_may_be_deferred_while_another_thread_fetches_pages():
    import standin

    def write():
        time.sleep(0.1)  # until the reader waits for its first page
        x[50_000:] += 1
        standin.release()

    with budgets(small_size=16384, page_shift=14), ThreadPoolExecutor(1) as pool:
        want = np.arange(100_000, dtype="f4")
        x, other = ga.array(want), ga.array(want)
        x += 1
        other += 1
        ga.wait(x)
        assert x[6000] == 6001  # the host now has the second page, between two absent ones
        with standin.held(5):
            other += 1
            ga.evaluate(other)
            writing = pool.submit(write)
            got = x[:12_000][ga.array([1, 11_000])]
            writing.result()
        want += 1
        want[50_000:] += 1
        assert_same(got, want[[1, 11_000]])
        assert_same(x, want)
