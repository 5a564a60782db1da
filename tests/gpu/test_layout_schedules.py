"""Large arrays whose layout picks a kernel's variant: transposed, misaligned, of odd width."""

import pytest
from support import assert_close, assert_same, counted, sample

import gpuarr as ga

WIDTHS = ["u1", "f2", "f4", "f8", "c16"]


def some(*values, marked):
    return [pytest.param(x, marks=[pytest.mark.standin] if x in marked else []) for x in values]


@pytest.mark.parametrize("dtype", some(*WIDTHS, marked=["u1", "f8"]))
@pytest.mark.parametrize("shape", some((528, 512), (517, 523), marked=[(517, 523)]), ids=str)
def test_adding_a_transposed_array(shape, dtype):
    x, y = sample(shape, dtype), sample(shape[::-1], dtype, 1)
    assert_same(ga.asarray(x) + ga.asarray(y).T, x + y.T)


def test_transposing_with_a_batch_a_cast_and_several_operands():
    def formula(x, y):
        return (x[:, ::-1].mT.astype("f4") * y.mT + y.mT[:, :1]).copy()

    x, y = sample((3, 300, 333), "f8"), sample((3, 300, 333), "i1", 1)
    assert_same(formula(ga.asarray(x), ga.asarray(y)), formula(x, y))


def test_a_transposed_update_in_place():
    host = sample((600, 600), "i4")
    x, y = ga.asarray(host), ga.asarray(host[::-1])
    x += y.T
    x -= x.T
    want = host + host[::-1].T
    assert_same(x, want - want.T)


@pytest.mark.parametrize("dtype", some("u1", "i2", "?", marked=["u1"]))
def test_small_elements_in_rows_of_odd_length(dtype):
    host = sample((131, 139), dtype)
    x = ga.asarray(host)
    assert_same(x + x[0], host + host[0])
    assert_same(x.sum(axis=0), host.sum(axis=0))
    assert_same(x.max(axis=1), host.max(axis=1))


@pytest.mark.parametrize("dtype", some("u1", "f2", marked=["f2"]))
def test_small_elements_at_every_offset(dtype):
    host, source = sample(17_000, dtype), sample(17_000, dtype, 1)
    x, y = ga.asarray(host), ga.asarray(source)
    for start in range(1, 5):
        x[start : start - 9] += y[2 * start - 2 : 2 * start - 11]
        host[start : start - 9] += source[2 * start - 2 : 2 * start - 11]
        assert_same(x, host)


def test_columns_of_odd_count_are_updated_once():
    host, totals = sample((200, 101), "f4"), sample(101, "f4", 1)
    x = ga.asarray(totals)
    x += ga.asarray(host).sum(axis=0)
    assert_close(x, totals + host.sum(axis=0), ulps=32)


@pytest.mark.standin
def test_an_element_of_a_factorisation_is_one_launch():
    host = sample((9, 9), "f8")
    a = ga.asarray(host)
    with counted() as used:
        a[7:8, 5] -= a[7:8, :5] @ a[:5, 5]
    host[7, 5] -= host[7, :5] @ host[:5, 5]
    assert used["launches"] == 1
    assert_close(a, host)


@pytest.mark.parametrize("dtype", some("f2", "f4", "f8", "c8", marked=["f4"]))
def test_small_matrix_products_fuse_on_a_gpu(dtype):
    left, right = sample((2, 30, 70), dtype), sample((41, 70), dtype, 1)
    a, b = ga.asarray(left), ga.asarray(right)
    with counted() as used:
        got = ga.wait(a @ b.T + 1)
    assert_close(got, left @ right.T + 1, ulps=16)
    assert used["launches"] == (1 if a.device.kind == "cuda" else 2)


@pytest.mark.parametrize("dtype", ["u1", "i2"])
def test_small_elements_transposed_into_rows_of_odd_length(dtype):
    host, other = sample((513, 515), dtype), sample((515, 513), dtype, 1)
    x, y = ga.asarray(host), ga.asarray(other)
    assert_same(x + y.T, host + other.T)
    x[1:, 2:] = y.T[:-1, :-2]
    host[1:, 2:] = other.T[:-1, :-2]
    assert_same(x, host)
    x += y.T
    assert_same(x, host + other.T)


@pytest.mark.parametrize(
    ("length", "dtype"), [(3, "f8"), (10, "f4"), (32, "f4"), (7, "c16"), (24, "u1"), (40, "f4")]
)
def test_short_rows_with_passes(length, dtype):
    def work(x, wide):
        centred = x - x.max(axis=1, keepdims=True)
        wide[:, 1 : length + 1] = x - x.min(axis=1, keepdims=True)
        x[::-1] -= x[::-1].max(axis=1, keepdims=True)
        return centred, wide, x

    hosts = sample((5503, length), dtype), sample((5503, length + 2), dtype, 1)
    for got, want in zip(work(*map(ga.array, hosts)), work(*hosts), strict=True):
        assert_same(got, want)
