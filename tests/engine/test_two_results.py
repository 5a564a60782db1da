"""A ufunc with two results reads its operands once."""

import numpy as np
import pytest
from support import assert_same, counted, sample

import gpuarr as ga

pytestmark = [pytest.mark.standin, pytest.mark.on_device]


@pytest.mark.parametrize("name", ["divmod", "modf", "frexp"])
def test_both_results_come_from_one_launch(name):
    ufunc = getattr(np, name)
    hosts = [sample(20_000, "f8", seed) for seed in range(ufunc.nin)]
    operands = ga.wait([ga.array(host) for host in hosts])
    with counted() as growth:
        results = ga.wait(getattr(ga, name)(*operands))
    assert growth["launches"] == 1
    for got, want in zip(results, ufunc(*hosts), strict=True):
        assert_same(got, want)
