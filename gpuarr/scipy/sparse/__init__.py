"""SciPy's sparse matrices, with CSR, CSC, COO and DIA on the device."""

import scipy.sparse as _sparse

from gpuarr.scipy._serving import complete as _complete
from gpuarr.scipy.sparse._building import (
    block_array,
    block_diag,
    bmat,
    diags,
    diags_array,
    eye,
    eye_array,
    find,
    hstack,
    identity,
    kron,
    kronsum,
    spdiags,
    tril,
    triu,
    vstack,
)
from gpuarr.scipy.sparse._classes import (
    coo_array,
    coo_matrix,
    csc_array,
    csc_matrix,
    csr_array,
    csr_matrix,
    dia_array,
    dia_matrix,
)
from gpuarr.scipy.sparse._host_formats import (
    bsr_array,
    bsr_matrix,
    dok_array,
    dok_matrix,
    lil_array,
    lil_matrix,
)

_complete(globals(), _sparse)
