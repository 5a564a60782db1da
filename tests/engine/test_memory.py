"""Running out of memory loses nothing, laziness holds little, and nothing leaks."""

import contextlib
import gc
import itertools
import re

import numpy as np
import pytest
from support import assert_same, counted, run_python, sample

import gpuarr as ga
from gpuarr import _core

MEGABYTE = 1 << 20


@contextlib.contextmanager
def room_for(extra_bytes):
    gc.collect()
    ga.set_memory_limit(ga.stats()["bytes_in_use"] + extra_bytes)
    try:
        yield
    finally:
        ga.set_memory_limit(None)


def write_through_a_view(xp, a, b):
    a[1:, ::2] = a[:-1, ::2] * 2 + b[1:, ::2]


def update_in_place(xp, a, b):
    a += a.T * b


def masked_output(xp, a, b):
    xp.multiply(a, b, out=b, where=a > 0)


def two_outputs(xp, a, b):
    xp.divmod(a, 3.0, out=(a, b))


def nested_reductions(xp, a, b):
    return (a - a.max(axis=0)).sum(axis=1) + b.argmin(axis=1)


def library_product(xp, a, b):
    return (a + 1)[::-1] @ b.T


def fused_product(xp, a, b):
    return a @ b[0]


def upload_and_slice(xp, a, b):
    return (xp.asarray(np.ones((6, 6))) + a)[2:, 3] * b[0, 0]


STEPS = [
    pytest.param(write_through_a_view, marks=pytest.mark.standin),
    pytest.param(library_product, marks=pytest.mark.standin),
    update_in_place,
    masked_output,
    two_outputs,
    nested_reductions,
    fused_product,
    upload_and_slice,
]


def set_up(xp):
    """A stored array, a pending one, and a pending reader of both."""
    a = xp.array(sample((6, 6), "f8").round())
    b = xp.asarray(sample((6, 6), "f8", seed=1).round()) * 2
    return a, b, a - b


def run_step(step, xp, a, b):
    result = step(xp, a, b)
    return np.zeros(()) if result is None else ga.asnumpy(result)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("failures", [1, 10**9], ids=["once", "for_good"])
def test_any_allocation_may_fail(step, failures):
    before, after = set_up(np), set_up(np)
    want = run_step(step, np, *after[:2])
    gc.collect()
    in_use = ga.stats()["bytes_in_use"]
    errors = 0
    for skip in itertools.count():
        arrays = set_up(ga)
        _core.fail_allocations(skip, failures)
        try:
            got = run_step(step, ga, *arrays[:2])
        except MemoryError as error:
            _core.fail_allocations(0, 0)
            assert re.search(r"wanted [\d.]+ \w?B, with [\d.]+ \w?B free", str(error))
            for array, unchanged in zip(arrays, before, strict=True):
                assert_same(array, unchanged)
            got = run_step(step, ga, *arrays[:2])
            errors += 1
        else:
            try:
                ga.wait(None)
            except MemoryError:  # the step's writes were accepted, and must survive this
                errors += 1
        finally:
            unspent = _core.fail_allocations(0, 0)
        assert_same(got, want)
        for array, expected in zip(arrays, after, strict=True):
            assert_same(array, expected)
        if unspent == failures:
            break
    del arrays, array
    assert skip > 3
    assert (errors > 0) == (failures > 1)
    assert ga.stats()["bytes_in_use"] == in_use


@pytest.mark.parametrize(
    ("count", "text"),
    [
        (999, "999 B"),
        (999_499, "999 kB"),
        (999_500, "1 MB"),
        (5 << 30, "5.37 GB"),
        (2**62, "4.61 EB"),
    ],
)
def test_the_message_gives_readable_sizes(count, text):
    sizes = rf"wanted {text}, with 8 B free of [\d.]+ \w?B .*; arrays hold [\d.]+ \w?B"
    with room_for(8), pytest.raises(MemoryError, match=sizes):
        ga.wait(ga.empty(count, "u1"))


@pytest.mark.standin
def test_the_same_call_succeeds_once_memory_is_freed():
    host = sample(MEGABYTE // 8, "f8")
    with room_for(int(2.5 * MEGABYTE)):
        a, ballast = ga.asarray(host), ga.empty(MEGABYTE, "u1")
        result = a * 2
        with pytest.raises(MemoryError, match="wanted 1.05 MB, with 524 kB free"):
            ga.wait(result)
        del ballast
        assert_same(result, host * 2)


def test_garbage_is_collected_before_giving_up():
    with room_for(int(1.5 * MEGABYTE)):
        cycle = [ga.empty(MEGABYTE, "u1")]
        cycle.append(cycle)
        del cycle
        assert ga.empty(MEGABYTE, "u1").nbytes == MEGABYTE


def test_values_that_would_be_stored_alongside_never_cause_a_failure():
    host = sample(MEGABYTE // 8, "f8")
    shared = ga.asarray(host) + 1
    with room_for(MEGABYTE // 2):
        assert_same(shared.max(), (host + 1).max())
    assert shared._is_pending


@pytest.mark.parametrize("keeps", ["a running total", "each product's sum"])
def test_summing_large_products_stays_flat(keeps):
    left, right = ga.asarray(np.ones((1024, 2))), ga.asarray(np.ones((2, 1024)))
    product_bytes = 8 * MEGABYTE
    with counted() as used:
        if keeps == "a running total":
            total = ga.zeros((1024, 1024))
            for _ in range(200):
                total = total + left @ right
        else:
            total = sum([(left @ right).sum() for _ in range(200)])
        assert float(total.sum()) == 200 * 2 * 1024 * 1024
    assert used["peak_bytes"] <= 7 * product_bytes


def test_a_loop_fits_where_numpy_would():
    left, right = ga.asarray(np.ones((256, 2))), ga.asarray(np.ones((2, 512)))
    with room_for(int(3.2 * MEGABYTE)):
        total = left @ right
        for _ in range(20):
            total = total + left @ right
        assert float(total[0, 0]) == 42


def test_one_element_does_not_keep_its_large_array_for_long():
    with counted() as used:
        firsts = [ga.wait(ga.full(MEGABYTE, float(i)))[0] for i in range(30)]
    assert used["peak_bytes"] <= 7 * 8 * MEGABYTE
    assert [float(first) for first in firsts] == list(range(30))


ROW = np.ones(4)


@pytest.mark.parametrize(
    "note",
    [lambda x: x[0], lambda x: x[:10].copy(), lambda x: x.max(), lambda x: x[:4, None] - ROW],
    ids=["element", "slice", "reduction", "expanded"],
)
def test_a_log_of_small_values_does_not_keep_every_round(note):
    def program(x):
        log = []
        for _ in range(60):
            x = x * 0.5 + 1
            log.append(note(x))
        return log

    host = sample(MEGABYTE // 8, "f8")
    with room_for(5 * MEGABYTE):
        for got, want in zip(program(ga.asarray(host)), program(host), strict=True):
            assert_same(got, want)


def test_what_only_pending_values_hold_is_given_up_before_memory_runs_out():
    with room_for(100 * MEGABYTE):
        first = ga.wait(ga.ones(10 * MEGABYTE, "u1"))[0]
        assert ga.empty(95 * MEGABYTE, "u1").nbytes == 95 * MEGABYTE
    assert int(first) == 1


LEAK_CHECK = """
    import ctypes, gc, sys
    import numpy as np
    import gpuarr as ga

    class Heap(ctypes.Structure):
        _fields_ = [("before", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t),
                    ("after", ctypes.c_size_t * 2)]

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Heap
    host = np.arange(12.0).reshape(3, 4)
    watched = [host, np.dtype("f8"), np.dtype("f4"), ga.ndarray, ga.add, ga.default_device()]

    def twenty_five_operations():
        a = ga.asarray(host)
        b = (a * 2 + host).T.copy()
        b[1:] += b[:-1]
        held = a[1, 2] - a.sum(axis=0)
        a[0] = [1, 2, 3, 4]
        ga.add(a, 1, out=a, where=a > 3)
        quotient, _ = divmod(a, 2.0)
        float((quotient @ b).astype("f4").reshape(-1).max())
        bytes(memoryview(held))
        for mistake in (lambda: a + b, lambda: a[9], lambda: a.sum(axis=5)):
            try:
                mistake()
            except (ValueError, IndexError):
                pass

    def measure(rounds):
        for _ in range(rounds):
            twenty_five_operations()
        ga.synchronize()
        gc.collect()
        return (ga.stats()["bytes_in_use"], [sys.getrefcount(each) for each in watched],
                sys.getallocatedblocks(), mallinfo().in_use)

    first, second = measure(300), measure(4000)
    assert second[:2] == first[:2], (first, second)
    assert second[2] - first[2] < 500, (first, second)
    assert second[3] - first[3] < 60_000, (first, second)
"""


@pytest.mark.standin
def test_a_hundred_thousand_operations_leak_nothing():
    outcome = run_python(LEAK_CHECK, timeout=400)
    assert outcome.returncode == 0, outcome.stderr


@pytest.mark.on_device
def test_rows_are_shifted_with_no_room_for_a_second_array():
    want = sample((8, MEGABYTE // 8), "f8")
    rows, last = ga.array(want), ga.array(want[0])

    def shift(rows, last):
        for step in range(5):
            rows[:-1] = rows[1:]
            rows[-1] = last * step

    with room_for(want.nbytes * 15 // 16):  # NumPy, too, copies what overlaps
        shift(rows, last)
        ga.wait(rows)
    shift(want, want[0].copy())
    assert_same(rows, want)
