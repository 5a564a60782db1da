"""SciPy's dense linear algebra. Systems, common factorisations and `expm` run on the device."""

import scipy.linalg as _theirs

from gpuarr.scipy._serving import complete as _complete
from gpuarr.scipy.linalg._exponential import expm as expm
from gpuarr.scipy.linalg._factors import cho_factor as cho_factor
from gpuarr.scipy.linalg._factors import cholesky as cholesky
from gpuarr.scipy.linalg._factors import eigh as eigh
from gpuarr.scipy.linalg._factors import lu_factor as lu_factor
from gpuarr.scipy.linalg._factors import svd as svd
from gpuarr.scipy.linalg._measures import det as det
from gpuarr.scipy.linalg._measures import norm as norm
from gpuarr.scipy.linalg._systems import cho_solve as cho_solve
from gpuarr.scipy.linalg._systems import inv as inv
from gpuarr.scipy.linalg._systems import lu_solve as lu_solve
from gpuarr.scipy.linalg._systems import solve as solve
from gpuarr.scipy.linalg._systems import solve_triangular as solve_triangular

_complete(globals(), _theirs)
