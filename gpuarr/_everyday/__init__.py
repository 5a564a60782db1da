"""Grids, stacking and splitting, padding, comparisons, flags, and questions about dtypes."""

from types import GenericAlias

from gpuarr import _core
from gpuarr._everyday._bits import packbits, unpackbits
from gpuarr._everyday._building import diag, diagflat, geomspace, identity, logspace, tri
from gpuarr._everyday._comparing import (
    allclose,
    array_equal,
    array_equiv,
    isclose,
    iscomplex,
    isneginf,
    isposinf,
    isreal,
    real_if_close,
)
from gpuarr._everyday._converting import (
    asanyarray,
    asarray_chkfinite,
    ascontiguousarray,
    asfortranarray,
    copyto,
    frombuffer,
    fromiter,
    isfortran,
    require,
)
from gpuarr._everyday._flags import Flags, setflags
from gpuarr._everyday._grids import c_, fromfunction, indices, meshgrid, mgrid, ogrid, r_
from gpuarr._everyday._looping import apply_along_axis, apply_over_axes, ndenumerate
from gpuarr._everyday._memory import byteswap, construct, may_share_memory, shares_memory, view
from gpuarr._everyday._padding import pad
from gpuarr._everyday._rearranging import (
    broadcast,
    broadcast_arrays,
    flip,
    fliplr,
    flipud,
    resize,
    rollaxis,
    rot90,
    tile,
)
from gpuarr._everyday._scalars import SCALAR_METHODS
from gpuarr._everyday._splitting import array_split, dsplit, hsplit, split, unstack, vsplit
from gpuarr._everyday._stacking import (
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
from gpuarr._everyday._standard import (
    __array_api_version__,
    __array_namespace_info__,
    array_namespace,
    get_array_module,
)
from gpuarr._everyday._text import array2string, array_repr, array_str
from gpuarr._everyday._types import (
    can_cast,
    common_type,
    finfo,
    iinfo,
    iscomplexobj,
    isrealobj,
    isscalar,
    min_scalar_type,
)
from gpuarr._typing import Methods

METHODS: Methods = {
    "__array_namespace__": array_namespace,
    "__class_getitem__": staticmethod(lambda item: GenericAlias(_core.ndarray, item)),
    "_construct": staticmethod(construct),
    "byteswap": byteswap,
    "flags": property(Flags, doc=Flags.__doc__),
    "setflags": setflags,
    "view": view,
    **SCALAR_METHODS,
}

__all__ = [
    "__array_api_version__", "__array_namespace_info__", "allclose", "append", "apply_along_axis",
    "apply_over_axes", "array2string", "array_equal", "array_equiv", "array_repr", "array_split",
    "array_str", "asanyarray", "asarray_chkfinite", "ascontiguousarray", "asfortranarray",
    "atleast_1d", "atleast_2d", "atleast_3d", "block", "broadcast", "broadcast_arrays", "c_",
    "can_cast", "column_stack", "common_type", "copyto", "diag", "diagflat", "dsplit", "dstack",
    "finfo", "flip", "fliplr", "flipud", "frombuffer", "fromfunction", "fromiter", "geomspace",
    "get_array_module", "hsplit", "hstack", "identity", "iinfo", "indices", "isclose", "iscomplex",
    "iscomplexobj", "isfortran", "isneginf", "isposinf", "isreal", "isrealobj", "isscalar",
    "logspace", "may_share_memory", "meshgrid", "mgrid", "min_scalar_type", "ndenumerate", "ogrid",
    "packbits", "pad", "r_", "real_if_close", "require", "resize", "rollaxis", "rot90",
    "shares_memory", "split", "tile", "tri", "unpackbits", "unstack", "vsplit", "vstack",
]  # fmt: skip
