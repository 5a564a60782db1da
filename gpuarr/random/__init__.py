"""Random numbers with NumPy's interface, drawn on the device.

>>> rng = gpuarr.random.default_rng(1)
>>> mean = float(gpuarr.exp(rng.standard_normal(10**8)).mean())  # stores no samples
"""

import typing as _typing

from numpy.random import SeedSequence

from gpuarr._runtime._names import missing_name as _missing_name
from gpuarr._runtime._names import publish as _publish
from gpuarr.random._bit_generator import BitGenerator
from gpuarr.random._curand import XORWOW, CurandPhilox, MRG32k3a, Sobol
from gpuarr.random._generator import Generator, default_rng
from gpuarr.random._legacy import (
    RandomState,
    beta,
    binomial,
    chisquare,
    choice,
    dirichlet,
    exponential,
    f,
    gamma,
    geometric,
    get_state,
    gumbel,
    laplace,
    logistic,
    lognormal,
    multinomial,
    multivariate_normal,
    negative_binomial,
    normal,
    pareto,
    permutation,
    poisson,
    power,
    rand,
    randint,
    randn,
    random,
    random_sample,
    ranf,
    rayleigh,
    sample,
    seed,
    set_state,
    shuffle,
    standard_cauchy,
    standard_exponential,
    standard_gamma,
    standard_normal,
    standard_t,
    triangular,
    uniform,
    wald,
    weibull,
)
from gpuarr.random._philox import Philox

__all__ = [
    "XORWOW", "BitGenerator", "CurandPhilox", "Generator", "MRG32k3a", "Philox", "RandomState",
    "SeedSequence", "Sobol", "beta", "binomial", "chisquare", "choice", "default_rng", "dirichlet",
    "exponential", "f", "gamma", "geometric", "get_state", "gumbel", "laplace", "logistic",
    "lognormal", "multinomial", "multivariate_normal", "negative_binomial", "normal", "pareto",
    "permutation", "poisson", "power", "rand", "randint", "randn", "random", "random_sample",
    "ranf", "rayleigh", "sample", "seed", "set_state", "shuffle", "standard_cauchy",
    "standard_exponential", "standard_gamma", "standard_normal", "standard_t", "triangular",
    "uniform", "wald", "weibull",
]  # fmt: skip
_publish(__name__, map(globals().get, __all__))

if not _typing.TYPE_CHECKING:  # type checkers would take it for every name

    def __getattr__(name: str) -> object:
        raise _missing_name(__name__, name)
