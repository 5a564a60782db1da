"""The public names of the modules beside this one, which the topic packages build on."""

from gpuarr._axes import expand_dims, matrix_transpose, moveaxis
from gpuarr._clipping import clip
from gpuarr._control import evaluate, free_memory, reset_stats, set_memory_limit, stats, wait
from gpuarr._core import (
    DeviceError,
    all,
    any,
    argmax,
    argmin,
    asarray,
    asnumpy,
    explain,
    matmul,
    max,
    min,
    ndarray,
    prod,
    sum,
    synchronize,
    ufunc,
    where,
)
from gpuarr._creation import (
    array,
    copy,
    empty,
    empty_like,
    full,
    full_like,
    ones,
    ones_like,
    zeros,
    zeros_like,
)
from gpuarr._devices import Device, default_device, devices, set_default_device
from gpuarr._joining import concatenate, roll, stack
from gpuarr._manipulation import (
    astype,
    broadcast_to,
    imag,
    ndim,
    ravel,
    real,
    reshape,
    shape,
    size,
    squeeze,
    swapaxes,
    transpose,
)
from gpuarr._operands import result_type
from gpuarr._products import (
    cross,
    dot,
    einsum,
    inner,
    kron,
    matvec,
    outer,
    tensordot,
    vdot,
    vecdot,
    vecmat,
)
from gpuarr._ranges import arange, eye, linspace
from gpuarr._rounding import fix, round
from gpuarr._statistics import mean, std, var
from gpuarr._timing import timeit
from gpuarr._triangles import diagonal, trace, tril, triu

amax = max
amin = min
around = round
concat = concatenate
permute_dims = transpose

__all__ = [
    "Device", "DeviceError", "all", "amax", "amin", "any", "arange", "argmax", "argmin", "around",
    "array", "asarray", "asnumpy", "astype", "broadcast_to", "clip", "concat", "concatenate",
    "copy", "cross", "default_device", "devices", "diagonal", "dot", "einsum", "empty",
    "empty_like", "evaluate", "expand_dims", "explain", "eye", "fix", "free_memory", "full",
    "full_like", "imag", "inner", "kron", "linspace", "matmul", "matrix_transpose", "matvec", "max",
    "mean", "min", "moveaxis", "ndarray", "ndim", "ones", "ones_like", "outer", "permute_dims",
    "prod", "ravel", "real", "reset_stats", "reshape", "result_type", "roll", "round",
    "set_default_device", "set_memory_limit", "shape", "size", "squeeze", "stack", "stats", "std",
    "sum", "swapaxes", "synchronize", "tensordot", "timeit", "trace", "transpose", "tril", "triu",
    "ufunc", "var", "vdot", "vecdot", "vecmat", "wait", "where", "zeros", "zeros_like",
]  # fmt: skip
