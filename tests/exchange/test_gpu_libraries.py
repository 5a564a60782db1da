"""Sharing memory with PyTorch, CuPy, JAX and Numba, on a real GPU.

The tests of ordering keep one side's stream busy, so that the other side would come too early.
"""

import importlib
import os
import warnings

import numpy as np
import pytest
from support import DTYPES, assert_same, sample

import gpuarr as ga

pytestmark = [
    pytest.mark.real_gpu,
    pytest.mark.filterwarnings(r"ignore:::(torch|cupy|jax|jaxlib|numba|numba_cuda|cuda)(\..*)?"),
]

SIZE = 1 << 20
BUSY_CYCLES = 200_000_000


def library(name):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pytest.importorskip(name.partition(".")[0])
        return importlib.import_module(name)


@pytest.fixture
def torch():
    module = library("torch")
    if not module.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return module


@pytest.fixture(params=["legacy", "side"])
def stream(request, torch):
    """Makes a stream PyTorch's current one, with its kernels loaded, since loading one waits."""
    chosen = torch.cuda.Stream() if request.param == "side" else torch.cuda.default_stream()
    with torch.cuda.stream(chosen):
        torch.cuda._sleep(1)
        torch.zeros(SIZE, device="cuda").fill_(1).clone()
        torch.cuda.synchronize()
        yield chosen
    torch.cuda.synchronize()


def keep_ours_busy():
    a = ga.asarray(np.ones((2048, 2048)))
    for _ in range(100):
        ga.evaluate(a @ a)


def late_result():
    """An array of twos, whose kernel will not start for a while."""
    ones = ga.asarray(np.ones(SIZE, "f4"))
    zeros = ga.wait(ones + -1)
    del zeros  # the result may get this memory
    keep_ours_busy()
    return ones + 1


def address(x):
    return x.__cuda_array_interface__["data"][0]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_torch_shares_every_dtype(torch, dtype):
    host = sample((3, 4), dtype)
    x = ga.asarray(host).T
    tensor = torch.from_dlpack(x)
    assert tensor.data_ptr() == address(x)
    back = ga.from_dlpack(tensor)
    assert address(back) == address(x)
    assert_same(back, host.T)


def test_torch_takes_empty_arrays_and_scalars(torch):
    host = sample((3, 4), "f4")
    x = ga.asarray(host)
    for key in [np.s_[:0], np.s_[0, 0]]:
        assert_same(torch.from_dlpack(x[key]).cpu().numpy(), host[key])


def test_torch_neither_aborts_on_a_reversed_view_nor_writes_to_a_copy_unawares(torch):
    x = ga.arange(4.0)[::-1]
    with pytest.raises(BufferError, match="negative strides"):
        torch.from_dlpack(x)
    with pytest.raises((TypeError, BufferError), match=r"read only|negative strides"):
        torch.as_tensor(x)
    assert torch.from_dlpack(x.copy()).tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize("take", [ga.from_dlpack, ga.asarray, lambda t: ga.zeros(1, "f4") + t])
def test_torchs_lazy_views_keep_their_sign(torch, take):
    conjugate = torch.tensor([1 + 2j], device="cuda").conj()
    assert take(conjugate).tolist() == [1 - 2j]
    assert take(conjugate.imag).tolist() == [-2]


@pytest.mark.parametrize("take", [ga.from_dlpack, ga.asarray])
def test_a_tensor_on_another_gpu_than_torchs_current_one(torch, take):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    x = take(torch.ones(2, device="cuda:1"))
    assert (x.device, x.tolist(), torch.cuda.current_device()) == ("cuda:1", [1, 1], 0)


@pytest.mark.parametrize("kind", ["own", "dlpack", "interface", "borrowed"])
def test_dropping_an_array_leaves_torchs_capture_whole(torch, stream, kind):
    make = {
        "own": lambda: ga.wait(ga.ones(SIZE)),
        "dlpack": lambda: torch.from_dlpack(ga.ones(SIZE)),
        "interface": lambda: torch.as_tensor(ga.ones(SIZE), device="cuda"),
        "borrowed": lambda: ga.from_dlpack(torch.ones(SIZE, device="cuda")),
    }
    held = [make[kind]()]
    counter = torch.zeros(1, device="cuda").add_(1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        held.clear()
        counter.add_(1)
    graph.replay()
    assert counter.item() == 2


@pytest.mark.parametrize("protocol", ["dlpack", "interface"])
def test_torch_waits_for_our_work(torch, stream, protocol):
    x = late_result()
    tensor = torch.from_dlpack(x) if protocol == "dlpack" else torch.as_tensor(x, device="cuda")
    assert (tensor.clone().cpu().numpy() == 2).all()


@pytest.mark.parametrize("take", [ga.from_dlpack, ga.asarray], ids=["dlpack", "interface"])
def test_we_wait_for_torchs_work(torch, stream, take):
    tensor = torch.zeros(SIZE, device="cuda")
    torch.cuda._sleep(BUSY_CYCLES)
    tensor.fill_(3)
    assert (take(tensor).get() == 3).all()


@pytest.mark.parametrize("size", [8, SIZE])
def test_later_writes_on_the_default_stream_are_seen_both_ways(torch, size):
    x = ga.zeros(size, "f4")
    tensor = torch.from_dlpack(x)
    for value in (1, 2):  # the first round loads the kernels
        torch.cuda._sleep(BUSY_CYCLES)
        tensor.fill_(value)
        assert (x.get() == value).all()
        keep_ours_busy()
        x += 5
        assert (tensor.cpu().numpy() == value + 5).all()


@pytest.mark.parametrize("trims", [False, True])
@pytest.mark.parametrize("protocol", ["dlpack", "interface"])
def test_we_do_not_reuse_memory_that_torch_is_still_to_read(torch, stream, protocol, trims):
    ga.wait(ga.full(SIZE, 9, "f4"))
    x = ga.full(SIZE, 1, "f4")
    tensor = torch.from_dlpack(x) if protocol == "dlpack" else torch.as_tensor(x, device="cuda")
    torch.cuda._sleep(BUSY_CYCLES)
    copy = tensor.clone()
    del tensor, x
    if trims:
        ga.free_memory()
        assert stream.query()
    ga.wait([ga.full(SIZE, 9, "f4") for _ in range(4)])
    assert (copy.cpu().numpy() == 1).all()


def test_torch_does_not_reuse_memory_that_we_are_still_to_read(torch, stream):
    for _ in range(2):  # the first round loads the kernels
        tensor = torch.ones(SIZE, device="cuda")
        keep_ours_busy()
        result = ga.from_dlpack(tensor) + 1
        del tensor
        others = [torch.empty(SIZE, device="cuda").fill_(9) for _ in range(4)]
        assert (result.get() == 2).all()
        del others


@pytest.mark.parametrize("protocol", ["dlpack", "interface"])
def test_cupy(protocol):
    cupy = library("cupy")
    give, take = (
        (cupy.from_dlpack, ga.from_dlpack) if protocol == "dlpack" else (cupy.asarray, ga.asarray)
    )
    with cupy.cuda.Stream(non_blocking=True):
        x = late_result()
        theirs = give(x)
        assert theirs.data.ptr == address(x)
        theirs += cupy.arange(SIZE, dtype="f4")
        want = np.arange(SIZE, dtype="f4") + 2
        assert_same(take(theirs[::-1]), want[::-1])
        assert_same(x + theirs, want * 2)
        assert isinstance(x + theirs, ga.ndarray)
        ga.synchronize()


def test_cupy_writes_through_a_reversed_view():
    cupy = library("cupy")
    x = ga.zeros(3)
    cupy.asarray(x[::-1])[0] = 7
    assert x.tolist() == [0, 0, 7]


def test_jax():
    jnp = library("jax.numpy")
    if jnp.zeros(1).device.platform != "gpu":
        pytest.skip("this JAX has no CUDA")
    x = late_result()
    theirs = jnp.from_dlpack(x)
    assert (np.asarray(theirs * 2) == 4).all()
    assert theirs.unsafe_buffer_pointer() == address(x)
    result = theirs + 1
    for ours in (ga.from_dlpack(result), ga.asarray(result)):
        assert (ours.get() == 3).all()
        assert address(ours) == result.unsafe_buffer_pointer()
        assert not ours._writeable


@pytest.fixture
def cuda(monkeypatch):
    # numba-cuda 0.30 registers this name before it compiles anything, and NumPy 2.5 has dropped it.
    if not hasattr(np, "row_stack"):
        monkeypatch.setattr(np, "row_stack", lambda tup: np.vstack(tup), raising=False)
    return library("numba.cuda")


def test_a_numba_kernel_writes_to_our_array(cuda):

    @cuda.jit
    def increment(array):
        i = cuda.grid(1)
        if i < array.size:
            array[i] += 1

    x = late_result()
    increment[SIZE // 256, 256](x)
    assert (x.get() == 3).all()


def test_numba_arrays_share_memory_both_ways(cuda):
    assert (cuda.as_cuda_array(late_result()).copy_to_host() == 2).all()
    theirs = cuda.to_device(np.zeros(SIZE, "f4"))
    ga.asarray(theirs)[...] = late_result()
    assert (theirs.copy_to_host() == 2).all()
