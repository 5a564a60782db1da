"""cuRAND's engines as bit generators. They run on a GPU only."""

import contextlib
import math
import operator
import weakref
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from gpuarr import _core
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr._runtime._devices import Device, resolve
from gpuarr._runtime._recording import refuse_in_capture
from gpuarr.random._arguments import state_field
from gpuarr.random._bit_generator import BitGenerator, Key, Seed

_MAX_DIMENSIONS = 20_000
# This leaves room for more draws than any machine can make, before cuRAND's offset wraps.
_OFFSET_LIMIT = 2**63

# Drawing ahead starts after this many like draws, since a change of kind then costs a new handle.
_PATIENCE = 64
_LARGEST_SMALL_DRAW = 4096
_MOST_ROWS = 256
_BLOCK_BYTES = 2**25


class _Handle:
    """A generator of cuRAND's on one GPU, which dies with this object."""

    def __init__(self, routine: str, device: Device, seed_or_dimensions: int, offset: int) -> None:
        self.device = device
        self.number = _core.run_routine(routine, device, (), (), (seed_or_dimensions, offset))
        # At exit the driver frees everything, and a wait for the GPU would only delay that.
        weakref.finalize(self, _destroy, device, self.number).atexit = False


def _destroy(device: Device, number: int) -> None:
    # After a fork or a fatal fault the GPU refuses every call, and nothing is left to free.
    with contextlib.suppress(_core.DeviceError):
        _core.run_routine("curand_destroy", device, (), (), (number,))


def _below_one(dtype: np.dtype[Any]) -> Any:
    return 1 - np.finfo(dtype).epsneg


class _Engine(BitGenerator):
    """Its state is an offset into cuRAND's stream. A handle that stands there is only a cache."""

    _ROUTINE: ClassVar[str]

    def __init__(self, seed: Seed = None) -> None:
        super().__init__(seed)
        self._offset = 0
        self._handle: _Handle | None = None

    def _seed_or_dimensions(self) -> int:
        return self._seed

    def _fill(
        self, routine: str, values: ndarray, advance: int, parameters: tuple[float, ...]
    ) -> None:
        device = values.device
        with self.lock:
            # It is put back only on success: otherwise nobody knows where it stands.
            handle, self._handle = self._handle, None
            if handle is None or handle.device != device:
                handle = _Handle(self._ROUTINE, device, self._seed_or_dimensions(), self._offset)
            _core.run_routine(routine, device, (), (values,), (handle.number, *parameters))
            self._offset += advance
            self._handle = handle

    @abstractmethod
    def _generate(
        self, routine: str, shape: Shape, dtype: np.dtype[Any], device: Device, *parameters: float
    ) -> ndarray:
        """Draws of a shape that is not empty, on a GPU."""

    def _draw(
        self, routine: str, shape: Shape, dtype: DTypeLike, device: Device, *parameters: float
    ) -> ndarray:
        refuse_in_capture("draw with one of cuRAND's engines; use gpuarr.random.default_rng")
        if device.kind != "cuda":
            raise ValueError(
                f"{type(self).__name__} is run by cuRAND and needs a GPU, not {device};"
                " default_rng works on every device"
            )
        if 0 in shape:
            return _core.empty(shape, dtype, "C", device)
        return self._generate(routine, shape, np.dtype(dtype), device, *parameters)

    def _words(self, shape: Shape, device: Device) -> ndarray:
        return self._draw("curand_words", shape, np.uint32, device)

    def _uniform(self, shape: Shape, dtype: np.dtype[Any], device: Device) -> ndarray:
        # cuRAND's range is (0, 1]. 1 - u would not mend that, since it rounds to 1 for a tiny u.
        draws = self._draw("curand_uniform", shape, dtype, device)
        return _core.ufuncs["minimum"](draws, _below_one(dtype))

    def _normal(self, shape: Shape, dtype: np.dtype[Any], device: Device) -> ndarray:
        return self._draw("curand_normal", shape, dtype, device)

    def _lognormal(self, mean: float, sigma: float, shape: Shape, device: Device) -> ndarray:
        return self._draw("curand_lognormal", shape, np.float64, device, float(mean), float(sigma))


class _PseudoRandomEngine(_Engine):
    """cuRAND interleaves many streams, and an offset describes them only while they are level.

    So each draw takes whole rounds, in which all streams move on equally, and drops the excess.
    That also gives the even count that normal draws need.

    A small draw is thus the start of a round. A run of them, of one kind, is served from the
    starts of many rounds that one call has drawn ahead. The extension takes such rows too.
    """

    _ROUND: ClassVar[int]
    _WORDS_PER_DOUBLE: ClassVar[int]

    def __init__(self, seed: Seed = None) -> None:
        super().__init__(seed)
        self._kind: tuple[Any, ...] = ()  # routine, item size, device's number, parameters
        self._repeats = self._widest = 0
        self._rows: list[bytes] = []  # the next is last; `_offset` is past them all

    def _round_words(self, itemsize: int) -> int:
        return self._ROUND * (self._WORDS_PER_DOUBLE if itemsize == 8 else 1)

    def _get_state(self) -> dict[str, int]:
        unused = len(self._rows) * self._round_words(self._kind[1]) if self._rows else 0
        return {"seed": self._seed, "offset": self._offset - unused}

    def _set_state(self, fields: Mapping[str, Any]) -> None:
        seed = state_field(fields, "seed", 2**64)
        offset = state_field(fields, "offset", _OFFSET_LIMIT)
        if offset % self._ROUND:
            raise ValueError(f"a state's offset must be a multiple of {self._ROUND}, not {offset}")
        self._handle, self._rows, self._kind = None, [], ()
        self._seed, self._offset = seed, offset

    def _generate(
        self, routine: str, shape: Shape, dtype: np.dtype[Any], device: Device, *parameters: float
    ) -> ndarray:
        count = math.prod(shape)
        with self.lock:
            self._note_draw((routine, dtype.itemsize, resolve(device), *parameters), count)
            if not self._rows and self._repeats > _PATIENCE and _core.set_budgets()["small_size"]:
                with contextlib.suppress(MemoryError):
                    self._draw_ahead(routine, dtype, device, parameters)
            if self._rows:
                row = np.frombuffer(self._rows.pop(), dtype, count)
                return _core.asarray(row.reshape(shape).copy(), device=device)
            values = self._rounds(routine, -(-count // self._ROUND), dtype, device, parameters)
        draws = values[:count].reshape(shape)
        # A view would keep a whole round alive for a few numbers.
        return draws.copy() if count < self._ROUND else draws

    def _rounds(
        self,
        routine: str,
        count: int,
        dtype: np.dtype[Any],
        device: Device,
        parameters: tuple[float, ...],
    ) -> ndarray:
        values = _core.empty(count * self._ROUND, dtype, "C", device)
        self._fill(routine, values, count * self._round_words(dtype.itemsize), parameters)
        return values

    def _note_draw(self, kind: tuple[Any, ...], count: int) -> None:
        """Count a draw into the run, or end that, and give back the rows that it has left."""
        if kind != self._kind or count > (self._widest if self._rows else _LARGEST_SMALL_DRAW):
            if self._rows:
                self._set_state(self._get_state())
            self._kind, self._repeats, self._widest = kind, 0, 0
        if count <= _LARGEST_SMALL_DRAW:
            self._repeats += 1
            self._widest = max(self._widest, count)

    def _draw_ahead(
        self, routine: str, dtype: np.dtype[Any], device: Device, parameters: tuple[float, ...]
    ) -> None:
        count = min(_MOST_ROWS, _BLOCK_BYTES // (self._ROUND * dtype.itemsize))
        before = self._get_state()
        try:
            rounds = self._rounds(routine, count, dtype, device, parameters).reshape(count, -1)
            starts = rounds[:, : self._widest].get()
            if routine == "curand_uniform":
                np.minimum(starts, _below_one(dtype), out=starts)
            self._rows = [row.tobytes() for row in starts[::-1]]
        except BaseException:
            self._set_state(before)
            raise


class XORWOW(_PseudoRandomEngine):
    """cuRAND's default engine: Marsaglia's xorshift with a Weyl sequence added. Needs a GPU."""

    _ROUTINE = "curand_xorwow"
    _ROUND = 2 * 4096
    _WORDS_PER_DOUBLE = 2


class MRG32k3a(_PseudoRandomEngine):
    """L'Ecuyer's combined multiple recursive engine, run by cuRAND. Needs a GPU.

    Its float64 draws have 32 random bits each.
    """

    _ROUTINE = "curand_mrg32k3a"
    _ROUND = 2 * 4096
    _WORDS_PER_DOUBLE = 1


class CurandPhilox(_PseudoRandomEngine):
    """Philox4x32-10 as cuRAND runs it, storing its draws instead of fusing them. Needs a GPU."""

    _ROUTINE = "curand_philox"
    _ROUND = 4 * 65536
    _WORDS_PER_DOUBLE = 2


class Sobol(_Engine):
    """Sobol's quasi-random points in 1 to 20,000 dimensions, run by cuRAND. Needs a GPU.

    A draw of size (n, dimensions) gives the next n points, one in each row. They are not
    scrambled, and the first is the cube's lowest corner.
    """

    _ROUTINE = "curand_sobol"

    def __init__(self, dimensions: SupportsIndex) -> None:
        super().__init__(0)
        self._dimensions = operator.index(dimensions)
        if not 1 <= self._dimensions <= _MAX_DIMENSIONS:
            raise ValueError(f"Sobol has 1 to {_MAX_DIMENSIONS} dimensions, not {dimensions}")

    def spawn(self, n_children: int) -> list[Self]:
        """Refuse: there is only one Sobol sequence."""
        raise TypeError(
            "Sobol cannot spawn independent streams, since there is only one such sequence;"
            " give each worker its own range of it, through the offset in `state`"
        )

    def _seed_or_dimensions(self) -> int:
        return self._dimensions

    def _pickled_arguments(self) -> tuple[Any, ...]:
        return (self._dimensions,)

    def _get_state(self) -> dict[str, int]:
        return {"dimensions": self._dimensions, "offset": self._offset}

    def _set_state(self, fields: Mapping[str, Any]) -> None:
        if fields["dimensions"] != self._dimensions:
            raise ValueError(
                f"this Sobol has {self._dimensions} dimensions, not {fields['dimensions']}"
            )
        offset = state_field(fields, "offset", _OFFSET_LIMIT)
        self._handle = None
        self._offset = offset

    def _generate(
        self, routine: str, shape: Shape, dtype: np.dtype[Any], device: Device, *parameters: float
    ) -> ndarray:
        dimensions = self._dimensions
        if dimensions > 1 and shape[-1:] != (dimensions,):
            raise ValueError(
                f"Sobol({dimensions}) draws whole points, so the size must be (n, {dimensions})"
                f" or otherwise end in {dimensions}, not {shape}"
            )
        # cuRAND writes one dimension after another.
        values = _core.empty(
            (dimensions, *shape[:-1]) if dimensions > 1 else shape, dtype, "C", device
        )
        self._fill(routine, values, values.size // dimensions, parameters)
        return values.transpose((*range(1, values.ndim), 0)).copy() if dimensions > 1 else values

    def _words(self, shape: Shape, device: Device) -> ndarray:
        return (self._draw("curand_words", shape, np.uint64, device) >> 32).astype(np.uint32)

    def _reserve(self, name: str, shape: Shape, device: Device) -> tuple[Key, ndarray]:
        raise TypeError(
            f"Sobol cannot draw from {name}, which takes a varying count of numbers for each value;"
            " apply the inverse of its distribution function to `random` instead"
        )
