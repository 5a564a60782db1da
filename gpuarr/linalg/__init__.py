"""NumPy's linear algebra, on cuSOLVER and cuBLAS. On the CPU device, NumPy's LAPACK serves."""

import numpy as _np
from numpy.linalg import LinAlgError

from gpuarr._float_errors._checks import reporting as _reporting
from gpuarr._runtime._loading import load_namespace as _load_namespace
from gpuarr._runtime._names import publish as _publish
from gpuarr._views._transposing import matrix_transpose
from gpuarr.linalg._chains import multi_dot
from gpuarr.linalg._factors import (
    EighResult,
    EigResult,
    QRResult,
    SVDResult,
    cholesky,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    qr,
    svd,
    svdvals,
)
from gpuarr.linalg._norms import cond, matrix_norm, norm, vector_norm
from gpuarr.linalg._products import (
    cross,
    diagonal,
    matmul,
    matrix_power,
    outer,
    tensordot,
    trace,
    vecdot,
)
from gpuarr.linalg._rank import lstsq, matrix_rank, pinv
from gpuarr.linalg._systems import SlogdetResult, det, inv, slogdet, solve
from gpuarr.linalg._tensors import tensorinv, tensorsolve

_load_namespace()  # these need its hooks even before an array exists
for _name in """cross det matmul matrix_norm matrix_power multi_dot norm outer tensordot trace
    vecdot vector_norm""".split():
    globals()[_name] = _reporting(globals()[_name], getattr(_np.linalg, _name), __name__)

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals",
    "eigvalsh", "inv", "lstsq", "matmul", "matrix_norm", "matrix_power", "matrix_rank",
    "matrix_transpose", "multi_dot", "norm", "outer", "pinv", "qr", "slogdet", "solve", "svd",
    "svdvals", "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot", "vector_norm",
]  # fmt: skip

# Pickles name the results' types, which are unlisted as in NumPy.
_RESULTS = EigResult, EighResult, QRResult, SlogdetResult, SVDResult
_publish(__name__, [*map(globals().get, __all__), *_RESULTS])


def __dir__() -> list[str]:
    return __all__
