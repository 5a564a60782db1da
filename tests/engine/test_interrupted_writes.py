"""A failure among the launches of deferred writes loses none of them, and repeats none."""

import contextlib
import gc
import itertools

import pytest
from costs import whole_numbers
from support import assert_same, counted

import gpuarr as ga
from gpuarr import _core

pytestmark = pytest.mark.on_device


def in_parts(x, y):
    """Several launches in place, none of which may run twice."""
    x *= 2
    x[1:-1, 1:-1] += y[1:-1, 1:-1]
    x[0] -= 1
    x[:, -1] += 3


def two_arrays_in_parts(x, y):
    in_parts(x, y)
    y += x


def in_a_cycle(x, y):
    x[1:], y[1:] = y[:-1] + 1, x[:-1] * 2


def read(arrays):
    pass


def read_the_other_first(arrays):
    arrays.reverse()


def drop(arrays):
    del arrays[0]


def drop_both(arrays):
    arrays.clear()


def update(arrays):
    arrays[0] += 7


def overwrite(arrays):
    arrays[0][...] = 5


def write_a_part(arrays):
    arrays[0][4:6, 3] = -1
    arrays[0][1:] *= 3


def overwrite_the_source(arrays):
    arrays[1][...] = 0


def scatter(arrays):
    arrays[0][[3, 1]] = 9


def derive_and_drop(arrays):
    arrays[0] = arrays[0][1:].T * 2


def sort(arrays):
    arrays[1].sort()


@contextlib.contextmanager
def failing_allocations(skip):
    ga.free_memory()  # so that the CPU's launches must each find scratch memory
    _core.fail_allocations(skip, 10**9)
    try:
        yield
    finally:
        _core.fail_allocations(0, 0)


def failing_launches(skip):
    import standin

    return standin.failing("cuLaunchKernel", nth=skip + 1, error=701, times=None)


def is_interrupted(failing, skip, arrays):
    try:
        with failing(skip):
            ga.wait(arrays)
    except (MemoryError, ga.DeviceError):
        return True
    return False


@pytest.mark.parametrize(
    "afterwards",
    [
        read, read_the_other_first, drop, drop_both, update, overwrite, write_a_part,
        overwrite_the_source, scatter, derive_and_drop, sort,
    ],
)  # fmt: skip
@pytest.mark.parametrize("writes", [in_parts, two_arrays_in_parts, in_a_cycle])
@pytest.mark.parametrize(
    "failing", [failing_allocations, pytest.param(failing_launches, marks=pytest.mark.standin_only)]
)
def test_each_write_happens_once(failing, writes, afterwards):
    device = "cpu" if failing is failing_allocations else None  # a GPU's launch allocates nothing
    hosts = whole_numbers(2, (20, 30))
    want = [host.copy() for host in hosts]
    writes(*want)
    afterwards(want)
    gc.collect()
    in_use = ga.stats()["bytes_in_use"]
    has_stopped_midway = False
    for skip in itertools.count():
        arrays = [ga.array(host, device=device) for host in hosts]
        writes(*arrays)
        with counted() as used:
            has_failed = is_interrupted(failing, skip, arrays)
        has_stopped_midway |= has_failed and used["launches"] > 0
        is_interrupted(failing, 0, arrays)  # a second failure meets what the first has left
        afterwards(arrays)
        for i, expected in enumerate(want):
            assert_same(arrays[i], expected)
        assert_same(ga.array(hosts[0], device=device) + 1, hosts[0] + 1)
        if not has_failed:
            break
    del arrays
    assert has_stopped_midway
    assert ga.stats()["bytes_in_use"] == in_use


@pytest.mark.parametrize(
    "failing", [failing_allocations, pytest.param(failing_launches, marks=pytest.mark.standin_only)]
)
def test_a_capture_does_not_take_over_the_launches_that_are_left(failing):
    device = "cpu" if failing is failing_allocations else None
    hosts = whole_numbers(3, (20, 30))
    want = [host.copy() for host in hosts]
    in_parts(*want[:2])
    has_stopped_midway = False
    for skip in itertools.count():
        x, y, other = (ga.array(host, device=device) for host in hosts)
        in_parts(x, y)
        with counted() as used:
            has_failed = is_interrupted(failing, skip, [x])
        has_stopped_midway |= has_failed and used["launches"] > 0
        graph = ga.capture(lambda a: a + 1, other)
        for _ in range(3):
            assert_same(x + 0, want[0])
            assert_same(graph(other), want[2] + 1)
        if not has_failed:
            break
    assert has_stopped_midway
