"""Python's operator for each ufunc that has one."""

from __future__ import annotations

import operator
from typing import Any

# The operators whose ufuncs have other names.
_OPERATORS = {
    "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv,
    "floor_divide": operator.floordiv, "remainder": operator.mod, "divmod": divmod,
    "power": operator.pow, "left_shift": operator.lshift, "right_shift": operator.rshift,
    "bitwise_and": operator.and_, "bitwise_or": operator.or_, "bitwise_xor": operator.xor,
    "equal": operator.eq, "not_equal": operator.ne, "less": operator.lt,
    "less_equal": operator.le, "greater": operator.gt, "greater_equal": operator.ge,
    "absolute": operator.abs, "negative": operator.neg, "positive": operator.pos,
}  # fmt: skip


def python_operator(ufunc_name: str) -> Any:
    return _OPERATORS.get(ufunc_name) or getattr(operator, ufunc_name)
