"""asarray, to_device, asnumpy and get."""

import array
import gc
import sys
import tracemalloc

import numpy as np
import pytest
from support import DTYPES, assert_same, counted, sample

import gpuarr as ga
from gpuarr import _core


def unaligned(host):
    result = np.zeros(host.nbytes + 1, "u1")[1:].view(host.dtype).reshape(host.shape)
    result[...] = host
    return result


def read_only(host):
    host.flags.writeable = False
    return host


class Subclass(np.ndarray):
    pass


FORMS = {
    "c": lambda a: a,
    "fortran": np.asfortranarray,
    "permuted": lambda a: a.transpose(1, 2, 0),
    "strided": lambda a: a[:, ::2, 1:],
    "reversed": lambda a: a[::-1, :, ::-1],
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "unaligned": unaligned,
    "read_only": read_only,
    "subclass": lambda a: a.view(Subclass),
    "zero_d": lambda a: a[1, 2, 3, ...],
    "empty": lambda a: a[:, :0],
}


@pytest.mark.standin
@pytest.mark.parametrize("form", FORMS)
def test_any_numpy_array_goes_up_and_comes_back(form):
    for dtype in DTYPES:
        host = FORMS[form](sample((3, 4, 5), dtype))
        want = np.array(host, dtype)
        x = ga.asarray(host)
        back = ga.asnumpy(x)
        assert_same(back, want)
        assert x.strides == back.strides == want.strides
        assert type(back) is np.ndarray
        assert back.flags.writeable
        assert x._writeable
        assert not x._is_scalar


@pytest.mark.parametrize("order", [None, "C", "F", "A", "K"])
@pytest.mark.parametrize("form", ["c", "fortran", "permuted"])
def test_order(form, order):
    host = FORMS[form](sample((3, 4, 5), "f4"))
    x = ga.asarray(host)
    want = np.asarray(host, order=order)
    assert ga.asarray(host, order=order).strides == want.strides
    assert (ga.asarray(x, order=order) is x) == (want is host)
    copied = ga.asarray(x, order=order, copy=True)
    assert copied.strides == np.asarray(host, order=order, copy=True).strides
    assert_same(copied, host)


def test_a_memory_mapped_file(tmp_path):
    host = sample((30, 40), "f4")
    np.save(tmp_path / "values.npy", host)
    assert_same(ga.asarray(np.load(tmp_path / "values.npy", mmap_mode="r")), host)


def test_dense_arrays_need_no_copy_on_the_host():
    host = np.ones((100, 50, 40)).transpose(1, 2, 0)
    out = np.empty_like(host)
    ga.asarray(host).get(out)
    tracemalloc.start()
    try:
        ga.asarray(host, order="C").get(out)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < host.nbytes / 4


@pytest.mark.on_device
def test_a_broadcast_view_is_expanded_on_the_device():
    row = sample(5, ">f8")
    host = np.broadcast_to(row, (1000, 5))
    with counted() as growth:
        x = ga.asarray(host, "f4")
    assert growth["bytes_uploaded"] == 5 * 4
    x[0] = 0
    assert_same(x[1:], host[1:].astype("f4"))


def test_the_host_array_is_copied_at_the_call():
    host = np.arange(4.0)
    x = ga.asarray(host)
    host[:] = -1
    x.get()[:] = -2
    assert x.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "value",
    [
        *(True, 3, 2**63, 2.5, 1j, np.float16(2), np.longlong(3)),
        *([], [[], []], [1, 2.5], ((1, 2), [3, 4]), range(4), [np.ones(2, "f4"), np.ones(2, "i1")]),
        *(bytearray(b"abc"), array.array("h", [1, -2]), memoryview(b"abcd").cast("H")),
    ],
)
def test_other_host_input(value):
    assert_same(ga.asarray(value), np.asarray(value))
    assert_same(ga.asarray(value, "c8"), np.asarray(value, "c8"))


def test_sequences_of_device_arrays_stay_on_the_device():
    host = sample((2, 3), "f4")
    x = ga.asarray(host)
    for build in [
        lambda a: [a[0], a[1]],
        lambda a: (a[0, 0, ...], a[1, 2, ...]),
        lambda a: [[a[0, 0, ...], 1, np.int8(2)], a[1], [4, 5, 6]],
    ]:
        with counted() as growth:
            got = ga.asarray(build(x))
        assert growth["bytes_downloaded"] == 0
        assert_same(got, np.asarray(build(host)))
        assert_same(ga.asarray(build(x), "f8"), np.asarray(build(host), "f8"))
    assert ga.asarray([x, x], order="F").strides == np.asarray([host, host], order="F").strides
    with pytest.raises(ValueError, match=r"\(3,\) and \(2,3\)"):
        ga.asarray([x[0], x])


def test_bad_sequences():
    endless = []
    endless += [endless, endless]
    with pytest.raises(ValueError, match="64"):
        ga.asarray(endless)
    with pytest.raises(ValueError, match="64"):
        ga.asarray([ga.asarray(np.zeros((1,) * 64))])
    with pytest.raises(ValueError, match="inhomogeneous"):
        ga.asarray([[1, 2], [3]])
    with pytest.raises(OverflowError):
        ga.asarray([300], "u1")


@pytest.mark.parametrize("dtype", ["O", "U3", "S2", "M8[s]", "m8[s]", "i4,f4", "g", "G"])
def test_a_device_refuses_unsupported_dtypes_by_name(dtype):
    for arguments in [(np.zeros(2, dtype),), ([1], dtype)]:
        with pytest.raises(TypeError) as raised:
            ga.asarray(*arguments, device=ga.default_device())
        assert any(name(np.dtype(dtype)) in str(raised.value) for name in [str, repr])


def test_an_unsupported_dtype_can_be_cast_on_the_way():
    assert_same(ga.asarray(np.array([1, 2.5], "O"), "f4"), np.array([1, 2.5], "f4"))


def test_a_mask_is_kept_and_dropped_as_in_numpy():
    masked = np.ma.array([1.0, 2.0], mask=[False, True])
    assert ga.asanyarray(masked) is masked
    assert ga.array(masked, subok=True).tolist() == [1.0, None]
    assert_same(ga.asarray(masked), np.asarray(masked))


def test_copy():
    x = ga.asarray([[1.0, 2.0], [3.0, 4.0]])
    assert ga.asarray(x, "f8", "C", device=x.device, copy=False) is x
    copied = ga.asarray(x, copy=True)
    x[0] = 0
    assert copied.tolist() == [[1, 2], [3, 4]]
    for arguments in [(x, "f4"), (x, None, "F"), (x[0, 0],), (np.ones(2),), ([1],)]:
        with pytest.raises(ValueError, match="copy=False"):
            ga.asarray(*arguments, copy=False)
    with pytest.raises(ValueError, match="copy"):
        ga.asarray(x, copy="never")
    with pytest.raises(ValueError, match="order"):
        ga.asarray(x, order="X")


def test_a_scalar_becomes_a_true_array():
    scalar = ga.asarray([1.5])[0]
    x = ga.asarray(scalar)
    x[...] = 7
    assert (x.item(), scalar.item(), x._is_scalar) == (7, 1.5, False)


def test_to_the_same_device():
    x = ga.asarray([1])
    assert x.to_device(x.device) is x
    with pytest.raises(ValueError, match="stream"):
        x.to_device(x.device, stream=1)


@pytest.mark.gpu
@pytest.mark.standin
def test_between_devices():
    host = sample((3, 4, 5), "f4").transpose(1, 2, 0)
    x = ga.asarray(host)
    moved = x.to_device("cpu")
    assert (str(moved.device), moved.strides) == ("cpu", host.strides)
    assert ga.asarray(moved) is moved
    assert ga.asarray([moved, moved]).device == moved.device
    assert_same(ga.asarray(moved, "f8", device=x.device), host.astype("f8"))
    scalar = x[0, 0, 0].to_device("cpu")
    assert (scalar, isinstance(scalar, np.float32), scalar.device) == (host[0, 0, 0], True, "cpu")
    with pytest.raises(ValueError, match="cpu"):
        ga.asarray([x, moved])
    assert_same(ga.asarray([x, moved], device="cpu"), np.asarray([host, host]))


@pytest.mark.parametrize("form", ["c", "fortran", "reversed", "swapped", "unaligned"])
def test_download_into(form):
    host = sample((3, 4, 5), "f4")
    for source in [ga.asarray(host), host]:
        for dtype in ["f4", "f8"]:
            out = FORMS[form](np.zeros(host.shape, dtype))
            assert ga.asnumpy(source, out=out) is out
            assert (out == host).all()


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros((1, 3)), ValueError, r"\(1,3\).*\(3,\)"),
        (np.zeros(3, "i8"), TypeError, "float64.*int64"),
        (read_only(np.zeros(3)), ValueError, "read-only"),
        ([0, 0, 0], TypeError, "list"),
    ],
)
def test_a_bad_out_is_refused(out, error, message):
    for source in [ga.asarray(np.ones(3)), np.ones(3)]:
        with pytest.raises(error, match=message):
            ga.asnumpy(source, out)
    assert not np.any(out)


def test_asnumpy_copies_host_input():
    host = read_only(np.arange(3).view(Subclass))
    copied = ga.asnumpy(host)
    copied[0] = 9
    assert type(copied) is np.ndarray
    assert host[0] == 0
    assert_same(ga.asnumpy([1, 2.5]), np.array([1, 2.5]))


EXCHANGES = {
    "strided": lambda host, x: ga.asarray(host[::-1], order="F").get(),
    "broadcast": lambda host, x: ga.asarray(np.broadcast_to(host, (2, *host.shape)))[1].get(),
    "stacked": lambda host, x: ga.asarray([x[0], host[1].tolist()]).get(),
    "out": lambda host, x: x.get(np.empty((3, 2), "f4").T),
    "item": lambda host, x: np.asarray(x.item(1, 2)),
}


@pytest.mark.parametrize("name", EXCHANGES)
@pytest.mark.on_device
def test_failed_allocations_and_leaks(name):
    host = sample((2, 3), "f4")
    x = ga.asarray(host)
    want = EXCHANGES[name](host, x)
    gc.collect()
    watched = [host, x, host.dtype, want.dtype]
    references = [sys.getrefcount(item) for item in watched]
    failures = 0
    with counted() as growth:
        for skip in range(40):
            _core.fail_allocations(skip, 1000)
            try:
                got = EXCHANGES[name](host, x)
            except MemoryError:
                failures += 1
                got = want
            finally:
                _core.fail_allocations(0, 0)
            assert got.tolist() == want.tolist()
            del got
    assert failures > 0
    assert growth["bytes_in_use"] == 0
    assert [sys.getrefcount(item) for item in watched] == references
