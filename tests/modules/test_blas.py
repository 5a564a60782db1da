"""gpuarr.blas: BLAS's meaning, including where it differs from the plain NumPy expression."""

import itertools
import math

import numpy as np
import pytest
from oracle import LARGE, on_standin
from support import DTYPES, assert_close, assert_same, counted, sample

import gpuarr as ga
from gpuarr import blas

INEXACT = ["f4", "f8", "c8", "c16"]
OPS = {"N": lambda a: a, "T": lambda a: a.T, "C": lambda a: a.conj().T}


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_reductions_of_every_dtype(dtype):
    host = sample(200, dtype)[::-2]
    x = ga.asarray(host.base)[::-2]
    wide = host.astype("c16")
    magnitudes = abs(wide.real) + abs(wide.imag)
    real = host.real.dtype if dtype.kind in "fc" else np.dtype("f8")
    assert_same(blas.iamax(x), magnitudes.argmax())
    assert_same(blas.iamin(x), magnitudes.argmin())
    assert_close(blas.asum(x), real.type(magnitudes.sum()))
    assert_close(blas.nrm2(x), real.type(np.linalg.norm(wide)))
    assert all(np.isscalar(f(x)) for f in (blas.iamax, blas.iamin, blas.asum, blas.nrm2))


@pytest.mark.parametrize(
    ("values", "largest", "smallest"),
    [
        ([1.0, -3.0, 3.0, -1.0], 1, 0),
        ([3 + 3j, 5, 2 + 2j, 3.5j], 0, 3),
        ([np.inf, np.nan, 0, np.nan], 1, 1),
        ([2**63 - 1, -(2**63), 5], 1, 2),
        ([2**62, 2**62 + 1], 1, 0),
    ],
)
def test_ranking(values, largest, smallest):
    assert (int(blas.iamax(values)), int(blas.iamin(values))) == (largest, smallest)


def test_empty_vectors():
    empty = ga.zeros(0)
    for result in (blas.asum(empty), blas.nrm2(empty), blas.dot(empty, empty)):
        assert_same(result, np.float64(0))
    assert_same(blas.gemv(ga.zeros((2, 0)), empty, ga.ones(2), beta=3), np.full(2, 3.0))


@pytest.mark.parametrize("dtype", ["f2", "f4", on_standin("f8"), "c8", "c16"])
def test_nrm2_over_the_whole_range(dtype):
    limits = np.finfo(dtype)
    for exponent in np.linspace(limits.minexp - limits.nmant, limits.maxexp - 6, 90).astype(int):
        host = (sample(9, dtype).astype(np.result_type(dtype, "f8")) * 2.0**exponent).astype(dtype)
        assert_close(blas.nrm2(host), limits.dtype.type(math.hypot(*host.real, *host.imag)), 2)


@pytest.mark.parametrize(
    ("values", "norm"),
    [
        ([3e200, 4e200], 5e200),
        ([3e-200, 4e-200], 5e-200),
        ([1e200, 1, 1e-200], 1e200),
        ([1e154] * 4, 2e154),
        ([5e-324, 0], 5e-324),
        ([0.0, -0.0], 0),
        ([1.5e308, 1.5e308], np.inf),
        ([1, -np.inf], np.inf),
        ([np.inf, np.nan], np.nan),
    ],
)
def test_nrm2_at_the_extremes(values, norm):
    assert float(blas.nrm2(values)) == pytest.approx(norm, rel=1e-15, abs=0, nan_ok=True)


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.on_device
def test_nrm2_is_one_launch_and_stores_nothing(dtype):
    host = sample(LARGE, dtype)
    x = ga.wait(ga.asarray(host))
    with counted() as growth:
        norm = ga.wait(blas.nrm2(x))
    assert growth["launches"] == 1
    assert growth["peak_bytes"] < host.nbytes / 4
    assert_close(norm, host.real.dtype.type(np.linalg.norm(host.astype("c16"))), 32)


@pytest.mark.parametrize("dtype", [*INEXACT, "i4"])
def test_dot_scal_and_axpy(dtype):
    a, b = sample(20, dtype), sample(40, dtype, 1)
    x, whole = ga.asarray(a), ga.asarray(b)
    y = whole[::-2]
    assert_close(blas.dot(x, y), a @ b[::-2], 64)
    assert_close(blas.dot(x, y, conjugate=True), np.vdot(a, b[::-2]), 64)
    before = y + 0
    assert blas.scal(3, y) is y
    assert blas.axpy(-2, x, y) is y
    assert_same(before, b[::-2])
    b[::-2] = 3 * b[::-2] - 2 * a
    assert_close(whole, b)


def test_axpy_reads_an_overlapping_vector_first():
    host = sample(LARGE, "f8")
    x = ga.asarray(host)
    assert_same(blas.axpy(2, x[::-1], x), host + 2 * host[::-1])


def test_narrow_operands_are_widened_to_the_output():
    narrow = np.full((2, 2), 100, "i1")
    assert_same(blas.axpy(2, narrow[0], ga.zeros(2)), np.full(2, 200.0))
    assert_same(blas.gemm(narrow, narrow, ga.zeros((2, 2), "i4")), np.full((2, 2), 20000, "i4"))


@pytest.mark.parametrize("dtype", ["f4", "f8", on_standin("c16"), "i4"])
def test_matrix_products(dtype):
    a, b, c = (sample(shape, dtype, k) for k, shape in enumerate([(3, 4), (4, 5), (3, 5)]))
    for first, second in itertools.product(OPS, OPS):
        left, right = OPS[first](a), OPS[second](b)
        flags = {"trans_a": first, "trans_b": second}
        assert_close(blas.gemm(left, right, **flags), a @ b)
        out = ga.asarray(c)
        assert blas.gemm(left, right, out, alpha=2, beta=-3, **flags) is out
        assert_close(out, 2 * a @ b - 3 * c)
    for flag, op in OPS.items():
        assert_close(blas.gemv(op(a), b[:, 0], alpha=2, trans=flag), 2 * a @ b[:, 0])
        y = ga.asarray(c)[:, 0]
        assert blas.gemv(op(a), b[:, 0], y, beta=1, trans=flag) is y
        assert_close(y, a @ b[:, 0] + c[:, 0])


def test_the_output_may_be_an_operand():
    host = sample((6, 6), "f8")
    a, x = ga.asarray(host), ga.asarray(host[0])
    assert_close(blas.gemv(a, x, x, beta=1), host @ host[0] + host[0])
    assert_close(blas.gemm(a, a, a, beta=1), host @ host + host)


@pytest.mark.parametrize(
    "number", [float, np.float64, np.array, ga.asarray], ids=lambda f: f.__name__
)
def test_a_zero_factor_hides_its_term(number):
    ones, bad = np.ones((2, 2)), np.array([[np.nan, np.inf]] * 2)
    zero, two = number(0.0), number(2.0)
    assert_same(blas.gemm(ones, ones, ga.asarray(bad), alpha=two, beta=zero), ones * 4)
    assert_same(blas.gemm(bad, bad, ga.asarray(ones), alpha=zero, beta=two), ones * 2)
    assert_same(blas.gemv(ones, ones[0], ga.asarray(bad[0]), beta=zero), ones[0] * 2)
    assert_same(blas.axpy(zero, bad[0], ga.ones(2)), ones[0])
    assert_same(blas.scal(zero, ga.asarray(bad[0])), np.full(2, np.nan))


@pytest.mark.on_device
def test_factors_on_the_device_are_not_downloaded():
    x = ga.asarray([3.0, 4.0])
    with counted() as growth:
        total, norm = x.sum(keepdims=True), ga.linalg.norm(x, keepdims=True)
        blas.axpy(total[0, ...], x, blas.scal((5 / norm)[0, ...], x))
        ga.wait(x)
    assert growth["bytes_downloaded"] == 0
    assert_same(x, np.array([24.0, 32.0]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("iamax(x[:0])", ValueError, "zero-size"),
        ("iamin(x[:0])", ValueError, "zero-size"),
        ("nrm2(a)", ValueError, r"x must be a vector.*\(2, 3\)"),
        ("asum(1.0)", ValueError, "x must be a vector"),
        ("dot(x, y)", ValueError, "3 and 2"),
        ("dot(a, x)", ValueError, "x must be a vector"),
        ("scal(2, np.ones(3))", TypeError, "x must be a gpuarr array"),
        ("scal(2, a)", ValueError, "x must be a vector"),
        ("scal(2, a.diagonal())", ValueError, "x is read-only"),
        ("scal(x, x)", ValueError, "alpha must be a scalar"),
        ("scal('2', x)", TypeError, "alpha must be a number"),
        ("scal(1j, x)", TypeError, "complex128"),
        ("axpy(2, x[:1], y)", ValueError, "1 and 2"),
        ("axpy(2, x, [1, 2, 3])", TypeError, "y must be a gpuarr array"),
        ("gemv(x, x)", ValueError, "a must be a matrix"),
        ("gemv(a, y)", ValueError, "mismatch"),
        ("gemv(a, x, x)", ValueError, r"y has shape \(3,\)"),
        ("gemv(a, x, beta=1)", ValueError, "needs y"),
        ("gemv(a, x, y, beta=None)", TypeError, "beta must be a number"),
        ("gemv(a, x, y, alpha=1j)", TypeError, "complex128"),
        ("gemv(a, x, trans=True)", ValueError, "trans must be"),
        ("gemm(a, x)", ValueError, "b must be a matrix"),
        ("gemm(a, a, trans_b='H')", ValueError, "trans_b must be"),
        ("gemm(a, a.T, a)", ValueError, "c has shape"),
    ],
)
def test_bad_input_changes_nothing(call, error, message):
    arrays = {"a": ga.ones((2, 3)), "x": ga.ones(3), "y": ga.ones(2)}
    with pytest.raises(error, match=message):
        eval(f"blas.{call}", {"blas": blas, "np": np, **arrays})
    assert all((ga.asnumpy(array) == 1).all() for array in arrays.values())
