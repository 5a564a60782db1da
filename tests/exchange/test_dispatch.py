"""NumPy's own functions and ufuncs on device arrays, and the host fallback."""

import io

import numpy as np
import pytest
from support import assert_close, assert_same, counted, sample

import gpuarr as ga
from gpuarr._exchange import _dispatch

HOST = sample((3, 3), "f8") + 9 * np.eye(3)


@pytest.fixture
def x():
    return ga.asarray(HOST)


@pytest.fixture
def nothing_implemented(monkeypatch):
    """Makes every function fall back, so that the tests do not depend on what gpuarr lacks."""
    monkeypatch.setattr(_dispatch, "_counterpart", lambda module, name: None)


CALLS = {
    "exp": np.exp,
    "sum": lambda a: np.sum(a, axis=0, keepdims=True),
    "keyword": lambda a: np.mean(a=a, axis=0),
    "concatenate": lambda a: np.concatenate([HOST, a]),
    "where": lambda a: np.where(a > 0, a, 0),
    "linalg": np.linalg.inv,
    "fft": np.fft.rfft,
    "windows": lambda a: np.lib.stride_tricks.sliding_window_view(a, 2, axis=1),
    "reduce": lambda a: np.maximum.reduce(a, axis=1),
    "accumulate": np.add.accumulate,
    "outer": lambda a: np.multiply.outer(a[0], a[1]),
    "gufunc": lambda a: np.vecdot(a, a, axis=0),
    "clip_method": lambda a: HOST.clip(a - 1, a / 2),
    "like": lambda a: np.arange(4.0, like=a),
}


@pytest.mark.parametrize("name", CALLS)
def test_numpy_calls_stay_on_the_device(name, x):
    result = CALLS[name](x)
    assert isinstance(result, ga.ndarray)
    assert_close(result, CALLS[name](HOST), ulps=64)


@pytest.mark.standin_only
def test_like_gives_its_device():
    assert np.zeros(3, like=ga.zeros(1, device="cuda:1")).device == "cuda:1"
    assert ga.asarray([1], like=ga.zeros(1, device="cuda:1")).device == "cuda:1"


def test_writing_functions_write_to_either_side(x):
    np.add.at(x, ([0, 0], [1, 1]), 1)
    np.fill_diagonal(x, 0)
    want = HOST.copy()
    np.add.at(want, ([0, 0], [1, 1]), 1)
    np.fill_diagonal(want, 0)
    assert_same(x, want)
    host = np.zeros((3, 3))
    np.copyto(host, x)
    assert_same(host, want)
    assert np.cumsum(x, axis=0, out=host) is host
    assert_close(host, want.cumsum(0))
    counts = np.zeros(2, int)
    np.add.at(counts, ga.asarray([1, 1]), 1)
    assert counts.tolist() == [0, 2]


def test_scipy_ufuncs(x):
    special = pytest.importorskip("scipy.special")
    with counted() as counts:
        result = special.erf(x)
    assert counts["bytes_downloaded"] == 0
    assert_close(result, special.erf(HOST))
    for function, operand in [(special.dawsn, HOST), (special.erf, HOST * 1j)]:
        result = function(ga.asarray(operand))
        assert result.device == x.device
        assert_same(result, function(operand))
    assert special.dawsn(x, out=x) is x
    assert_same(x, special.dawsn(HOST))
    special.dawsn.at(x, (0, 0))
    assert x[0, 0] == special.dawsn(special.dawsn(HOST[0, 0]))


@pytest.mark.usefixtures("nothing_implemented")
class TestFallback:
    def test_warns_once_from_the_callers_line(self):
        host = sample((2, 40_000), "f8")
        with pytest.warns(ga.HostFallbackWarning, match="numpy.cov") as caught:
            result = np.cov(ga.asarray(host))
        assert [warning.filename for warning in caught] == [__file__]
        assert isinstance(result, ga.ndarray)
        assert_same(result, np.cov(host))

    @pytest.mark.filterwarnings("ignore::gpuarr.HostFallbackWarning")
    def test_results_keep_their_structure(self, x):
        result = np.linalg.slogdet(x)
        assert (isinstance(result.sign, float), result.sign.device) == (True, x.device)
        assert_same(result.logabsdet, np.linalg.slogdet(HOST).logabsdet)
        assert np.atleast_1d(x) is x
        assert np.array_equal(x, x) is True

    @pytest.mark.filterwarnings("ignore::gpuarr.HostFallbackWarning")
    def test_no_write_is_lost(self, x):
        for write in (
            lambda a: np.fill_diagonal(a, np.nan),
            lambda a: np.nan_to_num(a, copy=False),
            lambda a: np.cumsum(a, 0, None, a),
            lambda a: np.flip(a).fill(1),
        ):
            got, want = x.copy(), HOST.copy()
            write(got), write(want)
            assert_same(got, want)
        assert np.cumsum(x, axis=0, out=x) is x
        assert_same(x, HOST.cumsum(0))

    @pytest.mark.filterwarnings("ignore::gpuarr.HostFallbackWarning")
    def test_other_errors_pass(self, x):
        with pytest.raises(ValueError, match="cannot reshape"):
            np.reshape(x, 4)


def test_data_that_no_device_holds_falls_back(x):
    labels = np.where(x[0] > 0, "yes", "no")
    assert labels.tolist() == np.where(HOST[0] > 0, "yes", "no").tolist()
    assert np.zeros_like(x, dtype=object).dtype == object


def test_inspecting_and_printing_are_quiet(x):
    for function in (np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.common_type):
        assert function(x) == function(HOST)
    for function in (np.array2string, np.array_str, np.min_scalar_type):
        assert function(x) == function(HOST)
    assert np.shares_memory(x, x.T)
    assert not np.may_share_memory(x, HOST)
    text = io.StringIO()
    np.savetxt(text, x)
    assert_same(np.loadtxt(io.StringIO(text.getvalue())), HOST)


def test_another_library_gets_its_turn(x):
    class Other:
        def __array_function__(self, *call):
            return "other"

        def __array_ufunc__(self, *call, **options):
            return "other"

    assert np.concatenate([x, Other()]) == np.add.outer(x, Other()) == np.add(x, Other()) == "other"
