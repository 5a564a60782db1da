"""The special functions that are no ufuncs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import scipy.special

from gpuarr._compose._operands import on_device
from gpuarr._core import ndarray
from gpuarr._math import _windows
from gpuarr.scipy._serving import require_supported, require_valid, serves
from gpuarr.special import _exponential_sums, _formulas

logsumexp = serves(scipy.special.logsumexp)(_exponential_sums.logsumexp)
softmax = serves(scipy.special.softmax)(_exponential_sums.softmax)
log_softmax = serves(scipy.special.log_softmax)(_exponential_sums.log_softmax)
sinc = serves(scipy.special.sinc)(_windows.sinc)


@serves(scipy.special.multigammaln)
def multigammaln(a: Any, d: Any) -> Any:
    values: ndarray = on_device(a)
    require_supported(values.dtype.kind != "c" and isinstance(d, int | np.integer) and d > 0)
    require_valid(not (values <= (d - 1) / 2).any())
    wide = values._cast(np.float64)
    terms = (_formulas.gammaln(wide - step / 2) for step in range(d))
    return sum(terms, int(d) * (int(d) - 1) / 4 * math.log(math.pi))
