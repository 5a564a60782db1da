"""What gpuarr costs the host: an op, a view, a launch, and compiling for an irregular loop.

Small work is turned off, or these arrays would never reach the device; small.py times that.

usage: python benchmarks/host.py [--steps 5000] [--patience 10]
"""

import argparse
import ctypes
import os
import random
import statistics
import tempfile
import time
import timeit

import numpy as np
from checks import check_values
from report import in_markdown, number

import gpuarr as ga
from gpuarr import _core

BATCH = 200  # too few launches to fill the driver's queue, which would time the GPU
ROUNDS = 50
EMPTY_KERNEL = b".version 7.0\n.target sm_50\n.address_size 64\n.visible .entry empty() { ret; }\n"


def microseconds(statement, names, wait=ga.synchronize):
    """The median time that a statement keeps the host, with no wait for the device."""
    timer = timeit.Timer(statement, globals=names)
    times = []
    for _ in range(ROUNDS):
        times.append(timer.timeit(BATCH) / BATCH)
        wait()
    return 1e6 * statistics.median(times)


def driver_launch(device):
    """The time of cuLaunchKernel on an empty kernel, less what ctypes adds."""
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name, *arguments):
        if error := getattr(driver, name)(*arguments):
            raise RuntimeError(f"{name} failed with error {error}")

    context, module, kernel, stream = (ctypes.c_void_p() for _ in range(4))
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device.index)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", ctypes.byref(module), EMPTY_KERNEL)
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"empty")
    call("cuStreamCreate", ctypes.byref(stream), 0)
    arguments = (kernel, 1, 1, 1, 32, 1, 1, 0, stream, None, None)
    call("cuLaunchKernel", *arguments)

    def timed(function):
        names = {"function": function, "arguments": arguments}
        return microseconds("function(*arguments)", names, lambda: call("cuCtxSynchronize"))

    return timed(driver.cuLaunchKernel) - timed(ctypes.CDLL(None).labs)


def host_costs(device):
    """Rows of a description, microseconds, and the target if there is one."""
    vector, matrix = np.ones(1000), np.ones((30, 30))
    names = {"a": ga.asarray(vector), "b": ga.asarray(vector), "m": ga.asarray(matrix), "ga": ga}
    recording = microseconds("a + b", names)
    yield "recording `a + b`", recording, 0.4
    for statement in ("a * 2.0", "ga.sin(a)"):
        yield f"recording `{statement}`", microseconds(statement, names), 0.4
    for statement in ("a[1:-1]", "m[3, :7]", "m.T"):
        yield f"the view `{statement}`", microseconds(statement, names), 0.25
    # The assignment would make a local name of `a`.
    statement = "c = a; c += b; ga.evaluate(c)"
    yield "`a += b`, and launching it in a batch", microseconds(statement, names), None
    usual = _core.set_budgets(batch_size=1)
    launching = microseconds(statement, names)
    _core.set_budgets(**usual)
    yield "the same, by itself", launching, None
    if device.kind == "cuda":
        driver = driver_launch(device)
        yield "of that, the driver's launch", driver, None
        yield "of that, planning", launching - recording - driver, 1.5
    statement = "m[9, 7] -= m[9, :7] @ m[:7, 7]"
    yield f"`{statement}`", microseconds(statement, names), None
    yield "`float(a.sum())`", microseconds("float(a.sum())", names), None


def branching_loop(xp, steps, deadline=float("inf")):
    """The result, and how many steps were taken before the deadline."""
    choices = random.Random(0)
    x, v = xp.asarray(np.linspace(0, 1, 1000)), xp.asarray(np.ones(1000))
    taken = 0
    while taken < steps and time.perf_counter() < deadline:
        if choices.random() < 0.5:
            v = 0.99 * v - 0.01 * xp.sin(x)
        else:
            x = x + 0.01 * v
        taken += 1
    return ga.asnumpy(x + v), taken


def time_branching_loop(steps, patience):
    """Compiling is what the first run takes beyond a second one, which makes the same choices."""
    ga.reset_stats()
    start = time.perf_counter()
    result, taken = branching_loop(ga, steps, start + patience)
    middle = time.perf_counter()
    compiles = ga.stats()["compiles"]
    branching_loop(ga, taken)
    again = time.perf_counter() - middle
    check_values(result, branching_loop(np, taken)[0])
    cut = "" if taken == steps else f" (stopped after {taken} steps)"
    return (
        f"A loop of {steps} steps that picks one of two bodies at random{cut} compiles {compiles} "
        f"kernels, in {max(middle - start - again, 0):.2f} s (target: under 1 s). "
        f"Run again, it takes {number(1000 * again)} ms."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    option = parser.add_argument
    option("--steps", type=int, default=5000, help="of the irregular loop (default: 5000)")
    option("--patience", type=float, default=10, help="seconds until it is stopped (default: 10)")
    arguments = parser.parse_args()
    device = ga.default_device()
    _core.set_budgets(small_size=0)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["GPUARR_CACHE_DIR"] = cache
        rows = [[name, number(cost), number(target)] for name, cost, target in host_costs(device)]
        print(*in_markdown([[f"on {device.name}", "µs", "target"], *rows]), sep="\n", flush=True)
        print(f"\n{time_branching_loop(arguments.steps, arguments.patience)}")


if __name__ == "__main__":
    main()
