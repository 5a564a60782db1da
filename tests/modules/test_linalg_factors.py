"""Cholesky, QR, singular values and eigenvalues, by residuals and against NumPy."""

import numpy as np
import pytest
from matrices import (
    OBLONGS,
    SQUARES,
    adjoint,
    assert_like_numpy,
    assert_near,
    call,
    check_eig,
    check_eigh,
    check_qr,
    check_svd,
    definite,
    each_dtype,
    each_shape,
    of_rank,
    regular,
)
from support import sample

import gpuarr as ga

ROUTES = [(6, 6), (6, 6, 6), (2, 40, 40)]


@each_dtype
@each_shape(SQUARES)
def test_cholesky(shape, dtype):
    assert_like_numpy("cholesky", definite(shape, dtype))
    assert_like_numpy("cholesky", definite(shape, dtype), upper=True)


@each_dtype
@each_shape(ROUTES)
@pytest.mark.parametrize("value", [0, -1])
def test_one_indefinite_matrix_raises_at_the_call(shape, dtype, value):
    a = definite(shape, dtype)
    a.reshape(-1, *shape[-2:])[-1, -1, -1] = value
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        ga.linalg.cholesky(a)


@each_shape(ROUTES)
def test_only_one_triangle_is_read(shape):
    a = definite(shape, "c16")
    is_lower = np.tri(shape[-1], dtype=bool)
    lower, upper = (np.where(x, a + 1j * np.eye(shape[-1]), np.nan) for x in (is_lower, is_lower.T))
    assert_near(call("cholesky", lower), np.linalg.cholesky(a), shape[-1])
    assert_near(call("cholesky", upper, upper=True), np.linalg.cholesky(a, upper=True), shape[-1])
    for given, triangle in (lower, "L"), (upper, "u"):
        values, vectors = call("eigh", given, UPLO=triangle)
        assert_near(vectors * values[..., None, :] @ adjoint(vectors), a, shape[-1])
    u, values, vh = call("svd", lower, hermitian=True)
    assert_near(u * values[..., None, :] @ vh, a, shape[-1])


@each_dtype
@each_shape(SQUARES + OBLONGS)
def test_qr(shape, dtype):
    check_qr(sample(shape, dtype))
    check_qr(sample(shape, dtype), "complete")


@each_dtype
@each_shape([*ROUTES[:2], *OBLONGS])
def test_qr_has_lapacks_signs(shape, dtype):
    for mode in "reduced", "r", "raw":
        assert_like_numpy("qr", regular(shape, dtype), mode=mode)


@each_dtype
@each_shape(SQUARES + OBLONGS)
def test_svd(shape, dtype):
    check_svd(sample(shape, dtype))
    check_svd(sample(shape, dtype), full_matrices=False)


@each_dtype
@each_shape(SQUARES)
def test_eigh(shape, dtype):
    a = sample(shape, dtype)
    check_eigh(a + adjoint(a))


@each_dtype
@each_shape([(1, 1), (2, 2), (7, 7), (2, 3, 5, 5), (33, 33)])
def test_eig(shape, dtype):
    check_eig(sample(shape, dtype))


@each_dtype
def test_eig_of_real_and_repeated_values(dtype):
    check_eig(definite((5, 5), dtype))
    check_eig(np.kron(np.eye(2), [[0, -1], [1, 0]]).astype(dtype))


@each_dtype
@each_shape([*ROUTES, (4, 7, 4)])
@pytest.mark.parametrize("rank", [0, 2])
def test_factors_of_deficient_matrices_are_orthonormal(shape, dtype, rank):
    a = of_rank(rank, shape, dtype)
    check_qr(a, "complete")
    check_svd(a)
    check_eigh(adjoint(a) @ a)


@each_shape(ROUTES[:2])
@pytest.mark.parametrize(
    ("dtype", "scale"), [("f8", 1e200), ("c16", 1e-200), ("f4", 1e-25), ("c8", 1e25)]
)
def test_extreme_scales(shape, dtype, scale):
    a = definite(shape, dtype) * scale
    check_svd(a)
    check_eigh(a)
    check_eig(a)
    check_qr(a)


@pytest.mark.parametrize(("dtype", "scale"), [("f4", 1e20), ("f8", 1e200)])
def test_eigenvalues_of_a_badly_scaled_matrix(dtype, scale):
    a = ga.asarray([[1, scale], [1 / scale, 1]], dtype)
    assert float(abs(ga.linalg.eigvals(a)).max()) == pytest.approx(2, rel=1e-5)


def test_there_are_no_floating_point_warnings_by_default():
    assert np.isnan(float(ga.linalg.det([[np.nan, 1], [1, 2]])))
    assert np.isinf(float(ga.linalg.svdvals(np.full((2, 2), 3e38, "f4"))[0]))


@each_dtype
@each_shape([(24, 24), (24, 24, 24)])
def test_equal_columns_leave_ever_smaller_remainders(shape, dtype):
    a = np.full(shape, 0.7, dtype)
    check_qr(a)
    check_svd(a)
    check_eigh(a)


def test_each_matrix_has_its_own_scale():
    scales = np.array([1e150, 1, 1e-150])[:, None]
    a = definite((3, 5, 5), "f8")
    assert_near(call("svdvals", a * scales[..., None]) / scales, np.linalg.svdvals(a))
    assert_near(call("eigvalsh", a * scales[..., None]) / scales, np.linalg.eigvalsh(a))
