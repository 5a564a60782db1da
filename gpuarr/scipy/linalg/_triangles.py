"""Matrices as products of triangles: dividing by them, and estimating their condition."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core, _ufuncs
from gpuarr._compose._gathering import gather_along, positions_along
from gpuarr._compose._operands import on_device
from gpuarr._core import ndarray
from gpuarr.linalg import _cusolver
from gpuarr.scipy.linalg._operands import one_norm


class Triangle(NamedTuple):
    """The rest of the matrices is never read, nor the diagonal if it stands for ones."""

    matrices: ndarray
    is_lower: bool
    is_unit: bool = False

    def transposed(self, is_conjugated: bool) -> Triangle:
        needs_copy = is_conjugated and self.matrices.dtype.kind == "c"
        matrices = self.matrices.conj() if needs_copy else self.matrices
        return Triangle(matrices.mT, not self.is_lower, self.is_unit)


def of_lu(factors: ndarray) -> list[Triangle]:
    return [Triangle(factors, is_lower=True, is_unit=True), Triangle(factors, is_lower=False)]


def of_cholesky(factor: ndarray, is_lower: bool) -> list[Triangle]:
    given = Triangle(factor, is_lower)
    other = given.transposed(is_conjugated=True)
    return [given, other] if is_lower else [other, given]


def transposed(product: list[Triangle], is_conjugated: bool) -> list[Triangle]:
    return [triangle.transposed(is_conjugated) for triangle in reversed(product)]


def divide(product: list[Triangle], b: ndarray) -> ndarray:
    """x with product @ x = b."""
    for matrices, is_lower, is_unit in product:
        b = _cusolver.solve_triangle(matrices, b, is_lower, is_unit)
    return b


def reordered(b: ndarray, rows: NDArray[Any]) -> ndarray:
    """Those rows of each matrix, which must all exist. The stacks broadcast."""
    shape = (*np.broadcast_shapes(b.shape[:-2], rows.shape[:-1]), *b.shape[-2:])
    index = _core.broadcast_to(on_device(rows, b)[..., None], shape)
    return gather_along(_core.broadcast_to(b, shape), index, len(shape) - 2)


def inverse_norm(product: list[Triangle]) -> ndarray:
    """A lower bound on the 1-norm of each inverse, and seldom far below it.

    One step of Hager's method finds a large column. Equal weights can hide it, so alternating ones
    are tried too.
    """
    a = product[0].matrices
    side = a.shape[-1]
    trials = np.stack([np.ones(side), np.linspace(1, 2, side) * (-1) ** np.arange(side)], axis=1)
    images = divide(product, on_device((trials / abs(trials).sum(0)).astype(a.dtype), a))
    signs = _core.where(images == 0, 1, _ufuncs.sign(images))
    slopes = abs(divide(transposed(product, is_conjugated=True), signs))
    steepest = positions_along(slopes, slopes.ndim - 2) == slopes.argmax(-2, keepdims=True)
    return _ufuncs.maximum(one_norm(images), one_norm(divide(product, steepest.astype(a.dtype))))
