"""Whether two printed numbers could be one result, rounded in two ways."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

_DOUBLE_ERROR = 1e-9
_SINGLE_ERROR = 1e-5
_SINGLE_DIGITS = 9
# With fewer digits than this, one unit in the last is a real difference.
_LEAST_DIGITS = 4
# What is left of a sum that should be 0 has no right digit.
_DOUBLE_RESIDUE = 1e-10
_SINGLE_RESIDUE_STEP = 2.0**-26


class _Printed(NamedTuple):
    value: float
    digits: int
    unit: float  # of the last digit

    @classmethod
    def read(cls, text: bytes) -> _Printed:
        mantissa, _, exponent = text.lower().partition(b"e")
        whole, _, fraction = mantissa.lstrip(b"+-").partition(b".")
        unit = float(b"0.%s1e%s" % (b"0" * len(fraction), exponent or b"0")) * 10
        return cls(float(text), len((whole + fraction).lstrip(b"0")), unit)

    def could_be_single(self) -> bool:
        with np.errstate(over="ignore"):
            return self.digits <= _SINGLE_DIGITS or float(np.float32(self.value)) == self.value

    def is_residue(self) -> bool:
        if abs(self.value) >= _SINGLE_ERROR:
            return False
        offset = abs(math.remainder(self.value, _SINGLE_RESIDUE_STEP))
        is_of_single = offset <= max(self.unit, 1e-20) < _SINGLE_RESIDUE_STEP / 8
        return abs(self.value) < _DOUBLE_RESIDUE or is_of_single


def are_residues(first: bytes, second: bytes) -> bool:
    return _Printed.read(first).is_residue() and _Printed.read(second).is_residue()


def agree(first: bytes, second: bytes) -> bool:
    """Integers must be equal."""
    if first.lstrip(b"+-").isdigit() and second.lstrip(b"+-").isdigit():
        return first.lstrip(b"+") == second.lstrip(b"+") or not (first + second).strip(b"+-0")
    a, b = _Printed.read(first), _Printed.read(second)
    error = _SINGLE_ERROR if a.could_be_single() and b.could_be_single() else _DOUBLE_ERROR
    # NumPy prints `1000.` only if the digits that would follow are zeros.
    is_rounded = not (first.endswith(b".") or second.endswith(b"."))
    unit = min(a.unit, b.unit) if is_rounded and max(a.digits, b.digits) >= _LEAST_DIGITS else 0
    return math.isclose(a.value, b.value, rel_tol=error, abs_tol=1.001 * unit)
