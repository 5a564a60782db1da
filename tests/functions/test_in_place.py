"""Changing an array in place: its shape, dtype and strides, `resize`, and fields."""

import ctypes
import gc
import threading
import tracemalloc
import warnings

import numpy as np
import pytest
from support import assert_same, counted

import gpuarr as ga

pytestmark = [pytest.mark.standin, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

STEPS = """
    x.shape = (4, -1)
    x.shape = 24; x[7] = -1
    x = x + 1; x.shape = (2, 2, 6); x = x * 2
    x = x[::2]; x.shape = (2, 2, 3); x[0] = 0
    x = x.T; x.shape = (24,)
    x.shape = (5, -1)
    x.shape = (-1, -1)
    x.shape = "a"
    x = x[0, :1]; x.shape = ()
    del x.shape
    x.dtype = np.uint8; x[0, 0] = 9
    x.dtype = "f4"
    x.dtype = np.int64
    x = x[:, :3].copy(); x.dtype = np.int64
    x = x.T; x.dtype = np.int8
    x.dtype = "nonsense"
    x.strides = (4, 16); x[1] = 7
    x.strides = (4,)
    x.strides = (400, 4)
    x = x[1:]; x.strides = (24, -4)
    x = x.copy(); x.resize(5, 6)
    x = x.copy(); x.resize((2, 3)); x.resize(8); x[0] = 4
    x = x.T.copy("F"); x.resize(7, 5)
    x = x.T.copy("F"); x.resize(2, 3)
    x = x * 3; x.resize(30)
    x = x.copy(); x.resize(0); x.resize(2, 2)
    x = x.copy(); x.resize(()); x.resize(); x.resize(None)
    x = x.T; x.resize(3, 8); x[0] = 1
    x.resize(30, refcheck=False)
    x = x[:, ::2]; x.resize(12)
    x = x.copy(); x.resize(-1)
    x = x.copy(); y = x; x.resize(30)
    x = x.copy(); y = x[1:]; x.resize(30)
    x = x.copy(); y = x; x.resize(30, refcheck=False); x = y
    x = x.copy(); y = x + 1; x.resize(3); x = y
    x = x.copy(); x.shape = 24; x.shape = (2, 12); x.resize(30)
    x = x.copy(); x.flags.writeable = False; x.shape = 24; x[0] = 1
    x = x.getfield(np.int16, 2)
    x = (x * 1j).getfield(np.float64, 8)
    x = x.getfield(np.int16, 1).copy()
    x = x.getfield(np.int64)
    x = x.getfield(np.int16, 3)
    x = x.getfield(np.int16, -1)
    x.setfield(3, np.int8, 1)
    x.setfield(3, np.int16, 1)
    x = x.copy(); x.__setstate__(np.eye(2, 3, order="F").__reduce__()[2])
    x = x[1:]; x.__setstate__(np.ones(3).__reduce__()[2]); x.resize(4)
    x.__setstate__((1, (2,), np.dtype(float), False, b"short"))
"""


def outcome(xp, source):
    whole = xp.arange(24, dtype=np.int32)
    names = {"x": whole.reshape(4, 6), "np": np}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            exec(source, names)
        except (ValueError, TypeError, AttributeError) as error:
            return type(error)
    x = names["x"]
    said = [(w.category, w.filename) for w in caught]
    return x.shape, x.dtype, x.size and x.strides, x.tolist(), whole.tolist(), said


@pytest.mark.parametrize("source", [line.strip() for line in STEPS.strip().splitlines()])
def test_as_in_numpy(source):
    assert outcome(ga, source) == outcome(np, source)


def test_what_no_device_array_can_become_is_refused():
    x = ga.arange(4)
    with pytest.raises(TypeError, match=r"x\.view\(dtype\)"):
        x.dtype = "M8[s]"
    x.strides = (0,)
    assert not x.flags.writeable


def test_memory_that_another_library_shares_is_never_replaced():
    x = ga.arange(4.0)
    capsule = x.__dlpack__()
    with pytest.raises(ValueError, match="another library shares"):
        x.resize(9, refcheck=False)
    del capsule
    assert_same(x, np.arange(4.0))


def test_exports_follow_a_resize():
    x = ga.arange(2.0).copy()
    for size in 2, 4000, 3:
        x.resize(size, refcheck=False)
        x[-1] = size
        assert np.ndarray(size, buffer=x)[-1] == size
        address = x.ctypes.data
        x[0] = -size
        assert ctypes.c_double.from_address(address).value == -size


@pytest.mark.on_device
def test_resizing_stays_on_the_device_and_frees_the_old_memory():
    gc.collect()
    x = other_name = ga.wait(ga.arange(5000.0))
    before = ga.stats()["bytes_in_use"]
    with counted() as used:
        for size in range(5001, 5011):
            x.shape = (1, -1)
            x.resize(size, refcheck=False)
        ga.wait(other_name)
    assert ga.stats()["bytes_in_use"] - before < x.nbytes
    assert used["bytes_downloaded"] == 0


def test_a_loop_that_assigns_shapes_keeps_no_history():
    x = ga.arange(12)

    def assign():
        for shape in [(3, 4), (2, 6), 12] * 200:
            x.shape = shape
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert -assign() + assign() < 10_000
    finally:
        tracemalloc.stop()


def test_a_change_in_the_middle_of_a_call():
    x = ga.arange(100_000.0).reshape(2, -1).copy()

    class Shrinking:
        def __index__(self):
            x.resize(2, refcheck=False)
            return 1

    with pytest.raises(ValueError, match="outside the array"):
        x[Shrinking()]
    x.resize(2, 50_000, refcheck=False)
    assert x[Shrinking(), 49_999] == 0


def test_another_thread_sees_the_old_array_or_the_new():
    x = ga.wait(ga.ones(4096))
    sums = []
    reader = threading.Thread(target=lambda: sums.extend(x.get().sum() for _ in range(40)))
    reader.start()
    while reader.is_alive():
        x.shape = (2, -1)
        x.resize(8192 + 4096 - x.size, refcheck=False)
    assert sums == [4096] * 40


def test_a_graph_notices_changes_to_the_arrays_that_it_closes_over():
    weights, unrelated = ga.arange(6.0).copy(), ga.ones(4)
    graph = ga.capture(lambda x: (weights * x).sum(-1), 1.0)
    unrelated.shape = (2, 2)
    assert_same(graph(2.0), np.float64(30))
    weights.shape = (2, 3)
    assert_same(graph(2.0), np.array([6.0, 24.0]))
    weights.resize(3, 3, refcheck=False)
    assert_same(graph(1.0), np.array([3.0, 12.0, 0.0]))


def test_a_captured_function_changes_only_its_own_arrays():
    def flatten(x):
        x.shape = -1
        return x

    outer = ga.ones((2, 2))
    for function in flatten, lambda x: flatten(outer) * x.sum():
        with pytest.raises(ValueError, match="being captured"):
            ga.capture(function, ga.ones((2, 2)))
    assert outer.shape == (2, 2)
    assert_same(ga.capture(lambda x: flatten(x + 1), outer)(outer), np.full(4, 2.0))
