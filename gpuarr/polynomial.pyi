# For type checkers: gpuarr/_runtime/_loading.py makes the module.
from numpy.polynomial import *  # noqa: F403
