"""What the tests of gpuarr.linalg share: matrices, and checks by residual."""

import numpy as np
import pytest
from support import assert_close, assert_same, sample

import gpuarr as ga

INEXACT = ["float32", "float64", "complex64", "complex128"]

# On a GPU: single matrices, batched routines, and a loop where the matrices are few and large.
SQUARES = [(1, 1), (7, 7), (70, 70), (2, 3, 5, 5), (3, 1, 1), (4, 32, 32), (2, 33, 33)]
OBLONGS = [(9, 4), (4, 9), (5, 1), (1, 5), (2, 3, 6, 4), (2, 3, 4, 6), (2, 40, 9), (2, 9, 40)]

each_dtype = pytest.mark.parametrize("dtype", INEXACT)


def each_shape(shapes):
    return pytest.mark.parametrize("shape", shapes, ids=str)


def adjoint(a):
    return a.conj().mT


def regular(shape, dtype):
    """Matrices with singular values from 1 to 2, whose rows must still be exchanged."""
    u, values, vh = np.linalg.svd(sample(shape, dtype), full_matrices=False)
    return (u * np.linspace(1, 2, values.shape[-1]) @ vh).astype(dtype)


def definite(shape, dtype):
    a = regular(shape, dtype)
    return a @ adjoint(a)


def of_rank(rank, shape, dtype):
    """Small integers, so that the rank is exact in every dtype."""
    left = np.round(sample((*shape[:-1], rank), dtype, 1))
    return left @ np.round(sample((*shape[:-2], rank, shape[-1]), dtype, 2))


def call(function, *operands, **options):
    """Calls a function of ga.linalg on uploads, checks that they survive, and downloads."""
    uploads = [ga.asarray(operand) for operand in operands]
    result = getattr(ga.linalg, function)(*uploads, **options)
    for upload, operand in zip(uploads, operands, strict=True):
        assert_same(upload, operand)
    if isinstance(result, tuple):
        return tuple(part.get() for part in result)
    return result.get()


def assert_near(got, want, side=8):
    """Equal but for the rounding errors of a stable algorithm on matrices of this side."""
    __tracebackhide__ = True
    assert_close(got, want, ulps=64 + 8 * side)


def assert_like_numpy(function, *operands, **options):
    __tracebackhide__ = True
    got = call(function, *operands, **options)
    want = getattr(np.linalg, function)(*operands, **options)
    side = max(np.shape(operands[0])[-2:], default=1)
    for part, wanted in zip(got, want, strict=True) if isinstance(want, tuple) else [(got, want)]:
        assert_near(part, wanted, side)


def assert_orthonormal_columns(q):
    __tracebackhide__ = True
    gram = adjoint(q) @ q
    identity = np.broadcast_to(np.eye(q.shape[-1], dtype=q.dtype), gram.shape)
    assert_near(gram, identity, q.shape[-2])


def check_qr(a, mode="reduced"):
    q, r = call("qr", a, mode=mode)
    assert (q.shape, r.shape) == tuple(part.shape for part in np.linalg.qr(a, mode))
    assert_orthonormal_columns(q)
    assert np.array_equal(r, np.triu(r))
    assert_near(q @ r, a, max(a.shape[-2:]))


def check_svd(a, full_matrices=True):
    u, values, vh = call("svd", a, full_matrices=full_matrices)
    want = np.linalg.svd(a, full_matrices)
    assert (u.shape, vh.shape) == (want.U.shape, want.Vh.shape)
    side, count = max(a.shape[-2:]), values.shape[-1]
    assert_near(values, want.S, side)
    assert_orthonormal_columns(u)
    assert_orthonormal_columns(adjoint(vh))
    assert_near(u[..., :count] * values[..., None, :] @ vh[..., :count, :], a, 2 * side)
    assert_like_numpy("svdvals", a)


def check_eigh(a):
    values, vectors = call("eigh", a)
    side = a.shape[-1]
    assert_near(values, np.linalg.eigvalsh(a), side)
    assert_orthonormal_columns(vectors)
    assert_near(vectors * values[..., None, :] @ adjoint(vectors), a, 2 * side)
    assert_like_numpy("eigvalsh", a)


def check_eig(a):
    values, vectors = call("eig", a)
    side = a.shape[-1]
    assert values.dtype == vectors.dtype == np.promote_types(a.dtype, np.complex64)
    assert_near(a @ vectors, vectors * values[..., None, :], 2 * side)
    assert_near(np.linalg.norm(vectors, axis=-2), np.ones_like(values.real), side)
    want = np.linalg.eigvals(a)
    for got in values, call("eigvals", a):
        distances = abs(got[..., :, None] - want[..., None, :])
        worst = max(distances.min(-1).max(), distances.min(-2).max())
        assert worst <= 200 * side * np.finfo(a.dtype).eps * abs(want).max()
