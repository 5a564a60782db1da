"""What PyTorch, CuPy and JAX leave out when they describe their arrays."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any


def _is_from(source: object, library: str, type_name: str) -> bool:
    """Never imports the library: without it, there are no such arrays."""
    return isinstance(source, getattr(sys.modules.get(library), type_name, ()))


def on_its_gpu(source: Any) -> AbstractContextManager[object]:
    """Makes an array's GPU its library's current one.

    On another, PyTorch refuses to export it, and CuPy orders us after the wrong stream.
    """
    if _is_from(source, "torch", "Tensor") and source.is_cuda:
        return sys.modules["torch"].cuda.device(source.device)  # type: ignore[no-any-return]
    if _is_from(source, "cupy", "ndarray"):
        return source.device  # type: ignore[no-any-return]
    return nullcontext()


def has_pending_sign(source: Any) -> bool:
    """Whether it is a view that PyTorch negates or conjugates as it reads the memory."""
    return _is_from(source, "torch", "Tensor") and (source.is_neg() or source.is_conj())


def with_sign_applied(tensor: Any) -> Any:
    return tensor.resolve_conj().resolve_neg()


def is_immutable(source: object) -> bool:
    """JAX's capsules do not say so, and it would go on using the values that it has cached."""
    return _is_from(source, "jax", "Array")
