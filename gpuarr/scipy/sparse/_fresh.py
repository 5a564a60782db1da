"""Results of SciPy's that stay on the host for its next call. See _storage.py."""

from __future__ import annotations

from typing import Any

from gpuarr._runtime._devices import Device
from gpuarr.scipy.sparse._storage import Matrix, counterparts

# Calls whose results share no array with a matrix of two axes, unless they are that matrix.
APART = frozenset(
    """__abs__ __add__ __eq__ __ge__ __getitem__ __gt__ __imul__ __itruediv__ __le__ __lt__
    __matmul__ __mul__ __ne__ __neg__ __pow__ __radd__ __rmatmul__ __rmul__ __rsub__ __setitem__
    __str__ __sub__ __truediv__ argmax argmin copy count_nonzero diagonal dot eliminate_zeros getcol
    getrow max maximum mean min minimum multiply nonzero power sort_indices sum sum_duplicates
    toarray tocsc tocsr todense trace""".split()
)


def may_be_fresh(theirs: Any) -> bool:
    """A DIA matrix's diagonal is a view."""
    if theirs._format == "dia" or len(theirs._shape) != 2:
        return False
    return theirs.data.dtype.char not in "gG"


def as_fresh(theirs: Any, device: Device) -> Matrix:
    matrix: Matrix = object.__new__(counterparts[type(theirs)])
    matrix.__dict__.update(theirs.__dict__, _fresh_for=device)
    return matrix


def fresh_twin(matrix: Matrix) -> Any:
    """SciPy's matrix, with the very same attributes."""
    theirs = object.__new__(matrix._scipy_class)
    theirs.__dict__ = matrix.__dict__
    return theirs
