"""Householder QR of a whole stack at once, a column at a time, in array operations.

cuBLAS's batched geqrf lets its sums of squares overflow and vanish, and no library has a batched
orgqr. As in _stacks.py, each column of a matrix lies along the last axis.
"""

from gpuarr import _core, _ufuncs
from gpuarr._compose._operands import real_part, squared_magnitudes
from gpuarr._core import ndarray
from gpuarr.linalg._matrices import scaled


def _reflect(columns: ndarray, reflector: ndarray, tau: ndarray) -> None:
    """Multiplies by I - tau v v', where v is the reflector with its first element taken as 1."""
    row = _core.positions(reflector.shape[-1], 0, (1,), reflector.device)
    normal = _core.where(row > 0, reflector[..., None, :], 1)
    columns -= (columns * normal.conj()).sum(-1, keepdims=True) * tau[..., None] * normal


def _make_reflector(column: ndarray, tau: ndarray) -> None:
    """Overwrites a column, as LAPACK does, with its image's first element and the reflector."""
    unit, scale = scaled(column, -1)
    head, tail = unit[..., :1], unit[..., 1:]
    real_head = real_part(head)
    image = -_ufuncs.copysign(
        _ufuncs.sqrt(squared_magnitudes(unit).sum(-1, keepdims=True)), real_head
    )
    must_turn = (tail != 0).any(-1, keepdims=True) | (head != real_head)
    tau[...] = _core.where(must_turn, (image - head) / image, 0)
    column[..., 1:] = _core.where(must_turn, tail / (head - image), 0)
    column[..., :1] = _core.where(must_turn, image, head) * scale


def factorize(packed: ndarray, tau: ndarray) -> None:
    """Does what geqrf does."""
    for step in range(tau.shape[-1]):
        column, factor = packed[..., step, step:], tau[..., step, None]
        _make_reflector(column, factor)
        _reflect(packed[..., step + 1 :, step:], column, factor.conj())


def multiply_identity(identity: ndarray, packed: ndarray, tau: ndarray) -> None:
    """Turns the first columns of an identity matrix into those of Q."""
    for step in reversed(range(tau.shape[-1])):
        _reflect(identity[..., step:, step:], packed[..., step, step:], tau[..., step, None])
