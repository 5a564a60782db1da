"""Where NumPy keeps the base classes of bit generators and seed sequences."""

from numpy.random.bit_generator import ISeedSequence as ISeedSequence
from numpy.random.bit_generator import ISpawnableSeedSequence as ISpawnableSeedSequence
from numpy.random.bit_generator import SeedlessSeedSequence as SeedlessSeedSequence
from numpy.random.bit_generator import SeedSequence as SeedSequence

from gpuarr.random._bit_generator import BitGenerator as BitGenerator
