"""Running totals, and other folds that keep every step."""

from collections.abc import Callable
from typing import Any

METHODS: dict[str, Callable[..., Any] | property] = {}

__all__: list[str] = []
