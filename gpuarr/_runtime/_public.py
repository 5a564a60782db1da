"""What makes a composed function public: real scalars as results, and NumPy for some calls."""

from __future__ import annotations

import functools
import inspect
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType
from typing import Any, TypeVar, cast

import numpy as np

from gpuarr import _core
from gpuarr._runtime import _twins

_T = TypeVar("_T")

# The references to an operand that NumPy's dispatch holds while it calls __array_function__.
_DISPATCH_HOLDERS = 5


_UFUNC_ATTRIBUTES = "identity nargs nin nout ntypes resolve_dtypes signature types".split()

# Calls of these never fall through. They ask only about types and memory, or go to NumPy anyway.
_SELF_SUFFICIENT = frozenset(
    """array2string array_repr array_str bmat can_cast common_type einsum_path finfo from_dlpack
    frombuffer fromfile genfromtxt geterr iinfo iscomplexobj isfortran isrealobj isscalar load
    loadtxt may_share_memory min_scalar_type result_type save savetxt savez savez_compressed seterr
    shares_memory""".split()
)


def _parameters(function: Any) -> tuple[str, ...]:
    """The names of the positional parameters. inspect.signature would slow the import."""
    function = inspect.unwrap(function)
    if not isinstance(function, FunctionType):
        parts = function.__text_signature__.strip("()").partition(", *")[0].split(", ")
        return tuple(part.partition("=")[0] for part in parts if part not in ("$module", "/"))
    code = function.__code__
    count, all_named = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    has_rest = bool(code.co_flags & inspect.CO_VARARGS)
    return code.co_varnames[:count] + code.co_varnames[all_named : all_named + has_rest]


def public(
    function: _T, numpys: object = None, home: dict[str, Any] | None = None, name: str = ""
) -> _T:
    """A function of ours as programs see it; anything else as it is.

    `numpys` is the module or class that may have its counterpart, under `name` if that is given.
    `home` has its result tuples.
    """
    is_python = isinstance(function, FunctionType)
    if not is_python and not isinstance(function, BuiltinFunctionType | MethodDescriptorType):
        return function
    original = cast(Any, function)
    name = name or original.__name__
    counterpart = None if name in _SELF_SUFFICIENT else getattr(numpys, name, None)
    if str(getattr(function, "__module__", "")).startswith("numpy") or not (
        is_python or counterpart
    ):
        return function
    options: dict[str, Any] = {"name": name, "shortcut": getattr(function, "_shortcut", None)}
    if counterpart is not None:
        options.update(numpys=counterpart, parameters=_parameters(function))
    if name == "array_function":
        options.update(holders=_DISPATCH_HOLDERS)
    if (twin := _twins.find(original.__name__, numpys)) is not None:
        time, multiplies = _twins.ELEMENT_TIMES[name], name in _twins.MULTIPLYING
        options.update(twin=twin, element_time=time, multiplies=multiplies, home=home or {})
    wrapper = functools.update_wrapper(_core.Function(original, **options), original)
    if isinstance(counterpart, np.ufunc):  # as matmul is
        vars(wrapper).update({name: getattr(counterpart, name) for name in _UFUNC_ATTRIBUTES})
    return cast(_T, wrapper)


def ignoring_state() -> object:
    """NumPy's error state, as its context variable holds it, with every error ignored."""
    with np.errstate(all="ignore"):
        return np._core.umath._extobj_contextvar.get()  # type: ignore[attr-defined]
