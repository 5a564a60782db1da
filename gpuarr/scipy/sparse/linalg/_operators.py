"""Linear operators. They are SciPy's by class, so that all its solvers take them."""

from __future__ import annotations

import functools
import numbers
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from gpuarr import _core
from gpuarr._compose._operands import cast, on_device, on_host
from gpuarr._core import ndarray
from gpuarr._exchange._fallback import LARGE, call_on_host, fits_device
from gpuarr._joining._concatenating import stack
from gpuarr._runtime._warnings import HostFallbackWarning, warn
from gpuarr.scipy.sparse._classes import csr_array
from gpuarr.scipy.sparse._products import frozen_product
from gpuarr.scipy.sparse.linalg._shapes import check_operand, stacked, transposed

_SciPys: Any = scipy.sparse.linalg.LinearOperator

_ADJOINT_OF = {"matvec": "rmatvec", "rmatvec": "matvec", "matmat": "rmatmat", "rmatmat": "matmat"}


def is_resident(matrix: Any) -> bool:
    """Whether a dense or sparse matrix is on a device."""
    return isinstance(matrix, ndarray) or isinstance(getattr(matrix, "data", None), ndarray)


def _as_array(x: Any) -> Any:
    return x if hasattr(x, "shape") else on_device(x)


def _call_with(function: Callable[[Any], Any], x: Any, takes_device: bool) -> Any:
    """Where the function needs a copy of its operand, what it writes to that is copied back."""
    if isinstance(x, ndarray) == takes_device:
        return function(x)
    if takes_device:
        copy = on_device(x)
        version = copy._version
        result = function(copy)
        if copy._version != version and x.flags.writeable:
            x[...] = copy.get()
        return result
    return call_on_host(function, (x,), {})


class LinearOperator(_SciPys):  # type: ignore[misc]
    """SciPy's LinearOperator, whose functions get and give device arrays.

    Call it with ``(shape, matvec, rmatvec=None, matmat=None, dtype=None, rmatmat=None)``, or derive
    a class with `_matvec` or `_matmat`. A function that refuses its first device array is given
    NumPy's from then on. The product with one of NumPy's arrays is NumPy's too.
    """

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls is LinearOperator:
            is_plain = (
                np.size(args[0] if args else kwargs.get("shape", ())) == 2 and "xp" not in kwargs
            )
            return object.__new__(_FromFunctions) if is_plain else _SciPys(*args, **kwargs)
        if cls._matvec is LinearOperator._matvec and cls._matmat is LinearOperator._matmat:
            warn(RuntimeWarning("a subclass should implement at least _matvec or _matmat"))
        return object.__new__(cls)

    def _for_solver(self, dtype: np.dtype[Any]) -> LinearOperator:
        """The same operator for many products with such vectors: its matrices are uploaded."""
        return self

    def _cost(self) -> float:
        """The elements that a product reads. Infinite where a user's code would notice one."""
        return np.inf

    def _apply(self, name: str, x: Any) -> Any:
        """Calls the user's function for one of the four products, with the arrays that it takes."""
        function = getattr(self, f"_{name}")
        takes_device = self.__dict__.setdefault("_takes_device", {})
        if name in takes_device:
            return _call_with(function, x, takes_device[name])
        try:
            result = _call_with(function, x, True)
        except MemoryError:
            raise
        except Exception as refusal:  # compiled code refuses in many ways
            try:
                result = _call_with(function, x, False)
            except Exception:
                raise refusal from refusal.__cause__
            takes_device[name] = False
        if not takes_device.setdefault(name, True) and isinstance(x, ndarray) and x.size > LARGE:
            warn(HostFallbackWarning(f"this {name} refuses device arrays, so it runs on the host"))
        return result

    def _product(self, name: str, x: Any) -> Any:
        """The result is the same kind of array as the operand."""
        result = self._apply(name, x)
        if isinstance(x, ndarray):
            return on_device(result, x)
        return result.get() if isinstance(result, ndarray) else np.asarray(result)

    def _multiply(self, name: str, given: Any) -> Any:
        x = _as_array(given)
        if not (isinstance(x, ndarray) or fits_device(x)):
            return getattr(super(), name)(x)  # np.matrix, sparse or a mistake
        rows, columns = self.shape[:-3:-1] if name[0] == "r" else self.shape[-2:]
        is_vector = name.endswith("vec")
        if x.ndim != (1 if is_vector else 2) or x.shape[0] != columns:
            check_operand(self.shape, name, x.shape)
        if not is_vector:
            return self._product(name, x)
        if x.shape == (columns, 1):
            return self._multiply(name, x[:, 0])[..., None]
        result, shape = self._product(name, x), (*self.shape[:-2], rows)
        if x.ndim > 1:
            shape = np.broadcast_shapes(shape, (*x.shape[:-1], rows))
        return result if result.shape == shape else result.reshape(shape)

    def matvec(self, x: Any) -> Any:
        """Return the product with a vector, of shape (N,) or (N, 1)."""
        return self._multiply("matvec", x)

    def rmatvec(self, x: Any) -> Any:
        """Return the adjoint's product with a vector, of shape (M,) or (M, 1)."""
        return self._multiply("rmatvec", x)

    def matmat(self, X: Any) -> Any:
        """Return the product with a matrix."""
        return self._multiply("matmat", X)

    def rmatmat(self, X: Any) -> Any:
        """Return the adjoint's product with a matrix."""
        return self._multiply("rmatmat", X)

    def _overrides(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(LinearOperator, name)

    def _matvec(self, x: Any) -> Any:
        return self.matmat(_as_column(x))[..., 0]

    def _matmat(self, X: Any) -> Any:
        return _by_columns(self.matvec, X)

    def _rmatvec(self, x: Any) -> Any:
        if self._overrides("_adjoint"):
            return self.H.matvec(x)
        if self._overrides("_rmatmat"):
            return self.rmatmat(_as_column(x))[..., 0]
        raise NotImplementedError("rmatvec is not defined")

    def _rmatmat(self, X: Any) -> Any:
        return self.H.matmat(X) if self._overrides("_adjoint") else _by_columns(self.rmatvec, X)

    def _adjoint(self) -> LinearOperator:
        return _Adjoint(self.dtype, transposed(self.shape), self)

    def _transpose(self) -> LinearOperator:
        return _Transpose(self.dtype, transposed(self.shape), self)

    def dot(self, x: Any) -> Any:
        """Return the product with an operator, a number, a vector or a matrix."""
        if np.isscalar(x):
            # Versions of SciPy promote the number differently.
            model = scipy.sparse.linalg.aslinearoperator(np.empty((1, 1), self.dtype)) * x
            return _Scaled(model.dtype, self.shape, self, x)
        if not isinstance(x, _SciPys):
            x = _as_array(x)
            return self.matvec(x) if x.ndim == 1 else self.matmat(x)
        if self.shape[-1] != x.shape[-2]:
            raise ValueError(f"cannot multiply {self} and {x}: shape mismatch")
        shape = stacked(self.shape, x.shape, self.shape[-2], x.shape[-1])
        return _Product(np.result_type(self.dtype, x.dtype), shape, self, aslinearoperator(x))

    def rdot(self, x: Any) -> Any:
        """Return the product with `x` on the left."""
        if np.isscalar(x):
            return self.dot(x)
        if isinstance(x, _SciPys):
            return aslinearoperator(x).dot(self)
        x = _as_array(x)
        return self.T.matvec(x) if x.ndim == 1 else _flipped(self.T.matmat(_flipped(x)))

    __rmul__ = rdot

    def __truediv__(self, divisor: Any) -> Any:
        if not np.isscalar(divisor):
            raise ValueError("Can only divide a linear operator by a scalar.")
        return self.dot(1.0 / divisor)  # type: ignore[operator]

    def __neg__(self) -> Any:
        return self.dot(-1)

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, _SciPys):
            return NotImplemented
        if self.shape[-2:] != other.shape[-2:]:
            raise ValueError(f"cannot add {self} and {other}: shape mismatch")
        dtype = np.result_type(self.dtype, other.dtype)
        shape = stacked(self.shape, other.shape, *self.shape[-2:])
        return _Sum(dtype, shape, self, aslinearoperator(other))

    def __pow__(self, exponent: Any) -> Any:
        if not np.isscalar(exponent):
            return NotImplemented
        if self.shape[-2] != self.shape[-1]:
            raise ValueError(f"only a square operator has powers, not {self}")
        if not isinstance(exponent, numbers.Integral) or exponent < 0:
            raise ValueError(f"the exponent must be a non-negative integer, not {exponent!r}")
        return _Power(self.dtype, self.shape, self, exponent)


def _as_column(x: Any) -> Any:
    return x if isinstance(x, np.matrix) else x[..., None]


def _flipped(matrix: Any) -> Any:
    return matrix.mT if matrix.ndim > 2 else matrix.T


def _by_columns(product: Callable[[Any], Any], matrix: Any) -> Any:
    plain = np.asarray(matrix) if isinstance(matrix, np.matrix) else matrix
    columns = [product(plain[..., index]) for index in range(plain.shape[-1])]
    return (stack if isinstance(matrix, ndarray) else np.stack)(columns, axis=-1)


class _FromFunctions(LinearOperator):
    def __init__(
        self,
        shape: Any,
        matvec: Any,
        rmatvec: Any = None,
        matmat: Any = None,
        dtype: Any = None,
        rmatmat: Any = None,
    ) -> None:
        super().__init__(dtype, shape)
        self.args = ()
        self._functions = {
            "matvec": matvec,
            "rmatvec": rmatvec,
            "matmat": matmat,
            "rmatmat": rmatmat,
        }
        self._init_dtype()

    def _matvec(self, x: Any) -> Any:
        return self._functions["matvec"](x)

    def _rmatvec(self, x: Any) -> Any:
        if self._functions["rmatvec"] is None:
            raise NotImplementedError("rmatvec is not defined")
        return self._functions["rmatvec"](x)

    def _matmat(self, X: Any) -> Any:
        return (self._functions["matmat"] or super()._matmat)(X)

    def _rmatmat(self, X: Any) -> Any:
        return (self._functions["rmatmat"] or super()._rmatmat)(X)


class _Composite(LinearOperator):
    """Made of `args`, to which it passes arrays of either kind as they come."""

    def __init__(self, dtype: Any, shape: Any, *args: Any) -> None:
        super().__init__(dtype, shape)
        self.args = args

    def _for_solver(self, dtype: np.dtype[Any]) -> LinearOperator:
        args = [x._for_solver(dtype) if isinstance(x, LinearOperator) else x for x in self.args]
        return type(self)(self.dtype, self.shape, *args)

    def _cost(self) -> float:
        return sum(x._cost() for x in self.args if isinstance(x, LinearOperator))

    # SciPy's own methods call these.
    def _matvec(self, x: Any) -> Any:
        return self._apply("matvec", x)

    def _rmatvec(self, x: Any) -> Any:
        return self._apply("rmatvec", x)

    def _matmat(self, X: Any) -> Any:
        return self._apply("matmat", X)

    def _rmatmat(self, X: Any) -> Any:
        return self._apply("rmatmat", X)


class _Adjoint(_Composite):
    def _apply(self, name: str, x: Any) -> Any:
        return getattr(self.args[0], _ADJOINT_OF[name])(x)


class _Transpose(_Composite):
    def _apply(self, name: str, x: Any) -> Any:
        return getattr(self.args[0], _ADJOINT_OF[name])(x.conj()).conj()


class _Sum(_Composite):
    def _apply(self, name: str, x: Any) -> Any:
        return getattr(self.args[0], name)(x) + getattr(self.args[1], name)(x)


class _Product(_Composite):
    def _apply(self, name: str, x: Any) -> Any:
        for factor in self.args if name[0] == "r" else reversed(self.args):
            x = getattr(factor, name)(x)
        return x


class _Scaled(_Composite):
    def _apply(self, name: str, x: Any) -> Any:
        scaled, factor = self.args
        return getattr(scaled, name)(x) * (factor.conjugate() if name[0] == "r" else factor)


class _Power(_Composite):
    def _cost(self) -> float:
        return super()._cost() * max(int(self.args[1]), 1)

    def _apply(self, name: str, x: Any) -> Any:
        result = x.copy()
        for _ in range(self.args[1]):
            result = getattr(self.args[0], name)(result)
        return result


class _OnHost(_Composite):
    """One of SciPy's own operators, which turn every array into NumPy's."""

    def _cost(self) -> float:
        return np.inf

    def _apply(self, name: str, x: Any) -> Any:
        return _call_with(getattr(self.args[0], name), x, takes_device=False)


class _Matrix(_Composite):
    """A dense or sparse matrix. Nothing is kept of it, so later changes to it count."""

    @property
    def A(self) -> Any:
        return self.args[0]

    def _for_solver(self, dtype: np.dtype[Any]) -> LinearOperator:
        matrix = self.A
        if not scipy.sparse.issparse(matrix):
            matrix = cast(on_device(matrix), np.promote_types(self.dtype, dtype))
        elif not is_resident(matrix):  # one that is has kept its plan for products
            matrix = csr_array(matrix, copy=True)
        return _Uploaded(self.dtype, self.shape, matrix)

    def _apply(self, name: str, x: Any) -> Any:
        if x.ndim > 1 and name.endswith("vec"):
            return self._apply(name.replace("vec", "mat"), _as_column(x))[..., 0]
        if scipy.sparse.issparse(self.A) and not is_resident(self.A):
            x = on_host(x)
        if name[0] != "r":
            return self.A @ x
        return (self.A.T @ x.conj()).conj() if self.dtype.kind == "c" else self.A.T @ x


class _Uploaded(_Matrix):
    """A matrix for the length of one solver's call, on the device."""

    def _cost(self) -> float:
        return float(self.A.size)

    @functools.cached_property
    def _adjoint_matrix(self) -> Any:
        return self.A.conj().T if self.dtype.kind == "c" else self.A.T

    def _apply(self, name: str, x: Any) -> Any:
        return (self._adjoint_matrix if name[0] == "r" else self.A) @ x


def plain_product(A: LinearOperator) -> Callable[[ndarray], ndarray]:
    """A's matvec, without its checks where there is no need for them."""
    return functools.partial(operator.matmul, A.A) if isinstance(A, _Uploaded) else A.matvec


def unchecked_product(
    A: LinearOperator, dtype: np.dtype[Any]
) -> Callable[[ndarray], ndarray] | None:
    """A's matvec with no look at the matrix either, if it is a sparse one."""
    return frozen_product(A.A, dtype) if isinstance(A, _Uploaded) else None


def aslinearoperator(A: Any) -> Any:
    """Return a dense or sparse matrix, or an object with `shape` and `matvec`, as an operator."""
    if isinstance(A, LinearOperator):
        return A
    if isinstance(A, np.ndarray | ndarray) and A.ndim <= 2:
        A = np.asarray(A) if isinstance(A, np.ndarray) else _core.strip(A)
        A = A if A.ndim == 2 else A.reshape(1, -1)
    if len(getattr(A, "shape", ())) == 2:
        if isinstance(A, _SciPys):
            return _OnHost(A.dtype, A.shape, A)
        if isinstance(A, np.ndarray | ndarray) or scipy.sparse.issparse(A):
            return _Matrix(A.dtype, A.shape, A)
        if hasattr(A, "matvec"):
            known = {name: getattr(A, name, None) for name in ("rmatvec", "rmatmat", "dtype")}
            return _FromFunctions(A.shape, A.matvec, **known)
    return scipy.sparse.linalg.aslinearoperator(on_host(A))
