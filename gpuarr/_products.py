"""Products that reduce to matmul."""

from numpy.typing import ArrayLike

from gpuarr import _core
from gpuarr._contractions import folded_product
from gpuarr._core import ndarray
from gpuarr._operands import on_device
from gpuarr._outputs import check_output


def _dot(left: ndarray, right: ndarray) -> ndarray:
    if left.ndim == 0 or right.ndim == 0:
        return left * right
    axis = max(right.ndim - 2, 0)
    depth = left.shape[-1]
    if depth != right.shape[axis]:
        raise ValueError(
            f"shapes {left.shape} and {right.shape} not aligned:"
            f" {depth} (dim {left.ndim - 1}) != {right.shape[axis]} (dim {axis})"
        )
    if left.ndim <= 2 and right.ndim <= 2:
        return _core.matmul(left, right)
    # Every row meets every column, so the other axes fold into one matrix on each side.
    right = right.transpose((axis, *range(axis), *range(axis + 1, right.ndim)))
    return folded_product(left, right, 0, 1)


def dot(a: ArrayLike, b: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Return the sum of products over the last axis of `a` and the second last, or only, of `b`.

    With a scalar it multiplies. `out` must have exactly the result's shape and dtype, in C order.
    """
    result = _dot(on_device(a, b, out), on_device(b, a, out))
    if out is None:
        return result
    check_output(out)
    if out.shape != result.shape or out.dtype != result.dtype or not out._c_contiguous:
        raise ValueError(
            f"output array is not acceptable: dot needs a C-contiguous {result.dtype} array of"
            f" shape {result.shape}, not {out.dtype} of shape {out.shape}"
            f" with strides {out.strides}"
        )
    out[...] = result
    return out
