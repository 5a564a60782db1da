"""Values that are asked for together read their operands once."""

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


@pytest.mark.parametrize(
    ("values", "launches"),
    [
        (lambda x, y: (x.min(0), x.max(0)), 1),
        (lambda x, y: (x + y, x - y, x > 0), 1),
        (lambda x, y: (x.min(0), x.max(1)), 2),
        (lambda x, y: (x + 1, x.T * 2), 2),
        (lambda x, y: (x + 1, y + 1), 2),
    ],
)
def test_values_share_a_launch_if_that_loads_nothing_more(values, launches):
    hosts = [sample((160, 160), "f8", seed) for seed in range(2)]
    operands = ga.wait([ga.array(host) for host in hosts])
    with counted() as growth:
        results = ga.wait(values(*operands))
    assert growth["launches"] == launches
    for got, want in zip(results, values(*hosts), strict=True):
        assert_same(got, want)
