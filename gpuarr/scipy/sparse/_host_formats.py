"""LIL, DOK and BSR, which are SciPy's on the host, except that their conversions give ours."""

from __future__ import annotations

import copy
import copyreg
import functools
import operator
import sys
from abc import ABCMeta
from typing import Any

from scipy import sparse

from gpuarr._exchange._fallback import sparse_converters
from gpuarr._runtime import _running
from gpuarr.scipy.sparse._lending import is_library
from gpuarr.scipy.sparse._storage import counterparts, from_scipy

_CONVERSIONS = "asformat tobsr tocoo tocsc tocsr todia todok tolil".split()

_subclasses: dict[type, type] = {}


class StandsForScipys(ABCMeta):
    """Libraries make SciPy's matrices, and a program's tests of class must accept them."""

    def __instancecheck__(cls, value: object) -> bool:
        return cls.__subclasscheck__(type(value))

    def __subclasscheck__(cls, other: type) -> bool:
        return type.__subclasscheck__(vars(cls).get("_scipy_class", cls), other)

    def __repr__(cls) -> str:
        return type.__repr__(_shown(cls))


def _shown(kind: type) -> type:
    """Under `run`, our classes print and are pickled as SciPy's."""
    return vars(kind).get("_scipy_class", kind) if _running.is_on else kind


def _reduce_class(kind: type) -> Any:
    return kind.__qualname__ if _shown(kind) is kind else (operator.getitem, ((_shown(kind),), 0))


copyreg.pickle(StandsForScipys, _reduce_class)


def as_ours(value: Any, device: Any = None) -> Any:
    """For a matrix that SciPy has just made. Anything else stays as it is."""
    if type(value) in counterparts:
        return from_scipy(value, device)
    if type(value) in _subclasses:
        value.__class__ = _subclasses[type(value)]
    return value


def _converting(theirs: Any) -> Any:
    @functools.wraps(theirs)
    def method(*args: Any, **kwargs: Any) -> Any:
        result = theirs(*args, **kwargs)
        return result if is_library(sys._getframe(1)) else as_ours(result)

    return method


def _reduce(self: Any, protocol: int) -> tuple[Any, ...]:
    """The pickle is that of SciPy's matrix. A program's own subclass keeps its class."""
    kind = self._scipy_class
    if type(self) is not _subclasses[kind]:
        return tuple(kind.__reduce_ex__(self, protocol))
    theirs = kind.__new__(kind)
    vars(theirs).update(vars(self))
    return copy.copy, (theirs,)


def _subclass(theirs: Any) -> Any:
    members = {name: _converting(getattr(theirs, name)) for name in _CONVERSIONS}
    members.update(_scipy_class=theirs, __reduce_ex__=_reduce)
    members.update(__module__=__package__, __doc__=theirs.__doc__)
    _subclasses[theirs] = StandsForScipys(theirs.__name__, (theirs,), members)
    sparse_converters[theirs] = as_ours
    return _subclasses[theirs]


bsr_array, bsr_matrix = _subclass(sparse.bsr_array), _subclass(sparse.bsr_matrix)
dok_array, dok_matrix = _subclass(sparse.dok_array), _subclass(sparse.dok_matrix)
lil_array, lil_matrix = _subclass(sparse.lil_array), _subclass(sparse.lil_matrix)
