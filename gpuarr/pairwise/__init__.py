"""Distance and Gram matrices at any size: from files larger than memory, on several GPUs."""

from gpuarr._runtime._names import publish as _publish
from gpuarr.pairwise._functions import distances, gram

__all__ = ["distances", "gram"]
_publish(__name__, map(globals().get, __all__))
