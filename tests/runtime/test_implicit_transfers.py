"""GPUARR_TRANSFERS."""

import io
import pickle

import numpy as np
import pytest
from support import run_python

import gpuarr as ga
from gpuarr._exchange import _transfers

HOST = np.arange(1.0, 5.0)

IMPLICIT = {
    "operator": ("upload", lambda x: x + HOST),
    "numpy_operator": ("upload", lambda x: HOST * x),
    "reduction": ("upload", lambda x: ga.sum(HOST)),
    "assignment": ("upload", lambda x: x.__setitem__(..., HOST)),
    "composed": ("upload", lambda x: ga.mean(HOST)),
    "in_a_list": ("upload", lambda x: ga.stack([x, HOST])),
    "dispatched": ("upload", lambda x: np.concatenate([x, HOST])),
    "asarray": ("download", np.asarray),
    "array_method": ("download", lambda x: x.__array__()),
    "buffer": ("download", memoryview),
    "into_host": ("download", lambda x: np.copyto(np.empty(4), x)),
}


@pytest.fixture
def watch():
    yield _transfers.watch
    _transfers.watch("")


@pytest.mark.parametrize("name", IMPLICIT)
def test_implicit_copies_are_reported(name, watch):
    direction, call = IMPLICIT[name]
    message = f"implicit {direction} of 32 bytes"
    x = ga.ones(4)
    watch("raise")
    with pytest.raises(RuntimeError, match=message):
        call(x)
    watch("warn")
    with pytest.warns(RuntimeWarning, match=message) as caught:
        call(x)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_fallback_is_reported(watch):
    watch("raise")
    with pytest.raises(RuntimeError, match="implicit download"):
        np.where(ga.ones(4, bool), np.array("a"), "b")


def test_explicit_and_internal_copies_are_silent(watch):
    watch("raise")
    x = ga.asarray(HOST)
    for copy in (ga.array(HOST), np.asarray(HOST, like=x), pickle.loads(pickle.dumps(x))):
        assert ga.asnumpy(copy).tolist() == copy.get().tolist() == copy.tolist() == [1, 2, 3, 4]
    assert float(x[0]) == x.item(0) == 1
    assert "4." in repr(x)
    assert (x + np.float64(1) + np.array(1.0) + [0, 0, 0, 1]).tolist() == [3, 4, 5, 7]
    assert ga.roll(x, x[0].astype(int)).tolist() == [4, 1, 2, 3]
    assert ga.random.default_rng(0).normal(size=3).shape == (3,)
    assert float(ga.linalg.det(ga.eye(2))) == 1
    file = io.BytesIO()
    np.save(file, x)
    file.seek(0)
    assert ga.load(file).tolist() == [1, 2, 3, 4]


def test_the_variable_is_read_and_checked():
    code = "import numpy as np, gpuarr as ga; np.asarray(ga.ones(2))"
    assert (
        "RuntimeError: implicit download" in run_python(code, {"GPUARR_TRANSFERS": "raise"}).stderr
    )
    assert "or unset, not 'yes'" in run_python(code, {"GPUARR_TRANSFERS": "yes"}).stderr
