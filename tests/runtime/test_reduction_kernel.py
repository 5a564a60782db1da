"""ReductionKernel."""

import pickle

import numpy as np
import pytest
from nvrtc_checks import check_with_real_compiler
from support import FIXTURES, assert_close, assert_same, counted, sample

import gpuarr as ga


def on_gpu(test):
    return pytest.mark.gpu(pytest.mark.standin(test))


SUM = "T x", "T y", "x", "a + b", "y = a", "0"
total = ga.ReductionKernel(*SUM, "total")
# An odd size, a constructor, and a tie that only the positions settle.
BEST = """
struct best {
    short value, place, seen;
    __device__ best() : value(0), place(0), seen(0) {}
    __device__ best(T x, long long j) : value(x), place(j), seen(1) {}
};
__device__ best better(best a, best b) {
    bool wins = a.value > b.value || (a.value == b.value && a.place < b.place);
    return !b.seen || (a.seen && wins) ? a : b;
}
"""
LARGEST = {
    "in_params": "T x",
    "out_params": "T top, int64 at",
    "map_expr": "best(x, _J)",
    "reduce_expr": "better(a, b)",
    "post_map_expr": "top = a.value, at = a.place",
    "identity": None,
    "reduce_type": "best",
    "preamble": BEST,
}
largest = ga.ReductionKernel(**LARGEST)


def check_sum(shape, axis, launches=None, view=lambda x: x):
    host = sample(shape, "i8")
    x = ga.wait(view(ga.asarray(host)))
    with counted() as growth:
        got = total(x, axis=axis)
    assert_same(got, view(host).sum(axis))
    assert launches in (None, growth["launches"])


@on_gpu
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 9), (700, 2), (300, 7), (33, 31), (9, 130), (3, 1025), (70, 300)], ids=str
)
def test_any_share_of_lanes_takes_one_launch(shape, axis):
    check_sum(shape, axis, launches=1)


@on_gpu
@pytest.mark.parametrize(
    ("shape", "axis"), [((20_011,), None), ((2, 17_000), 1), ((5001, 3), 0), ((600, 37), 0)]
)
def test_few_results_of_many_terms_take_two(shape, axis):
    check_sum(shape, axis, launches=2)


@pytest.mark.real_gpu
@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize("shape", [(3, 1_000_003), (300_007, 17), (40, 70_001), (2003, 2001)])
def test_large_arrays(shape, axis):
    check_sum(shape, axis)


@pytest.mark.real_gpu
def test_more_terms_than_32_bits_count():
    x = ga.broadcast_to(ga.arange(3), (2**31 // 3 * 2 + 5, 3))
    assert total(x).item() == x.size


@on_gpu
@pytest.mark.parametrize("axis", [None, 1, -1, (0, 2), (2, 1), ()], ids=str)
def test_axes_of_strided_views(axis):
    check_sum((5, 12, 7), axis, view=lambda x: x[::-1, 1::2].transpose(2, 0, 1))


@on_gpu
@pytest.mark.parametrize("dtype", ["i1", "f2", "f4", "c16"])
def test_totals_of_each_size(dtype):
    x = sample((3, 200), "i1").astype(dtype)
    assert_same(total(ga.asarray(x), axis=1), x.sum(1, dtype))


@on_gpu
def test_a_sum_repeats_its_bits():
    host = sample(40_000, "f4")
    x = ga.asarray(abs(host))
    assert len({total(x).item() for _ in range(4)}) == 1
    assert_close(total(x), abs(host).sum(dtype="f8").astype("f4"))


@on_gpu
def test_centres_of_clusters_from_broadcast_inputs():
    sums = ga.ReductionKernel("T a, S b", "T out", "b ? a : 0", "a + b", "out = a", "0")
    counts = ga.ReductionKernel("T i", "float32 out", "i ? 1.0 : 0.0", "a + b", "out = a", 0.0)
    points, mask = sample((500, 2), "f8"), sample(500, "u1") % 3 == np.arange(3)[:, None]
    got = sums(ga.asarray(points), ga.asarray(mask)[:, :, None], axis=1)
    assert_close(got, mask @ points, ulps=32)
    assert_same(counts(mask, axis=1, keepdims=True), mask.sum(1, "f4", keepdims=True))


@on_gpu
@pytest.mark.parametrize(("shape", "axis"), [((40, 50), 0), ((40, 50), 1), ((20_000,), 0)])
def test_a_struct_of_the_preambles_gives_two_outputs(shape, axis):
    x = sample(shape, "i4") - 20
    top, at = largest(ga.asarray(x), axis=axis)
    assert_same(top, x.max(axis))
    assert_same(at, x.argmax(axis))


@on_gpu
def test_sizes_numbers_and_a_wider_total():
    after = "y = scale * a / (_in_ind.size() / _out_ind.size())"
    mean = ga.ReductionKernel(
        "T x, float64 scale, T start", "float64 y", "x", "a + b", after, "start", "mean", "int64"
    )
    x = np.full((4, 64), 100, "i1")
    assert_same(mean(ga.asarray(x), 0.5, 0, axis=1), np.full(4, 50.0))
    assert_same(mean(ga.asarray(x), ga.asarray(2.0), 0, axis=0), np.full(64, 200.0))


@on_gpu
def test_positions_index_raw_arrays_whatever_the_layout():
    kernel = ga.ReductionKernel(
        "T x, raw T w", "raw T y", "x * w[_j]", "a + b", "y[y.size() - 1 - _i] = a", "0"
    )
    x, w = sample((5, 4, 3, 2), "i8").T, sample((5, 4, 3, 2), "i8", seed=1).T
    y = ga.zeros(40, "i8")[::2]
    assert kernel(ga.asarray(x.T).T, ga.asarray(w.T).T, y, axis=(1, 0)) is y
    assert_same(y, (x * w).sum((0, 1)).ravel()[::-1])


@on_gpu
def test_an_output_may_be_strided_read_and_part_of_the_input():
    add = ga.ReductionKernel("T x", "T y", "x", "a + b", "y += a", "0")
    host = sample((300, 300), "i8")
    x = ga.asarray(host)
    before, column = x + 0, x[::-1, 3:4]
    assert add(x, out=column, axis=1, keepdims=True) is column
    assert_same(before, host)
    host[::-1, 3] += host.sum(1)
    assert_same(x, host)


@on_gpu
def test_empty_arrays_and_numbers():
    least = ga.ReductionKernel("T x", "T y", "x", "a < b ? a : b", "y = a", np.inf)
    assert_same(least(ga.empty((3, 0)), axis=1), np.full(3, np.inf))
    assert_same(least(ga.empty((3, 0)), axis=0), np.empty(0))
    assert_same(least(2.5), np.array(2.5))
    with pytest.raises(ValueError, match="no identity"):
        largest(ga.empty((3, 0), "i4"), axis=1)


@on_gpu
def test_a_capture_replays_both_launches_with_its_float_argument():
    scaled = ga.ReductionKernel("T x, T by", "T y", "x", "a + b", "y = a * by", "0")
    graph = ga.capture(lambda x, by: scaled(x + 1, by, axis=1), ga.zeros((2, 17_000), "f4"), 1.0)
    for seed, by in enumerate([2.0, -0.5]):
        x = sample((2, 17_000), "i1", seed).astype("f4")
        assert_same(graph(ga.asarray(x), by), (x + 1).sum(1) * by)


@on_gpu
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: total(), TypeError, "takes 1 arguments"),
        (lambda x: total(out=x), TypeError, "takes 1 inputs"),
        (lambda x: total(x, x, out=x), TypeError, "only once"),
        (lambda x: largest(x, out=x), TypeError, "only output"),
        (lambda x: total(x, axis=2), np.exceptions.AxisError, "out of bounds"),
        (lambda x: total(x, axis=(0, -2)), ValueError, "repeated axis"),
        (lambda x: total(x, axis=1.0), TypeError, "integer"),
        (lambda x: total(x, ga.empty(2), axis=0), ValueError, r"results have \(3,\)"),
        (lambda x: total(x, ga.empty(3, "f4"), axis=0), TypeError, "must be float64"),
        (lambda x: total(x, np.empty(3), axis=0), TypeError, "y"),
        (lambda x: ga.ReductionKernel("raw T x", *SUM[1:])(x), ValueError, "not raw"),
        (lambda x: ga.ReductionKernel("T x", "raw T y", *SUM[2:])(x), ValueError, "raw outputs"),
        (lambda x: ga.ReductionKernel(*SUM[:3], "a + c", *SUM[4:])(x), ga.DeviceError, "reduce_e"),
    ],
)
def test_a_bad_call_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(ga.ones((2, 3)))


@on_gpu
def test_a_total_too_large_for_its_memory_is_refused():
    wide = "struct wide { double values[17]; };"
    kernel = ga.ReductionKernel(
        "T x", "T y", "wide()", "a", "y = 0", None, reduce_type="wide", preamble=wide
    )
    with pytest.raises(ga.DeviceError, match="at most 128 bytes"):
        kernel(ga.ones(3))


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"out_params": ""}, ValueError, "must declare an output"),
        ({"out_params": "T a"}, ValueError, "named 'a'"),
        ({"in_params": "T _j"}, ValueError, "reserved"),
        ({"map_expr": "x); ("}, ValueError, "map_expr has an unmatched"),
        ({"post_map_expr": "/*"}, ValueError, "post_map_expr has an unmatched"),
        ({"reduce_expr": None}, TypeError, "reduce_expr must be a str"),
        ({"identity": [0]}, TypeError, "identity must be a str"),
        ({"reduce_type": float}, TypeError, "reduce_type must be a str"),
        ({"name": "1"}, ValueError, "C identifier"),
    ],
)
def test_a_bad_definition_is_refused(changes, error, message):
    with pytest.raises(error, match=message):
        ga.ReductionKernel(**LARGEST | changes)


def test_the_cpu_device_is_refused():
    with pytest.raises(ga.DeviceError, match="total needs a GPU"):
        total(ga.ones(3, device="cpu"))


def test_a_pickle_has_only_public_names_and_a_version():
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        stored = pickle.dumps(largest, protocol)
        assert b"gpuarr._" not in stored
        assert pickle.loads(stored).__getstate__() == largest.__getstate__()
    with pytest.raises(ValueError, match="pickled in format 2"):
        total.__setstate__({"version": 2})


@on_gpu
def test_a_kernel_stored_in_format_1_runs():
    kernel = pickle.loads((FIXTURES / "reduction_kernel_1.pickle").read_bytes())
    assert repr(kernel) == "<gpuarr.ReductionKernel squares>"
    assert_same(kernel(ga.full(4, 100, "i1")), np.array(120_000.0))


@pytest.mark.toolkit
def test_nvidias_compiler_takes_the_source(tmp_path):
    """The stand-in driver refuses NVIDIA's code, but only once it is compiled."""
    code = f"""
        import pytest

        def attempt(kernel, *args):
            with pytest.raises(ga.DeviceError, match="cuModuleLoadData"):
                kernel(*args, axis=(0, 2))

        attempt(ga.ReductionKernel(**{LARGEST}), ga.empty((2, 3, 4), "i4"))
        mixed = "T x, raw T r, T s", "T y", "x * r[_j]", "a + b", "y = a * s", 0
        for dtype in "f2", "c16":
            x = ga.empty((2, 3, 4), dtype)
            attempt(ga.ReductionKernel(*mixed), x, x, 2)
        least = ga.ReductionKernel("T x", "T y", "x", "min(a, b)", "y = a", float("inf"))
        attempt(least, ga.empty((2, 3, 4)))
    """
    check_with_real_compiler(code, tmp_path)
