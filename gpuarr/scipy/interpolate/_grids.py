"""Interpolation on rectilinear grids."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.interpolate
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._compose._operands import cast, on_device, on_host
from gpuarr._compose._templates import packed
from gpuarr._core import ndarray
from gpuarr._exchange._fallback import call_on_host, fits_device
from gpuarr._exchange._pickling import check_version
from gpuarr._ufuncs import isnan
from gpuarr.scipy._serving import InvalidCallError, require_supported, require_valid, serves
from gpuarr.scipy.interpolate._taps import (
    blended,
    entries,
    linear_taps,
    nearest_index,
    spline_taps,
)

_Theirs = scipy.interpolate.RegularGridInterpolator
_PICKLE_VERSION = 1
_DEGREES = {"slinear": 1, "cubic": 3, "quintic": 5}  # of the methods that fit one spline
_ON_DEVICE = ("linear", "nearest", *_DEGREES)


class _Table(NamedTuple):
    """Arrays are kept where the values were given, on a device or on the host."""

    points: tuple[NDArray[Any], ...]  # as given, so some may descend
    values: Any
    knots: tuple[NDArray[Any], ...] = ()  # these two if a spline was fitted
    coefficients: Any = None

    @property
    def grid(self) -> tuple[NDArray[Any], ...]:
        return tuple(nodes[::-1] if _descends(nodes) else nodes for nodes in self.points)

    def ascending(self, values: Any) -> Any:
        if not any(map(_descends, self.points)):
            return values
        return values[tuple(slice(None, None, -1 if _descends(x) else 1) for x in self.points)]


def _descends(nodes: NDArray[Any]) -> bool:
    return len(nodes) > 1 and nodes[0] > nodes[1]


def _make_table(points: Any, values: Any, method: Any, *options: Any, **solving: Any) -> _Table:
    """SciPy checks the arguments, and fits a spline if the method has one."""
    points = [on_host(nodes) for nodes in points]
    if not hasattr(values, "ndim"):
        values = on_device(values) if _core.arrays_among([values]) else np.asarray(values)
    shown = values
    if isinstance(values, ndarray) and method in ("linear", "nearest"):  # the elements can stay
        dtype = values.dtype if values.dtype.kind in "fc" else float
        shown = np.broadcast_to(np.zeros((), dtype), values.shape)
    theirs = call_on_host(_Theirs, (points, shown, method, *options), solving)
    points = tuple(np.array(nodes, float) for nodes in points)
    is_exact = isinstance(values, ndarray | np.ndarray) and values.dtype.kind in "biu"
    if is_exact and not any(map(_descends, points)):  # SciPy keeps the integers that it flips
        values = values.astype(float)
    if method not in _DEGREES:
        return _Table(points, values)
    spline = theirs._spline  # no public name has the result of this solver
    coefficients = on_device(spline.c, values) if isinstance(values, ndarray) else spline.c
    return _Table(points, values, spline.t, coefficients)


def _read_coordinates(xi: Any, count: int) -> list[ndarray]:
    """One array for each axis. They have equally many axes, and broadcast."""
    if isinstance(xi, tuple) and len(xi) == 1:
        xi = xi[0]
    if isinstance(xi, tuple):
        columns = [on_device(x) for x in xi]
        ndim = max((x.ndim for x in columns), default=0)
        columns = [x[(*[None] * (ndim - x.ndim), ...)] for x in columns]
    else:
        rows = on_device(xi)
        require_valid(rows.ndim > 1 or (rows.ndim == 1 and rows.size % count == 0))
        rows = rows.reshape(rows.size // count, count) if rows.ndim == 1 else rows
        columns = [rows[..., axis] for axis in range(rows.shape[-1])]
    require_valid(len(columns) == count)
    require_supported(all(x.dtype.kind != "c" for x in columns))
    return [cast(x, np.dtype(float)) for x in columns]


def _read_derivatives(nu: Any, count: int) -> list[int]:
    orders = np.zeros(count, int) if nu is None else np.asarray(on_host(nu), int)
    require_valid(orders.shape == (count,) and orders.min() >= 0)
    return [int(order) for order in orders]


def _interpolated(table: _Table, columns: list[ndarray], method: str, nu: Any) -> ndarray:
    if method in _DEGREES:
        require_valid(table.knots)
        coefficients = on_device(table.coefficients)
        orders = _read_derivatives(nu, len(columns))
        degree = len(table.knots[0]) - len(coefficients) - 1
        axes = zip(table.knots, columns, orders, strict=True)
        return blended(coefficients, [spline_taps(knots, degree, x, n) for knots, x, n in axes])
    require_valid(nu is None)
    values = table.ascending(on_device(table.values))
    if method == "nearest":
        return entries(values, list(map(nearest_index, table.grid, columns)))
    result = blended(values, list(map(linear_taps, table.grid, columns)))
    return result + 0 * result if _repeats_a_node(table) else result


def _repeats_a_node(table: _Table) -> bool:
    """SciPy adds an axis's only node again with a weight of 0, which turns an infinity into NaN.
    Its own loop for a matrix of doubles does not."""
    values, lengths = table.values, list(map(len, table.points))
    is_matrix = len(lengths) == values.ndim == 2 and values.dtype.char in "dD"
    return 1 in lengths and not (is_matrix and values.flags.writeable)


def _replaced(result: ndarray, flags: Sequence[ndarray], value: Any) -> ndarray:
    """With another value at each point for which any flag is set."""
    chosen = functools.reduce(operator.or_, flags)
    trailing = result.shape[chosen.ndim :]
    require_supported(np.ndim(value) <= len(trailing))
    filling = np.empty(trailing if np.ndim(value) else (), result.dtype)
    filling[...] = value
    constant = on_device(filling) if filling.ndim else filling[()]
    return _core.where(chosen[(..., *[None] * len(trailing))], constant, result)


def _by_scipy(self: RegularGridInterpolator, arrays: Any, xi: Any, method: Any, nu: Any) -> Any:
    values, coefficients = arrays or (self._table.values, self._table.coefficients)
    theirs = _Theirs(self._table.points, values, "linear", self.bounds_error)
    theirs.method, theirs.fill_value = self.method, on_host(self.fill_value)
    if knots := self._table.knots:
        degree = len(knots[0]) - len(coefficients) - 1
        theirs._spline = scipy.interpolate.NdBSpline(knots, coefficients, degree)
    return theirs(xi, method, nu=nu)


def _count_points(xi: Any) -> int:
    """Arrays along different axes make many more points than they have elements."""
    if not isinstance(xi, tuple):
        return 0
    return int(np.prod(np.broadcast_shapes(*(getattr(x, "shape", ()) for x in xi))))


_by_scipy.__name__ = _Theirs.__name__  # for the warning


@serves(_by_scipy, lambda self, arrays, xi, *_: _count_points(xi))
def _evaluate(self: RegularGridInterpolator, arrays: Any, xi: Any, method: Any, nu: Any) -> ndarray:
    """`arrays` are the table's if it is on a device. Only then does its size count."""
    table, method = self._table, self.method if method is None else method
    require_supported(method in _ON_DEVICE)
    require_supported(type(table.values) is ndarray or fits_device(table.values))
    require_supported(table.values.dtype.isnative)
    require_valid(table.points and all(map(len, table.points)))
    if method != self.method and method in _DEGREES:
        table = _make_table(table.points, table.values, method)
    columns = _read_coordinates(xi, len(table.points))
    ends = [(x, nodes[0], nodes[-1]) for x, nodes in zip(columns, table.grid, strict=True)]
    result = _interpolated(table, columns, method, nu)
    if self.bounds_error:
        inside = [(x >= low) & (x <= high) for x, low, high in ends]
        require_valid(functools.reduce(operator.and_, inside).all())
        return packed(result)
    require_supported(result.dtype.kind in "fc")
    if self.fill_value is not None:
        outside = [(x < low) | (x > high) for x, low, high in ends]
        result = _replaced(result, outside, on_host(self.fill_value))
    return packed(_replaced(result, [isnan(x) for x in columns], np.nan))


class RegularGridInterpolator(_Theirs):  # type: ignore[misc, valid-type]
    """SciPy's interpolator, which keeps a device array of values there, and evaluates there."""

    # SciPy's own state would be on the host, and its names change between releases.
    def __init__(
        self,
        points: Any,
        values: Any,
        method: Any = "linear",
        bounds_error: Any = True,
        fill_value: Any = np.nan,
        *,
        solver: Any = None,
        solver_args: Any = None,
    ) -> None:
        self._table = _make_table(
            points, values, method, bounds_error, fill_value, solver=solver, solver_args=solver_args
        )
        self.method, self.bounds_error, self.fill_value = method, bounds_error, fill_value

    @property
    def grid(self) -> tuple[Any, ...]:
        """The nodes of each axis, in ascending order, as NumPy's arrays."""
        return self._table.grid

    @property
    def values(self) -> Any:
        """The values at those nodes."""
        return self._table.ascending(self._table.values)

    def __call__(self, xi: Any, method: Any = None, *, nu: Any = None) -> Any:
        """Return the values at the points `xi`, or with `nu` a spline's derivatives there."""
        arrays = self._table.values, self._table.coefficients
        return _evaluate(self, arrays if isinstance(arrays[0], ndarray) else None, xi, method, nu)

    def __getstate__(self) -> dict[str, Any]:
        # A stored format. The attributes are the three public ones, and any of a subclass's.
        attributes = {name: value for name, value in vars(self).items() if name != "_table"}
        return {"version": _PICKLE_VERSION, "table": tuple(self._table), "attributes": attributes}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        check_version(self, stored, _PICKLE_VERSION)
        self.__dict__.update(stored["attributes"])
        self._table = _Table(*stored["table"])


@serves(scipy.interpolate.interpn, lambda points, values, xi, *_, **__: _count_points(xi))
def interpn(
    points: Any,
    values: Any,
    xi: Any,
    method: Any = "linear",
    bounds_error: Any = True,
    fill_value: Any = np.nan,
) -> ndarray:
    require_supported(method in _ON_DEVICE)
    try:
        interpolator = RegularGridInterpolator(points, values, method, bounds_error, fill_value)
    except ValueError:
        raise InvalidCallError from None
    result = _evaluate.on_device(interpolator, None, xi, None, None)
    is_one_point = result.ndim == interpolator.values.ndim - len(interpolator.grid)
    return result[None] if is_one_point else result  # here SciPy gives even that an axis
