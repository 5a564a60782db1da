"""The buffer protocol: snapshots for readers, and aliases for writers."""

import _thread
import contextlib
import ctypes
import functools
import gc
import hashlib
import io
import operator
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
import standin
from support import DTYPES, assert_same, counted, sample

import gpuarr as ga
from gpuarr import _core

SIMPLE, WRITABLE, FORMAT, ND, STRIDES = 0, 0x1, 0x4, 0x8, 0x18
C_CONTIGUOUS, F_CONTIGUOUS, ANY_CONTIGUOUS = 0x38, 0x58, 0x98


class Buffer(ctypes.Structure):
    _fields_ = (
        ("buf", ctypes.c_void_p),
        ("obj", ctypes.c_void_p),
        ("len", ctypes.c_ssize_t),
        ("itemsize", ctypes.c_ssize_t),
        ("readonly", ctypes.c_int),
        ("ndim", ctypes.c_int),
        ("format", ctypes.c_char_p),
        ("shape", ctypes.POINTER(ctypes.c_ssize_t)),
        ("strides", ctypes.POINTER(ctypes.c_ssize_t)),
        ("suboffsets", ctypes.c_void_p),
        ("internal", ctypes.c_void_p),
    )

    def memory(self, dtype):
        return np.frombuffer((ctypes.c_char * self.len).from_address(self.buf), dtype)


@contextlib.contextmanager
def request(x, flags):
    view = Buffer()
    ctypes.pythonapi.PyObject_GetBuffer(ctypes.py_object(x), ctypes.byref(view), flags)
    try:
        yield view
    finally:
        ctypes.pythonapi.PyBuffer_Release(ctypes.byref(view))


@contextlib.contextmanager
def failing_allocations(skip=0):
    _core.fail_allocations(skip, 10**6)
    try:
        yield
    finally:
        _core.fail_allocations(0, 0)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_a_memoryview_describes_the_array(dtype, shape):
    host = sample(shape, dtype).T
    got, want = memoryview(ga.asarray(host)), memoryview(host)
    for name in ["format", "itemsize", "shape", "strides", "nbytes"]:
        assert getattr(got, name) == getattr(want, name)
    assert got.readonly
    assert got.tobytes() == want.tobytes()


def test_compiled_code_that_writes_without_asking_loses_nothing():
    """This is Numba's request, which comes from the user's frame."""
    x = ga.zeros(3)
    with request(x, STRIDES | FORMAT) as view:
        view.memory("f8")[1] = 7
    assert x.tolist() == [0, 7, 0]


@pytest.mark.parametrize("writable", [0, WRITABLE])
@pytest.mark.parametrize(
    ("flags", "axes"),
    [
        (SIMPLE, (0, 1, 2)),
        (ND | FORMAT, (0, 1, 2)),
        (C_CONTIGUOUS, (0, 1, 2)),
        (ANY_CONTIGUOUS | FORMAT, (0, 1, 2)),
        (F_CONTIGUOUS | FORMAT, (2, 1, 0)),
        (STRIDES, (2, 0, 1)),
    ],
)
def test_request_flags(flags, axes, writable):
    host = sample((2, 3, 4), "i4").transpose(1, 2, 0)
    x = ga.asarray(host)
    with request(x, flags | writable) as view:
        is_alias = writable or flags == STRIDES
        assert (view.readonly, view.len, view.itemsize) == (not is_alias, 96, 4)
        assert view.format == (b"i" if flags & FORMAT else None)
        assert bool(view.shape) == bool(flags & ND)
        assert bool(view.strides) == (flags & STRIDES == STRIDES)
        assert view.memory("i4").tolist() == host.transpose(axes).ravel().tolist()
        if view.strides:
            described = np.ndarray(view.shape[:3], "i4", view.memory("i4"), 0, view.strides[:3])
            assert_same(described, host)
        if writable:
            view.memory("i4")[:] *= 2
    assert_same(x, host * 2 if writable else host)


def test_a_snapshot_is_read_only_and_does_not_change():
    x = ga.asarray([1.0, 2.0])
    snapshots = [np.asarray(x), np.frombuffer(x)]
    x += 1
    for snapshot in snapshots:
        assert snapshot.tolist() == [1, 2]
        with pytest.raises(ValueError, match="read-only"):
            snapshot[0] = 0
    assert np.asarray(x).tolist() == [2, 3]


def test_readers_of_bytes_get_c_order():
    host = sample((3, 4), "f4").T
    x = ga.asarray(host)
    assert hashlib.sha256(x).digest() == hashlib.sha256(host.tobytes()).digest()
    assert bytes(x) == host.tobytes()


def test_a_snapshot_is_freed_on_release():
    x = ga.asarray(np.ones(100_000))
    tracemalloc.start()
    try:
        with memoryview(x):
            during = tracemalloc.get_traced_memory()[0]
        after = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert during >= x.nbytes > 10 * after


@pytest.mark.standin
def test_readinto_writes_through_a_view_and_spares_earlier_readers():
    host = np.arange(12, dtype="i2").reshape(3, 4)
    x = ga.asarray(host)
    earlier, want_earlier = x + 1, host + 1
    assert io.BytesIO(np.array([-1, -2, -3, -4], "i2").tobytes()).readinto(x[:, ::-2]) == 8
    host[:2, ::-2] = [[-1, -2], [-3, -4]]
    assert_same(x, host)
    assert_same(earlier, want_earlier)


def test_an_array_stays_in_use_beside_its_writable_buffer():
    x = ga.asarray(np.zeros(4))
    with request(x, WRITABLE) as view:
        view.memory("f8")[0] = 1
        x += 1
        assert view.memory("f8").tolist() == [2, 1, 1, 1]
        view.memory("f8")[1] = 5
    assert x.tolist() == [2, 5, 1, 1]


def test_an_array_is_out_of_use_while_a_writer_has_it_in_another_order():
    x = ga.asarray(np.zeros((2, 2)))
    other = x[1]
    uses = [x.get, other.get, lambda: x + 1, lambda: np.asarray(x), lambda: x.__setitem__(0, 1)]
    with request(x, WRITABLE | F_CONTIGUOUS) as view:
        for use in uses:
            with pytest.raises(BufferError):
                use()
        with pytest.raises(BufferError), request(other, WRITABLE):
            pass
        view.memory("f8")[1] = 2
    assert x.tolist() == [[0, 0], [2, 0]]


def test_a_writer_reaches_memory_that_is_shared():
    x = ga.zeros(3, "u1")
    other = ga.from_dlpack(x)
    io.BytesIO(b"abc").readinto(x)
    assert other.tobytes() == b"abc"


def unwritable_arrays():
    x = ga.asarray(np.full(1000, 7.0))
    return [ga.broadcast_to(x, (2, 1000)), x[0]]


def test_read_only_arrays_and_scalars_refuse_writers():
    for x in unwritable_arrays():
        with pytest.raises(BufferError, match=r"read-only|scalar"), request(x, WRITABLE):
            pass


def test_memory_outlives_the_release_where_numpy_keeps_the_pointer():
    sources = [*unwritable_arrays(), ga.asarray(np.full(1000, 7.0))]
    kept = [np.ndarray(x.shape, buffer=memoryview(x)) for x in sources if x.flags.forc]
    kept += [np.ndarray(x.shape, buffer=x) for x in sources]
    kept += [np.ndarray(x.shape, buffer=x) for x in sources]
    del sources
    gc.collect()
    reusers = [np.zeros(array.shape) for array in kept * 4]
    assert all((array == 7).all() for array in kept)
    assert not any(array.any() for array in reusers)


def test_a_lasting_snapshot_is_reused_only_once_it_is_released():
    x = ga.asarray([1.0])
    with request(x, ANY_CONTIGUOUS) as first:
        address = first.buf
        x += 1
        with request(x, ANY_CONTIGUOUS) as second:
            assert (first.memory("f8")[0], second.memory("f8")[0]) == (1, 2)
    with request(x, ANY_CONTIGUOUS) as third:
        assert (third.buf, third.memory("f8")[0]) == (address, 2)


@pytest.mark.on_device
def test_numpy_does_not_hide_a_failed_request():
    x = ga.asarray(np.ones(3)) + 1
    with pytest.raises(MemoryError), failing_allocations():
        np.asarray(x)
    assert np.asarray(x).tolist() == [2, 2, 2]


def interrupted(function, *arguments):
    """Calls a function with the device busy and Ctrl-C pending, which no Python code sees first."""
    with standin.held(0.5):
        list(map(operator.call, [_thread.interrupt_main, functools.partial(function, *arguments)]))


@pytest.mark.standin_only
def test_numpy_does_not_swallow_ctrl_c():
    x = ga.asarray(np.ones(2**20))
    with counted() as growth, pytest.raises(KeyboardInterrupt):
        interrupted(np.asarray, x)
    assert growth["bytes_downloaded"] == 0
    assert np.asarray(x).all()
    with pytest.raises(KeyboardInterrupt):
        interrupted(memoryview, x)
    assert x.__array__().all()


@pytest.mark.standin_only
def test_ctrl_c_loses_no_write_back():
    x = ga.asarray(np.zeros(2**21))[::2]
    view = Buffer()
    ctypes.pythonapi.PyObject_GetBuffer(ctypes.py_object(x), ctypes.byref(view), WRITABLE)
    view.memory("f8")[:] = 1
    with pytest.raises(KeyboardInterrupt):
        interrupted(ctypes.pythonapi.PyBuffer_Release, ctypes.byref(view))
    assert x.get().all()


def test_a_write_back_needs_no_room_for_a_second_array():
    host = sample((3, 200, 100), "f8").T
    x = ga.asarray(np.zeros_like(host))
    gc.collect()
    ga.set_memory_limit(ga.stats()["bytes_in_use"] + host.nbytes // 10)
    try:
        with request(x, WRITABLE | STRIDES) as view:
            view.memory("f8")[:] = host.T.ravel()
    finally:
        ga.set_memory_limit(None)
    assert_same(x, host)


@pytest.mark.parametrize("flags", [SIMPLE, ANY_CONTIGUOUS, WRITABLE])
def test_nothing_leaks_even_if_allocations_fail(flags):
    host = sample((2, 3), "f4")
    gc.collect()
    references = sys.getrefcount(host.dtype)
    with counted() as growth:
        for skip in range(12):
            x = ga.asarray(host).T
            with contextlib.suppress(MemoryError), failing_allocations(skip), request(x, flags):
                _core.fail_allocations(0, 0)
            assert x.tolist() == host.T.tolist()
            alive = weakref.ref(x)
            del x
            assert alive() is None
    assert growth["bytes_in_use"] == 0
    references -= sys.getrefcount(host.dtype)
    assert references == 0
