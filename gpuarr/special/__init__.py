"""Special functions, with the names and signatures of `scipy.special`. None of them needs SciPy."""

from gpuarr._runtime._names import publish_module as _publish_module
from gpuarr.special._elementwise import erf as erf
from gpuarr.special._elementwise import erfc as erfc
from gpuarr.special._elementwise import erfinv as erfinv
from gpuarr.special._elementwise import expit as expit
from gpuarr.special._elementwise import gammaln as gammaln
from gpuarr.special._elementwise import logit as logit
from gpuarr.special._elementwise import ndtr as ndtr
from gpuarr.special._elementwise import xlogy as xlogy
from gpuarr.special._exponential_sums import log_softmax as log_softmax
from gpuarr.special._exponential_sums import logsumexp as logsumexp
from gpuarr.special._exponential_sums import softmax as softmax

_publish_module(globals())
