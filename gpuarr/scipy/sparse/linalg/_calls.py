"""Serving SciPy's functions whose operands are sparse matrices and operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import scipy.sparse
import scipy.sparse.linalg

from gpuarr.scipy._serving import Served, serves

_Function = TypeVar("_Function", bound=Callable[..., Any])


_OPERATORS = scipy.sparse.sparray, scipy.sparse.spmatrix, scipy.sparse.linalg.LinearOperator


def _work(A: Any, *args: Any, **kwargs: Any) -> int:
    """Stored elements count for less, since an iteration takes several launches."""
    return int(max(*A.shape, getattr(A, "nnz", 0) // 8))


def serves_operators(
    theirs: Any, size: Callable[..., int] = _work
) -> Callable[[_Function], Served[_Function]]:
    return serves(theirs, size, _OPERATORS)
