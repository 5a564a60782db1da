"""Random numbers with NumPy's interface, drawn on the device."""

from gpuarr.random._bit_generator import BitGenerator

__all__ = ["BitGenerator"]
