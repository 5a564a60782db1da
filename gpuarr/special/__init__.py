"""Special functions, with the names and signatures of `scipy.special`. None of them needs SciPy."""

from gpuarr._runtime._names import publish as _publish
from gpuarr.special._elementwise import erf, erfc, erfinv, expit, gammaln, logit, ndtr, xlogy
from gpuarr.special._exponential_sums import log_softmax, logsumexp, softmax

__all__ = [
    "erf",
    "erfc",
    "erfinv",
    "expit",
    "gammaln",
    "log_softmax",
    "logit",
    "logsumexp",
    "ndtr",
    "softmax",
    "xlogy",
]
_publish(__name__, map(globals().get, __all__))
