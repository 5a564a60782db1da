"""Pinned host arrays, and the transfers that go on beside other work."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gpu_scripts import check
from support import ON_STANDIN, assert_same, budgets, counted

import gpuarr as ga
from gpuarr import _core
from gpuarr.cuda import Stream

if ON_STANDIN:
    import standin

pytestmark = pytest.mark.standin

# On a real GPU, a copy must last long enough for a missing wait to show.
SIDE = 48 if ON_STANDIN or ga.default_device() == "cpu" else 1536
HOST = (np.arange(SIDE * SIDE) % 13).astype(np.float32).reshape(SIDE, SIDE)
ROWS = np.array([3, 1, 2])

UPLOADS, DOWNLOADS, KERNELS = "cuMemcpyHtoD", "cuMemcpyDtoH", "cuLaunchKernel"


def pinned(values):
    array = ga.empty_like_pinned(values)
    array[...] = values
    return array


def start_upload(values=HOST):
    return ga.asarray(pinned(values), blocking=False)


def start_download(array):
    return ga.asnumpy(array, ga.zeros_like_pinned(array), blocking=False)


@pytest.fixture(autouse=True)
def _idle():
    gc.collect()
    ga.synchronize()


# ---- The arrays ----


@pytest.mark.parametrize("shape", [(), 5, (2, 3), (0, 3), [2, 1, 4]])
@pytest.mark.parametrize("dtype", [float, "?", "c8", ">i2", "U", "i1,f8", "(2,)i4"])
@pytest.mark.parametrize("order", "CF")
def test_a_pinned_array_is_numpys(shape, dtype, order):
    ga.empty_pinned(shape, dtype, order).fill(1)  # its memory is the next to be handed out
    got, want = ga.zeros_pinned(shape, dtype, order), np.zeros(shape, dtype, order)
    assert type(got) is np.ndarray and got.flags.writeable and got.flags.aligned
    assert (got.dtype, got.flags.f_contiguous) == (want.dtype, want.flags.f_contiguous)
    assert np.array_equal(got, want)


@pytest.mark.parametrize("xp", [np, ga])
def test_an_array_like_another(xp):
    model = xp.ones((3, 4), "i2").T
    with counted() as growth:
        same = ga.zeros_like_pinned(model)
        other = ga.empty_like_pinned(model, "f4", "C", shape=(2, 5))
    assert growth["bytes_downloaded"] == 0
    assert (same.shape, same.dtype, same.flags.fnc, same.any()) == ((4, 3), "i2", True, False)
    assert (other.shape, other.dtype, other.flags.c_contiguous) == ((2, 5), "f4", True)


def test_bad_arguments_are_named():
    for kind, message, call in [
        (ValueError, "negative dimensions", lambda: ga.empty_pinned((-2, -3))),
        (TypeError, "Python objects", lambda: ga.empty_pinned(3, object)),
        (TypeError, "integer", lambda: ga.empty_pinned(2.5)),
        (ValueError, "'C' or 'F'", lambda: ga.empty_pinned(3, order="X")),
        (ValueError, "index-sized", lambda: ga.empty_pinned((2**40, 2**40))),
        (TypeError, "blocking must be", lambda: ga.asarray(HOST, blocking="no")),
        (TypeError, "blocking must be", lambda: ga.asnumpy(ga.ones(3), blocking=None)),
        (ValueError, "out has shape", lambda: ga.ones(3).get(ga.empty_pinned(4), blocking=False)),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_what_no_device_holds_stays_with_numpy():
    assert ga.asarray(["a"], blocking=False).tolist() == ["a"]


@pytest.mark.standin_only
def test_pinned_memory_is_reused_and_given_back():
    ga.free_memory()
    before, calls = standin.live()["pinned_bytes"], standin.calls("cuMemHostAlloc")
    for _ in range(3):
        view = ga.empty_pinned(1000, "u1")[10:]
        ga.free_memory()
        view[:] = 1
        del view
    assert standin.calls("cuMemHostAlloc") == calls + 1
    ga.empty_pinned(65 << 20, "u1")
    ga.empty_pinned(7, "u1")
    assert standin.live()["pinned_bytes"] == before + 7
    with standin.failing("cuMemHostAlloc", times=None):
        with pytest.raises(MemoryError, match="out of pinned host memory"):
            ga.empty_pinned(8, "u1")
    assert standin.live()["pinned_bytes"] == before


@pytest.mark.standin_only
def test_a_transfer_lets_go_of_its_pinned_memory():
    def pinned_after_a_round_trip():
        start_download(start_upload())
        ga.free_memory()
        return standin.live()["pinned_bytes"]

    assert pinned_after_a_round_trip() == pinned_after_a_round_trip()


# ---- Values ----

LAYOUTS = {
    "whole": lambda a: a,
    "transposed": lambda a: a.T,
    "rows": lambda a: a[5:-5],
    "strided": lambda a: a[::2, ::-1],
    "one element": lambda a: a[1, 2, ...],
    "empty": lambda a: a[:0],
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_any_part_goes_up_and_down(layout, dtype):
    x = ga.asarray(layout(pinned(HOST)), dtype, blocking=False)
    out = ga.zeros_pinned(HOST.shape, dtype)
    assert ga.asnumpy(layout(ga.asarray(HOST) + 1), layout(out), blocking=False).base is out.base
    ga.synchronize()
    want = np.zeros(HOST.shape, dtype)
    layout(want)[...] = layout(HOST) + 1
    assert np.array_equal(out, want)
    assert_same(x, layout(HOST).astype(dtype))


def test_pageable_memory_blocks():
    host, out = HOST.copy(), np.zeros_like(HOST)
    x = ga.asarray(host, blocking=False)
    host[...] = -1
    assert np.array_equal(x.get(out, blocking=False), HOST)
    assert np.array_equal(ga.asnumpy(x, blocking=False), HOST)


def test_blocking_is_the_default_with_pinned_memory():
    host = pinned(HOST)
    x = ga.asarray(host)
    host[...] = -1
    assert np.array_equal(x.get(host), HOST)


def replayed(xp, a):
    return a + 1 if xp is np else ga.capture(lambda: a + 1)()


def written(key, value=7):
    def write(xp, a):
        a[key] = value
        return a

    return write


def written_on_host_copy(xp, a):
    for _ in range(20):
        a[-1, -1] += 1
    return a


USES = {
    "download": lambda xp, a: a,
    "element": lambda xp, a: a[-1, -1],
    "kernel": lambda xp, a: a[::-1] * 2,
    "reduction": lambda xp, a: a.max(),
    "gather": lambda xp, a: a[xp.asarray(ROWS)],
    "left factor": lambda xp, a: a @ xp.eye(SIDE, dtype="f4"),
    "right factor": lambda xp, a: xp.eye(SIDE, dtype="f4") @ a,
    "routine": lambda xp, a: a.cumsum(axis=1),
    "replay": replayed,
    "element write": written((-1, -1)),
    "host copy": written_on_host_copy,
    "partial write": written(np.s_[-1, ::2]),
    "host write": written(-1, np.ones(SIDE, "f4")),
    "scatter": written(ROWS),
    "in place": lambda xp, a: xp.add(a, 1, out=a),
    "product in place": lambda xp, a: xp.matmul(HOST * 0, HOST, out=a),
    "routine in place": lambda xp, a: (a[1:2].sort(axis=1), a)[1],
}


@pytest.mark.usefixtures("library_products")
@pytest.mark.parametrize("small_size", [0, 64])
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_use_waits_for_the_upload(use, small_size):
    with budgets(small_size=small_size):
        assert np.array_equal(ga.asnumpy(use(ga, start_upload())), use(np, HOST.copy()))


@pytest.mark.usefixtures("library_products")
@pytest.mark.parametrize("small_size", [0, 64])
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_download_has_the_values_of_its_call(use, small_size):
    with budgets(small_size=small_size):
        x = ga.asarray(HOST)
        out = start_download(x)
        assert np.array_equal(ga.asnumpy(use(ga, x) + 0), use(np, HOST.copy()))
        ga.synchronize()
    assert np.array_equal(out, HOST)


@pytest.mark.gpu
def test_a_users_kernel_waits_before_it_writes():
    source = 'extern "C" __global__ void spoil(float *x, int last) { x[last] = -1; }'
    spoil = ga.RawKernel(source, "spoil")
    spoil.compile()
    x = ga.wait(ga.asarray(HOST))
    out = start_download(x)
    spoil((1,), (1,), (x, np.int32(x.size - 1)))
    assert x.min() == -1
    ga.synchronize()
    assert np.array_equal(out, HOST)


def test_transfers_through_one_host_array_keep_their_order():
    host = pinned(HOST)
    for blocking in False, True, False:
        x = ga.asarray(host, blocking=blocking)
        ga.asnumpy(ga.zeros_like(x), host, blocking=blocking)
        ga.asnumpy(x + 1, host, blocking=False)
    assert_same(ga.asarray(host, "f8"), HOST.astype("f8") + 3)


@pytest.mark.parametrize(
    "wait",
    [
        ga.synchronize,
        lambda: ga.wait(None),
        lambda: ga.Device().synchronize(),
        lambda: Stream().synchronize(),
        lambda: Stream.null.record().synchronize(),
        lambda: any(Stream.null.done for _ in range(10**9)),
        lambda: any(event.done for event in [Stream.null.record()] for _ in range(10**9)),
    ],
)
def test_a_wait_covers_both_directions(wait):
    host = pinned(HOST)
    x = ga.asarray(host, blocking=False)
    wait()
    host[...] = -1
    out = start_download(x)
    wait()
    assert np.array_equal(out, HOST)


@pytest.mark.on_device
def test_a_pipeline_of_many_batches():
    hosts = [pinned(HOST[: SIDE // 4] + step) for step in range(40)]
    with counted() as growth:
        outs = [start_download(ga.asarray(host, blocking=False) * 2) for host in hosts]
        ga.synchronize()
    assert all(np.array_equal(out, host * 2) for out, host in zip(outs, hosts))
    assert growth["bytes_uploaded"] == growth["bytes_downloaded"] == 40 * hosts[0].nbytes
    assert growth["bytes_in_use"] == 0


def test_threads_transfer_at_once():
    device = ga.default_device()

    def round_trips(step):
        with device:
            outs = [start_download(start_upload(HOST[:9] + step) * 2) for _ in range(10)]
            Stream.null.record().synchronize()
        return all(np.array_equal(out, (HOST[:9] + step) * 2) for out in outs)

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(round_trips, range(6)))


def test_a_profile_and_a_capture_take_the_argument():
    host, out = pinned(HOST), ga.zeros_like_pinned(HOST)

    def round_trip(values):
        return ga.asnumpy(ga.asarray(values, blocking=False) + 1, out, blocking=False)

    with budgets(small_size=0), ga.profile() as profile:
        round_trip(host)
    assert {"upload", "download"} <= {launch.name for launch in profile.launches}
    assert np.array_equal(out, HOST + 1)
    ga.capture(round_trip, host)(host + 1)
    ga.synchronize()
    assert np.array_equal(out, HOST + 2)


# ---- Dropping ----


def test_a_dropped_host_array_is_not_reused_during_its_transfer():
    x = start_upload()
    start_download(x * 2)
    others = [pinned(-HOST) for _ in range(3)]
    ga.free_memory()
    assert_same(x, HOST)
    assert all(np.array_equal(other, -HOST) for other in others)


def test_a_dropped_device_array_is_not_reused_during_its_transfer():
    host = pinned(HOST)
    ga.asarray(host, blocking=False)
    out = start_download(ga.asarray(HOST))
    others = [ga.full_like(HOST, -1) for _ in range(3)]
    ga.evaluate(others)
    assert all((other.get() == -1).all() for other in others)
    ga.synchronize()
    assert np.array_equal(out, HOST)
    assert all((other.get() == -1).all() for other in others)


@pytest.mark.gpu
@pytest.mark.parametrize("pools", [True, False] if ON_STANDIN else [True])
def test_a_process_ends_quietly_with_transfers_under_way(pools):
    check(f"""
        if not {pools}:
            standin.configure(pools=False)
        up, down = ga.zeros_pinned(1 << 21), ga.empty_pinned(1 << 21)
        for step in range(3):
            ga.asarray(up, blocking=False)
            ga.asnumpy(ga.asarray(up, blocking=False), down, blocking=False)
        ga.synchronize()
        assert not down.any()
        x = ga.asarray(up, blocking=False)
        x.get(down, blocking=False)
    """)


# ---- What waits for what ----


@pytest.mark.standin_only
@pytest.mark.on_device
def test_an_upload_does_not_wait_for_the_last_batch():
    hosts = [pinned(HOST + step) for step in range(2)]
    with standin.held():
        results = []
        for host in hosts:
            results.append(ga.asarray(host, blocking=False) * 2)
            ga.evaluate(results)
    standin.advance(blocking=False)
    assert (standin.queued(UPLOADS), standin.queued(KERNELS)) == (0, 2)
    assert_same(results[1], (HOST + 1) * 2)


@pytest.mark.standin_only
@pytest.mark.on_device
def test_uploads_lead_the_kernels_by_a_few_batches_at_most():
    host = pinned(HOST)
    with standin.held():
        for _ in range(10):
            ga.evaluate(ga.asarray(host, blocking=False) * 2)
    standin.advance(blocking=False)
    assert (standin.queued(UPLOADS), standin.queued(KERNELS)) == (0, 3)


@pytest.mark.standin_only
@pytest.mark.on_device
def test_kernels_wait_for_no_transfer_that_they_cannot_race_with():
    x = ga.wait(ga.asarray(HOST))
    with standin.held():
        following = start_upload()
        outs = [start_download(x), start_download(x + 1)]
        event = Stream.null.record()
        y = x * 2
        ga.evaluate(y)
    standin.advance(blocking=True)
    assert [standin.queued(name) for name in (UPLOADS, DOWNLOADS, KERNELS)] == [1, 2, 0]
    assert y.max() == 24
    assert standin.queued(UPLOADS) == 1
    event.synchronize()
    assert standin.queued(UPLOADS) == standin.queued(DOWNLOADS) == 0
    assert np.array_equal(outs, [HOST, HOST + 1])
    assert_same(following, HOST)


@pytest.mark.standin_only
@pytest.mark.on_device
def test_another_library_meets_no_transfer():
    x = start_upload()
    out = start_download(ga.asarray(HOST))
    _core.share(x)
    standin.advance(blocking=True)
    assert (standin.queued(UPLOADS), standin.queued(DOWNLOADS)) == (0, 1)
    ga.synchronize()
    with counted() as growth:
        x.get(out, blocking=False)
    assert growth["launches"] == 1  # a copy that no other library knows


@pytest.mark.standin_only
def test_one_pinned_array_serves_both_gpus():
    host = ga.zeros_like_pinned(HOST)
    ga.asarray(HOST, device=0).get(host, blocking=False)
    assert_same(ga.asarray(host, device=1, blocking=False), HOST)


@pytest.mark.standin_only
@pytest.mark.on_device
def test_a_failed_call_of_the_driver_loses_nothing():
    host, out, x = pinned(HOST), ga.zeros_like_pinned(HOST), ga.asarray(HOST)

    def round_trip():
        ga.asarray(host, blocking=False)
        ga.asnumpy(ga.asarray(host, blocking=False) + x, out, blocking=False)
        Stream.null.record().synchronize()

    def usage():
        ga.synchronize()
        ga.free_memory()
        return standin.live() | {"modules": None}

    # Each segment of the ring, and each place for a transfer, makes its event once.
    for _ in range(5):
        ga.asarray(np.zeros(512 << 10, np.uint8))
    ga.synchronize()
    with standin.held():
        for _ in range(16):
            ga.asarray(host, blocking=False)
    round_trip()
    before = usage()
    for names in "cuEvent[CRQ]*", "cuStream[WQ]*", "cuMemcpy*", "cuMemAlloc*":
        for nth in range(1, 1000):
            out[...] = 0
            with standin.failing(names, nth=nth, error=999) as outcome:
                try:
                    round_trip()
                    assert np.array_equal(out, HOST * 2)
                except ga.DeviceError as error:
                    assert "code 999" in str(error)
            heir = ga.full_like(HOST, 7)
            assert heir.get().min() == ga.wait(heir).get().max() == 7
            del heir
            assert usage() == before, (names, nth)
            standin.assert_clean()
            if outcome.count == 0:
                break
        assert nth > 2


@pytest.mark.standin_only
def test_memory_behind_a_download_comes_back_when_it_runs_out():
    check("""
        standin.configure(device_bytes=64 << 20)
        outs = [ga.zeros_pinned(3 << 20) for _ in range(3)]
        for step, out in enumerate(outs):
            ga.asarray(np.full(out.size, step, float)).get(out, blocking=False)
        ga.free_memory()
        assert ga.Device().mem_info[0] == 64 << 20
        assert [out[-1] for out in outs] == [0, 1, 2]
        with raises(MemoryError, "out of memory on cuda:0"):
            ga.asarray(ga.empty_pinned(9 << 20), blocking=False)
        standin.assert_clean()
    """)


@pytest.mark.on_device
def test_copies_of_host_data_wait_for_a_download():
    out = start_download(ga.array(HOST))
    ga.asnumpy(HOST + 1, out)
    ga.synchronize()
    assert_same(out, HOST + 1)
    assert_same(ga.asnumpy(start_download(ga.array(HOST))), HOST)
    assert_same(ga.asarray([start_download(ga.array(HOST))]), HOST[None])
