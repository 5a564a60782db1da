"""scipy.ndimage for device arrays."""

import scipy.ndimage as _theirs

from gpuarr.scipy._serving import complete as _complete

_complete(globals(), _theirs)
