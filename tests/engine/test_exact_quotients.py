"""Dividing by a power of two is recorded as a product, which must have the quotient's bits."""

import numpy as np
import pytest
from support import assert_same

import gpuarr as ga

pytestmark = [pytest.mark.standin, pytest.mark.on_device]


def dividends(dtype):
    """Every exponent, with last bits that round up, down and to even among the subnormals."""
    info = np.finfo(dtype)
    powers = np.ldexp(dtype(1), np.arange(info.minexp - info.nmant, info.maxexp))
    fractions = np.array([1, 1 + info.eps, 1 + 3 * info.eps, 1.5, 2 - info.eps], dtype)
    values = np.append(np.outer(powers, fractions), np.array([0, np.inf, np.nan], dtype))
    return np.concatenate([values, -values])


def divisors(dtype):
    info = np.finfo(dtype)
    exponents = [0, 1, 2, 23, 53, *range(123, 130), 149, 150, 1022, 1023, 1024, 1074]
    exponents += [-exponent for exponent in exponents]
    values = [2.0**n for n in exponents if info.minexp - info.nmant <= n < info.maxexp]
    values += [0.0, np.inf, np.nan, 3.0, 0.75, float(np.nextafter(dtype(2), dtype(3)))]
    return values + [-value for value in values]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_quotients_have_numpy_s_bits(dtype):
    with np.errstate(all="ignore"):
        host = dividends(dtype)
        x = ga.array(host)
        for divisor in divisors(dtype):
            assert_same(x / divisor, host / divisor)
            assert_same(divisor / x, divisor / host)
            updated = x.copy()
            updated /= dtype(divisor)
            assert_same(updated, host / divisor)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("divisor", "op"), [(4, "multiply"), (-0.5, "multiply"), (3, "divide")])
def test_only_a_power_of_two_makes_a_product(dtype, divisor, op):
    x = ga.array(np.ones(9, dtype))
    with ga.profile() as profile:
        ga.wait(x / divisor)
    (launch,) = profile.launches
    assert op in launch.name


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(), (9,)], ids=str)
def test_a_constant_array_keeps_its_value_as_a_divisor(dtype, shape):
    host = np.arange(9, dtype=dtype)
    x, divisor = ga.array(host), ga.full(shape, 4, dtype)
    earlier = x + divisor
    quotients = [x / divisor, x / divisor, divisor / divisor]
    assert_same(divisor, np.full(shape, 4, dtype))
    assert_same(earlier, host + 4)
    for got, want in zip(quotients, [host / 4, host / 4, np.ones(shape, dtype)], strict=True):
        assert_same(got, want)
