"""Indexing with arrays and masks, and the functions built on it."""

from collections.abc import Callable
from typing import Any

METHODS: dict[str, Callable[..., Any] | property] = {}

__all__: list[str] = []
