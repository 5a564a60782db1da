"""Creation functions, and the functions and methods that reshape or copy, against NumPy."""

import copy

import numpy as np
import pytest
from oracle import assert_same_kind
from support import DTYPES, assert_close, assert_same, counted, sample

import gpuarr as ga
from gpuarr import _core

NUMBERS = [dtype for dtype in DTYPES if dtype.kind != "b"]


def assert_alike(got, want):
    assert_same(got, want)
    assert got.strides == want.strides


def test_the_namespace_is_complete_and_its_aliases_are_numpys():
    public = {name for name in dir(ga) if not name.startswith("_")} - {"load_ipython_extension"}
    assert public >= set(ga.__all__) >= set(_core.ufuncs)
    for name in dir(np):
        theirs = getattr(np, name)
        if isinstance(theirs, np.ufunc) and theirs.__name__ in _core.ufuncs:
            assert getattr(ga, name) is _core.ufuncs[theirs.__name__]


@pytest.mark.parametrize("dtype", [None, *DTYPES], ids=str)
def test_zeros_ones_and_full(dtype):
    assert_alike(ga.zeros((2, 3), dtype), np.zeros((2, 3), dtype))
    assert_alike(ga.ones((2, 3), dtype, "F"), np.ones((2, 3), dtype, "F"))
    assert_alike(ga.full([2, 3], 2.5, dtype), np.full([2, 3], 2.5, dtype))
    got, want = ga.empty((2, 3), dtype, "F"), np.empty((2, 3), dtype, "F")
    assert (got.shape, got.dtype, got.strides) == (want.shape, want.dtype, want.strides)


@pytest.mark.parametrize("shape", [(), 0, (3, 0), np.int8(2), np.array([2, 1])], ids=repr)
def test_shapes(shape):
    assert_same(ga.ones(shape), np.ones(shape))


@pytest.mark.parametrize("value", [True, 7, 2**63, -0.0, 1j, np.float32(0.1), [1, 2, 3], [[[4]]]])
def test_full_takes_its_dtype_from_a_host_or_device_value(value):
    assert_alike(ga.full((2, 3), value, order="F"), np.full((2, 3), value, order="F"))
    assert_same(ga.full((2, 3), ga.asarray(value)), np.full((2, 3), value))


@pytest.mark.on_device
def test_creation_is_lazy_and_uploads_nothing():
    host = np.ones((4, 6, 8)).transpose(1, 2, 0)
    with counted() as counts:
        made = [ga.zeros(9), ga.full(9, 2), ga.ones_like(host), ga.arange(0.1, 9), ga.eye(9)]
        made += [ga.linspace(0, 1, 9), ga.arange(9, dtype="i1")]
    assert all(array._is_pending for array in made)
    assert counts["launches"] == counts["bytes_uploaded"] == counts["peak_bytes"] == 0


@pytest.mark.parametrize("upload", [np.asarray, ga.asarray], ids=["host", "device"])
@pytest.mark.parametrize(
    "view",
    [lambda x: x, lambda x: x.T, lambda x: x.transpose(1, 2, 0), lambda x: x[::-1, ::2].T],
    ids=["C", "F", "permuted", "strided"],
)
def test_like_follows_the_prototype(upload, view):
    host = sample((2, 4, 3), "f4")
    ours, theirs = view(upload(host)), view(host)
    for options in (
        *({"order": order} for order in "KACF"),
        {"dtype": "i2"},
        {"shape": (5, 2, 3)},
        {"shape": (5, 2)},
        {"shape": 4},
    ):
        assert_alike(ga.zeros_like(ours, **options), np.zeros_like(theirs, **options))
        assert ga.empty_like(ours, **options).strides == np.empty_like(theirs, **options).strides
    assert_alike(ga.ones_like(ours), np.ones_like(theirs))
    assert_alike(ga.full_like(ours, 0.1), np.full_like(theirs, 0.1))
    row = np.arange(theirs.shape[-1]) + 0.5
    assert_alike(ga.full_like(ours, row, "i4"), np.full_like(theirs, row, "i4"))


def test_array_copies_unless_told_otherwise():
    host = sample((2, 3), "f8")
    x = ga.asarray(host)
    copies = [ga.array(x), ga.copy(x), copy.copy(x), copy.deepcopy([x])[0], ga.astype(x, "f8")]
    flat, view = x.flatten(), ga.array(x, copy=False, ndmin=3)
    assert ga.array(x, copy=None) is ga.astype(x, "f8", copy=False) is x
    x.fill(7)
    for each in copies:
        assert_alike(each, host)
    assert_same(flat, host.ravel())
    assert_same(view, np.full((1, 2, 3), 7.0))
    assert_alike(ga.array(host, "f4", order="F"), np.array(host, "f4", order="F"))
    assert_alike(copy.copy(ga.asarray(host).T), copy.copy(host.T))
    assert_same(ga.array(3, ndmin=2), np.array(3, ndmin=2))


@pytest.mark.parametrize(
    "arguments",
    [
        (5,),
        (0,),
        (-3,),
        (10, 2, -3),
        (2**62, 2**62 + 3),
        (0.1, 7, 0.3),
        (1, 1.3, 0.1),
        (-0.0, 3),
        (-1e17, 2.5e17, 1e17 + 16),
        (0, 1, np.inf),
        (0, -1, np.inf),
        (np.float32(0.1), np.float32(3), np.float32(0.7)),
        (np.uint8(3),),
        (0, 4 + 4j, 1 + 0.5j),
    ],
    ids=repr,
)
def test_arange(arguments):
    assert_same(ga.arange(*arguments), np.arange(*arguments))


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_arange_rounds_and_wraps_as_numpy_does(dtype):
    cases = [(3, 900, 7), (100, 1, -9), (0.5, 20, 1.75)]
    if dtype.kind in "fc":
        cases += [(0.1, 300, 0.1), (-1 / 3, 50, 0.334), (-1000.1, 5000, 1000.2)]
    for case in cases:
        assert_same(ga.arange(*case, dtype=dtype), np.arange(*case, dtype=dtype))


def test_arange_takes_keywords_booleans_and_device_scalars():
    assert_same(ga.arange(stop=7, step=3), np.arange(stop=7, step=3))
    assert_same(ga.arange(2, dtype=bool), np.arange(2, dtype=bool))
    assert_same(ga.arange(ga.asarray([1, 4]).max()), np.arange(4))


@pytest.mark.standin
@pytest.mark.on_device
def test_ranges_fuse_into_what_reads_them():
    with counted() as counts:
        got = ga.wait(ga.linspace(0, 1, 50) * ga.arange(0.5, 50) + ga.ones(50))
    assert counts["launches"] == 1
    assert_same(got, np.linspace(0, 1, 50) * np.arange(0.5, 50) + 1)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ((0, 1), {}),
        ((0.1, -7.3, 1001), {}),
        ((0.1, 7.3, 77), {"endpoint": False}),
        ((2, 3, 0), {}),
        ((2, 3, 1), {}),
        ((5, 5, 4), {}),
        ((0, 1e-323, 9), {}),
        ((0, 10**18, 7), {}),
        ((-7, 7, 12), {"dtype": int}),
        ((0, 1, 33), {"dtype": "f4"}),
        ((np.float32(0.1), 9, 33), {}),
        ((np.float16(0.1), np.float16(9), 33), {}),
        ((np.int8(-100), np.int8(100), 7), {}),
        ((1j, 3.3, 7), {}),
        (([0, 1, 2.5], [[9], [0.3]], 7), {}),
        (([0, 1, 2.5], [[9], [0.3]], 7), {"axis": 1}),
        (([0, 1], [3.7, 1], 7), {"axis": -1}),
    ],
    ids=repr,
)
def test_linspace(arguments, options):
    got, got_step = ga.linspace(*arguments, retstep=True, **options)
    want, want_step = np.linspace(*arguments, retstep=True, **options)
    assert_same(got, want)
    assert_same(got_step, want_step)
    assert_same_kind(got_step, np.asarray(want_step)[()])


@pytest.mark.parametrize("stop", [[3.7, 2], [3.7, 1]], ids=["steps", "a zero step"])
def test_linspace_between_device_arrays_downloads_nothing(stop):
    start = np.array([0.1, 1], "f4")
    with counted() as counts:
        got = ga.linspace(ga.asarray(start), stop, 11)
    assert counts["bytes_downloaded"] == 0
    assert_same(got, np.linspace(start, stop, 11))


@pytest.mark.parametrize(
    "arguments",
    [(3,), (2, 4, 1), (4, 2, -1, "?"), (3, None, 9, "i1"), (3, 2, 0, "c8", "F"), (2, 2, -(10**9))],
    ids=repr,
)
def test_eye(arguments):
    assert_alike(ga.eye(*arguments), np.eye(*arguments))


@pytest.mark.parametrize("upload", [np.asarray, ga.asarray], ids=["host", "device"])
def test_functions_of_shape(upload):
    host = sample((2, 1, 3, 1), "c16")
    x = upload(host)
    for call in (
        lambda xp, x: xp.reshape(x, (3, -1)),
        lambda xp, x: xp.reshape(x, (3, 2), order="F"),
        lambda xp, x: xp.ravel(x, "F"),
        lambda xp, x: xp.transpose(x),
        lambda xp, x: xp.transpose(x, (2, 0, 1, -1)),
        lambda xp, x: xp.swapaxes(x, 0, -2),
        lambda xp, x: xp.squeeze(x),
        lambda xp, x: xp.squeeze(x, -1),
        lambda xp, x: xp.broadcast_to(x, (2, 2, 3, 4)),
        lambda xp, x: xp.astype(x, "c8"),
        lambda xp, x: xp.real(x),
        lambda xp, x: xp.imag(x),
        lambda xp, x: xp.imag(x.real),
        lambda xp, x: xp.asarray(x).conj(),
        lambda xp, x: xp.asarray(x.real > 0).conjugate(),
        lambda xp, x: xp.asarray(x).flatten("F"),
    ):
        got = call(ga, x)
        assert isinstance(got, ga.ndarray)
        assert_same(got, call(np, host))
    assert (ga.shape(x), ga.ndim(x), ga.size(x), ga.size(x, -2)) == ((2, 1, 3, 1), 4, 6, 3)
    assert ga.result_type(x.real, "f4", 1j) == np.complex128


def test_squeeze_and_swapaxes_are_views():
    x = ga.zeros((2, 1, 3))
    x.squeeze()[0, 1] = 5
    x.swapaxes(0, 2)[2, 0, 1] = 6
    assert x.tolist() == [[[0, 5, 0]], [[0, 0, 6]]]


@pytest.mark.parametrize("dtype", ["i4", "f8"])
@pytest.mark.parametrize(
    "shapes",
    [
        ((), ()),
        ((), (2, 3)),
        ((3,), (3,)),
        ((2, 3), (3,)),
        ((3,), (3, 4)),
        ((2, 3), (3, 4)),
        ((5, 2, 3), (3,)),
        ((3,), (5, 3, 4)),
        ((5, 2, 3), (2, 6, 3, 4)),
        ((2, 2, 0), (3, 0, 4)),
    ],
    ids=repr,
)
def test_dot(shapes, dtype):
    a, b = sample(shapes[0], dtype), sample(shapes[1], dtype, seed=1)
    want = np.dot(a, b)
    got = ga.asarray(a).dot(b)
    assert_close(got, want)
    assert_same_kind(got, want)
    out = ga.empty(want.shape, dtype)
    returned = ga.dot(a, b, out)
    assert_same_kind(returned, want)
    assert returned is out or returned == out.item()
    assert_close(out, want)


def test_dot_promotes_a_python_number_strongly():
    host = sample(3, "f4")
    assert_same(ga.dot(ga.asarray(host), 0.1), np.dot(host, 0.1))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp: xp.zeros(-1)),
        (TypeError, lambda xp: xp.zeros(2.0)),
        (ValueError, lambda xp: xp.ones((2**40, 2**40))),
        (MemoryError, lambda xp: xp.empty(2**57)),
        (ValueError, lambda xp: xp.zeros(2, order="K")),
        (ValueError, lambda xp: xp.zeros_like([1], order="X")),
        (ValueError, lambda xp: xp.full((2, 3), [1, 2])),
        (ValueError, lambda xp: xp.array([1], copy=False)),
        (TypeError, lambda xp: xp.arange()),
        (ZeroDivisionError, lambda xp: xp.arange(0, 3, 0)),
        (ValueError, lambda xp: xp.arange(np.nan)),
        (ValueError, lambda xp: xp.arange(np.inf)),
        (TypeError, lambda xp: xp.arange(3, dtype=bool)),
        (TypeError, lambda xp: xp.arange("3")),
        (OverflowError, lambda xp: xp.arange(300, 305, dtype="i1")),
        (OverflowError, lambda xp: xp.arange(np.int8(-4), 5, dtype="u4")),
        (ValueError, lambda xp: xp.linspace(0, 1, -1)),
        (TypeError, lambda xp: xp.linspace(0, 1, 2.0)),
        (np.exceptions.AxisError, lambda xp: xp.linspace(0, 1, axis=1)),
        (ValueError, lambda xp: xp.eye(-1)),
        (ValueError, lambda xp: xp.squeeze(xp.ones((1, 2)), 1)),
        (np.exceptions.AxisError, lambda xp: xp.swapaxes(xp.ones(2), 0, 1)),
        (ValueError, lambda xp: xp.ones(2).fill([1, 2])),
        (ValueError, lambda xp: xp.dot(xp.ones((2, 3)), xp.ones((3, 2, 2)))),
        (ValueError, lambda xp: xp.dot(xp.eye(2), xp.eye(2), xp.empty((2, 2), "f4"))),
    ],
)
def test_bad_input_gets_numpys_exception(error, call):
    for xp in (np, ga):
        with pytest.raises(error):
            call(xp)


@pytest.mark.parametrize("name", ["zeros", "ones", "empty"])
def test_a_shape_alone(name):
    for shape in (3, 0, (), (2, 3), [2, 0], (ga.arange(3).sum(), 2)):
        got, want = getattr(ga, name)(shape), getattr(np, name)(shape)
        assert (got.shape, got.dtype, got.device) == (want.shape, want.dtype, ga.default_device())
        if name != "empty":
            assert_alike(got, want)
    for shape, error in ((-1, ValueError), ((2, 1.5), TypeError), (2**70, ValueError)):
        with pytest.raises(error):
            getattr(ga, name)(shape)


def test_array_of_one_argument():
    for values in ([], [1, 2], (1, 2.5), [2**63], [ga.ones(2, "f4").sum(), 1]):
        assert_same(ga.array(values), np.array(values))
    assert ga.array([2**70]).dtype == object
    source = ga.ones((2, 3)).T
    copied = ga.array(source)
    source[0] = 5
    assert_alike(copied, np.ones((2, 3)).T)
