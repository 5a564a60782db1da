"""What a captured function returns, and how each replay builds it again."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._capture._arguments import Argument
from gpuarr._capture._copies import copy_of
from gpuarr._core import ndarray
from gpuarr._runtime._recording import Recorder, state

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


class Results:
    """Makes the builders of what a function returns, or leaves in Python's state."""

    def __init__(
        self, arguments: Sequence[Argument], recorder: Recorder, old_objects: Container[int]
    ) -> None:
        # The identities of the objects from before the capture, which stand for themselves.
        self._old_objects = old_objects
        self.returned_targets: list[NDArray[Any]] = []
        # This replay's copies, so that an array which turns up twice is still one.
        self.made: dict[int, Any] = {}
        self._handed_over: set[int] = set()
        self._arguments = arguments
        self._recorder = recorder

    def hand_over(self, array: ndarray) -> None:
        """Let an array and its views out uncopied. Were it new, a second replay would change it."""
        if self._recorder.tasks.keep(array):
            self._handed_over.add(array._locate()[0])
            self._recorder.is_repeatable = False

    def builder_for(self, result: Any) -> Builder:
        if type(result) is ndarray:
            return self._array_builder(result)
        if isinstance(result, ndarray) and id(result) in self._old_objects:
            return lambda values: result
        if isinstance(result, Download):
            return result._build
        if isinstance(result, np.ndarray):
            return self._host_builder(result)
        if isinstance(result, dict | list) and id(result) in self._old_objects:
            return lambda values: result
        if isinstance(result, dict):
            named = {key: self.builder_for(item) for key, item in result.items()}
            return lambda values: {key: build(values) for key, build in named.items()}
        if isinstance(result, tuple | list):
            parts = [self.builder_for(item) for item in result]
            assemble = getattr(result, "_make", type(result))
            return lambda values: assemble([build(values) for build in parts])
        if not isinstance(result, _PLAIN):
            raise TypeError(
                "a captured function returns arrays and constants, also in tuples, lists and dicts,"
                f" not a {type(result).__name__}"
            )
        return lambda values: result

    def _host_builder(self, host: NDArray[Any]) -> Builder:
        if any(np.may_share_memory(host, out) for out, _ in self._recorder.deliveries):
            self.returned_targets.append(host)
        elif id(host) not in self._old_objects and id(host.base) not in self._old_objects:
            return _copier(host.copy("K"))
        return lambda values: host

    def _array_builder(self, array: ndarray) -> Builder:
        for argument in self._arguments:
            if array is argument.stand_in:
                return lambda values: _core.real_scalar(values[argument.number])
            if (view := argument.view_builder(array)) is not None:
                self._recorder.tasks.keep(array)  # for a replay that must copy it
                return view
        if not self._recorder.tasks.keep(array):
            return lambda values: array
        made, key, storage, handed_over = (
            self.made,
            id(array),
            array._locate()[0],
            self._handed_over,
        )

        def build(values: Sequence[Any]) -> Any:
            if key not in made:
                # The copy is lazy: it costs a launch only if it is still held at the next replay.
                made[key] = _core.real_scalar(array if storage in handed_over else array.copy("K"))
            return made[key]

        return build
