"""ndimage's distance transforms."""

import numpy as np
import pytest
import scipy.ndimage
from scipy_oracle import ON_GPU, check, check_refusal
from support import assert_same

import gpuarr as ga
from gpuarr.scipy import ndimage

pytestmark = ON_GPU

EDT, CDT = "ndimage.distance_transform_edt", "ndimage.distance_transform_cdt"


def holes(shape, share, seed=0):
    return np.random.default_rng(seed).random(shape) >= share


@pytest.mark.standin
@pytest.mark.parametrize("share", [0, 0.002, 0.03, 0.5, 1])
def test_distances_and_ties_are_scipys(share):
    for shape in (37, 70), (20, 64), (9, 129):
        check(EDT, holes(shape, share), return_indices=True)


@pytest.mark.standin
def test_one_background_pixel_with_sampling():
    for corner in (0, 0), (29, 44), (13, 0):
        image = np.ones((30, 45), bool)
        image[corner] = False
        check(EDT, image, (0.3, 1.7), return_indices=True)


@pytest.mark.standin
def test_results_go_to_the_callers_arrays():
    image = holes((12, 15), 0.1)
    want = scipy.ndimage.distance_transform_edt(image, return_indices=True)
    distances, indices = ga.empty(image.shape), np.empty((2, *image.shape), np.int32)
    assert ndimage.distance_transform_edt(image, None, True, True, distances, indices) is None
    assert_same(distances, want[0])
    np.testing.assert_array_equal(indices, want[1])


@pytest.mark.standin
def test_bad_calls_raise_scipys_errors():
    image = holes((4, 5), 0.3)
    check_refusal(EDT, image, return_distances=False)
    check_refusal(EDT, image, sampling=[1, 2, 3])
    check_refusal(EDT, image, distances=np.empty((4, 5), np.float32))
    check_refusal(EDT, image, indices=np.empty((2, 4, 5), np.int32))
    check_refusal(CDT, image, "euclidean")


@pytest.mark.real_gpu
@pytest.mark.parametrize("shape", [(200,), (1, 90), (90, 1), (9, 10, 11), (4, 5, 1, 6)])
def test_any_number_of_axes(shape):
    for share in 0, 0.02, 0.3:
        image = holes(shape, share)
        check(EDT, image, return_indices=True)
        check(EDT, image, [1.5, 0.25, 2, 3][: len(shape)], return_indices=True)
        check(EDT, image, 0.1, ulps=2)
        check(CDT, image)
        check(CDT, image, "taxicab")


@pytest.mark.real_gpu
def test_other_layouts_and_dtypes():
    image = holes((30, 40), 0.05)
    check(EDT, np.asfortranarray(np.where(image, np.nan, -0.0)))
    check(EDT, image * 256, return_distances=False, return_indices=True)
    check(CDT, image, scipy.ndimage.generate_binary_structure(2, 1))


@pytest.mark.real_gpu
@pytest.mark.parametrize("shape", [(1100, 1300), (3, 200_000), (200_000, 3)])
def test_large_images(shape):
    for share in 1e-5, 0.01:
        image = holes(shape, share)
        check(EDT, image, return_indices=True)
        check(CDT, image)
