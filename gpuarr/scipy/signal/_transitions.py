"""What many steps without input make of a recursive filter's state, found on the host.

A narrow band's matrix has large entries whose products nearly cancel. So its powers are taken in
long integers, and handed over as pairs of floats.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Integers: TypeAlias = NDArray[np.object_]

_BITS = 384
_LARGEST = 2.0**120  # of a weight or an entry, which leaves the smallest that matter enough bits
# A stage that magnifies rounding errors to this share of its state has no digits to spare.
_WORST_ERROR = 2.0**-7

_as_integers = np.frompyfunc(int, 1, 1)


def _factors(weights: NDArray[Any]) -> _Integers:
    """Each in fixed point, as the matrix that multiplies a number's one or two real parts."""
    real, imag = weights.real, weights.imag
    parts = np.array([[real, -imag], [imag, real]] if weights.dtype.kind == "c" else [[real]])
    scaled = np.ldexp(np.moveaxis(parts, (0, 1), (-2, -1)).astype(np.float64), _BITS)
    return np.asarray(_as_integers(scaled))


def _one_step(weights: NDArray[Any]) -> _Integers:
    """The filter's own step, taken from each unit state at once."""
    factors = _factors(weights)
    stages, _, taps, parts, _ = factors.shape
    size = stages * (taps - 1) * parts
    units = (np.identity(size, object) << _BITS).reshape(stages, taps - 1, parts, size)
    x = units[0, 0] * 0
    states = []
    for (b, a), z in zip(factors, units, strict=True):
        y = (b[0] @ x >> _BITS) + z[0]
        following = (b[1:] @ x - a[1:] @ y) >> _BITS
        following[:-1] += z[1:]
        states.append(following)
        x = y
    return np.concatenate(states).reshape(size, size)


def _squared(matrix: _Integers, exponent: int) -> tuple[_Integers, int]:
    square = matrix @ matrix
    excess = max(int(np.abs(square).max()).bit_length() - _BITS, 0)
    return square >> excess, max(2 * exponent + excess, -(2**20))


def _is_tame(power: NDArray[np.float64], stages: int, epsilon: float) -> bool:
    """Whether no pole has grown, and each stage's own errors stay small."""
    width = len(power) // stages
    own = np.abs(power).reshape(stages, width, stages, width).diagonal(axis1=0, axis2=2).max()
    is_stable = abs(power.trace()) <= 2 * len(power)
    return bool(is_stable and own * epsilon <= _WORST_ERROR and np.abs(power).max() <= _LARGEST)


def transitions(weights: NDArray[Any], first: int, count: int) -> NDArray[np.float64] | None:
    """The transposed matrices of 2**first steps, twice as many, and so on, with a last axis of
    high and low parts. None if the filter is only right as a serial loop.

    The weights have a numerator and a denominator, which starts with 1, for each stage.
    """
    if not float(np.abs(weights).max()) <= _LARGEST:
        return None
    matrix, exponent = _one_step(weights), -_BITS
    epsilon = float(np.finfo(weights.dtype).eps)
    pairs = []
    for doublings in range(first + count):
        if doublings > 0:
            matrix, exponent = _squared(matrix, exponent)
        high = matrix.astype(np.float64)
        with np.errstate(under="ignore"):
            if not _is_tame(np.ldexp(high, exponent), len(weights), epsilon):
                return None
            if doublings >= first:
                low = (matrix - _as_integers(high)).astype(np.float64)
                pairs.append(np.ldexp(np.stack([high.T, low.T], -1), exponent))
    return np.array(pairs)
