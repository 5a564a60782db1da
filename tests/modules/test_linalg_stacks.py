"""Stacks of small matrices, which a GPU takes one to a thread."""

import numpy as np
import pytest
from matrices import (
    assert_like_numpy,
    call,
    check_eigh,
    check_svd,
    definite,
    of_rank,
    regular,
)
from support import ON_STANDIN, assert_close, assert_same, sample

import gpuarr as ga

pytestmark = pytest.mark.on_device

COUNT = 131  # ends within a block
SAMPLED = [(1, "f8"), (3, "f8"), (4, "c8"), (8, "c16")]
EVERY = [(side, dtype) for side in range(1, 9) for dtype in ("f4", "f8", "c8", "c16")]
each_kind = pytest.mark.parametrize(("side", "dtype"), SAMPLED if ON_STANDIN else EVERY)


@pytest.mark.standin
@each_kind
def test_elimination(side, dtype):
    a = regular((COUNT, side, side), dtype)
    assert_like_numpy("inv", a)
    assert_like_numpy("solve", a, sample(side, dtype))
    assert_like_numpy("slogdet", 3 * a)
    assert_like_numpy("cholesky", definite(a.shape, dtype))


@pytest.mark.standin
@each_kind
def test_rotations(side, dtype):
    shape = (COUNT // 3, side, side)
    kinds = [sample(shape, dtype), of_rank(side // 2, shape, dtype), np.zeros(shape, dtype)]
    kinds[2][1:] = np.eye(side) * sample((len(kinds[2]) - 1, 1, side), "i1")
    a = np.concatenate(kinds)
    check_svd(a)
    check_eigh(a + a.conj().mT)


@pytest.mark.standin
@pytest.mark.parametrize(("shape", "dtype"), [((7, 2), "f8"), ((3, 5), "c16")], ids=str)
@pytest.mark.parametrize("full", [True, False])
def test_oblong_matrices(shape, dtype, full):
    check_svd(sample((2, 20, *shape), dtype), full)
    check_svd(of_rank(1, (9, *shape), dtype), full)


@pytest.mark.standin
def test_stacks_broadcast_and_need_not_be_contiguous():
    a, b = regular((5, 1, 3, 3), "f8"), sample((4, 3, 3), "f8")
    assert_close(ga.linalg.solve(ga.array(a).mT, ga.array(b)[::-1]), np.linalg.solve(a.mT, b[::-1]))


@pytest.mark.standin
@pytest.mark.parametrize(("place", "dtype"), [(0, "f8"), (COUNT - 1, "c16")])
def test_one_bad_matrix_raises(place, dtype):
    a = definite((COUNT, 3, 3), dtype)
    a[place] = [[4, 4, 2], [4, 4, 2], [2, 2, 3]]
    for name in "inv", "cholesky":
        with pytest.raises(np.linalg.LinAlgError):
            call(name, a)
    sign, logarithm = call("slogdet", a)
    assert (sign[place], logarithm[place]) == (0, -np.inf)


@pytest.mark.standin
@pytest.mark.parametrize("rows", [[[1, 2], [3, 6]], [[1, 3], [3, 9]], [[1, 5], [5, 25]]], ids=str)
def test_proportional_rows_are_singular(rows):
    with pytest.raises(np.linalg.LinAlgError):
        call("inv", np.array([rows, rows], float))


@pytest.mark.standin
@pytest.mark.parametrize("scale", [2.0**-1040, 1e-200, 1e200, 1e307])
def test_each_matrix_has_its_own_scale(scale):
    a = np.round(definite((3, 3, 3), "f8") * 16) / 16
    scales = np.array([[1], [scale], [1]])
    for name in "svdvals", "eigvalsh":
        got = call(name, a * scales[..., None]) / scales
        assert_close(got, getattr(np.linalg, name)(a), ulps=2**20 if scale < 1e-308 else 16)


@pytest.mark.standin
def test_tiny_singular_values_of_a_diagonal_are_kept():
    values = np.array([[1, 1e-100, 1e-250], [3, 2, 0]])
    assert_same(call("svdvals", np.eye(3)[::-1] * values[:, None]), values)


@pytest.mark.gpu
@pytest.mark.standin
def test_each_is_one_kernel_of_ours():
    a = ga.wait(ga.array(definite((COUNT, 3, 3), "f8")))
    with ga.profile() as profile:
        ga.wait([f(a) for f in (ga.linalg.inv, ga.linalg.det, ga.linalg.eigh, ga.linalg.svd)])
    names = [launch.name for launch in profile.launches if "::" in launch.name]
    assert names == ["elimination::solve", "elimination::slogdet", "jacobi::eigh", "jacobi::svd"]
