"""gpuarr.scipy.sparse.linalg's LinearOperator."""

import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from support import assert_close, budgets

import gpuarr as ga
from gpuarr.scipy import sparse
from gpuarr.scipy.sparse import linalg
from gpuarr.scipy.sparse.linalg import LinearOperator, aslinearoperator, cg, lgmres

MATRIX = np.arange(12.0).reshape(4, 3) ** 2 % 7 + 1j * np.eye(4, 3)
POSITIVE = scipy.sparse.diags_array([-1.0, 3.0, -1.0], offsets=[-1, 0, 1], shape=(30, 30)).tocsc()


class Vectors(LinearOperator):
    def __init__(self, matrix):
        super().__init__(matrix.dtype, matrix.shape)
        self.matrix = ga.array(matrix)

    def _matvec(self, x):
        assert isinstance(x, ga.ndarray)
        return self.matrix @ x

    def _rmatvec(self, x):
        return self.matrix.conj().T @ x


class Matrices(LinearOperator):
    def __init__(self, matrix):
        super().__init__(matrix.dtype, matrix.shape)
        self.matrix = matrix

    def _matmat(self, x):
        return self.matrix @ x

    def _adjoint(self):
        return Matrices(self.matrix.conj().T)


KINDS = {
    "device": lambda a: aslinearoperator(ga.array(a)),
    "NumPy": aslinearoperator,
    "sparse": lambda a: aslinearoperator(scipy.sparse.csr_array(a)),
    "SciPy's": lambda a: aslinearoperator(scipy.sparse.linalg.aslinearoperator(a)),
    "functions": lambda a: LinearOperator(a.shape, ga.array(a).dot, ga.array(a).conj().T.dot),
    "vectors": Vectors,
    "matrices": Matrices,
}


@pytest.mark.parametrize("kind", KINDS)
def test_algebra(kind):
    a, m = KINDS[kind](MATRIX), MATRIX
    adjoint, theirs = m.conj().T, scipy.sparse.linalg.aslinearoperator(m.T)
    pairs = [(a, m), (a.H, adjoint), (a.T, m.T), (2j * a - a / 4, (2j - 0.25) * m)]
    pairs += [((a.H @ a) ** 2, adjoint @ m @ adjoint @ m), (a @ theirs, m @ m.T)]
    for operator, matrix in pairs:
        assert (operator.shape, operator.dtype) == (matrix.shape, matrix.dtype)
        x, y = (np.arange(2.0 * side).reshape(side, 2) for side in matrix.shape[::-1])
        for convert in (ga.array, np.array):
            products = [
                (operator @ convert(x), matrix @ x),
                (operator.matvec(convert(x[:, 0])), matrix @ x[:, 0]),
                (operator.rmatvec(convert(y[:, 1])), matrix.conj().T @ y[:, 1]),
                (operator.rmatmat(convert(y)), matrix.conj().T @ y),
                (convert(y.T) @ operator, y.T @ matrix),
            ]
            for got, want in products:
                assert type(got) is type(convert(x))
                np.testing.assert_allclose(ga.asnumpy(got), want, rtol=1e-13, atol=1e-13)


def outcome(product, x):
    """The result or the class of the error, and the classes of the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = product(x)
        except ValueError:
            result = ValueError
    return result, {warning.category for warning in caught}


def assert_same_products(ours, theirs, shape):
    x = np.random.default_rng(0).normal(size=shape)
    for name in ("matvec", "rmatvec", "matmat", "rmatmat", "dot", "__rmatmul__"):
        want, warned = outcome(getattr(theirs, name), x)
        for convert in (ga.array, np.array):
            got, warned_too = outcome(getattr(ours, name), convert(x))
            assert warned_too >= warned, name
            if want is ValueError:
                assert got is ValueError, name
            else:
                assert (type(got), got.shape) == (type(convert(x)), want.shape), name
                np.testing.assert_allclose(ga.asnumpy(got), want, rtol=1e-13, atol=1e-13)


@pytest.mark.parametrize("kind", ["device", "NumPy", "SciPy's", "matrices"])
@pytest.mark.parametrize("shape", [(3, 1), (1, 3), (3, 3), (4, 4), (2, 3, 3), (2, 4, 4), (5,)])
def test_columns_and_stacks_are_taken_as_the_installed_scipy_takes_them(kind, shape):
    ours, theirs = KINDS[kind](MATRIX), scipy.sparse.linalg.aslinearoperator(MATRIX)
    assert_same_products(ours, theirs, shape)
    assert_same_products(ours.T @ (2 * ours), theirs.T @ (2 * theirs), shape)


@pytest.mark.filterwarnings("ignore:.*column vectors:FutureWarning")
def test_a_function_of_vectors_serves_a_column():
    operator = LinearOperator((3, 3), lambda x: ga.arange(3.0) * x, dtype=float)
    assert operator.matvec(ga.ones((3, 1))).tolist() == [[0], [1], [2]]


@pytest.mark.skipif(
    np.lib.NumpyVersion(scipy.__version__) < "1.18.0", reason="SciPy has no stacks of operators"
)
@pytest.mark.parametrize("shape", [(3,), (4,), (2, 3), (3, 3), (2, 3, 5), (2, 5, 4)])
def test_a_subclass_may_be_a_stack(shape):
    class Stack(Matrices):
        def _adjoint(self):
            return Stack(self.matrix.conj().mT)

    def algebra(stack, single):
        return stack, stack.H, stack.T, single + stack, (single.H @ stack) ** 2

    matrices, theirs = np.stack([MATRIX, MATRIX[::-1]]), scipy.sparse.linalg.aslinearoperator
    operators = algebra(Stack(matrices), aslinearoperator(MATRIX))
    for got, want in zip(operators, algebra(theirs(matrices), theirs(MATRIX)), strict=True):
        assert got.shape == want.shape
        assert_same_products(got, want, shape)


def test_mistakes():
    a = aslinearoperator(ga.array(MATRIX))
    for mistake in (lambda: a @ ga.ones(4), lambda: a @ a, lambda: a + a.T, lambda: a**2):
        with pytest.raises(ValueError, match="mismatch|square"):
            mistake()
    with pytest.raises(NotImplementedError):
        LinearOperator((3, 3), abs).rmatvec(ga.ones(3))
    with pytest.raises(TypeError):
        aslinearoperator("matrix")
    with pytest.warns(RuntimeWarning, match="_matvec or _matmat"):
        type("Bare", (LinearOperator,), {})("f8", (2, 2))


def test_a_functions_own_error_is_the_one_raised():
    def broken(x):
        raise KeyError(type(x).__module__)

    with pytest.raises(KeyError, match="gpuarr"):
        LinearOperator((3, 3), broken, dtype="f8") @ ga.ones(3)


def test_later_changes_to_a_matrix_count(composed):
    matrix, b = np.eye(5), ga.ones(5)
    operator = aslinearoperator(matrix)
    cg(operator, b)
    matrix *= 2
    assert_close(cg(operator, b)[0], np.full(5, 0.5))


def test_pickles():
    operator = pickle.loads(pickle.dumps(2 * aslinearoperator(ga.array(MATRIX)).H))
    assert_close(operator @ ga.ones(4), 2 * MATRIX.conj().sum(0))


@pytest.mark.parametrize("home", [LinearOperator, scipy.sparse.linalg.LinearOperator])
@pytest.mark.parametrize("dtype", [None, "f8"])
def test_preconditioner_that_takes_only_numpys_arrays(composed, home, dtype):
    inverse = home(POSITIVE.shape, scipy.sparse.linalg.splu(POSITIVE).solve, dtype=dtype)
    x, info = cg(POSITIVE.toarray(), ga.ones(30), M=inverse, maxiter=2)
    assert info == 0
    assert_close(x, np.linalg.solve(POSITIVE.toarray(), np.ones(30)), 50)


@pytest.mark.parametrize("place", [ga.array, np.array])
@pytest.mark.parametrize("kind", [ga.ndarray, np.ndarray])
def test_a_functions_writes_to_its_operand_arrive(place, kind):
    def pinned(x):
        if type(x) is not kind:
            raise TypeError("the other kind of array")
        x[0] = 0
        return 2 * x

    operator = LinearOperator((3, 3), pinned, dtype=float)
    for _ in range(2):  # the first call finds out which kind it takes
        x = place([1.0, 2, 3])
        assert ((operator @ x).tolist(), x.tolist()) == ([0, 4, 6], [0, 2, 3])


def test_scipys_solvers_take_ours():
    dense = POSITIVE.toarray()
    operator = Vectors(dense)
    x, info = lgmres(operator, ga.ones(30), rtol=1e-13)
    assert info == 0
    assert_close(x, np.linalg.solve(dense, np.ones(30)), 10_000)
    largest = scipy.sparse.linalg.svds(operator, 1, return_singular_vectors=False, rng=0)
    assert largest[0] == pytest.approx(np.linalg.norm(dense, 2))


@pytest.mark.parametrize("name", ["cg", "minres", "gmres", "bicgstab", "lsqr"])
@pytest.mark.parametrize("make", [ga.array, sparse.csr_array, scipy.sparse.csr_array, Vectors])
def test_small_systems_give_device_arrays_too(name, make):
    dense = POSITIVE.toarray()
    with budgets(small_size=16_384):
        x = getattr(linalg, name)(make(dense), ga.ones(30))[0]
    assert isinstance(x, ga.ndarray)
    np.testing.assert_allclose(dense @ x.get(), 1, atol=1e-3)
