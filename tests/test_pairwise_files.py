"""ga.pairwise on files: formats, damage, and jobs that are interrupted and resumed."""

import errno
import functools
import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from pairwise_checks import Sliceable, assert_near, gaussian, stop_after, vectors
from support import assert_same, counted, run_python

from gpuarr.pairwise import _fingerprints, _journal, distances, gram

LIMIT = 12_000
FIXTURE = Path(__file__).parent / "fixtures" / "gram_1.npy.partial"


@pytest.fixture
def x():
    return vectors(6, 1500, "f4")


@pytest.fixture
def data(tmp_path, x):
    np.save(tmp_path / "data.npy", x)
    return tmp_path / "data.npy"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "gram.npy"


def folder_of(out):
    return Path(f"{out}.partial")


def interrupt(source, out, **options):
    with pytest.raises(KeyboardInterrupt):
        gram(source, out=out, progress=stop_after(0.7), **{"memory_limit": LIMIT, **options})
    assert (folder_of(out) / "state.json").exists()


def resume(source, out, **options):
    """The result, and the share of the blocks that had to be done."""
    totals = []
    options = {"memory_limit": LIMIT, **options}
    result = gram(source, out=out, progress=lambda done, total: totals.append(total), **options)
    assert not folder_of(out).exists()
    return result, len(totals) / totals[0]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "dtype", [pytest.param("f8", marks=pytest.mark.standin), ">f4", "f2", "i2"]
)
def test_file_formats(data, dtype, order):
    for shape in (6, 400), (30, 20):
        x = vectors(*shape).astype(dtype, order)
        np.save(data, x)
        for source in str(data), np.load(data, mmap_mode="r"):
            assert_near(gram(source, memory_limit=LIMIT), gaussian(x))


def test_hdf5(tmp_path, x):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "data.h5", "w") as file:
        dataset = file.create_dataset("x", data=x)
        gram(dataset, out=file.create_dataset("gram", (6, 6), "f4"), memory_limit=LIMIT)
        assert_near(file["gram"][...], gaussian(x))
        with pytest.raises(ValueError, match="overwrite the input"):
            gram(dataset, out=tmp_path / "data.h5")


def test_path_and_memmap_as_out(tmp_path, out):
    x, y = vectors(30, 20), vectors(25, 20, seed=1)
    result = gram(x, y, out=out, memory_limit=LIMIT)
    assert isinstance(result, np.memmap) and not result.flags.writeable
    assert_near(np.load(out), gaussian(x, y))
    assert os.listdir(tmp_path) == ["gram.npy"]
    assert distances(x[:0], y, out=out).shape == (0, 25)
    mapped = np.lib.format.open_memmap(tmp_path / "mapped.npy", "w+", "f4", (30, 30))
    gram(x, out=mapped, memory_limit=LIMIT)
    assert_near(np.load(tmp_path / "mapped.npy"), gaussian(x))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-1], "truncated.*takes 36128 bytes.*has 36127"),
        (lambda content: content[:40], "truncated or damaged header"),
        (lambda content: content.replace(b"1500)", b"1500("), "damaged header"),
        (lambda content: content.replace(b"(6, ", b"(-6,"), "damaged header"),
        (lambda content: content[128:], "not a .npy file.*memmap"),
        (lambda content: b"PK\3\4" + content, "archive"),
        (lambda content: b"", "empty"),
        (lambda content: content.replace(b"(6, 1500)", b"(9000,)  "), r"2 dimensions.*\(9000,\)"),
    ],
)
def test_bad_files(data, damage, message):
    data.write_bytes(damage(data.read_bytes()))
    with pytest.raises(ValueError, match=f"data.npy.*{message}"):
        gram(data)


@pytest.mark.standin
def test_a_file_that_shrinks_during_the_job(data):
    with pytest.raises(OSError, match="truncated while in use.*data.npy"):
        gram(data, memory_limit=LIMIT, progress=lambda *_: os.truncate(data, 1000))


def test_a_file_that_changes_during_the_job(data, out):
    with pytest.raises(ValueError, match="data.npy changed during the job"):
        gram(data, out=out, progress=lambda *_: os.utime(data, (1, 1)))
    assert os.listdir(out.parent) == ["data.npy"]


def test_out_may_not_be_an_input(data, x, tmp_path):
    (tmp_path / "link.npy").symlink_to(data)
    mapped = np.load(data, mmap_mode="r+")
    for source, out in (data, data), (mapped[1:], tmp_path / "link.npy"), (data, mapped[:, :6]):
        with pytest.raises(ValueError, match="overwrite the input"):
            gram(source, out=out)
    assert_same(np.load(data), x)


def test_bad_out_paths(x, tmp_path):
    with pytest.raises(ValueError, match="regular file"):
        gram(x, out=tmp_path)
    with pytest.raises(FileNotFoundError, match="folder is missing"):
        gram(x, out=tmp_path / "missing" / "gram.npy")


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        pytest.param((6, 1500), {}, marks=pytest.mark.standin),
        ((6, 1500), {"metric": "cosine"}),
        ((20, 1500), {}),
        ((40, 20), {}),
    ],
    ids=["one pass", "cosine", "split tiles", "panels"],
)
def test_resume_gives_the_same_bits_and_keeps_the_earlier_result(data, out, shape, options):
    np.save(data, vectors(*shape, "f4"))
    out.write_bytes(b"earlier")
    interrupt(data, out, **options)
    assert out.read_bytes() == b"earlier"
    with counted() as growth:
        result, share = resume(data, out, **options)
    assert share < 0.6 and growth["peak_bytes"] <= LIMIT
    assert_same(result, gram(data, memory_limit=LIMIT, **options))


def test_resume_after_kill(data, out):
    killed = run_python(f"""
        import os, gpuarr as ga
        ga.pairwise._journal.CHECKPOINT_SECONDS = ga.pairwise._journal.CHECKPOINT_RATIO = 0
        def progress(done, total):
            if done > 0.7 * total:
                os.kill(os.getpid(), 9)
        ga.pairwise.gram({str(data)!r}, out={str(out)!r}, memory_limit={LIMIT}, progress=progress)
    """)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert not out.exists()
    assert len(list(folder_of(out).glob("sums-*"))) == 1
    result, share = resume(data, out, memory_limit=None)
    assert share < 0.6
    assert_same(result, gram(data, memory_limit=LIMIT))


def fixture_vectors():
    return (np.arange(4 * 900).reshape(4, 900) ** 2 % 7).astype(np.float32)


def test_a_checkpoint_of_format_1_resumes(out):
    shutil.copytree(FIXTURE, folder_of(out))
    result, share = resume(fixture_vectors(), out)
    assert share < 0.6
    assert_near(result, gaussian(fixture_vectors()))


def test_a_later_format_is_left_alone(x, out):
    interrupt(x, out)
    state = folder_of(out) / "state.json"
    state.write_text(json.dumps({"format": 2}))
    with pytest.raises(ValueError, match="has format 2"):
        gram(x, out=out)
    assert state.exists() and list(folder_of(out).glob("sums-*"))


@pytest.mark.parametrize("name", ["state.json", "sums-*", "result"])
def test_a_damaged_checkpoint_is_not_used(x, out, name):
    interrupt(x, out)
    (path,) = folder_of(out).glob(name)
    content = path.read_bytes()
    is_state = name == "state.json"
    path.write_bytes(content.replace(b'"done": ', b'"done": 1') if is_state else content[:-1])
    with pytest.warns(RuntimeWarning, match="starting again.*damaged"):
        assert_near(resume(x, out)[0], gaussian(x))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"gamma": 1e-4}, "gamma changed"),
        ({"metric": "chebyshev"}, "metric changed"),
        ({"kernel": "laplacian"}, "kernel and metric changed"),
        ({"y": vectors(6, 1500, "f4", seed=1)}, "y changed"),
        ({"memory_limit": 9_000}, "need a memory limit of"),
    ],
)
def test_changed_parameters_are_noticed(x, out, change, reason):
    interrupt(x, out)
    with pytest.warns(RuntimeWarning, match=reason):
        result, share = resume(x, out, **change)
    assert share == 1
    assert_same(result, gram(x, **{"memory_limit": LIMIT, **change}))


@pytest.mark.parametrize("kind", ["array", "file", "large file", "large memmap", "large sliceable"])
def test_changed_inputs_are_noticed(x, data, out, kind, monkeypatch):
    if kind.startswith("large"):
        monkeypatch.setattr(_fingerprints, "WHOLE_BYTES", 0)
    os.utime(data, (1, 1))
    sources = {"array": x, "memmap": np.load(data, mmap_mode="r"), "sliceable": Sliceable(x)}
    source = sources.get(kind.split()[-1], data)
    interrupt(source, out)
    x[0, 0 if kind == "large sliceable" else 1400] += 50
    np.save(data, x)
    with pytest.warns(RuntimeWarning, match="x changed"):
        assert_near(resume(source, out)[0], gaussian(x))


def scaled(factor):
    return lambda a, b: factor * (a @ b.T)


class Scaled:
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, a, b):
        return self.factor * (a @ b.T)


def with_factor(a, b, factor):
    return factor * (a @ b.T)


def from_source(text):
    def make(factor):
        names = {}
        exec(text.format(factor), names)
        return names["kernel"]

    return make


@pytest.mark.parametrize(
    "make",
    [
        scaled,
        Scaled,
        lambda factor: scaled(np.full(1, factor)),
        lambda factor: functools.partial(with_factor, factor=factor),
        from_source("def kernel(a, b): return {} * (a @ b.T)"),
        from_source("F = {}\ndef get(): return F\ndef kernel(a, b): return get() * (a @ b.T)"),
    ],
    ids=["closure", "object", "array", "partial", "code", "global"],
)
def test_a_changed_kernel_function_is_noticed(out, make):
    x = vectors(20, 20)
    interrupt(x, out, kernel=make(2))
    assert resume(x, out, kernel=make(2))[1] < 0.6
    interrupt(x, out, kernel=make(2))
    with pytest.warns(RuntimeWarning, match="kernel changed"):
        assert_near(resume(x, out, kernel=make(3))[0], 3 * (x @ x.T))


def test_two_jobs_on_one_output_refuse_each_other(x, out):
    def start_another(done, total):
        with pytest.raises(OSError, match="another job is writing.*gram.npy"):
            gram(x[:2], out=out)

    assert_near(gram(x, out=out, progress=start_another), gaussian(x))


def no_space(*arguments):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("call", ["posix_fallocate", "pwrite", "fsync"])
def test_a_full_disk(x, out, call, monkeypatch):
    out.write_bytes(b"earlier")
    monkeypatch.setattr(os, call, no_space)
    with pytest.raises(OSError, match="disk is full.*272 bytes.*gram.npy"):
        gram(x, out=out)
    assert out.read_bytes() == b"earlier"
    assert os.listdir(out.parent) == ["gram.npy"]


def test_a_disk_that_fills_up_keeps_the_last_checkpoint(x, out, monkeypatch):
    interrupt(x, out)
    with monkeypatch.context() as patch:
        patch.setattr(_journal, "CHECKPOINT_SECONDS", 0)
        patch.setattr(os, "fsync", no_space)
        with pytest.raises(OSError, match="disk is full"):
            gram(x, out=out)
    result, share = resume(x, out)
    assert share < 0.6
    assert_near(result, gaussian(x))


def test_a_full_disk_under_a_memmap(x, out, monkeypatch):
    mapped = np.lib.format.open_memmap(out, "w+", "f4", (6, 6))
    monkeypatch.setattr(os, "posix_fallocate", no_space)
    with pytest.raises(OSError, match="disk is full"):
        gram(x, out=mapped)
