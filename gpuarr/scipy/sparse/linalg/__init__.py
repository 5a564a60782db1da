"""Linear operators, and the iterative solvers that need only their products, on the device."""

import scipy.sparse.linalg as _theirs

from gpuarr.scipy._serving import complete as _complete
from gpuarr.scipy.sparse.linalg._eigenvalues import eigsh as eigsh
from gpuarr.scipy.sparse.linalg._factors import factorized as factorized
from gpuarr.scipy.sparse.linalg._factors import spilu as spilu
from gpuarr.scipy.sparse.linalg._factors import splu as splu
from gpuarr.scipy.sparse.linalg._gmres import gmres as gmres
from gpuarr.scipy.sparse.linalg._gradients import bicgstab as bicgstab
from gpuarr.scipy.sparse.linalg._gradients import cg as cg
from gpuarr.scipy.sparse.linalg._lsqr import lsqr as lsqr
from gpuarr.scipy.sparse.linalg._minres import minres as minres
from gpuarr.scipy.sparse.linalg._norms import norm as norm
from gpuarr.scipy.sparse.linalg._operators import LinearOperator as LinearOperator
from gpuarr.scipy.sparse.linalg._operators import aslinearoperator as aslinearoperator

_complete(globals(), _theirs)
