"""RawKernel and ElementwiseKernel."""

import os
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from nvrtc_checks import check_with_real_compiler
from support import DTYPES, FIXTURES, assert_close, assert_same, counted, run_python, sample

import gpuarr as ga
from gpuarr import _core


def on_gpu(test):
    return pytest.mark.gpu(pytest.mark.standin(test))


MATMUL = """
__global__ void matmul(int *a, int *b, int *c, int m, int n, int k) {
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < m && column < k) {
        int sum = 0;
        for (int i = 0; i < n; i++) {
            sum += a[row * n + i] * b[i * k + column];
        }
        c[row * k + column] = sum;
    }
}
"""
AXPY = """
namespace blas {
template <class T>
__global__ void axpy(T scale, const T *__restrict__ x, T *y, unsigned n) {
    if (threadIdx.x < n) {
        y[threadIdx.x] += scale * (x ? x[threadIdx.x] : 1);
    }
}
}
"""
ECHO = """
#include <cstdint>
struct alignas(8) pair { int first, second; };
enum class colour : short { red, green };
extern "C" __global__ void echo(double *out, bool a, int8_t b, unsigned short c, int64_t d,
                                std::size_t e, float f, colour g, pair h, const pair *more) {
    double values[] = {double(a), double(b), double(c), double(d), double(e), f, double(g),
                       double(h.second), more ? double(more[1].first) : OFFSET};
    out[threadIdx.x] = values[threadIdx.x];
}
"""
axpy = ga.RawKernel(AXPY, "blas::axpy<float>")
echo = ga.RawKernel(ECHO, "echo", ["-DOFFSET=0.5"])
ECHOED = [True, -128, 65535, -(2**63), 2**64 - 1, 3, 1, np.array([4, 5], "i4"), None]

squared = ga.ElementwiseKernel("T x, T y", "T z", "z = (x - y) * (x - y)", "squared")
reverse = ga.ElementwiseKernel("raw T x", "T y", "y = x[_ind.size() - 1 - i]", "reverse")


def ones(size=4):
    return ga.asarray(np.ones(size, "f4"))


@on_gpu
def test_a_pasted_kernel_multiplies_matrices():
    a, b = sample((5, 7), "i4"), sample((7, 3), "i4", 1)
    c = ga.empty((5, 3), "i4")
    with counted() as growth:
        ga.RawKernel(MATMUL, "matmul")((2, 2), (2, 4), (ga.asarray(a), ga.asarray(b), c, 5, 7, 3))
    assert growth["launches"] == 1
    assert_same(c, a @ b)


@on_gpu
def test_lazy_arguments_are_computed_and_lazy_readers_keep_their_values():
    x, y = ga.arange(4, dtype="f4") * 2, ones()
    doubled, copied, later = y * 2, y.copy(), x + 1
    axpy(grid=1, block=4, args=[0.5, x, y, 4])
    axpy(1, 4, (1, None, copied[1:], 3))
    assert_same(y, np.float32([1, 2, 3, 4]))
    assert_same(doubled, np.float32([2, 2, 2, 2]))
    assert_same(copied, np.float32([1, 2, 2, 2]))
    assert_same(later, np.float32([1, 3, 5, 7]))


@on_gpu
def test_a_const_pointer_only_reads():
    x, y = ones(), ones()
    x.flags.writeable = False
    reader = x + 1
    with counted() as growth:
        axpy(1, 4, (2, x, y, 4))
    assert (growth["launches"], growth["peak_bytes"]) == (1, 0)
    assert_same(reader, np.full(4, 2, "f4"))


@on_gpu
def test_scalar_results_serve_for_numbers_of_any_size_and_for_const_pointers():
    y = ones()
    axpy(1, 1, (ga.ones(2).sum(), ones(3).sum(), y, y.all()))
    assert_same(y, np.array([7, 1, 1, 1], "f4"))
    shift = ga.ElementwiseKernel("T x, raw T by", "T z", "z = x + by[0]")
    assert_same(shift(y, y.max()), np.array([14, 8, 8, 8], "f4"))


@on_gpu
@pytest.mark.parametrize("scale", [2, 2.0, np.float32(2), np.int32(2), np.array(2, "f4"), "device"])
def test_numbers_take_the_type_of_the_parameter(scale):
    y = ones()
    axpy(1, 4, (ones(2).sum() if scale == "device" else scale, None, y, np.int32(4)))
    assert_same(y, np.full(4, 3, "f4"))


@on_gpu
def test_every_kind_of_parameter_arrives():
    out = ga.zeros(9)
    echo(1, 9, (out, *ECHOED))
    assert_same(out, np.array([*ECHOED[:7], 5, 0.5], float))
    echo(1, 9, (out, *ECHOED[:7], np.array((6, 7), "i4,i4")[()], ga.arange(4, dtype="i4")))
    assert_same(out[7:], np.array([7.0, 2.0]))


@on_gpu
@pytest.mark.parametrize(
    ("position", "value", "error", "message"),
    [
        (1, 2, OverflowError, "out of range: 2"),
        (2, 128, OverflowError, "int8"),
        (2, -129, OverflowError, "int8"),
        (3, -1, OverflowError, "uint16"),
        (3, 65536, OverflowError, "uint16"),
        (4, 2**63, OverflowError, "int64"),
        (5, 2**64, OverflowError, "uint64"),
        (6, 1e300, OverflowError, "float32"),
        (4, 1.0, TypeError, "an integer, not float"),
        (4, np.float64(1), TypeError, "an integer"),
        (4, np.int32(1), TypeError, "wrong size"),
        (6, np.float64(1), TypeError, "wrong size"),
        (6, "1", TypeError, "a real number"),
        (8, 1, TypeError, "or bytes"),
        (8, b"123", TypeError, "wrong size, 3 bytes"),
        (9, np.ones(4), TypeError, "a gpuarr array"),
        (9, 4096, TypeError, "a gpuarr array"),
    ],
)
def test_a_bad_value_is_refused(position, value, error, message):
    args = [ga.zeros(9), *ECHOED]
    args[position] = value
    with pytest.raises(error, match=rf"echo: args\[{position}\].*{message}"):
        echo(1, 9, args)


@on_gpu
def test_a_bad_array_is_refused():
    y = ones()
    for bad, error, message in [
        (ga.ones(4), TypeError, "wrong dtype, float64.*pointer to float32"),
        (ga.ones(4, "i4"), TypeError, "wrong dtype, int32"),
        (ones(8)[::2], ValueError, "not contiguous"),
        (ones(6).reshape(2, 3).T[:2], ValueError, "not contiguous"),
        (ga.broadcast_to(y, 4), ValueError, "read-only"),
        (y.sum(), ValueError, "read-only"),
        (y.to_device("cpu"), ValueError, "different devices"),
    ]:
        with pytest.raises(error, match=message):
            axpy(1, 4, (1, y, bad, 4))
    with pytest.raises(TypeError, match="a number, not an array"):
        axpy(1, 4, (y, y, y, 4))
    with pytest.raises(TypeError, match="takes 4 arguments, but args has 3"):
        axpy(1, 4, (1, y, y))
    with pytest.raises(TypeError, match="tuple or a list"):
        axpy(1, 4, y)
    for part, message in (slice(1, 5), "multiple of 8 bytes"), (slice(3), "no whole number"):
        with pytest.raises(ValueError, match=message):
            echo(1, 9, (ga.zeros(9), *ECHOED[:-1], ones(6)[part]))
    assert_same(y, np.ones(4, "f4"))


@on_gpu
@pytest.mark.parametrize(
    ("grid", "block", "shared", "message"),
    [
        (0, 1, 0, "grid.*x extent"),
        (2**31, 1, 0, "grid.*x extent"),
        ((1, 65536), 1, 0, "grid.*y extent"),
        ((1, 1, 1, 1), 1, 0, "1 to 3 extents"),
        (1, -1, 0, "block.*x extent"),
        (1, (1, 1, 65), 0, "block.*z extent"),
        (1, (64, 32), 0, "2048 threads"),
        (1, 1, -1, "shared memory is -1"),
        (1, 1, 2**32, "shared memory is 4294967296"),
    ],
)
def test_a_bad_launch_is_refused(grid, block, shared, message):
    with pytest.raises(ValueError, match=message):
        axpy(grid, block, (1, None, ones(), 4), shared)


@on_gpu
def test_arrays_in_fortran_order_are_passed_as_they_lie():
    a, b = sample((5, 7), "i4"), sample((7, 3), "i4", 1)
    c = ga.empty((5, 3), "i4", order="F")
    factors = ga.asfortranarray(ga.asarray(b)), ga.asarray(a.T.copy()).T + 0
    ga.RawKernel(MATMUL, "matmul")(1, (5, 3), (*factors, c, 3, 7, 5))
    assert_same(c, a @ b)


MIRROR = """
template <class T>
__global__ void mirror(T *x, int count, T scale) {
    __shared__ T factors[4];
    extern __shared__ T staged[];
    if (threadIdx.x < 4) factors[threadIdx.x] = scale;
    for (int i = threadIdx.x; i < count; i += blockDim.x) staged[i] = x[i];
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
        x[i] = staged[count - 1 - i] * factors[i % 4];
    }
}
"""


def new_mirror(label):
    """A kernel of its own, since equal sources share what the driver has allowed them."""
    return ga.RawKernel(f"// {label}{MIRROR}", "mirror<float>")


@on_gpu
@pytest.mark.parametrize("keyword", ["shared_mem", "shared_memory"])
def test_dynamic_shared_memory_is_requested_as_it_grows(keyword):
    mirror = new_mirror(keyword)
    for count in 100, 12288, 15000, 100:
        x = ga.arange(count, dtype="f4")
        mirror(1, 64, (x, count, 2), **{keyword: x.nbytes})
        assert_same(x, np.arange(count, dtype="f4")[::-1] * 2)


@on_gpu
def test_each_replay_has_its_dynamic_shared_memory():
    mirror, host = new_mirror("captured"), sample(15000, "f4")
    graph = ga.capture(
        lambda x, scale: mirror(1, 64, (x, x.size, scale), shared_mem=x.nbytes), ones(15000), 1.0
    )
    mirror.max_dynamic_shared_size_bytes = 0
    for scale in 2.0, 4.0:
        x = ga.asarray(host)
        graph(x, scale)
        assert_same(x, host[::-1] * scale)
    with pytest.raises(ValueError, match="shared memory is 1048576"):
        ga.capture(lambda x: mirror(1, 1, (x, 4, 1), shared_mem=2**20), ones())


@on_gpu
def test_the_most_dynamic_shared_memory_is_set_and_bad_sizes_are_refused():
    mirror, x = new_mirror("set"), ones()
    assert mirror.max_dynamic_shared_size_bytes == 48 * 1024 - 16
    mirror.max_dynamic_shared_size_bytes = np.int32(60_000)
    for size, error, message in [
        (-1, ValueError, "shared memory is -1 bytes"),
        (2**20, ValueError, "from 0 to .* beside the 16"),
        (2**70, ValueError, "from 0 to"),
        (64.0, TypeError, "shared.* must be an integer number of bytes, not float"),
    ]:
        with pytest.raises(error, match=message):
            mirror.max_dynamic_shared_size_bytes = size
        with pytest.raises(error, match=message):
            mirror(1, 4, (x, 4, 2), shared_mem=size)
    with pytest.raises(TypeError, match="not both"):
        mirror(1, 4, (x, 4, 2), 16, shared_mem=16)
    assert mirror.max_dynamic_shared_size_bytes == 60_000
    assert_same(x, np.ones(4, "f4"))


@on_gpu
def test_a_compile_error_has_the_users_line_numbers():
    with pytest.raises(ga.DeviceError, match=r"(?s)for broken.*kernel\.cu[(:]3\b.*nonsense"):
        ga.RawKernel("\n__global__ void broken() {\n    nonsense;\n}", "broken").compile()
    with pytest.raises(ga.DeviceError, match=r"(?s)log.*absent"):
        ga.RawKernel(MATMUL, "absent").compile()
    with pytest.raises(ga.DeviceError, match=r"(?s)for broken.*operation[(:]2\b.*nonsense"):
        ga.ElementwiseKernel("T x", "T y", "y = x;\ny += nonsense", "broken")(ones())


@on_gpu
def test_kernels_are_captured():
    def step(x, y):
        axpy(1, 4, (2, x, y, 4))
        return squared(x, y)

    graph = ga.capture(step, ones(), ones())
    y = ones() * 3
    assert_same(graph(ones(), y), np.full(4, 16, "f4"))
    assert_same(y, np.full(4, 5, "f4"))
    assert "axpy" in graph.to_dot()


@on_gpu
@pytest.mark.parametrize(("name", "dtype"), [("float", "f4"), ("double", "f8")])
def test_each_replay_passes_its_own_float_by_value(name, dtype):
    kernel = ga.RawKernel(AXPY, f"blas::axpy<{name}>")
    x, y = sample(4, dtype), np.zeros(4, dtype)
    graph = ga.capture(lambda x, y, scale: kernel(1, 4, (scale, x, y, 4)), x, y, 2.0)
    for scale in (0.1, 0.1, 2.0, 3, 0.0):
        y = np.zeros(4, dtype)
        graph(x, y, scale)
        assert_same(y + 0, scale * x + 0)


@on_gpu
def test_replays_under_way_keep_their_floats():
    total = ga.zeros(4, "f4")
    graph = ga.capture(lambda scale: axpy(1, 4, (scale, None, total, 4)), 1.0)
    with counted() as growth:
        for exponent in range(20):
            graph(2.0**exponent)
    assert growth["bytes_uploaded"] == 0
    assert_same(total, np.full(4, 2**20 - 1, "f4"))


@on_gpu
def test_arithmetic_on_float_arguments_is_passed_by_value():
    def step(y, dt, rate):
        axpy(1, 4, (-dt * 0.5, None, y, 4))
        y *= rate
        axpy(1, 4, (abs(1 - rate) ** 2 / +dt + rate // 2 + 7 % rate, None, y, 4))
        time = 0
        for _ in range(2000):
            time += dt
        axpy(1, 4, (time, None, y, 4))

    graph = ga.capture(step, ones(), 1.0, 1.0)
    for floats in (0.25, 3.0), (0.25, 5.0), (-2.0, 5.0):
        got, want = ones(), ones()
        graph(got, *floats)
        step(want, *floats)
        assert_same(got, ga.asnumpy(want))


@on_gpu
@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        (1e-80, OverflowError, r"args\[0\] is out of range"),
        (-1.0, TypeError, r"args\[0\] must be a real number"),
        (0.0, ZeroDivisionError, "zero"),
    ],
)
def test_a_replay_refuses_a_float_that_the_call_would(value, error, message):
    y = ones()
    graph = ga.capture(lambda scale: axpy(1, 4, (1 / scale**0.5, None, y, 4)), 1.0)
    with pytest.raises(error, match=message):
        graph(value)
    graph(0.25)
    assert_same(y, np.full(4, 3, "f4"))


@on_gpu
@pytest.mark.parametrize(
    ("numbers", "error", "message"),
    [
        (lambda y, scale: (ga.sqrt(scale), 4), ValueError, "const pointer"),
        (lambda y, scale: (scale * y[0], 4), ValueError, "const pointer"),
        (lambda y, scale: (scale * 1j, 4), TypeError, "real number"),
        (lambda y, scale: (1, scale), TypeError, "must be an integer"),
    ],
    ids=["function", "element", "complex", "integer"],
)
def test_a_capture_refuses_numbers_that_a_replay_cannot_pass(numbers, error, message):
    def step(y, scale):
        first, last = numbers(y, scale)
        axpy(1, 4, (first, None, y, last))

    with pytest.raises(error, match=message):
        ga.capture(step, ones(), 1.0)


@on_gpu
def test_a_capture_refuses_the_float_of_another():
    def leak(scale):
        raise KeyError(scale)

    with pytest.raises(KeyError) as caught:
        ga.capture(leak, 1.0)
    leaked, y = caught.value.args[0], ones()
    with pytest.raises(ValueError, match="another capture"):
        ga.capture(lambda: axpy(1, 4, (leaked, None, y, 4)))


@on_gpu
def test_kernels_are_cached_by_name_and_options(tmp_path):
    code = f"""
        import gpuarr as ga
        for dtype, name, options in [
            ("f4", "float", ()), ("f4", "float", ()), ("f8", "double", ()),
            ("f8", "R", ["-DR=double"]), ("i4", "R", ["-DR=int"]),
        ]:
            y = ga.asarray([1], dtype)
            ga.RawKernel({AXPY!r}, f"blas::axpy<{{name}}>", options)(1, 1, (2, y, y, 1))
            assert y.item() == 3
        print(ga.stats()["compiles"])
    """
    runs = [run_python(code, {"GPUARR_CACHE_DIR": tmp_path}) for _ in range(2)]
    assert [run.stdout for run in runs] == ["4\n", "0\n"], runs[0].stderr + runs[1].stderr


@on_gpu
def test_damaged_entries_of_the_cache_are_replaced(tmp_path):
    code = f"""
        import gpuarr as ga
        y = ga.asarray([1], "f4")
        ga.RawKernel({AXPY!r}, "blas::axpy<float>")(1, 1, (2, y, y, 1))
        print(y.item(), ga.stats()["compiles"])
    """
    variables = {"GPUARR_CACHE_DIR": tmp_path}
    assert run_python(code, variables).stdout == "3.0 1\n"
    for path in tmp_path.rglob("*.gpuarr"):
        path.write_bytes(path.read_bytes()[:-1] + b"?")
    runs = [run_python(code, variables) for _ in range(2)]
    assert [run.stdout for run in runs] == ["3.0 1\n", "3.0 0\n"], runs[0].stderr


@pytest.mark.standin_only
def test_a_kernel_runs_where_its_arrays_are():
    for device in "cuda:1", "cuda:0", "cuda:1":
        y = ga.asarray([1], "f4", device=device)
        axpy(1, 1, (2, y, y, 1))
        assert y.item() == 3
        assert squared(y, 1).device == y.device


@pytest.mark.standin_only
def test_failed_allocations_leave_a_kernel_usable():
    y = ones()
    for skip in range(100):
        _core.fail_allocations(skip, 2)
        try:
            ga.RawKernel(AXPY, "blas::axpy<float>")(1, 4, (1, None, y, 4))
            break
        except MemoryError:
            pass
        finally:
            _core.fail_allocations(0, 0)
    assert_same(y, np.full(4, 2, "f4"))


def test_the_cpu_device_says_that_a_gpu_is_needed():
    y = ga.ones(4, "f4", device="cpu")
    for call in (
        lambda: axpy(1, 4, (1, y, y, 4)),
        lambda: axpy.compile("cpu"),
        lambda: squared(y, y),
        lambda: squared(y[:0], 1),
    ):
        with pytest.raises(ga.DeviceError, match="needs a GPU"):
            call()


def test_kernels_pickle():
    copy = pickle.loads(pickle.dumps(echo))
    assert (copy.source, copy.name, copy.options) == (ECHO, "echo", ("-DOFFSET=0.5",))
    assert pickle.loads(pickle.dumps(squared)).name == "squared"
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        assert b"gpuarr._" not in pickle.dumps((echo, squared), protocol)


def stored_kernels():
    return pickle.loads((FIXTURES / "kernels_1.pickle").read_bytes())


def test_kernels_stored_in_format_1_open():
    raw, elementwise = stored_kernels()
    assert (raw.name, raw.options, elementwise.name) == ("fill", ("-DVALUE=3",), "scaled")


@on_gpu
def test_kernels_stored_in_format_1_run():
    raw, elementwise = stored_kernels()
    x = ones()
    raw(1, 4, (x,))
    assert_same(elementwise(x), np.full(4, 30, "f4"))


@pytest.mark.parametrize("kernel", [echo, squared], ids=["raw", "elementwise"])
def test_a_pickle_of_a_later_format_is_refused(kernel):
    with pytest.raises(ValueError, match="pickled in format 2"):
        kernel.__setstate__({"version": 2})


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((b"", "f"), TypeError),
        (("\0", "f"), ValueError),
        (("", ""), ValueError),
        (("", "f); int x = (0"), ValueError),
        (("", "f<)>"), ValueError),
        (("", "f\n"), ValueError),
        (("", "f", "-DX"), TypeError),
        (("", "f", [1]), TypeError),
        (("", "f", ["-DX"] * 200), ValueError),
    ],
)
def test_a_bad_raw_definition_is_refused(arguments, error):
    with pytest.raises(error):
        ga.RawKernel(*arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("T", "T y", ""), "must be like"),
        (("T x;", "T y", ""), "must be like"),
        (("float x", "T y", ""), "dtype's name"),
        (("T x", "T x", ""), "used twice"),
        (("T i", "T y", ""), "reserved"),
        (("T x", "T y", "y = x; } {"), "unmatched '}'"),
        (("T x", "T y", "y = x; %> <%"), "unmatched '}'"),
        (("T x", "T y", "y = x;\n/* note"), r"unmatched '/\*' in line 2"),
        (("T x", "T y", "if (x) { y = '}'; // }"), "lacks a closing '}'"),
        (("T x", "T y", "", "f() {}"), "identifier"),
    ],
)
def test_a_bad_elementwise_definition_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        ga.ElementwiseKernel(*arguments)


@on_gpu
@pytest.mark.parametrize(
    "view",
    [
        lambda a: (a, a[::-1]),
        lambda a: (a[0], a[1]),
        lambda a: (a.ravel()[1:], a.ravel()[:-1]),
        lambda a: (a[:, :1], a[1]),
        lambda a: (a.T, a.T[:, ::-1]),
        lambda a: (a, a[1, 1]),
        lambda a: (a[:0], a[0]),
        lambda a: (a[0, 0, ...], a[1, 1]),
    ],
)
def test_elementwise_arguments_broadcast(view):
    a = sample((3, 11), "i4")
    x, y = view(a)
    assert_same(squared(*view(ga.asarray(a))), (x - y) ** 2)


@on_gpu
@pytest.mark.parametrize("dtype", ["u1", "f2", "c8"])
def test_elementwise_dtypes(dtype):
    x = sample(37, dtype)
    assert_close(squared(ga.asarray(x), 2), (x - 2) * (x - 2))


@on_gpu
def test_elementwise_outputs_are_updated_in_place():
    kernel = ga.ElementwiseKernel(
        "T x, float64 limit",
        "T total, bool above",
        "above = x > limit; if (!above) continue; total += twice(x) // no semicolon",
        preamble="__device__ T twice(T x) { return 2 * x; }",
    )
    x = sample(9, "f4")
    total, above = ones(18), ga.zeros(9, bool)
    reader = total + 1
    results = kernel(x, 0, total[::2], above)
    assert results[1] is above
    assert_same(above, x > 0)
    assert_same(total[::2], np.where(x > 0, 1 + 2 * x, 1))
    assert_same(total[1::2], np.ones(9, "f4"))
    assert_same(reader, np.full(18, 2, "f4"))


@on_gpu
def test_elementwise_inputs_may_overlap_outputs():
    a = sample(700, "i4")
    x = ga.asarray(a)
    squared(x[:-1], x[1:], x[1:])
    a[1:] = (a[:-1] - a[1:]) ** 2
    assert_same(x, a)
    reverse(x, x)
    assert_same(x, a[::-1])
    with counted() as growth:
        squared(x, x, x)
    assert (growth["launches"], growth["peak_bytes"]) == (1, 0)


@on_gpu
def test_raw_arrays_are_indexed_in_c_order():
    a = sample((3, 4), "i4")
    assert_same(reverse(ga.asarray(a).T, size=12), a.T.ravel()[::-1])
    out = ga.zeros((4, 3), "i4").T
    assert_same(reverse(a, out), a[::-1, ::-1])
    count = ga.ElementwiseKernel("int32 x", "raw int32 n", "atomicAdd(&n[abs(x) % n.size()], 1)")
    counts = ga.zeros(6, "i4")
    count(a, counts[::-2])
    assert_same(counts[::-2], np.bincount(abs(a).ravel() % 3).astype("i4"))


@on_gpu
def test_a_bad_elementwise_call_is_refused():
    x = ga.arange(4, dtype="i4")
    both = ga.ElementwiseKernel("int32 x", "T y, T z", "y = z = x")
    for call, error, message in [
        (lambda: squared(x), TypeError, "takes 2 arguments, or 3"),
        (lambda: squared(x, ones()), TypeError, "must be int32, not float32"),
        (lambda: squared(x, 0.5), TypeError, "0.5 cannot be passed"),
        (lambda: squared(x, 2**31), OverflowError, "out of range"),
        (lambda: squared(x, x[:3]), ValueError, "broadcast"),
        (lambda: squared(x, x, x[:1]), ValueError, r"output z has shape \(1,\)"),
        (lambda: squared(x, x, np.ones(4, "i4")), TypeError, "gpuarr array"),
        (lambda: squared(x, x, ga.broadcast_to(x, 4)), ValueError, "read-only"),
        (lambda: squared(x, x, size=4), ValueError, "all raw"),
        (lambda: reverse(x), ValueError, "needs size="),
        (lambda: reverse(x, size=-1), ValueError, "negative"),
        (lambda: both(x), TypeError, "no argument has the type T"),
        (lambda: both(1, x, x[::-1]), ValueError, "y and z overlap"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert_same(x, np.arange(4, dtype="i4"))


HEADERS = """
#include <cuda_fp16.h>
#include <cmath>
#include <stdio.h>
__global__ void __launch_bounds__(64) turn(const __half *x, float2 *y, __half scale, float2 shift) {
    extern __shared__ float staged[];
    staged[15000 + threadIdx.x] = __half2float(x[threadIdx.x]) * std::fabs(__half2float(scale));
    __syncthreads();
    y[threadIdx.x] = make_float2(staged[15000 + blockDim.x - 1 - threadIdx.x] + shift.x, shift.y);
}
"""
COMPLEX = "z = conj(x) / (2 + x * x) - abs(x) + exp(log(x)); z *= T(0, 1); z += arg(x) + x.real()"


@pytest.mark.real_gpu
def test_toolkit_types_dynamic_shared_memory_and_launch_bounds():
    from cuda.pathfinder import find_nvidia_header_directory

    if not find_nvidia_header_directory("cudart"):
        pytest.skip("needs cuda_fp16.h")
    kernel = ga.RawKernel(HEADERS, "turn")
    x = sample(64, "f2")
    args = ga.asarray(x), ga.empty(64, "c8"), 2, 3j
    kernel(1, 64, args, shared_memory=61_000)
    assert_same(args[1], x[::-1].astype("f4") * 2 + 3j)
    with pytest.raises(ValueError, match="at most 64"):
        kernel(1, 65, args, shared_memory=61_000)


@pytest.mark.real_gpu
def test_a_changed_header_is_read_again(tmp_path):
    source = '#include "types.cuh"\n__global__ void put(int *x) { *x = VALUE; }'
    x = ga.zeros(1, "i4")
    for value in 1, 2:
        (tmp_path / "types.cuh").write_text(f"#define VALUE {value}\n")
        ga.RawKernel(source, "put", [f"-I{tmp_path}"])(1, 1, (x,))
        assert x.item() == value


@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", DTYPES[1:], ids=str)
def test_large_elementwise_launches(dtype):
    x, y = sample((1001, 517), dtype), sample((1001, 517), dtype, 1)
    assert_close(squared(x, y), (x - y) * (x - y))
    assert_close(squared(ga.asarray(x).T, y[:, 0]), (x.T - y[:, 0]) * (x.T - y[:, 0]))


@on_gpu
def test_complex_functions():
    x = sample(20, "c16")
    want = (x.conj() / (2 + x * x) - abs(x) + x) * 1j + np.angle(x) + x.real
    assert_close(ga.ElementwiseKernel("T x", "T z", COMPLEX)(x), want, ulps=32)


@pytest.mark.toolkit
def test_nvidias_compiler_describes_parameters(tmp_path):
    """The stand-in driver refuses NVIDIA's code, but by then the symbols are in the cache."""
    code = f"""
        def attempt(function, *args):
            try:
                function(*args)
            except ga.DeviceError as error:
                assert "cuModuleLoadData" in str(error), error

        attempt(ga.RawKernel({AXPY!r}, "blas::axpy<float>", ["--std=c++14"]).compile)
        attempt(ga.RawKernel({ECHO!r}, "echo", ["-DOFFSET=1", "-arch=sm_80"]).compile)
        if pathfinder.find_nvidia_header_directory("cudart"):
            attempt(ga.RawKernel({HEADERS!r}, "turn").compile)
        for dtype, operation in ("c8", {COMPLEX!r}), ("f2", "z = x * 2; z += r[i] + exp(x)"):
            x = ga.empty((4, 4), dtype)
            kernel = ga.ElementwiseKernel("T x, T r, T s", "T z", operation.replace("r[i]", "r"))
            attempt(kernel, x, 1, x[0, :1])
            attempt(ga.ElementwiseKernel("T x, raw T r", "T z", operation), x.T, x)
    """
    check_with_real_compiler(code, tmp_path)
    entries = [
        Path(top, name).read_bytes() for top, _, names in os.walk(tmp_path) for name in names
    ]
    (symbols,) = [entry for entry in entries if b"axpy" in entry and b"ELF" not in entry]
    codes = [int(code) for code in re.findall(rb"Ly(\d+)E", symbols)]
    described = [(chr(code & 255), code >> 32, code >> 16 & 3) for code in codes]
    assert described == [("f", 4, 0), ("f", 4, 2), ("f", 4, 1), ("u", 4, 0)]
