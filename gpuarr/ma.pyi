# For type checkers: gpuarr/_runtime/_loading.py makes the module.
from numpy.ma import *  # noqa: F403
