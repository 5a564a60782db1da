"""NVIDIA's compiler takes the kernels of gpuarr.scipy. The stand-in's is more lenient."""

import pytest
from nvrtc_checks import assert_templates_compile

INSTANCES = {
    "filters": [
        "linear_filters::correlate<uint8, 128, 0, 17, 4, false>",
        "linear_filters::correlate_line<int64, 128, 8, 8, 0, false>",
        "linear_filters::edges<float64, 128, 8, 1, true>",
        "box_filters::extremes<uint32, 128, 6, 9, 0, false>",
        "box_filters::means<int32, 128, 5, 8, 5>",
        "box_filters::running_means<uint64, 64, 0>",
        "order_filters::extremes<int64, 128, 7, 8, 0, true, true>",
        "order_filters::ranks<float64, 128, 10, 8, 0, 27>",
    ],
    "splines": [
        "prefilter::recur<float64, 32, 0>",
        "prefilter::recur<float64, 32, 1>",
        "resampling::resample<uint8, 128, 0, 1, 1, 0, 0, 1>",
        "resampling::resample<float32, 128, 1, 3, 3, 2, 0, 0>",
        "resampling::resample<float64, 128, 5, 3, 2, 1, 1, 0>",
    ],
    "regions": [
        *(
            f"regions::{step}<{index}, 256>"
            for step in ("plant", "join", "find_roots")
            for index in ("int32", "int64")
        ),
        *(f"envelopes::grow<float64, 128, {metric}>" for metric in range(3)),
        "envelopes::look_up<float64, 128, 0>",
    ],
    "signal": [
        "recursion::filter<float64, 64, 4, 2, 1>",
        "recursion::filter<complex128, 64, 1, 32, 0>",
        "recursion::carry<float32, 256>",
        "polyphase::resample<complex64, 128, 8>",
    ],
}


@pytest.mark.toolkit
@pytest.mark.parametrize(
    ("part", "architecture"), [*((part, "75") for part in INSTANCES), ("filters", "newest")]
)
def test_templates_compile(part, architecture):
    assert_templates_compile(INSTANCES[part], architecture)
