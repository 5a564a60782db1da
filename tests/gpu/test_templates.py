"""Windows, counts, compaction and ranks, at sizes where a GPU takes their own kernels."""

import contextlib

import numpy as np
import pytest
from support import ON_STANDIN, assert_close, assert_same, sample

import gpuarr as ga

pytestmark = [pytest.mark.standin, pytest.mark.on_device]

LONG = 2**16 + 77


def each(name, sampled, others):
    """The stand-in is slow to compile, so it takes only a sample."""
    return pytest.mark.parametrize(name, sampled + ([] if ON_STANDIN else others), ids=str)


@contextlib.contextmanager
def launching(kernel, is_expected=True):
    with ga.profile() as profile:
        yield
    is_launched = kernel in [launch.name for launch in profile.launches]
    assert is_launched == (is_expected and ga.default_device().kind == "cuda")


def varied(shape, dtype):
    """Values all over a dtype's range, and runs of equal ones."""
    random = np.random.default_rng(1)
    if np.dtype(dtype).kind == "f":
        values = (random.normal(size=shape) * 10.0 ** random.integers(-3, 4, shape)).astype(dtype)
    else:
        values = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)
    values[..., ::7] = values[..., :1]
    return values


# ---- Windows ----


@each("dtype", ["f8", "c8", "i2"], ["f2", "f4", "c16", "u1", "i4", "i8"])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_windows(dtype, mode):
    signal, taps = (sample(n, "i8", n).astype(dtype) for n in (2700, 530))
    if taps.dtype.kind == "c":
        signal, taps = signal + 1j * signal[::-1], taps - 2j
    with launching("windows::correlate"):
        for name in "convolve", "correlate":
            got = getattr(ga, name)(ga.array(signal), ga.array(taps), mode)
            assert_same(got + 0, getattr(np, name)(signal, taps, mode) + 0)


@pytest.mark.parametrize(
    "lengths", [(66_000, 16), (1153, 1153), (5000, 243), (1000, 1300)], ids=str
)
def test_an_infinity_spoils_only_the_windows_that_meet_it(lengths):
    signal, taps = (abs(sample(n, "i8", n)) + 1.0 for n in lengths)
    signal[len(signal) // 2], taps[3] = np.inf, np.inf
    with launching("windows::correlate"):
        assert_same(ga.convolve(ga.array(signal), ga.array(taps)), np.convolve(signal, taps))


@pytest.mark.gpu
def test_long_windows_are_summed_about_as_well_as_by_numpy():
    signal, taps = (abs(sample(n, "f4", n)) for n in (2600, 2001))
    exact = np.convolve(signal.astype("f8"), taps.astype("f8"), "valid")
    ours = ga.convolve(ga.array(signal), ga.array(taps), "valid").get()
    assert abs(ours / exact - 1).mean() < np.finfo("f4").eps


@pytest.fixture
def on_tensor_cores(monkeypatch):
    """As if there were windows enough to fill the GPU."""
    if ga.default_device().compute_capability != "90":
        pytest.skip("needs compute capability 9.0")
    monkeypatch.setattr("gpuarr._math._convolution._BLOCKS_PER_MULTIPROCESSOR", 0)
    with launching("toeplitz::correlate"):
        yield


@pytest.mark.usefixtures("on_tensor_cores")
@each(
    "case",
    [(1500, 1018, "same"), (3301, 505, "valid")],
    [(1500, 1017, "full"), (70_001, 400, "full"), (5000, 4999, "same"), (9000, 2049, "valid")],
)
def test_long_windows_on_tensor_cores(case):
    signal, taps = (sample(n, "i8", n).astype("f8") for n in case[:2])
    got = ga.correlate(ga.array(signal), ga.array(taps), case[2])
    assert_same(got + 0, np.correlate(signal, taps, case[2]) + 0)


@pytest.mark.usefixtures("on_tensor_cores")
@pytest.mark.parametrize(("operand", "value"), [(0, np.inf), (0, np.nan), (1, -np.inf)])
def test_tensor_cores_spoil_only_the_windows_that_meet_a_value(operand, value):
    arrays = [abs(sample(n, "i8", n)) + 1.0 for n in (2100, 450)]
    arrays[operand][len(arrays[operand]) // 2 + 3] = value
    assert_same(ga.convolve(*map(ga.array, arrays)), np.convolve(*arrays))


@pytest.mark.real_gpu
@pytest.mark.usefixtures("on_tensor_cores")
def test_tensor_cores_sum_about_as_well_as_numpy():
    signal, taps = (abs(sample(n, "f8", n)) for n in (6000, 5001))
    exact = np.convolve(signal.astype("g"), taps.astype("g"), "valid")
    ours = ga.convolve(ga.array(signal), ga.array(taps), "valid").get()
    assert abs(ours / exact - 1).mean() < np.finfo("f8").eps


# ---- Counts ----


@each("dtype", ["i8", "u1"], ["i1", "u2", "i4", "u4"])
@pytest.mark.parametrize("bins", [1, 100, 8192, 8193])
def test_bincount(dtype, bins):
    numbers = np.random.default_rng(0).integers(0, min(bins, np.iinfo(dtype).max), LONG, dtype)
    with launching("counting::count", bins <= 8192):
        assert_same(ga.bincount(ga.array(numbers), None, bins), np.bincount(numbers, None, bins))


@each("dtype", ["f8", "i8"], ["f4", "u1", "i4"])
@pytest.mark.parametrize("bins", [1, 255, [-5, -5, 0, 1, 1, 2, 100, 100], [-np.inf, 0, np.inf]])
def test_histogram(dtype, bins):
    values = varied(LONG, dtype)
    edges = np.histogram_bin_edges(values, bins)
    values[: len(edges)] = edges.clip(values.min(), values.max() // 2)
    if values.dtype.kind == "f" and np.ndim(bins):
        values[-3:] = np.nan, np.inf, -np.inf
    with launching("counting::count"):
        assert_same(ga.histogram(ga.array(values), bins)[0], np.histogram(values, bins)[0])


@pytest.mark.parametrize("dtype", ["f8", "i8"])
def test_the_range_of_a_histogram_takes_one_pass(dtype):
    values = ga.wait(ga.array(sample(LONG, dtype)))
    with ga.profile() as profile:
        ga.histogram_bin_edges(values)
    assert sum(launch.bytes for launch in profile.launches) < 1.1 * values.nbytes


def test_the_last_edge_may_be_nan():
    values, edges = sample(LONG, "f8"), [0, 1, np.nan]
    assert_same(ga.histogram(ga.array(values), edges)[0], np.histogram(values, edges)[0])


# ---- Compaction ----


@each("dtype", ["f8", "?", "c16"], ["f2", "i4"])
@pytest.mark.parametrize("share", [0.0001, 0.4, 1])
def test_compaction(dtype, share):
    values = sample((3, LONG // 3), dtype)
    mask = np.random.default_rng(2).random(values.shape) < share
    bytes_ = ga.array(mask * np.uint8(6)).view(bool)
    with launching("compact"):
        assert_same(ga.array(values)[bytes_], values[mask])


@pytest.mark.parametrize("share", [0, 0.0001, 0.4, 1])
def test_positions_of_true(share):
    mask = np.random.default_rng(2).random(LONG + 1) < share
    with launching("compact", share > 0):
        assert_same(ga.flatnonzero(ga.array(mask)[1:]), np.flatnonzero(mask[1:]))


def test_compaction_reads_a_view_where_it_lies():
    values = sample(LONG + 3, "f8")
    x = ga.wait(ga.array(values))
    with launching("compact"):
        assert_same(x[3:][x[:-3] > 0], values[3:][values[:-3] > 0])


# ---- Ranks ----

SHAPES = [(9001,), (3, 4100)]


@each("dtype", ["f8", "i1"], ["f2", "f4", "u2", "i4", "i8", "u8"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_median(dtype, shape):
    values = varied(shape, dtype)
    with launching("ranks::pick"):
        assert_same(ga.median(ga.array(values), -1), np.median(values, -1))


@pytest.mark.parametrize("name", ["median", "nanmedian"])
def test_rows_with_nan_infinities_and_zeros(name):
    values = varied((5, 4100), "f8")
    values[0, 5], values[1, :3000], values[2, 100:], values[3] = -np.nan, -np.inf, np.nan, 0
    with launching("ranks::pick"):
        got = getattr(ga, name)(ga.array(values.T), axis=0)
    assert_same(got, getattr(np, name)(values, axis=1))


@pytest.mark.parametrize("q", [0.3, [0, 0.5001, 1], [[0.1, 0.2], [0.3, 0.4]]], ids=str)
def test_few_quantiles_are_selected_and_many_are_sorted(q):
    values = varied((2, 4100), "f8")
    with launching("ranks::pick", np.size(q) < 4):
        got = ga.quantile(ga.array(values), q, 1)
    assert_close(got, np.quantile(values, q, 1), ulps=2)
    assert got.flags.c_contiguous


def assert_partitioned(got, values, rank):
    ordered = np.sort(values)
    assert_same(np.sort(got[..., :rank]), ordered[..., :rank])
    assert_same(got[..., rank], ordered[..., rank])
    assert_same(np.sort(got[..., rank:]), ordered[..., rank:])


@each("dtype", ["f4"], ["f2", "f8", "i1", "u2", "i8"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("rank", [0, 2000, -1])
def test_partition(dtype, shape, rank):
    values = varied(shape, dtype)
    if values.dtype.kind == "f":
        values[..., 5:8] = np.nan
    with launching("dealing::partition"):
        assert_partitioned(ga.partition(ga.array(values), rank).get(), values, rank)
        order = ga.argpartition(ga.array(values.T), rank, axis=0).get().T
    assert_same(np.sort(order), np.indices(shape)[-1])
    assert_partitioned(np.take_along_axis(values, order, -1), values, rank)


@pytest.mark.real_gpu
def test_so_many_rows_that_each_has_one_block_and_one_warp():
    values = varied((5000, 4100), "f4")
    with launching("dealing::partition"):
        assert_partitioned(ga.partition(ga.array(values), 10).get(), values, 10)
