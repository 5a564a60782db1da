"""ga.pairwise on arrays: values, accuracy, memory, passes over the input, and several devices."""

import threading

import numpy as np
import pytest
from pairwise_checks import Sliceable, assert_near, gaussian, stop_after, two_devices, vectors
from support import ON_STANDIN, assert_same, counted

import gpuarr as ga
from gpuarr._runtime._memory import parse_size
from gpuarr.pairwise import _planning, _sources, distances, gram

if ON_STANDIN:
    import standin

scipy_distance = pytest.importorskip("scipy.spatial.distance")

METRICS = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine"]

# Rows of x and y, their length, and a limit.
LAYOUTS = {
    "one block": (9, 7, 40, None),
    "short vectors": (30, 21, 3, 9_000),
    "panels": (40, 33, 20, 14_000),
    "one split tile": (6, 5, 1500, 30_000),
    "split tiles": (14, 12, 700, 7_000),
}


def reference(x, y, metric):
    x = x.astype(np.float64)
    if y is None:
        return scipy_distance.squareform(scipy_distance.pdist(x, metric))
    return scipy_distance.cdist(x, y.astype(np.float64), metric)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("metric", METRICS)
def test_distances_match_scipy_within_the_limit(metric, layout):
    m, n, length, limit = LAYOUTS[layout]
    x, y = vectors(m, length, "f4"), vectors(n, length, "f4", seed=1)
    with counted() as growth:
        both, own = (distances(x, other, metric, memory_limit=limit) for other in (y, None))
    assert growth["peak_bytes"] <= (limit or np.inf)
    assert growth["bytes_in_use"] == 0
    assert type(both) is np.ndarray and both.dtype == np.float32
    assert_near(both, reference(x, y, metric))
    assert_near(own, reference(x, None, metric))
    assert_same(own, own.T)


@pytest.mark.real_gpu
@pytest.mark.parametrize(("count", "length"), [(1500, 20_000), (5000, 100)])
@pytest.mark.parametrize("metric", METRICS)
def test_large_blocks_on_a_gpu(metric, count, length):
    x = np.random.default_rng(0).random((count, length), np.float32)
    x[-1] = x[0]
    x[5, 7] = np.nan
    with counted() as growth:
        got = distances(x, metric=metric, memory_limit=10**8)
    assert growth["peak_bytes"] <= 10**8
    assert_same(got, got.T)
    rows = [0, 5, *range(7, count - 1, 97)]
    assert_near(got[np.ix_(rows, rows)], reference(x[rows], None, metric))
    assert got[0, -1] <= (1e-13 if metric == "cosine" else 0)


@pytest.mark.parametrize(
    ("kernel", "theirs", "parameters"),
    [
        ("gaussian", "rbf", {}),
        ("gaussian", "rbf", {"gamma": 0.001}),
        ("laplacian", "laplacian", {}),
        ("linear", "linear", {}),
        ("polynomial", "polynomial", {}),
        ("polynomial", "polynomial", {"gamma": 0.5, "degree": 2, "coef0": -3}),
    ],
)
def test_kernels_match_scikit_learn(kernel, theirs, parameters):
    pairwise = pytest.importorskip("sklearn.metrics.pairwise")
    x = vectors(11, 300)
    for y in vectors(8, 300, seed=1), None:
        got = gram(x, y, kernel, memory_limit=20_000, **parameters)
        assert_near(got, pairwise.pairwise_kernels(x, y, theirs, **parameters))
    assert_same(got, got.T)


@pytest.mark.parametrize("metric", METRICS)
def test_gaussian_of_another_metric(metric):
    x = vectors(7, 30) / 5
    got = gram(x, gamma=0.01, metric=metric)
    assert_near(got, np.exp(-0.01 * reference(x, None, metric) ** 2))


def test_kernel_function_gets_whole_rows_within_the_limit():
    def intersection(a, b):
        assert isinstance(a, ga.ndarray) and a.shape[1] == b.shape[1] == 50
        return ga.minimum(a[:, None], b[None]).sum(axis=2)

    x = vectors(25, 50, "i1")
    for y in x[:9], None:
        with counted() as growth:
            got = gram(x, y, intersection, memory_limit=20_000)
        assert growth["peak_bytes"] <= 20_000
        assert_near(got, np.minimum(x[:, None], x if y is None else y).sum(axis=2, dtype="f8"))


@pytest.mark.parametrize("limit", [None, pytest.param(9_000, marks=pytest.mark.standin)])
@pytest.mark.parametrize("width", [3, 1024])
def test_a_kernel_function_need_not_be_symmetric(limit, width, monkeypatch):
    def far_apart(a, b):
        return (a @ b.T) * (1 + (a[:, :1] - b[:, 0] > 15))

    monkeypatch.setattr(_planning, "_width", lambda rows, columns: min(columns, width))
    x = np.column_stack([np.arange(20), abs(vectors(20, 9))])
    with counted() as growth:
        assert_near(gram(x, kernel=far_apart, memory_limit=limit), far_apart(x, x))
    assert growth["peak_bytes"] <= (limit or np.inf)


def test_slices_that_are_not_what_the_input_declares():
    with pytest.raises(TypeError, match="x would lose its mask"):
        gram(Sliceable(np.ma.masked_equal(np.eye(3), 1)))
    scaled = Sliceable(vectors(3, 4))
    scaled.dtype = np.dtype("i2")
    with pytest.raises(TypeError, match="dtype int16, but its slices have float64"):
        gram(scaled)


def test_bad_kernel_functions():
    def overwrite(a, b):
        a *= 2

    x = ga.asarray(vectors(4, 6))
    with pytest.raises(ValueError, match=r"must return shape \(4, 4\).*not \(4, 6\)"):
        gram(x, kernel=lambda a, b: a * b)
    with pytest.raises(TypeError, match="real numbers"):
        gram(x, kernel=lambda a, b: a @ b.T * 1j)
    with pytest.raises(TypeError, match="lose its mask"):
        gram(x, kernel=lambda a, b: np.ma.masked_equal(np.eye(4), 1))
    with pytest.raises(ValueError, match="read-only"):
        gram(x, kernel=overwrite)


def hard_vectors(case):
    x = vectors(20, 200)
    noise = vectors(20, 200, seed=1)
    if case == "offset":
        return x + 1e8
    if case == "two near duplicates":
        x[7], x[19] = x[2] + 1e-9 * noise[0], x[3]
    elif case == "tight clusters":
        x = x[np.arange(20) % 2] * 1e8 + noise * 1e-3
    elif case == "not finite":
        x[1, 5], x[2, 150], x[3, 150], x[4, 0] = np.nan, np.inf, np.inf, -np.inf
    elif case == "huge":
        x[:2] = 1e160
        x[1, 0] *= 1 + 1e-15
    return x


@pytest.mark.parametrize("limit", [None, 60_000])
@pytest.mark.parametrize(
    "case",
    [
        "offset",
        pytest.param("two near duplicates", marks=pytest.mark.standin),
        "tight clusters",
        "not finite",
        "huge",
    ],
)
def test_distances_stay_right_where_the_expansion_cancels(case, limit):
    x = hard_vectors(case)
    for y in x[::-1], None:
        with counted() as growth:
            got = distances(x, y, memory_limit=limit)
        assert growth["peak_bytes"] <= (limit or np.inf)
        assert_near(got, reference(x, y, "euclidean"), 1e-12)


def test_repairs_gather_no_copies_of_the_vectors():
    x = np.repeat(vectors(20, 2000, "f4"), 3, axis=0)
    with counted() as growth:
        got = distances(x, x, memory_limit=1_000_000)
    assert growth["peak_bytes"] <= 1_000_000
    assert_near(got, reference(x, x, "euclidean"))


@pytest.mark.parametrize("metric", ["cityblock", "chebyshev", "cosine"])
def test_nan_infinity_and_zero_vectors_as_in_scipy(metric):
    x = hard_vectors("not finite")[:7]
    x[5] = 0
    y = np.vstack([x[:6], np.full(200, np.nan)])
    assert_near(distances(x[:6], y, metric, memory_limit=9_000), reference(x[:6], y, metric))
    assert_near(distances(x, metric=metric), reference(x, None, metric))


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "i8", "u8", "f2", "f4", "f8", ">f4", ">i4"])
def test_dtypes(dtype):
    x = abs(vectors(5, 20) * 20).astype(dtype)
    for metric in "euclidean", "cityblock":
        got = distances(x, metric=metric)
        assert got.dtype == (np.float32 if dtype[-2:] in ("f2", "f4") else np.float64)
        assert_near(got, reference(x, None, metric))


def test_mixed_dtypes_and_lists():
    x, y = vectors(5, 20, "f4"), vectors(4, 20, seed=1)
    assert_near(distances(x, y), reference(x, y, "euclidean"), 1e-12)
    assert_same(distances([[0, 0], [3, 4]]), np.array([[0.0, 5], [5, 0]]))


@pytest.mark.standin
@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        Sliceable,
        lambda x: x[::-1].copy()[::-1],
        lambda x: x.repeat(2, 1)[:, ::2],
    ],
    ids=["fortran", "sliceable", "reversed", "strided"],
)
def test_host_layouts(arrange, monkeypatch):
    monkeypatch.setattr(_sources, "SLAB_BYTES", 1000)
    x = vectors(6, 300)
    assert_near(gram(arrange(x), memory_limit=20_000), gaussian(x))


def test_device_inputs_give_a_device_array_with_no_transfers():
    x, y = vectors(30, 40), vectors(9, 40, seed=1)
    on_device = ga.asarray(x)
    with counted() as growth:
        got = gram(on_device, kernel="linear", memory_limit=20_000)
    assert isinstance(got, ga.ndarray) and got.device == on_device.device
    assert growth["bytes_uploaded"] == growth["bytes_downloaded"] == 0
    assert_near(got, x @ x.T)
    mixed = gram(y, (on_device * 2)[::2])
    assert isinstance(mixed, ga.ndarray)
    assert_near(mixed, gaussian(y, 2 * x[::2]))


def test_out():
    x = vectors(12, 30, "f4")
    for out in np.zeros((12, 24), "f4")[:, ::2], ga.zeros((12, 12)), Sliceable(np.zeros((12, 12))):
        assert gram(x, out=out, memory_limit=8_000) is out
        assert_near(out[:, :], gaussian(x))


def test_no_rows():
    assert distances(np.zeros((0, 3))).shape == (0, 0)
    assert gram(ga.zeros((2, 3)), np.zeros((0, 3))).shape == (2, 0)


@pytest.mark.parametrize(
    ("count", "length", "limit", "passes"),
    [(20, 5000, 60_000, 1), (100, 30, 100_000, 1), (40, 3000, 24_000, 3), (200, 30, 60_000, 3)],
)
def test_passes_over_the_input(count, length, limit, passes):
    x = Sliceable(vectors(count, length, "f4"))
    gram(x, memory_limit=limit)
    assert count * length <= sum(x.reads) <= passes * count * length


def test_plans_cover_the_result_once_and_fit():
    rng = np.random.default_rng(0)
    for _ in range(60):
        m, n, length = (int(2 ** rng.uniform(0, power)) for power in (6, 6, 11))
        symmetric = bool(rng.integers(2))
        n = m if symmetric else n
        limit = int(2 ** rng.uniform(13, 19))
        problem = _planning.Problem(m, n, length, symmetric, 4, 8, True)
        plan = _planning.choose_plan(problem, limit)
        covered = np.zeros((m, n), int)
        for task in plan.tasks():
            for piece in plan.pieces(task.tile):
                covered[piece] += _planning.length_of(task.span)
        assert (covered[np.triu_indices(m) if symmetric else ...] == length).all()
        assert plan.peak_bytes() <= limit
        assert plan.step_count() == sum(len(list(plan.stretches(task))) for task in plan.tasks())


def test_the_least_limit_that_the_message_names_is_enough():
    x = vectors(3, 20)
    with pytest.raises(ValueError, match=r"100 B is too small.*needs [\d.]+ k?B") as caught:
        gram(x, memory_limit=100)
    least = parse_size(str(caught.value).partition("needs ")[2])
    with counted() as growth:
        assert_near(gram(x, memory_limit=least), gaussian(x))
    assert growth["peak_bytes"] <= least
    with pytest.raises(ValueError, match="too small"):
        gram(x, memory_limit=least * 0.98)


def test_progress(capsys):
    x = vectors(6, 1500)
    calls = []
    gram(x, memory_limit="30kB", progress=lambda *call: calls.append(call))
    assert len(calls) > 3
    assert calls == [(done + 1, len(calls)) for done in range(len(calls))]
    assert capsys.readouterr().err == ""
    pytest.importorskip("tqdm")
    gram(x, memory_limit="30kB", progress=True)
    assert f"{len(calls)}/{len(calls)}" in capsys.readouterr().err


@pytest.mark.standin
@pytest.mark.parametrize(("count", "length"), [(6, 1500), (24, 20)])
def test_devices_share_the_work_and_give_the_same_bits(count, length):
    devices = two_devices()
    x = vectors(count, length)
    threads = set()
    both_started = threading.Barrier(2, timeout=60)

    class Meeting(Sliceable):
        def __getitem__(self, key):
            if threading.get_ident() not in threads:
                threads.add(threading.get_ident())
                both_started.wait()
            return super().__getitem__(key)

    with counted() as growth:
        got = gram(Meeting(x), devices=devices, memory_limit=12_000)
    assert len(threads) == 2 and growth["peak_bytes"] <= 2 * 12_000
    assert_near(got, gaussian(x))
    if devices[1].kind == "cuda":
        assert_same(got, gram(x, memory_limit=12_000))
    assert_near(gram(ga.asarray(x), devices=devices[1], memory_limit=12_000), gaussian(x))


@pytest.mark.standin
@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_an_error_stops_every_device(error):
    x = Sliceable(vectors(6, 6000))
    threads = threading.active_count()
    with pytest.raises(error):
        gram(x, devices=two_devices(), memory_limit=12_000, progress=stop_after(0.1, error))
    assert threading.active_count() == threads
    assert sum(x.reads) < 6 * 6000 / 2


@pytest.mark.standin_only
def test_uploads_without_pinned_memory():
    x = vectors(3, 400_000, "f4")
    block = ga.wait(ga.empty((3, 300_000), "f4", device="cuda:1"))
    with standin.failing("cuMemHostAlloc"):
        ga._core.upload_rows(block, x[:, 5:300_005])
    assert_same(block, x[:, 5:300_005])


@pytest.mark.gpu
@pytest.mark.standin
def test_rows_cross_the_chunks_of_an_upload(tmp_path):
    x = vectors(7, 200_001, "f4")
    x.tofile(tmp_path / "raw")
    with open(tmp_path / "raw", "rb") as file:
        for source in x[:, 3:], (file.fileno(), 12, x.strides[0]):
            block = ga.wait(ga.empty((7, 199_998), "f4"))
            ga._core.upload_rows(block, source)
            assert_same(block, x[:, 3:])


X = np.ones((4, 3))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"x": X[0]}, ValueError, r"x must have 2 dimensions.*\(3,\)"),
        ({"y": X.T}, ValueError, r"equally long.*\(4, 3\) and \(3, 4\)"),
        ({"x": X[:, :0]}, ValueError, "no elements"),
        ({"y": X * 1j}, TypeError, "y must hold real numbers.*complex128"),
        ({"x": np.ma.masked_equal(X, 1)}, TypeError, "mask"),
        ({"y": "cosine"}, TypeError, "write metric='cosine'"),
        ({"y": "linear"}, TypeError, "write kernel='linear'"),
        ({"kernel": "rbf"}, ValueError, "unknown kernel 'rbf'.*gaussian"),
        ({"metric": "l1"}, ValueError, "unknown metric 'l1'.*cityblock"),
        ({"kernel": "linear", "metric": "cosine"}, ValueError, "gaussian kernel only"),
        ({"gamma": -1}, ValueError, "gamma must be at least 0"),
        ({"gamma": np.nan}, ValueError, "gamma must be finite"),
        ({"gamma": "scale"}, TypeError, "gamma must be a real number"),
        ({"devices": []}, ValueError, "devices is empty"),
        ({"devices": ["tpu"]}, ValueError, "unknown device"),
        ({"memory_limit": "lots"}, ValueError, "not a size"),
        ({"memory_limit": 0}, ValueError, "positive"),
        ({"memory_limit": True}, TypeError, "memory limit"),
        ({"progress": "yes"}, TypeError, "progress"),
        ({"out": X.T.copy()}, ValueError, r"out has shape \(3, 4\)"),
        ({"out": np.ones((4, 4), int)}, TypeError, "floating-point"),
        ({"out": np.broadcast_to(1.0, (4, 4))}, ValueError, "read-only"),
        ({"out": [[0.0] * 4] * 4}, TypeError, "array or a path"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        gram(**{"x": X, **arguments})


@pytest.mark.parametrize("xp", [np, ga])
def test_out_may_not_overlap_an_input(xp):
    x = xp.ones((4, 4))
    with pytest.raises(ValueError, match="overwrite the input x"):
        gram(x, out=x.T)
