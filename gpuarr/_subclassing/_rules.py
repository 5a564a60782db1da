"""Which results of NumPy's functions and methods keep a subclass, and whose. The rest are plain.

A name that starts with a dot is a method's, which otherwise follows the function of its name.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from gpuarr import _core
from gpuarr._compose._nesting import leaves
from gpuarr._core import ndarray
from gpuarr._subclassing._instances import (
    is_instance,
    is_true_array,
    leader,
    like,
    priority,
    wrapped,
)

# Takes one result, its number among the function's, and the arguments in the parameters' order.
Rule: TypeAlias = Callable[[Any, int, Sequence[Any]], Any]


def _from(position: int) -> Rule:
    """Like a view or a copy of that argument."""
    return lambda result, number, given: like(result, given[position])


def _from_each(result: Any, number: int, given: Sequence[Any]) -> Any:
    return like(result, given[number])


def _computed(*positions: int, keeps_scalars: bool = False) -> Rule:
    """Like the result of a ufunc on those arguments."""

    def rule(result: Any, number: int, given: Sequence[Any]) -> Any:
        if keeps_scalars and not is_true_array(result):
            return result
        return wrapped(result, leader(given[i] for i in positions if i < len(given)))

    return rule


def _foremost(values: Any) -> Any:
    return max((x for x in leaves(values) if isinstance(x, ndarray)), key=priority, default=None)


def _product(result: Any, number: int, given: Sequence[Any]) -> Any:
    return like(result, _foremost(given[:2]))


def _parentless(result: Any, number: int, given: Sequence[Any]) -> Any:
    """The first argument's class, but with nothing for `__array_finalize__` to inherit."""
    if not is_instance(given[0]) or not is_true_array(result):
        return result
    return _core.retyped(result, type(given[0]), None, result.base is None)


def _joined(result: Any, number: int, given: Sequence[Any]) -> Any:
    """Only a class with a priority above that of plain arrays."""
    source = _foremost(given[:2])
    return _parentless(result, number, [source]) if priority(source) > 0 else result


def _stacked(result: Any, number: int, given: Sequence[Any]) -> Any:
    has_scalar_pieces = isinstance(given[0], ndarray) and given[0].ndim == 1
    return result if has_scalar_pieces else _joined(result, number, given)


def _resized(result: Any, number: int, given: Sequence[Any]) -> Any:
    return _joined(result, number, given[:1]) if result.size else like(result, given[0])


def _rounded(result: Any, number: int, given: Sequence[Any]) -> Any:
    """NumPy scales real numbers into a plain array, unless there are no decimals."""
    decimals = given[1] or 0
    is_scaled = decimals < 0 if result.dtype.kind in "iu" else decimals and result.dtype.kind != "c"
    return result if is_scaled else like(result, given[0])


def _edges(result: Any, number: int, given: Sequence[Any]) -> Any:
    return [like(edges, given[0]) for edges in result] if number == 1 else result


def _block(result: Any, number: int, given: Sequence[Any]) -> Any:
    return (_joined if isinstance(given[0], list) else _from(0))(result, number, given)


def _only(numbers: Sequence[int], rule: Rule) -> Rule:
    return lambda result, number, given: (
        rule(result, number, given) if number in numbers else result
    )


def _unique(result: Any, number: int, given: Sequence[Any]) -> Any:
    """The values, and the indices of their first occurrences."""
    return like(result, given[0]) if number == 0 or (number == 1 and given[1]) else result


def _if_complex(result: Any, number: int, given: Sequence[Any]) -> Any:
    return (
        like(result, given[0]) if is_instance(given[0]) and given[0].dtype.kind == "c" else result
    )


def _if_matrix(result: Any, number: int, given: Sequence[Any]) -> Any:
    return like(result, given[0]) if result.ndim == 1 else result


def _singular_vectors(result: Any, number: int, given: Sequence[Any]) -> Any:
    is_matrix = is_instance(given[0]) and result.ndim == given[0].ndim
    return like(result, given[0]) if is_matrix else result


_GROUPS: dict[str, Rule] = {
    """
    .byteswap .compress .conj .conjugate .flatten .getfield angle apply_over_axes argmax argmin
    argpartition argsort array array_split as_strided asanyarray astype broadcast_to choose copy
    count_nonzero cumprod cumsum cumulative_prod cumulative_sum delete diagflat diagonal diff dsplit
    ediff1d empty_like expand_dims flip fliplr flipud full_like gradient hsplit i0 imag insert
    isreal matrix_transpose moveaxis nan_to_num nanargmax nanargmin nancumprod nancumsum ones_like
    partition permute_dims piecewise ravel real real_if_close repeat require reshape roll rollaxis
    rot90 sliding_window_view sort split squeeze swapaxes take take_along_axis tile trace transpose
    trim_zeros unique_values unstack vsplit zeros_like
    linalg.diagonal linalg.matrix_power linalg.matrix_transpose linalg.trace
    """: _from(0),
    "compress extract": _from(1),
    "atleast_1d atleast_2d atleast_3d broadcast_arrays ix_ meshgrid": _from_each,
    """
    all amax amin any average fix isneginf isposinf max mean median min nanmax nanmean nanmedian
    nanmin nanprod nanstd nansum nanvar prod ptp std sum var
    linalg.cholesky linalg.inv linalg.pinv linalg.qr
    """: _computed(0),
    "clip": _computed(0, 1, 2),
    "kron matvec polyadd polysub vecdot vecmat linalg.matmul linalg.vecdot": _computed(0, 1),
    "trapezoid": _computed(1, 0),
    "geomspace linspace logspace": _computed(1, 0, keeps_scalars=True),
    "isclose nanpercentile nanquantile percentile quantile": _computed(0, 1, keeps_scalars=True),
    "polyval linalg.solve": _computed(1, keeps_scalars=True),
    "correlate dot inner linalg.multi_dot": _product,
    "append intersect1d union1d": _joined,
    "column_stack concat concatenate dstack hstack stack vstack": _stacked,
    "packbits unpackbits": _parentless,
    "around round": _rounded,
    "resize": _resized,
    "histogramdd": _edges,
    "block": _block,
    "diag": _if_matrix,
    "iscomplex": _if_complex,
    "unique": _unique,
    "unique_all": _only((0, 1), _from(0)),
    "unique_counts unique_inverse": _only((0,), _from(0)),
    "polydiv linalg.eig linalg.eigh": _only((1,), _from(0)),
    "linalg.lstsq": _only((0, 1), _computed(1)),
    "linalg.svd": _singular_vectors,
}
RULES = {name: rule for names, rule in _GROUPS.items() for name in names.split()}

# These keep the class only if `subok` says so. For the others that have it, that is the default.
_PLAIN_BY_DEFAULT = frozenset(
    "array as_strided broadcast_arrays broadcast_to copy sliding_window_view".split()
)

# These call the array's method of their name, so a subclass's own version serves them too.
CALLING_METHODS = frozenset(
    """all any argmax argmin argpartition argsort choose clip cumprod cumsum max mean min nonzero
    prod repeat reshape round searchsorted squeeze std sum swapaxes take transpose var""".split()
)


def keeps_class(key: str, arguments: dict[str, Any]) -> bool:
    """False if the arguments, by name, ask for a plain result."""
    if key == "require":
        return not any(flag.upper()[0] == "E" for flag in arguments.get("requirements") or ())
    return bool(arguments.get("subok", key not in _PLAIN_BY_DEFAULT))
