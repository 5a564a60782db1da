"""A NumPy-like GPU array that fuses plain NumPy code by itself.

>>> import gpuarr as ga
>>> a = ga.linspace(0, 1, 1_000_000)
>>> total = float(ga.exp(-(a**2)).sum())  # fused: no temporary arrays
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

try:
    _import_module("gpuarr._core")
except ModuleNotFoundError as error:
    if error.name != "gpuarr._core":
        raise
    raise ImportError(
        f"gpuarr's C extension is not built for this Python in {__path__[0]}. In the checkout, run"
        " `make demo` and use .venv/bin/python, or run `pip install -e .`. If gpuarr is installed"
        " already, leave the checkout, which hides it."
    ) from None

from numpy import (
    bool,
    bool_,
    cdouble,
    complex64,
    complex128,
    csingle,
    double,
    dtype,
    e,
    euler_gamma,
    finfo,
    float16,
    float32,
    float64,
    half,
    iinfo,
    inf,
    int8,
    int16,
    int32,
    int64,
    int_,
    intc,
    intp,
    nan,
    newaxis,
    pi,
    single,
    uint,
    uint8,
    uint16,
    uint32,
    uint64,
    uintp,
)

from gpuarr import _startup
from gpuarr._analysis import *
from gpuarr._axes import expand_dims, matrix_transpose, moveaxis
from gpuarr._clipping import clip
from gpuarr._contractions import inner, kron, outer, tensordot, vdot, vecdot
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
from gpuarr._einsum import einsum
from gpuarr._everyday import *
from gpuarr._exchange import *
from gpuarr._indexing import *
from gpuarr._ipython import load_ipython_extension as load_ipython_extension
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
from gpuarr._products import dot
from gpuarr._ranges import arange, eye, linspace
from gpuarr._rounding import round
from gpuarr._scans import *
from gpuarr._sorting import *
from gpuarr._statistics import mean, std, var
from gpuarr._timing import timeit
from gpuarr._triangles import diagonal, trace, tril, triu
from gpuarr._ufuncs import *

_LOADED_ON_USE = ("blas", "fft", "linalg", "random", "special")

if TYPE_CHECKING:
    from gpuarr import blas, fft, linalg, random
else:

    def __getattr__(name: str) -> object:
        if name in _LOADED_ON_USE:
            return _import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LOADED_ON_USE})


del TYPE_CHECKING

__version__ = "0.1.0"

amax = max
amin = min
around = round
concat = concatenate

_startup.connect()

__all__ = [
    # types, devices and control
    "ndarray", "ufunc", "Device", "DeviceError", "devices", "default_device", "set_default_device",
    "evaluate", "wait", "synchronize", "explain", "timeit", "stats", "reset_stats", "free_memory",
    "set_memory_limit",
    # modules
    "blas", "fft", "linalg", "random",
    # creation
    "asarray", "asnumpy", "arange", "eye", "linspace", "array", "copy", "empty", "empty_like",
    "full", "full_like", "ones", "ones_like", "zeros", "zeros_like",
    # shapes and parts
    "astype", "broadcast_to", "imag", "ndim", "ravel", "real", "reshape", "shape", "size",
    "squeeze", "swapaxes", "transpose", "expand_dims", "matrix_transpose", "moveaxis", "diagonal",
    "tril", "triu", "concat", "concatenate", "roll", "stack",
    # reductions and products
    "all", "any", "amax", "amin", "argmax", "argmin", "max", "min", "mean", "prod", "std", "sum",
    "var", "dot", "matmul", "inner", "kron", "outer", "tensordot", "trace", "vdot", "vecdot",
    "einsum",
    # elementwise
    "around", "clip", "round", "where", "absolute", "add", "arccos", "arccosh", "arcsin", "arcsinh",
    "arctan", "arctan2", "arctanh", "bitwise_and", "bitwise_count", "bitwise_or", "bitwise_xor",
    "cbrt", "ceil", "conjugate", "copysign", "cos", "cosh", "deg2rad", "degrees", "divide",
    "divmod", "equal", "exp", "exp2", "expm1", "fabs", "float_power", "floor", "floor_divide",
    "fmax", "fmin", "fmod", "frexp", "gcd", "greater", "greater_equal", "heaviside", "hypot",
    "invert", "isfinite", "isinf", "isnan", "lcm", "ldexp", "left_shift", "less", "less_equal",
    "log", "log10", "log1p", "log2", "logaddexp", "logaddexp2", "logical_and", "logical_not",
    "logical_or", "logical_xor", "maximum", "minimum", "modf", "multiply", "negative", "nextafter",
    "not_equal", "positive", "power", "rad2deg", "radians", "reciprocal", "remainder",
    "right_shift", "rint", "sign", "signbit", "sin", "sinh", "spacing", "sqrt", "square",
    "subtract", "tan", "tanh", "trunc",
    # other names of ufuncs
    "abs", "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_invert",
    "bitwise_left_shift", "bitwise_not", "bitwise_right_shift", "conj", "mod", "pow", "true_divide",
    # dtypes and constants
    "bool", "bool_", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "float32", "float64", "complex64", "complex128", "int_", "intc", "intp", "uint",
    "uintp", "half", "single", "double", "csingle", "cdouble", "dtype", "finfo", "iinfo", "e",
    "euler_gamma", "inf", "nan", "newaxis", "pi", "result_type",
]  # fmt: skip
