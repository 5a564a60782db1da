"""The factorisations on a GPU. _lapack.py describes the functions. Here, no `a` is empty."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from gpuarr import _core, _ufuncs
from gpuarr._compose import _templates
from gpuarr._compose._dtypes import complex_dtype, double_dtype, real_dtype
from gpuarr._compose._operands import cast
from gpuarr._core import ndarray
from gpuarr._creation._matrices import tril, triu
from gpuarr._runtime._warnings import HostFallbackWarning, warn
from gpuarr._views._diagonals import diagonal
from gpuarr.linalg import _reflections
from gpuarr.linalg._matrices import identities, scaled
from gpuarr.linalg._stacks import Stack, any_failed

# The largest matrices that go to each kind of batched routine. cuSOLVER sets the one for Jacobi.
_TRIANGULAR_SIDE = 512
_HOUSEHOLDER_SIDE = 128
_JACOBI_SIDE = 32

# From here on, getrs's row exchanges cost an inverse more than a trip to the host does.
_LARGE_INVERSE_SIDE = 512

# Beyond this many elements orgqr gives a wrong Q and no error. gesvd has to form such a Q too.
_ORGQR_ELEMENTS = 2**31 - 1


class _LU:
    """The factors of square matrices, with rows exchanged as in NumPy."""

    def __init__(self, a: ndarray, is_batched: bool) -> None:
        self.stack = Stack(a)
        self.suffix = "_batched" if is_batched else ""
        self.factors = self.stack.columns(a)
        self.pivots = self.stack.empty(np.int32 if is_batched else np.int64, a.shape[-1])
        infos = self.stack.run(f"getrf{self.suffix}", self.factors, self.pivots)
        # getrf can take a NaN for a zero, and then gives finite factors or finds them singular.
        # So an info is negative where the matrix is not finite, and positive where it is singular.
        self.infos = _core.where(_ufuncs.isfinite(a).all((-2, -1)), infos, -1)

    def solve(self, columns: ndarray) -> None:
        """Replaces right-hand sides by solutions."""
        if columns.size > 0:
            self.stack.run(f"getrs{self.suffix}", columns, inputs=(self.factors, self.pivots))


def _met_nan(infos: ndarray) -> bool:
    """Waits for an _LU's infos. Raises if a matrix is singular, and says if one is not finite."""
    outcomes = infos.get()
    if (outcomes > 0).any():
        raise LinAlgError("Singular matrix")
    return bool(outcomes.any())


def _substitute(a: ndarray, columns: ndarray) -> ndarray:
    """Replaces right-hand sides by solutions, and returns the infos. `a` broadcasts to them."""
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


def _solve_infinite_on_host(a: ndarray, b: ndarray, solution: ndarray) -> ndarray:
    """Mends the solutions of matrices with infinities but no NaN, which may well be finite.

    On a GPU there is no telling whether getrf has made a NaN of them, and then lost it.
    """
    is_infinite = _ufuncs.isinf(a).any((-2, -1)) & ~_ufuncs.isnan(a).any((-2, -1))
    if is_infinite.any():
        warn(HostFallbackWarning("matrices that hold an infinity are solved on the host"))
        stack = solution.shape[:-2]
        chosen = _core.broadcast_to(is_infinite, stack)
        matrices = _core.broadcast_to(a, stack + a.shape[-2:])[chosen]
        solution[chosen] = np.linalg.solve(matrices.get(), b[chosen].get())
    return solution


def _solve_columns(a: ndarray, columns: ndarray, b: ndarray | None) -> ndarray:
    """`columns` is a copy of `b`, for which None stands for identity matrices."""
    infos = _substitute(a, columns)
    solution = columns.mT.copy()
    # Queued first, so that the GPU does not idle while the host looks at the outcome.
    _core.evaluate(solution)
    if _met_nan(infos):
        solution[...] = _core.where(infos[..., None, None] != 0, np.nan, solution)
        _solve_infinite_on_host(a, identities(a) if b is None else b, solution)
    return solution


def solve(a: ndarray, b: ndarray) -> ndarray:
    b = _core.broadcast_to(b, (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:]))
    stack = Stack(b)
    return _solve_columns(a, stack.columns(b), b) if stack.count > 0 else b.copy()


def row_order(pivots: NDArray[Any]) -> NDArray[np.int32]:
    """The rows of each matrix, as getrf's exchanges leave them. Rows and pivots count from 0."""
    side = pivots.shape[-1]
    if pivots.size == side:
        order = list(range(side))
        for row, other in enumerate(pivots.ravel().tolist()):
            order[row], order[other] = order[other], order[row]
        return np.array(order, np.int32).reshape(pivots.shape)
    orders = np.tile(np.arange(side, dtype=np.int32), (pivots.size // side, 1))
    each = np.arange(len(orders))
    for row, others in enumerate(pivots.reshape(-1, side).T):
        orders[:, row], orders[each, others] = orders[each, others], orders[:, row].copy()
    return orders.reshape(pivots.shape)


def lu_factor(a: ndarray) -> tuple[ndarray, ndarray]:
    """getrf's factors and its pivots, from 0, of finite matrices of any shape."""
    stack = Stack(a)
    is_batched = a.shape[-2] == a.shape[-1] and stack.suits_batching(_TRIANGULAR_SIDE)
    factors = stack.columns(a)
    pivots = stack.empty(np.int32 if is_batched else np.int64, min(a.shape[-2:]))
    if any_failed(stack.run("getrf_batched" if is_batched else "getrf", factors, pivots)):
        raise LinAlgError("Singular matrix")
    return factors.mT, (pivots - 1).astype(np.int32)


def solve_triangle(a: ndarray, b: ndarray, is_lower: bool, is_unit: bool) -> ndarray:
    """x with a @ x = b, where one triangle of `a` counts. The stacks broadcast; b is not empty."""
    b = _core.broadcast_to(b, (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:]))
    side = a.shape[-1]
    solution = columns = Stack(b).columns(b)
    if a.size == side * side:
        a, columns = a.reshape(side, side), columns.reshape(columns.size // side, side)
    else:
        a = _core.broadcast_to(a, (*b.shape[:-2], side, side))
    # cuBLAS can read rows for columns, so neither order needs a copy.
    is_transposed = not a.mT._c_contiguous
    stack = Stack(a)
    stack.run(
        "trsm_batched" if stack.suits_batching(_TRIANGULAR_SIDE) else "trsm",
        columns,
        inputs=[_templates.packed(a) if is_transposed else a.mT],
        numbers=[is_lower != is_transposed, is_transposed, is_unit],
    )
    return solution.mT


def _large_inverse(a: ndarray) -> ndarray:
    """Solves L U x = P. Read by columns that is x' (LU)' = P', so x comes out in rows."""
    side = a.shape[-1]
    lu = _LU(a, is_batched=False)
    if _met_nan(lu.infos):
        unknown = _core.full(a.shape, np.nan, a.dtype, "C", a.device)
        return _solve_infinite_on_host(a, identities(a), unknown)
    inverse = lu.stack.empty(a.dtype, side, side)
    order = _core.asarray(row_order(lu.pivots.get().ravel() - 1), device=a.device)
    inverse[...] = order[:, None] == _core.positions(side, 0, (1,), a.device)
    lu.stack.run("divide_by_lu", inverse, inputs=[lu.factors])
    return inverse


def inv(a: ndarray) -> ndarray:
    if a.shape[-1] >= _LARGE_INVERSE_SIDE and Stack(a).count == 1:
        return _large_inverse(a)
    return _solve_columns(a, Stack(a).identities(a.dtype, *a.shape[-2:]), None)


def slogdet(a: ndarray) -> tuple[ndarray, ndarray]:
    lu = _LU(a, Stack(a).suits_batching(_TRIANGULAR_SIDE))
    entries = cast(diagonal(lu.factors, 0, -2, -1), double_dtype(a.dtype))
    entries = _core.where(lu.infos[..., None] != 0, np.nan, entries)
    is_exchanged = lu.pivots != _core.positions(a.shape[-1], 1, (1,), a.device)
    sign = _ufuncs.sign(_core.where(is_exchanged, -entries, entries)).prod(-1)
    logarithm = _ufuncs.log(abs(entries)).sum(-1)
    is_singular = lu.infos > 0
    return _core.where(is_singular, 0, sign), _core.where(is_singular, -np.inf, logarithm)


def cholesky(a: ndarray) -> ndarray:
    stack = Stack(a)
    factor = stack.columns(a)
    routine = "potrf_batched" if stack.suits_batching(_TRIANGULAR_SIDE) else "potrf"
    infos = stack.run(routine, factor)
    lower = tril(factor.mT).copy()
    if any_failed(infos, lower):
        raise LinAlgError("Matrix is not positive definite")
    return lower


def _suits_reflections(a: ndarray) -> bool:
    """Whether a step for each column beats a call for each matrix."""
    stack = Stack(a)
    return stack.suits_batching(_HOUSEHOLDER_SIDE) and stack.count >= min(a.shape[-2:])


def householder(a: ndarray) -> tuple[ndarray, ndarray]:
    stack = Stack(a)
    packed = stack.columns(a)
    tau = stack.empty(a.dtype, min(a.shape[-2:]))
    if _suits_reflections(a):
        _reflections.factorize(packed, tau)
    else:
        stack.run("geqrf", packed, tau)
    return packed, tau


def qr(a: ndarray, complete: bool) -> tuple[ndarray, ndarray]:
    stack = Stack(a)
    packed, tau = householder(a)
    height, reflections = a.shape[-2], tau.shape[-1]
    width = height if complete else reflections
    if _suits_reflections(a) or width * height > _ORGQR_ELEMENTS:
        q = stack.identities(a.dtype, width, height)
        _reflections.multiply_identity(q, packed, tau)
    else:
        q = (stack.empty if width == reflections else stack.identities)(a.dtype, width, height)
        q[..., :reflections, :] = packed[..., :reflections, :]
        stack.run("orgqr", q, tau)
    return q.mT.copy(), triu(packed.mT[..., :width, :]).copy()


def _scaled(a: ndarray) -> tuple[ndarray, ndarray]:
    """Matrices whose squares an iterative routine can sum, and the factors for its values."""
    quotients, scales = scaled(a, (-2, -1))
    return quotients, scales[..., 0]


def _svd_by_qr(a: ndarray, width: int) -> tuple[ndarray, ndarray, ndarray]:
    n = a.shape[-1]
    if n * n > _ORGQR_ELEMENTS:
        raise ValueError(
            f"on a GPU, singular vectors need a side of at most {int(_ORGQR_ELEMENTS**0.5)}, "
            f"not {n}: use the CPU device"
        )
    q, r = qr(a, complete=width > n)
    u, values, vh = _tall_svd(r[..., :n, :], n)
    q[..., :n] = q[..., :n] @ u
    return q, values, vh


def _tall_svd(a: ndarray, width: int) -> tuple[ndarray, ndarray, ndarray]:
    """The SVD for m >= n, with `width` columns in U. At a width of 0, only the values are valid."""
    stack = Stack(a)
    m, n = a.shape[-2:]
    if m * width > _ORGQR_ELEMENTS:
        return _svd_by_qr(a, width)
    values = stack.empty(real_dtype(a.dtype), n)
    if stack.suits_batching(_JACOBI_SIDE):
        u, v = stack.empty(a.dtype, m, m), stack.empty(a.dtype, n, n)
        infos = stack.run("gesvdj_batched", stack.columns(a), values, u, v, numbers=[width > 0])
        if not any_failed(infos):
            return u.mT[..., :width], values, v.conj()
    u_extents, vh_extents = ((width, m), (n, n)) if width > 0 else ((1, 1), (1, 1))
    u, vh = stack.empty(a.dtype, *u_extents), stack.empty(a.dtype, *vh_extents)
    if any_failed(stack.run("gesvd", stack.columns(a), values, u, vh, numbers=[width > 0])):
        raise LinAlgError("SVD did not converge")
    return u.mT, values, vh.mT


def svd(a: ndarray, full: bool) -> tuple[ndarray, ndarray, ndarray]:
    m, n = a.shape[-2:]
    quotients, scales = _scaled(a)
    u, values, vh = _tall_svd(
        quotients.mT if m < n else quotients, max(m, n) if full else min(m, n)
    )
    if m < n:
        u, vh = vh.mT, u.mT
    return u.copy(), values * scales, vh.copy()


def svdvals(a: ndarray) -> ndarray:
    quotients, scales = _scaled(a.mT if a.shape[-2] < a.shape[-1] else a)
    return _tall_svd(quotients, 0)[1] * scales


def _diagonalize_hermitian(a: ndarray, wants_vectors: bool) -> list[ndarray]:
    stack = Stack(a)
    quotients, scales = _scaled(a)
    values = stack.empty(real_dtype(a.dtype), a.shape[-1])
    for routine in ("syevj_batched", "syevd") if stack.suits_batching(_JACOBI_SIDE) else ("syevd",):
        vectors = stack.columns(quotients)
        infos = stack.run(routine, vectors, values, numbers=[wants_vectors])
        results = [values * scales, vectors.mT.copy()] if wants_vectors else [values * scales]
        if not any_failed(infos, *results):
            return results
    raise LinAlgError("Eigenvalues did not converge")


def eigh(a: ndarray) -> tuple[ndarray, ndarray]:
    values, vectors = _diagonalize_hermitian(a, wants_vectors=True)
    return values, vectors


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
    vectors[..., 1:, :] = _core.where(is_first, pair.conj(), vectors[..., 1:, :])
    return vectors


def _diagonalize(a: ndarray, wants_vectors: bool) -> tuple[ndarray, ndarray]:
    stack = Stack(a)
    side = a.shape[-1]
    # Only as far as need be, as in LAPACK: balancing can make the smallest elements matter.
    limits = np.finfo(a.dtype)
    bound = 2.0 ** (limits.maxexp // 2 - limits.nmant)
    scales = _scaled(a)[1]
    scales = scales / scales.clip(1 / bound, bound)
    quotients = a * (1 / scales[..., None])
    values = stack.empty(complex_dtype(a.dtype), side)
    vectors = stack.empty(a.dtype, *((side, side) if wants_vectors else (1, 1)))
    if any_failed(
        stack.run("geev", stack.columns(quotients), values, vectors, numbers=[wants_vectors])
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
