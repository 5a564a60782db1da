"""The counterpart of numpy.lib."""

from gpuarr.lib import stride_tricks

__all__ = ["stride_tricks"]
