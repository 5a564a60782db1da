"""The kernels of ndimage's filters, under the real compiler."""

import pytest
from nvrtc_checks import assert_templates_compile

pytestmark = pytest.mark.toolkit


@pytest.mark.parametrize("architecture", ["75", "newest"])
def test_they_compile(architecture):
    instances = [
        "linear_filters::correlate<uint8, 128, 0, 17, 4, false>",
        "linear_filters::correlate_line<int64, 128, 8, 8, 0, false>",
        "linear_filters::edges<float64, 128, 8, 1, true>",
        "box_filters::extremes<uint32, 128, 6, 9, 0, false>",
        "box_filters::means<int32, 128, 5, 8, 5>",
        "box_filters::running_means<uint64, 64, 0>",
        "order_filters::extremes<int64, 128, 7, 8, 0, true, true>",
        "order_filters::ranks<float64, 128, 10, 8, 0, 27>",
    ]
    assert_templates_compile(instances, architecture)
