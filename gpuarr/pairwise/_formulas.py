"""What each metric and kernel gathers along the vectors, and how that becomes its value."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import gpuarr as ga
from gpuarr._core import ndarray

METRICS = ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine")
KERNELS = ("gaussian", "laplacian", "linear", "polynomial")

Kernel = str | Callable[[ndarray, ndarray], Any]


@dataclass(frozen=True)
class Formula:
    """A distance, or a kernel. Parameters that have no effect on it keep their defaults."""

    measure: str  # a metric, "dot", or "function" for the user's kernel
    kernel: Kernel | None = None
    gamma: float | None = None
    degree: float = 1
    coef0: float = 0

    @staticmethod
    def of_kernel(
        kernel: Kernel, metric: str, gamma: float | None, degree: float, coef0: float
    ) -> Formula:
        if callable(kernel):
            return Formula("function", kernel)
        return {
            "gaussian": Formula(metric, kernel, gamma),
            "laplacian": Formula("cityblock", kernel, gamma),
            "linear": Formula("dot", kernel),
            "polynomial": Formula("dot", kernel, gamma, degree, coef0),
        }[kernel]

    def for_length(self, length: int) -> Formula:
        """With the default gamma for vectors of this length."""
        if self.gamma is None and self.kernel in ("gaussian", "laplacian", "polynomial"):
            return replace(self, gamma=1 / length)
        return self

    @property
    def sums_squares(self) -> bool:
        return self.measure in ("euclidean", "sqeuclidean")

    @property
    def is_symmetric(self) -> bool:
        """Whether one triangle may stand for the other. Nothing can tell that of a function."""
        return self.measure != "function"

    @property
    def self_value(self) -> int | None:
        """The value of any vector with itself, if all have the same."""
        if self.measure not in METRICS:
            return None
        return 0 if self.kernel is None else 1

    def working_dtype(self, result: np.dtype[Any]) -> np.dtype[Any]:
        """In float64 the product of two float32 numbers is exact, and cannot overflow."""
        multiplies = self.sums_squares or self.measure in ("dot", "cosine")
        return np.dtype(np.float64) if multiplies else result

    def sum_shapes(self, rows: int, columns: int) -> list[tuple[int, int]]:
        """The shapes of the float64 sums of a piece. The cosine also needs the squared norms."""
        norms = [(rows, 1), (1, columns)] if self.measure == "cosine" else []
        return [(rows, columns), *norms]

    def merge(self, sums: ndarray, more: ndarray) -> None:
        """Take in another stretch of the vectors. SciPy's chebyshev passes over NaN."""
        combine = ga.fmax if self.measure == "chebyshev" else ga.add
        combine(sums, more, out=sums)

    def finish(self, sums: list[ndarray]) -> ndarray:
        """The values, from the sums over whole vectors."""
        value = sums[0]
        if self.measure == "cosine":
            value = ga.clip(1 - value / (ga.sqrt(sums[1]) * ga.sqrt(sums[2])), 0, 2)
        if self.gamma is None:
            return ga.sqrt(value) if self.measure == "euclidean" else value
        if self.kernel == "polynomial":
            return (self.gamma * value + self.coef0) ** self.degree
        if self.kernel == "gaussian" and self.measure != "euclidean":
            value = value * value
        return ga.exp(-self.gamma * value)
