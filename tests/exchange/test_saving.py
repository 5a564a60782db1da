"""Pickles, copies and NumPy's files."""

import copy
import io
import pickle
import pickletools

import numpy as np
import pytest
from support import DTYPES, FIXTURES, assert_same, run_python, sample

import gpuarr as ga

HOST = sample((3, 4), "f8")


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_keep_values_and_order(protocol):
    x = ga.asarray(HOST)
    for array in (x + 1, x.T, x[::-1, ::2], x[:0], x[0, 0, ...], ga.broadcast_to(x, (2, 3, 4))):
        loaded = pickle.loads(pickle.dumps(array, protocol))
        assert_same(loaded, array)
        assert (loaded.device, loaded._writeable) == (x.device, True)
    assert pickle.loads(pickle.dumps(x.T, protocol)).strides == x.T.strides
    total = pickle.loads(pickle.dumps(x.sum(), protocol))
    assert (total, isinstance(total, float)) == (x.sum(), True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_pickles_out_of_band(dtype):
    host = sample((40, 50), dtype).T
    buffers = []
    data = pickle.dumps(ga.asarray(host), 5, buffer_callback=buffers.append)
    assert len(data) < 200
    assert_same(pickle.loads(data, buffers=[bytes(each.raw()) for each in buffers]), host)


def test_the_first_format_still_opens():
    path = FIXTURES / "arrays_1.pickle"
    matrix, scalar, zero_d, empty = pickle.loads(path.read_bytes())
    assert_same(matrix, np.arange(6, dtype="f4").reshape(2, 3))
    assert matrix.strides == (4, 8)
    assert (scalar.get(), isinstance(scalar, np.int64)) == (7, True)
    assert (zero_d.item(), zero_d._is_scalar) == (1 + 2j, False)
    assert_same(empty, np.empty((0, 2), bool))


def test_stored_devices_and_ufuncs_still_open():
    path = FIXTURES / "names_1.pickle"
    assert pickle.loads(path.read_bytes()) == (ga.Device("cpu"), ga.add)


def stored_results():
    return pickle.loads((FIXTURES / "results_1.pickle").read_bytes())


@pytest.mark.parametrize(
    "name", "eig eigh qr slogdet svd unique_all unique_counts unique_inverse".split()
)
def test_stored_result_tuples_still_open(name):
    stored = stored_results()[name]
    owner, data = (ga, [3, 1, 3]) if "unique" in name else (ga.linalg, [[2.0, 1.0], [1.0, 2.0]])
    fresh = getattr(owner, name)(data)
    assert type(stored) is type(fresh)
    for old, new in zip(stored, fresh, strict=True):  # each library chooses its vectors' signs
        np.testing.assert_allclose(abs(old).get(), abs(new).get())


def test_other_stored_objects_still_open():
    stored = stored_results()
    assert (stored["timing"].median, stored["launch"].seconds) == (2, 0.5)
    assert isinstance(stored["error"], ga.DeviceError)
    assert stored["flags"].fnc
    assert stored["mgrid"][:2].tolist() == stored["r_"][0, 1].tolist() == [0, 1]


def test_stored_results_open_before_gpuarr_is_imported():
    data = (FIXTURES / "results_1.pickle").read_bytes()
    process = run_python(f"import pickle; print(pickle.loads({data!r})['unique_all'].counts)")
    assert (process.stdout, process.stderr) == ("[1 2]\n", "")


def test_new_pickles_name_only_public_modules():
    modules = ga, ga.blas, ga.fft, ga.linalg, ga.pairwise, ga.random, ga.special
    values = [getattr(module, name) for module in modules for name in module.__all__]
    data = pickle.dumps([stored_results(), ga.geterr(), *filter(callable, values)], 2)
    named = {name.split()[0] for op, name, _ in pickletools.genops(data) if op.name == "GLOBAL"}
    assert {name for name in named if "gpuarr" in name} == {module.__name__ for module in modules}
    assert len(pickle.loads(data)) > 500


def test_the_table_of_devices_pickles_as_a_plain_tuple():
    stored = pickle.dumps(ga.devices())
    assert pickle.loads(stored) == ga.devices()
    assert b"_devices" not in stored


def test_unreadable_pickles_say_why():
    rebuild, fields = ga.ones(2).__reduce__()
    with pytest.raises(ValueError, match="format 2"):
        rebuild(2, *fields[1:])
    with pytest.raises(ValueError, match="damaged: it has 3 bytes"):
        rebuild(*fields[:-1], b"abc")


@pytest.mark.gpu
@pytest.mark.standin
def test_a_gpus_pickle_opens_without_one(tmp_path):
    path = tmp_path / "x.pickle"
    ga.asarray([1, 2]).dump(path)
    process = run_python(
        f"import pickle; x = pickle.load(open({str(path)!r}, 'rb')); print(x, x.device)",
        {"GPUARR_DEVICE": "cpu", "CUDA_VISIBLE_DEVICES": "", "GPUARR_TEST_STANDIN": None},
    )
    assert process.stdout == "[1 2] cpu\n", process.stderr


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_copies_are_independent(duplicate):
    x = ga.asarray(HOST)
    y = duplicate(x)
    x[...] = 0
    assert_same(y, HOST)


def assert_loaded(got, want):
    assert isinstance(got, ga.ndarray)
    assert_same(got, want)


def test_npy_files(tmp_path):
    path = tmp_path / "x.npy"
    ga.save(path, ga.asarray(HOST).T)
    assert_same(np.load(path), HOST.T)
    assert_loaded(ga.load(path), HOST.T)
    assert_loaded(ga.load(path, mmap_mode="r"), HOST.T)
    assert ga.load(path, device="cpu").device == "cpu"
    assert type(ga.load(path, mmap_mode="r+")) is np.memmap


@pytest.mark.parametrize("save", [ga.savez, ga.savez_compressed, np.savez])
def test_npz_files(save, tmp_path):
    path = tmp_path / "x.npz"
    x = ga.asarray(HOST)
    save(path, x, rows=[x[0], x[1]], names=np.array(["a", "b"]))
    with ga.load(path) as archive:
        assert sorted(archive) == sorted(archive.files) == ["arr_0", "names", "rows"]
        assert "other" not in archive
        assert_loaded(archive["arr_0"], HOST)
        assert_loaded(archive["rows"], HOST[:2])
        assert archive["names"].tolist() == ["a", "b"]


def test_text_and_raw_files(tmp_path):
    path = tmp_path / "x"
    ga.savetxt(path, ga.asarray(HOST), delimiter=",")
    assert_loaded(ga.loadtxt(path, delimiter=","), HOST)
    assert_loaded(ga.genfromtxt(io.StringIO("1,,3"), delimiter=","), np.array([1, np.nan, 3]))
    numbers, words = ga.loadtxt(io.StringIO("1 a\n2 b"), "i4,U1", unpack=True)
    assert_loaded(numbers, np.array([1, 2], "i4"))
    assert words.tolist() == ["a", "b"]
    ga.asarray(HOST).T.tofile(path)
    assert_loaded(ga.fromfile(path, offset=8), HOST.T.ravel()[1:])
