"""ndimage.label and find_objects."""

import numpy as np
import pytest
import scipy.ndimage
from scipy_oracle import ON_GPU, check, check_refusal
from support import assert_same

import gpuarr as ga
from gpuarr.scipy import ndimage
from gpuarr.scipy.ndimage import _labelling

pytestmark = ON_GPU


def speckles(shape, share=0.55, seed=0):
    return np.random.default_rng(seed).random(shape) < share


def random_structure(ndim, seed):
    half = speckles((3,) * ndim, 0.9 / ndim**2, seed)
    return half | np.flip(half)


@pytest.mark.standin
@pytest.mark.parametrize("shape", [(300,), (37, 70), (90, 2), (40, 1), (6, 1, 33), (5, 6, 7, 3)])
def test_numbers_are_scipys_for_any_structure(shape):
    ndim = len(shape)
    structures = [None, np.ones((3,) * ndim), *(random_structure(ndim, k) for k in range(6))]
    for seed, structure in enumerate(structures):
        check("ndimage.label", speckles(shape, 0.3 + seed / 14, seed), structure)


@pytest.mark.standin
def test_long_winding_and_uniform_regions():
    snake = np.zeros((41, 100), bool)
    snake[::2] = snake[1::4, -1] = snake[3::4, 0] = True
    for image in snake, snake.T, snake | True, snake & False, np.ones((1, 1), bool):
        check("ndimage.label", image)


@pytest.mark.standin
def test_numbers_follow_the_layout_of_an_output():
    image, structure = speckles((6, 7, 8), 0.3), random_structure(3, 1)
    for order in (0, 1, 2), (2, 1, 0), (0, 2, 1):
        shape = [image.shape[axis] for axis in order]
        ours, host, theirs = (xp.empty(shape, np.int32).transpose(order) for xp in (ga, np, np))
        count = scipy.ndimage.label(image, structure, theirs)
        for output in ours, host:
            assert ndimage.label(ga.array(image), structure, output) == count
            assert_same(ga.asarray(output), theirs)


@pytest.mark.standin
def test_bad_calls_raise_scipys_errors():
    image = speckles((40, 60), 0.3)
    for structure in np.ones(3), np.ones((3, 5)), np.triu(np.ones((3, 3))):
        check_refusal("ndimage.label", image, structure)
    check_refusal("ndimage.label", image, output=np.int8)
    check_refusal("ndimage.label", image, output=np.empty((2, 2), np.int32))
    check_refusal("ndimage.label", image.astype(complex))
    check_refusal("ndimage.find_objects", image)


@pytest.mark.real_gpu
def test_pixels_may_be_numbered_with_64_bits(monkeypatch):
    monkeypatch.setattr(_labelling, "_FEWEST_WIDE", 0)
    check("ndimage.label", speckles((50, 70)), np.ones((3, 3)), output=np.int64)


@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", ["u1", "i8", "f4"])
def test_dtypes_and_writing_over_the_input(dtype):
    image = (speckles((20, 30)) * 2).astype(dtype)
    check("ndimage.label", image, output=dtype)
    ours = ga.array(image)
    want, count = scipy.ndimage.label(image, output=dtype)
    assert ndimage.label(ours, output=ours) == count
    assert_same(ours, want)


@pytest.mark.real_gpu
@pytest.mark.parametrize(
    ("shape", "share"),
    [((1500, 2001), 0.593), ((1500, 2001), 0.41), ((2000, 1000), 1), ((120, 130, 140), 0.312)],
)
def test_many_threads_race_to_unite_sprawling_regions(shape, share):
    image = speckles(shape, share)
    check("ndimage.label", image)
    check("ndimage.label", image, np.ones((3,) * len(shape)))
    check("ndimage.label", image.reshape(-1))
    check("ndimage.find_objects", scipy.ndimage.label(image[:300])[0])
