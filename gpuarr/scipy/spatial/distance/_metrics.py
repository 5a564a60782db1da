"""SciPy's named metrics, each from two float64 matrices to the distances between their rows.

A term of every pair and feature is never stored: the engine sums it in tiles.
"""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import gpuarr as ga
from gpuarr import pairwise
from gpuarr._compose._dtypes import FLOAT64
from gpuarr._compose._operands import cast, on_device, on_host
from gpuarr._core import ndarray
from gpuarr._runtime._recording import state
from gpuarr.scipy._serving import require_supported, require_valid

# From so many features on, Euclidean distances come from pairwise's checked matrix product.
_FEWEST_FOR_PRODUCT = 128

_ALIASES = {
    "chebyshev": ["chebychev", "cheby", "cheb", "ch"],
    "cityblock": ["cblock", "cb", "c"],
    "correlation": ["co"],
    "cosine": ["cos"],
    "euclidean": ["euclid", "eu", "e"],
    "hamming": ["matching", "hamm", "ha", "h"],
    "jaccard": ["jacc", "ja", "j"],
    "jensenshannon": ["js"],
    "mahalanobis": ["mahal", "mah"],
    "minkowski": ["pnorm", "mi", "m"],
    "seuclidean": ["se", "s"],
    "sqeuclidean": ["sqeuclid", "sqe"],
}
_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in aliases}

Weights = ndarray | None


class Metric(NamedTuple):
    """`between` takes any rows of the first set of points, and any of the last."""

    points: list[ndarray]
    between: Callable[[ndarray, ndarray], ndarray]


def _weighted(terms: ndarray, w: Weights) -> ndarray:
    return terms if w is None else terms * w


def _total(terms: ndarray, w: Weights) -> ndarray:
    return _weighted(terms, w).sum(axis=-1, dtype=FLOAT64)


def _whole(x: ndarray, w: Weights) -> ndarray | int:
    return x.shape[1] if w is None else w.sum()


def _gaps(x: ndarray, y: ndarray) -> ndarray:
    return abs(x[:, None] - y)


def _products(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    return _weighted(cast(x, FLOAT64), w) @ cast(y, FLOAT64).T


def _sqeuclidean(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    return _total(ga.square(x[:, None] - y), w)


def _euclidean(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    return ga.sqrt(_sqeuclidean(x, y, w))


def _cityblock(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    return _total(_gaps(x, y), w)


def _chebyshev(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    gaps = _gaps(x, y) if w is None else ga.where(w > 0, _gaps(x, y), 0)
    return ga.fmax(ga.fmax.reduce(gaps, axis=-1), 0)


def _minkowski(x: ndarray, y: ndarray, w: Weights, p: float) -> ndarray:
    return _total(_gaps(x, y) ** p, w) ** (1 / p)


def _braycurtis(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    return _cityblock(x, y, w) / _total(abs(x[:, None] + y), w)


def _ratio_or_zero(part: ndarray, whole: ndarray) -> ndarray:
    return part / (whole + (whole == 0))


def _canberra(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    return _total(_ratio_or_zero(_gaps(x, y), abs(x[:, None]) + abs(y)), w)


def _hamming(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    return _total(x[:, None] != y, w) / _whole(x, w)


def _cosine(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    x_norms, y_norms = (ga.sqrt(_total(rows * rows, w)) for rows in (x, y))
    return ga.clip(1 - _products(x, y, w) / (x_norms[:, None] * y_norms), 0, 2)


def _jensenshannon(x: ndarray, y: ndarray) -> ndarray:
    """Between distributions. A row that is none is infinitely far from all."""
    x_is_bad, y_is_bad = ((rows < 0).any(axis=1) | (rows.sum(axis=1) == 0) for rows in (x, y))
    p, q = (x / x.sum(axis=1, keepdims=True))[:, None], y / y.sum(axis=1, keepdims=True)
    mean = (p + q) / 2
    terms = ga.where(p > 0, p * ga.log(p / mean), 0) + ga.where(q > 0, q * ga.log(q / mean), 0)
    del mean  # or it would be stored
    total = terms.sum(axis=-1)
    del terms
    return ga.where(x_is_bad[:, None] | y_is_bad, math.inf, ga.sqrt(total / 2))


def _shared_and_unshared(x: ndarray, y: ndarray, w: Weights) -> tuple[ndarray, ndarray]:
    """The weights of the features that both rows have, and of those that just one has."""
    x, y = x != 0, y != 0
    return _products(x, y, w), _products(x, ~y, w) + _products(~x, y, w)


def _jaccard(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    shared, unshared = _shared_and_unshared(x, y, w)
    return _ratio_or_zero(unshared, shared + unshared)


def _dice(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    """SciPy's two ways with numbers other than 0 and 1 differ."""
    if w is None:
        shared, unshared = x @ y.T, x @ (1 - y).T + (1 - x) @ y.T
    else:
        shared, unshared = _products(x != 0, y != 0, w), _total(x[:, None] != y, w)
    return unshared / (2 * shared + unshared)


def _rogerstanimoto(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    unshared = _products(x != 0, y == 0, w) + _products(x == 0, y != 0, w)
    return 2 * unshared / (_whole(x, w) + unshared)


def _russellrao(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    return (_whole(x, w) - _products(x != 0, y != 0, w)) / _whole(x, w)


def _sokalsneath(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    shared, unshared = _shared_and_unshared(x, y, w)
    return 2 * unshared / (2 * unshared + shared)


def _yule(x: ndarray, y: ndarray, w: Weights) -> ndarray:
    opposed = _products(x != 0, y == 0, w) * _products(x == 0, y != 0, w)
    agreed = _products(x != 0, y != 0, w) * _products(x == 0, y == 0, w)
    return _ratio_or_zero(2 * opposed, agreed + opposed)


_WEIGHTED: dict[str, Callable[[ndarray, ndarray, Weights], ndarray]] = {
    "braycurtis": _braycurtis,
    "canberra": _canberra,
    "chebyshev": _chebyshev,
    "cityblock": _cityblock,
    "correlation": _cosine,
    "cosine": _cosine,
    "dice": _dice,
    "euclidean": _euclidean,
    "hamming": _hamming,
    "jaccard": _jaccard,
    "rogerstanimoto": _rogerstanimoto,
    "russellrao": _russellrao,
    "sokalsneath": _sokalsneath,
    "sqeuclidean": _sqeuclidean,
    "yule": _yule,
}
_POWERS: dict[float, str] = {1: "cityblock", 2: "euclidean", math.inf: "chebyshev"}


def _parameter(value: Any, *shape: int) -> Any:
    """A parameter of the metric, as float64 on the host."""
    array = np.asarray(on_host(value))
    require_supported(array.dtype.kind in "biuf" and array.itemsize <= 8 and array.shape == shape)
    return array.astype(np.float64)


def _standardised(points: list[ndarray], variances: Any) -> Metric:
    if variances is None:
        variances = ga.concatenate(points).var(axis=0, ddof=1)
    else:
        variances = on_device(_parameter(variances, points[0].shape[1]))
    return Metric(points, functools.partial(_euclidean, w=1 / variances))


def _whitened(points: list[ndarray], inverse: Any) -> Metric:
    """Points whose Euclidean distances are the Mahalanobis distances of these."""
    joined = ga.concatenate(points)
    count, length = joined.shape
    require_valid(inverse is not None or count > length)
    require_supported(ga.isfinite(joined).all())
    try:
        if inverse is None:
            inverse = np.linalg.inv(np.atleast_2d(ga.cov(joined.T).get()))
        matrix = _parameter(inverse, length, length)
        factor = np.linalg.cholesky((matrix + matrix.T) / 2)
    except np.linalg.LinAlgError:
        require_supported(False)
    white = (joined - joined.mean(axis=0)) @ on_device(factor)
    first = len(points[0])
    parts = [white[:first], white[first:]][: len(points)]
    return Metric(parts, functools.partial(_euclidean, w=None))


def _read_weights(given: Any, length: int) -> Weights:
    if given is None:
        return None
    weights = _parameter(given, length)
    require_valid(not (weights < 0).any())
    require_supported(np.isfinite(weights).all())
    return on_device(weights)


def read_metric(metric: Any, given: list[ndarray], options: dict[str, Any]) -> Metric:
    """For one set of points or two, with the same number of features."""
    require_supported(isinstance(metric, str))
    name = _NAMES.get(metric.lower(), metric.lower())
    points = [cast(rows, FLOAT64) for rows in given]
    length = points[0].shape[1]
    if name in ("seuclidean", "mahalanobis"):
        key, make = ("V", _standardised) if name == "seuclidean" else ("VI", _whitened)
        require_supported(options.keys() <= {key})
        return make(points, options.get(key))
    if name == "jensenshannon":
        require_supported(not options)
        return Metric(points, _jensenshannon)
    require_supported(options.keys() <= ({"w", "p"} if name == "minkowski" else {"w"}))
    w = _read_weights(options.get("w"), length)
    if name == "minkowski":
        p = on_host(options.get("p", 2))
        require_supported(isinstance(p, numbers.Real) and float(p) > 0)
        if p not in _POWERS:
            return Metric(points, functools.partial(_minkowski, w=w, p=float(p)))
        name = _POWERS[p]
    require_supported(name in _WEIGHTED)
    if name == "correlation":
        points = [rows - _total(rows, w)[:, None] / _whole(rows, w) for rows in points]
    # Sums of the differences of whole numbers are exact, which the product's are not.
    is_long = length >= _FEWEST_FOR_PRODUCT and any(rows.dtype.kind == "f" for rows in given)
    if name.endswith("euclidean") and is_long and w is None and state.recorder is None:
        return Metric(points, functools.partial(pairwise.distances, metric=name, progress=False))
    return Metric(points, lambda x, y: _WEIGHTED[name](x, y, w))
