"""New arrays put together from pieces."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuarr import _core
from gpuarr._compose._axes import agreed_order, axis_index, inverse_order, with_new_axes
from gpuarr._compose._operands import all_on_device, is_python_number
from gpuarr._compose._outputs import check_cast, check_output
from gpuarr._compose._typing import Casting
from gpuarr._core import ndarray
from gpuarr._creation._filled import zeros_like


def listed(arrays: Any, verb: str) -> list[Any]:
    if not hasattr(arrays, "__getitem__") or isinstance(arrays, dict):
        raise TypeError(f"the arrays to {verb} must be a sequence, not {type(arrays).__name__}")
    items = list(arrays)
    if not items:
        raise ValueError(f"need at least one array to {verb}")
    return items


def _flat_pieces(items: list[Any], out: ndarray | None) -> list[ndarray]:
    """Each item along one axis. Python's numbers take the dtype of the arrays beside them."""
    pieces = all_on_device(*items, beside=out)
    common = np.result_type(
        *(x if is_python_number(x) else piece.dtype for x, piece in zip(items, pieces, strict=True))
    )
    return [
        _core.asarray([x], common, device=piece.device) if is_python_number(x) else piece.ravel()
        for x, piece in zip(items, pieces, strict=True)
    ]


def _joined_shape(pieces: list[ndarray], axis: int) -> tuple[int, ...]:
    first = pieces[0].shape
    before, after = first[:axis], first[axis + 1 :]
    for index, piece in enumerate(pieces):
        shape = piece.shape
        if len(shape) != len(first) or shape[:axis] != before or shape[axis + 1 :] != after:
            raise ValueError(
                f"all the input array dimensions except for the concatenation axis, {axis}, must"
                f" match exactly, but the array at index 0 has shape {first} and the array at"
                f" index {index} has shape {shape}"
            )
    return (*before, sum(piece.shape[axis] for piece in pieces), *after)


def _model(pieces: list[ndarray], shape: tuple[int, ...], dtype: np.dtype[Any]) -> ndarray:
    """An unstored array whose axes lie in the order of the pieces' axes, as far as those agree."""
    device = pieces[0].device
    if all(piece._c_contiguous for piece in pieces):
        return _core.full(shape, 0, dtype, "C", device)
    steps = [
        {axis: abs(stride) for axis, stride in enumerate(piece.strides) if piece.shape[axis] != 1}
        for piece in pieces
    ]
    order = agreed_order(range(len(shape)), steps)
    unstored = _core.full([shape[axis] for axis in order], False, bool, "C", device)
    return _core.full(shape, 0, dtype, unstored.transpose(inverse_order(order)), device)


def concatenate(
    arrays: Sequence[ArrayLike] | ArrayLike,
    /,
    axis: SupportsIndex | None = 0,
    out: ndarray | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> ndarray:
    """Return arrays joined along an axis that they have. With ``axis=None`` they are flattened."""
    if out is not None:
        check_output(out)
        if dtype is not None:
            raise TypeError("concatenate() only takes `out` or `dtype`, but both were provided")
        dtype = out.dtype
    items = listed(arrays, "concatenate")
    is_plain = dtype is None and casting == "same_kind"
    if is_plain and (plain := _core.joined_plainly(items, axis, False)) is not None:
        return plain
    pieces = _flat_pieces(items, out) if axis is None else all_on_device(*items, beside=out)
    if pieces[0].ndim == 0:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    along = 0 if axis is None else axis_index(axis, pieces[0].ndim)
    shape = _joined_shape(pieces, along)
    if out is not None and out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the joined arrays have shape {shape}")
    sources = {piece.dtype for piece in pieces}
    target = np.result_type(*sources) if dtype is None else np.dtype(dtype)
    for source in sources:
        check_cast(source, target, casting)

    if out is None:
        return _core.joined(_model(pieces, shape, target), pieces, along)
    # As in NumPy, a later piece that lies in `out` sees the earlier ones written.
    if len(pieces) == 1 or out._locate()[0] in (piece._locate()[0] for piece in pieces[1:]):
        return _core.join(out, pieces, along)
    # One write, which happens whole or not at all.
    out[...] = _core.joined(zeros_like(out), pieces, along)
    return out


def stack(
    arrays: Sequence[ArrayLike] | ArrayLike,
    axis: SupportsIndex = 0,
    out: ndarray | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> ndarray:
    """Return arrays of one shape joined along a new axis."""
    items = listed(arrays, "stack")
    is_plain = out is None and dtype is None and casting == "same_kind"
    if is_plain and (plain := _core.joined_plainly(items, axis, True)) is not None:
        return plain
    pieces = all_on_device(*items, beside=out)
    for piece in pieces:
        if piece.shape != pieces[0].shape:
            raise ValueError(
                "all input arrays must have the same shape,"
                f" not {pieces[0].shape} and {piece.shape}"
            )
    along = axis_index(axis, pieces[0].ndim + 1)
    layers = [with_new_axes(piece, [along]) for piece in pieces]
    return concatenate(layers, along, out, dtype=dtype, casting=casting)
