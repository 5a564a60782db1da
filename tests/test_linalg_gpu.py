"""Each routine of the GPU once, small enough for the stand-in; and sizes that need a real GPU."""

import numpy as np
import pytest
from matrices import (
    assert_like_numpy,
    assert_near,
    call,
    check_eig,
    check_eigh,
    check_qr,
    check_svd,
    definite,
    each_shape,
    regular,
)
from support import counted, sample

import gpuarr as ga


def check_factorisations(a):
    assert_like_numpy("inv", a)
    assert_like_numpy("slogdet", a)
    assert_like_numpy("cholesky", a)
    check_qr(a)
    check_svd(a)
    check_eigh(a)


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.parametrize(("shape", "dtype"), [((2, 33, 33), "f8"), ((3, 4, 4), "c8")], ids=str)
def test_looped_and_batched_routines(shape, dtype):
    check_factorisations(definite(shape, dtype))


@pytest.mark.gpu
@pytest.mark.standin
def test_real_matrices_have_complex_eigenvectors():
    check_eig(sample((2, 5, 5), "f8"))


@pytest.mark.gpu
@pytest.mark.standin
@each_shape([(2, 33, 33), (3, 4, 4)])
def test_the_last_info_of_a_stack_is_read(shape):
    a = definite(shape, "f8")
    a[-1] = 0
    for name in "inv", "cholesky":
        with pytest.raises(np.linalg.LinAlgError):
            call(name, a)


@pytest.mark.gpu
@pytest.mark.standin
def test_only_the_outcome_leaves_the_gpu():
    a = ga.wait(ga.asarray(regular((33, 33), "f8")))
    with counted() as growth:
        ga.wait(ga.linalg.inv(a))
    assert (growth["bytes_uploaded"], growth["bytes_downloaded"]) == (0, 4)
    assert growth["bytes_in_use"] == 0


@pytest.mark.real_gpu
def test_more_matrices_than_one_batch():
    a = sample((70_000, 3, 3), "f8")
    check_factorisations(a @ a.mT + 9 * np.eye(3))


@pytest.mark.real_gpu
@pytest.mark.parametrize(("shape", "dtype"), [((700, 700), "f8"), ((20, 300, 300), "c8")], ids=str)
def test_matrices_of_many_blocks(shape, dtype):
    check_factorisations(definite(shape, dtype))


@pytest.mark.real_gpu
@each_shape([(3, 3), (2, 3, 3)])
def test_millions_of_right_hand_sides(shape):
    a, b = regular(shape, "f8"), sample((3, 2_500_000), "f8")
    assert_near(a @ call("solve", a, b), np.broadcast_to(b, (*shape[:-1], b.shape[1])))


@pytest.mark.real_gpu
def test_a_million_observations():
    a, b = sample((1_000_000, 8), "f8"), sample(1_000_000, "f8", 1)
    b += a.sum(1)
    for got, want in zip(call("lstsq", a, b), np.linalg.lstsq(a, b), strict=True):
        assert_near(got, want, 1000)
