"""gpuarr.scipy.sparse.linalg's solvers, eigenvalues and norms."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from nvrtc_checks import assert_templates_compile
from scipy_oracle import both, check, check_refusal
from support import assert_close, budgets, counted

import gpuarr as ga
from gpuarr.scipy import sparse
from gpuarr.scipy.sparse import linalg
from gpuarr.scipy.sparse.linalg import _iterating

pytestmark = [pytest.mark.usefixtures("composed"), pytest.mark.on_device]

SOLVERS = ["cg", "bicgstab", "gmres", "minres"]
SIDE = 81


def grid(side=9, diagonal=2.0):
    line = scipy.sparse.diags_array([-1, diagonal, -1], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.kronsum(line, line, "csr")


def problem(name, dtype="f8"):
    """Well conditioned, so that rounding does not move the count of iterations."""
    a, b = grid(diagonal=2.5).toarray(), np.random.default_rng(0).random(SIDE)
    above = np.eye(SIDE, k=2) * (0.3j if dtype[0] == "c" else 0.3)
    a = a + above + (above.conj().T if name in ("cg", "minres") else 0)
    return a.astype(dtype), b.astype(dtype)


class Watched:
    """A matrix as an operator that counts its products."""

    def __init__(self, matrix):
        self.matrix, self.shape, self.dtype, self.calls = matrix, matrix.shape, matrix.dtype, 0

    def matvec(self, x):
        self.calls += 1
        return self.matrix @ x

    def rmatvec(self, x):
        self.calls += 1
        return self.matrix.conj().T @ x


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rtol": 1e-11},
        {"maxiter": 1, "rtol": 1e-14},
        {"x0": np.ones(SIDE)},
        {"x0": "Mb", "M": np.diag(np.linspace(1, 2, SIDE))},
    ],
)
def test_solvers_stop_where_scipys_do(name, options):
    """The next iterate would differ by about the tolerance."""
    check(f"sparse.linalg.{name}", *problem(name), **options, ulps=2000)


@pytest.mark.parametrize("name", ["cg", "bicgstab", "gmres", "lsqr"])
@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_dtypes(name, dtype):
    ours, theirs = both(f"sparse.linalg.{name}")
    got, want = (solve(*problem(name, dtype)) for solve in (ours, theirs))
    assert (got[0].dtype, got[1]) == (want[0].dtype, want[1])
    np.testing.assert_allclose(got[0].get(), want[0], atol=1e-4)


@pytest.mark.parametrize("made_by", [linalg, scipy.sparse.linalg], ids=["ours", "scipys"])
@pytest.mark.parametrize("name", ["cg", "bicgstab", "minres"])
def test_an_operator_that_writes_to_its_operand(name, made_by):
    a, b = problem(name)

    def pinned(x):
        x[0] = 0
        return a @ x

    ours, theirs = both(f"sparse.linalg.{name}")
    want = theirs(scipy.sparse.linalg.LinearOperator(a.shape, pinned, dtype=float), b, maxiter=4)
    got = ours(made_by.LinearOperator(a.shape, pinned, dtype=float), ga.array(b), maxiter=4)
    assert_close(got[0], want[0], 2000)


def test_minres_on_an_indefinite_hermitian_matrix():
    a, b = problem("minres", "c16")
    x, info = linalg.minres(a, b, shift=3.1, rtol=1e-13, check=True)
    assert info == 0
    np.testing.assert_allclose(a @ x.get() - 3.1 * x.get(), b, atol=1e-9)
    with pytest.raises(ValueError, match="non-symmetric matrix"):
        linalg.minres(np.triu(a), b, check=True)


@pytest.mark.parametrize("name", [*SOLVERS, "lsqr"])
def test_an_operator_sees_no_extra_products(name):
    a, b = problem(name)
    counts = []
    for solve in both(f"sparse.linalg.{name}"):
        watched, inverse = Watched(a), Watched(np.eye(SIDE))
        solve(watched, b, **({} if name == "lsqr" else {"M": inverse}))
        counts.append((watched.calls, inverse.calls))
    assert counts[0] == counts[1]


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, {}) for name in ("cg", "bicgstab", "minres")]
    + [("gmres", {"callback_type": kind, "restart": 4}) for kind in ("x", "pr_norm", "legacy")]
    + [("gmres", {"callback_type": "legacy", "restart": 4, "maxiter": 6})],
)
def test_callbacks(name, options):
    def history(solve):
        seen = []
        info = solve(*problem(name), callback=lambda x: seen.append(np.array(x)), **options)[1]
        return np.array(seen), info

    (got, info), (want, their_info) = map(history, both(f"sparse.linalg.{name}"))
    assert (got.shape, info) == (want.shape, their_info)
    np.testing.assert_allclose(got, want, rtol=1e-8)


@pytest.mark.parametrize("name", SOLVERS)
def test_steps_past_an_exact_solution_are_dropped(name):
    for b in (np.ones(16), np.zeros(16), np.ones((16, 1), "i4")):
        check(f"sparse.linalg.{name}", 2 * np.eye(16), b, ulps=4)


def test_breakdowns():
    turn = np.array([[0.0, 1.0], [-1.0, 0.0]])
    check("sparse.linalg.bicgstab", turn, np.array([1.0, 0.0]))
    check("sparse.linalg.bicgstab", np.eye(2), np.full(2, 1e-20))
    check("sparse.linalg.gmres", np.diag([1.0, 0.0]), np.array([0.0, 1.0]))


@pytest.mark.parametrize("name", SOLVERS)
def test_errors_are_scipys(name):
    a, b = problem(name)
    for args in ((a[1:], b), (a, b[1:]), (a, b, b[1:]), ("a", b)):
        check_refusal(f"sparse.linalg.{name}", *args)
    check_refusal(f"sparse.linalg.{name}", a, b, M=np.eye(3))
    check_refusal(f"sparse.linalg.{name}", a, b, atol=-1)


@pytest.mark.parametrize("name", [*SOLVERS, "lsqr"])
@pytest.mark.parametrize("make", [scipy.sparse.dia_matrix, sparse.csr_array, sparse.coo_matrix])
def test_sparse_operands(name, make):
    a, b = problem(name)
    ours, theirs = both(f"sparse.linalg.{name}")
    np.testing.assert_allclose(ours(make(a), ga.array(b))[0].get(), theirs(a, b)[0], atol=1e-8)


@pytest.mark.parametrize(
    "options",
    [{}, {"damp": 0.7, "calc_var": True}, {"iter_lim": 3}, {"conlim": 2}, {"x0": np.ones(40)}],
)
def test_lsqr_gives_all_of_scipys_estimates(options):
    a, b = problem("lsqr")
    got, want = (solve(a[:, :40], b, **options) for solve in both("sparse.linalg.lsqr"))
    for ours, theirs in zip(got, want, strict=True):
        np.testing.assert_allclose(np.asarray(ours), theirs, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("b", [np.zeros(4), np.ones(4), np.array([0, 0, 0, 1.0])])
def test_lsqr_with_little_to_do(b):
    got, want = (solve(np.eye(4, 3), b) for solve in both("sparse.linalg.lsqr"))
    assert got[1:3] == want[1:3]
    np.testing.assert_allclose(got[0].get(), want[0], atol=1e-15)


@pytest.mark.parametrize("which", ["LM", "SM", "LA", "SA", "BE"])
def test_eigenvalues_come_in_arpacks_order(which):
    a = np.diag(np.r_[-30, -20.5, -11, np.linspace(-5, 5.3, 24), 10, 21, 29])
    check("sparse.linalg.eigsh", a, 5, which=which, return_eigenvectors=False, ulps=2000)
    values, vectors = linalg.eigsh(a, 5, which=which, rng=0)
    assert_close(values, scipy.sparse.linalg.eigsh(a, 5, which=which)[0], 2000)
    np.testing.assert_allclose((a @ vectors - vectors * values).get(), 0, atol=1e-12)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_repeated_eigenvalues(dtype):
    a = grid().toarray().astype(dtype)
    values, vectors = linalg.eigsh(a, 4, rng=0)
    assert_close(ga.sort(values), np.linalg.eigvalsh(a)[-4:], 100)
    assert_close(vectors.conj().T @ vectors, np.eye(4, dtype=dtype), 100)


@pytest.mark.parametrize("diagonal", [np.full(80, 2.5), np.arange(80.0) % 3 + 1, np.arange(5.0)])
def test_eigsh_outlasts_an_exhausted_space(diagonal):
    values, vectors = linalg.eigsh(sparse.csr_array(np.diag(diagonal)), 3, rng=0)
    assert_close(values, np.sort(diagonal)[-3:], 100)
    assert_close(vectors.T @ vectors, np.eye(3), 100)


@pytest.mark.parametrize("made_by", [linalg, scipy.sparse.linalg], ids=["ours", "scipys"])
def test_eigsh_with_an_operator_that_works_in_place(made_by):
    diagonal = np.r_[np.linspace(3, 4, 37), 6, 8, 11]
    centring = np.eye(40) - 1 / 40

    def deflated(x):
        x -= x.mean()
        x *= diagonal
        x -= x.mean()
        return x

    operator = made_by.LinearOperator((40, 40), deflated, dtype=float)
    values, vectors = linalg.eigsh(operator, 2, rng=0)
    a = centring * diagonal @ centring
    assert_close(values, np.linalg.eigvalsh(a)[-2:], 100)
    np.testing.assert_allclose((a @ vectors - vectors * values).get(), 0, atol=1e-12)


def test_eigsh_gives_up_with_what_it_has():
    a = np.diag(np.r_[np.linspace(1, 2, 200), 1e3])
    with pytest.raises(linalg.ArpackNoConvergence) as failure:
        linalg.eigsh(a, 3, maxiter=1, rng=0)
    assert_close(failure.value.eigenvalues, np.array([1e3]), 100)
    assert failure.value.eigenvectors.shape == (201, 1)
    for options in ({"k": 0}, {"which": "LR"}, {"ncv": 6}, {"v0": np.zeros(201)}):
        check_refusal("sparse.linalg.eigsh", a, **options)


def test_shift_invert_is_scipys():
    values = linalg.eigsh(sparse.csr_array(grid()), 1, sigma=0, return_eigenvectors=False)
    assert_close(values, np.linalg.eigvalsh(grid().toarray())[:1], 1000)


@pytest.mark.parametrize("dtype", ["i8", "f4", "c16"])
def test_norms(dtype):
    entries = (
        np.array([3, -4, 1, -1, 2, 5, -2], dtype),
        ([0, 0, 1, 1, 2, 3, 3], [0, 2, 1, 1, 0, 2, 1]),
    )
    matrix = scipy.sparse.coo_array(entries, shape=(5, 3))
    calls = [(order, None) for order in (None, "fro", 1, -1, 2, np.inf, -np.inf)] + [(1, (1, 0))]
    calls += [(order, axis) for order in (None, 0, 1, 3, np.inf, -np.inf) for axis in (0, -1)]
    for call in calls:
        want = scipy.sparse.linalg.norm(matrix.copy() if call[0] == 0 else matrix.tocsr(), *call)
        assert_close(linalg.norm(sparse.coo_array(matrix), *call), want, 20)
    for theirs in scipy.sparse.csr_matrix(matrix.toarray()), matrix.tocsc():
        for axis in 0, 1:
            got = linalg.norm(getattr(sparse, type(theirs).__name__)(theirs), 0, axis)
            assert_close(got, scipy.sparse.linalg.norm(theirs, 0, axis), 0)
    check_refusal("sparse.linalg.norm", matrix, "nuc")
    check_refusal("sparse.linalg.norm", np.eye(3))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "launches"),
    [
        pytest.param("cg", 4.5, marks=pytest.mark.standin),
        pytest.param("bicgstab", 9, marks=pytest.mark.real_gpu),
        pytest.param("minres", 5.6, marks=pytest.mark.real_gpu),
        pytest.param("lsqr", 7.6, marks=pytest.mark.real_gpu),
    ],
)
def test_a_loop_settles_on_few_launches_and_fewer_waits(name, launches, monkeypatch):
    a, b = sparse.csr_array(grid(20)), ga.array(np.random.default_rng(0).random(400))
    waits, read = [], _iterating._read
    monkeypatch.setattr(_iterating, "_read", lambda scalars: waits.append(1) or read(scalars))

    def run(count):
        limits = {"iter_lim": count} if name == "lsqr" else {"maxiter": count, "rtol": 0}
        with counted() as growth:
            ga.wait(getattr(linalg, name)(a, b, **limits)[0])
        return growth

    run(16)
    shorter = run(16)
    waits.clear()
    longer = run(40)
    assert longer["compiles"] <= 1
    assert longer["fallbacks"] == 0
    assert longer["launches"] - shorter["launches"] <= 24 * launches
    assert len(waits) <= 4


@pytest.mark.real_gpu
def test_a_large_loop_stays_on_the_device():
    a, b = grid(200), np.random.default_rng(0).random(40_000)
    with budgets(small_size=16_384):
        resident = sparse.csr_matrix(a), ga.array(b)
        linalg.cg(*resident, maxiter=1)  # plans the products
        with counted() as growth:
            x, info = linalg.cg(*resident, maxiter=100)
    assert (info, growth["host_ops"], growth["fallbacks"]) == (100, 0, 0)
    np.testing.assert_allclose(x.get(), scipy.sparse.linalg.cg(a, b, maxiter=100)[0], rtol=1e-8)


@pytest.mark.toolkit
def test_kernel_compiles():
    assert_templates_compile(["collecting::scalars<float32, 32>"], "75")
