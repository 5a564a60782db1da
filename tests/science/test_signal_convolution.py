"""The convolutions of gpuarr.scipy.signal."""

import itertools

import numpy as np
import pytest
import scipy.signal
from scipy_oracle import check, check_refusal
from support import assert_same

import gpuarr as ga
from gpuarr.scipy import signal

pytestmark = pytest.mark.usefixtures("composed")

MODES = ["full", "same", "valid"]
ULPS = 16


def noise(*shape, dtype="f8"):
    random = np.random.default_rng(shape)
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        return random.integers(limits.min, limits.max, shape, dtype)
    real, imag = random.normal(0, 1, (2, *shape))
    return real > 1 if dtype == "?" else (real + 1j * imag if "c" in dtype else real).astype(dtype)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["fftconvolve", "oaconvolve"])
def test_through_spectra(name, mode):
    shapes = [((9,), (4,)), ((700,), (6,)), ((9, 400), (4, 5)), ((5, 1, 6), (3, 4, 1))]
    for pair in [*shapes, ((1, 5), (4, 1))]:
        for first, second in itertools.permutations(pair):
            check(f"signal.{name}", noise(*first), noise(*second), mode, ulps=ULPS)
    check(f"signal.{name}", noise(400, 3), noise(7, 3), mode, axes=0, ulps=ULPS)
    check(f"signal.{name}", noise(1, 400, dtype="c16"), noise(3, 7), mode, [-1], ulps=ULPS)


def test_each_operand_may_be_the_longer_along_some_axis():
    for mode in "full", "same":
        check("signal.fftconvolve", noise(3, 400), noise(300, 2), mode, ulps=ULPS)
        check("signal.convolve", noise(3, 9), noise(8, 4), mode, "direct", ulps=ULPS)


def test_large_image_in_blocks():
    x, taps = noise(500, 480, dtype="f4"), noise(17, 12, dtype="f4")
    check("signal.fftconvolve", x, taps, "same", ulps=ULPS)


def test_nan_reaches_every_block_of_its_own_row():
    x = noise(2, 700)
    x[1, 350] = np.nan
    check("signal.fftconvolve", x, noise(1, 5), axes=1, ulps=ULPS)
    check("signal.convolve", x[1], noise(5), ulps=ULPS)
    with pytest.warns(RuntimeWarning, match="Use of fft convolution"):
        assert ga.isnan(signal.convolve(ga.array(x[1]), noise(5), method="fft")).all()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["convolve", "correlate"])
def test_direct_sums(name, mode):
    for pair in [((9,), (4,)), ((7, 6), (4, 3)), ((4, 5, 3), (2, 1, 3))]:
        for first, second in itertools.permutations(pair):
            x, taps = noise(*first, dtype="c16"), noise(*second, dtype="c16")
            check(f"signal.{name}", x, taps, mode, "direct", ulps=ULPS)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i8", "u8"])
def test_integers_are_exact_and_wrap(dtype):
    for shapes in [((30,), (7,)), ((8, 9), (3, 4))]:
        x, taps = (noise(*shape, dtype=dtype) for shape in shapes)
        check("signal.convolve", x, taps, method="direct")


def test_booleans():
    check("signal.convolve", noise(30, dtype="?"), noise(7, dtype="?"))
    check_refusal("signal.convolve", noise(8, 9, dtype="?"), noise(3, 4, dtype="?"))


@pytest.mark.parametrize("bits", [8, 20, 40])
def test_long_integer_convolutions_are_exact_whatever_the_method(bits):
    x, taps = (noise(n, dtype="i8") >> (64 - bits) for n in (3000, 2000))
    assert_same(signal.convolve(ga.array(x), ga.array(taps)), np.convolve(x, taps))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("boundary", ["fill", "wrap", "symm"])
@pytest.mark.parametrize("name", ["convolve2d", "correlate2d"])
def test_planes(name, boundary, mode):
    for first, second in itertools.permutations([(9, 8), (4, 3)]):
        check(f"signal.{name}", noise(*first), noise(*second), mode, boundary, 2, ulps=ULPS)
        x, taps = noise(*first, dtype="c16"), noise(*second, dtype="c16")
        check(f"signal.{name}", x, taps, mode, boundary, ulps=ULPS)


def test_mixed_dtypes():
    for first, second in [("u1", "f4"), ("i2", "i4"), ("f4", "c8"), ("f4", "f4")]:
        x, taps = noise(8, 9, dtype=first), noise(3, 3, dtype=second)
        check("signal.convolve2d", x, taps, "same", ulps=ULPS)
        check("signal.correlate", x, taps, method="direct", ulps=ULPS)


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.parametrize("mode", MODES)
def test_real_planes_take_tiles(mode):
    with ga.profile() as profile:
        check("signal.convolve2d", noise(9, 8), noise(4, 3), mode, fillvalue=2, ulps=ULPS)
        check("signal.correlate2d", noise(4, 3), noise(9, 8), mode, "symm", ulps=ULPS)
    assert "linear_filters::correlate" in str(profile)
    assert "sum" not in str(profile)


@pytest.mark.standin
def test_taps_that_ndimage_would_skip_count():
    x = noise(8, 9)
    for taps in noise(3, 3) * 1e-30, np.diag([1, np.nan, 1]):
        check("signal.convolve2d", x, taps, "same", ulps=ULPS)
    x[4, 4] = np.nan
    check("signal.convolve2d", x, np.eye(3), "same", ulps=ULPS)


@pytest.mark.gpu
@pytest.mark.on_device
@pytest.mark.standin
def test_medians():
    check("signal.medfilt", noise(9, 8, dtype="f4"))
    check("signal.medfilt2d", noise(9, 8, dtype="f4"))
    check_refusal("signal.medfilt", noise(9), 4)
    with pytest.warns(UserWarning, match="exceeds"):
        check("signal.medfilt", noise(2, 8, dtype="f4"), [3, 3])


def test_empty_operands_give_what_scipy_does():
    assert_same(signal.fftconvolve(ga.ones(0), ga.ones(3)), scipy.signal.fftconvolve([], [1.0]))


@pytest.mark.parametrize(
    ("name", "second", "options"),
    [
        ("convolve", (3,), {}),
        ("convolve", (3, 3), {"mode": "most"}),
        ("convolve", (3, 3), {"method": "guess"}),
        ("correlate", (2, 9), {"mode": "valid"}),
        ("fftconvolve", (3, 3), {"axes": 0}),
        ("fftconvolve", (3, 3), {"axes": ()}),
        ("convolve2d", (3, 3), {"boundary": "edge"}),
        ("convolve2d", (3, 3), {"fillvalue": 1j}),
        ("convolve2d", (3, 3), {"fillvalue": [1, 2]}),
    ],
)
def test_refusals_are_scipys(name, second, options):
    check_refusal(f"signal.{name}", noise(5, 6), noise(*second), **options)
