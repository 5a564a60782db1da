"""errstate and seterr: hearing of division by zero, overflow, underflow and invalid operations."""

from gpuarr import _core
from gpuarr._float_errors import _checks, _settings
from gpuarr._float_errors._checks import refuse_in_graph as refuse_in_graph
from gpuarr._float_errors._checks import reporting as reporting
from gpuarr._float_errors._settings import errstate, geterr, seterr

# Those of NumPy's functions that report such errors, and are composed here in Python.
REPORTING = frozenset(
    """
    average corrcoef cov cross cumprod cumsum cumulative_prod cumulative_sum diff dot
    ediff1d geomspace gradient histogram i0 inner kaiser kron linspace logspace matvec mean median
    nancumprod nancumsum nanmean nanmedian nanpercentile nanprod nanquantile nanstd nansum nanvar
    outer percentile polyadd polyder polydiv polyint polysub polyval ptp put quantile round sinc
    std tensordot trace trapezoid unwrap vander var vecdot vecmat
    """.split()
)

_core.set_hook("watches_errors", _settings.watched)
_core.set_hook("is_users_call", _checks.is_users_call)
_core.set_hook("call_checked", _checks.call_checked)
_core.set_hook("check_cast", _checks.check_cast)

__all__ = ["errstate", "geterr", "seterr"]
