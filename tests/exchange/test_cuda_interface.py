"""The CUDA array interface, and the ordering of streams under it and under DLPack.

The stand-in runs work only when a wait depends on it, so any missing order shows as old data.
"""

import ctypes
import weakref

import numpy as np
import pytest
from dlpack_checks import is_freed_soon
from support import ON_STANDIN, assert_same, counted, sample

import gpuarr as ga
from gpuarr import _core

if ON_STANDIN:
    import standin
    from standin.client import Gpu, call, create

HOST = sample((4, 6), "f8")
LEGACY = 1
GLOBAL_MODE = 0

on_gpu = [pytest.mark.gpu, pytest.mark.standin]


class Foreign:
    def __init__(self, owner=None, **fields):
        self.owner = owner
        self.__cuda_array_interface__ = getattr(owner, "__cuda_array_interface__", {}) | fields


def test_the_cpu_device_has_no_interface():
    assert not hasattr(ga.ones(2, device="cpu"), "__cuda_array_interface__")


class TestInterface:
    pytestmark = on_gpu

    def test_fields(self):
        x = ga.asarray(HOST)
        fields = x.__cuda_array_interface__
        address = fields.pop("data")[0]
        assert fields == {
            "version": 3,
            "shape": (4, 6),
            "typestr": "<f8",
            "descr": [("", "<f8")],
            "strides": None,
            "stream": None,
        }
        fields = x[::-1].__cuda_array_interface__
        assert (fields["data"], fields["strides"]) == ((address + 144, True), (-48, 8))
        assert x[:0].__cuda_array_interface__["data"] == (0, False)
        assert ga.broadcast_to(x[0], x.shape).__cuda_array_interface__["data"][1]

    def test_asarray_shares_unless_told_to_copy(self):
        x = ga.asarray(HOST) + 1
        y = ga.asarray(Foreign(x[::3]), copy=False)
        assert_same(ga.asarray(Foreign(x[::-1])), HOST[::-1] + 1)
        copies = ga.array(Foreign(x)), ga.asarray([Foreign(x)])[0], ga.zeros(6) + Foreign(x)
        y[1] = 0
        assert not x[-1].get().any()
        for copy in copies:
            assert_same(copy, HOST + 1)
        assert_same(ga.asarray(Foreign(x), "f4"), x.get().astype("f4"))
        assert_same(ga.asarray(Foreign(x[:0])), HOST[:0])
        assert not ga.asarray(Foreign(ga.broadcast_to(x, (4, 6))))._writeable

    def test_memory_that_was_lent_is_counted_as_free_again(self):
        with counted() as growth:
            Foreign(ga.asarray(HOST))
        assert growth["bytes_in_use"] == 0

    def test_misaligned_data_is_copied(self):
        raw = np.arange(16, dtype=np.uint8)
        odd = Foreign(ga.asarray(raw)[1:], shape=(3,), typestr="<i4", strides=(5,))
        assert_same(ga.asarray(odd), np.ndarray(3, "i4", raw, 1, (5,)))
        with pytest.raises(ValueError, match="misaligned"):
            ga.asarray(odd, copy=False)

    @pytest.mark.parametrize(
        ("fields", "error", "message"),
        [
            ({"data": (HOST.ctypes.data, False)}, ValueError, "not the memory of one GPU"),
            ({"shape": (2**50,)}, ValueError, "not the memory of one GPU"),
            ({"shape": (-1,)}, ValueError, "no array has shape"),
            ({"strides": (8,)}, ValueError, "no array has shape"),
            ({"typestr": ">f8"}, TypeError, "dtype >f8"),
            ({"mask": HOST}, TypeError, "mask"),
            ({"stream": 0}, ValueError, "not 0"),
        ],
    )
    def test_bad_descriptions(self, fields, error, message):
        with pytest.raises(error, match=message):
            ga.asarray(Foreign(ga.asarray(HOST), **fields))
        with pytest.raises(ValueError, match="lacks shape, typestr, data"):
            ga.asarray(Foreign())


@pytest.mark.standin_only
class TestOrdering:
    @pytest.fixture
    def other(self):
        gpu = Gpu(0)
        yield gpu
        gpu.close()

    @staticmethod
    def describe(address, size, **fields):
        return Foreign(data=(address, False), shape=(size,), typestr="|u1", version=3, **fields)

    def test_we_wait_for_the_producers_stream(self, other):
        address = other.upload(np.full(8, 7, np.uint8))
        assert ga.asarray(self.describe(address, 8, stream=other.stream)).tolist() == [7] * 8

    @pytest.mark.parametrize("size", [8, 1 << 20], ids=["small", "staged"])
    def test_later_work_on_the_legacy_stream_keeps_its_place(self, other, size):
        x = ga.zeros(size, np.uint8)
        address = x.__cuda_array_interface__["data"][0]
        call("cuMemsetD8Async", address, 3, size, LEGACY)
        assert (x.get() == 3).all()
        call("cuMemsetD8Async", address, 4, size, LEGACY)
        x += 1
        seen = np.empty(size, np.uint8)
        call("cuMemcpyDtoHAsync_v2", seen, address, size, LEGACY)
        assert (seen == 5).all()
        call("cuMemsetD8Async", address, 0, size, LEGACY)  # x is freed while this is queued

    def test_a_consumer_may_ignore_the_interfaces_stream(self, other):
        x = ga.asarray(HOST) + 1
        assert_same(other.download(x.__cuda_array_interface__["data"][0], (4, 6), "f8"), HOST + 1)

    def test_a_dlpack_consumers_stream_waits_for_us_and_our_free_for_it(self, other):
        capsule = (ga.asarray(HOST) + 1).__dlpack__(stream=other.stream)
        owner, address, *_ = _core.unpack_dlpack(capsule)
        assert_same(other.download(address, (4, 6), "f8"), HOST + 1)
        call("cuMemsetD8Async", address, 0, 8, other.stream)
        del owner
        ga.synchronize()
        standin.assert_clean()

    @pytest.mark.parametrize("size", [8, (8 << 20) + 1], ids=["spare", "pooled"])
    def test_our_free_waits_for_any_stream_that_may_use_the_interface(self, other, size):
        x = ga.full(size, 1, np.uint8)
        seen = other.pin(8)
        call("cuMemcpyDtoHAsync_v2", seen, x.__cuda_array_interface__["data"][0], 8, other.stream)
        del x
        ga.wait(ga.full(size, 9, np.uint8))
        other.synchronize()
        assert (seen == 1).all()

    @pytest.mark.parametrize("kind", ["own", "interface", "dlpack", "borrowed"])
    def test_dropping_an_array_leaves_anothers_capture_whole(self, other, kind):
        held = [ga.wait(ga.ones((1 << 20) + 1))]  # too large to be kept as a spare block
        if kind == "dlpack":
            held = [held[0].__dlpack__(stream=other.stream)]
        elif kind != "own":
            held = [Foreign(held[0]) if kind == "interface" else ga.asarray(Foreign(held[0]))]
        call("cuStreamBeginCapture_v2", other.stream, GLOBAL_MODE)
        held.clear()
        graph = ctypes.c_uint64()
        call("cuStreamEndCapture", other.stream, ctypes.byref(graph))
        call("cuGraphDestroy", graph)
        assert create("cuThreadExchangeStreamCaptureMode") == GLOBAL_MODE

    def test_the_owner_outlives_our_queued_work(self, other):
        producer = self.describe(other.allocate(8), 8)
        reference = weakref.ref(producer)
        ga.asarray(producer)[...] = 1
        del producer
        ga.ones(1).__dlpack__()  # an exchange lets go of every owner that is no longer needed
        assert reference() is not None
        assert is_freed_soon(reference)

    def test_owners_do_not_pile_up(self, other):
        size = standin.DEVICE_BYTES // 8
        address = other.allocate(size)
        first = self.describe(address, size)
        reference = weakref.ref(first)
        ga.asarray(first)
        del first
        ga.asarray(self.describe(address, size))
        assert reference() is None
        ga.synchronize()

    def test_the_pointer_names_the_device(self):
        assert ga.asarray(Foreign(ga.ones(2, device="cuda:1"))).device == "cuda:1"
