"""gpuarr.scipy.fft, by itself and as a back end of SciPy's."""

import itertools
import pickle

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from scipy_oracle import check, check_refusal
from support import assert_close, budgets, counted

import gpuarr as ga
from gpuarr.scipy import fft

pytestmark = pytest.mark.usefixtures("composed")

FOURIER = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
REAL = ["dct", "idct", "dst", "idst"]
NORMS = [None, "ortho", "forward"]
ULPS = 16


def noise(*shape, dtype="f8"):
    real, imag = np.random.default_rng(1).normal(0, 20, (2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else abs(real)).astype(dtype)


@pytest.mark.parametrize("name", FOURIER)
def test_fourier_transforms_take_lengths_axes_and_norms(name):
    x = noise(4, 6, 5, dtype="f8" if name in ("rfft", "ihfft") else "c16")
    for norm in NORMS:
        check(f"fft.{name}", x, norm=norm, workers=-1, overwrite_x=True, ulps=ULPS)
        check(f"fft.{name}", x, 9, 1, norm, ulps=ULPS)
        check(f"fft.{name}2", x, (3, 8), norm=norm, ulps=ULPS)
        check(f"fft.{name}n", x, (-1, 7), (2, 0), norm, ulps=ULPS)
    check(f"fft.{name}n", x.T, ulps=ULPS)
    check(f"fft.{name}n", x, 4, ulps=ULPS)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f2", "f4"])
def test_dtypes_are_scipys(dtype):
    for name in "fft", "irfft", "dct":
        check(f"fft.{name}", noise(3, 8, dtype=dtype), ulps=ULPS)


@pytest.mark.parametrize("number", [1, 2, 3, 4])
@pytest.mark.parametrize("name", REAL)
def test_cosine_and_sine_transforms(name, number):
    for length, norm, is_orthogonal in itertools.product([2, 7, 8], NORMS, [None, False, True]):
        x = noise(3, length)
        check(f"fft.{name}", x, number, norm=norm, orthogonalize=is_orthogonal, ulps=ULPS)
    check(f"fft.{name}", noise(5, 3), number, 9, 0, ulps=ULPS)
    check(f"fft.{name}n", noise(5, 4, 6).T, number, (7, 3), (2, 0), "ortho", ulps=ULPS)
    if number > 1 or "dst" in name:
        check(f"fft.{name}n", noise(3, 1), number, norm="ortho", ulps=ULPS)


def test_complex_cosine_transforms_take_each_part():
    check("fft.dctn", noise(5, 6, dtype="c8"), s=(4, 9), orthogonalize=True, ulps=ULPS)


@pytest.mark.gpu
@pytest.mark.standin
def test_cosine_transform_on_a_gpu_ends_in_c_order():
    x = noise(6, 8, dtype="f4")
    check("fft.dctn", x, ulps=ULPS)
    assert fft.dctn(ga.array(x)).flags.c_contiguous


@pytest.mark.parametrize("name", ["dctn", "idctn"])
def test_large_cosine_transforms(name):
    check(f"fft.{name}", noise(301, 256, dtype="f4"), ulps=ULPS)


def test_shifts_and_frequencies():
    for name in "fftshift", "ifftshift":
        check(f"fft.{name}", noise(5, 4))
        check(f"fft.{name}", noise(5, 3), axes=-1)
    check("fft.fftfreq", 9, 0.5, ulps=1)
    check("fft.rfftfreq", 8, ulps=1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(("fft", {key: value}) for key, value in [("n", 0), ("n", -1), ("n", 2.0), ("axis", 2)]),
        ("fft", {"norm": "both"}),
        ("fft", {"workers": 0}),
        ("fft", {"plan": 1}),
        ("fft", {"out": None}),
        ("fftn", {"axes": (0, -2)}),
        ("fftn", {"s": (2, 2, 2)}),
        ("rfftn", {"axes": ()}),
        ("irfft", {}),
        ("dct", {"type": 5}),
        ("dct", {"type": 1}),
    ],
)
def test_refusals_are_scipys(name, options):
    check_refusal(f"fft.{name}", noise(4, 1), **options)


def test_functions_pickle():
    assert pickle.loads(pickle.dumps(fft.dctn)) is fft.dctn


@pytest.mark.parametrize("options", [{}, {"only": True}, {"coerce": True}])
def test_back_end_leaves_results_where_the_input_was(options):
    x = noise(6, 8)
    want, hankel = scipy.fft.dctn(x), scipy.fft.fht(x, 0.1, 1)
    with scipy.fft.set_backend(fft, **options):
        with counted() as growth:
            on_device = scipy.fft.dctn(ga.array(x))
        on_host, by_name = scipy.fft.dctn(x), scipy.fft.dctn(x=ga.array(x))
        assert_close(scipy.fft.fht(ga.array(x), 0.1, 1), hankel, 100)
        assert type(scipy.signal.fftconvolve(x, x)) is np.ndarray
        with pytest.raises(ValueError, match="norm"):
            scipy.fft.fft(ga.array(x), norm="both")
    assert growth["fallbacks"] == 0
    assert (type(on_device), type(by_name), type(on_host)) == (ga.ndarray, ga.ndarray, np.ndarray)
    assert_close(on_device, want, ULPS)
    assert_close(ga.array(on_host), want, ULPS)


def test_back_end_hands_small_calls_to_scipy_once(monkeypatch):
    monkeypatch.undo()
    x = noise(8)
    want = scipy.fft.rfft(x)
    scipy.fft.set_global_backend(fft)
    try:
        with budgets(small_size=100), counted() as growth:
            results = scipy.fft.rfft(ga.array(x)), fft.rfft(ga.array(x))
    finally:
        scipy.fft.set_global_backend("scipy", try_last=True)
    assert (growth["host_ops"], growth["fallbacks"]) == (2, 0)
    for result in results:
        assert_close(result, want, 0)
