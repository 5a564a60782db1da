"""Norms of sparse matrices."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from gpuarr import _ufuncs, linalg
from gpuarr._compose._operands import as_result
from gpuarr._core import ndarray
from gpuarr.scipy._serving import require_supported, require_valid
from gpuarr.scipy.sparse._classes import csr_array
from gpuarr.scipy.sparse.linalg._calls import serves_operators
from gpuarr.scipy.sparse.linalg._eigenvalues import eigsh
from gpuarr.scipy.sparse.linalg._operators import aslinearoperator, is_resident


def _work(x: Any, ord: Any = None, axis: Any = None) -> int:
    """One pass over a matrix on the host is quicker than its upload."""
    return int(x.nnz) if is_resident(x) or (ord == 2 and axis is None) else 0


def _sample(x: Any) -> Any:
    """A small matrix like it. A count may have the dtype of `indptr`."""
    sample = scipy.sparse.eye_array(3, dtype=x.dtype, format=x.format)
    if x.format in ("csr", "csc"):
        dtype = vars(x)["indptr"].dtype
        sample.indices, sample.indptr = sample.indices.astype(dtype), sample.indptr.astype(dtype)
    return sample


def _spectral(matrix: Any) -> ndarray:
    require_valid(min(matrix.shape) > 2 and matrix.data.any())
    tall = aslinearoperator(matrix if matrix.shape[0] >= matrix.shape[1] else matrix.T)
    return _ufuncs.sqrt(eigsh.on_device(tall.H @ tall, 1, return_eigenvectors=False, rng=0)[0])


def _along(matrix: Any, order: Any, axis: int) -> ndarray:
    """The norms of the rows or of the columns."""
    sizes = abs(matrix)
    if order in (np.inf, -np.inf):
        extremes = sizes.max(axis) if order > 0 else sizes.min(axis)
        return extremes.toarray().ravel()  # type: ignore[no-any-return]
    if order == 0:
        sizes.data = (sizes.data != 0).astype(np.float64)
    elif order != 1:
        sizes.data = sizes.data**order
    sums: ndarray = sizes.sum(axis)
    return sums if order in (0, 1) else sums ** (1 / order)


@serves_operators(scipy.sparse.linalg.norm, _work)
def norm(x: Any, ord: Any = None, axis: Any = None) -> ndarray:
    require_valid(scipy.sparse.issparse(x))
    require_supported(x.ndim == 2 and min(x.shape) > 0)
    # SciPy checks the arguments, and says which dtype its version gives.
    dtype = scipy.sparse.linalg.norm(_sample(x), ord, axis).dtype
    axes = (0, 1) if axis is None else axis if isinstance(axis, tuple) else (int(axis),)
    matrix = csr_array(x, copy=True)
    matrix.sum_duplicates()
    matrix = matrix.astype(np.result_type(matrix.dtype, dtype, 1.0), copy=False)
    if len(axes) == 1:
        result = _along(matrix, 2 if ord is None else ord, axes[0] % 2)
    elif ord in (None, "f", "fro"):
        result = linalg.norm(matrix.data)
    elif ord == 2:
        result = _spectral(matrix)
    else:
        sums = _along(matrix, 1, axes[abs(ord) != 1] % 2)
        result = sums.max() if ord > 0 else sums.min()
    return as_result(result, dtype)
