"""What sparse matrices compose from the engine, against SciPy."""

import numpy as np
import pytest
import scipy.sparse
from sparse_oracle import CLASSES, check, dense, untidy
from support import counted

import gpuarr as ga
from gpuarr.scipy import sparse
from gpuarr.scipy.sparse import _products

pytestmark = [pytest.mark.usefixtures("composed"), pytest.mark.on_device]

each_class = pytest.mark.parametrize("name", CLASSES)


def check_all(expressions, prefix="", **operands):
    __tracebackhide__ = True
    for expression in expressions.replace("\n", ";").split(";"):
        if expression.strip():
            check(prefix + expression.strip(), **operands)


CONVERSIONS = """
    A.tocsr(); A.tocsc(); A.tocoo(); A.todia(); A.asformat("csc"); A.asformat(None); A.copy()
    A.toarray(); A.todense(); A.toarray("F").flags.f_contiguous; A.toarray().flags.f_contiguous
    A.toarray(out=xp.ones(A.shape, A.dtype)); A.toarray(out=xp.ones(3)); A.asformat("xyz")
    A.T; A.T.T; A.transpose(copy=True); A.conj(); A.real; A.imag; A.getH(); A.asfptype()
    A.astype(np.complex64); A.astype(bool); A.astype(np.int8, casting="safe")
    A.reshape(3, -1); A.reshape((2, 21), order="F"); A.reshape(5, 5); A.nnz; A.size; repr(A)
    A.nonzero(); sparse.find(A); sparse.tril(A); sparse.triu(A, 2, "csr"); sparse.tril(A, -9)
"""

ARITHMETIC = """
    A + B; A - B; A - A; A + A.T; A + 0; 0 - A; A + 1; -A; abs(A); A * 3; 2.5 * A; A / 4
    A.multiply(B); A.multiply(D); A.multiply(D[0]); A.multiply(D[:, :1]); A.multiply(D[:1, :1])
    A.multiply(D.T); A.maximum(B); A.minimum(B); A.maximum(0); A.maximum(2); A.minimum(D)
    A + D; D + A; A - D[0]; D - A; A / (abs(D) * 0 + 2); A.power(2); A.power(0); round(A * 1.5)
    A > B; A != B; A <= B; A == B; A == A.T; A > 1; A < 1; A == 0; A != 0; A >= D; D > A
    A @ B.T; A.T @ B; A @ B; A.dot(B.T); (A @ A.T) ** 3; A.__imul__(2)
"""

REDUCTIONS = """
    A.sum(); A.sum((0, 1)); A.sum(2); A.count_nonzero(); A.count_nonzero(0); A.count_nonzero(-1)
    A.getnnz(0); A.getnnz(1); A.diagonal(); A.diagonal(2); A.diagonal(-4); A.diagonal(9); A.trace(-1)
    A.max(); A.min(); A.max(0); A.min(1); A.max(1, explicit=True); A.nanmin(0); A.nanmax()
    A.argmax(); A.argmin(); A.argmax(0); A.argmin(1); A.argmax(1, explicit=True); (-abs(A)).argmax(1)
"""

INDEXING = """
    A[2, 3]; A[-1, -2]; A[7, 0]; A[3]; A[:, 2]; A[1:5]; A[1:6, 2:]; A[::2, ::-1]; A[5:1:-3]; A[4:2]
    A[[5, 1, 1, -2]]; A[:, [4, 2, 4, 0]]; A[i, 1:]; A[2, i]; A[i, 3]; A[[9]]; A[..., 1:3]; A[:, []]
    A[xp.arange(7) % 3 > 0]; A[:, [True] * 5]; A[i[:, None], i]; A[np.ix_([1, 2], [3, 1])]
    A.getrow(2); A.getcol(-1); A.getrow(7)
"""


@each_class
@pytest.mark.parametrize("expressions", [CONVERSIONS, REDUCTIONS], ids=["conversions", "reductions"])
def test_methods(name, expressions):
    check_all(expressions, A=untidy(name))


@each_class
def test_arithmetic(name):
    check_all(ARITHMETIC, A=untidy(name), B=untidy(name, seed=1), D=dense((7, 6), seed=2))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float32, np.complex128])
def test_other_dtypes(dtype):
    A, B = untidy("csr_array", dtype=dtype), untidy("coo_array", dtype=dtype, seed=1)
    check_all("A.toarray(); A + B; A - B; A * B; A > B; A @ B.T; -A; A.sum(); A / 2", A=A, B=B)
    check_all("A.max(0); A.min(); A.argmax(1); A.argmin(); A.diagonal(); A[2, 3]; A + C", A=A, C=B * 1.0)


@pytest.mark.parametrize("left", ["csr_matrix", "csc_array", "coo_array", "dia_matrix"])
@pytest.mark.parametrize("right", ["csr_array", "csc_matrix", "coo_matrix", "dia_array"])
def test_mixed_formats(left, right):
    operands = {"A": untidy(left), "B": untidy(right, seed=1)}
    check_all("A + B; A - B; A.multiply(B); A @ B.T; A < B; type(A)(B)", **operands)


@pytest.mark.parametrize("name", CLASSES[:6])
def test_indexing(name):
    check_all(INDEXING, A=untidy(name), i=np.array([3, 1, 3, -1]))


@pytest.mark.parametrize("name", CLASSES[:4])
def test_elements_and_lines(name):
    expressions = """
        A[i, i[::-1]]; A[i, i[:3]]; A[i.reshape(2, 2), i[:2]]; A[A > 0]; A / B
        A.multiply(B[[2]]); A.multiply(B[:, [3]])
    """
    check_all(expressions, A=untidy(name), B=untidy(name, seed=1), i=np.array([3, 1, 3, -1]))


@each_class
def test_nan_and_infinity(name):
    A, B = untidy(name), untidy(name, seed=1)
    A.data.flat[[2, 7, 11]] = np.nan, np.inf, -np.inf
    expressions = """
        A.multiply(B); A.maximum(B); B.maximum(A); A <= B; A == 0; A.max(); A.min(0); A.nanmax(1)
        A.argmax(); A.argmin(1); A.sum(); A.count_nonzero(); A.T @ B
    """
    check_all(expressions, A=A, B=B)


@pytest.mark.parametrize("name", ["csr_matrix", "csc_array", "coo_array", "dia_array"])
@pytest.mark.parametrize("shape", [(3, 4), (0, 4), (3, 0)])
def test_no_entries(name, shape):
    expressions = """
        A.toarray(); A.tocsc(); A.tocoo(); A.todia(); A.T; A + A; A.tocsr() @ A.T; A.sum(); A.max(); A.max(0)
        A.argmax(1); A.diagonal(); A.count_nonzero(); A > 0; sparse.vstack([A, A]); sparse.find(A)
    """
    check_all(expressions, A=getattr(scipy.sparse, name)(shape))


def test_functions_and_means():
    expressions = "A.sin(); A.expm1(); abs(A).sqrt(); A.sign(); (A / 3).floor(); A.mean()"
    check_all(expressions, ulps=8, A=untidy("csr_matrix"))


@pytest.mark.parametrize("name", CLASSES[:6])
def test_tidying(name):
    arrays = "A.data, A.row, A.col" if "coo" in name else "A.data, A.indices, A.indptr"
    for method in ("sum_duplicates", "eliminate_zeros"):
        check(f"A.{method}(), A.has_canonical_format, {arrays}", A=untidy(name))
    check("A.has_sorted_indices, A.sort_indices(), A.has_sorted_indices, A.indices", A=untidy(name))


@each_class
def test_constructors(name):
    forms = """
        D; D.tolist(); D, dtype=np.int8; D[0] > 0, shape=(2, 2); (5, 4); (5, 4), dtype=bool; (5, -4)
        (v, (i, j)); (v, (i, j)), shape=(9, 9), dtype="f4"; (v, (i, j)), shape=(2, 2); (v, (i, -j))
        (v, (i, j[1:])); (v, xp.stack([i, j])); (v, j, p); (v, j, p), (3, 3); (v, j, p[::-1])
        (v, j.astype("i4"), p.astype("i4")), copy=True; (D, j[:3] * [1, 2, -3]), (4, 5); (D, [1, 1, 0]), (4, 4)
    """
    operands = {"v": np.arange(4.0), "i": np.array([3, 0, 3, 1]), "j": np.array([2, 0, 2, 1])}
    for form in filter(str.strip, forms.replace("\n", ";").split(";")):
        call = f"sparse.{name}({form})"
        check(call, on_device="(D," not in form, D=dense((3, 5)), p=np.array([0, 3, 3, 4]), **operands)


def test_building_from_diagonals():
    expressions = """
        diags([1.0, -2, 1], [-1, 0, 1], (5, 6)); diags(v); diags(v, -2, format="csr"); diags(v, [0, 1])
        diags([v, v[1:]], [0, 1], dtype="c8"); diags([v, v], [0, 0]); diags([v, v[:2]], [0, 1])
        diags_array([v, 2], offsets=[1, -3], format="coo"); diags([1, 2]); diags([1], [9], (3, 3))
        spdiags(xp.stack([v, v]), [1, -1], 4, 5); spdiags([v], 0); spdiags(v, 1, (3, 4), format="csc")
        eye(4); eye(3, 5, 1, int, "csr"); eye(5, 3, -1); eye(3, 4, 4); eye(3, k=-3, format="coo"); eye(-1)
        eye_array(4, k=-2, format="csc"); eye_array(0); identity(3, "f4", "coo"); eye(2, k=7)
    """
    check_all(expressions, "sparse.", v=np.arange(1.0, 5))


@pytest.mark.parametrize("name", ["csr_matrix", "csc_array", "coo_matrix", "dia_array"])
def test_building_from_matrices(name):
    expressions = """
        kron(A, B, "coo"); kron(D, A, "csr"); kron(A, sparse.eye(3)); kronsum(A @ A.T, B.T @ B); kronsum(A, B)
        hstack([A, B]); vstack([A, B], dtype="f4"); hstack([A, D], "csc"); vstack([A, A.T]); hstack([A])
        bmat([[A, B], [B, A]]); bmat([[A, None], [None, B.T]], "csr"); block_array([[D, A], [None, B]])
        block_diag([A, D, [[1, 0]], 3, B]); block_diag((A, B), "csr", int)
    """
    operands = {"A": untidy(name), "B": untidy(name, dtype=np.int32, seed=1), "D": dense((7, 6))}
    check_all(expressions, "sparse.", **operands)


@pytest.mark.parametrize("name", ["csr_array", "coo_array"])
def test_vectors_give_scipys_results_wherever_they_are_computed(name):
    A, B = (getattr(scipy.sparse, name)(dense(6, seed=seed, density=0.7)) for seed in (0, 1))
    expressions = CONVERSIONS + ARITHMETIC + REDUCTIONS + "A[2]; A[1:4]; A @ D; D @ A; M @ A; M * A"
    operands = {"D": dense((7, 6)), "M": untidy("csr_array")}
    check_all(expressions, ulps=4, on_device=False, A=A, B=B, **operands)


def test_more_axes_are_left_to_scipy():
    A, B = (scipy.sparse.coo_array(dense((2, 7, 6), seed=seed)) for seed in (0, 1))
    expressions = CONVERSIONS + ARITHMETIC + REDUCTIONS + "A.tensordot(B, [[0], [0]]); A @ D.T"
    check_all(expressions, ulps=4, on_device=False, A=A, B=B, D=dense((7, 6)))


def test_a_product_in_batches(monkeypatch):
    monkeypatch.setattr(_products, "BATCH_TERMS", 10)
    check("A @ B", A=untidy("csr_array"), B=untidy("csr_array", (6, 9), seed=1))


def test_axes_too_long_for_32_bits():
    A = scipy.sparse.coo_matrix(([1.0, 2, 3], ([2, 0, 2], [2**40, 5, 2**40])), (3, 2**41))
    check_all("A.tocsr().indices; (A + A).indices; A.tocsr()[:, 6:].indices; A.argmax()", A=A)


def test_printing_fetches_only_the_ends():
    theirs = scipy.sparse.csr_array(dense((30, 30)))
    ours = sparse.csr_array(theirs)
    with counted() as growth:
        assert str(ours) == str(theirs)
    assert growth["fallbacks"] == 0


def test_what_shares_arrays_in_scipy_does_so_here():
    values = ga.arange(1.0, 4)
    A = sparse.csr_array((values, ga.asarray([0, 1, 1]), ga.asarray([0, 2, 3])))
    sharing, apart = [A.T, sparse.csr_matrix(A), A.tocoo(copy=False)], [A.copy(), A * 1, A[:], A.tocsc()]
    values *= 2
    assert [x.sum() for x in (A, *sharing, *apart)] == [12] * 4 + [6] * 4


def test_duplicates_and_unsorted_columns_add_up():
    columns, starts = np.array([3, 0, 3, 2, 2, 1, 2]), np.array([0, 3, 3, 7, 7])
    A = scipy.sparse.csr_array((np.array([0.0, 2, 5, 0, 4, -1, 0]), columns, starts), (4, 4))
    check_all("A.toarray(); A.T.toarray(); A.astype(bool).toarray()", A=A)


def test_a_stored_zero_wins_the_tie_with_a_later_gap():
    values = np.array([-4.0, 0, 0, -2, -1, -7, -3, -5])
    A = scipy.sparse.csr_array((values, [0, 1, 0, 3, 0, 1, 2, 3], [0, 2, 2, 4, 8]), (4, 4))
    check_all("A.argmax(axis=1); (-A).argmin(axis=1); A.max(axis=1).toarray()", A=A)
