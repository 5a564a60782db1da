"""Times the first call of each whole program, one after another in a new process, beside CuPy's.

usage: python benchmarks/first_runs.py [--rows NAME,...] [--no-peer]
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
import small_programs
import whole_programs
from report import in_markdown, number
from startup import CACHE_VARIABLES

import gpuarr as ga
from gpuarr import _core

ROWS = [row for row in small_programs.PROGRAMS if row.group == "small"] + whole_programs.PROGRAMS
WARM_ROUNDS = 5
TARGET = 8  # CuPy's excess over gpuarr's


def load_libraries():
    """In a dtype that no row uses."""
    matrices = ga.asarray(np.eye(256, dtype=np.complex64) * np.ones((2, 1, 1), np.complex64))
    ga.wait([matrices @ matrices, ga.linalg.inv(matrices[0]), ga.fft.fft(matrices)])


def serve(library, rows, has_libraries):
    """Prints each row's first and warm times. The inputs are made before the GPU is opened."""
    from libraries import LIBRARIES

    inputs = [row.inputs() for row in rows]
    adapter = LIBRARIES[library](ga.Device("cuda"))
    if has_libraries:
        load_libraries()

    def milliseconds(row, hosts, rounds):
        call, times = adapter.prepare(row, hosts), []
        for _ in range(rounds):
            start = time.perf_counter()
            _held = call()
            times.append(1000 * (time.perf_counter() - start))
        return statistics.median(times)

    first = [milliseconds(row, hosts, 1) for row, hosts in zip(rows, inputs, strict=True)]
    waits = ga.stats()["compile_waits"]
    _core.finish_compiling()
    _core.set_budgets(general_launches=0)
    warm = [milliseconds(row, hosts, WARM_ROUNDS) for row, hosts in zip(rows, inputs, strict=True)]
    print(json.dumps({"first": first, "warm": warm, "waits": waits}))


def measure(library, rows, caches, is_warmed=False):
    """A warmed run has a new kernel cache. The driver's, where cuFFT keeps its kernels, stays."""
    folders = {name: os.path.join(caches, library, name) for name in CACHE_VARIABLES}
    environment = os.environ | folders | {"PYTHONPATH": os.pathsep.join(sys.path)}
    if is_warmed:
        environment["GPUARR_CACHE_DIR"] = os.path.join(caches, "warmed")
        warm = [sys.executable, "-m", "gpuarr", "warm"]
        subprocess.run(warm, env=environment, check=True, stdout=sys.stderr)
    command = [sys.executable, __file__, f"--serve={library}", f"--rows={rows}"]
    command += ["--has-libraries"] * is_warmed
    return json.loads(subprocess.check_output(command, env=environment))


def excess(times):
    return (sum(times["first"]) - sum(times["warm"])) / 1000


def report(rows, empty, warmed, peer):
    table = [["ms", "warm", "first, empty cache", "first, after `warm`", "its limit"]]
    for row, warm, *firsts in zip(rows, empty["warm"], empty["first"], warmed["first"]):
        table.append([row.name, *map(number, [warm, *firsts, 100 + 3 * warm])])
    print(*in_markdown(table), "", sep="\n")
    for state, times in ("With empty caches", empty), ("After `warm`", warmed):
        print(
            f"{state}, the first calls take {excess(times):.2f} s more than the warm ones, and wait"
            f" for {times['waits']} compiles."
        )
    if peer:
        ratio = excess(peer) / excess(empty)
        print(
            f"CuPy's take {excess(peer):.1f} s more: {ratio:.1f} times as much (target: {TARGET})."
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", default="", help="parts of names, with commas between them")
    parser.add_argument("--no-peer", action="store_true", help="leave CuPy out")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    parser.add_argument("--has-libraries", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    rows = [row for row in ROWS if any(part in row.name for part in options.rows.split(","))]
    if not rows:
        parser.error(f"no row matches; they are {', '.join(row.name for row in ROWS)}")
    if options.serve:
        return serve(options.serve, rows, options.has_libraries)
    if ga.default_device().kind != "cuda":
        parser.error("only a GPU compiles kernels")
    has_peer = not options.no_peer and importlib.util.find_spec("cupy")
    with tempfile.TemporaryDirectory() as caches:
        empty = measure("gpuarr", options.rows, caches)
        warmed = measure("gpuarr", options.rows, caches, is_warmed=True)
        return report(rows, empty, warmed, has_peer and measure("cupy", options.rows, caches))


if __name__ == "__main__":
    main()
