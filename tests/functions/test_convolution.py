"""convolve, correlate and windows, against NumPy."""

import numpy as np
import pytest
from analysis_checks import DTYPES, matches
from oracle import LARGE, both_raise, on_standin
from snippets import SIGNALS
from support import assert_close, assert_same, counted, sample

import gpuarr as ga


@pytest.mark.parametrize(
    "code",
    [
        "xp.convolve([1, 2, 3, 4], [np.inf, 1, 1]), xp.convolve(2, 3)",
        "xp.convolve([2**60 + 1, 3], [1, 2])",
    ],
)
def test_exact_results(code):
    matches(code, **SIGNALS)


@pytest.mark.parametrize(
    "code",
    [
        "xp.convolve(x, [])",
        "xp.convolve(a, x)",
        "xp.convolve(x, x, 'wide')",
        "xp.correlate(2, 3)",
    ],
)
def test_bad_input(code):
    both_raise(code, **SIGNALS)


@pytest.mark.parametrize("name", ["bartlett", "blackman", "hamming", "hanning"])
def test_windows(name):
    for length in (-1, 0, 1, 2, 11, 12, 7.0, 7.5):
        assert_close(getattr(ga, name)(length) + 1, getattr(np, name)(length) + 1)


@pytest.mark.parametrize("name", ["bartlett", "blackman", "hamming", "hanning"])
def test_windows_have_numpys_bits_where_the_cosine_is_numpys(name):
    with ga.Device("cpu"):
        assert_same(getattr(ga, name)(63), getattr(np, name)(63))


@pytest.mark.parametrize("mode", ["valid", on_standin("same"), "full"])
def test_convolution_modes(mode):
    for lengths in [(9, 4), (9, 3), (4, 9), (3, 8), (4, 4), (5, 1)]:
        a, v = (sample(length, "i8", length) for length in lengths)
        matches("xp.convolve(a, v, mode), xp.correlate(a, v, mode)", a=a, v=v, mode=mode)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_correlation_dtypes(dtype):
    matches("xp.correlate(a, v, 'full')", assert_close, a=sample(4, dtype), v=sample(9, dtype, 1))


def test_a_convolution_stores_no_windows():
    signal, kernel = sample(LARGE, "i8"), sample(40, "i8")
    operands = ga.asarray(signal), ga.asarray(kernel)
    with counted() as growth:
        result = ga.wait(ga.convolve(*operands))
    assert growth["peak_bytes"] < 3 * signal.nbytes
    assert_same(result, np.convolve(signal, kernel))
