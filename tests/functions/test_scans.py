"""Cumulative sums and products, and the scan beneath them."""

import numpy as np
import pytest
from nvrtc_checks import assert_compiles
from support import DTYPES, ON_STANDIN, assert_close, assert_same, counted, sample

import gpuarr as ga
from gpuarr._scans._cumulative import scan

# (shape, axis): each way of filling a tile, each depth of the tree, and a thread a column.
LAYOUTS = [
    ((1,), 0),
    ((2,), 0),
    ((3839,), 0),
    ((3840,), 0),
    ((3841,), 0),
    ((20_001,), 0),
    ((3001, 3), 1),
    ((101, 77), 1),
    ((5, 2501), 1),
    ((3, 7680), 1),
    ((2, 9001), 1),
    ((5001, 3), 0),
    ((3000, 2), 0),
    ((4100, 16), 0),
    ((700, 17), 0),
    ((500, 50), 0),
    ((7, 333, 5), 1),
    ((3, 300, 22), 1),
    ((9, 70, 20), 1),
    ((900, 2, 3), 1),
    ((7, 1000), 0),
    ((5, 64, 33), 1),
]


def integers(shape, dtype=np.int64):
    """Values whose sums are exact in any order, and rarely equal by chance."""
    return np.random.default_rng(1).integers(-999, 1000, shape).astype(dtype)


def scanned_segments(ufunc, values, starts, axis):
    values, starts = np.moveaxis(values, axis, -1), np.moveaxis(starts, axis, -1)
    want = np.empty_like(values)
    for row in np.ndindex(values.shape[:-1]):
        pieces = np.split(values[row], np.flatnonzero(starts[row]))
        want[row] = np.concatenate([ufunc.accumulate(piece, 0, piece.dtype) for piece in pieces])
    return np.moveaxis(want, -1, axis)


@pytest.mark.standin
@pytest.mark.parametrize(("shape", "axis"), LAYOUTS, ids=str)
@pytest.mark.parametrize("dtype", ["f8", "i2"])
def test_sums_in_every_layout(shape, axis, dtype):
    a = integers(shape, dtype)
    assert_same(ga.cumsum(ga.asarray(a), axis, dtype), np.cumsum(a, axis, dtype))


@pytest.mark.standin
def test_a_tree_of_three_levels():
    a = integers((17_000, 17), "f4")
    assert_same(ga.cumsum(ga.asarray(a), 0), np.cumsum(a, 0))


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((2_100_001,), 0), ((300_000, 3), 0), ((3, 1_000_003), 1), ((65, 1 << 16), 0)],
    ids=str,
)
def test_large_arrays(shape, axis):
    a = integers(shape, "c16" if shape[0] == 65 else "i8")
    assert_same(ga.cumsum(ga.asarray(a), axis), np.cumsum(a, axis))


@pytest.mark.standin
@pytest.mark.parametrize(("shape", "axis"), LAYOUTS, ids=str)
@pytest.mark.parametrize("density", [0.2, 0.0003])
def test_segments(shape, axis, density):
    a = integers(shape)
    starts = np.random.default_rng(2).random(shape) < density
    x, marks = ga.asarray(a), ga.asarray(starts)
    assert_same(scan("add", x, axis, starts=marks), scanned_segments(np.add, a, starts, axis))
    assert_same(x, a)
    assert_same(marks, starts)


def test_segments_may_be_laid_out_unlike_the_values():
    a = integers((40, 50))
    starts = sample((50, 40), bool).T
    got = scan("maximum", ga.asarray(a), 0, starts=ga.asarray(starts))
    assert_same(got, scanned_segments(np.maximum, a, starts, 0))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", ["cumsum", "cumprod"])
def test_each_dtype(name, dtype):
    for shape in [(5, 3), (3, 160)]:
        a = sample(shape, dtype)
        assert_close(getattr(ga.asarray(a), name)(0), getattr(a, name)(0))


def operands_of(name, dtype, size):
    """Values over which a running result neither settles at once nor leaves the dtype's range."""
    a = sample(size, dtype)
    if name == "multiply":
        return a | 1 if dtype.kind == "i" else np.exp(a / 400)
    if "m" in name:
        return a + (np.arange(size) // (50 if "max" in name else -50)).astype(dtype)
    if name.endswith(("_and", "_or")):
        a = np.where(np.arange(size) % 1999 == 1998, a | 1, 0).astype(dtype)
        return ~a if name.endswith("_and") else a
    return a


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        (name, np.dtype(code))
        for name, ufunc in ga._core.ufuncs.items()
        for code in ("?" if ufunc._is_logical else "idF")
        if ufunc._scans and f"{code}{code}->{code}" in getattr(np, name).types
    ],
    ids=str,
)
def test_each_ufunc(name, dtype):
    a = operands_of(name, dtype, 9000)
    assert_close(scan(name, ga.asarray(a), 0), getattr(np, name).accumulate(a, 0, dtype), ulps=500)


def test_a_logical_scan_keeps_the_dtype():
    got = scan("logical_and", ga.asarray([2.5, np.nan, 0.0, 1.0]), 0)
    assert_same(got, np.array([1.0, 1.0, 0.0, 0.0]))


@pytest.mark.parametrize(("name", "dtype"), [("bitwise_or", "f8"), ("logaddexp", "i8")])
def test_a_ufunc_without_such_a_loop_is_refused(name, dtype):
    with pytest.raises(TypeError, match=name):
        scan(name, ga.ones(3, dtype), 0)


@pytest.mark.parametrize("name", ["add", "multiply", "maximum", "fmin"])
def test_nan_and_infinity_spread_only_forward(name):
    a = np.ones((4, 5000))
    a[0, 4000] = np.nan
    a[1, [17, 4500]] = np.inf, -np.inf
    a[2, [100, 3900]] = np.inf, 0
    a[3, :4321] = np.nan
    with np.errstate(invalid="ignore"):
        assert_same(scan(name, ga.asarray(a), 1), getattr(np, name).accumulate(a, 1))


@pytest.mark.standin
def test_negative_zeros_stay_negative():
    a = np.full(9000, -0.0)
    a[8000] = 0.0
    assert_same(ga.cumsum(ga.asarray(a)), np.cumsum(a))


@pytest.mark.standin
def test_factors_that_would_overflow_by_themselves():
    after_zero = np.arange(5000.0)
    assert_same(ga.cumprod(ga.asarray(after_zero)), np.zeros(5000))
    from_tiny = np.array([2.0**-1070, *[2.0] * 2000, *[0.5] * 2000])
    assert_same(ga.cumprod(ga.asarray(from_tiny)), np.cumprod(from_tiny))


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_sums_are_as_accurate_as_numpy(dtype):
    a = np.random.default_rng(3).random(50_000).astype(dtype)
    exact = np.cumsum(a, dtype=np.float64)
    error = abs(ga.cumsum(ga.asarray(a)).get() - exact).max()
    assert error <= abs(np.cumsum(a) - exact).max()


@pytest.mark.standin
def test_each_run_gives_the_same_bits():
    x = ga.asarray(sample(30_000 if ON_STANDIN else 2_000_000, "f8"))
    first = x.cumsum()
    for _ in range(3):
        assert_same(x.cumsum(), first)


VIEWS = {
    "offset": lambda a: a.reshape(-1)[1:],
    "offset rows": lambda a: a.reshape(-1)[1:-39].reshape(-1, 40),
    "reversed": lambda a: a[::-1, :, ::-1],
    "strided": lambda a: a[:, ::2, 1:],
    "transposed": lambda a: a.transpose(2, 0, 1),
    "fortran": lambda a: a.T,
    "with unit axes": lambda a: a[:, None, :1],
    "pending": lambda a: a.T * 2,
}


@pytest.mark.parametrize("view", VIEWS)
def test_views(view):
    whole = integers((6, 20, 40), "f8")
    a, x = VIEWS[view](whole), VIEWS[view](ga.asarray(whole))
    for axis in [None, *range(-1, a.ndim - 1)]:
        got, want = x.cumsum(axis), a.cumsum(axis)
        assert_same(got, want)
        assert (got._c_contiguous, got._f_contiguous) == (want.flags["C"], want.flags["F"])


def test_a_broadcast_array():
    a = integers((5, 1, 7))
    for axis in range(3):
        got = ga.broadcast_to(ga.asarray(a), (5, 6, 7)).cumsum(axis)
        assert_same(got, np.broadcast_to(a, (5, 6, 7)).cumsum(axis))


@pytest.mark.parametrize(
    ("a", "axis"),
    [(3, None), (np.float32(3), 0), (True, -1), ([[1, 2], [3, 4]], 1), (np.ones((0, 3), "i1"), 0),
     (np.ones((0, 3), "u1"), 1), ([], None)],
    ids=range(7),
)  # fmt: skip
def test_host_input_scalars_and_empty_arrays(a, axis):
    assert_same(ga.cumsum(a, axis), np.cumsum(a, axis))
    assert_same(ga.cumprod(a, axis), np.cumprod(a, axis))


def test_the_result_is_a_new_array():
    x = ga.ones((3, 1))
    x.cumsum(1)[...] = 5
    assert_same(x, np.ones((3, 1)))


@pytest.mark.parametrize(
    ("source", "dtype", "out"),
    [("f8", "i1", None), ("i1", "f4", None), ("f8", "?", None), ("f8", None, "i8"),
     ("i1", None, "f4"), ("?", None, "?"), ("i1", None, "i1"), ("f8", "i8", "f4")],
)  # fmt: skip
def test_dtype_and_out(source, dtype, out):
    a = (sample((4, 9), "f8") * 25).astype(source)
    target = out and ga.empty((9, 4), out).T
    got = ga.cumsum(ga.asarray(a), 1, dtype, target)
    # NumPy casts what `out` holds, and would warn of garbage.
    assert_same(got, np.cumsum(a, 1, dtype, out and np.zeros((4, 9), out)))
    assert out is None or got is target


def test_out_may_overlap_the_input():
    a = integers(9000)
    x = ga.asarray(a)
    before = x + 1
    x[1:].cumsum(out=x[:-1])
    assert_same(x[:-1], a[1:].cumsum())
    assert_same(before, a + 1)


def test_complex_to_real_warns():
    with pytest.warns(np.exceptions.ComplexWarning):
        assert_same(ga.cumsum([1 + 2j, 3j, 4], dtype=float), np.array([1.0, 1.0, 5.0]))


@pytest.mark.parametrize(("name", "initial"), [("sum", 0), ("prod", 1)])
@pytest.mark.parametrize(("shape", "axis"), [((5,), None), ((3, 4), -2), ((2, 0), 1)], ids=str)
def test_the_array_api_forms(name, initial, shape, axis):
    function = getattr(ga, f"cumulative_{name}")
    a = sample(shape, "i8")
    want = getattr(np, f"cum{name}")(a, axis)
    assert_same(function(a, axis=axis), want)
    want = np.insert(want, 0, initial, axis)
    assert_same(function(a, axis=axis, include_initial=True), want)
    out = ga.empty(want.shape, want.dtype)
    assert function(a, axis=axis, include_initial=True, out=out) is out
    assert_same(out, want)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (np.exceptions.AxisError, lambda x: x.cumsum(2)),
        (np.exceptions.AxisError, lambda x: x[0, 0].cumsum(1)),
        (TypeError, lambda x: x.cumsum((0, 1))),
        (TypeError, lambda x: x.cumsum(1.0)),
        (ValueError, lambda x: x.cumsum(out=x)),
        (ValueError, lambda x: x.cumsum(0, out=ga.broadcast_to(x[0], x.shape))),
        (ValueError, lambda x: ga.cumulative_sum(x)),
        (ValueError, lambda x: ga.cumulative_prod(x, axis=0, out=x, include_initial=True)),
    ],
    ids=range(8),
)
def test_bad_arguments(error, call):
    x = ga.ones((2, 3))
    with pytest.raises(error):
        call(x)
    assert_same(x, np.ones((2, 3)))


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.on_device
def test_counting_bools_is_one_launch_without_a_widened_copy():
    a = sample(20_000, bool)
    x = ga.asarray(a)
    with counted() as growth:
        got = ga.wait(x.cumsum())
    assert (growth["launches"], growth["bytes_downloaded"]) == (1, 0)
    assert growth["peak_bytes"] < 1.1 * got.nbytes
    assert_same(got, a.cumsum())


@pytest.mark.real_gpu
def test_more_elements_than_32_bits_count():
    size = (1 << 31) + 100_003
    if ga.default_device().memory_info()[0] < 3 * size:
        pytest.skip("needs 6 GiB")
    tail = ga.ones(size, "u1").cumsum(dtype="u1")[-200_000:]
    assert_same(tail, np.arange(size - 199_999, size + 1).astype("u1"))


@pytest.mark.toolkit
@pytest.mark.skipif(ON_STANDIN, reason="the stand-in replaces NVRTC")
def test_nvrtc_compiles_both_kernels():
    source = """
        #include "ops.cuh"
        #include "scan.cuh"
        struct Kernel {
            using Source = ga::float32;
            using Result = ga::float64;
            static constexpr int WIDTH = 2, ITEMS = 3;
            static constexpr bool SEGMENTED = true, MULTIPLIES = true, ONE_COLUMN = false;
            template <class T>
            static GA_INLINE T apply(T first, T second) { return ga::op::multiply(first, second); }
        };
        __global__ void tiles(const ga_scan_parameter shape) { ga::scan_tiles<Kernel>(shape); }
        __global__ void columns(const ga_scan_parameter shape) { ga::scan_columns<Kernel>(shape); }
    """
    assert_compiles({"scans": source}, "75")
