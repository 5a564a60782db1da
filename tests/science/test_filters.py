"""ndimage's linear, extremum and rank filters. Most results have SciPy's very bits."""

import numpy as np
import pytest
import scipy.ndimage
from scipy_oracle import ON_GPU, both, check, check_refusal
from support import assert_same, counted

import gpuarr as ga
from gpuarr.scipy import ndimage
from gpuarr.scipy.ndimage import _tiles

pytestmark = ON_GPU

MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]


def noise(shape, dtype="f4", seed=0):
    values = np.random.default_rng(seed).normal(0, 40, shape)
    return (abs(values) if np.dtype(dtype).kind == "u" else values).astype(dtype)


@pytest.mark.standin
@pytest.mark.parametrize("mode", MODES)
def test_separable_filters(mode):
    for shape in (70, 131), (20, 18, 35), (40, 37, 3), (3, 1):
        check("ndimage.gaussian_filter", noise(shape), 1.5, mode=mode, cval=2.7)
    image = noise((70, 131))
    check("ndimage.gaussian_filter", image, (1, 2), (1, 2), mode=[mode, "wrap"], axes=(1, 0))
    check("ndimage.gaussian_filter1d", image, 3, 0, 3, mode=mode, radius=4)
    check("ndimage.convolve1d", image, noise(12, "f8"), 0, mode=mode, origin=-5)
    check("ndimage.correlate1d", np.asfortranarray(image), noise(19), mode=mode, origin=9)
    check("ndimage.maximum_filter", image, (3, 31), mode=mode, cval=90, origin=(1, -7))
    check("ndimage.maximum_filter1d", image, 8, 0, mode=mode)
    check("ndimage.uniform_filter", image, (15, 4), mode=mode, cval=1.5, origin=1, ulps=1)


@pytest.mark.standin
@pytest.mark.parametrize("mode", MODES)
def test_filters_with_a_footprint(mode):
    image, volume = noise((70, 67)), noise((17, 9, 21))
    options = {"mode": mode, "cval": -3.0}
    check("ndimage.convolve", image, noise((4, 19)), origin=(1, -3), **options)
    check("ndimage.correlate", volume, noise((3, 2)), axes=(2, 0), origin=(-1, 1), **options)
    check("ndimage.median_filter", image, 3, **options)
    check("ndimage.rank_filter", image, -3, footprint=noise((3, 3)) > -20, **options)
    check("ndimage.percentile_filter", image // 10, 30, (6, 5), origin=(-3, 2), **options)
    check("ndimage.maximum_filter", volume, footprint=noise((3, 4, 5)) > 0, **options)


@pytest.mark.standin
def test_any_number_of_axes():
    check("ndimage.correlate", noise((4, 3, 5, 1, 4, 17)), noise((2, 3, 1, 3, 2, 3)))


@pytest.mark.standin
def test_integers_are_truncated_as_in_scipy():
    plateaus = np.tile(np.repeat(np.array([0, 1, 5, 200, 3], "u1"), 17), (33, 1))
    for sigma in 0.8, 1, 1.3, 2:
        check("ndimage.gaussian_filter", plateaus, sigma)
    for size in 3, 6, 7, 10:
        check("ndimage.uniform_filter1d", plateaus, size)
        check("ndimage.uniform_filter1d", plateaus[0].astype("i8"), size)
    check("ndimage.sobel", plateaus)
    check("ndimage.laplace", plateaus)
    check("ndimage.gaussian_gradient_magnitude", plateaus, 1)


@pytest.mark.standin
def test_edge_filters_with_a_mode_for_each_axis():
    image = (np.arange(35.0) ** 2 % 23).reshape(5, 7).astype("f4")
    check("ndimage.sobel", image, 0, mode=["wrap", "mirror"])
    check("ndimage.sobel", image, 1, mode=["nearest", "reflect"])
    check("ndimage.prewitt", image, mode=["constant", "wrap"], cval=4.0)


@pytest.mark.standin
def test_edge_filters_of_a_matrix_take_one_launch():
    image = noise((19, 131))
    image[3, 5], image[12, 0] = np.nan, np.inf
    for axis in 0, 1:
        for modes in zip(MODES, MODES[1:] + MODES[:1]):
            check("ndimage.sobel", image, axis, mode=modes, cval=4.0)
        check("ndimage.prewitt", image[:16], axis, mode=["constant", "wrap"], cval=4.0)
    check("ndimage.sobel", image[:1], mode="mirror")
    uploaded = ga.wait(ga.array(image))
    with ga.profile() as profile:
        ga.wait(ndimage.sobel(uploaded))
    assert len(profile.launches) == 1


@pytest.mark.standin
def test_numbers_that_are_not_finite_spread_as_in_scipy():
    image = noise((40, 70))
    image[3, 5], image[20, 30] = np.nan, np.inf
    check("ndimage.uniform_filter", image, 5)
    check("ndimage.gaussian_filter", image, 1)
    check("ndimage.correlate", image, np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], "f4"))


@pytest.mark.standin
def test_a_window_too_large_for_shared_memory(monkeypatch):
    monkeypatch.setattr(_tiles, "_MOST_SPILLING_BLOCKS", 2)
    check("ndimage.maximum_filter1d", noise((40, 70)), 9000, 0, origin=-4499, mode="nearest")


@pytest.mark.standin
def test_outputs():
    image = noise((40, 70))
    want = scipy.ndimage.gaussian_filter(image, 1)
    own, wide, host = ga.array(image), ga.zeros((70, 80), "f4"), np.zeros_like(image)
    for output in wide[:, ::2].T, host, own:
        assert ndimage.gaussian_filter(own, 1, output=output) is output
        assert_same(ga.asarray(output), want)
    unfiltered = ndimage.gaussian_filter(own, 0)
    unfiltered[...] = 0
    assert_same(own, want)
    check("ndimage.median_filter", image[:0], 3)


@pytest.mark.standin
def test_derivatives_of_the_callers():
    image = noise((40, 70))
    for name in "generic_laplace", "generic_gradient_magnitude":
        ours, theirs = both(f"ndimage.{name}")
        want = theirs(image, scipy.ndimage.sobel, mode=["wrap", "mirror"])
        for sobel in both("ndimage.sobel"):
            assert_same(ours(ga.array(image), sobel, mode=["wrap", "mirror"]), want)

    def doubled(array, axis, output, mode, cval, factor):
        if hasattr(output, "fill"):
            output[...] = factor * array

    check("ndimage.generic_laplace", image, doubled, extra_arguments=(2,), axes=1)

    def written(array, axis, output, mode, cval):  # for one axis, SciPy never passes a dtype
        output[...] = 2 * array

    check("ndimage.generic_laplace", image, written, axes=1)

    def returned(array, axis, output, mode, cval):  # SciPy drops the first axis's result
        return (axis + 2) * array

    def for_numpy(array, axis, output, mode, cval):
        if type(output) is np.ndarray:
            output[...] = 3 * array
        return 3 * array

    def array_or_dtype(array, axis, output, mode, cval):
        filled = output if isinstance(output, np.ndarray) else np.zeros(array.shape, output)
        filled[...] = np.roll(array, 1, axis)
        return filled

    for derivative in returned, for_numpy, array_or_dtype:
        got = ndimage.generic_laplace(ga.array(image), derivative)
        assert_same(got, scipy.ndimage.generic_laplace(image, derivative))
    with pytest.raises(ZeroDivisionError):
        ndimage.generic_laplace(ga.array(image), lambda *args: 1 / 0)


@pytest.mark.standin
def test_a_repeated_call_uploads_nothing():
    image = ga.array(noise((40, 70)))
    ga.wait(ndimage.gaussian_filter(image, 1.1))
    with ga.profile() as profile, counted() as growth:
        ga.wait(ndimage.gaussian_filter(image, 1.1))
    assert len(profile.launches) == 2
    assert growth["bytes_uploaded"] == 0


@pytest.mark.standin
def test_in_a_capture():
    smoothed = ga.capture(
        lambda image: ndimage.gaussian_filter(image, 1.7), ga.zeros((41, 70), "f4")
    )
    for seed in range(4):
        image = noise((41, 70), seed=seed)
        assert_same(smoothed(ga.array(image)), scipy.ndimage.gaussian_filter(image, 1.7))


@pytest.mark.standin
@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("correlate1d", ([],), {}),
        ("correlate1d", ([1, 2],), {"origin": 1}),
        ("correlate1d", ([1, 2],), {"axis": 2}),
        ("convolve", (np.ones(3),), {}),
        ("convolve", (np.ones((3, 3)),), {"mode": ["wrap", "wrap"]}),
        ("convolve", (np.ones((3, 3)),), {"cval": 1j}),
        ("gaussian_filter", ([1, 2, 3],), {}),
        ("gaussian_filter", (1, -1), {}),
        ("gaussian_filter", (1,), {"radius": 1.5}),
        ("gaussian_filter", (1,), {"output": np.zeros(3)}),
        ("gaussian_filter", (1,), {"output": np.float16}),
        ("uniform_filter1d", (0,), {}),
        ("uniform_filter", (3,), {"axes": (0, 0)}),
        ("minimum_filter", (), {}),
        ("minimum_filter", (), {"footprint": np.zeros((2, 2))}),
        ("median_filter", (3,), {"mode": "even"}),
        ("rank_filter", (9, 3), {}),
        ("percentile_filter", (101, 3), {}),
    ],
)
def test_refusals(name, args, options):
    check_refusal(f"ndimage.{name}", noise((5, 6)), *args, **options)


@pytest.mark.real_gpu
@pytest.mark.parametrize(
    ("dtype", "output"),
    [("?", None), ("i1", "u2"), ("u2", "f4"), ("i8", None), ("f8", None), ("f4", "i4")],
)
def test_dtypes(dtype, output):
    image = noise((45, 70), dtype) if dtype != "?" else noise((45, 70)) > -30
    if dtype == "i8":
        image = image * 2**54 + 1  # beyond float64
    options = {"output": output, "mode": "constant", "cval": 2.5}
    check("ndimage.gaussian_filter", image, 1, **options)
    check("ndimage.correlate", image, noise((3, 4), "f8") / 300, **options)
    check("ndimage.uniform_filter", image, 3, ulps=32, **options)
    check("ndimage.minimum_filter", image, 3, **options)
    check("ndimage.median_filter", image, (4, 5), **options)


@pytest.mark.real_gpu
def test_complex_numbers():
    image, weights = (noise(shape) + 1j * noise(shape, seed=1) for shape in [(40, 70), (3, 4)])
    check("ndimage.correlate", image, weights, mode="constant", cval=1 - 2j)
    check("ndimage.convolve", image.real, weights)
    check("ndimage.convolve1d", image, weights[0])
    check("ndimage.gaussian_laplace", image, 1)
    check("ndimage.uniform_filter", image, ulps=1)


@pytest.mark.real_gpu
def test_vectors_and_long_windows():
    signal = noise(20_001)
    check("ndimage.gaussian_filter", signal, 30)
    check("ndimage.convolve", signal, noise(40))
    check("ndimage.median_filter", signal, 51)
    check("ndimage.gaussian_filter", noise((50, 60)), 100)
    check("ndimage.correlate", noise((20, 30)), noise((90, 91)), mode="wrap")


@pytest.mark.real_gpu
def test_many_tiles():
    image = noise((1031, 1100))
    check("ndimage.gaussian_filter", image, 3)
    check("ndimage.gaussian_filter", noise((100, 101, 102)), 2)
    check("ndimage.convolve", image, noise((9, 9)))
    check("ndimage.sobel", image, 0)
    check("ndimage.uniform_filter", image, 15, ulps=1)
    check("ndimage.maximum_filter", image, 31)
    check("ndimage.median_filter", image[:300], 9)
