"""Functions and methods on instances of subclasses: hooks first, then the call on plain views."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._compose._nesting import leaves
from gpuarr._core import ndarray
from gpuarr._subclassing import _by_ufuncs, _rules
from gpuarr._subclassing._instances import (
    Stripped,
    is_instance,
    is_subclass,
    leader,
    like,
    overriders,
    overrides,
    wrapped,
)
from gpuarr._subclassing._ufunc_calls import call_ufunc

_PROTOCOL = "__array_function__"
_SYNONYMS = {"amax": "max", "amin": "min", "around": "round"}


@functools.cache
def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # an old NumPy's functions in C show none
        return ()
    return tuple(x.name for x in found if x.kind in (x.POSITIONAL_ONLY, x.POSITIONAL_OR_KEYWORD))


def _key(function: Any) -> str:
    """Its name in the table of rules, for NumPy's function or ours."""
    module = str(function.__module__).split(".")[1:2]
    is_main = module in ([], ["_core"], ["lib"])
    return str(function.__name__ if is_main else f"{module[0]}.{function.__name__}")


def _each(finish: Callable[[Any, int], Any], result: Any) -> Any:
    if not isinstance(result, tuple | list):
        return finish(result, 0)
    items = [finish(item, number) for number, item in enumerate(result)]
    return getattr(result, "_make", type(result))(items)


def _on_plain_views(
    key: str,
    names: tuple[str, ...],
    run: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    given = [*args, *map(kwargs.get, names[len(args) :])]
    named = dict(zip(names, args, strict=False)) | kwargs
    rule = _rules.RULES.get(key) or _rules.RULES.get(key.lstrip("."))
    if not _rules.keeps_class(key, named):
        rule = None
    plain = Stripped(args, {name: x for name, x in kwargs.items() if name != "subok"})

    def finish(result: Any, number: int) -> Any:
        original = plain.given_as(result)
        if original is not None and (rule is not None or original is named.get("out")):
            return original
        is_ours = isinstance(result, ndarray | np.generic | list | tuple)
        return rule(result, number, given) if rule is not None and is_ours else result

    return _each(finish, run(*plain.args, **plain.kwargs))


def _apply_along_axis(
    run: Any, function: Any, axis: Any, array: Any, /, *args: Any, **kwargs: Any
) -> Any:
    """The function sees parts in the array's class, and its first result gives the whole one."""
    first: list[Any] = []

    def on_part(part: ndarray) -> Any:
        result = function(like(part, array), *args, **kwargs)
        first[:] = first or [result]
        return _core.strip(result)

    return wrapped(run(on_part, axis, _core.strip(array)), leader(first))


def _implement(
    key: str, function: Any, run: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Make a call that no `__array_function__` has taken."""
    name = key.lstrip(".")
    name = _SYNONYMS.get(name, name)
    if args and is_instance(args[0]):
        if key[0] != "." and name in _rules.CALLING_METHODS and overrides(args[0], name):
            return getattr(np, name)._implementation(*args, **kwargs)
        if name in _by_ufuncs.METHODS and overrides(args[0], "__array_ufunc__"):
            return _by_ufuncs.METHODS[name](*args, **kwargs)
    if key == ".view":  # which looks after the class itself
        return function.__wrapped__(*args, **kwargs)
    if key == "apply_along_axis" and len(args) >= 3:
        return _apply_along_axis(run, *args, **kwargs)
    return _on_plain_views(key, _parameters(function), run, args, kwargs)


def _ask(ours: Any, numpys: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    values = [x for x in leaves((args, kwargs)) if not isinstance(x, type)]
    takers = overriders(_PROTOCOL, values)
    if not any(map(is_instance, takers)):
        return NotImplemented
    kinds = tuple(dict.fromkeys(type(x) for x in (*takers, *values) if hasattr(x, _PROTOCOL)))
    for taker in takers:
        answer = taker.__array_function__(
            ours if is_instance(taker) else numpys, kinds, args, kwargs
        )
        if answer is not NotImplemented:
            return answer
    raise TypeError(
        f"no implementation found for '{ours.__module__}.{ours.__name__}' on types that implement"
        f" __array_function__: {list(kinds)}"
    )


def call(ours: Any, numpys: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Make a call of one of our functions, methods or ufuncs that has been given an instance."""
    owner = getattr(numpys, "__objclass__", None)
    if owner is np.ufunc:
        return call_ufunc(args[0].__name__, numpys.__name__, args[1:], kwargs)
    if isinstance(numpys, np.ufunc):
        return call_ufunc(numpys.__name__, "__call__", args, kwargs)
    if owner is np.ndarray:
        return _implement("." + numpys.__name__, ours, ours, args, kwargs)
    # NumPy's conversions ask no operand, which lets a hook strip its arguments with them.
    answer = (
        _ask(ours, numpys, args, kwargs) if hasattr(numpys, "_implementation") else NotImplemented
    )
    if answer is not NotImplemented:
        return answer
    return _implement(_key(numpys), ours, ours, args, kwargs)


def array_function(
    self: ndarray,
    function: Any,
    types: Collection[type],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """What a subclass inherits as `__array_function__`. The function may be NumPy's or ours."""
    others = tuple(kind for kind in types if not is_subclass(kind))

    def run(*args: Any, **kwargs: Any) -> Any:
        if isinstance(function, _core.Function):
            return function(*args, **kwargs)
        return _core.strip(self).__array_function__(function, others, args, kwargs)

    return _implement(_key(function), function, run, args, kwargs)
