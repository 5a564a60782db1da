"""The error for a name that a module of gpuarr does not have."""

from importlib import import_module


def missing_name(module: str, name: str) -> AttributeError:
    """If NumPy's counterpart of the module has the name, the message says what to do instead."""
    message = f"module {module!r} has no attribute {name!r}"
    counterpart = module.replace("gpuarr", "numpy")
    if name in import_module(counterpart).__all__:
        message += (
            f": gpuarr lacks {counterpart}.{name}. Use NumPy's on the host, with gpuarr.asnumpy(x)"
            " to fetch an array and gpuarr.asarray(x) to send one back"
        )
    return AttributeError(message)
