"""The recursive and polyphase filters of gpuarr.scipy.signal, which have kernels."""

import numpy as np
import pytest
import scipy.signal
from scipy.signal import butter, cheby1, ellip
from scipy_oracle import ON_GPU, check, check_refusal
from support import assert_same, budgets, counted

import gpuarr as ga
from gpuarr.scipy import signal
from gpuarr.scipy.signal import _recursion
from gpuarr.scipy.signal._common import EXTENSIONS

pytestmark = ON_GPU
quick, slow = pytest.mark.standin, pytest.mark.real_gpu

SECTIONS = butter(8, 0.2, output="sos")
FRACTION = butter(2, 0.3)
LONG = 5000  # enough to be cut into chunks
ULPS = 32


def noise(*shape, dtype="f8"):
    real, imag = np.random.default_rng(shape).normal(0, 20, (2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


@pytest.fixture
def carries(monkeypatch):
    """Gains an item for each run in chunks."""
    runs, cut = [], _recursion._cut

    def noting(*args):
        chunk, matrices = cut(*args)
        runs.extend([] if matrices is None else [chunk])
        return chunk, matrices

    monkeypatch.setattr(_recursion, "_cut", noting)
    return runs


@quick
def test_short_rows_are_serial(carries):
    check("signal.sosfilt", SECTIONS, noise(70, 45), ulps=ULPS)
    check("signal.sosfilt", SECTIONS, noise(3, 1), zi=noise(4, 3, 2), ulps=ULPS)
    check("signal.lfilter", *FRACTION, noise(3, 33), zi=noise(3, 2), ulps=ULPS)
    assert not carries


@quick
def test_long_rows_run_in_chunks(carries):
    check("signal.sosfilt", SECTIONS, noise(3, LONG), zi=noise(4, 3, 2), ulps=ULPS)
    check("signal.lfilter", *FRACTION, noise(4096), zi=noise(2), ulps=ULPS)
    check("signal.lfilter", *FRACTION, noise(4097), ulps=ULPS)
    assert len(carries) == 3


def assert_as_accurate(name, weights, x):
    """Both are judged by SciPy's loop in extended precision."""
    theirs = getattr(scipy.signal, name)
    truth = theirs(*(np.asarray(w, np.longdouble) for w in weights), x.astype(np.longdouble))
    got = getattr(signal, name)(*weights, ga.array(x)).get()
    assert abs(got - truth).max() <= 4 * abs(theirs(*weights, x) - truth).max()


@quick
@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("sosfilt", [butter(8, 1e-3, output="sos")]),
        ("sosfilt", [butter(8, 1e-3, "high", output="sos")]),
        ("sosfilt", [ellip(4, 1, 80, [0.01, 0.0101], "band", output="sos")]),
        ("lfilter", butter(2, 1e-4, "high")),
        ("lfilter", ([1.0], [1.0, -2.0, 1.0])),
        ("lfilter", ([1.0], [1.0, -2 * np.cos(0.01), 1.0])),
        ("lfilter", butter(8, 0.02)),
        ("lfilter", cheby1(8, 1, 0.03, "high")),
    ],
)
def test_chunks_are_as_accurate_as_a_serial_loop(name, weights, carries):
    for offset in 0, 1e6:
        assert_as_accurate(name, weights, noise(4 * LONG) + offset)
    assert len(carries) == 2


@quick
def test_a_tone_in_the_stop_band_is_as_accurate_too(carries):
    sections = scipy.signal.cheby2(8, 80, 0.005, "high", output="sos")
    assert_as_accurate("sosfilt", [sections], np.sin(np.arange(4 * LONG) * 0.0141))
    assert carries


@slow
def test_single_precision_is_as_accurate_as_a_serial_loop(carries):
    sections = butter(8, 0.01, output="sos").astype("f4")
    assert_as_accurate("sosfilt", [sections], noise(2, 100_000, dtype="f4"))
    assert carries


@quick
@pytest.mark.parametrize(
    "weights", [([1.0], [1, -2.5, 1]), ([1.0], [1, np.nan, 0.5]), butter(8, 0.003)]
)
def test_unstable_filters_are_serial(weights, carries):
    x = np.zeros(LONG)
    x[-20] = 1
    check("signal.lfilter", *weights, x, ulps=2**30)
    assert not carries


@quick
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_what_is_not_finite_stays_in_its_row_from_there_on(value):
    x = noise(2, LONG)
    x[0, 1000] = value
    check("signal.sosfilt", SECTIONS, x, ulps=ULPS)
    check("signal.lfilter", [1, 1, 1], [1, -0.01, -0.001], x, ulps=ULPS)
    check("signal.lfilter", [1, 1, 1], [1, 0, 0], x, ulps=ULPS)


@quick
def test_designs_are_read_without_a_transfer_and_uploaded_once():
    x = ga.array(noise(4, LONG))
    with budgets(small_size=100):
        ga.wait(signal.sosfilt(signal.butter(8, 0.2, output="sos"), x))
        with counted() as growth:
            ga.wait(signal.sosfilt(signal.butter(8, 0.2, output="sos"), x))
    assert (growth["bytes_uploaded"], growth["bytes_downloaded"]) == (0, 0)


@slow
def test_axes_and_many_sections():
    sections = butter(5, [0.2, 0.4], "band", output="sos")
    check("signal.sosfilt", sections, noise(2, LONG, 3), 1, noise(5, 2, 2, 3), ulps=ULPS)
    check("signal.lfilter", *FRACTION, noise(40, 3, 2), 0, noise(2, 1, 2), ulps=ULPS)


@slow
def test_dtypes():
    check("signal.sosfilt", SECTIONS, noise(50, dtype="i2"), ulps=ULPS)
    check("signal.sosfilt", SECTIONS.astype("f4"), noise(LONG, dtype="c8"), ulps=ULPS)
    check("signal.lfilter", [2j], [2, -1.98 * np.exp(0.3j)], noise(LONG), zi=[1j], ulps=4 * ULPS)


@slow
@pytest.mark.parametrize("denominator", [[2.0], [2.0, -1.0, 0.5]])
@pytest.mark.parametrize("shape", [(3, 200), (20_000,), (2, 5)])
def test_long_numerators(shape, denominator):
    states = noise(*shape[:-1], 69)
    check("signal.lfilter", noise(70), denominator, noise(*shape), zi=states, ulps=ULPS)


@slow
def test_a_very_long_denominator_goes_to_scipy():
    a, x = np.r_[1, np.zeros(99), 0.5], noise(300)
    assert_same(signal.lfilter([1], a, ga.array(x)), scipy.signal.lfilter([1], a, x))


@pytest.mark.parametrize(
    "padtype",
    [
        pytest.param(None, marks=quick),
        *(pytest.param(x, marks=slow) for x in ("odd", "even", "constant")),
    ],
)
def test_both_ways(padtype):
    check("signal.sosfiltfilt", SECTIONS, noise(2, LONG), padtype=padtype, ulps=ULPS)
    check("signal.filtfilt", *FRACTION, noise(2, 60), padtype=padtype, ulps=ULPS)


@slow
def test_both_ways_with_odd_orders_and_no_denominator():
    check("signal.sosfiltfilt", butter(7, 0.2, output="sos"), noise(60, 2), 0, ulps=ULPS)
    check("signal.filtfilt", noise(9), 1, noise(60, 2), 0, padlen=59, ulps=ULPS)


@quick
@pytest.mark.parametrize(("up", "down"), [(1, 1), (3, 2), (2, 7), (160, 147), (6, 4)])
def test_changes_of_rate(up, down):
    for shape in (2, 2500), (3, 7), (1,):
        x = noise(*shape, dtype="f4")
        check("signal.resample_poly", x, up, down, -1, ulps=ULPS)
        check("signal.upfirdn", noise(71, dtype="f4"), x, up, down, ulps=ULPS)


@quick
def test_nan_spreads_as_far_as_in_scipy():
    x = noise(2000, dtype="f4")
    x[[0, 700]] = np.nan
    check("signal.resample_poly", x, 3, 2, ulps=ULPS)
    check("signal.upfirdn", noise(7, dtype="f4"), x, 3, 2, ulps=ULPS)


@slow
@pytest.mark.parametrize("mode", EXTENSIONS)
def test_extensions(mode):
    for length in 4, 50:
        check("signal.upfirdn", noise(31), noise(2, length), 2, 3, -1, mode, 1.5, ulps=ULPS)


@slow
@pytest.mark.parametrize("padtype", ["mean", "median", "minimum", "maximum", "line"])
def test_resampling_about_a_level(padtype):
    check("signal.resample_poly", noise(50, 2), 2, 3, window=noise(8), padtype=padtype, ulps=ULPS)


@slow
@pytest.mark.parametrize("zero_phase", [False, True])
@pytest.mark.parametrize("ftype", ["iir", "fir"])
def test_decimate(ftype, zero_phase):
    check("signal.decimate", noise(2, 200), 3, ftype=ftype, zero_phase=zero_phase, ulps=ULPS)


@slow
def test_large_signals(carries):
    check("signal.sosfilt", SECTIONS, noise(20, 500_001), ulps=ULPS)
    check("signal.resample_poly", noise(200_000, 3, dtype="c8"), 3, 2, ulps=ULPS)
    assert carries


@quick
@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("lfilter", ([1], [1, 1], np.arange(5)), {}),
        ("lfilter", ([], [1.0], noise(5)), {}),
        ("lfilter", (*FRACTION, noise(5)), {"zi": noise(3)}),
        ("lfilter", (*FRACTION, noise(3, 5)), {"zi": noise(2, 2)}),
        ("sosfilt", (2 * SECTIONS, noise(5)), {}),
        ("sosfilt", (SECTIONS, noise(5)), {"zi": noise(2, 4)}),
        ("sosfilt", (SECTIONS, noise(5)), {"axis": 1}),
        ("sosfiltfilt", (SECTIONS, noise(27)), {}),
        ("filtfilt", (*FRACTION, noise(50)), {"padtype": "wrap"}),
        ("upfirdn", (noise(3), noise(5), 0), {}),
        ("upfirdn", (noise(3), noise(5)), {"mode": "mirror"}),
        ("resample_poly", (noise(5), 1.5, 1), {}),
        ("resample_poly", (noise(5), 2, 1), {"padtype": "mean", "cval": 1}),
        ("decimate", (noise(50), 2.0), {}),
    ],
)
def test_refusals_are_scipys(name, args, options):
    check_refusal(f"signal.{name}", *args, **options)
