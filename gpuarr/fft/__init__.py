"""Discrete Fourier transforms, as in numpy.fft: by cuFFT on a GPU, and by NumPy on the CPU."""

import numpy as _np

from gpuarr._runtime._loading import load_namespace as _load_namespace
from gpuarr._runtime._names import publish_module as _publish_module
from gpuarr.fft._frequencies import fftfreq as fftfreq
from gpuarr.fft._frequencies import fftshift as fftshift
from gpuarr.fft._frequencies import ifftshift as ifftshift
from gpuarr.fft._frequencies import rfftfreq as rfftfreq
from gpuarr.fft._transforms import fft as fft
from gpuarr.fft._transforms import fft2 as fft2
from gpuarr.fft._transforms import fftn as fftn
from gpuarr.fft._transforms import hfft as hfft
from gpuarr.fft._transforms import ifft as ifft
from gpuarr.fft._transforms import ifft2 as ifft2
from gpuarr.fft._transforms import ifftn as ifftn
from gpuarr.fft._transforms import ihfft as ihfft
from gpuarr.fft._transforms import irfft as irfft
from gpuarr.fft._transforms import irfft2 as irfft2
from gpuarr.fft._transforms import irfftn as irfftn
from gpuarr.fft._transforms import rfft as rfft
from gpuarr.fft._transforms import rfft2 as rfft2
from gpuarr.fft._transforms import rfftn as rfftn

_load_namespace()  # these need its hooks even before an array exists
_publish_module(globals(), numpys=_np.fft)
