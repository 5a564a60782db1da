"""Importing this completes the package: its names, ndarray's methods and the extension's hooks.

Every name here that does not start with an underscore is public, and type checkers read them here.

The import takes about half as long as NumPy's, so it is put off until a name is asked for or the
first device opens, when it can overlap the driver's start. Wherever an array exists, it is done.
_startup.py does the little that must come before.
"""

# mypy: implicit-reexport
# ruff: noqa: F401, F403

import functools as _functools
import importlib as _importlib
import sys as _sys
import types as _types
import typing as _typing

import numpy as _np
from numpy import (
    False_,
    ScalarType,
    True_,
    base_repr,
    binary_repr,
    bool,
    bool_,
    broadcast_shapes,
    byte,
    cdouble,
    complex64,
    complex128,
    complexfloating,
    csingle,
    double,
    dtype,
    e,
    euler_gamma,
    float16,
    float32,
    float64,
    floating,
    format_float_positional,
    format_float_scientific,
    generic,
    get_printoptions,
    geterrcall,
    half,
    index_exp,
    inexact,
    inf,
    int8,
    int16,
    int32,
    int64,
    int_,
    intc,
    integer,
    intp,
    isdtype,
    issubdtype,
    iterable,
    little_endian,
    long,
    longlong,
    nan,
    ndindex,
    newaxis,
    number,
    pi,
    printoptions,
    promote_types,
    s_,
    set_printoptions,
    seterrcall,
    short,
    signedinteger,
    single,
    typecodes,
    ubyte,
    uint,
    uint8,
    uint16,
    uint32,
    uint64,
    uintc,
    uintp,
    ulong,
    ulonglong,
    unsignedinteger,
    ushort,
)

from gpuarr import _core
from gpuarr._array import _flags, _in_place, _methods, _printing, _scalars, _ufunc_help
from gpuarr._array._printing import array2string, array_repr, array_str
from gpuarr._capture import _results
from gpuarr._capture._graph import Graph, capture
from gpuarr._compose._asarray import asarray
from gpuarr._compose._dtypes import (
    can_cast,
    common_type,
    finfo,
    iinfo,
    iscomplexobj,
    isrealobj,
    isscalar,
    min_scalar_type,
)
from gpuarr._compose._operands import result_type
from gpuarr._core import (
    DeviceError,
    all,
    any,
    argmax,
    argmin,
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
    wait,
    where,
)
from gpuarr._creation import _converting
from gpuarr._creation._converting import (
    array,
    asanyarray,
    asarray_chkfinite,
    ascontiguousarray,
    asfortranarray,
    astype,
    copy,
    copyto,
    frombuffer,
    fromiter,
    require,
)
from gpuarr._creation._filled import (
    empty,
    empty_like,
    full,
    full_like,
    ones,
    ones_like,
    zeros,
    zeros_like,
)
from gpuarr._creation._matrices import diag, diagflat, eye, identity, tri, tril, triu
from gpuarr._creation._pinned import (
    empty_like_pinned,
    empty_pinned,
    zeros_like_pinned,
    zeros_pinned,
)
from gpuarr._creation._ranges import arange, geomspace, linspace, logspace
from gpuarr._dask import _chunks, _imports, _tokens
from gpuarr._diagnostics import _ipython, _profile, _timing
from gpuarr._diagnostics._profile import profile
from gpuarr._diagnostics._timing import timeit
from gpuarr._exchange import (
    _addresses,
    _array_api,
    _dispatch,
    _dlpack,
    _files,
    _guests,
    _interface,
    _mirrors,
    _numba,
    _objects,
    _pickling,
    _routing,
    _snapshots,
    _transfers,
)
from gpuarr._exchange._array_api import (
    __array_api_version__,
    __array_namespace_info__,
    get_array_module,
)
from gpuarr._exchange._dlpack import from_dlpack
from gpuarr._exchange._fallback import vectorize
from gpuarr._exchange._files import (
    fromfile,
    genfromtxt,
    load,
    loadtxt,
    save,
    savetxt,
    savez,
    savez_compressed,
)
from gpuarr._exchange._iterators import broadcast, nditer
from gpuarr._exchange._mirrors import bmat
from gpuarr._float_errors import _checks, _settings
from gpuarr._float_errors._settings import errstate, geterr, seterr
from gpuarr._indexing import _flat, _keys, _repeats, _taking, _ufunc_at, _ufunc_methods
from gpuarr._indexing._choosing import choose, piecewise, place, putmask, select
from gpuarr._indexing._coordinates import (
    diag_indices,
    diag_indices_from,
    fill_diagonal,
    ix_,
    mask_indices,
    ravel_multi_index,
    tril_indices,
    tril_indices_from,
    triu_indices,
    triu_indices_from,
    unravel_index,
)
from gpuarr._indexing._editing import delete, insert
from gpuarr._indexing._flat import flatiter
from gpuarr._indexing._looping import apply_along_axis, apply_over_axes, ndenumerate
from gpuarr._indexing._nonzero import argwhere, count_nonzero, flatnonzero, nonzero, trim_zeros
from gpuarr._indexing._taking import (
    compress,
    extract,
    put,
    put_along_axis,
    repeat,
    take,
    take_along_axis,
)
from gpuarr._joining import _grids
from gpuarr._joining._concatenating import concatenate, stack
from gpuarr._joining._grids import c_, fromfunction, indices, meshgrid, mgrid, ogrid, r_
from gpuarr._joining._rolling import roll
from gpuarr._joining._splitting import array_split, dsplit, hsplit, split, unstack, vsplit
from gpuarr._joining._stacking import (
    append,
    atleast_1d,
    atleast_2d,
    atleast_3d,
    block,
    column_stack,
    dstack,
    hstack,
    vstack,
)
from gpuarr._joining._tiling import resize, tile
from gpuarr._math import _clipping
from gpuarr._math._bits import packbits, unpackbits
from gpuarr._math._clipping import clip
from gpuarr._math._comparing import allclose, array_equal, array_equiv, isclose
from gpuarr._math._complex import angle, imag, iscomplex, isreal, real, real_if_close
from gpuarr._math._convolution import convolve, correlate
from gpuarr._math._differences import diff, ediff1d, gradient, trapezoid, unwrap
from gpuarr._math._interpolation import interp
from gpuarr._math._nonfinite import isneginf, isposinf, nan_to_num
from gpuarr._math._polynomials import (
    poly,
    polyadd,
    polyder,
    polydiv,
    polyfit,
    polyint,
    polymul,
    polysub,
    polyval,
    roots,
    vander,
)
from gpuarr._math._rounding import fix, round
from gpuarr._math._windows import bartlett, blackman, hamming, hanning, i0, kaiser, sinc
from gpuarr._padding._pad import pad
from gpuarr._products._contractions import dot, inner, kron, outer, tensordot, vdot
from gpuarr._products._einsum import einsum
from gpuarr._products._paths import einsum_path
from gpuarr._products._vectors import cross, matvec, vecdot, vecmat
from gpuarr._run import _magics
from gpuarr._runtime import _names, _public, _recorded_floats, _recording, _waiting, _warnings
from gpuarr._runtime._devices import Device, default_device, devices, set_default_device
from gpuarr._runtime._memory import free_memory, reset_stats, set_memory_limit, stats
from gpuarr._runtime._waiting import evaluate
from gpuarr._runtime._warnings import HostFallbackWarning
from gpuarr._scans._cumulative import cumprod, cumsum, cumulative_prod, cumulative_sum
from gpuarr._searching import _sets
from gpuarr._searching._sets import (
    intersect1d,
    isin,
    setdiff1d,
    setxor1d,
    union1d,
    unique,
    unique_all,
    unique_counts,
    unique_inverse,
    unique_values,
)
from gpuarr._searching._sorted import digitize, searchsorted
from gpuarr._sorting import _functions as _sorts
from gpuarr._sorting._functions import argpartition, argsort, lexsort, partition, sort, sort_complex
from gpuarr._statistics._counting import bincount
from gpuarr._statistics._covariance import corrcoef, cov
from gpuarr._statistics._histograms import histogram, histogram2d, histogram_bin_edges, histogramdd
from gpuarr._statistics._moments import average, mean, ptp, std, var
from gpuarr._statistics._nan import (
    nanargmax,
    nanargmin,
    nancumprod,
    nancumsum,
    nanmax,
    nanmean,
    nanmin,
    nanprod,
    nanstd,
    nansum,
    nanvar,
)
from gpuarr._statistics._quantiles import (
    median,
    nanmedian,
    nanpercentile,
    nanquantile,
    percentile,
    quantile,
)
from gpuarr._subclassing import _instances, _ufunc_calls
from gpuarr._ufuncs import *
from gpuarr._user_kernels._elementwise import ElementwiseKernel
from gpuarr._user_kernels._raw import RawKernel
from gpuarr._user_kernels._reduction import ReductionKernel
from gpuarr._views import _memory
from gpuarr._views._broadcasting import broadcast_arrays, broadcast_to
from gpuarr._views._diagonals import diagonal, trace
from gpuarr._views._memory import isfortran, may_share_memory, shares_memory
from gpuarr._views._reshaping import expand_dims, ndim, ravel, reshape, shape, size, squeeze
from gpuarr._views._transposing import (
    flip,
    fliplr,
    flipud,
    matrix_transpose,
    moveaxis,
    rollaxis,
    rot90,
    swapaxes,
    transpose,
)

amax = max
amin = min
around = round
concat = concatenate
permute_dims = transpose

# These modules are imported at their first use.
_MODULES = "blas cuda emath fft lib linalg pairwise random special testing".split()
if _typing.TYPE_CHECKING:
    # All of NumPy's other names, which _mirrors.py supplies.
    from numpy import (
        asmatrix,
        busday_count,
        busday_offset,
        busdaycalendar,
        bytes_,
        char,
        character,
        clongdouble,
        complex256,
        core,
        ctypeslib,
        datetime64,
        datetime_as_string,
        datetime_data,
        dtypes,
        emath,
        exceptions,
        f2py,
        flexible,
        float128,
        frompyfunc,
        fromregex,
        fromstring,
        get_include,
        getbufsize,
        info,
        is_busday,
        isnat,
        longdouble,
        ma,
        matrix,
        memmap,
        mintypecode,
        nested_iters,
        object_,
        poly1d,
        polynomial,
        rec,
        recarray,
        record,
        sctypeDict,
        setbufsize,
        show_config,
        show_runtime,
        str_,
        strings,
        test,
        timedelta64,
        typename,
        typing,
        void,
    )

    from gpuarr import blas, cuda, fft, lib, linalg, pairwise, random, special, testing

# A program that has `from scipy import stats` before `from gpuarr import *` must keep its own.
_NOT_BY_STAR = frozenset("blas cuda pairwise profile special stats timeit".split())

# The package has these too, unlisted: IPython asks for the first, and pickles name the others.
_UNLISTED: tuple[_typing.Any, ...] = (
    _magics.load_ipython_extension,
    _flags.Flags,
    _grids.Grid,
    _grids.Joiner,
    _pickling.rebuild,
    _pickling.rebuild_subclass,
    _profile.Launch,
    _sets.UniqueAllResult,
    _sets.UniqueCountsResult,
    _sets.UniqueInverseResult,
    _settings.ByDefault,
    _timing.Timing,
)

# Those of NumPy's functions and methods that report floating-point errors, and are composed here.
_REPORTING = """
    average corrcoef cov cross cumprod cumsum cumulative_prod cumulative_sum diff dot
    ediff1d geomspace gradient histogram i0 inner kaiser kron linspace logspace matvec mean median
    nancumprod nancumsum nanmean nanmedian nanpercentile nanprod nanquantile nanstd nansum nanvar
    outer percentile polyadd polyder polydiv polyint polysub polyval ptp put quantile round sinc
    std tensordot trace trapezoid unwrap vander var vecdot vecmat
""".split()

# What ndarray gains, as _core.pyi declares: these functions, and then the members of its own.
_FUNCTIONS_AS_METHODS = """
    argpartition argsort choose cumprod cumsum diagonal dot mean nonzero repeat round searchsorted
    squeeze std swapaxes take trace var
""".split()
# Calls of these may fall through to NumPy too. The extension has most of them.
_METHODS_OF_NUMPYS = """
    all any argmax argmin astype byteswap clip compress conj conjugate fill flatten getfield max min
    partition prod put setfield sort sum view
""".split()
_ARRAY_MEMBERS = {
    "__array_finalize__": _instances.array_finalize,
    "__array_function__": _dispatch.array_function,
    "__array_namespace__": _array_api.array_namespace,
    "__array_priority__": _chunks.PRIORITY,
    "__array_wrap__": _instances.array_wrap,
    "__ceil__": _scalars.ceil,
    "__class_getitem__": classmethod(_types.GenericAlias),
    "__copy__": _methods.copy,
    "__cuda_array_interface__": property(_interface.interface),
    "__dask_tokenize__": _tokens.token,
    "__deepcopy__": _methods.copy,
    "__dlpack__": _dlpack.to_dlpack,
    "__dlpack_device__": _dlpack.dlpack_device,
    "__floor__": _scalars.floor,
    "__numpy_dtype__": property(_guests.refuse_as_dtype),
    "__reduce__": _pickling.reduce,
    "__reduce_ex__": _pickling.reduce_ex,
    "__repr__": _printing.repr_method,
    "__round__": _scalars.round_method,
    "__str__": _printing.str_method,
    "__trunc__": _scalars.truncate,
    "_construct": staticmethod(_converting.construct),  # the extension calls these two
    "_from_interface": staticmethod(_interface.from_interface),
    "byteswap": _memory.byteswap,
    "clip": _clipping.clip_method,
    "compress": _taking.compress_method,
    "conj": _methods.conjugate,
    "conjugate": _methods.conjugate,
    "ctypes": property(_addresses.ctypes),
    "data": property(_addresses.data),
    "dump": _pickling.dump,
    "dumps": _pickling.dumps,
    "fill": _methods.fill,
    "flags": property(_flags.Flags, doc=_flags.Flags.__doc__),
    "flat": _flat.FLAT,
    "flatten": _methods.flatten,
    "getfield": _in_place.getfield,
    "partition": _sorts.partition_in_place,
    "put": _taking.put_method,
    "setfield": _in_place.setfield,
    "setflags": _flags.setflags,
    "sort": _sorts.sort_in_place,
    "tofile": _files.tofile,
    "view": _memory.view,
}
_UFUNC_METHODS: dict[str, _typing.Any] = {
    "accumulate": _ufunc_methods.accumulate,
    "at": _ufunc_at.at,
    "outer": _ufunc_methods.outer,
    "reduce": _ufunc_methods.reduce,
    "reduceat": _ufunc_methods.reduceat,
}

# What the extension calls, by the names in src/python/hooks.c.
_HOOKS: dict[str, _typing.Any] = {
    "array_interface": _addresses.array_interface,
    "array_ufunc": _dispatch.array_ufunc,
    "numba_type": _numba.numba_type,
    "arrays_in": _waiting.arrays_in,
    "call_checked": _checks.call_checked,
    "check_cast": _checks.check_cast,
    "check_later": _recording.check_later,
    "class_for_library": _guests.class_for_library,
    "copy_view": _snapshots.copy_view,
    "download_later": _results.download_later,
    "fall_through": _routing.fall_through,
    "find_last_by_sorting": _repeats.find_last_by_sorting,
    "get_advanced": _keys.get_advanced,
    "hand_over": _guests.hand_over,
    "ignoring_state": _public.ignoring_state,
    "implicit_transfer": _transfers.on_transfer,
    "is_users_call": _checks.is_users_call,
    "lacks_keyword": _routing.lacks_keyword,
    "may_start_again": _routing.may_start_again,
    "memory_advice": _ipython.add_memory_advice,
    "needs_numpy": _routing.needs_numpy,
    "nonzero": nonzero,
    "note_arithmetic": _recorded_floats.note_arithmetic,
    "note_failed_compile": _warnings.warn_of_failed_compile,
    "note_launch": _recorded_floats.note_launch,
    "operate_on_object": _objects.operate,
    "operate_on_subclass": _ufunc_calls.operate,
    "resized": _in_place.resized,
    "set_advanced": _keys.set_advanced,
    "subclass_ufunc": _ufunc_calls.array_ufunc,
    "warn_dropped": _timing.warn_of_dropped_results,
    "watches_errors": _settings.watched,
    "with_attribute": _in_place.with_attribute,
    "with_state": _in_place.with_state,
}


def _with_reporting(values: dict[str, _typing.Any], numpys: object) -> dict[str, _typing.Any]:
    return values | {
        name: _checks.reporting(values[name], getattr(numpys, name))
        for name in _REPORTING
        if name in values and hasattr(numpys, name)  # an old NumPy lacks a few
    }


def _complete_extension() -> None:
    for name, hook in _HOOKS.items():
        _core.set_hook(name, hook)
    members = {name: globals()[name] for name in _FUNCTIONS_AS_METHODS} | _ARRAY_MEMBERS
    members |= {name: vars(ndarray)[name] for name in _METHODS_OF_NUMPYS if name not in members}
    for name, member in _with_reporting(members, _np.ndarray).items():
        if name in _FUNCTIONS_AS_METHODS or name in _METHODS_OF_NUMPYS:
            setattr(ndarray, name, _public.public(member, _np.ndarray, name=name))
        else:
            setattr(ndarray, name, _public.public(member))
    for name, method in _UFUNC_METHODS.items():
        reporting = _checks.reporting(method, getattr(_np.ufunc, name))
        setattr(ufunc, name, _public.public(reporting, _np.ufunc))
    for name, member in ("__doc__", _ufunc_help.doc), ("__signature__", _ufunc_help.signature):
        setattr(ufunc, name, member)
    ufunc._numba_type_ = property(_numba.numba_type)  # type: ignore[attr-defined]


def _complete_package() -> None:
    package = vars(_sys.modules["gpuarr"])
    values = {name: value for name, value in globals().items() if not name.startswith("_")}
    numpys = [name for name in _np.__all__ if name not in values and not name.startswith("_")]
    on_use: dict[str, _typing.Any] = {}
    on_use |= dict.fromkeys(numpys, _functools.partial(_mirrors.mirrored, package, _np))
    on_use |= dict.fromkeys(_MODULES, lambda name: _importlib.import_module(f"gpuarr.{name}"))
    # Unlisted, since tools that walk through all names would need SciPy.
    package["_loaded_on_use"].update(on_use, scipy=on_use["fft"])
    values = _with_reporting(values, _np)
    values["around"] = values["round"]
    wrapped = {value: _public.public(value, _np) for value in values.values() if callable(value)}
    values |= {name: wrapped[value] for name, value in values.items() if callable(value)}
    values["_listed"] = sorted({*values, *on_use})
    values["__all__"] = [name for name in values["_listed"] if name not in _NOT_BY_STAR]
    values["__array_api_version__"] = __array_api_version__
    values |= {value.__name__: value for value in (__array_namespace_info__, *_UNLISTED)}
    _names.publish("gpuarr", values.values())
    for name, value in values.items():
        package.setdefault(name, value)  # what has been patched in meanwhile stays


_complete_extension()
_transfers.watch_as_set()
_imports.when_imported("dask.sizeof", _chunks.register_size)
_imports.when_imported("dask.array", _chunks.register_type)
_complete_package()
