"""ndimage's grey and binary morphology."""

import numpy as np
import pytest
import scipy.ndimage
from scipy_oracle import ON_GPU, check, check_refusal
from support import assert_same

import gpuarr as ga
from gpuarr.scipy import ndimage

pytestmark = [*ON_GPU, pytest.mark.standin]

GREY = [
    *(f"grey_{name}" for name in ("erosion", "dilation", "opening", "closing")),
    *("morphological_gradient", "morphological_laplace", "white_tophat", "black_tophat"),
]


def levels(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def speckles(shape, share, seed=0):
    return levels(shape, seed) < 256 * share


@pytest.mark.parametrize("name", GREY)
def test_grey_levels(name):
    image, footprint = levels((37, 70)), speckles((4, 3), 0.6)
    check(f"ndimage.{name}", image, (2, 5), origin=(-1, 1), mode=["wrap", "nearest"])
    heights = levels((4, 3), 1) / 7  # whose sums wrap
    check(f"ndimage.{name}", image, None, footprint, heights, mode="constant", cval=9)


@pytest.mark.parametrize("name", ["erosion", "dilation", "opening", "closing"])
def test_masks(name):
    name = f"ndimage.binary_{name}"
    image, mask = speckles((37, 70), 0.3 if "dilation" in name else 0.8), speckles((37, 70), 0.8, 1)
    check(name, image)
    check(name, image, speckles((2, 4), 0.5), origin=(-1, 1), border_value=1)
    check(name, image, iterations=3, mask=mask)
    check(name, image, iterations=0, mask=mask, border_value=1)
    check(name, image, np.zeros((3, 3)))
    check(name, image, np.ones(3), axes=0)


def test_hit_or_miss():
    image = speckles((37, 70), 0.5)
    check("ndimage.binary_hit_or_miss", image)
    check("ndimage.binary_hit_or_miss", image, [[1, 0]], [[0], [1]], origin2=(-1, 0))


def test_propagation_and_holes():
    mask, seeds = speckles((37, 70), 0.55), speckles((37, 70), 0.003, 1)
    for structure in None, np.ones((3, 3)), np.ones((1, 3)), np.tri(3), np.ones((1, 5)):
        check("ndimage.binary_propagation", seeds, structure, mask)
        check("ndimage.binary_fill_holes", ~mask, structure)
    output = ga.zeros(mask.shape, bool)
    assert ndimage.binary_fill_holes(ga.array(mask), output=output) is None
    assert_same(output, scipy.ndimage.binary_fill_holes(mask))


def test_launches_do_not_grow_with_the_distance_of_a_flood():
    seeds = ga.zeros((37, 2000), bool)
    seeds[0, 0] = True
    with ga.profile() as profile:
        flooded = ga.wait(ndimage.binary_propagation(seeds))
    assert len(profile.launches) < 30
    assert flooded.get().all()


def test_refusals():
    image = speckles((5, 6), 0.5)
    check_refusal("ndimage.binary_erosion", image, np.ones(3))
    check_refusal("ndimage.binary_erosion", image, iterations=1.5)
    check_refusal("ndimage.binary_dilation", image, mask=image[1:])
    check_refusal("ndimage.grey_dilation", image)
    check_refusal("ndimage.morphological_gradient", image, 3)
    with pytest.raises(ValueError, match="true element"):
        ndimage.grey_erosion(ga.array(image), None, np.zeros((2, 2)), np.ones((2, 2)))
