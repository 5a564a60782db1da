"""scipy.spatial for device arrays. Only `distance` has device versions."""

import scipy.spatial as _theirs

from gpuarr.scipy._serving import complete as _complete

_complete(globals(), _theirs)
