"""The generator that the module's functions share."""

import contextlib
import sys
from typing import Any

import numpy as np

from gpuarr._runtime._recording import state as capturing
from gpuarr.random._bit_generator import BitGenerator, Seed
from gpuarr.random._legacy import RandomState
from gpuarr.random._numpy_draws import on_host

generator = RandomState()
generator._is_shared = True


def seed(seed: Seed = None) -> None:
    """Start the stream of the module's functions again.

    Libraries that are given no generator draw from NumPy's shared one. So that is seeded too,
    unless the calling module has imported NumPy, and so can do that itself.
    """
    generator.seed(seed)
    names = list(sys._getframe(1).f_globals.values())
    if capturing.recorder is None and not any(x is np or x is np.random for x in names):
        with contextlib.suppress(TypeError, ValueError):  # NumPy takes fewer seeds
            np.random.mtrand._rand.seed(on_host(seed))


def get_bit_generator() -> Any:
    """Return the bit generator behind the module's functions."""
    return generator.bit_generator


def set_bit_generator(bitgen: BitGenerator | np.random.BitGenerator) -> None:
    """Make the module's functions draw from this bit generator."""
    generator._use(bitgen)
    generator._keeps_numpy = generator._numpy is not None
