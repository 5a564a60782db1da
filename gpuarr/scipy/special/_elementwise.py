"""The formula of each ufunc that has a device version."""

from __future__ import annotations

from typing import Any

from gpuarr import _ufuncs
from gpuarr._core import ndarray
from gpuarr.scipy._serving import require_supported
from gpuarr.special import _formulas
from gpuarr.special._formulas import Formula, in_float64, op

_HIGHEST_ORDER = 1000  # as in special_bessel.h

_FLOAT64_OPS = """beta betainc betaincc betaln binom erfcinv erfcx gamma gammainc gammaincc gammasgn
    i0 i0e i1 i1e j0 j1 k0 k0e k1 k1e kl_div log_ndtr pseudo_huber psi rel_entr rgamma y0 y1"""
_EXPRESSIONS = """entr erf erfc erfinv exp10 expit exprel gammaln huber log_expit loggamma logit
    ndtr ndtri xlog1py xlogy"""


def _of_whole_order(name: str) -> Formula:
    recurrence = in_float64(op(name))

    def formula(order: Any, x: Any) -> ndarray:
        if isinstance(order, ndarray):  # this waits
            require_supported(
                ((order == _ufuncs.rint(order)) & (abs(order) <= _HIGHEST_ORDER)).all()
            )
        else:
            require_supported(abs(order) <= _HIGHEST_ORDER and order.is_integer())
        return recurrence(order, x)

    return formula


FORMULAS: dict[str, Formula] = {
    **{name: in_float64(op(name)) for name in _FLOAT64_OPS.split()},
    **{name: getattr(_formulas, name) for name in _EXPRESSIONS.split()},
    **{name: getattr(_ufuncs, name) for name in ("cbrt", "exp2", "expm1", "log1p")},
    "jv": _of_whole_order("jn"),
    "yn": _of_whole_order("yn"),
}
