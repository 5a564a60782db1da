"""Each routine of the GPU once, small enough for the stand-in; and sizes that need a real GPU."""

import os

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
    each_dtype,
    each_shape,
    regular,
)
from support import ON_STANDIN, counted, run_python, sample

import gpuarr as ga
from gpuarr.linalg import _cusolver

if ON_STANDIN:
    import standin


def check_factorisations(a):
    assert_like_numpy("inv", a)
    assert_like_numpy("slogdet", a)
    assert_like_numpy("cholesky", a)
    check_qr(a)
    check_svd(a)
    check_eigh(a)


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.parametrize(("shape", "dtype"), [((2, 33, 33), "f8"), ((4, 9, 9), "c8")], ids=str)
def test_looped_and_batched_routines(shape, dtype):
    check_factorisations(definite(shape, dtype))


@pytest.mark.gpu
@pytest.mark.standin
def test_real_matrices_have_complex_eigenvectors():
    check_eig(sample((2, 5, 5), "f8"))


@pytest.mark.gpu
@pytest.mark.standin
@each_shape([(2, 33, 33), (4, 9, 9)])
def test_the_last_info_of_a_stack_is_read(shape):
    a = definite(shape, "f8")
    a[-1] = 0
    for name in "inv", "cholesky":
        with pytest.raises(np.linalg.LinAlgError):
            call(name, a)


@pytest.mark.standin_only  # The real workspace would outweigh so small a matrix.
def test_an_inverse_stays_on_the_gpu_and_frees_its_factors():
    a = ga.wait(ga.asarray(regular((33, 33), "f8")))
    with counted() as growth:
        ga.wait(ga.linalg.inv(a))
    assert (growth["bytes_uploaded"], growth["bytes_downloaded"]) == (0, 4)
    assert growth["bytes_in_use"] == 0
    assert growth["peak_bytes"] < 3 * a.nbytes


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.parametrize(("shape", "dtype"), [((33, 33), "f8"), ((1, 6, 6), "c8")], ids=str)
def test_the_method_for_large_inverses(shape, dtype, monkeypatch):
    monkeypatch.setattr(_cusolver, "_LARGE_INVERSE_SIDE", 1)
    assert_like_numpy("inv", regular(shape, dtype))
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        call("inv", np.zeros(shape, dtype))


@pytest.mark.standin_only
def test_small_stacks_take_one_call():
    names = ["cublasCgetrfBatched", "cublasCgetrsBatched", "cusolverDnXgetrf"]
    before = np.array([standin.calls(name) for name in names])
    assert_like_numpy("inv", definite((4, 9, 9), "c8"))
    assert ([standin.calls(name) for name in names] - before).tolist() == [1, 1, 0]


@pytest.mark.standin_only
def test_a_failure_within_a_stack_is_not_retried_on_its_factors():
    a = definite((2, 33, 33), "f8")
    for errors, kind, message in ([2, 6], MemoryError, "memory"), ([6], ga.DeviceError, "status 6"):
        for error in errors:
            failing = standin.failing("cusolverDnXgetrf", nth=2, error=error)
            with failing, pytest.raises(kind, match=f"getrf.*{message}"):
                ga.linalg.inv(a)
        assert_like_numpy("inv", a)


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.parametrize(("shape", "dtype"), [((9, 3), "f8"), ((2, 3, 9), "c8")], ids=str)
def test_the_method_for_factors_beyond_32_bit_indices(shape, dtype, monkeypatch):
    monkeypatch.setattr(_cusolver, "_ORGQR_ELEMENTS", 9)
    run = _cusolver.Stack.run

    def run_within_limit(stack, routine, *arrays, **options):
        if routine in ("orgqr", "gesvd") and options.get("numbers") != [False]:
            assert np.prod(arrays[0].shape[-2:]) <= 9
        return run(stack, routine, *arrays, **options)

    monkeypatch.setattr(_cusolver.Stack, "run", run_within_limit)
    a = sample(shape, dtype)
    for is_full in False, True:
        check_qr(a, "complete" if is_full else "reduced")
        check_svd(a, is_full)
    with pytest.raises(ValueError, match="at most 3, not 4"):
        ga.linalg.svd(ga.eye(4))


@pytest.mark.real_gpu
@pytest.mark.parametrize("name", ["qr", "svd"])
def test_a_tall_matrix_beyond_32_bit_indices(name):
    if "PYTEST_XDIST_WORKER" in os.environ or ga.default_device().memory_info()[0] < 70e9:
        pytest.skip("needs 70 GB of a GPU to itself")
    block = ga.asarray(np.random.default_rng(0).normal(size=(256, 64)).astype("f4"))
    a = ga.broadcast_to(block, (2**17 + 8, 256, 64)).reshape(-1, 64)
    if name == "qr":
        left, right = ga.linalg.qr(a)
    else:
        left, values, vh = ga.linalg.svd(a, full_matrices=False)
        right = values[:, None] * vh
    assert float(abs((left * left).sum(0) - 1).max()) < 1e-2
    # The first rows, where the reflectors start, gather the rounding of whole columns.
    assert float(abs(left @ right - a)[64:].max()) < 5e-2


@pytest.mark.gpu
@pytest.mark.standin
def test_a_library_without_geev_loses_only_eig():
    result = run_python("""
        import gpuarr as ga
        from gpuarr import _core
        from gpuarr._runtime import _libraries

        ga.linalg.cholesky([[4.0]])
        without_geev = _libraries.find_path("cublas")
        _core.set_hook(
            "find_path", lambda x: without_geev if x == "cusolver" else _libraries.find_path(x)
        )
        try:
            ga.linalg.eig([[4.0]])
        except ga.DeviceError as error:
            print(error)
        print(ga.linalg.cholesky([[4.0]]).item())
    """)
    assert "eig and eigvals need CUDA 12.6.2 or later" in result.stdout, result.stderr
    assert result.stdout.endswith("2.0\n")


@pytest.mark.real_gpu
@each_dtype
@pytest.mark.filterwarnings("ignore::gpuarr.HostFallbackWarning")
def test_large_inverses(dtype):
    a = regular((555, 555), dtype)
    assert_like_numpy("inv", a)
    for value in np.inf, np.nan:
        a[7:] = value
        assert np.isnan(call("inv", a)).any()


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


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.parametrize("name", ["cholesky", "eigh", "eigvalsh"])
def test_nothing_is_left_to_launch_after_the_wait_for_the_outcome(name):
    result = getattr(ga.linalg, name)(ga.array(definite((40, 40), "f8")))
    with counted() as growth:
        ga.wait(result)
    assert growth["launches"] == 0


@pytest.mark.gpu
@pytest.mark.standin
@each_shape([(40, 40), (4, 9, 9), (4, 3, 3)])
def test_no_routine_for_cholesky_reads_the_upper_triangle(shape):
    a = definite(shape, "f8")
    spoilt = np.where(np.tri(shape[-1], dtype=bool), a, np.nan)
    assert_near(call("cholesky", spoilt), np.linalg.cholesky(a))
