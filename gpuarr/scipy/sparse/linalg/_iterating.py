"""What the iterative solvers share: their operands, and running ahead of their stopping tests.

To read a norm at each iteration would leave the GPU idle half of the time. So a solver is a
generator of steps, which never waits, and a loop that judges them. Several steps are queued for
each wait, and those after the one that passes the test are dropped.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core, _ufuncs
from gpuarr._compose._dtypes import is_device_dtype
from gpuarr._compose._operands import cast, on_device, on_host, squared_magnitudes
from gpuarr._compose._templates import launch
from gpuarr._core import ndarray
from gpuarr.scipy._serving import require_supported, require_valid
from gpuarr.scipy.sparse.linalg._operators import (
    LinearOperator,
    aslinearoperator,
    plain_product,
    unchecked_product,
)

_State = TypeVar("_State")

Product: TypeAlias = Callable[[ndarray], ndarray]
Steps: TypeAlias = Iterator[tuple[_State, Sequence[ndarray]]]  # each with real scalars of one dtype

# Steps for each wait: at first, and at most. They read no more than so many elements in all, which
# bounds both the work that is dropped and the vectors that are kept.
_FIRST_STRIDE = 14
_LONGEST_STRIDE = 56
_ELEMENTS_AHEAD = 2**27
_VECTORS_A_STEP = 8

_COLLECTED = 7  # by a launch of collecting.cuh's kernel


def stride_for(*operators: LinearOperator) -> int:
    """It is 1 where extra steps would show: in a user's function, or as floating-point errors."""
    cost = sum(x._cost() for x in operators) + _VECTORS_A_STEP * max(operators[0].shape)
    if _core.checks_float_errors():
        return 1
    return int(min(max(_ELEMENTS_AHEAD / cost, 1), _LONGEST_STRIDE))


def _read(scalars: list[ndarray]) -> NDArray[np.float64]:
    """In one transfer. A join would take a launch for each, or a kernel for each count."""
    device = scalars[0].device
    if len(scalars) == 1 or device.kind == "cpu":
        return np.array([scalar.item() for scalar in scalars])
    padded = scalars + scalars[:1] * (-len(scalars) % _COLLECTED)
    collected = _core.empty(len(padded), scalars[0].dtype, "C", device)
    for start in range(0, len(padded), _COLLECTED):
        some = padded[start : start + _COLLECTED]
        launch("collecting::scalars", (1, 32), some, [collected], (), [start])
    return collected.get()[: len(scalars)].astype(np.float64)


def read_ahead(steps: Steps[_State], stride: int) -> Iterator[tuple[_State, list[float]]]:
    """The same steps, with their scalars on the host."""
    count = min(stride, _FIRST_STRIDE)
    while queued := list(itertools.islice(steps, count)):
        values = _read([scalar for _, some in queued for scalar in some]).reshape(len(queued), -1)
        yield from zip((state for state, _ in queued), values.tolist(), strict=True)
        count = min(stride, 2 * count)
        del queued


def dot(a: ndarray, b: ndarray) -> ndarray:
    return (a.conj() * b if a.dtype.kind == "c" else a * b).sum()


def squared_norm(a: ndarray) -> ndarray:
    return (squared_magnitudes(a) if a.dtype.kind == "c" else a * a).sum()


def normalized(a: ndarray) -> tuple[ndarray, ndarray]:
    """A unit vector, or zeros for zeros, and the norm."""
    norm = _ufuncs.sqrt(squared_norm(a))
    return a * _core.where(norm > 0, 1 / norm, 1), norm


def working_dtype(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    return np.result_type(*(x if x.char in "fdFD" else np.float64 for x in dtypes))


def as_operator(A: Any) -> LinearOperator:
    operator = aslinearoperator(A)
    require_supported(isinstance(operator, LinearOperator) and len(operator.shape) == 2)
    require_supported(operator.dtype is not None and is_device_dtype(np.dtype(operator.dtype)))
    require_supported(min(operator.shape) > 0)
    return operator  # type: ignore[no-any-return]


def product_in(dtype: np.dtype[Any], operator: LinearOperator) -> Product:
    multiply = plain_product(operator)

    def product(x: ndarray) -> ndarray:
        result = on_device(multiply(x), x)
        return result if result.dtype == dtype else result.astype(dtype, casting="same_kind")

    return product


def as_vector(value: Any, length: int) -> ndarray:
    array = on_device(np.asarray(value) if isinstance(value, np.matrix) else value)
    require_valid(array.shape in ((length,), (length, 1)))
    return array.reshape(length)


def iteration_limit(given: Any, default: int) -> int:
    limit = default if given is None else on_host(given)
    require_supported(isinstance(limit, int | np.integer) and limit > 0)
    return int(limit)


class System(NamedTuple):
    """A x = b, with all in one dtype. `M` is None where there is no preconditioner."""

    A: Product
    M: Product | None
    b: ndarray
    b_norm: float
    x: ndarray  # the first guess, in an array of its own
    starts_at_zero: bool
    stride: int

    def first_residual(self) -> ndarray:
        return self.b.copy() if self.starts_at_zero else self.b - self.A(self.x)

    def preconditioned(self, vector: ndarray) -> ndarray:
        return vector if self.M is None else self.M(vector)

    def tolerance(self, rtol: Any, atol: Any) -> float:
        require_valid(atol is not None and not isinstance(atol, str) and not atol < 0)
        return max(float(atol), float(rtol) * self.b_norm)


def square_system(A: Any, b: Any, x0: Any, M: Any, callback: object) -> System:
    operators = [as_operator(A)]
    shape = operators[0].shape
    if M is None and hasattr(A, "psolve"):
        M = LinearOperator(shape, A.psolve, dtype=operators[0].dtype)
    if M is not None:
        operators.append(as_operator(M))
    require_valid(shape[0] == shape[1] and operators[-1].shape == shape)
    require_valid(not isinstance(x0, str) or x0 == "Mb")
    b = as_vector(b, shape[0])
    dtype = working_dtype(np.dtype(operators[0].dtype), b.dtype)
    b = cast(b, dtype)
    operators = [operator._for_solver(dtype) for operator in operators]
    multiply, *precondition = (product_in(dtype, operator) for operator in operators)
    stride = stride_for(*operators) if callback is None else 1
    if stride > 1:  # so no code of the user's will run
        multiply = unchecked_product(operators[0], dtype) or multiply
    if x0 is None:
        x = _core.full(b.shape, 0, dtype, "C", b.device)
    elif isinstance(x0, str):
        x = (precondition[0](b.copy()) if precondition else b).copy()
    else:
        x = as_vector(x0, shape[0]).astype(dtype)
    return System(
        A=multiply,
        M=precondition[0] if precondition else None,
        b=b,
        b_norm=float(squared_norm(b)) ** 0.5,
        x=x,
        starts_at_zero=x0 is None or not x.any(),
        stride=stride,
    )
