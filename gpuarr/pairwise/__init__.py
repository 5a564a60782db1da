"""Distance and Gram matrices at any size: from files larger than memory, on several GPUs."""

from gpuarr.pairwise._functions import distances, gram

__all__ = ["distances", "gram"]
