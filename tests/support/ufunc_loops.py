"""The elementwise ops of the op table, and the loops that NumPy has for them."""

import re

import numpy as np
from support import SOURCE

UFUNC_NAMES = re.findall(
    r'X\(\w+, "(\w+)"', (SOURCE / "core" / "ops.h").read_text().split("GA_INTERNAL_OPS")[0]
)
_NUMERIC_CODES = set("?bhilqBHILQefdFD")


def loops(name):
    """Each numeric loop of a ufunc, once, as (operand dtype names, result dtype names)."""
    found = {}
    for signature in getattr(np, name).types:
        sides = signature.split("->")
        if set("".join(sides)) <= _NUMERIC_CODES:
            operands, results = (tuple(np.dtype(code).name for code in side) for side in sides)
            found[operands] = results
    return list(found.items())
