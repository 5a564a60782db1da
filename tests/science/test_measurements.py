"""ndimage's statistics by label."""

import numpy as np
import pytest
import scipy.ndimage
from scipy_oracle import check, check_refusal

import gpuarr as ga
from gpuarr.scipy import _serving, ndimage

pytestmark = [
    pytest.mark.usefixtures("composed"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),  # the mean of no pixels
]

SUMS = ["sum", "sum_labels", "mean", "variance", "standard_deviation"]
PICKS = ["minimum", "maximum", "median"]
PLACES = ["minimum_position", "maximum_position", "extrema"]


def scene(dtype="f8", shape=(9, 13)):
    """Distinct values, since SciPy's choice among ties is that of an unstable sort."""
    random = np.random.default_rng(0)
    image = random.permutation(np.prod(shape)).reshape(shape) + 1
    return image.astype(dtype), random.choice(np.array([0, 1, 2, 5, 7], np.int32), shape)


def check_all(image, labels=None, index=None):
    ulps = 2**30 if image.dtype == np.float32 and np.ndim(index) == 0 else 16  # of a float64
    for name in SUMS:
        check(f"ndimage.{name}", image, labels, index, ulps=ulps)
    for name in PICKS + PLACES:
        check(f"ndimage.{name}", image, labels, index)
    got = ndimage.center_of_mass(ga.array(image), labels, index)
    want = scipy.ndimage.center_of_mass(image, labels, index)
    assert type(got) is type(want) and type(got[0]) is type(want[0])
    np.testing.assert_allclose(got, want, 1e-14)


@pytest.mark.parametrize("index", [None, 5, range(1, 3), [7, 3, 0, 7, -1, 99], [[1, 2], [5, 0]]])
def test_each_form_of_index(index):
    check_all(*scene(), index)


@pytest.mark.parametrize("dtype", ["u1", "u8", "f4"])
def test_result_types(dtype):
    image, labels = scene(dtype)
    check_all(image)
    check_all(image, labels, np.array([2, 4, 1]))


def test_labels_that_are_negative_huge_fractional_or_broadcast():
    image, labels = scene()
    check_all(image, labels * 10**6 - 10**6, [-(10**6), 0, 3, 10**9])
    check_all(image, labels / 2, [0.5, 2.5, 2])
    check_all(image, labels[0], [1, 2])
    check_all(image, labels, [3])


def test_values_that_are_not_finite():
    image, labels = scene()
    for label, value in (0, np.nan), (1, np.nan), (2, np.inf), (5, -np.inf):
        image[tuple(np.argwhere(labels == label)[2])] = value
    check_all(image, labels, [1, 2, 5, 7])


def test_ties_go_to_the_first_minimum_and_the_last_maximum():
    image, labels = ga.array([0.0, -0.0, 0.0, -0.0]), ga.array([0, 1, 1, 1])
    assert ndimage.extrema(image, labels, [1])[2:] == ([(1,)], [(3,)])
    assert ndimage.extrema(image, labels, 1)[2:] == ((1,), (1,))


def test_histograms():
    image, labels = scene()
    for selection in (), (labels,), (labels, 2), (labels, 3):
        check("ndimage.histogram", image, 10, 100, 6, *selection)
    index = [5, 3, 1, 5]
    got = ndimage.histogram(ga.array(image), 10, 100, 6, ga.array(labels), index)
    want = scipy.ndimage.histogram(image, 10, 100, 6, labels, index)
    assert got.dtype == want.dtype
    np.testing.assert_equal(list(got), list(want))


def test_boxes():
    labels = np.zeros((5, 6, 7), np.int16)
    labels[1:3, 2:, :4], labels[4, 0, 6], labels[0, 5, 0], labels[3, 3, 3] = 1, 4, 4, -2
    for max_label in 0, 2, 6:
        check("ndimage.find_objects", labels, max_label)
    check("ndimage.find_objects", labels * 0)


def test_bad_calls_raise_scipys_errors():
    image, labels = scene()
    check_refusal("ndimage.mean", image, labels[:, :2], [1])
    check_refusal("ndimage.minimum", image, labels, 3)
    check_refusal("ndimage.maximum_position", image * np.nan)
    check_refusal("ndimage.histogram", image, 0, 1, 4, None, [1])
    check_refusal("ndimage.histogram", image, 0, 1, 4, labels, [1.5])


@pytest.mark.real_gpu
def test_many_regions_of_a_large_image():
    image, _ = scene(shape=(400, 500))
    labels, count = scipy.ndimage.label(image % 7 < 3)
    index = np.arange(1, count + 1, 40)
    for name in SUMS:
        check(f"ndimage.{name}", image, labels, index, ulps=64)
    for name in ["median", "extrema"]:
        check(f"ndimage.{name}", image, labels, index)


@pytest.mark.parametrize("is_for_scipy", [False, True])
def test_positions_are_on_the_host_whoever_finds_them(monkeypatch, is_for_scipy):
    monkeypatch.setattr(_serving, "is_for_scipy", lambda device, size: is_for_scipy)
    image, labels = map(ga.array, scene())
    least, _, places, _ = ndimage.extrema(image, labels, [1, 2])
    assert isinstance(least, ga.ndarray)
    centre = ndimage.center_of_mass(image, labels, [1, 2])[0]
    found = [*places[0], *ndimage.extrema(image)[2], *centre]
    assert list(map(type, found)) == [np.intp] * 4 + [np.float64] * 2
