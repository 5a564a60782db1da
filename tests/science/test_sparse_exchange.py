"""Sparse matrices among SciPy's own, in libraries' hands, with bad indices, and in pickles."""

import copy
import pickle
from pathlib import Path

import gpuarr.scipy.sparse.csgraph
import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.csgraph
import scipy.sparse.linalg
import support
from sparse_oracle import CLASSES, assert_agrees, check, dense, downloaded, untidy, uploaded
from sparse_oracle import general_kernels as general_kernels
from support import assert_close, assert_same, counted

import gpuarr as ga
from gpuarr.scipy import sparse
from gpuarr.scipy.sparse import _pickles, _storage

SQUARE = dense((6, 6)) + 9 * np.eye(6)


@pytest.fixture(params=["by scipy", "composed"])
def either_way(request, monkeypatch):
    if request.param == "composed":
        request.getfixturevalue("composed")
    else:
        monkeypatch.setattr(gpuarr.scipy._serving, "is_for_scipy", lambda device, size: True)


@pytest.fixture
def by_scipy(monkeypatch):
    monkeypatch.setattr(gpuarr.scipy._serving, "is_for_scipy", lambda device, size: True)


def in_library(code, **names):
    """Runs code as an installed package's, and gives its variables."""
    names |= {
        "__name__": "sparse_library",
        "__file__": "/site-packages/sparse_library.py",
        "np": np,
    }
    exec(code, names)
    return names


@pytest.mark.parametrize("name", CLASSES)
def test_scipy_serves_small_matrices(name, by_scipy):
    expressions = """A + B; A @ B.T; A @ x; x @ A.T; A * 2; A.sum(0); A.sum(); A.toarray()
        ; A.tolil()
        ; A.todok().tocsr(); A.tobsr().tocsc(); A.nonzero(); A.resize(3, 9), A; A.setdiag(x), A
        ; str(A)
        ; sparse.hstack([A, B]); sparse.kron(A, xp.ones((2, 2))); A.toarray(out=xp.ones(A.shape))
        ; list(A.tocsr()); A.__setitem__((1, x.argsort()), x), A; sparse.diags(x)
        ; type(A)(A.toarray())"""
    for expression in expressions.split(";"):
        operands = {"A": untidy(name), "B": untidy(name, seed=1), "x": np.arange(6.0)}
        check(expression.strip(), on_device=False, **operands)


def test_arrays_are_shared_as_in_scipy(either_way):
    values = ga.arange(1.0, 4)
    A = sparse.csr_array((values, ga.asarray([0, 1, 1]), ga.asarray([0, 2, 3])))
    sharing = [A.T, A.transpose(), sparse.csr_matrix(A), A.tocoo(copy=False), A.real]
    apart = [A.copy(), A * 1, A[:], A.tocsc()]
    values *= 2
    A[0, 0] = 4
    A *= 10
    assert [x.sum() for x in (A, *sharing, *apart)] == [140] * 6 + [6] * 4
    assert A.data is values
    assert values.tolist() == [40, 40, 60]


def test_results_stay_on_the_host_until_their_arrays_are_wanted(by_scipy):
    A = sparse.csr_array(SQUARE)
    B = (A + A)[:, :] * 0.5
    B[0, 0] = SQUARE[0, 0] + 1
    B *= 2
    assert type(vars(B)["data"]) is np.ndarray
    assert_same(B @ ga.ones(6), 2 * SQUARE.sum(1) + 2 * np.eye(6)[0])
    for share in ("B.T", "B.tocoo(copy=False)", "type(B)(B)", "copy.copy(B)", "B.reshape(6, 6)"):
        B = A * 1
        other = eval(share, {"B": B, "copy": copy})
        B *= 2
        assert other.sum() == 2 * SQUARE.sum()
    B = A * 1
    kept = in_library("kept = B.data", B=B)["kept"]
    B.data[0] = 77
    assert kept[0] == 77


def test_mixing_with_scipys_matrices_and_numpys_arrays(either_way):
    theirs, lists = scipy.sparse.csr_array(SQUARE), scipy.sparse.lil_array(SQUARE)
    ours = sparse.csr_array(theirs)
    for got in (ours + theirs, theirs + ours, ours + lists, 3 * theirs - ours, lists + ours):
        assert_same(ga.asarray(got.toarray()), 2 * SQUARE)
    for got in (ours @ theirs, theirs @ ours, lists @ ours):
        assert_same(ga.asarray(got.toarray()), SQUARE @ SQUARE)
    assert_same(SQUARE @ ours, SQUARE @ SQUARE)
    assert_same(ga.asarray(scipy.sparse.vstack([theirs, ours]).toarray()), np.vstack([SQUARE] * 2))


def test_tests_of_class_accept_both():
    theirs = scipy.sparse.csr_matrix(SQUARE)
    for matrix in (theirs, sparse.csr_matrix(theirs)):
        for module in (sparse, scipy.sparse):
            assert isinstance(matrix, module.csr_matrix)
            assert not isinstance(matrix, module.csr_array)
            assert module.issparse(matrix)
            assert module.isspmatrix_csr(matrix)


def test_a_programs_subclass(either_way):
    class Weighted(sparse.csr_matrix):
        def total(self):
            return self.data.sum()

    A = Weighted(SQUARE)
    assert (A + A).total() == 2 * SQUARE.sum()
    assert not isinstance(sparse.csr_matrix(SQUARE), Weighted)


def test_formats_of_the_host_convert_to_ours():
    for kind in (sparse.lil_matrix, sparse.dok_array):
        built = kind((3, 3))
        built[1, ga.asarray([0, 2])] = ga.asarray([5.0, 6])
        for matrix in (built, pickle.loads(pickle.dumps(built)), copy.deepcopy(built)):
            assert matrix[1, 2] == 6
        assert_same(built.tocsr().data, np.array([5.0, 6]))


def test_results_of_functions_that_fall_through_are_ours(tmp_path):
    A = sparse.random_array((5, 5), density=0.5, format="csr", rng=0)
    sparse.save_npz(tmp_path / "a.npz", A)
    for matrix in (A, sparse.load_npz(tmp_path / "a.npz"), sparse.csgraph.minimum_spanning_tree(A)):
        assert type(matrix) is sparse.csr_array
        assert type(matrix.data) is ga.ndarray


@pytest.mark.parametrize("name", ["csr_array", "csc_matrix"])
@pytest.mark.parametrize("module", [scipy.sparse.csgraph, gpuarr.scipy.sparse.csgraph])
def test_compiled_code_gets_numpys_arrays(name, module, either_way):
    theirs = getattr(scipy.sparse, name)(abs(SQUARE))
    functions = """dijkstra shortest_path floyd_warshall johnson laplacian minimum_spanning_tree
        connected_components csgraph_to_dense structural_rank"""
    for function in functions.split():
        got, want = (
            getattr(module, function)(uploaded(theirs)),
            getattr(scipy.sparse.csgraph, function)(theirs),
        )
        got, want = (x[1] if type(x) is tuple else x for x in (got, want))
        got, want = (x.toarray() if sparse.issparse(x) else x for x in (got, want))
        assert_same(ga.asarray(got), np.asarray(want))


def test_scipys_solvers(either_way):
    A, b = sparse.csc_array(SQUARE), np.arange(6.0)
    want, linalg = np.linalg.solve(SQUARE, b), scipy.sparse.linalg
    for got in (linalg.spsolve(A, b), linalg.splu(A).solve(b), linalg.gmres(A, b, rtol=1e-14)[0]):
        assert_close(ga.asarray(got), want, 64)


@pytest.mark.parametrize("place", [ga.array, np.array])
def test_factorisations_solve_for_either_kind_of_array(place):
    A, b, linalg = sparse.csc_array(SQUARE), np.arange(6.0), sparse.linalg
    factors = linalg.splu(A)
    assert isinstance(factors, linalg.SuperLU)
    assert factors.L.shape == factors.shape == (6, 6)
    for solve in factors.solve, linalg.spilu(A, 0).solve, linalg.factorized(A):
        assert type(solve(place(b))) is type(place(b))
        assert_close(ga.asarray(solve(place(b))), np.linalg.solve(SQUARE, b), 64)
    assert_close(ga.asarray(factors.solve(place(b), trans="T")), np.linalg.solve(SQUARE.T, b), 64)


def test_a_librarys_writes_arrive(either_way):
    A = sparse.csr_array(SQUARE)
    names = in_library("kept = A.data; A.data *= 2; y = A @ np.ones(6); d = A.diagonal()", A=A)
    assert {type(names[name]) for name in ("kept", "y", "d")} == {np.ndarray}
    names["kept"] *= 3
    assert_same(A @ ga.ones(6), 6 * SQUARE.sum(1))
    A.data[0] = 1
    assert names["kept"][0] == 1
    in_library("new = np.zeros(A.nnz); A.data = new; A.sum(); new += 1; B = A.T", A=A)
    assert_same(A.toarray(), (SQUARE != 0) * 1.0)


def test_a_library_may_fill_a_matrix_after_making_it(either_way):
    code = "v = np.zeros(2); B = type(A)((v, [0, 1], [0, 1, 2])); B.sum(); v += 4"
    assert_same(in_library(code, A=sparse.csr_array(SQUARE))["B"].data, np.array([4.0, 4]))


@pytest.mark.parametrize("kept", ["v", "v[1:]", "B.T.data"])
def test_a_librarys_array_is_the_matrixs_own_while_anything_refers_to_it(kept, either_way):
    code = f"v = np.zeros(2); B = type(A)((v[:], [0, 1], [0, 1, 2])); kept = {kept}; del v"
    names = in_library(code, A=sparse.csr_array(SQUARE))
    B = names["B"]
    transposed = B.T
    assert B.sum() == B.data.sum() == 0
    names["kept"][-1] = 4
    assert_same(B @ ga.ones(2), np.array([0.0, 4]))
    B *= 2
    assert names["kept"][-1] == transposed.sum() == 8
    del names, transposed
    assert_same(B.data, np.array([0.0, 8]))


def test_loops_over_elements_see_every_write(by_scipy, monkeypatch):
    A = sparse.csr_array(SQUARE)
    assert (A[0, 0], (A + A).sum()) == (SQUARE[0, 0], 2 * SQUARE.sum())
    view = A.data[:1]
    view += 1
    assert (A[0, 0], A.sum()) == (SQUARE[0, 0] + 1, SQUARE.sum() + 1)
    A[0, 0] = 50
    assert view[0] == A[0, 0] == 50
    del view
    monkeypatch.setattr(sparse._calls.Call, "make", None)
    for i in ga.arange(6):
        A[i, i] = A[i, i] * 0 + i
    assert A.diagonal().tolist() == list(range(6))
    assert A.data[0] == 0
    assert (A[5, 5], (A @ A).shape) == (5, (6, 6))


@pytest.mark.gpu
@pytest.mark.standin
def test_many_reads_of_a_large_matrix_go_to_a_copy():
    A = sparse.csr_array(SQUARE)
    with support.budgets(small_size=4):
        assert {float(A[0, -6]) for _ in range(20)} == {SQUARE[0, 0]}
        assert A._known.copy
        A.data[0] = 70
        assert A[0, -6] == 70
        A[0, -6] = 80
        assert (A[0, -6], A.data[0]) == (80, 80)


@pytest.mark.standin
@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_edits_of_stored_elements_leave_a_large_matrix_in_place(dtype):
    theirs = scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(40_000, 40_000))
    theirs = theirs.tocsr().astype(dtype)
    with support.budgets(small_size=2**14):
        ours = uploaded(theirs)
        assert ours[0, 0] == 2
        with counted() as growth:
            for A in ours, theirs:
                for i in ga.arange(50):
                    A.data[A.indptr[i] : A.indptr[i + 1]] = 0
                    A[i, i] = 1
                    A[i, i + 1] = A[i, i].real / 3
        assert growth["fallbacks"] == 0
        assert growth["bytes_downloaded"] < theirs.data.nbytes
        assert ours[7, 8].dtype == dtype
        assert_same(ours.data, theirs.data)


@pytest.mark.parametrize("name", CLASSES)
def test_coordinates_share_their_values_as_scipys_do(name, either_way):
    theirs = getattr(scipy.sparse, name)(SQUARE)
    ours = uploaded(theirs)
    for A in ours, theirs:
        A.tocoo().data *= 2
    assert_same(ours.toarray(), theirs.toarray())


@pytest.mark.parametrize("name", ["csr_array", "csc_matrix"])
def test_single_elements_are_scipys(name, by_scipy):
    theirs = untidy(name).astype(float)
    theirs.data[0] = -0.0
    ours = uploaded(theirs)
    for key in np.ndindex(theirs.shape):
        for place in key, (key[0] - theirs.shape[0], np.int32(key[1] - theirs.shape[1])):
            assert repr(float(ours[place])) == repr(float(theirs[place]))
        if theirs[key]:
            ours[key] = theirs[key] = key[0] + 0.5
    assert_agrees(ours, theirs)


def test_a_result_in_numpys_array_stays_there(by_scipy):
    out = np.zeros((6, 6))
    sparse.coo_array(SQUARE).todense(out=out)[0, 0] = 99
    assert out[0, 0] == 99


def test_scikit_learn(either_way):
    preprocessing = pytest.importorskip("sklearn.preprocessing")
    linear_model = pytest.importorskip("sklearn.linear_model")
    theirs, labels = scipy.sparse.csr_matrix(SQUARE), [0, 1] * 3
    ours = uploaded(theirs)
    for matrix in (ours, theirs):
        preprocessing.normalize(matrix, copy=False)
    assert_agrees(ours, theirs)
    got, want = (linear_model.LogisticRegression().fit(x, labels).coef_ for x in (ours, theirs))
    np.testing.assert_allclose(got, want, rtol=1e-9)


def test_dtypes_that_no_device_holds(either_way):
    A = sparse.csr_array(SQUARE).astype(np.longdouble)
    assert np.array_equal((A + A) @ ga.ones(6), 2 * SQUARE.sum(1))
    assert_same(A.astype(float).toarray(), SQUARE)


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.on_device
def test_a_large_matrix_warns_when_it_goes_to_the_host(monkeypatch):
    A = sparse.csr_array(scipy.sparse.csr_array(SQUARE))
    monkeypatch.setattr(_storage, "LARGE", 5)
    in_library("A.dtype, A.nnz, A.shape, repr(A)", A=A)
    with pytest.warns(ga.HostFallbackWarning, match="setitem"):
        A[0, 0] = 3
    with counted() as growth:
        assert A[0, 0] == 3
    assert growth["bytes_uploaded"] == 0
    with pytest.warns(ga.HostFallbackWarning, match="library"):
        in_library("A.data", A=A)


DAMAGE = {
    "csr_array": """A.indices[2] = 6; A.indices[0] = -1; A.indptr[2] = 99; A.indptr[-1] = 25
        ; A.indptr[0] = -3; A.indptr = A.indptr[:-1]; A.indices = A.indices[:5]; A.data = A.data[:5]
        ; A.indices = A.indices * 1.0; A.data = A.data[:, None]; A.T.indices[4] = 2**30
        ; A.indices.resize(3, refcheck=False); A.indices = np.full(24, 2**32)""",
    "csc_matrix": "A.indices[2] = 7; A.indptr[3] = 0",
    "coo_array": "A.row[1] = 7; A.col[1] = -1; A.col = A.col[1:]; A.coords = A.coords[:1]",
    "dia_array": "A.offsets[0] = 0; A.offsets = A.offsets[1:]; A.data = A.data[0]",
}


@pytest.mark.parametrize(
    ("name", "damage"),
    [(name, x.strip()) for name, text in DAMAGE.items() for x in text.split(";")],
)
def test_bad_indices_raise(name, damage, either_way):
    A, x = uploaded(untidy(name)), ga.ones(6)
    assert (A @ x).shape == (7,)
    exec(damage, {"A": A, "np": np})
    uses = "A @ x; A.T; A.toarray(); A + A; A.sum(); A.tolil(); A.diagonal(); sparse.hstack([A, A])"
    for use in uses.split("; "):
        with pytest.raises(ValueError, match="matrix is invalid"):
            eval(use, {"A": A, "x": x, "sparse": sparse})


def test_bad_indices_raise_through_an_alias_and_from_a_constructor(either_way):
    A = uploaded(untidy("csr_array"))
    kept = in_library("kept = A.indices", A=A)["kept"]
    assert (A @ ga.ones(6)).shape == (7,)
    kept[0] = 50
    wrapping = sparse.csr_matrix(([1.0], ga.asarray([2**32]), [0, 1]), (1, 6))
    for matrix in (A, wrapping):
        with pytest.raises(ValueError, match="indices has"):
            matrix @ ga.ones(6)


@pytest.mark.parametrize("name", CLASSES)
def test_pickles_and_copies(name):
    theirs = untidy(name)
    A = uploaded(theirs)
    A.label = "mine"
    for other in (pickle.loads(pickle.dumps(A)), copy.deepcopy(A), copy.copy(A)):
        assert_agrees(other, theirs)
        assert other.label == "mine"
    assert copy.copy(A).data is A.data is not copy.deepcopy(A).data


def test_pickles_of_format_1_open():
    stored = pickle.loads((Path(support.__file__).parent / "fixtures/sparse_1.pickle").read_bytes())
    assert [type(matrix).__name__ for matrix in stored] == CLASSES
    for matrix in stored:
        assert downloaded(matrix).toarray().tolist() == [[1, 0, 2], [0, 3, 0]]
    with pytest.raises(ValueError, match="upgrade gpuarr"):
        _pickles.rebuild(2)
