"""Norms, condition numbers, and the array API's small functions."""

import numpy as np
import pytest
from matrices import assert_like_numpy, each_dtype, regular
from support import DTYPES, assert_close, assert_same, counted, sample

import gpuarr as ga

VECTOR_ORDERS = [2, 1, 0, np.inf, -np.inf, 3, -1, 0.5]
MATRIX_ORDERS = [None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_norm_of_each_dtype(dtype):
    x = sample((3, 4, 5), dtype)
    assert_close(ga.linalg.norm(ga.asarray(x)), np.linalg.norm(x))


@pytest.mark.parametrize("order", VECTOR_ORDERS)
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_vector_norms(order, dtype):
    x = sample((3, 4, 5), dtype)
    x[0, 0, 0] = 0 if order >= 0 else 1
    assert_like_numpy("norm", x[0, 0], ord=order)
    assert_like_numpy("norm", x, ord=order, axis=1, keepdims=True)
    assert_like_numpy("vector_norm", x, ord=order)
    assert_like_numpy("vector_norm", x, ord=order, axis=(2, 0), keepdims=True)


@pytest.mark.parametrize("order", MATRIX_ORDERS)
@pytest.mark.parametrize("dtype", ["int8", "complex64"])
def test_matrix_norms(order, dtype):
    x = sample((3, 4, 5), dtype)
    assert_like_numpy("norm", x[0], ord=order)
    assert_like_numpy("norm", x[0], ord=order, keepdims=True)
    assert_like_numpy("norm", x, ord=order, axis=(2, 0), keepdims=True)
    assert_like_numpy("matrix_norm", x, ord=order)


def test_norms_of_nothing_are_zero():
    for order in None, 1, np.inf:
        assert_same(ga.linalg.norm(ga.zeros(0), order), 0.0)
    for order in "fro", "nuc", 1, 2, np.inf:
        assert_same(ga.linalg.norm(ga.zeros((0, 3)), order), 0.0)


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
@pytest.mark.on_device
def test_a_norm_is_one_launch_with_its_operand(dtype):
    host = sample(50_000, dtype)
    x = ga.wait(ga.asarray(host))
    with counted() as growth:
        result = ga.wait(ga.linalg.norm(x - 1))
    assert growth["launches"] == 1
    assert growth["peak_bytes"] < host.nbytes // 8
    # In long double, since BLAS's sum of this many terms is 9 ULP off on some processors.
    assert_close(result, np.linalg.norm(host.astype(np.clongdouble) - 1).astype(host.real.dtype))


@each_dtype
@pytest.mark.parametrize("order", MATRIX_ORDERS)
def test_cond(order, dtype):
    assert_like_numpy("cond", regular((3, 4, 4), dtype), p=order)


@pytest.mark.parametrize("order", [None, 1, "fro", "nuc"])
def test_cond_of_singular_and_infinite_matrices(order):
    a = np.stack([np.diag([2, x]) for x in (1, 0, np.nan, np.inf)] + [np.zeros((2, 2))])
    want = [np.linalg.cond(a[0], order), np.inf, np.nan, np.inf, np.inf]
    assert_close(ga.linalg.cond(a, order), want)


@pytest.mark.parametrize("dtype", ["int32", "complex64"])
def test_products_and_diagonals(dtype):
    x, y = sample((3, 4, 3), dtype), sample((4, 3), dtype, 1)
    assert_like_numpy("cross", x, y)
    assert_like_numpy("cross", x, y.T[..., None], axis=0)
    assert_like_numpy("diagonal", x, offset=-1)
    assert_like_numpy("trace", x, offset=1)
    assert_like_numpy("trace", x, dtype="complex128")
    assert_like_numpy("matmul", x, y.T)
    assert_like_numpy("matrix_transpose", x)
    assert_like_numpy("outer", y[0], y[:, 0])
    assert_like_numpy("tensordot", x, y)
    assert_like_numpy("tensordot", x, y, axes=([0], [1]))
    assert_like_numpy("vecdot", x, y, axis=-2)
