"""Type aliases that the package's signatures share."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

Axes: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
# What a package sets on ndarray, by name.
Methods: TypeAlias = dict[str, Callable[..., Any] | property]
Order: TypeAlias = Literal["C", "F", "A", "K"] | None
Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
