"""An orthonormal basis of a Krylov space, for GMRES and for Lanczos's method."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._operands import on_device
from gpuarr._core import ndarray
from gpuarr.scipy.sparse.linalg._iterating import Product, normalized


class Basis:
    """Room for `size` vectors, as rows, and one more for the direction in which they fall short."""

    def __init__(self, product: Product, size: int, length: int, dtype: np.dtype[Any]) -> None:
        self.product, self.size = product, size
        self.vectors = _core.empty((size + 1, length), dtype, "C", None)

    def _components(self, count: int, vector: ndarray) -> ndarray:
        known = self.vectors[:count]
        return (known @ vector.conj()).conj() if vector.dtype.kind == "c" else known @ vector

    def place(self, row: int, vector: ndarray) -> tuple[Any, ndarray]:
        """Sets a row to what earlier ones lack of a vector. Gives the components and that norm.

        All components are taken at once, which needs a second pass to be as good as one by one.
        """
        components = None
        for _ in range(2 if row > 0 else 0):
            found = self._components(row, vector)
            vector = vector - found @ self.vectors[:row]
            components = found if components is None else components + found
        self.vectors[row], norm = normalized(vector)
        return components, norm

    def grow(self, first: int, stride: int) -> Iterator[NDArray[Any]]:
        """From a row on, the components of each one's product, down to that in the next row."""
        for start in range(first, self.size, stride):
            rows = range(start, min(start + stride, self.size))
            queued = [self.place(row + 1, self.product(self.vectors[row])) for row in rows]
            for components, norm in queued:
                yield np.append(components.get(), norm.get())

    def combined(self, weights: NDArray[Any]) -> ndarray:
        """Combinations of the first rows."""
        uploaded = on_device(np.ascontiguousarray(weights, self.vectors.dtype), self.vectors)
        return uploaded @ self.vectors[: weights.shape[-1]]
