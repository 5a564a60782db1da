"""Pickles of matrices. Like those of arrays, they open on the selected device."""

from __future__ import annotations

from typing import Any

from gpuarr.scipy.sparse._storage import FIELDS, Matrix, blank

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


def reduce(matrix: Matrix) -> tuple[Any, ...]:
    """The other attributes, such as a program's own, are the state."""
    held, names = vars(matrix), FIELDS[matrix._format]
    rest = {name: x for name, x in held.items() if name not in _LEFT_OUT and name not in names}
    return rebuild, (_FORMAT, type(matrix), matrix._shape, tuple(held[x] for x in names)), rest


def set_state(matrix: Matrix, state: dict[str, Any]) -> None:
    vars(matrix).update(state)
