"""float32 and complex64 products on tensor cores, as sums of bfloat16 products."""

import numpy as np
import pytest
from support import budgets

import gpuarr as ga

pytestmark = [pytest.mark.gpu, pytest.mark.standin, pytest.mark.on_device]

DTYPES = ["f4", "c8"]
LARGEST = float(np.finfo("f4").max)


@pytest.fixture(autouse=True)
def on_tensor_cores():
    if ga._core.cuda_properties(ga.default_device().index)["capability"] != (9, 0):
        pytest.skip("needs compute capability 9.0")
    with budgets(product_terms=0, split_products=1):
        yield


def normal(shape, dtype="f4", seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if dtype == "c8" else parts[0]).astype(dtype)


def product(a, b):
    return ga.asnumpy(ga.asarray(a) @ ga.asarray(b))


def exact(a, b):
    wide = np.promote_types(a.dtype, "f8")
    return a.astype(wide) @ b.astype(wide)


def assert_accurate(got, a, b):
    """Within a few roundings of the terms' magnitudes, which no two-part split achieves."""
    assert (got.dtype, got.shape) == (a.dtype, exact(a, b).shape)
    allowed = 2.0**-22 * exact(abs(a), abs(b)) + a.shape[-1] * 2.0**-149
    assert (abs(got - exact(a, b)) <= allowed).all()


def peak_of_product(a, b):
    ga.wait((a, b))
    ga.reset_stats()
    before = ga.stats()["bytes_in_use"]
    ga.wait(a @ b)
    return ga.stats()["peak_bytes"] - before


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
@pytest.mark.parametrize("sides", [(16, 64, 24), (13, 71, 19), (9, 700, 16), (130, 20, 137)])
def test_each_layout_and_size(dtype, orders, sides):
    a = np.asarray(normal(sides[:2], dtype), order=orders[0])
    b = np.asarray(normal(sides[1:], dtype, 1), order=orders[1])
    assert_accurate(product(a, b), a, b)
    assert peak_of_product(ga.asarray(a), ga.asarray(b)) >= 1.5 * (a.nbytes + b.nbytes)


@pytest.mark.parametrize("shape", [(141, 60), (20, 700), (2, 30, 40)])
def test_a_matrix_times_its_transpose_is_exactly_symmetric(shape):
    a = normal(shape)
    x = ga.asarray(a)
    for got in ga.asnumpy(x @ x.mT), ga.asnumpy((y := x.mT.copy()).mT @ y):
        assert_accurate(got, a, a.mT)
        assert np.array_equal(got, got.mT)
    assert_accurate(ga.asnumpy(x @ x[..., :9, :].mT), a, a[..., :9, :].mT)


def test_more_squares_than_one_band_of_them():
    a, b = normal((1700, 12)), normal((12, 130), seed=1)
    assert_accurate(product(a, b), a, b)


@pytest.mark.real_gpu
@pytest.mark.parametrize("sides", [(1500, 1500, 1500), (2048, 300, 3000), (600, 30_000, 600)])
@pytest.mark.parametrize("decades", [None, 0, 2, 8])
def test_the_default_is_no_less_accurate_than_cublas(sides, decades):
    rng = ga.random.default_rng(0)

    def draw(shape):
        if decades is None:
            return (rng.random(shape) + 0.5).astype("f4")
        scales = 10 ** rng.uniform(-decades, decades, shape)
        return (rng.standard_normal(shape) * scales).astype("f4")

    a, b = draw(sides[:2]), draw(sides[1:])
    want, units, errors = exact(a, b), exact(abs(a), abs(b)), []
    for choice in -1, 0:
        with budgets(split_products=choice):
            errors.append(ga.linalg.norm((a @ b - want) / units))
    assert errors[0] <= errors[1]


@pytest.mark.parametrize("dtype", DTYPES)
def test_views_off_alignment_and_stacks(dtype):
    a, b = normal((3, 20, 45), dtype), normal((3, 47, 30), dtype, 1)
    for left, right in [
        (np.s_[0, 1:, 3:43], np.s_[1, 5:45, 1:20]),
        (np.s_[:, :, 1:], np.s_[:, 3:]),
        (np.s_[1], np.s_[::2, :45]),
    ]:
        got = ga.asarray(a)[left] @ ga.asarray(b)[right]
        assert_accurate(ga.asnumpy(got), a[left], b[right])


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_identity_keeps_every_bit(dtype):
    scales = np.ldexp(np.float32(1), np.arange(40 * 7).reshape(40, 7) - 156).repeat(6, 1)
    eye = np.eye(42, dtype=dtype)
    for a in normal((40, 42), dtype), normal((40, 42), dtype) * scales:
        assert np.array_equal(product(a, eye), a)
        assert np.array_equal(product(eye, a.T), a.T)


@pytest.mark.parametrize("bounds", [(4, 4), (300, 300), (70_000, 2)])
def test_small_integers_stay_exact(bounds):
    rng = np.random.default_rng(2)
    a, b = (rng.integers(-n, n, shape) for n, shape in zip(bounds, [(20, 100), (100, 30)]))
    assert np.array_equal(product(a.astype("f4"), b.astype("f4")), a @ b)


@pytest.mark.parametrize("orders", ["CC", "FF"])
@pytest.mark.parametrize("special", [np.inf, -np.inf, np.nan, np.uint32(2**31 - 1).view("f4")])
def test_special_values_reach_only_their_own_results(special, orders):
    a, b = normal((140, 33)), normal((33, 135), seed=1)
    a[3, 7], b[7, 2], b[20, 131] = special, 0, special
    with np.errstate(invalid="ignore"):
        want = exact(a, b)
    got = product(np.asarray(a, order=orders[0]), np.asarray(b, order=orders[1]))
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-5)


def test_a_complex_nan_reaches_only_its_own_results():
    a, b = normal((20, 33), "c8"), normal((33, 70), "c8", 1)
    b[4, 66] = np.nan
    np.testing.assert_allclose(product(a, b), exact(a, b), rtol=0, atol=2e-5)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("powers", [(-140, 100), (-120, 0), (-70, -70), (-55, -55), (124, -20)])
def test_the_ends_of_the_range(dtype, powers):
    a = (normal((20, 30), dtype) * np.float64(2.0 ** powers[0])).astype(dtype)
    b = (normal((30, 24), dtype, 1) * np.float64(2.0 ** powers[1])).astype(dtype)
    assert_accurate(product(a, b), a, b)
    assert_accurate(product(b.T, a.T), b.T, a.T)


def test_sums_overflow_as_plain_ones_do():
    a, b = np.zeros((16, 32), "f4"), np.ones((32, 16), "f4")
    a[0, 0] = LARGEST
    a[1, :3] = 0.6 * LARGEST, 0.6 * LARGEST, -0.6 * LARGEST
    a[2, :3] = 0.6 * LARGEST, -0.6 * LARGEST, 0.6 * LARGEST
    assert product(a, b)[:4, 5].tolist() == [LARGEST, np.inf, a[2, 0], 0]
    assert product(a[:1].repeat(16, 0), b / 2**20)[0, 0] == LARGEST / 2**20


def test_without_room_for_the_parts_the_product_is_a_plain_one():
    a, b = normal((64, 600)), normal((600, 64), seed=1)
    left, right = ga.wait((ga.asarray(a), ga.asarray(b)))
    ga.set_memory_limit(ga.stats()["bytes_in_use"] + 2 * 64 * 64 * 4)
    try:
        got = ga.wait(left @ right)
    finally:
        ga.set_memory_limit(None)
    np.testing.assert_allclose(ga.asnumpy(got), exact(a, b), rtol=0, atol=1e-4)


def test_a_captured_product_gives_the_same_bits_and_sees_special_values():
    def chain(a, b):
        return (a @ b) @ (b.T @ b)

    b = ga.asarray(normal((40, 24), seed=1))
    captured = ga.capture(chain, ga.zeros((16, 40), "f4"), b)
    for seed, corner in enumerate([1, np.nan, 2]):
        a = ga.asarray(normal((16, 40), seed=seed))
        a[0, 0] = corner
        np.testing.assert_array_equal(ga.asnumpy(captured(a, b)), ga.asnumpy(chain(a, b)))


@pytest.mark.parametrize("sides", [(64, 64, 64), (2000, 16, 100), (20, 5000, 20)])
def test_small_products_take_no_workspace(sides):
    a, b = ga.ones(sides[:2], "f4") * 2, ga.ones(sides[1:], "f4") * 2
    with budgets(split_products=-1):
        assert peak_of_product(a, b) < 4 * sides[0] * sides[2] + 1024
