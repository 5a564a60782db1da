"""Sorting and partitioning, against NumPy's stable sort."""

import numpy as np
import pytest
from oracle import agree, both_raise, on_standin
from support import DTYPES, assert_same, counted, sample

import gpuarr as ga
from gpuarr._sorting import _rows

LONG = _rows.BLOCK_LENGTH + 300


def varied(shape, dtype):
    """Values of any bits, half of them taken from a few: the extremes, zeros and NaN."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return sample(shape, dtype)
    if dtype.kind == "c":
        return varied((*shape[:-1], 2 * shape[-1]), np.finfo(dtype).dtype).view(dtype)
    rng = np.random.default_rng(0)
    values = np.frombuffer(rng.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(shape)
    if dtype.kind == "f":
        few = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1, np.finfo(dtype).smallest_subnormal]
    else:
        few = [0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max]
    return np.where(rng.random(shape) < 0.5, values, rng.choice(np.array(few, dtype), shape))


def stable_order(host, descending):
    """NumPy takes `descending` only from 2.5 on."""
    if descending:
        host = -host if host.dtype.kind in "fc" else ~host
    return np.argsort(host, stable=True)


def check_sort(host, descending=False):
    """Even the signs and payloads of NaN keep their order."""
    want = np.take_along_axis(host, stable_order(host, descending), -1)
    got = ga.sort(ga.asarray(host), descending=descending).get()
    assert_same(got, want)
    assert got.tobytes() == want.tobytes()


def check_argsort(host, descending=False):
    assert_same(ga.argsort(ga.asarray(host), descending=descending), stable_order(host, descending))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(5, 70), (2, LONG)], ids=["short", "long"])
def test_every_dtype_sorts_stably_in_both_directions(dtype, shape):
    for descending in (False, True):
        check_sort(varied(shape, dtype), descending)
        check_argsort(varied(shape, dtype), descending)


@pytest.mark.standin
@pytest.mark.parametrize(
    "shape",
    [(3, 1), (1100, 2), (70, 3), (300, 8), (9, 9), (9, 257), (2, 2048), (2049,), (2, 4096)],
    ids=str,
)
def test_short_rows_share_a_block(shape):
    check_sort(varied(shape, "f8"))
    check_argsort(varied(shape, "f8"), descending=True)


@pytest.mark.standin
def test_long_rows_pass_their_counts_from_tile_to_tile():
    check_sort(varied((LONG,), "f8"))
    check_argsort(varied((2, 2 * LONG), "i2"), descending=True)


@pytest.mark.parametrize("bits", [on_standin(0), on_standin(0xFF00), 0xFF00FF, 0xFFFF0000FF << 16])
def test_digits_that_never_vary_are_skipped(bits):
    host = varied((LONG,), "u8") & np.uint64(bits) | np.uint64(1 << 63)
    check_argsort(host)


def test_a_digit_that_varies_in_one_element_is_not_skipped():
    host = np.zeros((3, LONG), "i4")
    host[1, -1] = -(2**24)
    host[2, 0] = 256
    check_sort(host)


@pytest.mark.gpu
@pytest.mark.standin
def test_the_64_bit_counts_of_very_long_rows(monkeypatch):
    monkeypatch.setattr(_rows, "WIDE_LENGTH", 0)
    check_argsort(varied((2, LONG), "i2"))


@pytest.mark.real_gpu
@pytest.mark.parametrize("shape", [(3_000_001,), (40, 50_000), (30_000, 100)], ids=str)
def test_more_blocks_than_run_at_once(shape):
    check_sort(varied(shape, "f8"))
    check_argsort(varied(shape, "f4"))


@pytest.mark.gpu
@pytest.mark.on_device
def test_a_long_sort_needs_one_spare_copy():
    x = ga.wait(ga.asarray(varied((4 * LONG,), "f8")))
    with counted() as growth:
        ga.sort(x)
    assert growth["bytes_downloaded"] == 0
    assert growth["peak_bytes"] < 2.2 * x.nbytes


@pytest.mark.parametrize("axis", [0, 1, -1, None])
@pytest.mark.parametrize("view", ["a", "a.T", "a.transpose(1, 0, 2)", "a[::-1, 1:, ::2]", "a + 1"])
def test_any_axis_of_any_layout(view, axis):
    code = f"x = {view}; xp.sort(x, axis, stable=True), x.argsort(axis, 'stable')"
    agree(code, a=sample((3, 4, 5), "i8"), axis=axis)


@pytest.mark.parametrize(
    "code",
    [
        "xp.sort([3, 1, 2]), xp.argsort([[3.0, 1.0], [0.0, 2.0]], axis=0)",
        "xp.sort(xp.broadcast_to(a[0], (3, 6))).copy()",
        "xp.sort(a[:0]), xp.sort(a[:, :0]), xp.argsort(a[:0]), xp.lexsort(a[:, :0])",
        "xp.sort(a[0, 0], None), xp.argsort(a[0, 0]), xp.argpartition(a[0, 0], 0)",
        "xp.partition(a[:0], 9)",
        "b = xp.sort(a[:, :1]); b[...] = 0",
        "a.sort()",
        "a[::2, ::-1].sort(axis=0, kind='mergesort')",
        "before = a * 2; a.sort(0); before",
        "xp.sort_complex(a), xp.sort_complex(a.astype('i2')), xp.sort_complex(a.astype('c8'))",
        "xp.lexsort(a), xp.lexsort(a[0]), xp.lexsort(([2, 1, 1], [0, 0, 0]))",
        "xp.lexsort((a, a > 0)), xp.lexsort((a, a // 4, a > 0), axis=0)",
        "xp.lexsort((a[0], np.array([1j, 0, 1, 1j, np.nan, 0])))",
    ],
)
def test_agrees_with_numpy(code):
    agree(code, a=sample((4, 6), "i8"))


@pytest.mark.parametrize("kth", [0, -1, (2, 5)], ids=str)
@pytest.mark.parametrize("axis", [0, 1])
def test_partitions_put_each_kth_in_its_place(kth, axis):
    host = sample((7, 9), "f8")
    x = ga.asarray(host)
    chosen = np.take_along_axis(host, x.argpartition(kth, axis).get(), axis)
    copy = ga.partition(x, kth, axis).get()
    x.partition(kth, axis)
    for got in (chosen, copy, x.get()):
        assert_same(np.sort(got, axis), np.sort(host, axis))
        for place in np.atleast_1d(kth):
            before, pivot, after = np.split(got, [place, place % got.shape[axis] + 1], axis)
            assert (before <= pivot).all()
            assert (pivot <= after).all()


@pytest.mark.parametrize(
    "code",
    [
        "xp.sort(a, 2)",
        "xp.sort(a, 1.0)",
        "xp.sort(a[0, 0])",
        "xp.sort(a, kind='bubble')",
        "xp.sort(a, kind=1)",
        "xp.sort(a, order='x')",
        "xp.argsort(a, kind='stable', stable=True)",
        "a.sort(None)",
        "xp.broadcast_to(a, (2, 4, 6)).sort()",
        "xp.broadcast_to(a, (2, 4, 6)).partition(0)",
        "xp.partition(a, 6)",
        "xp.argpartition(a, [0, -5], 0)",
        "xp.partition(a, 1.0)",
        "xp.partition(a, [[1]])",
        "xp.partition(a, 1, kind='quicksort')",
        "xp.lexsort(())",
        "xp.lexsort(3)",
        "xp.lexsort((a[0], a[0, 1:]))",
        "xp.lexsort(a, axis=1)",
    ],
)
def test_refuses_what_numpy_refuses(code):
    both_raise(code, a=sample((4, 6), "i8"))


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
@pytest.mark.on_device
def test_an_exception_while_sorting_on_the_host_comes_through(monkeypatch, error):
    def fail(*arguments):
        raise error("from the host")

    monkeypatch.setattr(_rows, "_sort_on_host", fail)
    with pytest.raises(error, match="from the host"):
        ga.sort(ga.asarray([2, 1], device="cpu"))
