"""solve, inv, determinants, matrix powers and least squares."""

import numpy as np
import pytest
from matrices import (
    OBLONGS,
    SQUARES,
    assert_like_numpy,
    assert_near,
    call,
    each_dtype,
    each_shape,
    of_rank,
    regular,
)
from support import assert_same, sample

import gpuarr as ga


@each_dtype
@each_shape(SQUARES)
def test_square_systems(shape, dtype):
    a = regular(shape, dtype)
    assert_like_numpy("inv", a)
    assert_like_numpy("solve", a, sample((*shape[:-1], 3), dtype))
    assert_like_numpy("solve", a, sample(shape[-1], dtype))
    assert_like_numpy("slogdet", a * 2)
    assert_like_numpy("det", a)


@pytest.mark.parametrize(
    ("a_stack", "b_stack"), [((), (2, 3)), ((1, 1), (3,)), ((3,), ()), ((2, 1), (3,)), ((1,), ())]
)
def test_solve_broadcasts(a_stack, b_stack):
    assert_like_numpy("solve", regular((*a_stack, 4, 4), "f8"), sample((*b_stack, 4, 2), "f8"))


@pytest.mark.parametrize(
    ("a_dtype", "b_dtype"), [("f4", "f8"), ("f4", "i1"), ("c8", "f4"), ("f8", "c8")]
)
def test_solve_promotes(a_dtype, b_dtype):
    assert_like_numpy("solve", regular((4, 4), a_dtype), sample(4, b_dtype))


@each_dtype
@each_shape([(3, 3), (5, 3, 3), (2, 40, 40)])
def test_one_singular_matrix_raises_at_the_call(shape, dtype):
    a = regular(shape, dtype)
    a.reshape(-1, *shape[-2:])[-1, :, 1] = 0
    with pytest.raises(np.linalg.LinAlgError, match="Singular matrix"):
        ga.linalg.inv(a)
    with pytest.raises(np.linalg.LinAlgError, match="Singular matrix"):
        ga.linalg.solve(a, ga.ones(shape[-1], dtype))
    assert_like_numpy("det", a)
    assert_like_numpy("slogdet", a)


@each_shape([(), (3,)])
def test_dependent_rows_are_singular_as_in_numpy(shape):
    with pytest.raises(np.linalg.LinAlgError):
        ga.linalg.inv(np.broadcast_to([[4, 3, 7], [2, 1.5, 3.5], [1, 5, 11]], (*shape, 3, 3)))


@each_shape([(), (3,)])
def test_rows_are_exchanged(shape):
    a = np.broadcast_to([[1e-20, 1, 0], [1, 1, 0], [0, 0, -1]], (*shape, 3, 3))
    assert_like_numpy("solve", a, np.array([1.0, 2, 3]))
    assert_like_numpy("det", a)


def test_determinants_survive_extreme_pivots():
    a = np.diag([1e200, 1e200, -1e-200, 1e-200])
    assert call("det", a) == pytest.approx(-1)
    assert_like_numpy("slogdet", np.eye(3) * 1e200)


@pytest.mark.parametrize("power", [0, 1, 2, 5, 6, -1, -3])
@pytest.mark.parametrize("dtype", ["int64", "complex64"])
def test_matrix_power(power, dtype):
    a = sample((2, 3, 3), dtype) + 20 * np.eye(3, dtype=dtype)
    assert_near(call("matrix_power", a, n=power), np.linalg.matrix_power(a, power))


@each_dtype
@each_shape([(7, 7), *OBLONGS])
def test_pinv_and_rank(shape, dtype):
    a = regular(shape, dtype)
    assert_like_numpy("pinv", a)
    assert_like_numpy("matrix_rank", a)


@each_dtype
@each_shape([(9, 5), (5, 9), (3, 6, 6)])
def test_deficient_rank(shape, dtype):
    a = of_rank(2, shape, dtype)
    assert_same(call("matrix_rank", a), np.full(shape[:-2], 2))
    assert_like_numpy("pinv", a, rtol=None)


def test_cut_offs():
    a = np.stack([np.diag([4, -2, 0.5])] * 2)
    for options in {"tol": 1}, {"tol": [3, 0.1]}, {"rtol": [0.2, 0.6]}, {"hermitian": True}:
        assert_like_numpy("matrix_rank", a, **options)
    for options in {"rcond": 0.2}, {"rtol": [0.2, 0.6]}, {"hermitian": True}:
        assert_like_numpy("pinv", a, **options)
    assert_like_numpy("pinv", np.zeros((2, 3)))
    assert [int(ga.linalg.matrix_rank(x)) for x in ([0, 0], [0, 2], 3)] == [0, 1, 1]


@each_dtype
@each_shape([(9, 4), (4, 9), (5, 5), (300, 3)])
def test_lstsq(shape, dtype):
    b = sample((shape[0], 2), dtype, 5)
    assert_like_numpy("lstsq", regular(shape, dtype), b)
    assert_like_numpy("lstsq", regular(shape, dtype), b[:, 0])
    assert_like_numpy("lstsq", of_rank(2, shape, dtype), b)


@pytest.mark.parametrize("rcond", [0.6, -1, 0, 2])
def test_lstsq_cut_off(rcond):
    assert_like_numpy("lstsq", regular((9, 4), "f8"), sample(9, "i4"), rcond=rcond)


@pytest.mark.standin
@pytest.mark.filterwarnings("ignore::gpuarr.HostFallbackWarning")
def test_an_infinite_diagonal_pins_an_unknown_to_zero():
    stack = np.array([[[np.inf, 0], [0, 4]], [[2, 0], [0, 1]]])
    for a in stack, stack[0]:
        assert_near(call("inv", a), np.linalg.inv(a))
        for b in np.array([1.0, 2.0]), np.ones((3, 1, 2, 2)):
            assert_near(call("solve", a, b), np.linalg.solve(a, b))
