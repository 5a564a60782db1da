"""Einstein summation, one pair of operands at a time."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from gpuarr import _core
from gpuarr._compose._asarray import viewable
from gpuarr._compose._axes import agreed_order, inverse_order, with_new_axes
from gpuarr._compose._dtypes import accumulator
from gpuarr._compose._operands import as_result, cast, device_of
from gpuarr._compose._outputs import check_cast, check_output
from gpuarr._compose._typing import Casting, Order
from gpuarr._core import ndarray
from gpuarr._products._contractions import folded_product, sum_of_products
from gpuarr._products._paths import find_path
from gpuarr._products._subscripts import Labels, describe, parse, split_arguments


class _Term(NamedTuple):
    """An array with a different label on each axis."""

    array: ndarray
    labels: Labels

    def arranged(self, labels: Labels) -> ndarray:
        """A view with its axes in this order, and one of length 1 for each label that it lacks."""
        order = [self.labels.index(label) for label in labels if label in self.labels]
        missing = [axis for axis, label in enumerate(labels) if label not in self.labels]
        return with_new_axes(self.array.transpose(order), missing)

    def summed_to(self, needed: Collection[int]) -> "_Term":
        axes = tuple(axis for axis, label in enumerate(self.labels) if label not in needed)
        if not axes:
            return self
        kept = tuple(label for label in self.labels if label in needed)
        return _Term(self.array.sum(axes, self.array.dtype), kept)


def _diagonal_term(array: ndarray, labels: Labels) -> _Term:
    """A view in which the axes that share a label have become one."""
    if len(set(labels)) == len(labels):
        return _Term(array, labels)
    extents: dict[int, int] = {}
    strides = dict.fromkeys(labels, 0)
    for label, extent, stride in zip(labels, array.shape, array.strides, strict=True):
        if extents.setdefault(label, extent) != extent:
            raise ValueError(
                f"the dimensions of one operand for {describe(label)} don't match"
                f" ({extents[label]} != {extent})"
            )
        strides[label] += stride
    view = _core.strided(array, list(extents.values()), list(strides.values()), array._writeable)
    return _Term(view, tuple(extents))


def _broadcast_extents(terms: Sequence[_Term]) -> dict[int, int]:
    extents: dict[int, int] = {}
    for array, labels in terms:
        for label, extent in zip(labels, array.shape, strict=True):
            if extents.get(label, 1) == 1:
                extents[label] = extent
            elif extent not in (1, extents[label]):
                raise ValueError(
                    f"operands could not be broadcast together: {describe(label)} has lengths"
                    f" {extents[label]} and {extent}"
                )
    return extents


def _without_broadcast_axes(term: _Term, extents: dict[int, int]) -> _Term:
    kept = {
        label: extent
        for label, extent in zip(term.labels, term.array.shape, strict=True)
        if extent == extents[label]
    }
    if len(kept) == len(term.labels):
        return term
    return _Term(term.array.reshape(tuple(kept.values())), tuple(kept))


def _contract_pair(left: _Term, right: _Term, needed: Collection[int]) -> _Term:
    left = left.summed_to({*needed, *right.labels})
    right = right.summed_to({*needed, *left.labels})
    shared = [label for label in left.labels if label in right.labels]
    batch = tuple(label for label in shared if label in needed)
    summed = tuple(label for label in shared if label not in needed)
    rows = tuple(label for label in left.labels if label not in shared)
    columns = tuple(label for label in right.labels if label not in shared)
    labels = batch + rows + columns
    if not summed:
        product = left.arranged(labels) * right.arranged(labels)
    elif not rows and not columns:
        axes = tuple(left.labels.index(label) for label in summed)
        product = sum_of_products(left.array, right.arranged(left.labels), axes)
    else:
        product = folded_product(
            left.arranged(batch + rows + summed),
            right.arranged(batch + summed + columns),
            len(batch),
            len(summed),
        )
    return _Term(product, labels)


def _contract(terms: list[_Term], output: Labels, optimize: Any) -> _Term:
    """Empties `terms`, so that no partial product is held longer than it is needed."""
    operands = [dict(zip(term.labels, term.array.shape, strict=True)) for term in terms]
    for step in find_path(operands, output, optimize):
        group = [terms.pop(index) for index in sorted(step, reverse=True)]
        product = group.pop()
        while group:
            factor = group.pop()
            needed = set(output).union(*(term.labels for term in terms + group))
            product = _contract_pair(product, factor, needed)
        terms.append(product)
    return terms.pop().summed_to(output)


def _memory_order(terms: Sequence[_Term], output: Labels, order: str) -> Labels:
    """The result's labels from the slowest in memory to the fastest."""
    if order == "A":
        order = "F" if all(term.array._f_contiguous for term in terms) else "C"
    if order != "K" or len(output) < 2:
        return output[::-1] if order == "F" else output
    closeness = [
        {
            label: -abs(stride)
            for label, extent, stride in zip(labels, array.shape, array.strides, strict=True)
            if extent != 1 and stride != 0
        }
        for array, labels in terms
    ]
    summed = sorted({label for term in terms for label in term.labels}.difference(output))
    fastest_first = agreed_order(reversed([*output, *summed]), closeness)
    return tuple(label for label in reversed(fastest_first) if label in output)


def _check_order(order: Order) -> str:
    if order is not None and not isinstance(order, str):
        raise TypeError(f"order must be str, not {type(order).__name__}")
    letter = "K" if order is None else order.upper()
    if letter not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K', not {order!r}")
    return letter


def _common_dtype(
    arrays: Sequence[ndarray], out: ndarray | None, dtype: DTypeLike | None, casting: Casting
) -> np.dtype[Any]:
    sources = {array.dtype for array in arrays}
    targets = [] if out is None else [out.dtype]
    common = np.result_type(*sources, *targets) if dtype is None else np.dtype(dtype)
    for source in sources:
        check_cast(source, common, casting)
    for target in targets:
        check_cast(common, target, casting)
    return common


def einsum(
    *operands: Any,
    out: ndarray | None = None,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    casting: Casting = "safe",
    optimize: bool | str | Sequence[Any] = False,
) -> ndarray:
    """Return the sum of products that subscripts describe, as in ``einsum("ij,jk->ik", a, b)``.

    The same call may be written ``einsum(a, [0, 1], b, [1, 2], [0, 2])``. One operand with nothing
    to sum gives a view. Several are always contracted in pairs, in a greedy order unless
    `optimize` is a path from numpy.einsum_path, or "optimal" with up to ten operands.
    """
    subscripts, values = split_arguments(operands)
    layout = _check_order(order)
    if out is not None:
        check_output(out)
    device = device_of(*values, out)
    arrays = [viewable(value, device) for value in values]
    inputs, output = parse(subscripts, [array.ndim for array in arrays], optimize is not False)
    terms = list(map(_diagonal_term, arrays, inputs))
    if out is None and len(terms) == 1 and len(output) == len(terms[0].labels):
        return as_result(terms[0].arranged(output), arrays[0].dtype)

    extents = _broadcast_extents(terms)
    if out is not None and out.ndim != len(output):
        shape = tuple(extents[label] for label in output)
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    common = _common_dtype(arrays, out, dtype, casting)
    factors = [
        _without_broadcast_axes(
            _Term(cast(cast(array, common), accumulator(common)), labels), extents
        )
        for array, labels in terms
    ]
    total = _contract(factors, output, optimize)
    if out is not None:
        out[...] = cast(total.arranged(output), common)
        return out
    stored = _memory_order(terms, output, layout)
    result = _core.asarray(total.arranged(stored), common, "C")
    axes = inverse_order([output.index(label) for label in stored])
    return as_result(result.transpose(axes), common)
