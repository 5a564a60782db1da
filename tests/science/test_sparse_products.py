"""Sparse times dense: the kernels, their tiles, and what is kept from one product to the next."""

import numpy as np
import pytest
import scipy.sparse
from sparse_oracle import CLASSES, check, dense, untidy, uploaded
from support import assert_close, assert_same, counted

import gpuarr as ga
from gpuarr.scipy import sparse
from gpuarr.scipy.sparse._tiles import SHORT_ROW, TILE

pytestmark = [pytest.mark.usefixtures("composed"), pytest.mark.on_device]

SHARE = TILE - SHORT_ROW


def with_lengths(lengths, width=50, dtype=float):
    bounds = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    columns = np.random.default_rng(1).integers(0, width, bounds[-1], dtype=np.int32)
    values = dense(columns.size, dtype, density=1)
    return scipy.sparse.csr_array((values, columns, bounds), (len(lengths), width))


def check_product(expression, **operands):
    __tracebackhide__ = True
    check(expression, on_device=ga.default_device().kind != "cpu", **operands)


LENGTHS = {
    "even": [5] * 500,
    "one long row": [3 * TILE],
    "long among short": [1, 2] * 40 + [200] + [1] * 100 + [70, 0, 0, 300] + [2] * 100,
    "cut rows side by side": [2, TILE, 2 * TILE, 3, TILE, 0, 0],
    "empty rows": [0] * (2 * TILE) + [3] + [0] * TILE,
    "ends at the edges": [SHARE - 1, SHARE, SHARE - 2, SHARE + 1, 0],
    "the fullest tile": [SHARE - SHORT_ROW - 1, 2 * TILE],
    "more carries than lanes": [1, 34 * TILE, 1],
}


@pytest.mark.standin
@pytest.mark.parametrize("lengths", LENGTHS.values(), ids=LENGTHS)
def test_rows_of_any_length(lengths):
    A = with_lengths(lengths)
    check_product("A @ x, A @ X", A=A, x=dense(50, density=1), X=dense((50, 3), density=1))


@pytest.mark.standin
@pytest.mark.parametrize("width", [0, 1, 2, 32, 45])
def test_widths(width):
    check_product("A @ X", A=with_lengths([4, 0, TILE, 9] + [3] * 20), X=dense((50, width)))


@pytest.mark.parametrize("name", CLASSES)
def test_formats_and_sides(name):
    operands = {"x": dense(6, density=1), "y": dense(7), "X": dense((6, 3)), "Y": dense((2, 7))}
    expressions = """A @ x; y @ A; A @ X; Y @ A; A.T @ y; A.dot(x); A @ x[::-1]; A @ X[:, :1]; A @ y
        ; A.T @ Y.T; A @ x.tolist(); A @ np.ones(6); np.ones(7) @ A; A @ np.matrix(np.ones((6, 2)))
        ; A * x; y * A; A @ 2; A.sum(0); A.sum(-1); A.sum(1, np.float32); (A * 42).mean(0)"""
    for expression in expressions.split(";"):
        check_product(expression.strip(), A=untidy(name), ulps=4, **operands)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("f4", "f4"), ("c8", "f4"), ("f8", "c16"), ("i1", "i1"), ("?", "?"), ("i1", "f2"), ("u8", "i8")],
)
def test_dtypes(ours, theirs):
    A, X = with_lengths([3, TILE + 9, 0, 40], dtype=ours), dense((50, 2), theirs, density=1)
    check_product("A @ X[:, 0], A @ X, A.sum(1)", A=A, X=X, ulps=8 * (ours == "u8"))


@pytest.mark.gpu
def test_nan_reaches_only_its_rows():
    x = dense(50, density=1)
    x[0], x[7] = np.nan, np.inf
    check_product("A @ x, A @ xp.stack([x, x], 1)", A=with_lengths([2, 0, 5] * 200), x=x)


@pytest.mark.standin
@pytest.mark.parametrize("name", ["csr_array", "csc_array"])
def test_edits_show_in_the_next_product(name):
    theirs = untidy(name)
    ours, x, y = uploaded(theirs), dense(6, density=1), dense(7, density=1)
    edits = "A.data[3] = 9; A.indices[5] = 0; A.data = A.data * 2; A.indptr[1] = 1; A.T.data[0] = 7"
    for edit in ["pass", *edits.split("; "), "A.sum_duplicates()"]:
        for A in (ours, theirs):
            exec(edit, {"A": A})
        assert_same(ours @ ga.asarray(x), theirs @ x)
        assert_same(ours.T @ ga.asarray(y), theirs.T @ y)


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.parametrize("name", ["csr_array", "csc_array", "coo_array"])
def test_a_repeated_product_is_one_launch_and_no_wait(name):
    A, x, y = uploaded(untidy(name)), ga.asarray(dense(6)), ga.asarray(dense(7))
    ga.wait((A @ x, A.T @ y))
    with counted() as growth:
        results = A @ x, A.T @ y, y @ A
    assert (growth["launches"], growth["bytes_downloaded"], len(results)) == (3, 0, 3)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["csr_array", "csc_array"])
def test_a_replay_sees_new_values_and_refuses_new_indices(name):
    theirs = untidy(name)
    A, x = uploaded(theirs), dense(6, density=1)
    assert_same(A @ ga.asarray(x), theirs @ x)
    graph = ga.capture(lambda x: A @ x, ga.asarray(x))
    A.data *= 2
    assert_same(graph(ga.asarray(x + 1)), 2 * theirs @ (x + 1))
    A.indices[0] = 0
    with pytest.raises(ValueError, match="have changed"):
        graph(ga.asarray(x)).get()


@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_large_skewed_matrix(dtype, count=400_000):
    rng = np.random.default_rng(0)
    rows, columns = (count * rng.random(8 * count) ** 4).astype("i4"), rng.integers(0, count, 8 * count)
    values, x = rng.random(8 * count).astype(dtype), rng.random((count, 5)).astype(dtype)
    theirs = scipy.sparse.coo_array((values.astype(float), (rows, columns)), (count, count)).tocsr()
    ours = sparse.coo_array((values, (rows, columns)), (count, count)).tocsr()
    assert_same(ours.indices, theirs.indices)
    for A, want in ((ours, theirs @ x), (ours.T, theirs.T @ x)):
        assert_close(A @ ga.asarray(x), want.astype(dtype), 256)
        first = A @ ga.asarray(x[:, 0])
        assert_close(first, want[:, 0].astype(dtype), 256)
        assert_same(A @ ga.asarray(x[:, 0]), first.get())


@pytest.mark.real_gpu
def test_a_large_grid(side=300):
    line = "sparse.diags([-1.0, 2, -1], [-1, 0, 1], (n, n))"
    grid = f"sparse.kronsum({line}, {line})"
    results = "A @ x, (A @ A) @ x, A[5:, ::2].T @ x[5:], (A + A.T).diagonal(1), A.argmin(1).T"
    check(f"(lambda A: ({results}))({grid})", n=side, x=dense(side**2))


@pytest.mark.toolkit
@pytest.mark.parametrize("architecture", ["75", "newest"])
def test_the_kernels_compile(architecture):
    from nvrtc_checks import assert_templates_compile

    instances = [
        f"sparse::times_vector<float64, 128, {TILE}, false>",
        f"sparse::times_vector<uint64, 128, {TILE}, true>",
        f"sparse::times_matrix<complex128, 128, {TILE}, true>",
        "sparse::add_carries<complex64, 128>",
    ]
    assert_templates_compile(instances, architecture)
