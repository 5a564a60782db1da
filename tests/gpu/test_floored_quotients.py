"""A float's floor_divide takes a short way for small quotients, which must give NumPy's bits."""

import numpy as np
import pytest
from support import assert_same

import gpuarr as ga

pytestmark = [pytest.mark.standin, pytest.mark.gpu]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_quotients_near_integers_and_at_the_extremes(dtype):
    rng, info, count = np.random.default_rng(0), np.finfo(dtype), 6000
    signs = rng.choice([-1, 1], (2, count))
    wholes = np.floor(2 ** rng.uniform(-1, info.nmant + 3, count)) * signs[0]
    sizes = np.array([0, info.smallest_subnormal, info.tiny, 0.1, 1, 3, info.max, np.inf, np.nan])
    left, right = np.meshgrid(*[np.append(sizes, -sizes).astype(dtype)] * 2)
    with np.errstate(all="ignore"):
        divisors = 2 ** rng.uniform(info.minexp - info.nmant, info.maxexp, count) * signs[1]
        divisors = divisors.astype(dtype)
        near = (wholes * divisors).astype(dtype)
        beside = [np.nextafter(near, dtype(end)) for end in (-np.inf, np.inf)]
        a = np.concatenate([near, *beside, left.ravel()])
        b = np.concatenate([*[divisors] * 3, right.ravel()])
        assert_same(ga.array(a) // ga.array(b), a // b)
