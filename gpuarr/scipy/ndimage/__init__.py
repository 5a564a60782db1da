"""scipy.ndimage for device arrays."""

import scipy.ndimage as _theirs

from gpuarr.scipy._serving import complete as _complete
from gpuarr.scipy.ndimage._binary_morphology import binary_closing as binary_closing
from gpuarr.scipy.ndimage._binary_morphology import binary_dilation as binary_dilation
from gpuarr.scipy.ndimage._binary_morphology import binary_erosion as binary_erosion
from gpuarr.scipy.ndimage._binary_morphology import binary_fill_holes as binary_fill_holes
from gpuarr.scipy.ndimage._binary_morphology import binary_hit_or_miss as binary_hit_or_miss
from gpuarr.scipy.ndimage._binary_morphology import binary_opening as binary_opening
from gpuarr.scipy.ndimage._binary_morphology import binary_propagation as binary_propagation
from gpuarr.scipy.ndimage._correlation import convolve as convolve
from gpuarr.scipy.ndimage._correlation import convolve1d as convolve1d
from gpuarr.scipy.ndimage._correlation import correlate as correlate
from gpuarr.scipy.ndimage._correlation import correlate1d as correlate1d
from gpuarr.scipy.ndimage._derivatives import (
    gaussian_gradient_magnitude as gaussian_gradient_magnitude,
)
from gpuarr.scipy.ndimage._derivatives import gaussian_laplace as gaussian_laplace
from gpuarr.scipy.ndimage._derivatives import (
    generic_gradient_magnitude as generic_gradient_magnitude,
)
from gpuarr.scipy.ndimage._derivatives import generic_laplace as generic_laplace
from gpuarr.scipy.ndimage._derivatives import laplace as laplace
from gpuarr.scipy.ndimage._derivatives import prewitt as prewitt
from gpuarr.scipy.ndimage._derivatives import sobel as sobel
from gpuarr.scipy.ndimage._distances import distance_transform_cdt as distance_transform_cdt
from gpuarr.scipy.ndimage._distances import distance_transform_edt as distance_transform_edt
from gpuarr.scipy.ndimage._extremes import maximum_filter as maximum_filter
from gpuarr.scipy.ndimage._extremes import maximum_filter1d as maximum_filter1d
from gpuarr.scipy.ndimage._extremes import minimum_filter as minimum_filter
from gpuarr.scipy.ndimage._extremes import minimum_filter1d as minimum_filter1d
from gpuarr.scipy.ndimage._fourier import fourier_ellipsoid as fourier_ellipsoid
from gpuarr.scipy.ndimage._fourier import fourier_gaussian as fourier_gaussian
from gpuarr.scipy.ndimage._fourier import fourier_shift as fourier_shift
from gpuarr.scipy.ndimage._fourier import fourier_uniform as fourier_uniform
from gpuarr.scipy.ndimage._geometry import affine_transform as affine_transform
from gpuarr.scipy.ndimage._geometry import map_coordinates as map_coordinates
from gpuarr.scipy.ndimage._geometry import rotate as rotate
from gpuarr.scipy.ndimage._geometry import shift as shift
from gpuarr.scipy.ndimage._geometry import zoom as zoom
from gpuarr.scipy.ndimage._grey_morphology import black_tophat as black_tophat
from gpuarr.scipy.ndimage._grey_morphology import grey_closing as grey_closing
from gpuarr.scipy.ndimage._grey_morphology import grey_dilation as grey_dilation
from gpuarr.scipy.ndimage._grey_morphology import grey_erosion as grey_erosion
from gpuarr.scipy.ndimage._grey_morphology import grey_opening as grey_opening
from gpuarr.scipy.ndimage._grey_morphology import morphological_gradient as morphological_gradient
from gpuarr.scipy.ndimage._grey_morphology import morphological_laplace as morphological_laplace
from gpuarr.scipy.ndimage._grey_morphology import white_tophat as white_tophat
from gpuarr.scipy.ndimage._labelling import find_objects as find_objects
from gpuarr.scipy.ndimage._labelling import label as label
from gpuarr.scipy.ndimage._measurements import center_of_mass as center_of_mass
from gpuarr.scipy.ndimage._measurements import extrema as extrema
from gpuarr.scipy.ndimage._measurements import histogram as histogram
from gpuarr.scipy.ndimage._measurements import maximum as maximum
from gpuarr.scipy.ndimage._measurements import maximum_position as maximum_position
from gpuarr.scipy.ndimage._measurements import mean as mean
from gpuarr.scipy.ndimage._measurements import median as median
from gpuarr.scipy.ndimage._measurements import minimum as minimum
from gpuarr.scipy.ndimage._measurements import minimum_position as minimum_position
from gpuarr.scipy.ndimage._measurements import standard_deviation as standard_deviation
from gpuarr.scipy.ndimage._measurements import sum as sum
from gpuarr.scipy.ndimage._measurements import sum_labels as sum_labels
from gpuarr.scipy.ndimage._measurements import variance as variance
from gpuarr.scipy.ndimage._ranks import median_filter as median_filter
from gpuarr.scipy.ndimage._ranks import percentile_filter as percentile_filter
from gpuarr.scipy.ndimage._ranks import rank_filter as rank_filter
from gpuarr.scipy.ndimage._smoothing import gaussian_filter as gaussian_filter
from gpuarr.scipy.ndimage._smoothing import gaussian_filter1d as gaussian_filter1d
from gpuarr.scipy.ndimage._smoothing import uniform_filter as uniform_filter
from gpuarr.scipy.ndimage._smoothing import uniform_filter1d as uniform_filter1d
from gpuarr.scipy.ndimage._splines import spline_filter as spline_filter
from gpuarr.scipy.ndimage._splines import spline_filter1d as spline_filter1d

_complete(globals(), _theirs)
