"""ndimage's splines and geometric transforms, which have SciPy's very bits."""

import numpy as np
import pytest
from scipy_oracle import ON_GPU, both, check, check_refusal
from support import assert_same, counted

import gpuarr as ga
from gpuarr.scipy import ndimage
from gpuarr.scipy.ndimage import _resampling

pytestmark = ON_GPU

MODES = "nearest wrap grid-wrap reflect grid-mirror mirror constant grid-constant".split()


def noise(*shape, dtype=float):
    return (np.random.default_rng(5).random(shape) * 120).astype(dtype)


def check_line(order, mode):
    for length in (1, 2, 6):
        last = length - 1
        close = [-1e-16, -1e-300, np.nextafter(last, 9), np.nextafter(0.5, 0), 3e9 + 0.3, -3e9]
        at = np.concatenate([np.arange(-26, 26, 0.25), noise(40) / 4 - 15, close])[None]
        for prefilter in (True, False):
            options = {"order": order, "mode": mode, "cval": -2.5, "prefilter": prefilter}
            check("ndimage.map_coordinates", noise(length), at, **options)


@pytest.mark.standin
@pytest.mark.parametrize("mode", MODES)
def test_each_mode_at_and_beyond_the_edges(mode):
    check_line(3, mode)


@pytest.mark.standin
@pytest.mark.parametrize("order", [0, 1, 2, 4, 5])
def test_each_order(order):
    for mode in MODES[:-1]:
        check_line(order, mode)


@pytest.mark.real_gpu
@pytest.mark.parametrize("order", [0, 1, 2, 4, 5])
def test_each_order_blends_with_the_constant(order):
    check_line(order, "grid-constant")


@pytest.mark.standin
def test_only_grid_constant_blends_just_outside():
    line, at = np.array([8.0, 2, 4, 16]), np.array([[-0.25, 0, 2.5, 3, 3.25, 4.5]])
    for mode in ("constant", "grid-constant"):
        check("ndimage.map_coordinates", line, at, order=1, mode=mode, cval=-32.0)


@pytest.mark.standin
@pytest.mark.parametrize("mode", MODES)
def test_wild_coordinates_stay_within_the_array(mode):
    check("ndimage.map_coordinates", noise(5), np.array([[np.nan, -np.inf]]), order=1, mode=mode)
    wild = ga.array([[np.inf, 1e300, -1e300, 2.0**63, -(2.0**63), 2.0**62, 2.0**31, 2]])
    assert ndimage.map_coordinates(ga.ones(5), wild, mode=mode).get()[-1] == pytest.approx(1)


@pytest.mark.standin
@pytest.mark.parametrize("mode", ["mirror", "reflect", "grid-wrap"])
def test_prefilter_of_short_and_of_chunked_lines(mode):
    for length in (1, 2, 3, 34, 1000, 8200):
        for order in (2, 5):
            check("ndimage.spline_filter1d", noise(length), order, mode=mode)


@pytest.mark.standin
@pytest.mark.parametrize("mode", ["mirror", "reflect", "grid-wrap"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_nan_and_infinity_spoil_their_whole_line(mode, value):
    lines = noise(4200, 4)
    lines[[0, 2000, -1], [0, 1, 2]] = value
    check("ndimage.spline_filter1d", lines, axis=0, mode=mode)


@pytest.mark.standin
def test_prefilter_along_each_axis():
    check("ndimage.spline_filter", noise(5, 4, 9))
    check("ndimage.spline_filter", noise(5, 9), output=np.float32)  # rounded after each axis
    check("ndimage.spline_filter1d", noise(5, 9), 1)
    check("ndimage.spline_filter", noise(0, 3))


@pytest.mark.standin
@pytest.mark.parametrize("angle", [17, 90, -45])
def test_rotation(angle):
    check("ndimage.rotate", noise(9, 20), angle, reshape=False)
    check("ndimage.rotate", noise(9, 20), angle, mode="nearest")
    check("ndimage.rotate", noise(7, 2, 8), angle, axes=(-1, 0))


@pytest.mark.standin
def test_forms_of_affine_matrix():
    matrix = np.array([[0.9, 0.3, 1.1], [-0.2, 1.2, -0.7], [0, 0, 1]])
    for form in (matrix, matrix[:2], matrix[:2, :2], np.array([0.7, -1.1])):
        check("ndimage.affine_transform", noise(8, 9), form, (0.3, 6), (11, 5), mode="mirror")


@pytest.mark.standin
def test_zoom_and_shift():
    for factors in (1.3, (0.5, 2), (1, 1), (0.1, 0.01)):
        check("ndimage.zoom", noise(8, 9), factors)
        check("ndimage.zoom", noise(8, 9), factors, mode="reflect", grid_mode=True)
    check("ndimage.shift", np.asfortranarray(noise(8, 9)), (0.5, -12.3), mode="wrap")
    check("ndimage.shift", noise(0, 9), 1)
    with pytest.warns(UserWarning, match="grid-constant") as caught:
        ndimage.zoom(ga.ones((3, 3)), 2, grid_mode=True)
    assert caught[0].filename == __file__


@pytest.mark.standin
def test_runs_of_results_take_one_launch(monkeypatch):
    monkeypatch.setattr(_resampling, "_ENOUGH_THREADS", 64)
    volume = noise(9, 4, 5, dtype="f4")
    check("ndimage.zoom", volume, 1.3, order=1)
    check("ndimage.rotate", noise(2, 19, 20), 17, axes=(1, 2))
    uploaded = ga.array(volume)
    with counted() as growth:
        ndimage.zoom(uploaded, 1.3, order=1).get()
    assert growth["launches"] == 1


@pytest.mark.standin
def test_halves_and_overshoot_in_integers():
    steps = np.repeat(np.array([0, 255, 0, 3, 4], np.uint8), 40)
    check("ndimage.shift", steps, 0.5)
    check("ndimage.shift", (steps > 3)[::2], 0.5, order=1)


@pytest.mark.standin
def test_complex_parts_have_their_own_constants():
    check("ndimage.shift", noise(8, 9) + 1j * noise(9, 8).T, 1.5, cval=2 - 3j)


@pytest.mark.standin
def test_outputs():
    ours, theirs = both("ndimage.shift")
    want = theirs(noise(8, 9), 1.5)
    image, host, wide = ga.array(noise(8, 9)), np.empty((8, 9)), ga.zeros((8, 18))
    for output in (host, wide[:, ::2], image):
        assert ours(image, 1.5, output) is output
        assert_same(ga.asarray(output), want)
    assert not wide.get()[:, 1::2].any()


@pytest.mark.standin
@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("spline_filter", (1,), {}),
        ("spline_filter1d", (3, 2), {}),
        ("shift", (1,), {"order": 6}),
        ("shift", (1,), {"mode": "periodic"}),
        ("shift", ((1, 2, 3),), {}),
        ("shift", (1,), {"cval": 1j}),
        ("shift", (1,), {"output": np.empty((2, 2))}),
        ("shift", (1,), {"output": np.float16}),
        ("zoom", (-1,), {}),
        ("zoom", (np.nan,), {}),
        ("rotate", (5, (0, 2)), {}),
        ("rotate", (5, (0,)), {}),
        ("map_coordinates", (np.ones((3, 4)),), {}),
        ("map_coordinates", (np.ones(2),), {}),
        ("map_coordinates", (np.ones((2, 4), complex),), {}),
        ("affine_transform", (np.ones((3, 3)),), {}),
        ("affine_transform", (np.ones((2, 4)),), {}),
        ("affine_transform", (np.eye(2), (1, 2, 3)), {}),
    ],
)
def test_refusals(name, args, options):
    check_refusal(f"ndimage.{name}", noise(4, 5), *args, **options)


@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", "? i1 u1 i2 u2 i4 u4 i8 u8 f4 c8".split())
def test_each_dtype(dtype):
    check("ndimage.shift", noise(30, dtype=dtype), 0.5, order=1)
    check("ndimage.shift", noise(30, dtype=dtype), 2.5, mode="grid-constant", cval=7.5)
    check("ndimage.spline_filter", noise(5, 9, dtype=dtype), output=np.dtype(dtype))


@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", "i1 u1 i4 u4 i8".split())
def test_integers_are_rounded_and_clipped(dtype):
    values = np.array([-1e30, -2.5, -0.5, -0.4, 0.5, 1.5, 127.5, 255.5, 5e9, 1e30])
    check("ndimage.shift", values, 0, output=np.dtype(dtype), order=0)


@pytest.mark.real_gpu
def test_other_numbers_of_axes():
    check("ndimage.zoom", noise(4, 3, 5, 4), 1.4, order=2, mode="grid-constant")
    check("ndimage.map_coordinates", noise(3, 3, 3, 3, 3), noise(5, 6, 7) / 50, order=1)
    check("ndimage.affine_transform", noise(6, 7, 8), noise(3, 2) / 99, 0.5, (5, 4), order=5)
    check("ndimage.affine_transform", noise(9), noise(1, 3) / 99, 0.5, (5, 4, 3), order=1)


@pytest.mark.real_gpu
def test_long_indices(monkeypatch):
    monkeypatch.setattr(_resampling, "_SHORT", 0)
    check("ndimage.rotate", noise(2, 9, 20), 17, axes=(1, 2), mode="grid-constant")


@pytest.mark.real_gpu
def test_large_arrays():
    check("ndimage.rotate", noise(900, 1100, dtype="f4"), 17, reshape=False)
    check("ndimage.zoom", noise(90, 100, 110, dtype="f4"), 1.3, order=1)
    check("ndimage.zoom", noise(300, 400, 3, dtype="u1"), (2, 2, 1))
    check("ndimage.spline_filter1d", noise(1_000_000), 5)
