"""scipy.spatial.distance for device arrays."""

import scipy.spatial.distance as _theirs

from gpuarr.scipy._serving import complete as _complete
from gpuarr.scipy.spatial.distance._matrices import cdist as cdist
from gpuarr.scipy.spatial.distance._matrices import pdist as pdist
from gpuarr.scipy.spatial.distance._matrices import squareform as squareform

_complete(globals(), _theirs)
