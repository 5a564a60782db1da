"""DLPack, with NumPy and with our own arrays on the other side."""

import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from dlpack_checks import Foreign, delete_without_the_gil, is_freed_soon
from support import DTYPES, assert_same, budgets, run_python, sample

import gpuarr as ga
from gpuarr import _core

HOST = sample((4, 6), "f8")

needs_version_1 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.2.5", reason="NumPy's imports are read-only"
)


class Old(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_goes_both_ways(dtype):
    host = sample((2, 3), dtype)
    assert_same(ga.from_dlpack(host, device=ga.default_device()), host)
    assert_same(ga.from_dlpack(Foreign(ga.asarray(host))), host)
    assert_same(np.from_dlpack(ga.asarray(host, device="cpu")), host)


@needs_version_1
def test_numpy_shares_memory_with_the_cpu_device():
    x = ga.asarray(HOST, device="cpu") + 1
    earlier = x * 2
    view = np.from_dlpack(x[1:, ::2])
    later = x * 2
    view[...] = 0
    assert_same(earlier, (HOST + 1) * 2)
    assert_same(later, (HOST + 1) * 2)
    assert x[1:, ::2].get().tolist() == view.tolist()
    x[...] = 5
    assert (view == 5).all()

    host = HOST.copy()
    y = ga.from_dlpack(host[::-1].T)
    assert y.device == "cpu"
    y += 1
    assert_same(host, HOST + 1)


@pytest.mark.standin
@pytest.mark.parametrize("wrap", [Foreign, Old, lambda x: x], ids=["new", "old", "own"])
def test_an_export_that_comes_back_overlaps_safely(wrap):
    host = np.arange(3000.0)
    x = ga.asarray(host)
    y = ga.from_dlpack(wrap(x), copy=False)
    y[1:] = x[:-1]
    host[1:] = host[:-1]
    assert_same(x, host)


@pytest.mark.standin
def test_what_cannot_be_shared_is_copied_or_refused():
    x = ga.asarray(HOST)
    read_only = ga.broadcast_to(x, (2, 4, 6))
    assert not ga.from_dlpack(Foreign(read_only))._writeable
    assert_same(ga.from_dlpack(Old(read_only)), read_only)
    assert_same(ga.from_dlpack(Foreign(read_only[:, ::-1])), read_only[:, ::-1])
    assert_same(ga.from_dlpack(Foreign(x[::-1], copy=True)), HOST[::-1])
    assert_same(ga.from_dlpack(Foreign(x[:0])), HOST[:0])
    with pytest.raises(BufferError, match="read-only"):
        read_only.__dlpack__(copy=False)
    for copy in (False, None):  # an unasked copy would swallow writes
        with pytest.raises(BufferError, match=r"negative strides.*x\.copy\(\)"):
            x[::-1].__dlpack__(copy=copy)
    scalar = x[0, 0]
    ga.from_dlpack(Foreign(scalar))[...] = 0
    ga.from_dlpack(Foreign(x), copy=True)[...] = 0
    assert_same(scalar, HOST[0, 0])
    assert_same(x, HOST)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_scalar_is_taken_on_its_device(dtype):
    host = sample(3, dtype)
    x = ga.asarray(host)
    assert_same(ga.from_dlpack(x[1]), host[1])
    if dtype.kind != "b":  # a bool is NumPy's own
        taken = ga.from_dlpack(Foreign(x[1]))
        assert_same(taken, host[1, ...])
        assert (taken.device, ga.get_array_module(x[1])) == (x.device, ga)


@pytest.mark.parametrize("size", [8, 100_000])
def test_small_work_loses_no_write_to_shared_memory(size):
    with budgets(small_size=64):
        x = ga.asarray(np.zeros(size)) + 0
        x[0] = 1
        shared = ga.from_dlpack(Foreign(x[:4]))
        assert x[0] == shared[0] == 1
        x[1] = 2
        shared[2] = 3
        x[[3]] = 4
        shared *= 2
        assert [x[i] for i in range(4)] == shared.tolist() == [2, 4, 6, 8]


def test_misaligned_data_is_copied():
    host = np.zeros(33, np.uint8)[1:].view(np.float64)
    host[:] = 1, 2, 3, 4
    assert_same(ga.from_dlpack(host[::-1]), host[::-1])
    with pytest.raises(ValueError, match="read-only"):
        ga.from_dlpack(host)[0] = 9
    ga.from_dlpack(host, copy=True)[0] = 9
    with pytest.raises(ValueError, match="misaligned"):
        ga.from_dlpack(host, copy=False)


@needs_version_1
@pytest.mark.gpu
@pytest.mark.standin
def test_crossing_between_host_and_gpu_needs_a_copy():
    x = ga.asarray(HOST)
    assert x.__dlpack_device__() == (2, x.device.index)
    assert_same(np.from_dlpack(x, device="cpu"), HOST)
    with pytest.raises(BufferError, match="not on cpu"):
        np.from_dlpack(x, device="cpu", copy=False)
    with pytest.raises(ValueError, match="copy=False"):
        ga.from_dlpack(HOST, device=x.device, copy=False)


@pytest.mark.standin
def test_owners_live_as_long_as_needed_and_no_longer():
    x = ga.asarray(HOST)
    reference = weakref.ref(x)
    unused = x.__dlpack__()
    y = ga.from_dlpack(Foreign(x))
    del x, unused
    assert_same(y, HOST)
    assert reference() is not None
    del y
    assert is_freed_soon(reference)


def test_the_deleter_runs_on_any_thread_without_the_gil():
    delete_without_the_gil()


def test_the_deleter_is_not_misled_by_a_subinterpreter():
    name = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    pytest.importorskip(name)
    process = run_python(f"""
        import {name} as interpreters
        from dlpack_checks import delete_without_the_gil
        interpreters.destroy(interpreters.create())
        delete_without_the_gil()
    """)
    assert (process.returncode, process.stderr) == (0, "")


@pytest.mark.standin
def test_memory_goes_back_while_the_main_thread_is_blocked():
    def borrow_and_drop():
        x = ga.asarray(HOST)
        freed = threading.Event()
        weakref.finalize(x, freed.set)
        y = ga.from_dlpack(Foreign(x))
        time.sleep(0.05)  # for the main thread to block
        del x, y
        ga.synchronize()
        return freed.wait(5)

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(borrow_and_drop).result()


def test_a_long_chain_of_loans_ends_without_recursion():
    host = np.ones(2)
    reference = weakref.ref(host)
    x = ga.from_dlpack(host)
    for _ in range(5000):
        x = ga.from_dlpack(Foreign(x))
    held = [x]
    del host, x
    previous = threading.stack_size(1 << 18)
    try:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(held.clear).result()
    finally:
        threading.stack_size(previous)
    assert is_freed_soon(reference)


@pytest.mark.standin
def test_the_process_may_end_while_memory_is_shared():
    process = run_python("""
        import numpy as np, gpuarr as ga
        from dlpack_checks import Foreign
        x = ga.from_dlpack(Foreign(ga.asarray([1.0])))
        ga.from_dlpack(Foreign(x))
        kept = x.__dlpack__(), np.from_dlpack(ga.from_dlpack(np.ones(2)))
    """)
    assert (process.returncode, process.stderr) == (0, "")


def test_bad_input():
    x = ga.ones(2)
    with pytest.raises(AttributeError, match="__dlpack__, not list"):
        ga.from_dlpack([1])
    with pytest.raises(ValueError, match="stream"):
        x.__dlpack__(stream=0)
    with pytest.raises(BufferError, match="type 10"):
        x.__dlpack__(dl_device=(10, 0))

    producer = Foreign(HOST)
    bfloat16 = _core.pack_dlpack(HOST, HOST.ctypes.data, (1, 0), (4, 16), (2,), (1,), 0, None)
    producer.__dlpack__ = lambda **options: bfloat16
    with pytest.raises(BufferError, match="type code 4 with 16 bits"):
        ga.from_dlpack(producer)
    with pytest.raises(BufferError, match="not an unused DLPack capsule"):
        ga.from_dlpack(producer)


def test_python_without_the_gil_is_refused():
    process = run_python(
        "import sys; sys._is_gil_enabled = lambda: False; import gpuarr",
        env={"GPUARR_TEST_STANDIN": None},
    )
    assert "ImportError: gpuarr needs the GIL" in process.stderr
