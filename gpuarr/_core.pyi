"""The extension module. gpuarr._namespace adds the methods of ndarray that are marked below."""

import sys
from collections.abc import Callable, Iterator, Sequence
from inspect import Signature
from types import EllipsisType, GenericAlias
from typing import (
    Any,
    ClassVar,
    Literal,
    Self,
    SupportsIndex,
    TypeAlias,
    TypedDict,
    TypeVar,
    final,
    overload,
)

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import disjoint_base

from gpuarr import _core
from gpuarr._array import _flags, _in_place, _methods, _scalars
from gpuarr._array._flags import Flags
from gpuarr._compose._typing import Axes, Casting, Order, ShapeLike
from gpuarr._dask import _tokens
from gpuarr._exchange import _array_api, _dispatch, _dlpack, _files, _pickling
from gpuarr._indexing import _choosing, _nonzero, _taking, _ufunc_at, _ufunc_methods
from gpuarr._math import _clipping, _rounding
from gpuarr._products import _contractions
from gpuarr._runtime._devices import Device, DeviceLike
from gpuarr._scans import _cumulative
from gpuarr._searching import _sorted
from gpuarr._sorting import _functions
from gpuarr._statistics import _moments
from gpuarr._views import _diagonals, _memory, _reshaping, _transposing

_IndexItem: TypeAlias = SupportsIndex | slice | EllipsisType | ArrayLike | None
_Index: TypeAlias = _IndexItem | tuple[_IndexItem, ...]
_Layout: TypeAlias = Literal["C", "F"] | ndarray

class _Properties(TypedDict):
    name: str
    total_bytes: int
    capability: tuple[int, int]
    multiprocessors: int

_T = TypeVar("_T")

class HostOnlyError(TypeError):
    """No device can do this, and nothing has been changed."""

class DeviceError(RuntimeError):
    """A GPU, its driver or one of its libraries is missing or has failed."""

@disjoint_base
class ndarray:
    """An array on a device, which behaves like numpy.ndarray."""
    def __new__(
        cls,
        shape: ShapeLike,
        dtype: DTypeLike | None = None,
        buffer: Any = None,
        offset: SupportsIndex = 0,
        strides: ShapeLike | None = None,
        order: Order = None,
        *,
        device: DeviceLike | None = None,
    ) -> Self: ...
    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each axis."""
    @shape.setter
    def shape(self, value: ShapeLike) -> None:
        """The extent of each axis."""
    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes between neighbours along each axis."""
    @strides.setter
    def strides(self, value: ShapeLike) -> None:
        """The bytes between neighbours along each axis."""
    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements, a numpy.dtype."""
    @dtype.setter
    def dtype(self, value: DTypeLike) -> None:
        """The type of the elements, a numpy.dtype."""
    @property
    def ndim(self) -> int:
        """The number of axes."""
    @property
    def size(self) -> int:
        """The number of elements."""
    @property
    def itemsize(self) -> int:
        """The bytes of one element."""
    @property
    def nbytes(self) -> int:
        """The bytes of all elements."""
    @property
    def T(self) -> ndarray:
        """A view with the axes reversed."""
    @property
    def mT(self) -> ndarray:
        """A view with the last two axes swapped."""
    @property
    def real(self) -> ndarray:
        """A view of the real part."""
    @real.setter
    def real(self, value: ArrayLike) -> None:
        """A view of the real part."""
    @property
    def imag(self) -> ndarray:
        """A view of the imaginary part."""
    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        """A view of the imaginary part."""
    @property
    def base(self) -> ndarray | None:
        """The array that this is a view of, or None."""
    @property
    def device(self) -> Device:
        """The Device that holds the array."""
    @property
    def _is_scalar(self) -> bool: ...
    _is_weak: bool
    @property
    def _is_pending(self) -> bool: ...
    @property
    def _writeable(self) -> bool: ...
    @_writeable.setter
    def _writeable(self, value: bool) -> None: ...
    @property
    def _version(self) -> int: ...
    @property
    def _was_swapped(self) -> bool: ...
    def _check_writeable(self, name: str, /) -> None: ...
    def _alias(self) -> NDArray[Any]: ...
    def _check_byte_order(self) -> None: ...
    def _tie(self, original: object, /) -> None: ...
    @property
    def _c_contiguous(self) -> bool: ...
    @property
    def _f_contiguous(self) -> bool: ...

    # Shape and dtype
    def astype(
        self,
        dtype: DTypeLike,
        order: Order = "K",
        casting: Casting = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> ndarray:
        """A copy of the array in another dtype."""
    def _reinterpret(
        self, dtype: DTypeLike, shape: ShapeLike, strides: ShapeLike, shift: int, /
    ) -> ndarray: ...
    def resize(self, *new_shape: ShapeLike, refcheck: bool = True) -> None:
        """Change the shape and size in place. New elements are zero."""
    def __setstate__(self, state: tuple[Any, ...], /) -> None: ...
    @property
    def _changes(self) -> int: ...
    def _locate(self) -> tuple[int, int]: ...
    def _cast(self, dtype: DTypeLike, /) -> ndarray: ...
    def copy(self, order: Order = "C") -> ndarray:
        """A copy of the array."""
    @overload
    def reshape(
        self, shape: ShapeLike, /, *, order: Order = "C", copy: bool | None = None
    ) -> ndarray:
        """The same elements in a new shape: a view if possible, else a copy."""
    @overload
    def reshape(
        self, *shape: SupportsIndex, order: Order = "C", copy: bool | None = None
    ) -> ndarray:
        """The same elements in a new shape: a view if possible, else a copy."""
    def ravel(self, order: Order = "C") -> ndarray:
        """The elements on one contiguous axis: a view if possible, else a copy."""
    @overload
    def transpose(self, axes: Sequence[SupportsIndex] | None, /) -> ndarray:
        """A view with the axes permuted; by default, reversed."""
    @overload
    def transpose(self, *axes: SupportsIndex) -> ndarray:
        """A view with the axes permuted; by default, reversed."""

    # Reductions, which are the module's functions
    sum = _core.sum
    prod = _core.prod
    min = _core.min
    max = _core.max
    any = _core.any
    all = _core.all
    argmin = _core.argmin
    argmax = _core.argmax

    # Transfers and conversions
    def get(self, out: NDArray[Any] | None = None, *, blocking: bool = True) -> NDArray[Any]:
        """Return a writable NumPy copy, as gpuarr.asnumpy does."""
    def item(self, *index: SupportsIndex | tuple[SupportsIndex, ...]) -> Any:
        """Return one element as a Python number: the only one, the one at a flat index, or the one
        at an index for each axis."""
    def tolist(self) -> Any:
        """Return the elements as nested lists of Python numbers."""
    def tobytes(self, order: Order = "C") -> bytes:
        """Return the elements' bytes, in C or Fortran order."""
    def to_device(self, device: DeviceLike, /, *, stream: None = None) -> ndarray:
        """Return a copy on another device, or the array itself if it is already there."""
    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]: ...
    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any
    ) -> Any: ...
    if sys.version_info >= (3, 12):
        def __buffer__(self, flags: int, /) -> memoryview: ...
        def __release_buffer__(self, buffer: memoryview, /) -> None: ...
    def __bool__(self) -> bool: ...
    __trunc__ = _scalars.truncate
    def __int__(self) -> int: ...
    def __index__(self) -> int: ...
    def __float__(self) -> float: ...
    def __complex__(self) -> complex: ...
    __hash__: ClassVar[None]  # type: ignore[assignment]
    def __format__(self, format_spec: str, /) -> str: ...

    # Indexing
    def __len__(self) -> int: ...
    def __contains__(self, value: object, /) -> bool: ...
    def __iter__(self) -> Iterator[ndarray]: ...
    def __getitem__(self, key: _Index, /) -> ndarray: ...
    def __setitem__(self, key: _Index, value: ArrayLike, /) -> None: ...

    # Operators
    def __neg__(self) -> ndarray: ...
    def __pos__(self) -> ndarray: ...
    def __abs__(self) -> ndarray: ...
    def __invert__(self) -> ndarray: ...
    def __eq__(self, other: object, /) -> ndarray: ...  # type: ignore[override]
    def __ne__(self, other: object, /) -> ndarray: ...  # type: ignore[override]
    def __lt__(self, other: ArrayLike, /) -> ndarray: ...
    def __le__(self, other: ArrayLike, /) -> ndarray: ...
    def __gt__(self, other: ArrayLike, /) -> ndarray: ...
    def __ge__(self, other: ArrayLike, /) -> ndarray: ...
    def __add__(self, other: ArrayLike, /) -> ndarray: ...
    def __radd__(self, other: ArrayLike, /) -> ndarray: ...
    def __iadd__(self, other: ArrayLike, /) -> ndarray: ...
    def __sub__(self, other: ArrayLike, /) -> ndarray: ...
    def __rsub__(self, other: ArrayLike, /) -> ndarray: ...
    def __isub__(self, other: ArrayLike, /) -> ndarray: ...
    def __mul__(self, other: ArrayLike, /) -> ndarray: ...
    def __rmul__(self, other: ArrayLike, /) -> ndarray: ...
    def __imul__(self, other: ArrayLike, /) -> ndarray: ...
    def __matmul__(self, other: ArrayLike, /) -> ndarray: ...
    def __rmatmul__(self, other: ArrayLike, /) -> ndarray: ...
    def __imatmul__(self, other: ArrayLike, /) -> ndarray: ...
    def __truediv__(self, other: ArrayLike, /) -> ndarray: ...
    def __rtruediv__(self, other: ArrayLike, /) -> ndarray: ...
    def __itruediv__(self, other: ArrayLike, /) -> ndarray: ...
    def __floordiv__(self, other: ArrayLike, /) -> ndarray: ...
    def __rfloordiv__(self, other: ArrayLike, /) -> ndarray: ...
    def __ifloordiv__(self, other: ArrayLike, /) -> ndarray: ...
    def __mod__(self, other: ArrayLike, /) -> ndarray: ...
    def __rmod__(self, other: ArrayLike, /) -> ndarray: ...
    def __imod__(self, other: ArrayLike, /) -> ndarray: ...
    def __pow__(self, other: ArrayLike, mod: None = None, /) -> ndarray: ...
    def __rpow__(self, other: ArrayLike, mod: None = None, /) -> ndarray: ...
    def __ipow__(self, other: ArrayLike, /) -> ndarray: ...  # type: ignore[misc]
    def __lshift__(self, other: ArrayLike, /) -> ndarray: ...
    def __rlshift__(self, other: ArrayLike, /) -> ndarray: ...
    def __ilshift__(self, other: ArrayLike, /) -> ndarray: ...
    def __rshift__(self, other: ArrayLike, /) -> ndarray: ...
    def __rrshift__(self, other: ArrayLike, /) -> ndarray: ...
    def __irshift__(self, other: ArrayLike, /) -> ndarray: ...
    def __and__(self, other: ArrayLike, /) -> ndarray: ...
    def __rand__(self, other: ArrayLike, /) -> ndarray: ...
    def __iand__(self, other: ArrayLike, /) -> ndarray: ...
    def __or__(self, other: ArrayLike, /) -> ndarray: ...
    def __ror__(self, other: ArrayLike, /) -> ndarray: ...
    def __ior__(self, other: ArrayLike, /) -> ndarray: ...
    def __xor__(self, other: ArrayLike, /) -> ndarray: ...
    def __rxor__(self, other: ArrayLike, /) -> ndarray: ...
    def __ixor__(self, other: ArrayLike, /) -> ndarray: ...
    def __divmod__(self, other: ArrayLike, /) -> tuple[ndarray, ndarray]: ...
    def __rdivmod__(self, other: ArrayLike, /) -> tuple[ndarray, ndarray]: ...

    # Added by gpuarr._namespace
    __copy__ = _methods.copy
    __deepcopy__ = _methods.copy
    @overload
    def __round__(self, ndigits: None = None) -> int: ...
    @overload
    def __round__(self, ndigits: SupportsIndex) -> ndarray: ...
    clip = _clipping.clip_method
    conj = _methods.conjugate
    conjugate = _methods.conjugate
    diagonal = _diagonals.diagonal
    dot = _contractions.dot
    fill = _methods.fill
    flatten = _methods.flatten
    mean = _moments.mean  # type: ignore[has-type]  # decorated, within an import cycle
    round = _rounding.round
    squeeze = _reshaping.squeeze
    std = _moments.std
    swapaxes = _transposing.swapaxes
    trace = _diagonals.trace
    var = _moments.var
    __array_priority__: ClassVar[float]
    @classmethod
    def __class_getitem__(cls, item: Any, /) -> GenericAlias: ...
    def __array_finalize__(self, parent: Any, /) -> None: ...
    def __array_wrap__(
        self, array: Any, context: Any = None, return_scalar: bool = False, /
    ) -> Any: ...
    __dask_tokenize__ = _tokens.token
    @property
    def flags(self) -> Flags:
        """How an array lies in memory. Only `writeable` can be set."""
    @property
    def flat(self) -> Any:
        """The elements as one sequence. Values assigned to it repeat to fill it."""
    @flat.setter
    def flat(self, value: ArrayLike) -> None:
        """The elements as one sequence. Values assigned to it repeat to fill it."""
    @property
    def data(self) -> memoryview:
        """A memoryview of the elements. It follows writes to the array, and its writes come
        back."""
    @property
    def ctypes(self) -> Any:
        """The elements' address on the host, and the shape and strides, for calls through
        ctypes."""
    @property
    def __array_interface__(self) -> dict[str, Any]: ...
    @property
    def __numpy_dtype__(self) -> np.dtype[Any]: ...
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...
    __array_function__ = _dispatch.array_function
    __array_namespace__ = _array_api.array_namespace
    __dlpack__ = _dlpack.to_dlpack
    __dlpack_device__ = _dlpack.dlpack_device
    def __ceil__(self) -> int: ...
    def __floor__(self) -> int: ...
    argpartition = _functions.argpartition
    argsort = _functions.argsort
    byteswap = _memory.byteswap
    choose = _choosing.choose
    compress = _taking.compress_method
    cumprod = _cumulative.cumprod
    cumsum = _cumulative.cumsum
    dump = _pickling.dump
    dumps = _pickling.dumps
    getfield = _in_place.getfield
    nonzero = _nonzero.nonzero
    partition = _functions.partition_in_place
    put = _taking.put_method
    repeat = _taking.repeat
    searchsorted = _sorted.searchsorted
    setfield = _in_place.setfield
    setflags = _flags.setflags
    sort = _functions.sort_in_place
    take = _taking.take
    tofile = _files.tofile
    view = _memory.view

@final
class ufunc:
    """The type of the elementwise functions, such as gpuarr.add and gpuarr.exp."""
    @property
    def __name__(self) -> str: ...
    @property
    def nin(self) -> int:
        """The number of inputs."""
    @property
    def nout(self) -> int:
        """The number of outputs."""
    @property
    def _scans(self) -> bool: ...
    @property
    def _folds(self) -> bool: ...
    @property
    def _is_logical(self) -> bool: ...
    @property
    def nargs(self) -> int:
        """The number of inputs and outputs."""
    @property
    def identity(self) -> Any:
        """The value that leaves others unchanged, or None."""
    @property
    def ntypes(self) -> int:
        """The number of NumPy's loops."""
    @property
    def types(self) -> list[str]:
        """The dtypes of each of NumPy's loops."""
    @property
    def signature(self) -> None:
        """None, since it works element by element."""
    @property
    def resolve_dtypes(self) -> Callable[..., tuple[np.dtype[Any], ...]]:
        """Finds the dtypes that a call would use."""
    def __call__(
        self,
        *operands: ArrayLike,
        out: ndarray | tuple[ndarray | None, ...] | None = None,
        where: ArrayLike = True,
        casting: Casting = "same_kind",
        order: Order = "K",
        dtype: DTypeLike | None = None,
        subok: bool = True,
        signature: str | tuple[DTypeLike | None, ...] | None = None,
    ) -> ndarray: ...

    # Added by gpuarr._namespace
    __signature__: Signature | None
    accumulate = _ufunc_methods.accumulate
    at = _ufunc_at.at
    outer = _ufunc_methods.outer
    reduce = _ufunc_methods.reduce
    reduceat = _ufunc_methods.reduceat

ufuncs: dict[str, ufunc]

# Creation and transfers
def asarray(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    like: ArrayLike | None = None,
    blocking: bool = True,
) -> ndarray:
    """Convert to a device array, as numpy.asarray does."""

def asnumpy(
    x: ArrayLike, out: NDArray[Any] | None = None, *, blocking: bool = True
) -> NDArray[Any]:
    """Return a writable NumPy copy of a device array, or of host data."""

def pinned_bytes(count: int, /) -> NDArray[np.uint8]: ...
def upload_rows(block: ndarray, source: NDArray[Any] | tuple[int, int, int], /) -> None: ...
def empty(
    shape: ShapeLike, dtype: DTypeLike, layout: _Layout, device: DeviceLike | None, /
) -> ndarray:
    """Unset memory. The layout is 'C', 'F' or an array whose order of axes to follow."""

def full(
    shape: ShapeLike,
    value: ArrayLike,
    dtype: DTypeLike,
    layout: _Layout,
    device: DeviceLike | None,
    /,
) -> ndarray:
    """One value everywhere, lazily."""

def positions(
    shape: ShapeLike, start: int, steps: Sequence[int], device: DeviceLike | None, /
) -> ndarray: ...
def broadcast_to(x: ndarray, shape: ShapeLike, /) -> ndarray:
    """A read-only view in a larger shape."""

def adopt_scalar(scalar: np.generic, device: DeviceLike | None, /) -> Any: ...
def arrays_among(values: object, /) -> list[Any]: ...

@final
class Function:
    def __new__(
        cls,
        function: Callable[..., Any],
        twin: Callable[..., Any] = ...,
        name: str = ...,
        element_time: float = ...,
        multiplies: bool = ...,
        home: dict[str, Any] = ...,
        holders: int = ...,
        numpys: Callable[..., Any] | None = ...,
        parameters: tuple[str, ...] = ...,
        shortcut: str | None = ...,
    ) -> Self: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __get__(self, instance: object, owner: type | None = None, /) -> Any: ...

def retyped(x: ndarray, kind: type, parent: object, is_new: bool = False, /) -> ndarray: ...
def strip(x: _T, /) -> _T: ...
def last_change() -> object: ...
def bind_philox(capsule: object, stream: np.ndarray[Any, Any], /) -> None: ...

@final
class Amended:
    def __new__(
        cls, function: Callable[..., Any], amend: Callable[[Any, tuple[Any, ...]], Any], /
    ) -> Self: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __get__(self, instance: object, owner: type | None = None, /) -> Any: ...

@final
class Viewing:
    def __new__(
        cls, numpys: Callable[..., Any], ours: Callable[..., Any], keyword: str = ..., /
    ) -> Self: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __get__(self, instance: object, owner: type | None = None, /) -> Any: ...

@final
class Account:
    def __new__(cls, *args: object, **kwargs: object) -> Self: ...
    def __pos__(self) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...
    def totals(self) -> tuple[tuple[float, ...], tuple[int, ...]]: ...

gates: dict[str, Any]
counterparts: dict[int, object]

def prepare_fork(id: int, /) -> None: ...
def finish_fork(id: int, is_child: bool, /) -> None: ...
def call_as_fallback(function: Callable[..., Any], /, *args: Any) -> Any: ...
def is_from_extension(kind: type, /) -> bool: ...
def must_cross(value: object, /) -> bool: ...
def call_outermost(function: Callable[..., Any], /, *args: Any) -> Any: ...

@final
class DrawMethod:
    def __new__(
        cls,
        function: Callable[..., Any],
        name: str,
        philox: type,
        for_caller: Callable[[Any, ndarray], Any],
    ) -> Self: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __get__(self, instance: object, owner: type | None = None, /) -> Any: ...

def is_alias(host: object, /) -> bool: ...
def forget_callers() -> None: ...
def real_scalar(x: Any, /) -> Any: ...
def lazy_scalar(x: Any, /) -> Any: ...
def as_scalar(x: ndarray, /) -> ndarray: ...

# Computation
@overload
def where(condition: ArrayLike, /) -> tuple[ndarray, ...]:
    """x where the condition holds, and y elsewhere. Without those two, nonzero(condition)."""

@overload
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> ndarray:
    """x where the condition holds, and y elsewhere. Without those two, nonzero(condition)."""

def matmul(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: ndarray | None = None,
    *,
    casting: Casting = "same_kind",
    order: Order = "K",
    dtype: DTypeLike | None = None,
) -> ndarray:
    """The matrix product, as numpy.matmul."""

def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """The sum, over the given axes, as numpy.sum."""

def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """The product, over the given axes, as numpy.prod."""

def min(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """The smallest element, over the given axes, as numpy.min."""

def max(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> ndarray:
    """The largest element, over the given axes, as numpy.max."""

def any(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Whether any element is true, over the given axes, as numpy.any."""

def all(
    a: ArrayLike,
    axis: Axes = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Whether every element is true, over the given axes, as numpy.all."""

def argmin(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: ndarray | None = None,
    *,
    keepdims: bool = False,
) -> ndarray:
    """The first place of the minimum, over the given axes, as numpy.argmin."""

def argmax(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: ndarray | None = None,
    *,
    keepdims: bool = False,
) -> ndarray:
    """The first place of the maximum, over the given axes, as numpy.argmax."""

# The engine
def evaluate(*arrays: ndarray) -> None:
    """Starts computing the arrays."""

def wait(x: _T) -> _T:
    """Compute the arrays in x and all pending writes, block until idle, and return x."""

def synchronize() -> None:
    """Computes the pending arrays of every device, and blocks."""

def explain(x: ndarray, /) -> str:
    """Describes the launches that would compute x."""

def kernel_sources(x: ndarray, /) -> list[str]: ...
def share(x: ndarray, /) -> int: ...
def counters() -> dict[str, int]: ...
def reset_counters() -> None: ...
def peek(x: ndarray, /) -> ndarray | None: ...
def entered_device() -> Device | None: ...
def replace_entered_device(device: Device, /) -> None: ...

class DeviceBlock:
    def __enter__(self) -> Self: ...
    def __exit__(self, /, *exception: object) -> None: ...

class ProfileBlock:
    # (name, device, seconds, bytes, reason, compiled) of each launch, in a subclass's slot
    _rows: list[tuple[str, int, float, int, str, bool]]
    def __enter__(self) -> Self: ...
    def __exit__(self, /, *exception: object) -> None: ...

def checks_float_errors() -> bool: ...
def keep_dropped_work(enabled: bool, /) -> bool: ...
def general_sources() -> list[str]: ...
def set_budgets(**limits: int) -> dict[str, int]: ...
def fail_allocations(skip: int, count: int, /) -> int: ...

# Events. A mark is one recording of one
def record_mark(device: Device | None, keeps_time: bool, /) -> object: ...
def is_mark_reached(mark: object, /) -> bool: ...
def wait_for_mark(mark: object, /) -> None: ...
def follow_mark(device: Device | None, mark: object, /) -> None: ...
def milliseconds_between(start: object, end: object, /) -> float: ...
def synchronize_device(device: Device | None, /) -> None: ...
def is_device_done(device: Device | None, /) -> bool: ...

# Devices, each known by a number once it is open
def set_hook(name: str, function: Callable[..., object], /) -> None: ...
def note_default_device(id: int | None, /) -> None: ...
def open_cpu() -> int: ...
def open_cuda(index: int, /) -> int: ...
def start_compiling(index: int, takes_all: bool, /) -> None: ...
def finish_compiling() -> int: ...
def cuda_count() -> int: ...
def cuda_properties(index: int, /) -> _Properties: ...
def cuda_bandwidth(index: int, /) -> float: ...
def cuda_version(library: str, /) -> tuple[int, int]: ...
def memory_info(number: int, /) -> tuple[int, int]: ...
def trim(number: int, /) -> None: ...
def set_memory_limit(number: int, limit: int | None, /) -> None:
    """Cap a device's memory; None lifts it."""

def run_routine(
    name: str,
    device: DeviceLike | None,
    inputs: tuple[ndarray, ...],
    outputs: tuple[ndarray, ...],
    numbers: tuple[int | float, ...],
    /,
) -> int: ...
def apply(
    name: str,
    dtype: DTypeLike,
    device: DeviceLike | None,
    operands: tuple[ndarray | np.generic, ...],
    /,
) -> ndarray: ...
def strided(x: ndarray, shape: ShapeLike, strides: ShapeLike, writeable: bool, /) -> ndarray: ...
def gather(x: ndarray, offsets: ndarray, /) -> ndarray: ...
def scatter(x: ndarray, offsets: ndarray, values: ndarray, combine: str, /) -> None: ...
def scan(
    ufunc: ufunc, x: ndarray, axis: int, starts: ndarray | None, dtype: DTypeLike, /
) -> ndarray: ...
def join(whole: ndarray, pieces: list[ndarray], axis: int, /) -> ndarray: ...
def joined(model: ndarray, pieces: list[ndarray], axis: int, /) -> ndarray: ...
def joined_plainly(pieces: list[Any], axis: object, is_new: bool, /) -> ndarray | None: ...
def roll(x: ndarray, shift: int, axis: int, /) -> ndarray:
    """A copy that is rolled forward along one axis."""

def find_true(mask: ndarray, /) -> ndarray: ...
def find_positions(indices: tuple[ndarray, ...], extents: tuple[int, ...], /) -> list[ndarray]: ...
def winners_among(
    positions: tuple[ndarray, ...], extents: tuple[int, ...], /
) -> ndarray | None: ...
def last_occurrences(positions: ndarray, extent: int, /) -> ndarray: ...
def assign_where(x: ndarray, mask: ndarray, values: ndarray, /) -> None: ...
def search(ordered: ndarray, values: ndarray, right: bool, /) -> ndarray: ...
def reduce(
    ufunc: ufunc,
    x: ndarray,
    axis: int | tuple[int, ...] | None,
    dtype: DTypeLike,
    keepdims: bool,
    /,
) -> ndarray: ...

# Users' kernels
@disjoint_base
class Kernel:
    def __init__(
        self,
        source: str,
        expression: str,
        label: str,
        options: tuple[str, ...],
        is_elementwise: bool,
        reads_files: bool,
        /,
    ) -> None: ...
    def __call__(
        self,
        grid: ShapeLike,
        block: ShapeLike,
        args: tuple[Any, ...] | list[Any],
        shared_memory: SupportsIndex = ...,
        *,
        shared_mem: SupportsIndex = ...,
    ) -> None: ...
    def _allow_shared(self, size: SupportsIndex, /) -> int: ...
    def _default_shared(self) -> int: ...
    def _load(self, device: DeviceLike | None, /) -> None: ...

# Memory that other libraries see
def adopt(
    owner: object,
    address: int,
    dtype: np.dtype[Any],
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    device: Device,
    writeable: bool,
    /,
) -> ndarray: ...
def pack_dlpack(
    owner: object,
    address: int,
    place: tuple[int, int],
    element: tuple[int, int],
    shape: tuple[int, ...],
    steps: tuple[int, ...],
    flags: int | None,
    drained: Device | None,
    /,
) -> Any: ...
def unpack_dlpack(
    capsule: object, /
) -> tuple[
    object, int, tuple[int, int], tuple[int, int, int], tuple[int, ...], tuple[int, ...] | None, int
]: ...
def lend_to_any_stream(x: ndarray, /) -> None: ...
def cuda_stream(device: Device, /) -> int: ...
def order_streams(device: Device, earlier: int, later: int, /) -> None: ...
def locate_pointer(address: int, /) -> int | None: ...
def watch_transfers(enabled: bool, /) -> None: ...
def run_on_host(
    name: str,
    function: Callable[..., object],
    inputs: tuple[ndarray, ...],
    outputs: tuple[ndarray, ...],
    /,
) -> None: ...
def first_change(
    probes: tuple[Callable[[], object], ...], answers: tuple[object, ...], start: int, /
) -> int: ...
def holds(owner: list[Any] | dict[Any, Any], items: tuple[object, ...], /) -> bool: ...
def has_keys(owner: type | dict[Any, Any], keys: tuple[object, ...], /) -> bool: ...
def same_bytes(a: NDArray[Any], b: NDArray[Any], /) -> bool: ...

@final
class Recording:
    def __new__(cls, device: Device, /) -> Recording: ...
    def transfer(self, x: ndarray, is_upload: bool, /) -> NDArray[Any]: ...
    def keep(self, x: ndarray, /) -> bool: ...
    def finish(self) -> None: ...
    def set_parameters(self, task: int, values: tuple[bytes | None, ...], /) -> None: ...
    def replay(self) -> None: ...
    def make_way(self, x: ndarray, /) -> None: ...
    def wait(self) -> None: ...
    def count_writes(self, x: ndarray, /) -> int: ...
    def tasks(self) -> list[tuple[str, list[int]]]: ...
