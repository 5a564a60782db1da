"""NVRTC accepts the kernels of splines."""

import pytest
from nvrtc_checks import assert_templates_compile


@pytest.mark.toolkit
def test_spline_kernels_compile():
    instances = [
        "prefilter::recur<float64, 32, 0>",
        "prefilter::recur<float64, 32, 1>",
        "resampling::resample<uint8, 128, 0, 1, 1, 0, 0, 1>",
        "resampling::resample<float32, 128, 1, 3, 3, 2, 0, 0>",
        "resampling::resample<float64, 128, 5, 3, 2, 1, 1, 0>",
    ]
    assert_templates_compile(instances, "75")
