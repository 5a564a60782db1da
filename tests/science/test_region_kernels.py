"""The kernels of label and of the distance transforms, under the real compiler."""

import pytest
from nvrtc_checks import assert_templates_compile


@pytest.mark.toolkit
def test_templates_compile():
    steps = ["plant", "join", "find_roots"]
    instances = [f"regions::{step}<{index}, 256>" for step in steps for index in ("int32", "int64")]
    instances += [f"envelopes::grow<float64, 128, {metric}>" for metric in range(3)]
    assert_templates_compile([*instances, "envelopes::look_up<float64, 128, 0>"], "75")
