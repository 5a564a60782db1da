"""The factorisations on a GPU. _lapack.py describes the functions. Here, no `a` is empty."""

import numpy as np
from numpy.linalg import LinAlgError

from gpuarr import _core, _ufuncs
from gpuarr._core import ndarray
from gpuarr._triangles import diagonal, tril, triu
from gpuarr.linalg._matrices import cast, complex_dtype, conjugate, double_dtype, real_dtype
from gpuarr.linalg._stacks import Stack, any_failed

# The largest matrices that go to each kind of batched routine. cuSOLVER sets the one for Jacobi.
_TRIANGULAR_SIDE = 512
_HOUSEHOLDER_SIDE = 128
_JACOBI_SIDE = 32


class _LU:
    """The factors of square matrices, with rows exchanged as in NumPy."""

    def __init__(self, a: ndarray, is_batched: bool) -> None:
        self.stack = Stack(a)
        self.suffix = "_batched" if is_batched else ""
        self.factors = self.stack.columns(a)
        self.pivots = self.stack.empty(np.int32 if is_batched else np.int64, a.shape[-1])
        self.infos = self.stack.run(f"getrf{self.suffix}", self.factors, self.pivots)

    def solve(self, columns: ndarray) -> None:
        """Replaces right-hand sides by solutions."""
        if columns.size > 0:
            self.stack.run(f"getrs{self.suffix}", columns, inputs=(self.factors, self.pivots))


def _substitute(a: ndarray, columns: ndarray) -> ndarray:
    """Replaces right-hand sides by solutions, and returns getrf's infos. `a` broadcasts to them."""
    stack = Stack(columns)
    side = a.shape[-1]
    if a.size == side * side:
        lu = _LU(a.reshape(side, side), is_batched=False)
        lu.solve(columns.reshape(columns.size // side, side))
    else:
        a = _core.broadcast_to(a, (*stack.shape, side, side))
        lu = _LU(a, stack.suits_batching(_TRIANGULAR_SIDE))
        lu.solve(columns)
    return lu.infos


def _solve_columns(a: ndarray, columns: ndarray) -> ndarray:
    infos = _substitute(a, columns)
    solution = columns.mT.copy()
    # Queued first, so that the GPU does not idle while the host looks at the outcome.
    _core.evaluate(solution)
    if any_failed(infos):
        raise LinAlgError("Singular matrix")
    return solution


def solve(a: ndarray, b: ndarray) -> ndarray:
    b = _core.broadcast_to(b, (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:]))
    stack = Stack(b)
    return _solve_columns(a, stack.columns(b)) if stack.count > 0 else b.copy()


def inv(a: ndarray) -> ndarray:
    return _solve_columns(a, Stack(a).identities(a.dtype, *a.shape[-2:]))


def slogdet(a: ndarray) -> tuple[ndarray, ndarray]:
    lu = _LU(a, Stack(a).suits_batching(_TRIANGULAR_SIDE))
    entries = cast(diagonal(lu.factors, 0, -2, -1), double_dtype(a.dtype))
    is_exchanged = lu.pivots != _core.positions(a.shape[-1], 1, (1,), a.device)
    sign = _ufuncs.sign(_core.where(is_exchanged, -entries, entries)).prod(-1)
    logarithm = _ufuncs.log(abs(entries)).sum(-1)
    is_singular = lu.infos != 0
    return _core.where(is_singular, 0, sign), _core.where(is_singular, -np.inf, logarithm)


def cholesky(a: ndarray) -> ndarray:
    stack = Stack(a)
    factor = stack.columns(a)
    routine = "potrf_batched" if stack.suits_batching(_TRIANGULAR_SIDE) else "potrf"
    if any_failed(stack.run(routine, factor)):
        raise LinAlgError("Matrix is not positive definite")
    return tril(factor.mT).copy()


def householder(a: ndarray) -> tuple[ndarray, ndarray]:
    stack = Stack(a)
    packed = stack.columns(a)
    tau = stack.empty(a.dtype, min(a.shape[-2:]))
    stack.run("geqrf_batched" if stack.suits_batching(_HOUSEHOLDER_SIDE) else "geqrf", packed, tau)
    return packed, tau


def _reflect(columns: ndarray, packed: ndarray, tau: ndarray) -> None:
    """Multiplies by Q, one reflection at a time, since no library has a batched orgqr."""
    row = _core.positions(columns.shape[-1], 0, (1,), columns.device)
    for step in reversed(range(tau.shape[-1])):
        normal = _core.where(row > step, packed[..., step, None, :], row == step)
        weights = (columns * conjugate(normal)).sum(-1, keepdims=True) * tau[..., step, None, None]
        columns -= weights * normal


def qr(a: ndarray, complete: bool) -> tuple[ndarray, ndarray]:
    stack = Stack(a)
    packed, tau = householder(a)
    height, reflections = a.shape[-2], tau.shape[-1]
    width = height if complete else reflections
    q = stack.identities(a.dtype, width, height)
    if stack.suits_batching(_HOUSEHOLDER_SIDE):
        _reflect(q, packed, tau)
    else:
        q[..., :reflections, :] = packed[..., :reflections, :]
        stack.run("orgqr", q, tau)
    return q.mT.copy(), triu(packed.mT[..., :width, :]).copy()


def _scaled(a: ndarray) -> tuple[ndarray, ndarray]:
    """Each matrix over a power of two near its largest element, and those, with an axis to spare.

    The iterative routines sum squares, which could otherwise overflow or vanish.
    """
    tiny = np.finfo(a.dtype).tiny
    largest = _ufuncs.minimum(abs(a).max((-2, -1), initial=tiny), 0.25 / tiny)[..., None]
    scales = largest / _ufuncs.frexp(largest)[0]
    _core.evaluate(scales)
    return a * (1 / scales[..., None]), scales


def _tall_svd(a: ndarray, width: int) -> tuple[ndarray, ndarray, ndarray]:
    """The SVD for m >= n, with `width` columns in U. At a width of 0, only the values are valid."""
    stack = Stack(a)
    m, n = a.shape[-2:]
    values = stack.empty(real_dtype(a.dtype), n)
    if stack.suits_batching(_JACOBI_SIDE):
        u, v = stack.empty(a.dtype, m, m), stack.empty(a.dtype, n, n)
        infos = stack.run("gesvdj_batched", stack.columns(a), values, u, v, numbers=[width > 0])
        if not any_failed(infos):
            return u.mT[..., :width], values, conjugate(v)
    u_extents, vh_extents = ((width, m), (n, n)) if width > 0 else ((1, 1), (1, 1))
    u, vh = stack.empty(a.dtype, *u_extents), stack.empty(a.dtype, *vh_extents)
    if any_failed(stack.run("gesvd", stack.columns(a), values, u, vh, numbers=[width > 0])):
        raise LinAlgError("SVD did not converge")
    return u.mT, values, vh.mT


def svd(a: ndarray, full: bool) -> tuple[ndarray, ndarray, ndarray]:
    m, n = a.shape[-2:]
    scaled, scales = _scaled(a)
    u, values, vh = _tall_svd(scaled.mT if m < n else scaled, max(m, n) if full else min(m, n))
    if m < n:
        u, vh = vh.mT, u.mT
    return u.copy(), values * scales, vh.copy()


def svdvals(a: ndarray) -> ndarray:
    scaled, scales = _scaled(a.mT if a.shape[-2] < a.shape[-1] else a)
    return _tall_svd(scaled, 0)[1] * scales


def _diagonalize_hermitian(a: ndarray, wants_vectors: bool) -> tuple[ndarray, ndarray]:
    stack = Stack(a)
    scaled, scales = _scaled(a)
    values = stack.empty(real_dtype(a.dtype), a.shape[-1])
    for routine in ("syevj_batched", "syevd") if stack.suits_batching(_JACOBI_SIDE) else ("syevd",):
        vectors = stack.columns(scaled)
        if not any_failed(stack.run(routine, vectors, values, numbers=[wants_vectors])):
            return values * scales, vectors.mT
    raise LinAlgError("Eigenvalues did not converge")


def eigh(a: ndarray) -> tuple[ndarray, ndarray]:
    values, vectors = _diagonalize_hermitian(a, wants_vectors=True)
    return values, vectors.copy()


def eigvalsh(a: ndarray) -> ndarray:
    return _diagonalize_hermitian(a, wants_vectors=False)[0]


def _unpack_pairs(values: ndarray, packed: ndarray) -> ndarray:
    """The complex eigenvectors of real matrices, one in each row as they are in `packed`.

    A conjugate pair comes as its real part and then its imaginary part.
    """
    vectors = packed.astype(values.dtype)
    is_first = values.imag[..., :-1, None] > 0
    pair = packed[..., :-1, :] + 1j * packed[..., 1:, :]
    vectors[..., :-1, :] = _core.where(is_first, pair, vectors[..., :-1, :])
    vectors[..., 1:, :] = _core.where(is_first, conjugate(pair), vectors[..., 1:, :])
    return vectors


def _diagonalize(a: ndarray, wants_vectors: bool) -> tuple[ndarray, ndarray]:
    stack = Stack(a)
    side = a.shape[-1]
    scaled, scales = _scaled(a)
    values = stack.empty(complex_dtype(a.dtype), side)
    vectors = stack.empty(a.dtype, *((side, side) if wants_vectors else (1, 1)))
    if any_failed(
        stack.run("geev", stack.columns(scaled), values, vectors, numbers=[wants_vectors])
    ):
        raise LinAlgError("Eigenvalues did not converge")
    if wants_vectors and a.dtype.kind == "f":
        vectors = _unpack_pairs(values, vectors)
    return values * scales, vectors.mT


def eig(a: ndarray) -> tuple[ndarray, ndarray]:
    values, vectors = _diagonalize(a, wants_vectors=True)
    return values, vectors.copy()


def eigvals(a: ndarray) -> ndarray:
    return _diagonalize(a, wants_vectors=False)[0]
