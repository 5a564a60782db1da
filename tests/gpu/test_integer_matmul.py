"""Large integer products, which a GPU makes from products of bytes, wrap exactly as NumPy's do."""

import numpy as np
import pytest
from support import DTYPES, assert_same, counted, run_python

import gpuarr as ga

INTEGERS = [dtype for dtype in DTYPES if dtype.kind in "iu"]


def full_range(shape, dtype, seed=0):
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def check(left, right):
    assert_same(ga.asarray(left) @ ga.asarray(right), left @ right)


@pytest.mark.parametrize(
    "dtype",
    [pytest.param(d, marks=pytest.mark.standin) if d.kind == "i" else d for d in INTEGERS],
    ids=str,
)
def test_every_width_wraps(dtype):
    check(full_range((251, 263), dtype), full_range((263, 257), dtype, seed=1))


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4"])
def test_sizes_that_need_no_padding(dtype):
    check(full_range((256, 272), dtype), full_range((272, 288), dtype, seed=1))


def test_bool():
    left, right = np.random.default_rng(0).random((2, 300, 300)) < 0.04
    check(left, right)


@pytest.mark.parametrize(("first", "second"), [("i1", "u1"), ("?", "i2"), ("u4", "i2")])
def test_mixed_dtypes_promote_first(first, second):
    check(full_range((260, 260), "i8").astype(first), full_range((260, 260), second, seed=1))


def test_strided_and_pending_operands():
    left, right = full_range((520, 260), "i4"), full_range((260, 261), "i4", seed=1)
    a, b = ga.asarray(left), ga.asarray(right)
    assert_same(a[::-2].T @ (b * 3)[:, 1:], left[::-2].T @ (right * 3)[:, 1:])


@pytest.mark.parametrize(
    ("left_batch", "right_batch"),
    [pytest.param((2, 1), (2,), marks=pytest.mark.standin), ((3,), ()), ((), (3,))],
)
def test_batches(left_batch, right_batch):
    left = full_range((*left_batch, 130, 1000), "i2")
    check(left, full_range((*right_batch, 1000, 131), "i2", seed=1))


@pytest.mark.parametrize(
    ("dtype", "bits", "depth"),
    [
        ("i1", 0x80, 140_000),
        ("i2", 0x7F80, 70_000),
        pytest.param("i4", 0x7F7F7F80, 33_000, marks=pytest.mark.standin),
    ],
)
def test_no_accumulator_overflows(dtype, bits, depth):
    """Every limb of these values is -128, so each product of two is as large as one can be."""
    left = np.full((32, depth), bits).astype(dtype)
    left[3, 5] = 1
    check(left, left.T)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [pytest.param("i1", marks=pytest.mark.standin), "i4", "i8"])
@pytest.mark.parametrize(("rows", "columns"), [(65_601, 32), (32, 65_601)])
def test_more_rows_or_columns_than_cublas_takes_at_once(dtype, rows, columns):
    check(full_range((rows, 32), dtype), full_range((32, columns), dtype, seed=1))


@pytest.mark.gpu
@pytest.mark.standin
def test_a_large_product_runs_at_once_and_keeps_only_its_result():
    a = ga.asarray(full_range((256, 256), "i4"))
    with counted() as used:
        product = a @ a
    assert not product._is_pending
    assert used["bytes_in_use"] == product.nbytes


@pytest.mark.standin_only
@pytest.mark.parametrize(("architecture", "uses_bytes"), [(52, False), (60, False), (61, True)])
def test_only_cards_that_have_the_product_of_bytes_use_it(architecture, uses_bytes):
    result = run_python(f"""
        standin.configure(architecture={architecture}, toolkit=12)
        import numpy as np, gpuarr as ga
        left, right = np.random.default_rng(0).integers(-128, 128, (2, 256, 256), "i1")
        assert ((ga.asarray(left) @ ga.asarray(right)).get() == left @ right).all()
        standin.assert_clean()
        print(standin.calls("cublasGemm*") > 0)
    """)
    assert result.stdout == f"{uses_bytes}\n", result.stderr
