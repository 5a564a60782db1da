"""Public names: the module that each says it is from, and the error for one that is missing."""

from collections.abc import Collection, Iterable
from types import BuiltinFunctionType, FunctionType
from typing import Any

from gpuarr._core import Function

_INSTEAD_OF_CUPYS = {
    "fuse": "plain code fuses by itself, so drop the decorator",
    "get_default_memory_pool": "use gpuarr.stats, gpuarr.free_memory and gpuarr.set_memory_limit",
}


def publish(module: str, values: Iterable[object]) -> None:
    """Name a public module as the home of our functions and classes, for pickles and help()."""
    for value in values:
        is_named = isinstance(value, type | FunctionType | BuiltinFunctionType | Function)
        if is_named and value.__module__.startswith("gpuarr.") and "._" in value.__module__:
            value.__module__ = module


def publish_module(
    names: dict[str, Any], unlisted: Collection[type] = (), numpys: object = None
) -> None:
    """Complete a public module from its globals. Those without an underscore are its `__all__`."""
    from gpuarr._runtime import _public

    public = {name: value for name, value in names.items() if not name.startswith("_")}
    public = {name: _public.public(value, numpys, names) for name, value in public.items()}
    names.update(public)
    publish(names["__name__"], [*public.values(), *unlisted])
    names.update({kind.__name__: kind for kind in unlisted})  # for pickles to find
    names["__all__"] = sorted(public)
    names["__dir__"] = lambda: names["__all__"]


def missing_name(module: str, name: str) -> AttributeError:
    """For a common name of CuPy's, the message says what to do instead."""
    message = f"module {module!r} has no attribute {name!r}"
    if module == "gpuarr" and name in _INSTEAD_OF_CUPYS:
        message += f": {_INSTEAD_OF_CUPYS[name]}"
    return AttributeError(message)
