"""scipy.ndimage for device arrays."""

import scipy.ndimage as _theirs

from gpuarr.scipy._serving import complete as _complete
from gpuarr.scipy.ndimage._fourier import fourier_ellipsoid as fourier_ellipsoid
from gpuarr.scipy.ndimage._fourier import fourier_gaussian as fourier_gaussian
from gpuarr.scipy.ndimage._fourier import fourier_shift as fourier_shift
from gpuarr.scipy.ndimage._fourier import fourier_uniform as fourier_uniform
from gpuarr.scipy.ndimage._geometry import affine_transform as affine_transform
from gpuarr.scipy.ndimage._geometry import map_coordinates as map_coordinates
from gpuarr.scipy.ndimage._geometry import rotate as rotate
from gpuarr.scipy.ndimage._geometry import shift as shift
from gpuarr.scipy.ndimage._geometry import zoom as zoom
from gpuarr.scipy.ndimage._splines import spline_filter as spline_filter
from gpuarr.scipy.ndimage._splines import spline_filter1d as spline_filter1d

_complete(globals(), _theirs)
