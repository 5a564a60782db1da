"""gpuarr.cuda: devices, events and streams as CuPy's programs use them."""

import copy
import gc
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gpu_scripts import check
from support import ON_STANDIN, assert_same, counted, run_python

import gpuarr as ga
from gpuarr.cuda import Device, Event, Stream, get_current_stream, get_elapsed_time

if ON_STANDIN:
    import standin

pytestmark = [pytest.mark.standin, pytest.mark.on_device]

HOST = np.arange(1000)


@pytest.fixture
def x():
    ga.synchronize()
    return ga.wait(ga.asarray(HOST))


@pytest.fixture(autouse=True)
def _no_event_outlives_its_test():
    yield
    gc.collect()


def in_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_the_module_is_loaded_at_its_first_use():
    process = run_python("""
        import sys, gpuarr as ga
        ga.ones(3)
        assert "gpuarr.cuda" not in sys.modules
        assert ga.cuda.stream.Stream is ga.cuda.Stream
    """)
    assert process.returncode == 0, process.stderr


def test_a_device_has_cupys_names(x):
    device = Device()
    assert device is Device(None) is Device(device.id) is x.device is ga.default_device()
    assert device.id == device.index
    free, total = device.mem_info
    assert 0 < free <= total
    assert Device("cpu").compute_capability is None
    assert device.kind == "cpu" or int(device.compute_capability) >= 50


def test_use_selects_a_device_for_one_thread():
    check("""
        first, cpu = ga.zeros(3).device, ga.Device("cpu")
        seen = []
        def work():
            seen.extend([ga.zeros(3).device, cpu.use(), ga.zeros(3).device, ga.cuda.Device()])
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        assert seen == [first, cpu, cpu, cpu] and ga.zeros(3).device is first
        with first:
            cpu.use()
            assert ga.zeros(3).device is cpu
        assert ga.zeros(3).device is first
        cpu.use()
        with first:
            assert ga.zeros(3).device is first
        assert ga.zeros(3).device is cpu
        ga.set_default_device(first)
        assert ga.zeros(3).device is first
    """)


@pytest.mark.parametrize(
    "ask",
    [
        lambda: Event().record(),
        lambda: Event(disable_timing=True).record(Stream()),
        lambda: Stream.null.record(),
        lambda: Stream().synchronize(),
        lambda: Stream().done,
        lambda: Device().synchronize(),
    ],
)
def test_pending_arrays_and_writes_are_started(x, ask):
    written = ga.wait(x.copy())
    held = x * 2
    written += 1
    ask()
    with counted() as growth:
        assert_same(held, HOST * 2)
        assert_same(written, HOST + 1)
    assert growth["launches"] == 0


def test_another_devices_work_stays_pending(x):
    if x.device == "cpu":
        pytest.skip("needs two devices")
    held = x * 2
    with counted() as growth, Device("cpu"):
        Event().record()
        Device().synchronize()
    assert growth["launches"] == 0
    assert_same(held, HOST * 2)


def test_dropped_results_are_computed_while_a_timing_event_exists(x):
    def launches(**options):
        start, end = Event(**options), Event(**options)
        start.record()
        with counted() as growth:
            for _ in range(3):
                (x + 1) * 2
            end.record()
        return growth["launches"]

    assert launches() == 3
    assert launches(disable_timing=True) == 0


def test_what_is_dropped_last_goes_with_the_last_timing_event():
    with counted() as growth:
        event = Stream.null.record()
        ga.wait(ga.asarray(HOST)) * 2
        del event
    assert growth["launches"] == growth["bytes_in_use"] == 0


def test_elapsed_times_are_milliseconds_and_add_up():
    began = time.perf_counter()
    events = []
    for _ in range(3):
        events.append(Stream.null.record())
        events[-1].synchronize()
        time.sleep(0.002)
    first, second, whole = (
        get_elapsed_time(events[a], events[b]) for a, b in ((0, 1), (1, 2), (0, 2))
    )
    assert 1 < first < whole < 2e3 * (time.perf_counter() - began)
    assert first + second == pytest.approx(whole, abs=0.01)


def test_an_event_can_be_recorded_again(x):
    start, end = Event(), Event()
    assert start.done
    start.synchronize()
    Stream().wait_event(start)
    for step in range(3):
        start.record()
        y = x + step
        assert Stream().record(end) is end
        assert get_elapsed_time(start, end) >= 0
        assert start.done and end.done
        assert_same(y, HOST + step)


def test_all_is_done_after_a_synchronize(x):
    stream = Stream(non_blocking=True)
    y = x + 1
    event = stream.record()
    stream.synchronize()
    assert stream.done and event.done
    assert_same(y, HOST + 1)


@pytest.mark.standin_only
def test_an_event_is_done_only_after_its_work(x):
    with standin.held():
        y = x + 1
        event = Stream.null.record()
        z = y * 2
        assert not event.done and not Stream.null.done
    event.synchronize()
    assert standin.queued("cuLaunchKernel") == 1
    assert_same(z, (HOST + 1) * 2)


@pytest.mark.standin_only
@pytest.mark.parametrize("other", ["cuda:1", "cpu"])
def test_a_stream_waits_for_another_devices_event(x, other):
    y = x + 1
    event = Stream.null.record()
    with Device(other):
        stream = Stream()
    stream.wait_event(event)
    stream.synchronize()
    assert standin.queued("cuLaunchKernel") == 0
    with pytest.raises(ValueError, match=f"two devices, cuda:0 and {other}"):
        get_elapsed_time(event, stream.record())
    assert_same(y, HOST + 1)


@pytest.mark.standin_only
def test_events_are_destroyed():
    before = standin.live()["events"]
    event = Event()
    for _ in range(5):
        event.record()
    with standin.failing("cuEventRecord", error=999), pytest.raises(ga.DeviceError):
        event.record()
    assert standin.live()["events"] == before + 1
    del event
    assert standin.live()["events"] == before


def test_the_current_stream_belongs_to_a_thread():
    outer, inner = Stream(), Stream()
    assert get_current_stream() is Stream.null == Stream(null=True) != outer != inner
    assert (outer.device_id, Stream.null.device_id) == (Device().id, -1)
    with outer as entered:
        assert entered is get_current_stream() is get_current_stream(Device().id) is outer
        assert in_new_thread(get_current_stream) is Stream.null
        with inner:
            assert get_current_stream() is inner
        assert get_current_stream() is outer
        assert inner.use() is get_current_stream() is inner
    assert get_current_stream() is Stream.null


def test_streams_need_no_events_between_them(x):
    parts = []
    for step in range(4):
        with Stream(non_blocking=True):
            parts.append(x * step)
            ga.evaluate(parts)
    with Stream(non_blocking=True):
        assert_same(sum(parts), HOST * 6)


def test_threads_time_their_own_work(x):
    device = x.device
    barrier = threading.Barrier(3)

    def work(step):
        device.use()
        barrier.wait()
        start = Stream.null.record()
        x * step
        y = x + step
        return get_elapsed_time(start, Stream.null.record()) >= 0 and (y.get() == HOST + step).all()

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(work, range(3)))
    ga.cuda.Device().synchronize()


def test_misuse_is_named():
    recorded, untimed = Stream.null.record(), Stream.null.record(Event(disable_timing=True))
    for kind, message, call in [
        (ValueError, "start event was never recorded", lambda: get_elapsed_time(Event(), recorded)),
        (ValueError, "end event was never recorded", lambda: get_elapsed_time(recorded, Event())),
        (ValueError, "disable_timing", lambda: get_elapsed_time(recorded, untimed)),
        (ValueError, "between processes", lambda: Event(interprocess=True)),
        (TypeError, "Event, not float", lambda: get_elapsed_time(recorded, 1.0)),
        (TypeError, "Event, not Stream", lambda: Stream().wait_event(Stream())),
        (TypeError, "Event, not int", lambda: Stream().record(0)),
        (TypeError, "Stream or None, not int", lambda: Event().record(0)),
        (TypeError, "copied or pickled", lambda: copy.copy(recorded)),
        (TypeError, "copied or pickled", lambda: pickle.dumps(recorded)),
        (TypeError, "copied or pickled", lambda: pickle.dumps(Stream())),
        (ValueError, "unknown device", lambda: get_current_stream(99)),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_a_capture_takes_streams_and_refuses_events(x):
    stream = Stream()

    def double(value):
        with stream:
            return value * 2

    assert_same(ga.capture(double, x)(x + 1), (HOST + 1) * 2)
    with pytest.raises(ValueError, match="captured cannot use events"):
        ga.capture(lambda value: (value * 2, Event().record()), x)


@pytest.mark.gpu
def test_a_forked_child_drops_events_without_the_driver():
    check("""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        event = ga.cuda.Stream.null.record()
        if os.fork() == 0:
            with raises(ga.DeviceError, "forked"):
                event.synchronize()
            del event
            os._exit(0)
        assert os.wait()[1] == 0
    """)


@pytest.mark.gpu
def test_ctrl_c_ends_a_wait_for_an_event():
    check("""
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        keep_busy()
        event = ga.cuda.Stream.null.record()
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with raises(KeyboardInterrupt):
            event.synchronize()
        assert not event.done
        let_finish()
        event.synchronize()
        assert event.done
    """)


def test_what_is_dropped_under_an_event_makes_no_call_run_out_of_memory():
    host = np.ones(100_000)
    event = Stream.null.record()
    ga.set_memory_limit(ga.stats()["bytes_in_use"] + 1.5 * host.nbytes)
    try:
        x = ga.array(host)
        assert (x[:, None] + x).shape == (host.size,) * 2
        assert_same(x[:3] + 1, host[:3] + 1)
        y = x + 1
        del x, y
        assert_same(ga.array(host), host)
    finally:
        ga.set_memory_limit(None)
        del event
