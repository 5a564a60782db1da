"""Covariances and correlations."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core, _ufuncs
from gpuarr._compose._dtypes import FLOAT64
from gpuarr._compose._operands import cast, on_device
from gpuarr._core import ndarray
from gpuarr._joining._concatenating import concatenate
from gpuarr._runtime._warnings import warn
from gpuarr._statistics._moments import average
from gpuarr._views._diagonals import diagonal


def _variables(array: ndarray, name: str, transposes: bool) -> ndarray:
    """A matrix with a row for each variable."""
    if array.ndim > 2:
        raise ValueError(f"{name} has more than 2 dimensions: its shape is {array.shape}")
    if array.ndim < 2:
        return array.reshape(1, array.size)
    return array.T if transposes else array


def _observation_weights(weights: ArrayLike, name: str, samples: ndarray) -> ndarray:
    given = cast(on_device(weights, samples), FLOAT64)
    if name == "fweights" and (given != _ufuncs.rint(given)).any():
        raise TypeError("fweights must be integer")
    if given.shape != samples.shape[1:]:
        raise RuntimeError(
            f"{name} must hold one weight for each of {samples.shape[1]} observations,"
            f" but has shape {given.shape}"
        )
    if (given < 0).any():
        raise ValueError(f"{name} cannot be negative")
    return given


def _plain_covariance(samples: ndarray, ddof: int) -> ndarray:
    deviations = samples - samples.mean(1, keepdims=True)
    degrees = samples.shape[1] - ddof
    if degrees <= 0:
        warn("Degrees of freedom <= 0 for slice")
    _core.evaluate(deviations)  # once, for both sides of the product
    products = deviations @ deviations.T.conj()
    return cast(products * np.float64(1 / degrees if degrees > 0 else np.inf), products.dtype)


def _weighted_covariance(
    samples: ndarray, ddof: int, fweights: ArrayLike | None, aweights: ArrayLike | None
) -> ndarray:
    repeats, trust = (
        1 if given is None else _observation_weights(given, name, samples)
        for name, given in (("fweights", fweights), ("aweights", aweights))
    )
    weights = _ufuncs.multiply(repeats, trust)
    center = average(samples, 1, weights, keepdims=True)
    total = weights.sum()
    degrees = _ufuncs.maximum(total - ddof * (weights * trust).sum() / total, 0)
    deviations = cast(samples - center, samples.dtype)
    return deviations @ (deviations * weights).T.conj() * (1 / degrees)


def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> ndarray:
    """Return the covariance matrix of the rows of `m` and `y`, or their columns if not `rowvar`.

    The divisor is the number of observations less `ddof`, by default 1, or 0 with `bias`.
    `fweights` counts how often each observation was made, and `aweights` says how much it matters.
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"ddof must be integer, not {ddof}")
    first = on_device(m, y, fweights, aweights)
    blocks = [_variables(first, "m", not rowvar)]
    if y is not None:
        second = on_device(y, first)
        blocks.append(_variables(second, "y", not rowvar and second.shape[:1] != (1,)))
    if len(blocks[0]) == 0:
        return _core.empty((0, 0), np.float64, "C", first.device)
    common = np.result_type(np.float64, *(x.dtype for x in blocks)) if dtype is None else dtype
    blocks = [cast(block, np.dtype(common)) for block in blocks]
    samples = blocks[0] if y is None else concatenate(blocks)
    lost = int(not bias) if ddof is None else int(ddof)
    if fweights is None and aweights is None:
        return _plain_covariance(samples, lost).squeeze()
    return _weighted_covariance(samples, lost, fweights, aweights).squeeze()


def corrcoef(
    x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> ndarray:
    """Return Pearson's correlation coefficients of the variables, which are given as for `cov`."""
    covariances = cov(x, y, rowvar, dtype=dtype)
    if covariances.ndim == 0:
        return covariances / covariances
    spreads = _ufuncs.sqrt(diagonal(covariances).real)
    result = covariances / spreads[:, None] / spreads
    if result.dtype.kind != "c":
        return result.clip(-1, 1)
    for part in result.real, result.imag:
        part.clip(-1, 1, out=part)
    return result
