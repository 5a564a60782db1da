"""Running totals, and other folds that keep every step."""

from gpuarr._scans._cumulative import cumprod, cumsum, cumulative_prod, cumulative_sum
from gpuarr._scans._scan import scan as scan
from gpuarr._typing import Methods

METHODS: Methods = {"cumprod": cumprod, "cumsum": cumsum}

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum"]
