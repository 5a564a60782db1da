"""Random numbers with NumPy's interface, drawn on the device.

>>> rng = gpuarr.random.default_rng(1)
>>> x, y = rng.random(10**8), rng.random(10**8)
>>> pi = 4 * float((x * x + y * y < 1).mean())  # one kernel, which stores no samples
"""

from numpy.random import SeedSequence

from gpuarr.random._bit_generator import BitGenerator
from gpuarr.random._generator import Generator, default_rng
from gpuarr.random._legacy import (
    beta,
    binomial,
    chisquare,
    exponential,
    gamma,
    lognormal,
    multivariate_normal,
    normal,
    poisson,
    rand,
    randint,
    randn,
    random,
    random_sample,
    seed,
    standard_exponential,
    standard_gamma,
    standard_normal,
    standard_t,
    uniform,
)
from gpuarr.random._philox import Philox

__all__ = [
    "BitGenerator",
    "Generator",
    "Philox",
    "SeedSequence",
    "beta",
    "binomial",
    "chisquare",
    "default_rng",
    "exponential",
    "gamma",
    "lognormal",
    "multivariate_normal",
    "normal",
    "poisson",
    "rand",
    "randint",
    "randn",
    "random",
    "random_sample",
    "seed",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "uniform",
]
