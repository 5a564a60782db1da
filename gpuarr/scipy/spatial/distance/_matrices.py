"""Matrices of distances, whole or condensed to what lies above the diagonal."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import scipy.spatial.distance

import gpuarr as ga
from gpuarr._compose._dtypes import FLOAT64
from gpuarr._compose._gathering import gather, numbered, scatter
from gpuarr._compose._operands import on_device
from gpuarr._compose._typing import Shape
from gpuarr._core import ndarray
from gpuarr._exchange._fallback import fits_device
from gpuarr.scipy._serving import require_supported, require_valid, serves
from gpuarr.scipy.spatial.distance._metrics import read_metric

_BAND = 2**24  # how many distances pdist holds beside its result


def _read(value: Any) -> ndarray:
    array = value if isinstance(value, ndarray) else np.asarray(value)
    require_supported(array.size and (isinstance(array, ndarray) or fits_device(array)))
    return on_device(array)


def _read_points(value: Any) -> ndarray:
    points = _read(value)
    require_valid(points.ndim == 2)
    require_supported(points.dtype.kind != "c")
    return points


def _check_out(out: Any, shape: Shape) -> None:
    if out is not None:
        require_valid(isinstance(out, ndarray | np.ndarray))
        require_valid(out.shape == shape and out.dtype == FLOAT64)
        require_valid(out.flags.c_contiguous and out.flags.writeable)


def _deliver(result: ndarray, out: Any) -> Any:
    if out is None:
        return ga.ascontiguousarray(result)
    out[...] = result if isinstance(out, ndarray) else result.get()
    return out


def _condensed(row: ndarray, column: ndarray, count: int) -> ndarray:
    """Where the distance between a point and a later one is kept."""
    return (row * (2 * count - 3 - row) >> 1) + column - 1


def _work(XA: Any, XB: Any, *args: Any, **kwargs: Any) -> int:
    return len(XA) * len(XB)


@serves(scipy.spatial.distance.cdist, _work)
def cdist(XA: Any, XB: Any, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Any:
    x, y = _read_points(XA), _read_points(XB)
    require_valid(x.shape[1] == y.shape[1])
    _check_out(out, (len(x), len(y)))
    with np.errstate(all="ignore"):
        points, between = read_metric(metric, [x, y], kwargs)
        return _deliver(between(*points), out)


@serves(scipy.spatial.distance.pdist, lambda X, *args, **kwargs: len(X) ** 2 // 2)
def pdist(X: Any, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Any:
    x = _read_points(X)
    count = len(x)
    _check_out(out, (math.comb(count, 2),))
    with np.errstate(all="ignore"):
        (points,), between = read_metric(metric, [x], kwargs)
        # An `out` that holds the points must keep them to the end.
        is_direct = isinstance(out, ndarray) and not ga.may_share_memory(out, x)
        result = out if is_direct else ga.empty(math.comb(count, 2))
        start = 0
        while start < count - 1:
            stop = min(start + max(_BAND // (count - start), 1), count - 1)
            band = between(points[start:stop], points[start + 1 :])
            ga.evaluate(band)
            rows = numbered((len(band), 1), x.device, start)
            columns = numbered((band.shape[1],), x.device, start + 1)
            scatter(result, [_condensed(rows, columns, count)], band, rows < columns)
            start = stop
            del band
    return result if is_direct else _deliver(result, out)


def _as_square(vector: ndarray) -> ndarray:
    count = math.isqrt(2 * vector.size) + 1
    require_valid(math.comb(count, 2) == vector.size)
    rows, columns = numbered((count, 1), vector.device), numbered((count,), vector.device)
    places = _condensed(ga.minimum(rows, columns), ga.maximum(rows, columns), count)
    is_diagonal = rows == columns
    return ga.where(is_diagonal, vector.dtype.type(0), gather(vector, [ga.maximum(places, 0)]))


def _as_vector(square: ndarray, checks: Any) -> ndarray:
    count = len(square)
    require_valid(square.shape == (count, count))
    require_valid(not checks or ((square == square.T).all() & (square.diagonal() == 0).all()))
    rows, columns = numbered((count, 1), square.device), numbered((count,), square.device)
    vector = ga.empty(math.comb(count, 2), square.dtype)
    if vector.size:
        scatter(vector, [_condensed(rows, columns, count)], square, rows < columns)
    return vector


@serves(scipy.spatial.distance.squareform)
def squareform(X: Any, force: Any = "no", checks: Any = True) -> ndarray:
    array = _read(X)
    require_valid(isinstance(force, str))
    require_valid(array.ndim == {"tomatrix": 1, "tovector": 2}.get(force.lower(), array.ndim) <= 2)
    return _as_vector(array, checks) if array.ndim == 2 else _as_square(array.reshape(-1))
