"""scipy.interpolate for device arrays."""

import scipy.interpolate as _theirs

from gpuarr.scipy._serving import complete as _complete
from gpuarr.scipy.interpolate._grids import RegularGridInterpolator as RegularGridInterpolator
from gpuarr.scipy.interpolate._grids import interpn as interpn

RegularGridInterpolator.__module__ = __name__  # for pickles
_complete(globals(), _theirs)
