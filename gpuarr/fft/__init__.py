"""Discrete Fourier transforms, as in numpy.fft: by cuFFT on a GPU, and by NumPy on the CPU."""

from gpuarr._runtime._names import publish as _publish
from gpuarr.fft._frequencies import fftfreq, fftshift, ifftshift, rfftfreq
from gpuarr.fft._transforms import (
    fft,
    fft2,
    fftn,
    hfft,
    ifft,
    ifft2,
    ifftn,
    ihfft,
    irfft,
    irfft2,
    irfftn,
    rfft,
    rfft2,
    rfftn,
)

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]
_publish(__name__, map(globals().get, __all__))
