"""ga.pairwise on files: formats, damage, and jobs that are interrupted and resumed."""

import errno
import json
import os
import shutil
import signal
import stat
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from pairwise_checks import Sliceable, assert_near, gaussian, stop_after, two_devices, vectors
from support import FIXTURES, assert_same, counted, run_python

from gpuarr import Device
from gpuarr.pairwise import _journal, distances, gram

LIMIT = 12_000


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
        for source, out in (dataset, tmp_path / "data.h5"), (file["gram"], file["gram"]):
            with pytest.raises(ValueError, match="overwrite the input"):
                gram(source, out=out)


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


@pytest.mark.parametrize("is_saved", [True, False])
def test_a_file_that_changes_during_the_job(data, out, is_saved):
    with pytest.raises(ValueError, match="data.npy changed during the job"):
        gram(data, out=out if is_saved else None, progress=lambda *_: os.utime(data, (1, 1)))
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


def fixture_vectors(count=4, length=900):
    return (np.arange(count * length).reshape(count, length) ** 2 % 7).astype(np.float32)


def restore(name, out):
    shutil.copytree(FIXTURES / f"gram_{name}.npy.partial", folder_of(out))


def linear(a, b):
    return a @ b.T


@pytest.mark.parametrize("version", [1, pytest.param(2, marks=pytest.mark.standin)])
def test_a_checkpoint_of_each_format_resumes(out, version):
    x = fixture_vectors()
    restore(version, out)
    result, share = resume(x, out)
    assert share < 0.6
    assert_near(result, gaussian(x))
    x[2, 5] += 0.001
    restore(version, out)
    with pytest.warns(RuntimeWarning, match="x changed"):
        assert_near(resume(x, out)[0], gaussian(x))


def test_a_kernel_function_of_format_1_resumes_and_goes_on_in_format_2(out):
    x = fixture_vectors(12, 300)
    options = {"kernel": linear, "memory_limit": 40_000}
    restore("1_function", out)
    interrupt(x, out, **options)
    assert json.loads((folder_of(out) / "state.json").read_text())["format"] == 2
    result, share = resume(x, out, **options)
    assert share < 0.3
    assert_near(result, x @ x.T)


def test_tiles_that_format_1_mirrored_wrongly_are_not_kept(out):
    def upper_is_linear(a, b):
        return a @ b.T + (a[:, :1] > b[:, 0]) * (a[:, 1:2] == 0)

    x = fixture_vectors(12, 300)
    restore("1_function", out)
    with pytest.warns(RuntimeWarning, match="finished tiles differ"):
        result, _ = resume(x, out, kernel=upper_is_linear, memory_limit=40_000)
    assert_near(result, upper_is_linear(x, x))


@pytest.mark.parametrize("reason", [None, "x changed", "finished tiles differ"])
def test_a_file_that_format_1_only_sampled(data, out, reason):
    x = fixture_vectors(4, 200_000)
    x[2, 5000] += 100 if reason else 0  # between the samples
    np.save(data, x)
    if reason != "x changed":
        os.utime(data, (1, 1))
    restore("1_sampled", out)
    with pytest.warns(RuntimeWarning, match=reason) if reason else nullcontext():
        result, share = resume(data, out, memory_limit=2_000_000)
    assert (share == 1) == bool(reason)
    assert_near(result, gaussian(x))


def test_a_later_format_is_left_alone(x, out):
    interrupt(x, out)
    state = folder_of(out) / "state.json"
    state.write_text(json.dumps({"format": 3}))
    with pytest.raises(ValueError, match="has format 3"):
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


@pytest.mark.parametrize("kind", ["array", "file", "memmap", "sliceable"])
def test_the_least_change_to_an_input_is_noticed(x, data, out, kind):
    os.utime(data, (1, 1))
    sources = {"array": x, "memmap": np.load(data, mmap_mode="r"), "sliceable": Sliceable(x)}
    source = sources.get(kind, data)
    interrupt(source, out)
    x[4, 333] = np.nextafter(x[4, 333], 99)
    np.save(data, x)
    os.utime(data, (1, 1))
    with pytest.warns(RuntimeWarning, match="x changed"):
        assert_near(resume(source, out)[0], gaussian(x))


@pytest.mark.parametrize("name", "xy")
@pytest.mark.parametrize("shape", [(40, 20), (20, 1500)], ids=["panels", "split tiles"])
def test_rows_that_change_places_are_noticed(out, name, shape):
    inputs = {"x": vectors(*shape, "f4"), "y": vectors(*shape, "f4", seed=1)}
    interrupt(inputs["x"], out, y=inputs["y"])
    inputs[name][[2, 3]] = inputs[name][[3, 2]]
    with pytest.warns(RuntimeWarning, match=f"{name} changed"):
        assert_near(resume(inputs["x"], out, y=inputs["y"])[0], gaussian(**inputs))


def test_a_change_to_what_no_finished_task_read_keeps_the_work(x, out):
    interrupt(x, out)
    x[0, -1] += 50
    result, share = resume(np.asfortranarray(x, ">f4"), out)
    assert share < 0.6
    assert_near(result, gaussian(x))


def test_a_change_that_was_undone_after_tasks_read_it_is_noticed(out):
    x = vectors(40, 20)
    changing = x.copy()

    def change_and_stop(done, total):
        changing[-1, 0] += done == total // 2
        stop_after(0.9)(done, total)

    with pytest.raises(KeyboardInterrupt):
        gram(Sliceable(changing), out=out, memory_limit=LIMIT, progress=change_and_stop)
    with pytest.warns(RuntimeWarning, match="x changed"):
        assert_near(resume(x, out)[0], gaussian(x))


@pytest.mark.standin
@pytest.mark.parametrize("kernel", ["linear", linear], ids=["named", "function"])
def test_a_job_resumes_on_other_devices(out, kernel):
    x = abs(vectors(24, 20, "f4"))
    interrupt(x, out, kernel=kernel, devices=two_devices(), memory_limit=8_000)
    result, share = resume(x, out, kernel=kernel, devices="cpu")
    assert share < 1
    assert_near(result, x.astype("f8") @ x.T)


# Each gives new values from the old ones, and from the numbers of their rows and columns.
CHANGES = {
    "all, a little": lambda values, row, column: values * (1 + 2**-52),
    "one row": lambda values, row, column: values + (row == 3),
    "one column": lambda values, row, column: values + (column == 27),
    "below the diagonal": lambda values, row, column: values + ((row > 25) & (column < 5)),
    "a cut-off": lambda values, row, column: np.maximum(values, -100),
}


@pytest.mark.parametrize("has_y", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_kernel_function_is_noticed(out, change, has_y):
    class Kernel:
        settings = {"change": lambda values, row, column: values}  # noqa: RUF012

        def __call__(self, a, b):
            return self.settings["change"](a[:, 1:] @ b[:, 1:].T, a[:, :1], b[:, 0])

    x = np.column_stack([np.arange(30), abs(vectors(30, 19))])
    x[2, 1], x[17, 1] = 40, -40
    options = {"kernel": Kernel(), "y": x if has_y else None}
    interrupt(x, out, **options)
    Kernel.settings["change"] = CHANGES[change]
    with pytest.warns(RuntimeWarning, match="finished tiles differ"):
        assert_near(resume(x, out, **options)[0], Kernel()(x, x))


def test_a_rewritten_kernel_function_with_the_same_values_resumes(out):
    x = vectors(30, 20)
    interrupt(x, out, kernel=linear)
    with counted() as growth:
        result, share = resume(x, out, kernel=lambda a, b: np.matmul(a, b.T))
    assert share < 0.6 and growth["peak_bytes"] <= LIMIT
    assert_near(result, x @ x.T)


@pytest.mark.standin
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("share", [0.1, 0.7])
def test_a_kernel_function_repeats_its_bits(out, dtype, share):
    def kernel(a, b):
        return np.exp(-0.1 * abs(a[:, None] - b[None]).sum(axis=2)) * (a @ b.T) + 0.3

    x = vectors(30, 19, dtype)
    with pytest.raises(KeyboardInterrupt):
        gram(x, kernel=kernel, out=out, memory_limit=LIMIT, progress=stop_after(share))
    result, left = resume(x, out, kernel=kernel)
    assert left < 1
    assert_same(result, gram(x, kernel=kernel, memory_limit=LIMIT))


def test_another_model_of_device_may_round_otherwise(out, monkeypatch):
    x = vectors(30, 20)
    with monkeypatch.context() as patch:
        patch.setattr(Device, "name", "another")
        with pytest.raises(KeyboardInterrupt):
            gram(x, kernel=linear, out=out, memory_limit=LIMIT, progress=stop_after(0.3))
    interrupt(x, out, kernel=lambda a, b: linear(a, b) * (1 + 2**-52))
    assert resume(x, out, kernel=linear)[1] < 0.6


@pytest.mark.standin
@pytest.mark.on_device
def test_checksums_take_a_pass_for_each_block_and_a_download_for_each_task(x, out):
    steps = []
    with counted() as plain:
        gram(x, memory_limit=LIMIT, progress=lambda *_: steps.append(1))
    with counted() as saved:
        gram(x, out=out, memory_limit=LIMIT)
    assert saved["launches"] - plain["launches"] == len(steps)
    assert saved["peak_bytes"] < plain["peak_bytes"] + 100
    assert saved["bytes_uploaded"] == plain["bytes_uploaded"]
    assert saved["bytes_downloaded"] - plain["bytes_downloaded"] < 8 * len(steps)


def test_rounding_that_depends_on_the_blocks_shapes_is_no_change(out):
    def kernel(a, b):
        return a @ b.T + 1e-6 * len(a)

    x = vectors(30, 20)
    interrupt(x, out, kernel=kernel)
    assert resume(x, out, kernel=kernel)[1] < 0.6


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [None, 0o600, 0o664], ids=str)
def test_modes_are_those_of_numpy_save(x, out, tmp_path, mode):
    saved, link = tmp_path / "saved.npy", tmp_path / "link.npy"
    link.symlink_to(out)
    interrupt(x, link.resolve())
    for path in (saved, out) if mode else ():
        path.touch()
        path.chmod(mode)
        os.utime(path, (1, 1))
    np.save(saved, x)
    modes = set()
    gram(x, out=link, progress=lambda *_: modes.add(mode_of(folder_of(out))))
    assert link.is_symlink() and mode_of(out) == mode_of(saved) and out.stat().st_mtime > 1
    assert mode is None or modes == {0o700}


def test_the_group_stays(x, out):
    groups = {5678} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    if not groups:
        pytest.skip("the user has only one group")
    out.touch()
    os.chown(out, -1, min(groups))
    gram(x, out=out)
    assert out.stat().st_gid == min(groups)


def test_a_group_that_cannot_stay_loses_its_rights(x, out, monkeypatch):
    def refuse(*arguments):
        raise PermissionError

    out.touch()
    out.chmod(0o664)
    monkeypatch.setattr(os, "chown", refuse)
    gram(x, out=out)
    assert mode_of(out) == 0o604


def test_a_link_in_place_of_the_folder_is_refused(x, out, tmp_path):
    (tmp_path / "result").write_text("mine")
    folder_of(out).symlink_to(tmp_path)
    with pytest.raises(ValueError, match="remove that link"):
        gram(x, out=out)
    assert (tmp_path / "result").read_text() == "mine"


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
