"""The error for a name that a module of gpuarr does not have."""

from importlib import import_module

_INSTEAD_OF_CUPYS = {
    "cuda": "use gpuarr.Device, gpuarr.devices() and gpuarr.synchronize()",
    "fuse": "plain code fuses by itself, so drop the decorator",
    "get_default_memory_pool": "use gpuarr.stats, gpuarr.free_memory and gpuarr.set_memory_limit",
    "ReductionKernel": "write a plain expression and a reduction, which fuse into one kernel",
}


def missing_name(module: str, name: str) -> AttributeError:
    """For a name of NumPy's, or a common one of CuPy's, the message says what to do instead."""
    message = f"module {module!r} has no attribute {name!r}"
    counterpart = module.replace("gpuarr", "numpy")
    if name in import_module(counterpart).__all__:
        message += (
            f": gpuarr lacks {counterpart}.{name}. Use NumPy's on the host, with gpuarr.asnumpy(x)"
            " to fetch an array and gpuarr.asarray(x) to send one back"
        )
    elif module == "gpuarr" and name in _INSTEAD_OF_CUPYS:
        message += f": {_INSTEAD_OF_CUPYS[name]}"
    return AttributeError(message)
