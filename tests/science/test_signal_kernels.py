"""NVIDIA's compiler takes the kernels of gpuarr.scipy.signal."""

import pytest
from nvrtc_checks import assert_templates_compile


@pytest.mark.toolkit
def test_templates_compile():
    instances = [
        "recursion::filter<float64, 64, 4, 2, 1>",
        "recursion::filter<complex128, 64, 1, 32, 0>",
        "recursion::carry<float32, 256>",
        "polyphase::resample<complex64, 128, 8>",
    ]
    assert_templates_compile(instances, "75")
