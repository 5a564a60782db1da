"""Divisions and roots that share a branch must still give NumPy's bits, whatever the operands."""

import numpy as np
import pytest
from support import ON_STANDIN

import gpuarr as ga

pytestmark = [pytest.mark.gpu, pytest.mark.standin, pytest.mark.on_device]


@pytest.fixture(autouse=True)
def quietly():
    with np.errstate(all="ignore"):
        yield


@pytest.fixture
def count():
    return 2**16 if ON_STANDIN else 2**23


def floats(count, seed):
    """Any bits, with a share of zeros, and of significands at either end of their range."""
    rng = np.random.default_rng(seed)
    bits = rng.integers(0, 2**32, count, "u4")
    kinds = rng.integers(0, 16, count)
    bits[kinds == 0] &= 0x80000000
    bits[kinds == 1] &= 0xFF800003
    bits[kinds == 2] |= 0x007FFFFC
    # A doubt covers neighbouring elements, which therefore get the same value.
    return bits.view("f4").repeat(4)


def assert_bits(got, want):
    assert "hopeful::" in ga._core.kernel_sources(got)[-1]
    got = got.get()
    assert np.array_equal(np.isnan(got), np.isnan(want))
    assert np.array_equal(got.view("u4")[want == want], want.view("u4")[want == want])


def test_quotients(count):
    a, b = floats(count, 0), floats(count, 1)
    x, y = ga.array(a), ga.array(b)
    assert_bits(x / y, a / b)


def test_roots(count):
    a = floats(count, 2)
    x = ga.array(a)
    assert_bits(ga.sqrt(x), np.sqrt(a))


def test_one_doubt_among_sure_neighbours():
    a = np.arange(1, 2**15 + 1, dtype="f4")
    a[::5] = np.resize(np.array([1e-42, np.inf, -0.0, 3e38, -1], "f4"), a[::5].size)
    x = ga.array(a)
    assert_bits(ga.sqrt(x) / x / 0.3, np.sqrt(a) / a / 0.3)


def test_a_reduction_and_the_passes_of_rows():
    a = abs(floats(2**13, 3)).reshape(256, 128)
    a[~np.isfinite(a)] = 1
    x = ga.array(a)
    assert_bits((x / x[::-1]).max(1), (a / a[::-1]).max(1))

    def scaled_twice(values):
        scaled = values / values.max(1, keepdims=True)
        return values / (scaled.max(1, keepdims=True) + 2)

    assert_bits(scaled_twice(x), scaled_twice(a))
