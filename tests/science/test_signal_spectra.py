"""The functions of gpuarr.scipy.signal that work through spectra."""

import itertools

import numpy as np
import pytest
import scipy.signal
from scipy_oracle import assert_matches, both, check, check_refusal

import gpuarr as ga
from gpuarr.scipy import signal
from gpuarr.scipy.signal import _densities

pytestmark = pytest.mark.usefixtures("composed")

ULPS = 32
SEGMENT_OPTIONS = [
    {},
    {"window": ("kaiser", 6), "noverlap": 29, "nfft": 45, "fs": 50},
    {"window": np.hamming(32), "detrend": "linear", "scaling": "spectrum"},
    {"return_onesided": False, "detrend": False, "noverlap": -3},
]


def noise(*shape, dtype="f8", seed=1):
    real, imag = np.random.default_rng(seed).normal(5, 20, (2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


@pytest.mark.parametrize("options", SEGMENT_OPTIONS)
@pytest.mark.parametrize("name", ["welch", "spectrogram", "stft"])
def test_segments(name, options):
    check(f"signal.{name}", noise(3, 200), nperseg=32, **options, ulps=ULPS)
    check(f"signal.{name}", noise(2, 150, 3), nperseg=32, axis=1, **options, ulps=ULPS)


@pytest.mark.parametrize("dtype", ["i2", "i4", "f4", "c8", "c16"])
def test_dtypes_are_scipys(dtype):
    x = noise(200, dtype=dtype)
    for name in "welch", "spectrogram", "stft":
        check(f"signal.{name}", x, nperseg=32, return_onesided=False, ulps=ULPS)
    check("signal.resample", x, 90, ulps=ULPS)
    check("signal.detrend", x, ulps=ULPS)


@pytest.mark.gpu
@pytest.mark.standin
def test_single_precision_density_is_right_far_below_its_peak():
    x = np.sin(np.arange(600) * 0.7).astype("f4")
    options = {"nperseg": 64, "window": ("kaiser", 14), "detrend": False}
    got, want = signal.welch(ga.array(x), **options)[1], scipy.signal.welch(x, **options)[1]
    assert want.min() < 1e-12 * want.max()
    np.testing.assert_allclose(got.get(), want, rtol=1e-5)


def test_large_density():
    check("signal.welch", noise(4, 40_000, dtype="f4"), nperseg=1024, ulps=ULPS)


def test_mean_is_taken_in_batches(monkeypatch):
    monkeypatch.setattr(_densities, "_MOST_POINTS", 3 * 32 * 4)
    check("signal.welch", noise(3, 250), nperseg=32, ulps=ULPS)


@pytest.mark.parametrize("average", ["mean", "median"])
def test_cross_densities(average):
    options = {"nperseg": 32, "average": average, "ulps": ULPS}
    check("signal.welch", noise(200), **options)
    check("signal.csd", noise(2, 1, 200), noise(3, 200, seed=2), **options)
    check("signal.csd", noise(150, 2, dtype="c16"), noise(200, 2), axis=0, **options)


def test_coherence_and_periodogram():
    check("signal.coherence", noise(300), noise(300, seed=2), nperseg=32, ulps=ULPS)
    for points in None, 33, 64:
        check("signal.periodogram", noise(50, 2), nfft=points, axis=0, ulps=ULPS)


@pytest.mark.parametrize("mode", ["complex", "magnitude", "angle", "phase"])
def test_spectrogram_modes(mode):
    options = {"nperseg": 16, "detrend": False, "return_onesided": False, "mode": mode}
    check("signal.spectrogram", noise(100, dtype="c16"), **options, ulps=400)


@pytest.mark.parametrize("boundary", ["even", "odd", "constant", None])
def test_boundaries(boundary):
    check("signal.stft", noise(2, 101), nperseg=15, boundary=boundary, padded=False, ulps=ULPS)


@pytest.mark.parametrize(("size", "overlap"), [(16, 8), (15, 11), (16, 3), (9, 8)])
def test_inverse(size, overlap):
    options = {"nperseg": size, "noverlap": overlap, "window": "hamming", "scaling": "psd"}
    spectra = scipy.signal.stft(noise(2, 100), **options)[2]
    check("signal.istft", spectra, **options, ulps=ULPS)
    check("signal.istft", spectra.T, time_axis=0, freq_axis=1, boundary=False, **options, ulps=ULPS)
    spectra = scipy.signal.stft(noise(100, dtype="f4"), return_onesided=False, **options)[2]
    check("signal.istft", spectra, input_onesided=False, **options, ulps=ULPS)


@pytest.mark.parametrize(
    ("name", "x", "options", "words"),
    [
        ("welch", noise(20), {}, "using nperseg = 20"),
        ("stft", noise(20), {}, "using nperseg = 20"),
        ("stft", noise(20, dtype="c16"), {"nperseg": 8}, "Input data is complex"),
        ("istft", noise(5, 6, dtype="c16"), {"noverlap": 0}, "NOLA"),
    ],
)
def test_warnings_are_scipys(name, x, options, words):
    results = []
    for function, given in zip(both(f"signal.{name}"), (ga.array(x), x), strict=True):
        with pytest.warns(UserWarning, match=words) as caught:
            results.append(function(given, **options))
        assert len(caught) == 1
    assert_matches(*results, ulps=ULPS)


def test_a_function_for_detrending_gets_numpys_arrays():
    seen = set()
    signal.welch(ga.array(noise(64)), nperseg=16, detrend=lambda x: seen.add(type(x)) or x)
    assert seen == {np.ndarray}


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_resample(dtype):
    for length, count in itertools.product([1, 2, 8, 9], [1, 2, 5, 6, 8, 12, 13]):
        check("signal.resample", noise(length, 2, dtype=dtype), count, ulps=ULPS)
    x = noise(2, 10, dtype=dtype)
    for window, domain in itertools.product(["hann", noise(10), np.cos], ["time", "freq"]):
        check("signal.resample", x, 14, np.arange(10.0), 1, window, domain, ulps=ULPS)


def test_hilbert():
    for points in None, 1, 2, 7, 16:
        check("signal.hilbert", noise(10, 3), points, 0, ulps=ULPS)


def test_detrend():
    check("signal.detrend", noise(30, 3), 0, bp=[7, 8, 20], ulps=ULPS)
    check("signal.detrend", noise(3, 30), type="constant", ulps=ULPS)
    check_refusal("signal.detrend", np.array([1, np.nan, 2]))
    check_refusal("signal.detrend", noise(5), bp=6)


@pytest.mark.parametrize("dtype", ["f8", "i8"])
@pytest.mark.parametrize("kind", ["linear", "constant"])
@pytest.mark.parametrize("place", [ga.array, np.array])
def test_detrend_in_place(place, kind, dtype):
    want = (np.arange(12) ** 2).astype(dtype)
    data = place(want)
    scipy.signal.detrend(want, type=kind, overwrite_data=True)
    signal.detrend(data, type=kind, overwrite_data=True)
    np.testing.assert_allclose(ga.asnumpy(data), want)


@pytest.mark.parametrize("name", ["welch", "spectrogram", "stft"])
@pytest.mark.parametrize(
    "options",
    [
        {"nperseg": 0},
        {"noverlap": 16},
        {"nfft": 8},
        {"window": "no such"},
        {"window": np.ones(9)},
        {"detrend": "cubic"},
        {"scaling": "loud"},
        {"axis": 2},
    ],
)
def test_refusals_are_scipys(name, options):
    check_refusal(f"signal.{name}", noise(64), **({"nperseg": 16} | options))
