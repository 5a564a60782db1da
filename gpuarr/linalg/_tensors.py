"""Linear systems whose unknowns, and whose equations, have several axes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from gpuarr._compose._operands import all_on_device, on_device
from gpuarr._core import ndarray
from gpuarr._views._transposing import moveaxis
from gpuarr.linalg._systems import inv, solve


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> ndarray:
    """Return x such that ``tensordot(a, x, x.ndim) == b``, after `axes` of `a` are moved last."""
    tensor, sides = all_on_device(a, b)
    if axes is not None:
        tensor = moveaxis(tensor, axes, range(-len(axes), 0))
    unknowns = tensor.shape[sides.ndim - tensor.ndim :]
    side = math.prod(unknowns)
    if tensor.size != side * side:
        raise LinAlgError(
            f"a of shape {tensor.shape} and b of shape {sides.shape} do not make as many equations"
            " as unknowns"
        )
    return solve(tensor.reshape(side, side), sides.ravel()).reshape(unknowns)


def tensorinv(a: ArrayLike, ind: int = 2) -> ndarray:
    """Return the inverse of a tensor whose first `ind` axes are its rows, and the rest columns."""
    if ind <= 0:
        raise ValueError(f"ind must be positive, not {ind}")
    tensor = on_device(a)
    rows, columns = tensor.shape[:ind], tensor.shape[ind:]
    return inv(tensor.reshape(math.prod(columns), -1)).reshape(columns + rows)
