"""Distance and Gram matrices at any size: from files larger than memory, on several GPUs."""

from gpuarr._runtime._names import publish_module as _publish_module
from gpuarr.pairwise._functions import distances as distances
from gpuarr.pairwise._functions import gram as gram

_publish_module(globals())
