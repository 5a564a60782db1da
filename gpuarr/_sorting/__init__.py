"""Sorting along an axis."""

from collections.abc import Callable
from typing import Any

from gpuarr._sorting._functions import (
    argpartition,
    argsort,
    lexsort,
    partition,
    partition_in_place,
    sort,
    sort_complex,
    sort_in_place,
)

METHODS: dict[str, Callable[..., Any] | property] = {
    "argpartition": argpartition,
    "argsort": argsort,
    "partition": partition_in_place,
    "sort": sort_in_place,
}

__all__ = ["argpartition", "argsort", "lexsort", "partition", "sort", "sort_complex"]
