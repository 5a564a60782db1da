"""Sorting along an axis."""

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
from gpuarr._typing import Methods

METHODS: Methods = {
    "argpartition": argpartition,
    "argsort": argsort,
    "partition": partition_in_place,
    "sort": sort_in_place,
}

__all__ = ["argpartition", "argsort", "lexsort", "partition", "sort", "sort_complex"]
