"""Serving SciPy's functions whose operands are sparse matrices and operators."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import scipy.sparse
import scipy.sparse.linalg

from gpuarr import _core
from gpuarr.scipy._serving import Served, serves

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Sealed:
    """Keeps an operand from being taken for another library's array, which `serves` passes on."""

    def __init__(self, operand: object) -> None:
        self.operand = operand


def _seal(value: object) -> object:
    is_operand = isinstance(value, scipy.sparse.linalg.LinearOperator)
    return _Sealed(value) if is_operand or scipy.sparse.issparse(value) else value


def _unseal(value: object) -> object:
    return value.operand if isinstance(value, _Sealed) else value


def _converting(convert: Callable[[object], object], function: Any) -> Any:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*map(convert, args), **{k: convert(v) for k, v in kwargs.items()})

    return call


def _work(A: Any, *args: Any, **kwargs: Any) -> int:
    """Stored elements count for less, since an iteration takes several launches."""
    return int(max(*A.shape, getattr(A, "nnz", 0) // 8))


def serves_operators(
    theirs: Any, size: Callable[..., int] = _work
) -> Callable[[_Function], Served[_Function]]:
    """As `serves`."""

    def publish(ours: _Function) -> Served[_Function]:
        original, measure, version = (_converting(_unseal, x) for x in (theirs, size, ours))
        call = _converting(_seal, serves(original, measure)(version))
        function = functools.update_wrapper(_core.Function(call), theirs, updated=())
        vars(function).update(on_device=ours, __qualname__=theirs.__name__)
        return cast(Served[_Function], function)

    return publish
