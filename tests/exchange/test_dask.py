"""Device arrays as Dask's chunks, and pairwise matrices of Dask arrays, here and on a cluster."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from support import DTYPES, ON_STANDIN, assert_close, assert_same, counted, run_python, sample

import gpuarr as ga
from gpuarr.pairwise import _functions, distances, gram

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

from dask.sizeof import sizeof  # noqa: E402
from dask.tokenize import tokenize  # noqa: E402

HOST = sample((12, 10), "f8")
CHUNKS = (6, 5)


def assigned(d):
    d = d.copy()
    d[3:9, 2] = 5
    d[d > 3] = 0
    return d


# Each takes a Dask array and the array that it was made from.
PROGRAMS = {
    "from_array": lambda d, a: d,
    "map_blocks": lambda d, a: d.map_blocks(np.exp),
    "map_overlap": lambda d, a: d.map_overlap(lambda b: np.roll(b, 1, 0), 1, "periodic"),
    "elementwise": lambda d, a: da.where(d > 0, np.sin(d) * 2, d),
    "array_on_the_right": lambda d, a: d * a,
    "array_on_the_left": lambda d, a: a * d,
    "array_first_in_a_ufunc": lambda d, a: np.multiply(a, d),
    "row_on_the_left": lambda d, a: a[0] < d,
    "scalar_on_the_left": lambda d, a: a[0, 0] - d,
    "beside_host_chunks": lambda d, a: da.ones(d.shape, chunks=4) + a,
    "sum": lambda d, a: abs(d).sum(),
    "max": lambda d, a: d.max(axis=1),
    "mean": lambda d, a: d.mean(axis=0),
    "std": lambda d, a: d.std(),
    "nanmean": lambda d, a: da.nanmean(d, axis=0),
    "argmax": lambda d, a: d.argmax(),
    "argmin": lambda d, a: d.argmin(axis=0),
    "matmul": lambda d, a: d @ d.T,
    "matmul_array_on_the_left": lambda d, a: a @ d.T,
    "matmul_array_on_the_right": lambda d, a: d @ a[0],
    "tensordot": lambda d, a: da.tensordot(d, d, axes=(0, 0)),
    "einsum": lambda d, a: da.einsum("ij,kj->ik", d, d),
    "slices": lambda d, a: d[1:11:3, ::-1],
    "element": lambda d, a: d[7, 3],
    "listed_rows": lambda d, a: d[[1, 10, 3]],
    "assignment": lambda d, a: assigned(d),
    "concatenate": lambda d, a: da.concatenate([d, a, d]),
    "concatenate_after_host_chunks": lambda d, a: da.concatenate([da.from_array(HOST), d]),
    "stack": lambda d, a: da.stack([d, d]),
    "rechunk": lambda d, a: d.rechunk((5, 7)),
    "reshape": lambda d, a: d.reshape(2, 6, 10).T,
}

# Dask names its inputs by tokens, each of which reads back 16 bytes.
TOKEN_BYTES = 8 * 16


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.on_device
def test_chunks_stay_on_the_device(name):
    want = PROGRAMS[name](da.from_array(HOST, CHUNKS), HOST).compute()
    array = ga.asarray(HOST)
    with counted() as growth:
        result = PROGRAMS[name](da.from_array(array, CHUNKS), array)
        got = result.compute()
    if want.ndim == 0:  # Dask turns a scalar that it cuts from a foreign array into NumPy's array
        assert isinstance(got, np.ndarray if name == "element" else type(want))
    else:
        assert type(got) is ga.ndarray
        # Dask takes the type of these chunks from a scalar.
        assert name == "argmin" or type(result._meta) is ga.ndarray
    assert growth["bytes_downloaded"] <= TOKEN_BYTES
    assert_close(got, want)


def test_scalars_and_indices_mix_with_device_chunks():
    def program(d):
        corners = da.stack([d[0, 0], d[7, 3], d.sum()])
        return da.concatenate([corners, (d[0] - d.mean()) * d.argmin(axis=0), d.argmax(axis=1)])

    got, want = (program(da.from_array(x, CHUNKS)).compute() for x in (ga.asarray(HOST), HOST))
    assert_close(got, want, ulps=64)
    assert type(got) is ga.ndarray


def test_percentiles_are_those_of_host_chunks():
    got, want = (da.percentile(da.from_array(x[:, 0], 6), [30]) for x in (ga.asarray(HOST), HOST))
    assert_close(got.compute(), want.compute())


def test_a_mean_uploads_no_counts():
    chunked = da.from_array(ga.asarray(HOST), CHUNKS)
    with counted() as growth:
        ga.wait(chunked.mean(axis=0).compute())
    assert growth["bytes_uploaded"] == 0


def test_chunks_move_to_the_device_and_back():
    there = da.from_array(HOST, CHUNKS).map_blocks(ga.asarray)
    assert type(there._meta) is type(there.compute()) is ga.ndarray
    for back in (there.map_blocks(ga.asnumpy), there.to_backend("numpy")):
        assert type(back._meta) is type(back.compute()) is np.ndarray
        assert_same(back.compute(), HOST)


@pytest.mark.parametrize("gpuarr_first", [True, False])
def test_either_import_order(gpuarr_first):
    first = """
        import importlib.util, sys, gpuarr
        assert "dask" not in sys.modules
        assert importlib.util.find_spec("dask.array").loader.get_filename()
    """
    finished = run_python(
        f"""{first if gpuarr_first else ""}
        import dask.array as da, dask.sizeof, gpuarr as ga
        x = ga.zeros(1000, device="cpu")
        print(type((x + da.ones(1000)).compute()) is ga.ndarray, dask.sizeof.sizeof(x))
        print("gpuarr" in type(da.__loader__).__module__, da.__spec__.loader is da.__loader__)
        """
    )
    assert finished.stdout.split() == ["True", "8000", "False", "True"], finished.stderr


class TestMemory:
    def test_the_size_is_the_device_bytes(self):
        x = ga.zeros((30, 20), "f4")
        assert sizeof(x) == 2400
        assert sizeof(x[:0]) == 0
        assert sizeof(ga.broadcast_to(x[0], (1000, 20))) == 80

    def test_a_measured_result_lets_its_inputs_go(self):
        with counted() as growth:
            result = ga.asarray(np.ones(8192)).sum(keepdims=True)
            assert sizeof(result) == 8
        assert growth["bytes_in_use"] < 8192

    def test_pending_results_do_not_pile_up_under_the_local_scheduler(self):
        chunk = 2**20  # of 8 MB
        with counted() as growth:
            total = da.ones(40 * chunk, chunks=chunk).map_blocks(np.copy).map_blocks(ga.asarray)
            assert total.sum(split_every=40).compute(scheduler="sync") == 40 * chunk
        assert growth["peak_bytes"] <= 8 * 8 * chunk


class TestTokens:
    @pytest.mark.parametrize("dtype", DTYPES, ids=str)
    def test_every_element_counts(self, dtype):
        host = sample((3, 4), dtype)
        changed = host.copy()
        changed[2, 3] = not host[2, 3]
        assert tokenize(ga.asarray(host), ensure_deterministic=True) == tokenize(ga.asarray(host))
        assert tokenize(ga.asarray(host)) != tokenize(ga.asarray(changed))

    @pytest.mark.standin
    def test_what_tells_arrays_apart(self):
        x = ga.asarray(HOST)
        swapped = ga.asarray(HOST[[1, 0, *range(2, 12)]])
        zeros = [np.zeros(4), -np.zeros(4), np.zeros(4, "i8"), np.zeros((2, 2)), np.zeros(0)]
        arrays = [x, swapped, x[0, 0], x[0, 0, ...], x[0, 1], *map(ga.asarray, zeros)]
        arrays += [ga.asarray([1, 1j]), ga.asarray([1, 2j])]
        assert len(set(map(tokenize, arrays))) == len(arrays)

    def test_layout_and_laziness_do_not_count(self):
        x = ga.asarray(HOST)
        assert tokenize(x) == tokenize(ga.asfortranarray(x)) == tokenize(x * 1)
        assert tokenize(x[::-2]) == tokenize(ga.asarray(HOST[::-2].copy()))

    @pytest.mark.on_device
    def test_a_token_neither_downloads_nor_copies_the_array(self):
        x = ga.asarray(np.arange(2.0**16))
        with counted() as growth:
            tokenize(x)
        assert growth["bytes_downloaded"] == 16
        assert growth["peak_bytes"] < x.nbytes / 4


def euclidean(x, y):
    return np.sqrt(((x[:, None] - y[None]) ** 2).sum(axis=2))


def assert_symmetric(matrix, diagonal):
    matrix = ga.asnumpy(matrix)
    assert_same(matrix, matrix.T)
    assert (matrix.diagonal() == diagonal).all()


class TestPairwise:
    @pytest.mark.parametrize("chunks", [(5, -1), (-1, 4), (7, 3)], ids=str)
    @pytest.mark.parametrize("module", [np, ga], ids=["host", "device"])
    def test_one_input(self, module, chunks):
        x = HOST + 1e8
        result = distances(da.from_array(module.asarray(x), chunks))
        got = result.compute()
        assert type(result._meta) is type(got) is module.ndarray
        assert_close(got, euclidean(x, x), ulps=1000)
        assert_symmetric(got, 0)

    @pytest.mark.parametrize("kind", ["dask", "numpy", "device", "list", "path", "memmap"])
    def test_two_inputs(self, kind, tmp_path):
        y = sample((7, 10), "f8", seed=1)
        path = tmp_path / "y.npy"
        np.save(path, np.asfortranarray(y, ">f8"))
        other = {
            "dask": da.from_array(y, (4, 3)),
            "numpy": y,
            "device": ga.asarray(y),
            "list": y.tolist(),
            "path": path,
            "memmap": np.load(path, mmap_mode="r"),
        }[kind]
        x = da.from_array(HOST, CHUNKS)
        want = np.exp(-(euclidean(HOST, y) ** 2) / 10)
        with dask.config.set({"array.chunk-size": 400}):
            assert_close(gram(x, other).compute(), want, ulps=1000)
            assert_close(gram(other, x).compute(), want.T, ulps=1000)

    def test_parameters_reach_the_blocks_and_name_the_result(self):
        host = HOST.astype("f4")
        x = da.from_array(host, CHUNKS)
        options = [{"kernel": "polynomial", "degree": 2}, {"gamma": 0.01}, {"metric": "chebyshev"}]
        results = [gram(x, memory_limit="1MB", **chosen) for chosen in options]
        for result, got, chosen in zip(results, dask.compute(*results), options):
            assert result.dtype == np.float32
            assert_close(got, gram(host, **chosen))
        assert gram(x).name == gram(x).name

    def test_mirrored_blocks_run_once(self, monkeypatch):
        calls = []
        run = _functions._run
        result = gram(da.from_array(HOST, (4, -1)), kernel="linear")
        monkeypatch.setattr(_functions, "_run", lambda *given: calls.append(1) or run(*given))
        assert_close(result.compute(), HOST @ HOST.T)
        assert len(calls) == 6

    def test_the_symmetric_graph_has_one_layer_and_a_task_for_each_block(self):
        x = da.from_array(HOST, (1, -1))
        result = gram(x)
        assert len(result.dask.layers) == len(x.dask.layers) + 1
        assert len(result.dask) == len(x.dask) + len(HOST) ** 2
        assert result.name != gram(x, x).name

    def test_a_kernel_function_runs_late_and_need_not_be_symmetric(self):
        calls = []

        def kernel(a, b):
            calls.append(len(a) * len(b))
            return a[:, :1] - 2 * b[:, 0]

        x = da.from_array(HOST, (4, -1))
        result = gram(x, kernel=kernel)
        assert calls == []
        assert result.name != gram(x, kernel=kernel).name  # it may give other values by then
        assert_close(result.compute(), kernel(HOST, HOST))

    def test_with_query_planning(self, tmp_path):
        np.save(tmp_path / "y.npy", HOST[:5])
        finished = run_python(f"""
            import dask
            dask.config.set({{"array.query-planning": True}})
            import dask.array as da, gpuarr as ga, numpy as np
            path = {str(tmp_path / "y.npy")!r}
            host = np.load(path)
            x = da.from_array(ga.asarray(host, device="cpu"), (2, 5))
            ga.set_default_device("cpu")
            for y in None, x, host, path, np.load(path, mmap_mode="r"):
                got = (ga.pairwise.gram(x, y, "linear") + 1).compute()
                assert type(got) is ga.ndarray and np.allclose(got.get(), host @ host.T + 1)
        """)
        assert finished.returncode == 0, finished.stderr

    def test_blocks_stay_within_the_chunk_size(self):
        with dask.config.set({"array.chunk-size": "8MB"}):
            points = da.zeros((10_000, 3), chunks=-1)
            assert distances(points).chunksize == (1000, 1000)
            assert distances(points, np.zeros((10, 3))).chunksize == (10_000, 10)
            assert distances(da.zeros((100, 100_000), chunks=(-1, 1000))).chunksize == (10, 10)

    def test_no_rows(self, tmp_path):
        np.save(tmp_path / "none.npy", HOST[:0])
        x = da.from_array(HOST, CHUNKS)
        assert distances(x[:0]).compute().shape == (0, 0)
        assert distances(x, tmp_path / "none.npy").compute().shape == (12, 0)

    @pytest.mark.parametrize(
        ("call", "error", "message"),
        [
            (lambda x: gram(x, out=np.empty((12, 12))), ValueError, "out= cannot .* store"),
            (lambda x: gram(x, devices=0), ValueError, "devices= cannot .* one worker"),
            (lambda x: gram(x, progress=True), ValueError, "progress= cannot"),
            (lambda x: gram(x, memory_limit="lots"), ValueError, "not a size"),
            (lambda x: gram(x[0]), ValueError, "x must have 2 dimensions"),
            (lambda x: gram(x * 1j), TypeError, "real numbers"),
            (lambda x: gram(x, HOST[:, :3]), ValueError, r"\(12, 10\) and \(12, 3\)"),
            (lambda x: gram(x[x[:, 0] > 0]), ValueError, "compute_chunk_sizes"),
        ],
    )
    def test_bad_calls_fail_at_once(self, call, error, message):
        with pytest.raises(error, match=message):
            call(da.from_array(HOST, CHUNKS))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Two worker processes, which select the device of this one."""
    distributed = pytest.importorskip("distributed")
    load_driver = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')"]
    if ON_STANDIN and subprocess.run(load_driver, capture_output=True, check=False).returncode == 0:
        pytest.skip("a worker may load the real driver before the stand-in")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("workers")),
            memory_limit=0,
            env={"GPUARR_DEVICE": str(ga.default_device())},
            preload=["import standin\nstandin.install()"] if ON_STANDIN else [],
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.mark.standin
class TestCluster:
    def test_chunks_land_on_the_receiving_workers_device(self, client):
        # A second GPU if there is one, and else the CPU.
        here = ga.default_device()
        there = next((device for device in ga.devices() if device is not here), here)
        sender, receiver = client.nthreads()
        client.run(ga.set_default_device, str(there), workers=[receiver])
        made = client.submit(lambda: ga.asarray(HOST) * 2, workers=[sender])

        def describe(chunk):
            return str(chunk.device), chunk._is_pending, chunk.get()

        for worker, device in ((sender, here), (receiver, there)):
            seen = client.submit(describe, made, workers=[worker], pure=False).result(60)
            assert seen[:2] == (str(device), False)
            assert_same(seen[2], HOST * 2)
        assert client.nbytes([made.key], summary=False) == {made.key: HOST.nbytes}
        client.run(ga.set_default_device, None)

    def test_array_work(self, client):
        x = da.from_array(HOST, CHUNKS).map_blocks(ga.asarray)
        centred = (x - x.mean(axis=0)).rechunk((4, 10)) + ga.asarray(HOST[0])
        got = client.compute((centred @ centred.T)[::2]).result(60)
        want = HOST - HOST.mean(axis=0) + HOST[0]
        assert type(got) is ga.ndarray
        assert_close(got, (want @ want.T)[::2])

    def test_host_chunks_against_a_file(self, client, tmp_path):
        np.save(tmp_path / "y.npy", HOST[:5] + 1)
        got = client.compute(distances(da.from_array(HOST, CHUNKS), tmp_path / "y.npy")).result(60)
        assert type(got) is np.ndarray
        assert_close(got, euclidean(HOST, HOST[:5] + 1), ulps=1000)

    def test_a_job_survives_a_killed_worker(self, client, tmp_path):
        obituary = tmp_path / "killed"

        def die_once(block, block_id=None):
            if block_id == (2, 1) and not obituary.exists():
                obituary.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            return block

        workers = client.run(os.getpid).values()
        matrix = gram(da.from_array(HOST, (3, 5)).map_blocks(ga.asarray))
        got = client.compute(matrix.map_blocks(die_once, meta=matrix._meta)).result(90)
        assert int(obituary.read_text()) in workers
        assert type(got) is ga.ndarray
        assert_close(got, np.exp(-(euclidean(HOST, HOST) ** 2) / 10), ulps=1000)
        assert_symmetric(got, 1)
        client.wait_for_workers(2, timeout=60)


@pytest.mark.parametrize("name", ["argmin", "argmax", "nanargmax"])
def test_positions_of_extremes_are_known_to_be_ours(name):
    host = np.random.default_rng(0).random((8, 6))
    positions = getattr(da, name)(da.from_array(ga.asarray(host), chunks=3), axis=1)
    assert isinstance(positions._meta, ga.ndarray)
    fetched = positions.to_backend("numpy").compute(scheduler="sync")
    assert type(fetched) is np.ndarray
    assert fetched.tolist() == getattr(np, name)(host, axis=1).tolist()
