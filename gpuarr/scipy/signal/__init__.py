"""scipy.signal for device arrays. Filter design and windows are SciPy's own."""

import scipy.signal as _theirs

from gpuarr.scipy._serving import complete as _complete
from gpuarr.scipy.signal._convolutions import convolve as convolve
from gpuarr.scipy.signal._convolutions import convolve2d as convolve2d
from gpuarr.scipy.signal._convolutions import correlate as correlate
from gpuarr.scipy.signal._convolutions import correlate2d as correlate2d
from gpuarr.scipy.signal._convolutions import fftconvolve as fftconvolve
from gpuarr.scipy.signal._convolutions import oaconvolve as oaconvolve
from gpuarr.scipy.signal._densities import coherence as coherence
from gpuarr.scipy.signal._densities import csd as csd
from gpuarr.scipy.signal._densities import periodogram as periodogram
from gpuarr.scipy.signal._densities import welch as welch
from gpuarr.scipy.signal._filtering import filtfilt as filtfilt
from gpuarr.scipy.signal._filtering import lfilter as lfilter
from gpuarr.scipy.signal._filtering import sosfilt as sosfilt
from gpuarr.scipy.signal._filtering import sosfiltfilt as sosfiltfilt
from gpuarr.scipy.signal._medians import medfilt as medfilt
from gpuarr.scipy.signal._medians import medfilt2d as medfilt2d
from gpuarr.scipy.signal._resampling import decimate as decimate
from gpuarr.scipy.signal._resampling import hilbert as hilbert
from gpuarr.scipy.signal._resampling import resample as resample
from gpuarr.scipy.signal._resampling import resample_poly as resample_poly
from gpuarr.scipy.signal._resampling import upfirdn as upfirdn
from gpuarr.scipy.signal._short_time import istft as istft
from gpuarr.scipy.signal._short_time import spectrogram as spectrogram
from gpuarr.scipy.signal._short_time import stft as stft
from gpuarr.scipy.signal._trends import detrend as detrend

_complete(globals(), _theirs)
