"""Order statistics, histograms, sets, polynomials and other numerical routines."""

from collections.abc import Callable
from typing import Any

METHODS: dict[str, Callable[..., Any] | property] = {}

__all__: list[str] = []
