"""Comparing gpuarr.scipy.sparse with SciPy, by running one expression on the matrices of each."""

import warnings

import numpy as np
import scipy.sparse
from support import assert_close, counted

import gpuarr as ga
from gpuarr.scipy import sparse

CLASSES = [f"{name}_{kind}" for name in ("csr", "csc", "coo", "dia") for kind in ("array", "matrix")]


def dense(shape, dtype=float, seed=0, density=0.4):
    """Small whole numbers, whose sums are exact in any order."""
    rng = np.random.default_rng(seed)
    values = rng.integers(-4, 5, shape) * (rng.random(shape) < density)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.integers(-2, 3, shape) * (values != 0)
    return values.astype(dtype)


def untidy(name, shape=(7, 6), dtype=float, seed=0):
    """SciPy's matrix, with duplicates, stored zeros, an empty line, and entries out of order."""
    rng, kind = np.random.default_rng(seed), getattr(scipy.sparse, name)
    if name.startswith("dia"):
        return kind((dense((4, shape[1] + seed % 3 - 1), dtype, seed, 0.8), [2, -1, 0, -4 - seed]), shape)
    rows, columns = (rng.integers(1, extent, 24, dtype=np.int32) for extent in shape)
    values = dense(24, dtype, seed, 0.9)
    if name.startswith("coo"):
        return kind((values, (rows, columns)), shape)
    lines, places, count = (rows, columns, shape[0]) if "csr" in name else (columns, rows, shape[1])
    bounds = np.searchsorted(np.sort(lines), np.arange(count + 1)).astype(np.int32)
    return kind((values, places, bounds), shape)


def uploaded(value):
    if scipy.sparse.issparse(value):
        return getattr(sparse, type(value).__name__)(value.copy())
    return ga.array(value) if type(value) is np.ndarray else value


def downloaded(matrix):
    theirs = getattr(scipy.sparse, type(matrix).__name__)
    with warnings.catch_warnings(action="ignore", category=ga.HostFallbackWarning):
        return theirs(matrix, copy=True) if matrix.format in ("lil", "dok", "bsr") else _rebuilt(theirs, matrix)


def _rebuilt(kind, matrix):
    if matrix.format == "coo":
        return kind((matrix.data.get(), tuple(x.get() for x in matrix.coords)), matrix.shape)
    names = ("data", "offsets") if matrix.format == "dia" else ("data", "indices", "indptr")
    return kind(tuple(getattr(matrix, name).get() for name in names), matrix.shape)


def _index_dtype(matrix):
    return (matrix.coords[0] if matrix.format == "coo" else matrix.indices).dtype


def assert_agrees(got, want, ulps=0):
    __tracebackhide__ = True
    if isinstance(want, tuple | list):
        for ours, theirs in zip(got, want, strict=True):
            assert_agrees(ours, theirs, ulps)
    elif scipy.sparse.issparse(want):
        assert type(got) is getattr(sparse, type(want).__name__)
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        if want.format in ("csr", "csc", "coo"):
            assert (got.nnz, _index_dtype(got)) == (want.nnz, _index_dtype(want))
        assert_agrees(ga.asarray(downloaded(got).toarray()), want.toarray(), ulps)
    elif isinstance(want, np.matrix):
        assert type(got) is np.matrix
        assert_agrees(ga.asarray(got.A), want.A, ulps)
    elif not isinstance(want, np.ndarray | np.generic):
        assert got == want
    else:
        assert_close(got, want, ulps)


def check(expression, ulps=0, on_device=True, **operands):
    """Both give the same result or the same error, and leave the same values in the operands."""
    __tracebackhide__ = True
    ours = {name: uploaded(value) for name, value in operands.items()}
    theirs = {name: x.copy() if hasattr(x, "copy") else x for name, x in operands.items()}
    with warnings.catch_warnings(action="ignore"):
        try:
            want = eval(expression, {"sparse": scipy.sparse, "np": np, "xp": np, **theirs})
        except Exception as error:
            want = error
        try:
            with counted() as growth:
                got = eval(expression, {"sparse": sparse, "np": np, "xp": ga, **ours})
        except Exception as error:
            if type(error) is not type(want):
                raise
            return
    assert not isinstance(want, Exception), f"{expression} should raise {want!r}"
    try:
        assert_agrees(got, want, ulps)
        for name, operand in theirs.items():
            if scipy.sparse.issparse(operand) and max(operand.shape) < 2**31:
                assert_agrees(ga.asarray(downloaded(ours[name]).toarray()), operand.toarray(), ulps)
        assert not on_device or growth["fallbacks"] == 0, "SciPy was asked"
    except AssertionError as error:
        error.add_note(f"in {expression}")
        raise
