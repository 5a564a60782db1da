"""The frame of gpuarr.scipy: who makes a call, and the names that are SciPy's own."""

import importlib
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.signal
from scipy_oracle import assert_matches, both
from support import assert_same, budgets, counted, run_python

import gpuarr as ga
import gpuarr.scipy as ours
from gpuarr._exchange._fallback import LARGE
from gpuarr.scipy import _serving

MODULES = """cluster.hierarchy cluster.vq constants differentiate fft fftpack integrate interpolate
    io io.wavfile linalg linalg.blas linalg.lapack ndimage optimize signal signal.windows sparse
    sparse.csgraph sparse.linalg spatial spatial.distance spatial.transform special stats
    stats.mstats stats.qmc""".split()
SMALL = 2**14
HOST = np.linspace(1, 2, 9) ** 2


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", MODULES)
def test_every_public_name_exists(name):
    module, theirs = (importlib.import_module(f"{x}.{name}") for x in ("gpuarr.scipy", "scipy"))
    assert {*theirs.__all__} <= {*module.__all__} & {*dir(module)}
    assert [x for x in theirs.__all__ if not hasattr(module, x)] == []
    with pytest.raises(AttributeError, match=f"gpuarr.scipy.{name}"):
        module.nonesuch  # noqa: B018


def test_the_package():
    assert ga.scipy is ours
    assert (ours.__version__, ours.__all__) == (scipy.__version__, scipy.__all__)
    assert ours.LowLevelCallable is scipy.LowLevelCallable
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("gpuarr.scipy.nonesuch")


def test_scipy_is_imported_on_demand_and_its_absence_is_explained():
    code = """
        import sys
        import gpuarr as ga
        ga.ones(3).sum()
        from gpuarr import *
        assert "scipy" not in sys.modules
        sys.modules["scipy"] = None
        try:
            ga.scipy
        except ModuleNotFoundError as error:
            print(error)
        del sys.modules["scipy"]
        print(ga.scipy.constants.kilo)
    """
    done = run_python(code)
    assert done.stdout.startswith("gpuarr.scipy needs SciPy: run `pip install"), done.stderr
    assert done.stdout.endswith("\n1000.0\n"), done.stderr


@pytest.mark.parametrize(
    "name", ["integrate.cumulative_trapezoid", "stats.zscore", "linalg.hankel"]
)
def test_a_name_that_falls_through_takes_and_gives_device_arrays(name):
    function, theirs = both(name)
    got = function(ga.array(HOST))
    assert isinstance(got, ga.ndarray)
    assert_same(got, theirs(HOST))


def test_callbacks_may_use_device_arrays():
    target = ga.array([1.0, -2])
    found = ours.optimize.minimize(lambda x: ((x - target) ** 2).sum(), ga.zeros(2))
    np.testing.assert_allclose(found.x, [1, -2], atol=1e-6)
    fitted, _ = ours.optimize.curve_fit(lambda x, a: a * ga.sqrt(x), ga.array(HOST), 3 * HOST**0.5)
    assert fitted.tolist() == pytest.approx([3])
    path = ours.integrate.solve_ivp(lambda t, y: target * y, (0, 1), ga.ones(2), rtol=1e-7)
    np.testing.assert_allclose(path.y[:, -1], np.exp([1, -2]), rtol=1e-4)
    area, _ = ours.integrate.quad(lambda t: ga.exp(target * t)[0], 0, 1)
    assert area == pytest.approx(np.e - 1)


def test_distributions_and_named_results():
    x = ga.array(HOST)
    assert_same(np.asarray(ours.stats.norm.cdf(x)), scipy.stats.norm.cdf(HOST))
    assert ours.stats.linregress(x, 2 * x).slope == pytest.approx(2)
    assert ours.stats.ttest_1samp(x, 2).confidence_interval().low < HOST.mean()
    assert ours.stats.describe(x).mean == scipy.stats.describe(HOST).mean


def test_spsolve_takes_our_matrix():
    matrix = ours.sparse.diags_array(ga.array(HOST)).tocsr()
    solution = ours.sparse.linalg.spsolve(matrix, ga.array(2 * HOST))
    assert isinstance(solution, ga.ndarray)
    assert solution.tolist() == [2] * 9


@pytest.mark.parametrize("place", [ga.zeros, np.zeros])
def test_output_is_written_through_a_view(place):
    whole = place(18)
    part = whole[::-2]
    assert ours.ndimage.generic_filter(ga.array(HOST), np.ptp, 3, output=part) is part
    assert_same(ga.asnumpy(whole)[::-2], scipy.ndimage.generic_filter(HOST, np.ptp, 3))


@pytest.fixture
def calls():
    """Serves SciPy's `detrend` by a version that only notes its calls."""
    seen = []

    @_serving.serves(scipy.signal.detrend)
    def detrend(data, type="linear"):
        seen.append(type)
        _serving.require_valid(type != "cubic")
        _serving.require_supported(type == "linear")
        return data

    with budgets(small_size=SMALL), warnings.catch_warnings():
        warnings.simplefilter("error")
        yield detrend, seen


@pytest.mark.standin
@pytest.mark.parametrize("size", [SMALL, SMALL + 1, LARGE + 1])
@pytest.mark.parametrize("place", [ga.array, np.array])
def test_small_calls_and_the_cpu_device_are_quietly_scipys(calls, place, size):
    detrend, seen = calls
    detrend(place(np.ones(size)))
    assert len(seen) == (size > SMALL and ga.default_device().kind != "cpu")


@pytest.mark.standin
@pytest.mark.parametrize(
    "name", ["fft.dct", "linalg.lu_factor", "ndimage.label", "signal.detrend", "special.softmax"]
)
def test_a_small_call_is_one_op_on_the_host(name):
    function, theirs = both(name)
    square = HOST.reshape(3, 3)
    with budgets(small_size=SMALL):
        x = ga.array(square)
        with counted() as growth:
            got = function(x)
        assert (growth["host_ops"], growth["launches"], growth["fallbacks"]) == (1, 0, 0)
        assert_matches(got, theirs(square))


def test_a_small_call_can_tell_that_two_arguments_are_one():
    host = HOST.astype(np.float32)
    with budgets(small_size=SMALL):
        x = ga.array(host)
        assert_matches(ours.signal.csd(x, x, nperseg=4), scipy.signal.csd(host, host, nperseg=4))


@pytest.mark.standin
@pytest.mark.parametrize(
    "write",
    [
        lambda sp, x: sp.linalg.lu_factor(x, True),
        lambda sp, x: sp.linalg.lu_factor(x, overwrite_a=True),
        lambda sp, x: sp.ndimage.label(x > 2, None, x),
        lambda sp, x: sp.ndimage.distance_transform_edt(x.T > 2, distances=x.T),
    ],
)
def test_a_small_call_that_writes_spares_earlier_readers(write):
    host = np.asfortranarray(HOST.reshape(3, 3))
    column = np.arange(SMALL)[:, None, None]
    with budgets(small_size=SMALL):
        x = ga.array(host)
        earlier, wanted = x + ga.array(column), host + column
        write(ours, x)
        write(scipy, host)
        assert_same(x, host)
        assert_same(earlier, wanted)


@pytest.mark.usefixtures("composed")
@pytest.mark.parametrize("options", [{"type": "constant"}, {"bp": 2}], ids=["value", "keyword"])
def test_only_a_large_call_warns_that_it_has_no_device_version(calls, options):
    detrend, _ = calls
    assert_same(detrend(ga.array(HOST), **options), scipy.signal.detrend(HOST, **options))
    with pytest.warns(ga.HostFallbackWarning, match="detrend"):
        detrend(ga.ones(LARGE + 1), **options)


@pytest.mark.standin
def test_only_a_large_call_of_a_name_that_falls_through_warns(calls):
    ours.integrate.trapezoid(ga.array(np.ones(LARGE)))
    large = ga.array(np.ones(LARGE + 1))
    if large.device.kind == "cpu":
        assert ours.integrate.trapezoid(large) == LARGE
    else:
        with pytest.warns(ga.HostFallbackWarning, match="scipy.integrate.trapezoid"):
            ours.integrate.trapezoid(large)


@pytest.mark.usefixtures("composed")
@pytest.mark.parametrize("options", [{"type": "cubic"}, {"colour": 1}], ids=["value", "keyword"])
def test_errors_are_scipys_own(calls, options):
    detrend, _ = calls
    with pytest.raises((TypeError, ValueError)) as theirs:
        scipy.signal.detrend(HOST, **options)
    with pytest.raises(theirs.type) as refusal:
        detrend(ga.ones(LARGE + 1), **options)
    assert str(refusal.value) == str(theirs.value)
    assert refusal.value.__context__ is None


@pytest.mark.usefixtures("composed")
@pytest.mark.parametrize("name", ["signal.detrend", "special.expit", "special.softmax", "fft.dct"])
@pytest.mark.parametrize(
    "operand",
    [pd.Series(HOST), np.ma.masked_less(HOST, 2), HOST.astype(">f8")],
    ids=["series", "masked", "swapped"],
)
def test_operands_with_rules_of_their_own_go_to_scipy(name, operand):
    function, theirs = both(name)
    with counted() as growth:
        got, want = function(operand), theirs(operand)
    assert growth["launches"] == 0
    is_plain = type(want) is np.ndarray and want.dtype.isnative
    assert type(got) is (ga.ndarray if is_plain else type(want))
    assert_same(np.asarray(got), np.asarray(want))
    assert_same(np.ma.getmaskarray(got), np.ma.getmaskarray(want))
