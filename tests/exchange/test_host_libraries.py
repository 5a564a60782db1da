"""Libraries that know only NumPy take device arrays, and asarray takes lists of them."""

import numpy as np
import pytest
from support import assert_same, counted, sample

import gpuarr as ga

HOST = sample((4, 5), "f8")


@pytest.mark.parametrize(
    "check",
    [
        np.testing.assert_allclose,
        np.testing.assert_array_almost_equal,
        np.testing.assert_array_equal,
        np.testing.assert_array_max_ulp,
    ],
)
def test_numpy_testing(check):
    x = ga.asarray(HOST)
    for left, right in [(x, HOST), (HOST, x), (x, x), (x[0, 0], HOST[0, 0])]:
        check(left, right)
        with pytest.raises(AssertionError):
            check(left, right + 1)


@pytest.mark.parametrize("check", [np.testing.assert_almost_equal, np.testing.assert_equal])
def test_numpy_testing_that_looks_for_its_own_array_type(check):
    x = ga.asarray(HOST)
    for left, right in [(x, HOST), (HOST, x), (x[0, 0], x[0, 0])]:
        check(left, right)
        with pytest.raises(AssertionError):
            check(left, right + 1)


@pytest.mark.parametrize("check", [ga.testing.assert_almost_equal, ga.testing.assert_equal])
def test_our_testing_takes_two_device_arrays(check):
    x = ga.asarray(HOST)
    for left, right in [(x, x), (x[0, 0], HOST.item(0))]:
        check([left], [right])
        with pytest.raises(AssertionError):
            check(left, right + 1)


def test_pytest_approx():
    x = ga.asarray(HOST)
    for left, right in [(x, HOST), (HOST, x), (x, x), (x.sum(), HOST.sum()), (HOST.sum(), x.sum())]:
        assert left == pytest.approx(right)
        assert left != pytest.approx(right + 1)
    assert x[0] == pytest.approx(HOST[0].tolist())


def test_pandas():
    pd = pytest.importorskip("pandas")
    x = ga.asarray(HOST)
    pd.testing.assert_series_equal(pd.Series(x[0]), pd.Series(HOST[0]))
    pd.testing.assert_frame_equal(pd.DataFrame(x), pd.DataFrame(HOST))
    pd.testing.assert_frame_equal(pd.DataFrame({"a": x[0]}), pd.DataFrame({"a": HOST[0]}))
    assert_same(ga.asarray(pd.DataFrame(x)), HOST)


def test_matplotlib_draws_the_same_picture():
    agg = pytest.importorskip("matplotlib.backends.backend_agg")
    from matplotlib.figure import Figure

    def picture(a):
        canvas = agg.FigureCanvasAgg(Figure((5, 1), dpi=40))
        axes = canvas.figure.subplots(1, 5, subplot_kw={"xticks": [], "yticks": []})
        axes[0].plot(a[0], a.T)
        axes[0].axhline(a.max())
        axes[1].scatter(a[0], a[1], s=abs(a[2]), c=a[3])
        axes[2].imshow(a, vmin=a.min())
        axes[3].hist(a.ravel())
        axes[4].contour(a)
        canvas.draw()
        return np.array(canvas.buffer_rgba())

    assert_same(picture(ga.asarray(HOST)), picture(HOST))


@pytest.mark.standin
@pytest.mark.parametrize("count", [16, 75])
def test_many_scalars_are_joined_in_few_launches(count):
    host = sample(count, "f4")
    scalars = list(ga.asarray(host))
    with counted() as counts:
        joined = ga.asarray(scalars)
    assert counts["launches"] <= -(-count // 16)
    assert counts["bytes_downloaded"] == 0
    assert_same(joined, host)


def test_nested_lists_of_pending_scalars_and_numbers():
    def nested(a):
        return [[a[i % 4].max() * i for i in range(20)], [a[0, 0], 1] * 10]

    assert_same(ga.asarray(nested(ga.asarray(HOST))), np.asarray(nested(HOST)))


def test_numba_compiles_our_functions_and_its_writes_come_back():
    numba = pytest.importorskip("numba")

    @numba.njit
    def fill(source, target):
        offsets = ga.arange(len(source))
        for i in range(len(source)):
            target[i] = ga.sqrt(source[i]) + offsets[i]

    x, out = ga.asarray([1.0, 4.0, 9.0]), ga.zeros(6)
    fill(x, out[::2])
    assert out.tolist() == [1, 0, 3, 0, 5, 0]
