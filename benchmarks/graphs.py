"""Captured graphs beside plain calls: an int32 product with its transfers, and loops of small work.

Small work is turned off, so that the plain calls launch what the graphs do.

usage: python benchmarks/graphs.py [--sides 10,100,...] [--numpy-up-to 3000]
"""

import argparse
import importlib.util
import runpy
import statistics
import time
from functools import partial
from pathlib import Path

import numpy as np
import workloads

import gpuarr as ga
from gpuarr import _core

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "task_graph.py"))
PATIENCE = 0.25  # seconds for each figure
LAUNCHES = 100


def seconds(work):
    """The median time of a call. One that takes over a second is not repeated."""
    times = []
    while len(times) < 3 or sum(times[1:]) < PATIENCE:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
        if times[0] > 1 and work.func is np.matmul:
            return times[0]
    return statistics.median(times[1:])


def installed(name):
    on_gpu = ga.default_device().kind == "cuda"
    return importlib.import_module(name) if on_gpu and importlib.util.find_spec(name) else None


def with_cupy(cupy, a, b):
    return (cupy.asarray(a) @ cupy.asarray(b)).get()


def product_row(side, numpy_limit):
    a, b = EXAMPLE["matrices"](side)
    on_gpu = ga.default_device().kind == "cuda"
    cupy = installed("cupy")
    ways = [
        partial(ga.capture(EXAMPLE["with_operator"], a, b)),
        partial(ga.capture(EXAMPLE["with_kernel"], a, b)) if on_gpu else None,
        partial(EXAMPLE["with_operator"]),
        partial(with_cupy, cupy) if cupy else None,
    ]
    for way in filter(None, ways):
        np.testing.assert_array_equal(way(a, b)[:, -2:], a @ b[:, -2:])
    ways.append(np.matmul if side <= numpy_limit else None)
    times = [f"{seconds(partial(way, a, b)) * 1e3:.3f}" if way else "" for way in ways]
    return "| " + " | ".join([str(side), *times]) + " |"


def small_launches(x):
    for _ in range(LAUNCHES):
        x *= 0.999


def waiting(function, wait):
    return lambda *arguments: wait(function(*arguments))


def time_small_launches():
    x = ga.ones(1000)
    graph = ga.capture(small_launches, x)
    for name, step in (("captured", graph), ("plain", small_launches)):
        each = seconds(partial(waiting(step, ga.wait), x)) / LAUNCHES
        print(f"{LAUNCHES} small launches, {name}: {each * 1e6:.2f} us each")


def time_logistic():
    [workload] = [w for w in workloads.WORKLOADS if w.name == "logistic_200_steps"]
    hosts = workload.inputs()
    arrays = [ga.asarray(host) for host in hosts]
    graph = ga.capture(partial(workload.run, ga), *arrays)
    np.testing.assert_allclose(ga.asnumpy(graph(*arrays)), workload.run(np, *hosts), rtol=1e-9)
    ways = {
        "captured": partial(waiting(graph, ga.wait), *arrays),
        "plain": partial(waiting(workload.run, ga.wait), ga, *arrays),
    }
    if cupy := installed("cupy"):
        run = waiting(workload.run, lambda _: cupy.cuda.Device().synchronize())
        ways["CuPy"] = partial(run, cupy, *map(cupy.asarray, hosts))
    if torch := installed("torch"):
        run = waiting(workload.run, lambda _: torch.cuda.synchronize())
        ways["PyTorch"] = partial(run, torch, *(torch.tensor(x, device="cuda") for x in hosts))
    for name, way in ways.items():
        print(f"{workload.name}, {name}: {seconds(way) * 1e3:.2f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sides", default="10,100,1000,2000,3000,4000")
    parser.add_argument("--numpy-up-to", type=int, default=3000, help="NumPy soon takes minutes")
    options = parser.parse_args()
    _core.set_budgets(small_size=0, general_launches=0)
    print(f"On {ga.default_device().name}, in ms:\n")
    print("| side | graph of `@` | graph of a RawKernel | no graph | CuPy | NumPy |")
    print("|---|---|---|---|---|---|")
    for side in map(int, options.sides.split(",")):
        print(product_row(side, options.numpy_up_to), flush=True)
    print()
    time_small_launches()
    time_logistic()


if __name__ == "__main__":
    main()
