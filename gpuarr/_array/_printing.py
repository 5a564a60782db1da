"""NumPy's text for an array, from only the elements that it shows."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._core import ndarray

_IMPLIED_DTYPES = ("bool", "int64", "float64", "complex128")

# A smaller pending array is computed whole, which serves its later uses too.
_LARGE_BYTES = 64 << 20


def _peek_into(destination: ndarray, part: ndarray) -> None:
    """Copy a part of a pending array, without computing the rest if that can be helped."""
    computed = _core.peek(part)
    if computed is None and part.ndim > 0:
        for index in range(len(part)):
            _peek_into(destination[index, ...], part[index, ...])
    else:
        destination[...] = part if computed is None else computed


def _corners(array: ndarray, edge: int) -> NDArray[Any]:
    """A host array that NumPy summarises just like `array`, which shows `edge` items at each end.

    The corners are gathered on the device and fetched together. Each long axis then gets a middle
    item, for NumPy to replace with "...".
    """
    whole = slice(None)
    ends = [slice(edge), slice(-edge, None)]
    shape = tuple(min(extent, 2 * edge) for extent in array.shape)
    gathered = _core.empty(shape, array.dtype, "C", array.device)
    for corner in itertools.product(*(ends if n > 2 * edge else [whole] for n in array.shape)):
        if array.nbytes > _LARGE_BYTES:
            _peek_into(gathered[corner], array[corner])
        else:
            gathered[corner] = array[corner]
    host = gathered.get()
    for axis, extent in enumerate(array.shape):
        if extent > 2 * edge:
            host = host.take([*range(edge), 0, *range(edge, 2 * edge)], axis)
    return host


def _option(name: str, style: dict[str, Any]) -> Any:
    return dict(np.get_printoptions())[name] if style.get(name) is None else style[name]


def _is_summarised(array: ndarray, **style: Any) -> bool:
    return bool(array.size > _option("threshold", style))


def elements_text(array: ndarray, *arguments: Any, **style: Any) -> str:
    """numpy.array2string."""
    array = _core.strip(array)
    if array.ndim == 0 or not _is_summarised(array, **style):
        return np.array2string(array.get(), *arguments, **style)
    edge = max(_option("edgeitems", style), 1)  # at 0, NumPy still shows the last item
    return np.array2string(_corners(array, edge), *arguments, **{**style, "threshold": 0})


def repr_method(array: ndarray) -> str:
    prefix = "array(" if type(array) is ndarray else f"{type(array).__name__}("
    options = np.get_printoptions()
    details = []
    hides_shape = _is_summarised(array) and options["legacy"] in (False, "2.2")
    if hides_shape or (array.size == 0 and array.shape != (0,)):
        details.append(f"shape={array.shape}")
    if array.size == 0 or array.dtype.name not in _IMPLIED_DTYPES:
        details.append(f"dtype={array.dtype}")
    head = prefix + elements_text(array, separator=", ", prefix=prefix, suffix=")")
    if not details:
        return head + ")"
    head += ","
    tail = ", ".join(details) + ")"
    fits = len(head.rpartition("\n")[2]) + 1 + len(tail) <= options["linewidth"]
    return head + (" " if fits else "\n" + " " * len(prefix)) + tail


def str_method(array: ndarray) -> str:
    return elements_text(array) if array.ndim else str(array.get())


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
    if isinstance(arr, np.ndarray):
        return np.array_repr(arr, max_line_width, precision, suppress_small)
    show = repr_method if isinstance(arr, ndarray) else repr
    return _styled(show, arr, max_line_width, precision, suppress_small)


def array_str(
    a: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """Return the `str` of an array under these print options."""
    if isinstance(a, np.ndarray):
        return np.array_str(a, max_line_width, precision, suppress_small)
    show = str_method if isinstance(a, ndarray) else str
    return _styled(show, a, max_line_width, precision, suppress_small)
