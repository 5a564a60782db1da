"""The kernel cache on disk: a later process reuses it, and no state of it is an error."""

import hashlib
import os
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import SOURCE, run_python

from gpuarr._runtime._libraries import find_path

MIB = 1 << 20
HEADER = struct.Struct("<8sQ32s")


def compiles(folder, operators="+"):
    """Runs a kernel for each operator in a new process, and says how many it had to compile."""
    code = f"""
        import numpy as np, gpuarr as ga
        host = np.arange(100, dtype=np.int32)
        x = ga.asarray(host)
        for operator in {operators!r}:
            assert (eval(f"x {{operator}} x").get() == eval(f"host {{operator}} host")).all()
        print(ga.stats()["compiles"])
    """
    process = run_python(code, env={"GPUARR_CACHE_DIR": folder})
    assert (process.returncode, process.stderr) == (0, "")
    return int(process.stdout)


def entries(folder):
    return sorted(folder.glob("?" * 64 + ".gpuarr*"))


def pack(name, image):
    """An entry, as docs/internals/architecture.md describes it."""
    checksum = hashlib.sha256(bytes.fromhex(name[:64]) + image).digest()
    return HEADER.pack(b"gpuarr1", len(image), checksum) + image


def plant(path, size, last_used):
    with path.open("wb") as file:
        file.truncate(size)
    os.utime(path, (last_used, last_used))
    return path


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({"GPUARR_CACHE_DIR": "/chosen", "XDG_CACHE_HOME": "/xdg"}, "/chosen"),
        ({"GPUARR_CACHE_DIR": "", "XDG_CACHE_HOME": "/xdg"}, ""),
        ({"XDG_CACHE_HOME": "/xdg"}, "/xdg/gpuarr"),
        ({"XDG_CACHE_HOME": "relative"}, "/home/user/.cache/gpuarr"),
        ({}, "/home/user/.cache/gpuarr"),
    ],
)
def test_the_folder_follows_the_environment(monkeypatch, variables, folder):
    monkeypatch.delenv("GPUARR_CACHE_DIR", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    for name, value in {"HOME": "/home/user", **variables}.items():
        monkeypatch.setenv(name, value)
    assert find_path("cache") == folder


def test_a_full_disk_leaves_no_partial_entry(tmp_path):
    # The cache is called by itself, since the stand-in's compiler needs the disk too.
    source = SOURCE
    library = tmp_path / "cache.so"
    files = [source / "cuda/runtime/disk_cache.c", source / "base/sha256.c"]
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{source}", *files, "-o", library],
        check=True,
    )
    process = run_python(f"""
        import ctypes, resource
        class Image(ctypes.Structure):
            _fields_ = [("data", ctypes.c_char_p), ("bytes", ctypes.c_size_t)]
        write = ctypes.CDLL({str(library)!r}).ga_disk_cache_write
        for key, room in enumerate([1048, 1047, 48, 10, 0]):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
            write({bytes(tmp_path)}, bytes([key] * 32), ctypes.byref(Image(bytes(1000), 1000)))
    """)
    assert process.returncode == 0, process.stderr
    name = "0" * 64 + ".gpuarr"
    assert entries(tmp_path) == [tmp_path / name]
    assert (tmp_path / name).read_bytes() == pack(name, bytes(1000))


@pytest.mark.gpu
@pytest.mark.standin
class TestOnDisk:
    def test_a_second_process_compiles_nothing(self, tmp_path):
        folder = tmp_path / "not" / "there" / "yet"
        assert compiles(folder) == 1
        (entry,) = entries(folder)
        assert entry.read_bytes() == pack(entry.name, entry.read_bytes()[HEADER.size :])

        os.utime(entry, (1, 1))
        assert compiles(folder) == 0
        assert entry.stat().st_mtime > 1, "a hit must count as a use"

    def test_two_processes_fill_one_cache(self, tmp_path):
        with ThreadPoolExecutor() as pool:
            counts = list(pool.map(compiles, [tmp_path] * 2, ["+-", "+*"]))
        assert sum(counts) in (3, 4)
        assert len(entries(tmp_path)) == 3
        assert compiles(tmp_path, "+-*") == 0

    def test_damaged_entries_are_replaced(self, tmp_path):
        operators = "+-*&|^"
        assert compiles(tmp_path, operators) == len(operators)
        paths = entries(tmp_path)
        good = [path.read_bytes() for path in paths]
        damaged = [
            b"",
            good[1][:-100],
            good[2][:-1] + bytes([good[2][-1] ^ 1]),
            good[3].replace(b"gpuarr1", b"gpuarr0", 1),
            good[0],  # sound, but for another key
            pack(paths[5].name, b"sound, but the driver rejects it".ljust(256, b"\0")),
        ]
        for path, content in zip(paths, damaged, strict=True):
            path.write_bytes(content)
        assert compiles(tmp_path, operators) == len(operators)
        assert compiles(tmp_path, operators) == 0

    def test_an_empty_name_turns_the_cache_off(self, tmp_path, monkeypatch):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.chdir(tmp_path)
        assert compiles("") == 1
        assert not list(tmp_path.rglob("*.gpuarr"))

    @pytest.mark.parametrize("name", ["file", "file/below", "long/" * 1000], ids=lambda n: n[:10])
    def test_a_folder_that_cannot_be_made_is_no_error(self, tmp_path, name):
        (tmp_path / "file").write_text("mine")
        assert compiles(tmp_path / name) == 1
        assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]

    def test_the_oldest_entries_make_room(self, tmp_path):
        ours = [plant(tmp_path / f"{n:064x}.gpuarr", 30 * MIB, 100 + n) for n in range(10)]
        draft = plant(tmp_path / f"{99:064x}.gpuarr-a1B2c3", 1, 1)
        names = ["data.gpuarr", "0" * 64, "0" * 64 + ".gpuarr.bak"]
        foreign = [plant(tmp_path / name, 300 * MIB, 1) for name in names]

        assert compiles(tmp_path) == 1
        assert [path.exists() for path in ours] == [False] * 3 + [True] * 7
        assert not draft.exists()
        assert all(path.exists() for path in foreign)

        # The folder is not looked at again until the ledger has counted 32 MiB of writes.
        unnoticed = plant(ours[0], 30 * MIB, 100)
        assert compiles(tmp_path, "+-") == 1
        assert unnoticed.exists()
        ledger = tmp_path / "ledger.gpuarr"
        assert ledger.stat().st_size > 0
        os.truncate(ledger, 32 * MIB // 4096 - 1)
        assert compiles(tmp_path, "+-*") == 1
        assert not unnoticed.exists()
        assert ledger.stat().st_size == 0
