"""Products of vectors, matrices and tensors, other than the extension's matmul."""

from __future__ import annotations

from gpuarr._products._contractions import dot, inner, kron, outer, tensordot, vdot
from gpuarr._products._einsum import einsum
from gpuarr._products._vectors import cross, matvec, vecdot, vecmat

__all__ = [
    "cross", "dot", "einsum", "inner", "kron", "matvec", "outer", "tensordot", "vdot", "vecdot",
    "vecmat",
]  # fmt: skip
