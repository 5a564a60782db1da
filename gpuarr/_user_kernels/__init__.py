"""Kernels that users write in CUDA C++."""

from gpuarr._user_kernels._elementwise import ElementwiseKernel
from gpuarr._user_kernels._raw import RawKernel

__all__ = ["ElementwiseKernel", "RawKernel"]
