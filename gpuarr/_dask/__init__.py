"""Makes ndarray a chunk type of Dask's, without importing Dask."""

from gpuarr._core import ndarray
from gpuarr._dask import _chunks, _tokens
from gpuarr._dask._imports import when_imported

# Among mixed chunks Dask follows the highest. NumPy's is 0; its subclasses' and Dask's start at 10.
_PRIORITY = 1.0


def connect() -> None:
    for name, value in {
        "__array_priority__": _PRIORITY,
        "__dask_tokenize__": _tokens.token,
    }.items():
        setattr(ndarray, name, value)
    when_imported("dask.sizeof", _chunks.register_size)
    when_imported("dask.array", _chunks.register_type)
