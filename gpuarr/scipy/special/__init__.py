"""`scipy.special` for device arrays. Its commonest functions fuse like NumPy's ufuncs."""

import scipy.special as _theirs

from gpuarr.scipy._serving import complete as _complete
from gpuarr.scipy.special._composed import log_softmax as log_softmax
from gpuarr.scipy.special._composed import logsumexp as logsumexp
from gpuarr.scipy.special._composed import multigammaln as multigammaln
from gpuarr.scipy.special._composed import sinc as sinc
from gpuarr.scipy.special._composed import softmax as softmax
from gpuarr.scipy.special._elementwise import FORMULAS as _FORMULAS
from gpuarr.scipy.special._ufunc import ufunc as _ufunc

_made = {name: _ufunc(name, formula) for name, formula in _FORMULAS.items()}
globals().update(_made, digamma=_made["psi"], jn=_made["jv"])
_complete(globals(), _theirs)
