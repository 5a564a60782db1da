"""The GPU's back end under forks, exits, signals, other libraries and failing calls.

Each test has a process of its own, since most of them spoil it.
"""

import os
import textwrap

import pytest
from gpu_scripts import check
from support import ON_STANDIN

pytestmark = [pytest.mark.gpu, pytest.mark.standin]


def test_a_forked_child_is_refused_and_the_parent_goes_on():
    check("""
        import warnings
        warnings.filterwarnings("ignore", "This process .* is multi-threaded")
        x = ga.asarray(host)
        pending = x + x
        if os.fork() == 0:
            for use in x.get, pending.get, lambda: ga.asarray(host), ga._core.cuda_count:
                with raises(ga.DeviceError, "fork", "spawn"):
                    use()
            del x, pending, use
            assert ga.asarray(host, device="cpu").sum() == host.sum()
            sys.exit(0)
        assert os.wait()[1] == 0
        assert (pending.get() == host + host).all()
    """)


def test_exit_with_live_queued_and_pending_arrays():
    check("""
        x = ga.asarray(host)
        queued = x + x
        ga.evaluate(queued)
        pending = queued * 3
        cycle = [x, pending]
        cycle.append(cycle)
    """)


def test_exit_while_a_daemon_thread_uses_the_device():
    check("""
        class UsedLate:
            def __del__(self, error=ga.DeviceError):
                try:
                    self.array.get()
                except error:
                    pass

        def copy_forever(started, large=np.zeros(8 << 20)):
            while True:
                ga.asarray(large)
                started.set()

        sys.late = UsedLate()
        sys.late.array = ga.asarray(host)
        started = threading.Event()
        threading.Thread(target=copy_forever, args=[started], daemon=True).start()
        started.wait()
    """)


def test_ctrl_c_and_other_threads_get_into_a_long_wait():
    check("""
        def interrupt():
            uploads.append(ga.asarray(host))
            os.kill(os.getpid(), signal.SIGINT)

        uploads = []
        x = ga.asarray(host)
        keep_busy()
        with raises(KeyboardInterrupt):
            threading.Timer(0.2, interrupt).start()
            x.get()
        assert ga.stats()["bytes_downloaded"] == 0
        let_finish()
        assert (x.get() == host).all() and (uploads[0].get() == host).all()
    """)


def test_ctrl_c_ends_a_long_copy():
    check("""
        def interrupt_once_begun(*_):
            if out[0] == 1:
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise KeyboardInterrupt

        x = ga.asarray(np.ones(256 << 20, np.uint8))
        # One core, and a page fault for every 4 KiB, make the copy outlast a slab.
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        pages = mmap.mmap(-1, x.size)
        with contextlib.suppress(OSError):
            pages.madvise(mmap.MADV_NOHUGEPAGE)
        out = np.frombuffer(pages, np.uint8)
        signal.signal(signal.SIGALRM, interrupt_once_begun)
        with raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
            ga.asnumpy(x, out=out)
        assert out[-1] == 0
        assert (x[-100:].get() == 1).all()
    """)


CURRENT_CONTEXT = """
        driver = ctypes.CDLL("libcuda.so.1")

        def current():
            context = ctypes.c_void_p()
            assert driver.cuCtxGetCurrent(ctypes.byref(context)) == 0
            return context.value
"""


def test_another_librarys_context_stays_current():
    # The stand-in has primary contexts only, but it has a second device.
    create = (
        "cuDevicePrimaryCtxRetain(pointer, 1)" if ON_STANDIN else "cuCtxCreate_v2(pointer, 0, 0)"
    )
    check(f"""{CURRENT_CONTEXT}
        theirs = ctypes.c_void_p()
        pointer = ctypes.byref(theirs)
        assert driver.cuInit(0) == driver.{create} == driver.cuCtxSetCurrent(theirs) == 0
        arrays = []
        for step in (
            lambda: arrays.append(ga.asarray(np.ones((400, 400)))),
            lambda: ga.wait(arrays[0] + arrays[0]),
            lambda: (arrays[0] @ arrays[0]).get(),
            arrays.clear,
            ga.free_memory,
        ):
            step()
            assert current() == theirs.value
    """)


@pytest.mark.standin_only
def test_using_the_second_gpu_does_not_select_it_for_other_libraries():
    check(f"""{CURRENT_CONTEXT}
        assert (ga.asarray(host, device="cuda:1").get() == host).all()
        assert current() is None
    """)


@pytest.mark.standin_only
@pytest.mark.parametrize(("error", "kind"), [(None, "MemoryError"), (6, "ga.DeviceError")])
def test_each_call_may_fail(error, kind):
    """The nth call fails, for each n in turn, in each step until that has once succeeded."""
    check(
        f"""
        def attempt(step):
            nth = 1
            while nth < 1000:
                with standin.failing(nth=nth, error={error}, times=None):
                    try:
                        return step()
                    except (MemoryError, ga.DeviceError) as error:
                        # What has succeeded may not be called again, so count afresh.
                        nth = nth + 1 if str(error) in seen else 1
                        seen[str(error)] = type(error)
            raise AssertionError("it never succeeded")

        seen = dict()
        matrix = np.arange(400.0 * 400).reshape(400, 400) % 7
        attempt(lambda: ga._core.open_cuda(0))
        x = attempt(lambda: ga.asarray(host))
        a = attempt(lambda: ga.asarray(matrix))
        assert (attempt((x + x).get) == host + host).all()
        assert attempt(a.sum) == matrix.sum()
        assert (attempt(lambda: (a @ a).get()) == matrix @ matrix).all()
        attempt(lambda: x.__iadd__(x))
        attempt(lambda: ga.evaluate(x))
        attempt(ga.free_memory)
        assert (x.get() == host + host).all() and (a.get() == matrix).all()
        assert {kind} in seen.values()
        if {kind} is not MemoryError:  # that is retried, and then names the retry's first call
            for name in "CtxRetain", "PoolCreate", "ModuleLoad", "LaunchKernel", "SetMathMode":
                assert any(name in message for message in seen), name
        standin.assert_clean()
        """,
        env={"GPUARR_CACHE_DIR": ""},
    )


@pytest.mark.standin_only
def test_a_failure_names_its_cause_and_can_be_retried():
    check(
        """
        x = ga.asarray(host)
        a = ga.asarray(np.ones((400, 400)))
        y = x + x
        for name, error, kind, use, *phrases in [
            ("nvrtcCompileProgram", 6, ga.DeviceError, y.get, "NVRTC_ERROR_COMPILATION", "log"),
            ("nvrtcCompileProgram", None, MemoryError, y.get),
            ("cuModuleLoadData", None, MemoryError, y.get, "cuModuleLoadData"),
            ("cuLaunchKernel", 701, ga.DeviceError, y.get, "cuda:0", "cuLaunchKernel", "701"),
            ("cublasCreate", None, MemoryError, lambda: (a @ a).get(), "cublasCreate"),
            ("cublasSetWorkspace", 7, ga.DeviceError, lambda: (a @ a).get(), "INVALID_VALUE"),
            ("cublasGemm*", 13, ga.DeviceError, lambda: (a @ a).get(), "EXECUTION_FAILED"),
        ]:
            with standin.failing(name, error=error, times=None), raises(kind, *phrases):
                use()
        assert (y.get() == host + host).all() and ((a @ a).get() == 400).all()
        assert standin.live()["programs"] == 0 and standin.live()["cublas_handles"] == 1
        standin.assert_clean()
        """,
        env={"GPUARR_CACHE_DIR": ""},
    )


@pytest.mark.standin_only
def test_a_fatal_fault_says_to_restart_and_spares_the_other_gpu():
    check("""
        x = ga.asarray(host)
        other = ga.asarray(host, device="cuda:1")
        standin.fail("cuStreamQuery", error=standin.ILLEGAL_ADDRESS)
        for use in x.get, x.get, lambda: ga.asarray(host):
            with raises(ga.DeviceError, "CUDA_ERROR_ILLEGAL_ADDRESS", "restart"):
                use()
        del x, use
        assert (other.get() == host).all()
    """)


@pytest.mark.standin_only
@pytest.mark.parametrize("pools", [True, False])
def test_freed_memory_serves_a_larger_array(pools):
    check(f"""
        standin.configure(pools={pools}, device_bytes=64 << 20)
        kept = ga.asarray(host)
        for size in 40 << 20, 50 << 20:
            x = ga.asarray(np.ones(size, np.uint8))
            with raises(MemoryError, f"wanted {{size / 1e6:.3g}} MB"):
                ga.asarray(np.ones(size, np.uint8))
            del x
        assert ga.default_device().memory_info()[0] > 60 << 20
        assert ((kept + kept).get() == host + host).all()
        standin.assert_clean()
    """)


@pytest.mark.standin_only
@pytest.mark.parametrize(
    ("setup", "phrases"),
    [
        ("standin.configure(driver_version=11080)", ["too old", "11.8", "525"]),
        ("standin.configure(driver_version=12040)", ["NVRTC 13", "12.4", "[cuda12]"]),
        ("standin.fail('cuInit', error=34)", ["stub", "LD_LIBRARY_PATH"]),
        ("standin.fail('cuInit', error=803)", ["cuInit", "reboot"]),
        ("sys.modules['cuda.pathfinder'] = None", ["NVRTC", "pip install", "CUDA_HOME"]),
    ],
)
def test_an_unusable_installation_gives_the_cure(setup, phrases):
    check(f"""
        {setup}
        with raises(ga.DeviceError, *{phrases}):
            x = ga.asarray(host)
            (x + x).get()
    """)


@pytest.mark.standin_only
def test_spare_blocks_count_as_free():
    check("""
        device = ga.default_device()
        before = device.memory_info()[0]
        blocks = [ga.empty(1 << 17, "u1") for _ in range(8)]
        assert device.memory_info()[0] < before
        del blocks
        standin.drain()
        assert device.memory_info()[0] == before
    """)


LIBRARY_CALLS = """
a = ga.asarray(np.eye(40))
calls = {
    "cublas": lambda: a @ a,
    "cusolver": lambda: ga.linalg.cholesky(a),
    "cufft": lambda: ga.fft.fft(a),
    "curand": lambda: ga.random.Generator(ga.random.MRG32k3a(1)).random(8),
}
"""


@pytest.mark.standin_only
def test_on_a_full_gpu_any_failure_of_a_library_is_a_lack_of_memory():
    check(
        LIBRARY_CALLS
        + textwrap.dedent("""
        for name, code in ("cublas", 1), ("cusolver", 7), ("cufft", 7), ("curand", 203):
            for size, kind in (1 << 30, ga.DeviceError), (200 << 20, MemoryError):
                standin.configure(device_bytes=size)
                with standin.failing(f"{name}*Create*", error=code, times=None), raises(kind):
                    calls[name]()
            with standin.failing(f"{name}*Create*", error=code):
                calls[name]().get()
        """)
    )


@pytest.mark.standin_only
def test_the_pool_makes_room_before_a_call_that_cannot_be_repeated():
    check(
        LIBRARY_CALLS
        + textwrap.dedent("""
        standin.configure(device_bytes=350 << 20)
        for name in "cusolver", "cufft", "curand":
            for size, trims in (1 << 20, 0), (100 << 20, 1):
                ga.wait(ga.empty(size, "u1"))
                before = standin.calls("cuMemPoolTrimTo")
                calls[name]()
                assert standin.calls("cuMemPoolTrimTo") - before == trims, (name, size)
        """)
    )


@pytest.mark.real_gpu
@pytest.mark.parametrize("name", ["cublas", "cusolver", "cufft", "curand"])
def test_a_library_starts_when_the_pool_holds_all_memory(name):
    if "PYTEST_XDIST_WORKER" in os.environ:
        pytest.skip("a full GPU would starve the other workers")
    check(
        LIBRARY_CALLS
        + textwrap.dedent(f"""
        float((a + 1).sum())
        held = []
        for size in 1 << 32, 1 << 28, 1 << 24:
            with contextlib.suppress(MemoryError):
                while True:
                    held.append(ga.wait(ga.empty(size, "u1")))
        held.clear()
        assert np.isfinite(calls["{name}"]().get()).all()
        """)
    )
