"""Finding instances of subclasses among arguments, and giving their class to results."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._nesting import map_leaves
from gpuarr._core import ndarray
from gpuarr._runtime._warnings import warn


def is_subclass(kind: object) -> bool:
    return kind is not ndarray and isinstance(kind, type) and issubclass(kind, ndarray)


def is_instance(value: object) -> bool:
    return type(value) is not ndarray and isinstance(value, ndarray)


def overrides(value: object, name: str) -> bool:
    """Whether its class has an attribute other than the one that plain arrays have."""
    plain = getattr(ndarray, name, None)
    found = getattr(type(value), name, plain)
    return found is not plain and found is not getattr(np.ndarray, name, plain)


def overriders(protocol: str, values: Iterable[Any]) -> list[Any]:
    """One value of each class that overrides a protocol: subclasses first, then left to right."""
    found: list[Any] = []
    for value in values:
        if overrides(value, protocol) and all(type(value) is not type(x) for x in found):
            bases = (i for i, other in enumerate(found) if isinstance(value, type(other)))
            found.insert(next(bases, len(found)), value)
    return found


class Stripped:
    """A call's arguments, with a plain view for each instance."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._views: dict[int, ndarray] = {}
        self._given: dict[int, Any] = {}
        self.args, self.kwargs = map_leaves(self._strip, (args, kwargs))

    def _strip(self, value: Any) -> Any:
        if not isinstance(value, ndarray):
            return value
        view = self._views.setdefault(id(value), _core.strip(value))
        self._given[id(view)] = value
        return view

    def given_as(self, result: Any) -> Any:
        """The argument that a result is, as the caller gave it, or None."""
        return self._given.get(id(result))


def priority(array: object) -> float:
    """That of plain arrays is raised for Dask's sake, and counts as NumPy's 0 here."""
    return array.__array_priority__ if overrides(array, "__array_priority__") else 0.0  # type: ignore[attr-defined]


def leader(operands: Iterable[Any]) -> ndarray | None:
    """The instance whose class a ufunc's result takes, if any."""
    arrays = [x for x in operands if isinstance(x, ndarray | np.ndarray)]
    best = max(arrays, key=lambda x: (priority(x), is_instance(x)), default=None)
    return best if isinstance(best, ndarray) and is_instance(best) else None


def is_true_array(value: object) -> bool:
    return isinstance(value, ndarray) and not value._is_scalar


def like(result: Any, source: Any) -> Any:
    """A new array or a view, in the class of the array that it was made from."""
    if not is_instance(source) or not is_true_array(result):
        return result
    return _core.retyped(result, type(source), source, result.base is None)


def wrapped(result: Any, source: ndarray | None, context: Any = None) -> Any:
    """A result as the source's `__array_wrap__` returns it, which sees a scalar as a 0-d array."""
    if source is None or not isinstance(result, ndarray | np.number | np.bool):
        return result
    is_scalar = not is_true_array(result)
    array = _core.asarray(result, device=source.device) if is_scalar else result
    try:
        return source.__array_wrap__(array, context, is_scalar)
    except TypeError:
        try:
            answer = source.__array_wrap__(array, context)
        except TypeError:
            answer = source.__array_wrap__(array)
    warn(DeprecationWarning("__array_wrap__ must accept context and return_scalar arguments"))
    return answer


def array_wrap(
    self: ndarray, array: Any, context: Any = None, return_scalar: bool = False, /
) -> Any:
    """Return a view of an array in this one's class. A plain array leaves the host's there."""
    if not isinstance(array, ndarray | np.ndarray):
        raise TypeError(f"__array_wrap__ takes an array, not {type(array).__name__}")
    if type(self) is ndarray:
        return array[()] if return_scalar and array.ndim == 0 else _core.strip(array)
    if type(array) is type(self):
        return array
    try:
        plain = _core.asarray(array, device=None if isinstance(array, ndarray) else self.device)
    except _core.HostOnlyError:
        return array
    return _core.retyped(plain, type(self), self)


def array_finalize(self: ndarray, parent: object, /) -> None:
    """Do nothing. A subclass overrides this to set up each new instance from its parent."""
