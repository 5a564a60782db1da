"""ndimage's filters of Fourier transforms."""

import numpy as np
import pytest
from scipy_oracle import both, check, check_refusal
from support import assert_close, assert_same

import gpuarr as ga

pytestmark = pytest.mark.usefixtures("composed")

NAMES = [f"ndimage.fourier_{kind}" for kind in ("gaussian", "uniform", "ellipsoid", "shift")]


def spectrum(*shape, dtype=complex):
    parts = np.random.default_rng(2).normal(0, 9, (2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", ["c16", "c8", "f4", "i2"])
def test_dtypes(name, dtype):
    check(name, spectrum(6, 5, 4, dtype=dtype), (1.5, 2, 3), ulps=32)


@pytest.mark.parametrize("name", NAMES)
def test_real_transforms_short_axes_and_odd_sizes(name):
    check(name, spectrum(6, 1, 4), 2.5, n=11, axis=0, ulps=32)
    check(name, spectrum(1), 2.5, ulps=1)
    check(name, spectrum(0, 3, 2), 2.5)
    for size in (0, -2, 30):
        check(name, spectrum(9), size, ulps=32)


def test_disc():
    ours, theirs = both("ndimage.fourier_ellipsoid")
    assert_close(ours(ga.array(spectrum(8, 7)), (3, 5)), theirs(spectrum(8, 7), (3, 5)), 32)


def test_an_infinite_part_leaves_the_other_alone():
    values = spectrum(9)
    values[1] = complex(np.inf, 2)
    check("ndimage.fourier_gaussian", values, 1, ulps=8)


@pytest.mark.parametrize("name", NAMES)
def test_outputs(name):
    ours, _ = both(name)
    check(name, spectrum(9, dtype=float), 2, output=np.complex64, ulps=2)
    values = ga.array(spectrum(9))
    want = ours(values, 2).get()
    assert ours(values, 2, output=values) is values
    assert_same(values, want)


@pytest.mark.parametrize("name", NAMES)
def test_refusals(name):
    check_refusal(name, spectrum(4), (1, 2))
    check_refusal(name, spectrum(4), 1, axis=1)
    for output in (np.float64, np.int32, np.empty(5, complex)):
        check_refusal(name, spectrum(4), 1, output=output)
