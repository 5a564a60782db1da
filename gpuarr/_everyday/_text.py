"""An array as text, with print options for one call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._core import ndarray
from gpuarr._printing import elements_text


def array2string(a: Any, *args: Any, **kwargs: Any) -> str:
    """Return `numpy.array2string` of an array. Only the elements that it shows are fetched."""
    if isinstance(a, ndarray):
        return elements_text(a, *args, **kwargs)
    return np.array2string(a, *args, **kwargs)


def _styled(show: Callable[[Any], str], array: Any, *style: Any) -> str:
    options = dict(zip(("linewidth", "precision", "suppress"), style, strict=True))
    with np.printoptions(formatter=np.get_printoptions()["formatter"], **options):
        return show(array)


def array_repr(
    arr: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """Return the `repr` of an array under these print options."""
    return _styled(repr, arr, max_line_width, precision, suppress_small)


def array_str(
    a: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """Return the `str` of an array under these print options."""
    return _styled(str, a, max_line_width, precision, suppress_small)
