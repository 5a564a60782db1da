"""Matrices that stay on the host for SciPy's next call. See _storage.py."""

from __future__ import annotations

from typing import Any

from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device
from gpuarr.scipy.sparse._lending import is_shared
from gpuarr.scipy.sparse._patterns import Known, known, pattern_of
from gpuarr.scipy.sparse._storage import FIELDS, Matrix, arrays_of, counterparts, to_scipy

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
    return theirs.dtype.char not in "gG"


def as_fresh(theirs: Any, device: Device) -> Matrix:
    matrix: Matrix = object.__new__(counterparts[type(theirs)])
    matrix.__dict__.update(theirs.__dict__, _fresh_for=device)
    return matrix


def fresh_twin(matrix: Matrix) -> Any:
    """SciPy's matrix, with the very same attributes."""
    theirs = object.__new__(matrix._scipy_class)
    theirs.__dict__ = matrix.__dict__
    return theirs


def make_fresh(matrix: Matrix) -> bool:
    """Moves a resident matrix to the host, unless something else could see its arrays."""
    held, names = matrix.__dict__, FIELDS[matrix._format]
    if not may_be_fresh(matrix) or not all(x._version and x._writeable for x in arrays_of(matrix)):
        return False
    pattern_of(matrix)  # SciPy will trust the indices
    matrix._known.copy = None
    if any(is_shared(held, name) for name in names):
        return False
    held.update(vars(to_scipy(matrix, ndarray.get)), _fresh_for=held["data"].device)
    del held["_known"]
    return True


def _copy_in(last: Known, data: ndarray) -> Any:
    is_good = last.copy and last.copy[0] is data and last.copy[1] == (data._version, data._changes)
    return last.copy[2] if is_good else None


def kept_copy(matrix: Matrix) -> Any:
    """That of `copy_to_read`, if it is still good."""
    last = known(matrix)
    return last and _copy_in(last, matrix.__dict__["data"])


def copy_to_read(matrix: Matrix, last: Known | None = None) -> Any:
    """SciPy's copy of a resident matrix. It is kept, as an alias would have to be checked anew."""
    if last is None:
        pattern_of(matrix)
        last = matrix._known
    data = matrix.__dict__["data"]
    theirs = _copy_in(last, data)
    if theirs is None:
        theirs, last.reads = to_scipy(matrix, ndarray.get), 0
        if data._version:
            last.copy = data, (data._version, data._changes), theirs
    return theirs
