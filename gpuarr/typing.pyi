# For type checkers: gpuarr/_runtime/_loading.py makes the module.
from numpy.typing import *  # noqa: F403
