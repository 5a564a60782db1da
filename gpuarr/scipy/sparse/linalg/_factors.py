"""SciPy's sparse factorisations, which stay on the host, and whose solvers take device arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import scipy.sparse.linalg

from gpuarr import _core
from gpuarr._compose._operands import device_of
from gpuarr._exchange._fallback import fall_back, leave_to_host
from gpuarr._exchange._routing import fall_through


def _solve(theirs: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The solution is where the right-hand side was, since SciPy's own solvers call this too."""
    device = device_of(*_core.arrays_among((*args, *kwargs.values())))
    if device is None:
        return theirs(*args, **kwargs)
    if device.kind == "cpu":
        return leave_to_host(theirs, args, kwargs)
    return fall_back("the solve of a sparse factorisation", theirs, args, kwargs)


def _solver(theirs: Callable[..., Any]) -> Callable[..., Any]:
    return functools.partial(_solve, theirs)


class _Factors:
    """Stands for a SuperLU object, whose class allows no subclass."""

    __class__ = scipy.sparse.linalg.SuperLU  # for isinstance

    def __init__(self, theirs: Any) -> None:
        self._theirs, self.solve = theirs, _solver(theirs.solve)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_theirs"), name)


def _wrapping_result(theirs: Any, wrap: Callable[[Any], Any]) -> Callable[..., Any]:
    @functools.wraps(theirs)
    def factor(*args: Any, **kwargs: Any) -> Any:
        return wrap(fall_through(None, theirs, args, kwargs))

    factor.__module__ = __package__
    vars(factor)["_is_mirror"] = True  # so `run` serves SciPy's own
    return factor


factorized = _wrapping_result(scipy.sparse.linalg.factorized, _solver)
spilu = _wrapping_result(scipy.sparse.linalg.spilu, _Factors)
splu = _wrapping_result(scipy.sparse.linalg.splu, _Factors)
