"""Copies between host and device, around each size at which the GPU's back end changes its way."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gpu_scripts import check
from support import run_python

import gpuarr as ga

pytestmark = pytest.mark.standin

KIB = 1 << 10
MIB = 1 << 20

# A slot of the ring, a segment of it, a chunk, and a second lane.
THRESHOLDS = [256, 512 * KIB, MIB, 4 * MIB]
LARGE_CHUNKS = 64 * MIB
SIZES = [1, *(size + step for size in THRESHOLDS for step in (-1, 0, 1)), LARGE_CHUNKS + 1]


def noise(size, seed=0):
    return np.random.default_rng(seed).integers(0, 256, size, dtype=np.uint8)


@pytest.mark.parametrize("size", SIZES)
def test_a_round_trip_keeps_every_byte_and_touches_no_other(size):
    host = noise(size + 3)[3:]
    frame = np.full(size + 12, 7, np.uint8)
    ga.asnumpy(ga.asarray(host), out=frame[5:-7])
    assert np.array_equal(frame[5:-7], host)
    assert (frame[:5] == 7).all()
    assert (frame[-7:] == 7).all()


@pytest.mark.parametrize(("size", "count"), [(8, 9000), (300 * KIB, 12), (5 * MIB, 3)])
def test_the_host_buffer_is_free_at_once(size, count):
    buffer = np.empty(size // 8, np.int64)
    arrays = []
    for value in range(count):
        buffer[:] = value
        arrays.append(ga.asarray(buffer))
    buffer[:] = -1
    assert all((array.get() == value).all() for value, array in enumerate(arrays))


@pytest.mark.parametrize("size", [KIB, 5 * MIB])
def test_copies_keep_their_place_among_kernels(size):
    hosts = [noise(size, seed).view(np.uint64) for seed in range(3)]
    total = ga.asarray(np.zeros_like(hosts[0]))
    for host in hosts:
        # The next upload may get this memory while the kernel that reads it is still queued.
        total += ga.asarray(host)
        ga.evaluate(total)
    assert np.array_equal(total.get(), sum(hosts))


def test_threads_copy_at_once():
    device = ga.default_device()

    def round_trips(seed):
        hosts = [noise(size, seed) for size in (9, 400 * KIB, 5 * MIB, 400 * KIB)]
        return all(np.array_equal(ga.asarray(host, device=device).get(), host) for host in hosts)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(round_trips, range(8)))


@pytest.mark.standin_only
def test_a_small_upload_does_not_wait_for_the_device():
    process = run_python("""
        import numpy as np, gpuarr as ga
        with standin.held():
            arrays = [ga.asarray(np.full(1000, value)) for value in range(20)]
        assert [array.get()[-1] for array in arrays] == list(range(20))
    """)
    assert process.returncode == 0, process.stderr


@pytest.mark.standin_only
def test_a_download_survives_the_ring_going_round_during_its_wait():
    process = run_python("""
        import signal, numpy as np, gpuarr as ga
        def interfere(*_):
            standin.release()
            for _ in range(9):
                ga.asarray(np.zeros(512 << 10, np.uint8))
        x = ga.asarray(np.arange(100))
        signal.signal(signal.SIGALRM, interfere)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        standin.hold()
        assert x.get().tolist() == list(range(100))
        standin.assert_clean()
    """)
    assert process.returncode == 0, process.stderr


@pytest.mark.standin_only
def test_pinned_memory_grows_with_the_copy_and_is_not_essential():
    process = run_python("""
        import os, numpy as np, gpuarr as ga
        def pinned_after(size):
            host = np.arange(size // 8)
            assert np.array_equal(ga.asarray(host).get(), host)
            return standin.live()["pinned_bytes"] >> 20

        with standin.failing("cuMemHostAlloc", times=None):
            assert pinned_after(8) == pinned_after(5 << 20) == 0
        assert pinned_after(1 << 20) == 2
        with standin.failing("cuMemHostAlloc", times=None):
            assert pinned_after(64 << 20) == 2
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        assert pinned_after(64 << 20) == 8
        standin.assert_clean()
    """)
    assert process.returncode == 0, process.stderr


@pytest.mark.standin_only
def test_a_scalar_is_taken_from_the_mailbox_before_its_kernel_is_known_to_have_ended():
    check("""
        ga._core.set_budgets(small_size=0)
        for dtype, queries in ("i1", 1), ("f4", 1), ("i8", 1), ("c8", 2):
            x = ga.wait(ga.asarray(host, dtype))
            with standin.eager():
                before = standin.calls("cuStreamQuery")
                assert x.max() == 99 and x.min() == 0
                assert standin.calls("cuStreamQuery") - before == 2 * queries
        lookalike = 0x7FF5A5C3D2E1B497
        with standin.eager():
            assert (ga.asarray(host) + lookalike).min() == lookalike
        standin.assert_clean()
    """)


@pytest.mark.gpu
def test_scalars_in_a_row_never_take_each_others_mail():
    x = ga.asarray(np.arange(100))
    assert [int((x + step).max()) for step in range(600)] == list(range(99, 699))
