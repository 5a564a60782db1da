"""The shapes of operators and their products. From SciPy 1.18, both may have leading stack axes."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
import scipy.sparse.linalg

Shape = tuple[int, ...]


class _Accepted(BaseException):
    """Ends a trial once SciPy has checked the operand."""


def _accept(x: Any) -> Any:
    raise _Accepted


def check_operand(shape: Shape, name: str, operand: Shape) -> None:
    """SciPy's versions differ on columns and stacks, so the installed one raises or warns."""
    model = scipy.sparse.linalg.LinearOperator(shape, _accept, _accept, _accept, float, _accept)
    with contextlib.suppress(_Accepted):
        getattr(model, name)(np.broadcast_to(0.0, operand))


def stacked(first: Shape, second: Shape, rows: int, columns: int) -> Shape:
    return (*np.broadcast_shapes(first[:-2], second[:-2]), rows, columns)


def transposed(shape: Shape) -> Shape:
    return (*shape[:-2], shape[-1], shape[-2])
