"""Running totals, and other folds that keep every step."""

from collections.abc import Callable
from typing import Any

from gpuarr._scans._cumulative import cumprod, cumsum, cumulative_prod, cumulative_sum
from gpuarr._scans._scan import SCANNABLE as SCANNABLE
from gpuarr._scans._scan import scan as scan

METHODS: dict[str, Callable[..., Any] | property] = {"cumprod": cumprod, "cumsum": cumsum}

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum"]
