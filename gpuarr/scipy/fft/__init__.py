"""scipy.fft for device arrays. The module is also a back end for `scipy.fft.set_backend`."""

import scipy.fft as _theirs

from gpuarr.scipy._serving import complete as _complete
from gpuarr.scipy.fft._back_end import answer as _answer
from gpuarr.scipy.fft._fourier import fft as fft
from gpuarr.scipy.fft._fourier import fft2 as fft2
from gpuarr.scipy.fft._fourier import fftfreq as fftfreq
from gpuarr.scipy.fft._fourier import fftn as fftn
from gpuarr.scipy.fft._fourier import fftshift as fftshift
from gpuarr.scipy.fft._fourier import hfft as hfft
from gpuarr.scipy.fft._fourier import hfft2 as hfft2
from gpuarr.scipy.fft._fourier import hfftn as hfftn
from gpuarr.scipy.fft._fourier import ifft as ifft
from gpuarr.scipy.fft._fourier import ifft2 as ifft2
from gpuarr.scipy.fft._fourier import ifftn as ifftn
from gpuarr.scipy.fft._fourier import ifftshift as ifftshift
from gpuarr.scipy.fft._fourier import ihfft as ihfft
from gpuarr.scipy.fft._fourier import ihfft2 as ihfft2
from gpuarr.scipy.fft._fourier import ihfftn as ihfftn
from gpuarr.scipy.fft._fourier import irfft as irfft
from gpuarr.scipy.fft._fourier import irfft2 as irfft2
from gpuarr.scipy.fft._fourier import irfftn as irfftn
from gpuarr.scipy.fft._fourier import rfft as rfft
from gpuarr.scipy.fft._fourier import rfft2 as rfft2
from gpuarr.scipy.fft._fourier import rfftfreq as rfftfreq
from gpuarr.scipy.fft._fourier import rfftn as rfftn
from gpuarr.scipy.fft._real import dct as dct
from gpuarr.scipy.fft._real import dctn as dctn
from gpuarr.scipy.fft._real import dst as dst
from gpuarr.scipy.fft._real import dstn as dstn
from gpuarr.scipy.fft._real import idct as idct
from gpuarr.scipy.fft._real import idctn as idctn
from gpuarr.scipy.fft._real import idst as idst
from gpuarr.scipy.fft._real import idstn as idstn

__ua_domain__ = "numpy.scipy.fft"
__ua_function__ = _answer

_complete(globals(), _theirs)
