"""Working with NumPy, other GPU libraries, pickles and files."""

from collections.abc import Callable
from typing import Any

METHODS: dict[str, Callable[..., Any] | property] = {}

__all__: list[str] = []
