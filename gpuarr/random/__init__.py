"""Random numbers with NumPy's interface, drawn on the device.

>>> rng = gpuarr.random.default_rng(1)
>>> mean = float(gpuarr.exp(rng.standard_normal(10**8)).mean())  # stores no samples
"""

import importlib as _importlib
import typing as _typing

from numpy.random import MT19937 as MT19937
from numpy.random import PCG64 as PCG64
from numpy.random import PCG64DXSM as PCG64DXSM
from numpy.random import SFC64 as SFC64
from numpy.random import SeedSequence as SeedSequence

from gpuarr._runtime._names import missing_name as _missing_name
from gpuarr._runtime._names import publish_module as _publish_module
from gpuarr.random._bit_generator import BitGenerator as BitGenerator
from gpuarr.random._curand import XORWOW as XORWOW
from gpuarr.random._curand import CurandPhilox as CurandPhilox
from gpuarr.random._curand import MRG32k3a as MRG32k3a
from gpuarr.random._curand import Sobol as Sobol
from gpuarr.random._functions import generator as _shared
from gpuarr.random._functions import get_bit_generator as get_bit_generator
from gpuarr.random._functions import seed as seed
from gpuarr.random._functions import set_bit_generator as set_bit_generator
from gpuarr.random._generator import Generator as Generator
from gpuarr.random._generator import default_rng as default_rng
from gpuarr.random._legacy import RandomState as RandomState
from gpuarr.random._philox import Philox as Philox

# NumPy's older functions, which share one stream.
beta = _shared.beta
binomial = _shared.binomial
bytes = _shared.bytes
chisquare = _shared.chisquare
choice = _shared.choice
dirichlet = _shared.dirichlet
exponential = _shared.exponential
f = _shared.f
gamma = _shared.gamma
geometric = _shared.geometric
get_state = _shared.get_state
gumbel = _shared.gumbel
hypergeometric = _shared.hypergeometric
laplace = _shared.laplace
logistic = _shared.logistic
lognormal = _shared.lognormal
logseries = _shared.logseries
multinomial = _shared.multinomial
multivariate_normal = _shared.multivariate_normal
negative_binomial = _shared.negative_binomial
noncentral_chisquare = _shared.noncentral_chisquare
noncentral_f = _shared.noncentral_f
normal = _shared.normal
pareto = _shared.pareto
permutation = _shared.permutation
poisson = _shared.poisson
power = _shared.power
rand = _shared.rand
randint = _shared.randint
randn = _shared.randn
random = _shared.random
random_integers = _shared.random_integers
random_sample = _shared.random_sample
rayleigh = _shared.rayleigh
set_state = _shared.set_state
shuffle = _shared.shuffle
standard_cauchy = _shared.standard_cauchy
standard_exponential = _shared.standard_exponential
standard_gamma = _shared.standard_gamma
standard_normal = _shared.standard_normal
standard_t = _shared.standard_t
triangular = _shared.triangular
uniform = _shared.uniform
vonmises = _shared.vonmises
wald = _shared.wald
weibull = _shared.weibull
zipf = _shared.zipf
ranf = sample = random_sample

_publish_module(globals())

if not _typing.TYPE_CHECKING:  # type checkers would take it for every name

    def __getattr__(name: str) -> object:
        if name in ("bit_generator", "mtrand"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise _missing_name(__name__, name)
