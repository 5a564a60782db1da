"""The Gaussian Gram matrix of a large file, under a memory limit: python benchmarks/gram.py

It writes the file, times gpuarr and two plain CuPy loops, checks sampled entries against float64,
kills a job and resumes it, and measures private memory at two file sizes. The file has just been
written, so it is read from the page cache if it fits there. Exits with 1 if a check fails.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import gpuarr as ga

BATCH_BYTES = 2**27
SAMPLED_ROWS = 12

JOB = """
import sys, gpuarr as ga
from gpuarr.pairwise import _journal
_journal.CHECKPOINT_SECONDS = float(sys.argv[4])
ga.pairwise.gram(sys.argv[1], out=sys.argv[2], memory_limit=sys.argv[3], progress=False)
print(ga.stats()["bytes_uploaded"])
"""

failures = []


def say(text):
    print(text, flush=True)


def check(passed, text):
    say(f"{'ok    ' if passed else 'FAILED'} {text}")
    if not passed:
        failures.append(text)


def timed(function):
    start = time.perf_counter()
    result = function()
    return result, time.perf_counter() - start


def write_vectors(path, count, length):
    """Normal vectors of varied scale about an offset. The last is nearly the first."""
    start = np.lib.format.open_memmap(path, "w+", np.float32, (count, length)).offset
    batch = max(1, BATCH_BYTES // (4 * length))
    descriptor = os.open(path, os.O_RDWR)

    def write(first):
        rng = ga.random.default_rng(first)
        rows = min(batch, count - first)
        scales = 0.2 + rng.random((rows, 1), dtype=np.float32)
        put(first, (3 + scales * rng.standard_normal((rows, length), dtype=np.float32)).get())

    def put(row, vectors):
        assert os.pwrite(descriptor, vectors.data, start + 4 * length * row) == vectors.nbytes

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(0, count, batch)))
    put(count - 1, np.frombuffer(os.pread(descriptor, 4 * length, start), np.float32) + 1e-3)
    os.close(descriptor)


def sampled_error(result, x):
    """The largest relative error among the entries of some rows, against float64 differences."""
    inner = np.random.default_rng(0).choice(len(x), SAMPLED_ROWS - 2)
    rows = np.unique([0, *inner, len(x) - 1])
    vectors = x[rows].astype(np.float64)
    squares = np.array([[np.square(a - b).sum() for b in vectors] for a in vectors])
    return np.abs(result[np.ix_(rows, rows)] / np.exp(-squares / x.shape[1]) - 1).max()


def loop_over_rows(xp, x, limit):
    """Whole rows, by the usual expansion in float32. It uses symmetry, and keeps a large panel."""
    count, length = x.shape
    tall, short = (max(1, int(limit * share) // (4 * length)) for share in (0.7, 0.1))
    result = np.empty((count, count), np.float32)

    def norms(block):
        return xp.concatenate([xp.square(block[k : k + short]).sum(1) for k in starts(block)])

    def starts(block):
        return range(0, len(block), short)

    for i in range(0, count, tall):
        panel = xp.asarray(x[i : i + tall])
        panel_norms = norms(panel)
        for j in range(i, count, short):
            is_inside = j + short <= i + len(panel)
            block = panel[j - i : j - i + short] if is_inside else xp.asarray(x[j : j + short])
            squares = panel_norms[:, None] + norms(block)[None] - 2 * (panel @ block.T)
            values = xp.asnumpy(xp.exp(-xp.maximum(squares, 0) / length))
            result[i : i + tall, j : j + short] = values
            result[j : j + short, i : i + tall] = values.T
            del block
        del panel
    return result


def loop_over_columns(xp, x, limit):
    """Stretches of all rows, so that the file is read once. The sums must fit."""
    count, length = x.shape
    step = max(1, int(limit * 0.4) // (4 * count))
    products = xp.zeros((count, count), np.float32)
    for k in range(0, length, step):
        block = xp.asarray(x[:, k : k + step])
        products += block @ block.T
        del block
    norms = products.diagonal()
    squares = norms[:, None] + norms[None] - 2 * products
    return xp.asnumpy(xp.exp(-xp.maximum(squares, 0) / length))


def compare_with_cupy(x, limit, seconds):
    try:
        import cupy
    except ImportError:
        say("CuPy is not installed: no comparison")
        return
    cupy.get_default_memory_pool().set_limit(limit)
    for loop, name in ((loop_over_rows, "blocks of rows"), (loop_over_columns, "stretches of d")):
        if loop is loop_over_columns and 20 * len(x) ** 2 > limit / 2:
            continue
        loop(cupy, x[:64, :4096], limit)  # compiles
        cupy.get_default_memory_pool().free_all_blocks()
        result, theirs = timed(lambda loop=loop: loop(cupy, x, limit))
        text = (
            f"CuPy over {name}: {theirs:.2f} s, error {sampled_error(result, x):.1e};"
            f" gpuarr is {theirs / seconds:.1f}x faster"
        )
        if loop is loop_over_rows:
            check(theirs >= 3 * seconds, text)
        else:
            say(f"       {text}")
    cupy.get_default_memory_pool().free_all_blocks()


def time_gpuarr(path, x, limit):
    """Returns the result, and the time of the first run on the path, with its compiling."""
    runs = []
    for name, source in (("path, first run", path), ("path", path), ("memmap", x)):
        ga.reset_stats()
        result, seconds = timed(
            lambda source=source: ga.pairwise.gram(source, memory_limit=limit, progress=False)
        )
        stats = ga.stats()
        check(
            stats["peak_bytes"] <= limit,
            f"gpuarr, {name}: {seconds:.2f} s, {x.nbytes / seconds / 1e9:.1f} GB/s,"
            f" {stats['bytes_uploaded'] / x.nbytes:.2f} passes,"
            f" peak {stats['peak_bytes'] / 1e9:.3f} GB on the device",
        )
        runs.append(seconds)
    error = sampled_error(result, x)
    check(error < 1e-6, f"largest relative error of sampled entries: {error:.1e}")
    check((result == result.T).all() and (result.diagonal() == 1).all(), "symmetric, diagonal 1")
    ga.free_memory()
    return result, runs[0]


def start_job(path, out, limit, checkpoint_seconds):
    arguments = [sys.executable, "-c", JOB, path, out, limit, checkpoint_seconds]
    environment = {**os.environ, "GPUARR_DEVICE": str(ga.default_device())}
    return subprocess.Popen(list(map(str, arguments)), stdout=subprocess.PIPE, env=environment)


def kill_and_resume(path, out, limit, expected):
    """The job may be over before a checkpoint would be due, so it saves at its first chance."""
    state = Path(f"{out}.partial") / "state.json"
    with start_job(path, out, limit, 0) as job:
        while job.poll() is None and not state.exists():
            time.sleep(0.001)
        job.kill()
    if job.returncode != -9 or not state.exists():
        check(False, "the job ended before it could be killed")
        return
    done = json.loads(state.read_text())["done"]
    check(not out.exists(), f"killed after task {done}, with nothing under the final name")
    with start_job(path, out, limit, 2) as job:
        share = int(job.stdout.read()) / path.stat().st_size
    check(np.array_equal(np.load(out), expected), f"resumed with {share:.2f} passes: the same bits")


def private_bytes(pid):
    """Anonymous resident memory. Some kernels give it only mapping by mapping."""
    try:
        for name, field in (("status", "RssAnon"), ("smaps", "Anonymous")):
            text = Path(f"/proc/{pid}/{name}").read_text()
            if sizes := re.findall(rf"^{field}:\s+(\d+)", text, re.MULTILINE):
                return 1024 * sum(map(int, sizes))
    except OSError:  # it has just ended
        pass
    return 0


def peak_private_bytes(path, out, limit):
    peak = 0
    start = time.perf_counter()
    with start_job(path, out, limit, 2) as job:
        while job.poll() is None:
            peak = max(peak, private_bytes(job.pid))
            time.sleep(0.005)
    check(
        job.returncode == 0 and 0 < peak < 4e9,
        f"a new process on {path.stat().st_size / 1e9:.2f} GB: {time.perf_counter() - start:.1f} s,"
        f" peak private memory {peak / 1e9:.2f} GB",
    )
    return peak


def run(folder, count, length, limit):
    path, small, out = (folder / name for name in ("vectors.npy", "small.npy", "gram.npy"))
    _, seconds = timed(lambda: write_vectors(path, count, length))
    x = np.load(path, mmap_mode="r")
    say(f"{ga.default_device().name}: {count} x {length} float32, limit {limit / 1e9:g} GB")
    say(f"wrote {x.nbytes / 1e9:.2f} GB to {folder} in {seconds:.1f} s")
    result, seconds = time_gpuarr(path, x, limit)
    kill_and_resume(path, out, limit, result)
    write_vectors(small, count, length // 4)
    peaks = [peak_private_bytes(file, out, limit) for file in (small, path)]
    check(peaks[1] < 1.1 * peaks[0] + 5e7, "private memory does not grow with the file")
    compare_with_cupy(x, limit, seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vectors", type=int, default=4000)
    parser.add_argument("--length", type=int, default=1_000_000, help="float32 numbers a vector")
    parser.add_argument("--memory-limit", type=float, default=2e9, help="bytes")
    parser.add_argument("--folder", help="by default /dev/shm if it has room, else the usual one")
    options = parser.parse_args()
    needed = 5 * options.vectors * options.length + 16 * options.vectors**2
    parent = options.folder
    if parent is None and os.path.isdir("/dev/shm") and shutil.disk_usage("/dev/shm").free > needed:
        parent = "/dev/shm"
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        run(Path(folder), options.vectors, options.length, int(options.memory_limit))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
