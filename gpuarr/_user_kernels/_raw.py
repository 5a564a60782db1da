"""RawKernel. Calls go straight to the extension."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from gpuarr import _core
from gpuarr._exchange._pickling import check_version
from gpuarr._runtime._devices import DeviceLike
from gpuarr._user_kernels import _compiling

_NAME = r"(::)?[A-Za-z_]\w*(::[A-Za-z_]\w*)* *(<[\w:<>, *&()+-]*>)?"
_PICKLE_VERSION = 1


class RawKernel(_core.Kernel):
    """A CUDA C++ kernel, called as ``kernel(grid, block, args, shared_mem=0)``.

    `name` is that of a ``__global__`` function of `source`, such as ``"add"`` or
    ``"ns::add<float>"``; it need not be ``extern "C"``. `options` go to NVRTC, which compiles the
    source at the first call on each GPU.

    `grid` and `block` are integers, or tuples of up to three. `args` holds a contiguous array or
    None for each pointer, a number for each number, and a NumPy value or bytes for each struct.
    All are checked against the kernel's parameters before the launch. `shared_mem`, also called
    `shared_memory`, is the bytes of ``extern __shared__`` memory for each block.
    """

    _allowed_shared: int | None = None

    def __init__(self, source: str, name: str, options: Iterable[str] = ()) -> None:
        _compiling.check_text("source", source)
        _compiling.check_text("name", name)
        if not re.fullmatch(_NAME, name, re.ASCII):
            raise ValueError(f"name must be like 'add' or 'ns::add<float>', not {name!r}")
        _compiling.check_enclosed("name", name)
        options = _compiling.read_options(options)
        all_options = _compiling.with_toolkit_headers(source, options)
        reads_files = _compiling.reads_files(source, options)
        super().__init__(source, name, name, all_options, False, reads_files)
        self._definition = source, name, options

    @property
    def source(self) -> str:
        """The CUDA C++ text."""
        return self._definition[0]

    @property
    def name(self) -> str:
        """The kernel's name in the source."""
        return self._definition[1]

    @property
    def options(self) -> tuple[str, ...]:
        """The options that were given for NVRTC."""
        return self._definition[2]

    @property
    def max_dynamic_shared_size_bytes(self) -> int:
        """The size that was set, or else the dynamic shared memory that CUDA gives it unasked.

        Setting it checks the size against the selected GPU. That is never needed, since a launch
        asks for more by itself.
        """
        return self._default_shared() if self._allowed_shared is None else self._allowed_shared

    @max_dynamic_shared_size_bytes.setter
    def max_dynamic_shared_size_bytes(self, size: int) -> None:
        self._allowed_shared = self._allow_shared(size)

    def compile(self, device: DeviceLike | None = None) -> None:
        """Compile and load the kernel now, and not at its first call."""
        self._load(device)

    def __repr__(self) -> str:
        return f"<gpuarr.RawKernel {self.name}>"

    def __reduce__(self) -> tuple[type[RawKernel], tuple[Any, ...], dict[str, Any]]:
        # A stored format: only the public class and plain data.
        return type(self), self._definition, {"version": _PICKLE_VERSION}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_version(self, stored, _PICKLE_VERSION)
