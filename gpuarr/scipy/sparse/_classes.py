"""Our classes, each a subclass of SciPy's, and which of their methods have device versions."""

from __future__ import annotations

import functools
import inspect
import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._exchange._fallback import sparse_converters
from gpuarr.scipy.sparse import (
    _constructing,
    _converting,
    _elementwise,
    _indexing,
    _pickles,
    _products,
    _reductions,
    _tidying,
)
from gpuarr.scipy.sparse._calls import Call
from gpuarr.scipy.sparse._fresh import APART
from gpuarr.scipy.sparse._host_formats import StandsForScipys, as_ours
from gpuarr.scipy.sparse._lending import is_library, is_library_asking
from gpuarr.scipy.sparse._operands import is_scalar
from gpuarr.scipy.sparse._patterns import known
from gpuarr.scipy.sparse._quick import DECLINED, quick_call
from gpuarr.scipy.sparse._storage import (
    FIELDS,
    Coordinate,
    Field,
    Matrix,
    classes,
    counterparts,
    is_resident,
    settle,
    to_scipy,
)

_FUNCTIONS = """arcsin arcsinh arctan arctanh ceil deg2rad expm1 floor log1p rad2deg rint sign sin
    sinh sqrt tan tanh trunc""".split()


def _times(product: Callable[[Matrix, Any], Any]) -> Callable[[Matrix, Any], Any]:
    return lambda matrix, x: (_elementwise.scaled if is_scalar(x) else product)(matrix, x)


def _adjoint(matrix: Matrix) -> Matrix:
    return _converting.transpose(_elementwise.conjugate(matrix))


def _named_as_in(module: Any, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


# A class has those that SciPy's has.
_ON_DEVICE: dict[str, Any] = {
    **_named_as_in(_converting, "asformat asfptype astype copy reshape toarray todense transpose"),
    **_named_as_in(_converting, "tocoo tocsc tocsr todia"),
    **_named_as_in(_elementwise, "conjugate imag multiply power real"),
    **_named_as_in(_indexing, "getcol getrow"),
    **_named_as_in(_reductions, "count_nonzero diagonal getnnz mean nonzero sum trace"),
    **_named_as_in(_tidying, "check_format eliminate_zeros has_canonical_format prune"),
    **_named_as_in(_tidying, "has_sorted_indices sort_indices sorted_indices"),
    **{name: _elementwise.of_values(_core.ufuncs[name]) for name in _FUNCTIONS},
    **{
        f"__{name}__": _elementwise.comparison(getattr(operator, name))
        for name in "eq ge gt le lt ne".split()
    },
    "T": _converting.transpose,
    "mT": _converting.transpose,
    "sum_duplicates": _tidying.sum_duplicates_unless_flagged,
    "getH": _adjoint,
    "conj": _elementwise.conjugate,
    "dot": _times(_products.matmul),
    "maximum": _elementwise.extremum("maximum"),
    "minimum": _elementwise.extremum("minimum"),
    "max": _reductions.extreme("maximum"),
    "min": _reductions.extreme("minimum"),
    "nanmax": _reductions.extreme("fmax"),
    "nanmin": _reductions.extreme("fmin"),
    "argmax": _reductions.place_of_extreme("maximum"),
    "argmin": _reductions.place_of_extreme("minimum"),
    "__abs__": _elementwise.of_values(abs),
    "__add__": _elementwise.add,
    "__radd__": _elementwise.add,
    "__sub__": _elementwise.subtract,
    "__rsub__": _elementwise.subtract_from,
    "__mul__": _elementwise.multiply,
    "__rmul__": _elementwise.multiply,
    "__imul__": _elementwise.scale_in_place,
    "__truediv__": _elementwise.divide,
    "__itruediv__": _elementwise.divide_in_place,
    "__matmul__": _products.matmul,
    "__rmatmul__": _products.rmatmul,
    "__neg__": _elementwise.negative,
    "__pow__": _elementwise.power,
    "__round__": _elementwise.rounded,
    "__getitem__": _indexing.getitem,
    "__str__": _indexing.as_text,
    "__iter__": None,
    "__setitem__": None,
}

_FOR_MATRICES = {
    "__mul__": _times(_products.matmul),
    "__rmul__": _times(_products.rmatmul),
    "__pow__": _products.matrix_power,
}

# These use no array, or only through other methods.
_INHERITED = frozenset("get_shape getformat getmaxprint set_shape".split())

# These mend a matrix, or say what is wrong with it, and run no compiled code of SciPy's.
_UNCHECKED = frozenset("check_format prune resize".split())


def _dense_size(matrix: Matrix, *args: Any, **options: Any) -> int:
    return math.prod(matrix._shape)


def _longest_axis(matrix: Matrix, other: Any = None, *args: Any, **options: Any) -> int:
    return max(matrix._shape) if isinstance(other, ndarray) else 0


_SIZES = {"toarray": _dense_size, "todense": _dense_size}
_SIZES.update(dict.fromkeys(("__matmul__", "__rmatmul__", "dot"), _longest_axis))


def _in_class_of(matrix: Matrix, result: Any) -> Any:
    """A program's own subclass passes to the results of its format."""
    if type(result) is counterparts[matrix._scipy_class] is not type(matrix):
        result.__class__ = type(matrix)
    return result


def _method(name: str, theirs: Any, ours: Any) -> Any:
    call = Call(theirs, ours, _SIZES.get(name), name not in _UNCHECKED)

    @functools.wraps(theirs)
    def method(*args: Any, **kwargs: Any) -> Any:
        by_library, result = is_library(sys._getframe(1)), DECLINED
        if name in APART:
            result = quick_call(theirs, args, kwargs, by_library)
        if result is DECLINED:
            result = call.make(args, kwargs, by_library)
        return _in_class_of(args[0], result)

    return method


def _product(name: str, theirs: Any, ours: Any) -> Any:
    call = Call(theirs, ours, _longest_axis)

    @functools.wraps(theirs)
    def method(self: Matrix, other: Any) -> Any:
        by_library = is_library(sys._getframe(1))
        result = _products.quick_product(self, other, by_library)
        if result is not None:
            return result
        result = quick_call(theirs, (self, other), {}, by_library)
        if result is DECLINED:
            result = call.make((self, other), {}, by_library)
        return _in_class_of(self, result)

    return method


def _property(name: str, theirs: property, ours: Any) -> property:
    assert theirs.fget is not None
    call = Call(theirs.fget, ours)

    def get(self: Matrix) -> Any:
        settle(self)
        if name == "T" and self._format != "dia" and len(self._shape) == 2 and is_resident(self):
            return _converting.transpose(self)  # it only shares the arrays, whatever their size
        return call.make((self,), {}, is_library_asking(sys._getframe(1)))

    return property(get, theirs.fset, doc=theirs.__doc__)


def _initializer(theirs: Any) -> Any:
    @functools.wraps(theirs.__init__)
    def construct(kind: Any, *args: Any, **kwargs: Any) -> Any:
        return theirs(*args, **kwargs)

    call = Call(construct, _constructing.construct, _constructing.size_to_construct)

    @functools.wraps(theirs.__init__)
    def __init__(self: Matrix, /, *args: Any, **kwargs: Any) -> None:
        made = call.make((counterparts[theirs], *args), kwargs, is_library(sys._getframe(1)))
        self.__dict__.update(made.__dict__)

    return __init__


def _count(matrix: Matrix) -> int:
    """The number of stored entries. Like SciPy's, it does not check the indices."""
    held = matrix.__dict__
    if (last := known(matrix)) is not None:
        return last.pattern.count
    if "indptr" in held:
        return int(held["indptr"][-1])
    return int(to_scipy(matrix, _outline if "coords" in held else _outline_or_vector).nnz)


def _outline(array: ndarray) -> Any:
    return np.broadcast_to(array.dtype.type(0), array.shape)


def _outline_or_vector(array: ndarray) -> Any:
    return array.get() if array.ndim == 1 else _outline(array)


def _set_dtype(matrix: Matrix, dtype: Any) -> None:
    matrix.data = matrix.data.view(dtype)


def _describe_diagonals(matrix: Matrix) -> str:
    return repr(to_scipy(matrix, _outline_or_vector))


def _calls_of(theirs: Any, is_array: bool) -> dict[str, Any]:
    """Every public method of SciPy's class, and each operator and property that uses the arrays."""
    versions = _ON_DEVICE if is_array else _ON_DEVICE | _FOR_MATRICES
    products = {"__matmul__", "dot", "__matmul__" if is_array else "__mul__"}
    members = {}
    for name in dir(theirs):
        member = inspect.getattr_static(theirs, name)
        is_public = name[0] != "_" and name not in _INHERITED
        if inspect.isfunction(member) and (is_public or name in versions):
            make = _product if name in products else _method
            members[name] = make(name, member, versions.get(name))
        elif isinstance(member, property) and name in versions:
            members[name] = _property(name, member, versions[name])
    return members


def _subclass(theirs: Any) -> Any:
    format, is_array = theirs.__name__[:3], issubclass(theirs, sparse.sparray)
    members = _calls_of(theirs, is_array) | {name: Field() for name in FIELDS[format]}
    members.update(
        __module__=__package__,
        __doc__=theirs.__doc__,
        __init__=_initializer(theirs),
        __reduce__=_pickles.reduce,
        __copy__=_pickles.shallow_copy,
        __deepcopy__=_pickles.deep_copy,
        __setstate__=_pickles.set_state,
        _prepare_for_capture=_products.prepare_for_capture,
        _scipy_class=theirs,
        _is_array=is_array,
        dtype=property(lambda matrix: matrix.__dict__["data"].dtype, _set_dtype),
        nnz=property(_count, doc=theirs.nnz.__doc__),
        size=property(_count, doc=theirs.size.__doc__),
    )
    if format == "coo":
        members.update(row=Coordinate(-2), col=Coordinate(-1))
    if format == "dia":
        members.update(__repr__=_describe_diagonals)
    kind = StandsForScipys(theirs.__name__, (theirs, Matrix), members)
    counterparts[theirs] = classes[format, is_array] = kind
    sparse_converters[theirs] = as_ours
    return kind


coo_array, coo_matrix = _subclass(sparse.coo_array), _subclass(sparse.coo_matrix)
csc_array, csc_matrix = _subclass(sparse.csc_array), _subclass(sparse.csc_matrix)
csr_array, csr_matrix = _subclass(sparse.csr_array), _subclass(sparse.csr_matrix)
dia_array, dia_matrix = _subclass(sparse.dia_array), _subclass(sparse.dia_matrix)
