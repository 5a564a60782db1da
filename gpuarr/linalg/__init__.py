"""NumPy's linear algebra, on cuSOLVER and cuBLAS. On the CPU device, NumPy's LAPACK serves."""

import numpy as _np
from numpy.linalg import LinAlgError as LinAlgError

from gpuarr._float_errors._checks import reporting as _reporting
from gpuarr._runtime._loading import load_namespace as _load_namespace
from gpuarr._runtime._names import publish_module as _publish_module
from gpuarr._views._transposing import matrix_transpose as matrix_transpose
from gpuarr.linalg import _factors, _systems
from gpuarr.linalg._factors import cholesky as cholesky
from gpuarr.linalg._factors import eig as eig
from gpuarr.linalg._factors import eigh as eigh
from gpuarr.linalg._factors import eigvals as eigvals
from gpuarr.linalg._factors import eigvalsh as eigvalsh
from gpuarr.linalg._factors import qr as qr
from gpuarr.linalg._factors import svd as svd
from gpuarr.linalg._factors import svdvals as svdvals
from gpuarr.linalg._norms import cond as cond
from gpuarr.linalg._norms import matrix_norm as matrix_norm
from gpuarr.linalg._norms import norm as norm
from gpuarr.linalg._norms import vector_norm as vector_norm
from gpuarr.linalg._products import cross as cross
from gpuarr.linalg._products import diagonal as diagonal
from gpuarr.linalg._products import matmul as matmul
from gpuarr.linalg._products import matrix_power as matrix_power
from gpuarr.linalg._products import multi_dot as multi_dot
from gpuarr.linalg._products import outer as outer
from gpuarr.linalg._products import tensordot as tensordot
from gpuarr.linalg._products import trace as trace
from gpuarr.linalg._products import vecdot as vecdot
from gpuarr.linalg._rank import lstsq as lstsq
from gpuarr.linalg._rank import matrix_rank as matrix_rank
from gpuarr.linalg._rank import pinv as pinv
from gpuarr.linalg._systems import det as det
from gpuarr.linalg._systems import inv as inv
from gpuarr.linalg._systems import slogdet as slogdet
from gpuarr.linalg._systems import solve as solve
from gpuarr.linalg._systems import tensorinv as tensorinv
from gpuarr.linalg._systems import tensorsolve as tensorsolve

_load_namespace()  # these need its hooks even before an array exists
for _name in """cross det matmul matrix_norm matrix_power multi_dot norm outer tensordot trace
    vecdot vector_norm""".split():
    globals()[_name] = _reporting(globals()[_name], getattr(_np.linalg, _name), __name__)


# As in NumPy, the results' types are unlisted.
_RESULTS = _factors.EigResult, _factors.EighResult, _factors.QRResult, _factors.SVDResult
_publish_module(globals(), [*_RESULTS, _systems.SlogdetResult], _np.linalg)
