"""gpuarr.scipy.linalg's device versions, which need cuSOLVER and cuBLAS."""

import numpy as np
import pytest
import scipy.linalg
from scipy_oracle import ON_GPU, assert_matches, check, check_refusal
from support import assert_close, counted

import gpuarr as ga
from gpuarr.scipy import linalg

pytestmark = ON_GPU

quick, thorough = pytest.mark.standin, pytest.mark.real_gpu
ULPS = 200


def dtypes(*others):
    return [pytest.param("f8", marks=quick), *(pytest.param(x, marks=thorough) for x in others)]


def drawn(*shape, dtype="f8"):
    parts = np.random.default_rng(shape).normal(size=(2, *shape))
    return (parts[0] + 1j * parts[1] if dtype[0] == "c" else parts[0]).astype(dtype)


def dominant(*shape, dtype="f8"):
    return drawn(*shape, dtype=dtype) + 4 * shape[-1] * np.eye(shape[-1], dtype=dtype)


def shuffled(*shape, dtype="f8"):
    """Each column has one clear pivot, in another row for each matrix."""
    a, generator = dominant(*shape, dtype=dtype), np.random.default_rng(1)
    for index in np.ndindex(shape[:-2]):
        generator.shuffle(a[index])
    return a


def positive(*shape, dtype="f8"):
    a = dominant(*shape, dtype=dtype)
    return a + a.conj().mT


def check_lu(a):
    """For a stack, SciPy gives a list."""
    with counted() as growth:
        got = linalg.lu_factor(ga.array(a))
    assert growth["fallbacks"] == 0
    assert_matches(got, tuple(scipy.linalg.lu_factor(a)), ULPS)


@pytest.mark.parametrize("dtype", dtypes("c8"))
@pytest.mark.parametrize("order", "CF")
def test_triangles_in_every_form(dtype, order):
    a, b = np.asarray(dominant(6, 6, dtype=dtype), order=order), drawn(6, 3, dtype=dtype)
    for trans, lower, unit in np.ndindex(3, 2, 2):
        check("linalg.solve_triangular", a, b, trans, bool(lower), bool(unit), ulps=ULPS)


@thorough
@pytest.mark.parametrize(
    ("shape", "sides"),
    [((300, 300), (300,)), ((5, 5), (4, 5, 2)), ((9, 5, 5), (5,)), ((2, 1, 70, 70), (1, 70, 3))],
)
def test_stacks_broadcast(shape, sides):
    a, b = shuffled(*shape), drawn(*sides)
    check("linalg.solve_triangular", dominant(*shape), b, "T", ulps=ULPS)
    check("linalg.solve", a, b, ulps=ULPS)
    check_lu(a)
    check("linalg.cho_solve", (scipy.linalg.cholesky(positive(*shape)), False), b, ulps=ULPS)
    for trans in (0, 1):
        check("linalg.lu_solve", scipy.linalg.lu_factor(a), b, trans, ulps=ULPS)


@thorough
def test_other_triangle_is_not_read():
    a = np.where(np.tri(12, dtype=bool), positive(12, 12), np.nan)
    check("linalg.solve_triangular", a, drawn(12), lower=True, check_finite=False, ulps=ULPS)
    check("linalg.cho_solve", (a, True), drawn(12), check_finite=False, ulps=ULPS)
    check("linalg.cholesky", a, lower=True, check_finite=False, ulps=ULPS)


@pytest.mark.parametrize("dtype", dtypes("c16"))
def test_lu(dtype):
    a, b = shuffled(10, 10, dtype=dtype), drawn(10, 3, dtype=dtype)
    check_lu(a)
    for trans in range(3):
        check("linalg.lu_solve", scipy.linalg.lu_factor(a), b, trans, ulps=ULPS)


@thorough
@pytest.mark.parametrize("shape", [(7, 4), (4, 7), (3, 7, 4)])
def test_lu_of_rectangles(shape):
    check_lu(drawn(*shape))


@quick
@pytest.mark.parametrize("pivot", [-1, 3])
def test_pivots_outside_the_matrix_raise(pivot):
    with pytest.raises(ValueError, match="row numbers"):
        linalg.lu_solve((ga.eye(3), ga.array([0, pivot, 2])), ga.ones(3))


@thorough
@pytest.mark.parametrize("dtype", ["f8", "c16"])
@pytest.mark.parametrize("lower", [False, True])
def test_cholesky(dtype, lower):
    a, b = positive(12, 12, dtype=dtype), drawn(12, dtype=dtype)
    check("linalg.cholesky", a, lower, ulps=ULPS)
    factor, flag = linalg.cho_factor(ga.array(a), lower)
    assert flag is lower
    assert_close(linalg.cho_solve((factor, flag), ga.array(b)), np.linalg.solve(a, b), ULPS)
    stack = np.stack([a, 2 * a])
    solutions = linalg.cho_solve(linalg.cho_factor(ga.array(stack), lower), ga.array(b))
    assert_close(solutions, np.linalg.solve(stack, b), ULPS)


@thorough
@pytest.mark.parametrize(
    "structure", [None, "gen", "sym", "her", "pos", "upper triangular", "lower triangular"]
)
def test_assumed_structure(structure):
    a = dominant(12, 12, dtype="c16")
    np.fill_diagonal(a, a.diagonal().real)
    for lower in (False, True):
        check("linalg.solve", a, drawn(12), lower, assume_a=structure, ulps=ULPS)
        if structure != "gen":
            check("linalg.inv", a, assume_a=structure, lower=lower, ulps=ULPS)


@thorough
@pytest.mark.parametrize("dtype", ["i2", "i8"])
def test_integers_get_scipys_precision(dtype):
    a = (4 * positive(10, 10)).astype(dtype)
    check("linalg.solve", a, a[0], transposed=True, ulps=ULPS)
    check("linalg.solve_triangular", a, a[0], ulps=ULPS)
    check("linalg.inv", a, ulps=ULPS)
    check("linalg.svd", a, compute_uv=False, ulps=ULPS)


@thorough
def test_ill_conditioned_matrices_warn():
    a = ga.array(drawn(12, 12) * np.logspace(0, -20, 12))
    with pytest.warns(scipy.linalg.LinAlgWarning, match="ill-conditioned"):
        linalg.solve(a, ga.ones(12))
    with pytest.warns(scipy.linalg.LinAlgWarning, match="ill-conditioned"):
        linalg.inv(a)
    with pytest.warns(scipy.linalg.LinAlgWarning, match="Singular"):
        linalg.lu_factor(ga.zeros((12, 12)))


@thorough
def test_errors_are_scipys():
    zeros, holed, b = np.zeros((12, 12)), np.full((12, 12), np.nan), np.ones(12)
    for name in ("solve", "solve_triangular"):
        for args in ((zeros, b), (holed, b), (np.eye(12), b[1:]), (zeros[1:], b[1:])):
            check_refusal(f"linalg.{name}", *args)
    for name in ("inv", "cholesky", "cho_factor"):
        check_refusal(f"linalg.{name}", zeros)
    for name in ("inv", "det", "norm", "lu_factor", "cholesky", "eigh", "svd"):
        check_refusal(f"linalg.{name}", holed)
    check_refusal("linalg.expm", zeros[1:])
    check_refusal("linalg.eigh", np.eye(12), zeros)
    check_refusal("linalg.eigh", np.eye(12), subset_by_index=[3, 12])


@thorough
def test_determinants_and_norms():
    a = shuffled(12, 12)
    check("linalg.det", a, ulps=ULPS)
    check("linalg.det", shuffled(20, 3, 3), ulps=ULPS)
    assert linalg.det(ga.array(1e5 * a, "f4")) == pytest.approx(np.linalg.det(1e5 * a), rel=1e-4)
    for order in (None, 1, 2, np.inf):
        assert linalg.norm(ga.array(a), order) == pytest.approx(scipy.linalg.norm(a, order), 1e-13)
    for scale in (1e-200, 0, 1, 1e200):
        want = scipy.linalg.norm(scale * a[0])
        assert linalg.norm(ga.array(scale * a[0])) == pytest.approx(want, rel=1e-14, abs=0)


@thorough
@pytest.mark.parametrize("b", [None, positive(12, 12, dtype="c16")])
def test_eigh(b):
    a = drawn(12, 12, dtype="c16")
    np.fill_diagonal(a, a.diagonal().real)
    check("linalg.eigh", a, b, eigvals_only=True, lower=False, ulps=ULPS)
    got = linalg.eigh(ga.array(a), b, subset_by_index=[2, 5])
    want = scipy.linalg.eigh(a, b, subset_by_index=[2, 5])
    assert_matches([got[0], abs(got[1])], [want[0], abs(want[1])], 10 * ULPS)


@thorough
def test_svd_rebuilds_the_matrix():
    a = drawn(14, 9)
    u, values, vh = linalg.svd(ga.array(a), full_matrices=False)
    assert_close(u * values @ vh, a, ULPS)


@thorough
@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_exponentials_of_all_sizes_in_one_stack(dtype):
    scales = np.array([0, 1e-9, 0.3, 1, 9], "f4")[:, None, None]
    stack = scales * drawn(5, 10, 10, dtype=dtype)
    with counted() as growth:
        results = linalg.expm(ga.array(stack))
    assert growth["fallbacks"] == 0
    for got, a in zip(results, stack, strict=True):
        assert_close(got, scipy.linalg.expm(a.astype(np.result_type(a, "f8"))).astype(dtype), 2000)


@thorough
@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_exponential_of_a_triangle_keeps_its_small_diagonal(turn):
    a = turn(np.triu(1e4 * drawn(10, 10), 1) - np.diag(np.arange(10.0) ** 2))
    got = linalg.expm(ga.array(a)).get()
    np.testing.assert_allclose(got.diagonal(), np.exp(a.diagonal()), rtol=1e-14)
    assert not np.tril(turn(got), -1).any()
    mpmath = pytest.importorskip("mpmath")  # SciPy 1.17's own answer is far off
    with mpmath.workdps(60):
        assert_close(got, np.array(mpmath.expm(mpmath.matrix(a.tolist())).tolist(), float), 10_000)
