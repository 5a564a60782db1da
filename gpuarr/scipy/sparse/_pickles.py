"""Pickles of matrices. They open on the selected device, or under `run` are SciPy's."""

from __future__ import annotations

import copy
import copyreg
from typing import Any

from gpuarr._core import ndarray
from gpuarr._runtime import _running
from gpuarr.scipy.sparse._storage import FIELDS, Matrix, blank, counterparts, settle, to_scipy

_FORMAT = 1

# What SciPy has noted of the entries' order is found again when it is needed.
_LEFT_OUT = frozenset(("_known", "_shape", "_has_canonical_format", "_has_sorted_indices"))


# Pickles name this function.
def rebuild(version: int, *fields: Any) -> Matrix:
    if version != _FORMAT:
        raise ValueError(
            f"this sparse matrix was pickled in format {version!r}, and this version of gpuarr"
            f" reads format {_FORMAT}: upgrade gpuarr"
        )
    kind, shape, arrays = fields
    return blank(kind, shape, **dict(zip(FIELDS[kind._format], arrays, strict=True)))


def _parts(matrix: Matrix) -> tuple[Any, ...]:
    """The other attributes, such as a program's own, are the state."""
    settle(matrix)
    held, names = vars(matrix), FIELDS[matrix._format]
    rest = {name: x for name, x in held.items() if name not in _LEFT_OUT and name not in names}
    return rebuild, (_FORMAT, type(matrix), matrix._shape, tuple(held[x] for x in names)), rest


def reduce(matrix: Matrix) -> tuple[Any, ...]:
    if not _running.is_on:
        return _parts(matrix)
    theirs = to_scipy(matrix, ndarray.get)
    vars(theirs).pop("_fresh_for", None)
    if type(matrix) is counterparts[type(theirs)]:
        return copy.copy, (theirs,)
    return copyreg.__newobj__, (type(matrix),), vars(theirs)  # type: ignore[attr-defined]


def shallow_copy(matrix: Matrix) -> Matrix:
    _, fields, rest = _parts(matrix)
    result = rebuild(*fields)
    set_state(result, rest)
    return result


def deep_copy(matrix: Matrix, memo: dict[int, Any]) -> Matrix:
    _, fields, rest = _parts(matrix)
    result = memo[id(matrix)] = rebuild(*copy.deepcopy(fields, memo))
    set_state(result, copy.deepcopy(rest, memo))
    return result


def set_state(matrix: Matrix, state: dict[str, Any]) -> None:
    vars(matrix).update(state)
