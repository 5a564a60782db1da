"""What a captured function returns, and how each replay builds it again."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpuarr._capture._arguments import Argument
from gpuarr._capture._copies import copy_of
from gpuarr._core import ndarray
from gpuarr._recording import Recorder, state

# Makes a result from a replay's arguments.
Builder: TypeAlias = Callable[[Sequence[Any]], Any]

_PLAIN = (int, float, complex, str, bytes, type(None), np.generic, np.dtype)

# A special method is looked up past __getattr__.
_READERS = "array bool float int index iter len getitem lt le gt ge eq ne neg abs"
_OPERATORS = "add sub mul truediv floordiv mod pow matmul"


class Download:
    """What `asnumpy` gives in a captured function, which may only return it."""

    def __init__(self, build: Builder) -> None:
        self._build = build

    def _refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise ValueError(
            "a function that is being captured cannot read an array's value: it may only return"
            " what asnumpy gives it"
        )

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        self._refuse()


for _name in (*_READERS.split(), *_OPERATORS.split(), *(f"r{x}" for x in _OPERATORS.split())):
    setattr(Download, f"__{_name}__", Download._refuse)


def _copier(source: NDArray[Any]) -> Builder:
    return lambda values: copy_of(source)


def download_later(array: ndarray, out: Any) -> Any:
    """`asnumpy`, during a capture."""
    recorder = state.recorder
    assert recorder is not None
    if out is None:
        return Download(_copier(recorder.download(array)))
    is_argument = recorder.stands_for_host(out)
    is_host = is_argument or isinstance(out, np.ndarray)
    if not is_host or out.shape != array.shape or not out.flags.writeable:
        raise ValueError(f"out must be a writable NumPy array of shape {array.shape}")
    if not np.can_cast(array.dtype, out.dtype, "same_kind"):
        raise TypeError(f"cannot download {array.dtype} into an array of {out.dtype}")
    if is_argument:
        out[...] = array
        return out
    recorder.deliveries.append((out, recorder.download(array)))
    return Download(lambda values: out)


def _array_builder(array: ndarray, arguments: Sequence[Argument], recorder: Recorder) -> Builder:
    for argument in arguments:
        if array is argument.stand_in:
            return lambda values: values[argument.number]
    if recorder.tasks.keep(array):
        # The copy is lazy: it costs a launch only if it is still held at the next replay.
        return lambda values: array.copy("K")
    return lambda values: array


def builder_for(result: Any, arguments: Sequence[Argument], recorder: Recorder) -> Builder:
    if isinstance(result, ndarray):
        return _array_builder(result, arguments, recorder)
    if isinstance(result, Download):
        return result._build
    if isinstance(result, np.ndarray):
        is_delivered = any(np.may_share_memory(result, out) for out, _ in recorder.deliveries)
        return (lambda values: result) if is_delivered else _copier(result.copy("K"))
    if isinstance(result, dict):
        named = {key: builder_for(item, arguments, recorder) for key, item in result.items()}
        return lambda values: {key: build(values) for key, build in named.items()}
    if isinstance(result, tuple | list):
        parts = [builder_for(item, arguments, recorder) for item in result]
        assemble = getattr(result, "_make", type(result))
        return lambda values: assemble([build(values) for build in parts])
    if not isinstance(result, _PLAIN):
        raise TypeError(
            "a captured function returns arrays and constants, also in tuples, lists and dicts,"
            f" not a {type(result).__name__}"
        )
    return lambda values: result
