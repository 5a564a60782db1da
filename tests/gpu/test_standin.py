"""The stand-in driver really detects what it claims to. These tests call it without gpuarr."""

import contextlib
import ctypes
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import standin
from standin import ILLEGAL_ADDRESS, LAUNCH_FAILED, MISALIGNED_ADDRESS, OUT_OF_MEMORY
from standin.client import CallError, Gpu, call, compile_source, create
from support import run_python

pytestmark = pytest.mark.standin_only

INVALID_VALUE, INVALID_CONTEXT, INVALID_HANDLE, NOT_READY = 1, 201, 400, 600
RELAXED, CAPTURE_INVALIDATED = 2, 901
BLAS_INVALID_VALUE = 7
MAX_DYNAMIC_SHARED = 8
MIB = 1 << 20

SOURCE = """
#include "helpers/pair.cuh"
#define KERNEL extern "C" __global__ void

extern "C" __global__ void __launch_bounds__(256) increment(int *x, int offset) {
    x[(int)((blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x) + offset] += 1;
}

template <class T>
__device__ T block_sum(T value, bool with_barrier) {
    __shared__ T parts[8];
    for (int delta = 16; delta > 0; delta /= 2) {
        value += __shfl_down_sync(0xffffffff, value, delta);
    }
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
    if (with_barrier) __syncthreads();
    T total = 0;
    for (T part : parts) total += part;
    return total;
}
KERNEL sum(const int *x, int *totals, int with_barrier) {
    int total = block_sum(x[blockIdx.x * 256 + threadIdx.x], with_barrier);
    if (threadIdx.x == 0) totals[blockIdx.x] = total;
}
KERNEL rotate_twice(int *x, int barriers) {
    __shared__ int ring[32];
    for (int round = 0; round < 2; round++) {
        ring[threadIdx.x] = x[threadIdx.x];
        __syncwarp();
        x[threadIdx.x] = ring[(threadIdx.x + 1) % 32];
        if (barriers == 2) __syncwarp();
    }
}
KERNEL peek_shared(int *x, int index) {
    __shared__ int cells[4];
    x[blockIdx.x] = cells[index];
    cells[index] = 5;
}
extern __shared__ __align__(16) unsigned char dynamic_bytes[];
KERNEL peek_dynamic(int *x, int index) {
    extern __shared__ int dynamic_cells[];
    x[blockIdx.x] = dynamic_cells[index];
    dynamic_cells[index] = 5;
    x[blockIdx.x] *= dynamic_bytes[4 * index];
}
KERNEL take_tickets(unsigned *counter, int *tickets) {
    tickets[blockIdx.x * blockDim.x + threadIdx.x] = atomicAdd(counter, 1u);
}
KERNEL add_parts(unsigned *counter, int *parts, int omitted) {
    if (threadIdx.x == 32) {
        parts[blockIdx.x] = 1;
        if (omitted != 1) __threadfence();
    }
    if (omitted != 2) __syncthreads();
    if (threadIdx.x == 0 && atomicAdd(counter, 1u) == 3) {
        *counter = parts[0] + parts[1] + parts[2] + parts[3];
    }
}
KERNEL shift_in_place(int *x) { x[threadIdx.x] = x[(threadIdx.x + 1) % blockDim.x]; }
KERNEL shuffle_after_exit(int *x) {
    if (threadIdx.x < 20) x[threadIdx.x] = __shfl_down_sync(0xffffffff, threadIdx.x, 1);
}
KERNEL split_barrier() {
    if (threadIdx.x < 32) __syncthreads();
    else __syncthreads();
}
KERNEL lonely_shuffle() {
    if (threadIdx.x < 16) __shfl_down_sync(0xffffffff, 1, 1);
    __syncthreads();
}
KERNEL copy_pair(pair *to, const pair *from) { *to = *from; }
KERNEL divide(int *x, int divisor) { *x /= divisor; }
KERNEL multiply_add(float *x) { x[0] = x[0] * x[1] + x[2]; }
struct huge { char bytes[4097]; };
KERNEL take_huge(huge) {}
"""
HEADERS = {"helpers/pair.cuh": "struct alignas(16) pair { double values[2]; };"}


@pytest.fixture(scope="module")
def image():
    return compile_source(SOURCE, HEADERS)


@pytest.fixture
def gpu():
    call("cuInit", 0)
    previous = create("cuCtxGetCurrent")
    before = standin.live()
    device = Gpu(0)
    yield device
    standin.drain()
    unexpected = standin.violations()
    standin.reset()
    device.close()
    call("cuCtxSetCurrent", previous)
    assert unexpected == []
    assert all(count <= before[name] for name, count in standin.live().items())


@pytest.fixture
def other_gpu(gpu):
    device = Gpu(1)
    gpu.make_current()
    yield device
    device.close()


@pytest.fixture
def run(gpu, image):
    def launch_and_wait(name, *parameters, **sizes):
        gpu.launch(gpu.load(image, name), *parameters, **sizes)
        gpu.synchronize()

    return launch_and_wait


@contextlib.contextmanager
def fails_with(code, violation=None):
    with pytest.raises(CallError) as caught:
        yield
    assert caught.value.code == code
    found = standin.take_violations()
    assert violation in found[0] if violation else found == []


def fill(gpu, address, value, size, stream=None):
    call("cuMemsetD8Async", address, value, size, stream or gpu.stream)


class TestKernels:
    def test_every_thread_of_a_grid_runs_once(self, gpu, run):
        x = np.arange(3 * 4 * 50, dtype=np.int32)
        address = gpu.upload(x)
        run("increment", address, 0, grid=(3, 4), threads=50)
        assert (gpu.download(address, x.size) == x + 1).all()

    @pytest.mark.parametrize("with_barrier", [True, False])
    def test_missing_barrier_gives_wrong_sums_and_a_race(self, gpu, run, with_barrier):
        x = np.arange(16 * 256, dtype=np.int32).reshape(16, 256)
        totals = gpu.allocate(16 * 4)
        run("sum", gpu.upload(x), totals, with_barrier, grid=(16, 1))
        assert (gpu.download(totals, 16) == x.sum(axis=1)).all() == with_barrier
        assert ["race" in each for each in standin.take_violations()] == [True] * (not with_barrier)

    def test_write_after_read_needs_a_barrier_too(self, gpu, run):
        x = np.arange(32, dtype=np.int32)
        address = gpu.upload(x)
        run("rotate_twice", address, 2, threads=32)
        assert (gpu.download(address, 32) == np.roll(x, -2)).all()
        assert standin.violations() == []
        # Which side of the race comes first changes from launch to launch.
        races = []
        for _ in range(16):
            run("rotate_twice", address, 1, threads=32)
            races.append(standin.take_violations()[0])
        assert all("race: it" in race for race in races)
        assert any("race: it writes" in race for race in races)

    @pytest.mark.parametrize("omitted", [0, 1, 2], ids=["nothing", "fence", "barrier"])
    def test_parts_must_be_published_before_the_ticket(self, gpu, run, omitted):
        counter = gpu.upload(np.zeros(1, np.uint32))
        run("add_parts", counter, gpu.allocate(16), omitted, grid=(4, 1))
        if omitted:
            assert "race: it reads" in standin.take_violations()[0]
        else:
            assert gpu.download(counter, 1)[0] == 4

    def test_overlapping_write_is_a_race_even_if_the_values_hide_it(self, gpu, run):
        run("shift_in_place", gpu.upload(np.zeros(256, np.int32)))
        assert "its block wrote with no barrier" in standin.take_violations()[0]

    def test_shared_memory_is_poisoned_for_each_block(self, gpu, run):
        address = gpu.upload(np.zeros(3, np.int32))
        run("peek_shared", address, 1, grid=(3, 1), threads=1)
        assert gpu.download(address, 3).tolist() == [-1, -1, -1]

    def test_shared_array_overrun(self, gpu, run):
        with fails_with(ILLEGAL_ADDRESS, "array index out of bounds at test.cu"):
            run("peek_shared", gpu.allocate(4), 4, threads=1)

    def test_dynamic_shared_arrays_are_one_memory_poisoned_for_each_block(self, gpu, run):
        address = gpu.allocate(12)
        run("peek_dynamic", address, 3, grid=(3, 1), threads=1, shared=16)
        assert gpu.download(address, 3).tolist() == [-5, -5, -5]

    def test_dynamic_shared_overrun(self, gpu, run):
        with fails_with(ILLEGAL_ADDRESS, "byte 12 overruns the 15 bytes of dynamic shared"):
            run("peek_dynamic", gpu.allocate(4), 3, threads=1, shared=15)

    def test_race_in_dynamic_shared_memory(self, gpu, run):
        run("peek_dynamic", gpu.allocate(4), 0, threads=2, shared=4)
        assert "of shared memory, which thread" in standin.take_violations()[0]

    def test_much_dynamic_shared_memory_must_be_requested(self, gpu, image):
        kernel, address = gpu.load(image, "peek_dynamic"), gpu.allocate(4)
        with fails_with(INVALID_VALUE, "dynamic shared memory, not 200000"):
            gpu.launch(kernel, address, 49_999, threads=1, shared=200_000)
        with fails_with(INVALID_VALUE, "cannot be"):
            call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED, 228 * 1024)
        call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED, 200_000)
        gpu.launch(kernel, address, 49_999, threads=1, shared=200_000)
        assert gpu.download(address, 1)[0] == -5

    def test_order_of_blocks_and_warps_varies(self, gpu, run):
        tickets = gpu.allocate(7 * 256 * 4)
        block_orders, warp_orders = set(), set()
        for _ in range(8):
            run("take_tickets", gpu.upload(np.zeros(1, np.uint32)), tickets, grid=(7, 1))
            taken = gpu.download(tickets, (7, 8, 32))
            assert sorted(taken.flat) == list(range(taken.size))
            block_orders.add(tuple(taken[:, 0, 0].argsort()))
            warp_orders.add(tuple(taken[0, :, 0].argsort()))
        assert len(block_orders) > 2
        assert len(warp_orders) > 2

    def test_shuffle_from_an_ended_lane_gives_poison(self, gpu, run):
        address = gpu.allocate(20 * 4)
        run("shuffle_after_exit", address, threads=32)
        assert gpu.download(address, 20).tolist() == [*range(1, 20), -1]

    @pytest.mark.parametrize(
        ("name", "violation"),
        [("split_barrier", "divergent barrier"), ("lonely_shuffle", "deadlock")],
    )
    def test_threads_that_cannot_meet(self, run, name, violation):
        with fails_with(LAUNCH_FAILED, violation):
            run(name)

    @pytest.mark.parametrize("offset", [-1, 1])
    def test_overrun_by_one_element_is_sticky(self, gpu, run, offset):
        with fails_with(ILLEGAL_ADDRESS, "out of bounds"):
            run("increment", gpu.allocate(5 * 4), offset, threads=5)
        with fails_with(ILLEGAL_ADDRESS):
            gpu.allocate(4)

    def test_pointer_of_the_other_device(self, gpu, other_gpu, run):
        other_gpu.make_current()
        foreign = other_gpu.allocate(4)
        gpu.make_current()
        with fails_with(INVALID_VALUE, "is device 1's memory"):
            gpu.download(foreign, 1)
        with fails_with(ILLEGAL_ADDRESS, "is device 1's memory"):
            run("increment", foreign, 0, threads=1)

    def test_pointer_to_host_memory(self, run):
        x = np.zeros(1, np.int32)
        with fails_with(ILLEGAL_ADDRESS, "is not device 0's memory"):
            run("increment", x.ctypes.data, 0, threads=1)
        assert x[0] == 0

    @pytest.mark.parametrize(("to", "source"), [(8, 32), (0, 40)])
    def test_misaligned_vector(self, gpu, run, to, source):
        address = gpu.allocate(64)
        run("copy_pair", address, address + 32, threads=1)
        with fails_with(MISALIGNED_ADDRESS, "misaligned"):
            run("copy_pair", address + to, address + source, threads=1)

    def test_division_by_zero_does_not_crash_the_process(self, gpu, run):
        with fails_with(LAUNCH_FAILED, "division by zero"):
            run("divide", gpu.allocate(4), 0, threads=1)

    @pytest.mark.parametrize(
        ("sizes", "violation"),
        [
            ({"grid": (0, 1)}, "grid of 0 x 1"),
            ({"grid": (1, 65536)}, "grid of 1 x 65536"),
            ({"grid": (2**31, 1)}, "grid of 2147483648"),
            ({"threads": 0}, "block of 0"),
            ({"threads": 257}, "takes 1 to 256 threads"),
        ],
    )
    def test_launch_limits(self, run, sizes, violation):
        with fails_with(INVALID_VALUE, violation):
            run("increment", 0, 0, **sizes)

    def test_parameter_limit(self, run):
        with fails_with(INVALID_VALUE, "more than 4096 bytes"):
            run("take_huge", 0)


class TestCompiler:
    def test_error_comes_with_a_log(self):
        with pytest.raises(CallError) as caught:
            compile_source("int x = undeclared_name;")
        assert "undeclared_name" in caught.value.__notes__[0]

    def test_products_are_not_contracted(self, gpu, run):
        x = np.array([1 + 2**-13, 1 - 2**-13, -1], np.float32)
        address = gpu.upload(x)
        run("multiply_add", address, threads=1)
        assert gpu.download(address, 1, np.float32)[0] == 0

    def test_leaving_contraction_on_is_refused(self):
        with fails_with(5, "--fmad=false"):
            compile_source("", options=["--gpu-architecture=sm_90"])

    def test_bad_images_are_refused(self, gpu, image):
        for damaged in (b"garbage", image[:-1] + bytes([image[-1] ^ 1])):
            with fails_with(200):
                gpu.load(damaged, "sum")
        foreign = compile_source(SOURCE, HEADERS, ["--gpu-architecture=sm_80", "--fmad=false"])
        with fails_with(209):
            gpu.load(foreign, "sum")
        with fails_with(500):
            gpu.load(image, "absent")

    def test_pathfinder_finds_the_stand_in(self):
        from cuda import pathfinder

        for name, library in vars(standin.install()).items():
            assert pathfinder.load_nvidia_dynamic_lib(name).abs_path == library._name


class TestStreams:
    def test_download_to_pinned_memory_needs_a_wait(self, gpu):
        pinned = gpu.pin(4)
        call("cuMemcpyDtoHAsync_v2", pinned, gpu.upload(np.ones(4, np.uint8)), 4, gpu.stream)
        assert (pinned == standin.POISON).all()
        gpu.synchronize()
        assert (pinned == 1).all()

    def test_only_pinned_sources_are_read_late(self, gpu):
        for source, expected in [(gpu.pin(4), 2), (np.empty(4, np.uint8), 1)]:
            source[:] = 1
            address = gpu.upload(source)
            source[:] = 2
            assert (gpu.download(address, 4, np.uint8) == expected).all()

    def test_event_runs_only_what_came_before_it(self, gpu):
        pinned = gpu.pin(2)
        address = gpu.upload(np.ones(1, np.uint8))
        call("cuMemcpyDtoHAsync_v2", pinned, address, 1, gpu.stream)
        event = gpu.record_event()
        call("cuMemcpyDtoHAsync_v2", pinned[1:], address, 1, gpu.stream)
        with fails_with(NOT_READY):
            call("cuEventQuery", event)
        call("cuEventQuery", event)
        assert pinned.tolist() == [1, standin.POISON]

    @pytest.mark.parametrize("waits", [True, False])
    def test_second_stream_needs_an_event(self, gpu, waits):
        address = gpu.allocate(4)
        fill(gpu, address, 0, 4)
        event = gpu.record_event()
        gpu.stream = gpu.new_stream()
        if waits:
            call("cuStreamWaitEvent", gpu.stream, event, 0)
        assert gpu.download(address, 1)[0] == (0 if waits else -1)

    def test_contexts_are_per_thread_and_per_device(self, gpu, other_gpu):
        with ThreadPoolExecutor(1) as executor, fails_with(INVALID_CONTEXT, "no current context"):
            executor.submit(gpu.synchronize).result()
        with fails_with(INVALID_HANDLE, "belongs to device 1"):
            other_gpu.synchronize()

    def test_destroyed_handle(self, gpu):
        event = create("cuEventCreate", 0)
        call("cuEventDestroy_v2", event)
        gpu.record_event()
        with fails_with(INVALID_HANDLE, "not a live event"):
            call("cuEventQuery", event)

    def test_threads_share_the_driver(self, gpu, image):
        increment = gpu.load(image, "increment")

        def count_up(address):
            gpu.make_current()
            for _ in range(20):
                gpu.launch(increment, address, 0, threads=1)
                gpu.synchronize()

        address = gpu.upload(np.zeros(1, np.int32))
        with ThreadPoolExecutor(8) as executor:
            list(executor.map(count_up, [address] * 8))
        assert gpu.download(address, 1)[0] == 160

    def test_forked_child_is_refused(self):
        result = run_python("""
import os
from standin.client import CallError, Gpu
gpu = Gpu(0)
if os.fork() == 0:
    try:
        gpu.allocate(4)
    except CallError as error:
        os._exit(error.code)
    os._exit(0)
print(os.waitstatus_to_exitcode(os.wait()[1]), gpu.allocate(4) != 0)
""")
        assert result.stdout.split() == ["3", "True"], result.stderr


class TestMemory:
    def test_new_memory_is_poisoned(self, gpu):
        assert np.isnan(gpu.download(gpu.allocate(80), 10, np.float64)).all()

    def test_copy_past_the_end(self, gpu):
        with fails_with(INVALID_VALUE, "out of bounds"):
            gpu.download(gpu.allocate(7), 2)

    def test_device_address_is_no_host_pointer(self):
        result = run_python("""
import ctypes, numpy, resource
from standin.client import Gpu
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
gpu = Gpu(0)
address = gpu.upload(numpy.ones(1))
print(gpu.download(address, 1, float)[0], flush=True)
ctypes.string_at(address, 1)
""")
        assert result.stdout == "1.0\n"
        assert result.returncode == -signal.SIGSEGV or "SEGV" in result.stderr

    def test_only_memory_in_use_takes_address_space(self):
        result = run_python("""
import resource
from pathlib import Path
from standin.client import Gpu, call, create
def mapped_bytes():
    return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
gpu, before, addresses = Gpu(0), mapped_bytes(), set()
for _ in range(40):
    address = create("cuMemAlloc_v2", 4 << 20)
    gpu.download(address, 1)
    call("cuMemFree_v2", address)
    addresses.add(address)
assert len(addresses) == 40, "a freed address came back"
assert mapped_bytes() - before < 100 << 20
""")
        assert result.returncode == 0, result.stderr

    def test_use_after_free_and_double_free(self, gpu):
        address = create("cuMemAllocFromPoolAsync", 4, gpu.new_pool(), gpu.stream)
        call("cuMemFreeAsync", address, gpu.stream)
        with fails_with(INVALID_VALUE, "is freed"):
            fill(gpu, address, 0, 4)
        gpu.synchronize()
        with fails_with(INVALID_VALUE, "is freed"):
            call("cuMemFreeAsync", address, gpu.stream)

    def test_use_that_may_precede_the_allocation(self, gpu):
        address = gpu.own("cuMemFree_v2", "cuMemAllocFromPoolAsync", 4, gpu.new_pool(), gpu.stream)
        gpu.stream = gpu.new_stream()
        with fails_with(ILLEGAL_ADDRESS, "not ordered after its allocation"):
            gpu.download(address, 1)

    def test_use_that_may_follow_the_free(self, gpu):
        address = create("cuMemAllocFromPoolAsync", 4, gpu.new_pool(), gpu.stream)
        gpu.synchronize()
        second = gpu.new_stream()
        fill(gpu, address, 0, 4, second)
        call("cuMemFreeAsync", address, gpu.stream)
        with fails_with(ILLEGAL_ADDRESS, "not ordered before the memory is freed"):
            call("cuStreamSynchronize", second)

    def test_pool_holds_memory_until_its_frees_have_run(self, gpu):
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
        assert total.value == standin.DEVICE_BYTES
        size = free.value // 2 + MIB
        pool = gpu.new_pool()
        for _ in range(2):
            address = create("cuMemAllocFromPoolAsync", size, pool, gpu.stream)
            call("cuMemFreeAsync", address, gpu.stream)
        call("cuMemPoolTrimTo", pool, 0)
        with fails_with(OUT_OF_MEMORY):
            gpu.allocate(size)
        gpu.synchronize()
        gpu.allocate(size)


class TestControls:
    def test_nth_call_fails_and_is_counted(self, gpu):
        before = standin.calls("cuMemAlloc")
        with standin.failing("cuMemAlloc", nth=2) as outcome:
            gpu.allocate(4)
            gpu.synchronize()
            with fails_with(OUT_OF_MEMORY):
                gpu.allocate(4)
            gpu.allocate(4)
        assert outcome.count == 1
        assert standin.calls("cuMemAlloc") == before + 3

    def test_planned_sticky_error(self, gpu):
        standin.fail(error=LAUNCH_FAILED)
        for _ in range(2):
            with fails_with(LAUNCH_FAILED):
                gpu.synchronize()
        standin.reset()
        gpu.synchronize()

    def test_live_objects_are_counted(self, gpu):
        before = standin.live()
        gpu.allocate(100)
        gpu.pin(30)
        gpu.record_event()
        grown = {name: count - before[name] for name, count in standin.live().items()}
        assert (grown["allocations"], grown["bytes"]) == (1, 100)
        assert (grown["pinned_allocations"], grown["pinned_bytes"]) == (1, 30)
        assert (grown["events"], grown["streams"]) == (1, 0)

    def test_held_device_finishes_nothing(self, gpu):
        event = gpu.record_event()
        waiter = threading.Thread(target=lambda: (gpu.make_current(), gpu.synchronize()))
        with standin.held():
            waiter.start()
            for _ in range(3):
                with fails_with(NOT_READY):
                    call("cuEventQuery", event)
            waiter.join(0.05)
            assert waiter.is_alive()
        waiter.join()
        standin.hold(0.01)
        call("cuEventSynchronize", gpu.record_event())

    def test_settings(self, gpu):
        previous = standin.configure(devices=1, driver_version=12040, pools=False)
        try:
            assert create("cuDeviceGetCount") == 1
            assert create("cuDriverGetVersion") == 12040
            with fails_with(801):
                gpu.new_pool()
        finally:
            standin.configure(**previous)

    def test_assert_clean_finds_faults_in_work_that_nothing_waited_for(self, gpu, image):
        gpu.launch(gpu.load(image, "increment"), gpu.allocate(4), 1, threads=1)
        with pytest.raises(AssertionError, match=r"increment, block \(0, 0, 0\), thread 0"):
            standin.assert_clean()


class TestBlas:
    TYPES = (("f2", 2, 68), ("f4", 0, 68), ("f8", 1, 70), ("c8", 4, 68), ("c16", 5, 70))
    ONE, ZERO = np.ones(1), np.zeros(1)

    @pytest.fixture
    def handle(self, gpu):
        handle = gpu.own("cublasDestroy_v2", "cublasCreate_v2")
        call("cublasSetStream_v2", handle, gpu.stream)
        return handle

    def gemv(self, handle, a, x, y, lda=3, incx=1):
        call("cublasDgemv_v2_64", handle, 0, 3, 2, self.ONE, a, lda, x, incx, self.ZERO, y, 1)

    @pytest.mark.parametrize(("dtype", "element", "compute"), TYPES)
    def test_batched_product_ignores_the_old_result(self, gpu, handle, dtype, element, compute):
        unit = 1 + 2j if dtype[0] == "c" else 0.5
        a = (np.arange(24).reshape(2, 3, 4) * unit).astype(dtype)
        b = (np.arange(20).reshape(5, 4) - unit).astype(dtype)
        want = b @ a.mT
        c = gpu.allocate(want.nbytes)
        one, zero = np.array([[1], [0]], np.promote_types(dtype, "f4"))
        call("cublasSetMathMode", handle, 16)
        operands = gpu.upload(a), element, 4, 12, gpu.upload(b), element, 4, 0
        result = c, element, 3, 15, 2, compute, -1
        call("cublasGemmStridedBatchedEx_64", handle, 1, 0, 3, 5, 4, one, *operands, zero, *result)
        assert (gpu.download(c, want.shape, dtype) == want).all()

    def test_negative_increment(self, gpu, handle):
        a, x, y = np.arange(6.0).reshape(2, 3), np.array([1.0, 10.0]), gpu.allocate(24)
        self.gemv(handle, gpu.upload(a), gpu.upload(x), y, incx=-1)
        assert (gpu.download(y, 3, float) == x[::-1] @ a).all()

    def test_result_that_overlaps_an_operand_is_wrong(self, gpu, handle):
        x = gpu.upload(np.ones(3))
        self.gemv(handle, gpu.upload(np.ones(6)), x, x)
        assert np.isnan(gpu.download(x, 3, float)).all()

    @pytest.mark.parametrize(
        ("changes", "violation"),
        [
            ({"lda": 2}, "the leading dimension of A is 2"),
            ({"lda": 4}, "A (56 bytes"),
            ({"incx": 2}, "x (24 bytes"),
            ({"incx": 0}, "the increment of x is 0"),
        ],
    )
    def test_argument_rules(self, gpu, handle, changes, violation):
        with fails_with(BLAS_INVALID_VALUE, violation):
            self.gemv(handle, gpu.allocate(48), gpu.allocate(16), gpu.allocate(24), **changes)

    def test_other_device(self, gpu, other_gpu, handle):
        other_gpu.make_current()
        operands = [other_gpu.allocate(48) for _ in range(3)]
        with fails_with(1, "belongs to device 0"):
            self.gemv(handle, *operands)
        gpu.make_current()
        with fails_with(BLAS_INVALID_VALUE, "is device 1's memory"):
            self.gemv(handle, *operands)

    def test_workspace_and_math_mode(self, gpu, handle):
        workspace = gpu.allocate(1024)
        with fails_with(BLAS_INVALID_VALUE, "not aligned"):
            call("cublasSetWorkspace_v2", handle, workspace + 128, 256)
        with fails_with(BLAS_INVALID_VALUE, "not of full precision"):
            call("cublasSetMathMode", handle, 3)
        call("cublasSetWorkspace_v2", handle, workspace, 1024)
        call("cublasSetStream_v2", handle, gpu.stream)
        self.gemv(handle, gpu.allocate(48), gpu.allocate(16), gpu.allocate(24))
        assert "discarded the workspace" in standin.take_violations()[0]


def end_capture(stream):
    graph = ctypes.c_uint64()
    call("cuStreamEndCapture", stream, ctypes.byref(graph))
    return graph.value


def add_fill(gpu, graph, address, value, needs=()):
    call("cuStreamBeginCapture_v2", gpu.stream, RELAXED)
    call("cuMemsetD8Async", address, value, 1, gpu.stream)
    child = end_capture(gpu.stream)
    node = create("cuGraphAddChildGraphNode", graph, np.array(needs, np.uint64), len(needs), child)
    call("cuGraphDestroy", child)
    return node


@pytest.mark.parametrize(("has_edge", "outcomes"), [(True, {2}), (False, {1, 2})])
def test_only_edges_order_the_nodes(gpu, has_edge, outcomes):
    cell = gpu.upload(np.zeros(1, np.uint8))
    graph = gpu.own("cuGraphDestroy", "cuGraphCreate", 0)
    first = add_fill(gpu, graph, cell, 1)
    add_fill(gpu, graph, cell, 2, [first] if has_edge else [])
    executable = gpu.own("cuGraphExecDestroy", "cuGraphInstantiateWithFlags", graph, 0)
    assert gpu.download(cell, 1, np.uint8) == 0
    seen = set()
    for _ in range(40):
        call("cuGraphLaunch", executable, gpu.stream)
        seen.add(gpu.download(cell, 1, np.uint8).item())
    assert seen == outcomes


def test_an_edge_may_not_repeat(gpu):
    graph = gpu.own("cuGraphDestroy", "cuGraphCreate", 0)
    first = create("cuGraphAddEmptyNode", graph, None, 0)
    with pytest.raises(CallError):
        create("cuGraphAddEmptyNode", graph, np.array([first, first], np.uint64), 2)
    assert "repeats" in standin.take_violations()[0]


MISUSES = {
    "wait": lambda device, _: call("cuStreamSynchronize", device.stream),
    "poll": lambda device, _: call("cuStreamQuery", device.stream),
    "device_wait": lambda *_: call("cuCtxSynchronize"),
    "free": lambda device, cell: call("cuMemFreeAsync", cell, device.stream),
    "allocation": lambda device, _: create(
        "cuMemAllocFromPoolAsync", 8, device.new_pool(), device.stream
    ),
    "pageable_copy": lambda device, cell: device.download(cell, 1),
}


@pytest.mark.parametrize("misuse", MISUSES)
def test_a_misuse_breaks_the_capture(gpu, misuse):
    cell = gpu.allocate(4)
    call("cuStreamBeginCapture_v2", gpu.stream, RELAXED)
    with pytest.raises(CallError):
        MISUSES[misuse](gpu, cell)
    with pytest.raises(CallError) as ending:
        end_capture(gpu.stream)
    assert ending.value.code == CAPTURE_INVALIDATED
    assert "capture" in standin.take_violations()[0]
    gpu.synchronize()


def test_a_blocking_stream_cannot_be_captured(gpu):
    for stream in (0, gpu.own("cuStreamDestroy_v2", "cuStreamCreate", 0)):
        with pytest.raises(CallError):
            call("cuStreamBeginCapture_v2", stream, RELAXED)
        assert "non-blocking" in standin.take_violations()[0]
