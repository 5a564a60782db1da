"""Random numbers with NumPy's interface, drawn on the device.

>>> rng = gpuarr.random.default_rng(1)
>>> mean = float(gpuarr.exp(rng.standard_normal(10**8)).mean())  # stores no samples
"""

from numpy.random import SeedSequence

from gpuarr.random._bit_generator import BitGenerator
from gpuarr.random._curand import XORWOW, CurandPhilox, MRG32k3a, Sobol
from gpuarr.random._generator import Generator, default_rng
from gpuarr.random._legacy import (
    beta,
    binomial,
    chisquare,
    choice,
    exponential,
    gamma,
    lognormal,
    multivariate_normal,
    normal,
    permutation,
    poisson,
    rand,
    randint,
    randn,
    random,
    random_sample,
    seed,
    shuffle,
    standard_exponential,
    standard_gamma,
    standard_normal,
    standard_t,
    uniform,
)
from gpuarr.random._philox import Philox

__all__ = [
    "XORWOW",
    "BitGenerator",
    "CurandPhilox",
    "Generator",
    "MRG32k3a",
    "Philox",
    "SeedSequence",
    "Sobol",
    "beta",
    "binomial",
    "chisquare",
    "choice",
    "default_rng",
    "exponential",
    "gamma",
    "lognormal",
    "multivariate_normal",
    "normal",
    "permutation",
    "poisson",
    "rand",
    "randint",
    "randn",
    "random",
    "random_sample",
    "seed",
    "shuffle",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "uniform",
]
