"""scipy.ndimage for device arrays."""

import scipy.ndimage as _theirs

from gpuarr.scipy._serving import complete as _complete
from gpuarr.scipy.ndimage._distances import distance_transform_cdt as distance_transform_cdt
from gpuarr.scipy.ndimage._distances import distance_transform_edt as distance_transform_edt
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

_complete(globals(), _theirs)
