"""Times gpuarr's first call of each workload, in a process of its own.

Its kernel cache has only what `python -m gpuarr warm` leaves.

usage: python benchmarks/first_calls.py [--scale 0.1] [ROW ...]

A few processes get ready at once, and then take turns, so that none disturbs another's time.
"""

import argparse
import importlib
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time

import numpy as np
import workloads
from libraries import Gpuarr

import gpuarr as ga
from gpuarr import _core

MOST_AT_ONCE = 12
# Besides the group "library", these may call cuBLAS.
PRODUCTS = ("dot", "matvec", "logistic_200_steps", "matmul_100_x200", "forward_substitution")


def load_libraries(workload):
    """Pays what a process pays once, in dtypes whose kernels no workload can use."""
    ga.wait(~ga.asarray(np.ones(200_000, np.int16)))
    matrix = ga.asarray(np.eye(512, dtype=np.complex64))
    if workload.group == "library" or workload.name in PRODUCTS:
        ga.wait(matrix @ matrix)
    if workload.name.startswith("inv"):
        ga.wait(ga.linalg.inv(matrix))


def serve(workload, cache, parent):
    """Gets ready, says so, and times the call when it is told to."""
    os.environ["GPUARR_CACHE_DIR"] = shutil.copytree(cache, f"{cache}-{workload.name}")
    load_libraries(workload)
    call = Gpuarr(ga.default_device()).prepare(workload, workload.inputs())
    _core.finish_compiling()
    ga.reset_stats()
    parent.send("ready")
    parent.recv()
    start = time.perf_counter()
    _held = call()
    seconds = time.perf_counter() - start
    _core.finish_compiling()
    parent.send((seconds, ga.stats()["compiles"]))
    parent.recv()  # tearing a context down would disturb the next in turn


def start(workload, cache):
    # Forked before CUDA starts, so that all share the imports and the inputs' values.
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(workload, cache, theirs), daemon=True)
    process.start()
    theirs.close()
    return process, ours


def receive(connection):
    """None if the process has failed, in which case it has printed why."""
    try:
        return connection.recv()
    except EOFError:
        return None


def time_batch(batch, cache):
    """Prints a line for each workload that works, and returns how many did."""
    started = {workload.name: start(workload, cache) for workload in batch}
    ready = {name: pipe for name, (_, pipe) in started.items() if receive(pipe)}
    timed = []
    for name, pipe in ready.items():
        pipe.send("go")
        if outcome := receive(pipe):
            seconds, compiles = outcome
            print(f"{name} {1000 * seconds:.3f} ms, {compiles} compiled", flush=True)
            timed.append(pipe)
    for pipe in timed:
        pipe.send("end")
    for process, _ in started.values():
        process.join()
    return len(timed)


def main():
    known = {workload.name: workload for workload in workloads.WORKLOADS}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--scale", type=float, default=1, help="of the large inputs (default: 1)")
    parser.add_argument("rows", nargs="*", default=list(known), help="default: all")
    arguments = parser.parse_args()
    if unknown := [row for row in arguments.rows if row not in known]:
        parser.error(f"{unknown[0]!r} is none of {', '.join(known)}")
    chosen = [known[row] for row in dict.fromkeys(arguments.rows)]

    workloads.set_scale(arguments.scale)
    workloads.rand(workloads.N)  # fills the pool that the inputs are cut from
    for name in ("linalg", "random"):
        importlib.import_module(f"gpuarr.{name}")
    size = min(MOST_AT_ONCE, len(os.sched_getaffinity(0)))
    with tempfile.TemporaryDirectory() as folder:
        cache = os.path.join(folder, "cache")
        os.mkdir(cache)
        # It fails on the CPU device, which has nothing to compile.
        warm = [sys.executable, "-m", "gpuarr", "warm"]
        subprocess.run(
            warm, env=os.environ | {"GPUARR_CACHE_DIR": cache}, capture_output=True, check=False
        )
        count = sum(time_batch(chosen[at : at + size], cache) for at in range(0, len(chosen), size))
    return 0 if count == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
